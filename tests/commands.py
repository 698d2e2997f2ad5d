"""Small recordings, and `bss` run on them, for the tests of the command line."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from bss_cli.cli.app import app

ROOT = Path(__file__).parents[1]
BSS = [sys.executable, "-m", "bss_cli"]
QUICK = ("--model", "instantaneous", "--no-html")


def bss(*words, status=0):
    """Run the command in this process."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def start_bss(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*BSS, *map(str, words)], **pipes | options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def report_of(folder):
    return json.loads(Path(folder, "report.json").read_text(), parse_constant=pytest.fail)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def sources(count=2, seed=0, samples=2000):
    return np.random.default_rng(seed).uniform(-0.2, 0.2, (count, samples))


def mixture(count=2, seed=0, samples=2000):
    return (np.eye(count) + np.triu(np.full((count, count), 0.3)) + 0.2) @ sources(count, seed, samples)


def wav(name, signals=None, rate=8000):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, (mixture() if signals is None else signals).T, rate, "FLOAT", format="WAV")
    return path


def table(name, header, signals):
    np.savetxt(name, np.transpose(signals), delimiter=",", header=header, comments="", encoding="utf-8")
    return Path(name)
