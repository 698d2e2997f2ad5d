import os
import signal
import sys
from pathlib import Path

import pytest
from commands import QUICK, bss, contents, json_lines, mixture, start_bss, wait_until, wav

NAMES = ["in/a b/mix.wav", "in/bad.wav", "in/größe/mix.wav"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(NAMES):
        wav(name, mixture(seed=seed))
    Path(NAMES[1]).write_text("not audio")


def test_a_bad_file_fails_alone_and_jobs_change_no_byte():
    for jobs in (1, 2):
        result = bss("separate", "in", *QUICK[:2], "--jobs", jobs, "--out", jobs, "--json", status=1)
        found = [(Path(line["input"]).as_posix(), line["status"]) for line in json_lines(result)]
        assert found == list(zip(NAMES, ["ok", "error", "ok"], strict=True))
        assert len(result.stderr.splitlines()) == 1
    assert "größe/mix/report.html" in contents("1")
    assert contents("1") == contents("2")


def test_a_batch_ends_in_one_table():
    summary = bss("separate", "in", *QUICK, "--jobs", 1, status=1).stdout
    assert all(str(Path(name)) in summary for name in NAMES)
    assert "2 written, 0 already done, 1 with errors" in summary


def test_skip_existing_skips_only_what_matches():
    def skipped(*flags):
        (line,) = json_lines(bss("separate", NAMES[0], *QUICK, "--skip-existing", "--json", *flags))
        return line["skipped"]

    assert [skipped(), skipped(), skipped("--seed", 1), skipped("--seed", 1)] == [False, True, False, True]
    Path("separated/mix/source_2.wav").unlink()
    assert not skipped("--seed", 1)
    assert not skipped("--seed", 1, "--html")
    wav(NAMES[0], mixture(seed=9))
    assert not skipped("--seed", 1, "--force")


def test_a_dask_cluster_gives_the_same_bytes(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    bss("separate", "in", *QUICK, "--jobs", 1, "--out", "here", status=1)
    monkeypatch.chdir("in")  # the workers' folder is not the command's
    layout = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "scheduler_port": 0}
    with distributed.LocalCluster(**layout, dashboard_address=None) as cluster:
        monkeypatch.chdir(tmp_path)
        result = bss("separate", "in", *QUICK, "--scheduler", cluster.scheduler_address, "--json", status=1)
        assert cluster.scheduler.n_tasks == len(NAMES)
    assert [line["status"] for line in json_lines(result)] == ["ok", "error", "ok"]
    assert contents("separated") == contents("here")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("jobs", "number"), [(1, signal.SIGTERM), (2, signal.SIGINT)])
def test_an_interrupt_leaves_nothing_half_written(jobs, number):
    for take in range(20):
        wav(f"many/{take}.wav")

    def hear_interrupts():  # a shell turns them off for a test run in the background
        signal.signal(signal.SIGINT, signal.default_int_handler)

    words = ("separate", "many", *QUICK[:2], "--jobs", jobs)
    with start_bss(*words, process_group=0, preexec_fn=hear_interrupts) as process:
        wait_until(lambda: any(Path("separated").glob(".*.partial/*/source_1.wav")))
        os.killpg(process.pid, number)
        errors = process.communicate()[1]
    assert (process.returncode, errors) == (128 + number, "")
    assert all((folder / "report.json").exists() for folder in Path("separated").iterdir())
