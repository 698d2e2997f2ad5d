"""Output folders: they appear only when complete, and replace only what bss can make again."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bss_cli.errors import BssError

REPORT, PAGE, CONFIG, SEPARATOR = "report.json", "report.html", "config.toml", "separator.npz"
DESCRIPTIONS = {REPORT, PAGE, CONFIG}  # they describe a result, and have no checksum in its report
LITTER = {".DS_Store", "Thumbs.db"}  # file managers leave these in any folder that is opened
CHUNK_BYTES = 2**20


def checksum(*paths: Path) -> str:
    """The SHA-256 of the files, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        if not path.is_file():
            raise BssError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. Check the path")
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                digest.update(chunk)
    return digest.hexdigest()


def write_report(folder: Path, report: Mapping[str, Any]) -> None:
    """Write report.json, with the checksums that tell a later run which files are as bss wrote them.

    `report` holds `command` and `input.sha256`, which say whose result this is.
    """
    files = {path.name: checksum(path) for path in sorted(folder.iterdir()) if path.name not in DESCRIPTIONS}
    text = json.dumps({**report, "files": files}, indent=2, allow_nan=False)
    (folder / REPORT).write_text(text + "\n", encoding="utf-8")


def read_report(folder: Path) -> dict[str, Any] | None:
    """The report of the result in this folder, if bss wrote one there."""
    try:
        report = json.loads((folder / REPORT).read_bytes())
    except (OSError, ValueError):
        return None
    match report:
        case {"command": str(), "input": {"sha256": str()}, "files": dict()}:
            return dict(report)
    return None


def intact_report(folder: Path, command: str, sha256: str) -> dict[str, Any] | None:
    """The report, if the folder holds the whole of this command's result for this input."""
    report = read_report(folder)
    if not report or (report["command"], report["input"]["sha256"]) != (command, sha256):
        return None
    return report if all(_unchanged(folder / name, report) for name in report["files"]) else None


class Needed:
    """The files that a run reads, and its working folder: no output may replace them."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._holders: dict[tuple[int, int], Path] = {}
        for path in (Path.cwd(), *paths):
            if os.path.exists(path):  # noqa: PTH110 (Path.exists raises where it may not look)
                for real in (path.resolve(), path.parent.resolve()):  # a link's target, and the link
                    self._holders |= {_identity(place): path for place in (real, *real.parents)}

    def check_outside(self, folder: Path) -> None:
        if folder.exists() and (path := self._holders.get(_identity(folder))):
            raise BssError(f"writing {folder} would replace {path}, which is in use. Choose another --out")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def check_writable(folder: Path) -> None:
    """Refuse a place that cannot hold the folder, before any time is spent on what goes in it."""
    parent = next(parent for parent in folder.absolute().parents if parent.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise BssError(f"{parent} is not a folder that you may write in. Choose another --out")


def check_replaceable(folder: Path, command: str, sha256: str) -> None:
    """Refuse a folder that holds anything but this command's untouched result for this input."""
    if obstacle := _obstacle(folder, command, sha256):
        raise BssError(f"{folder} {obstacle}. Choose another --out, or pass --force to replace it")


def _obstacle(folder: Path, command: str, sha256: str) -> str | None:
    if not folder.is_dir():
        return "exists and is not a folder" if folder.exists() else None
    report = read_report(folder)
    if report and report["command"] != command:
        return f"holds a result of `bss {report['command']}`"
    if report and report["input"]["sha256"] != sha256:
        return "holds the result of another input"
    for path in sorted(folder.iterdir()):
        if path.name in LITTER or (report and path.name in DESCRIPTIONS):
            continue
        if not report or path.name not in report["files"]:
            return f"holds {path.name}, which bss did not write"
        if not _unchanged(path, report):
            return f"holds {path.name}, which has changed since bss wrote it"
    return None


def _unchanged(path: Path, report: Mapping[str, Any]) -> bool:
    return path.is_file() and bool(checksum(path) == report["files"][path.name])


@contextmanager
def staged(folder: Path, last_check: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """A hidden folder to write in. It replaces `folder` if neither the block nor `last_check` raises."""
    discard_staging(folder)
    draft = _staging(folder) / uuid.uuid4().hex  # so that two runs at once cannot mix their files
    previous = draft.with_suffix(".old")
    try:
        draft.mkdir(parents=True)
        yield draft
        last_check()
        if folder.exists() or folder.is_symlink():
            folder.rename(previous)
        draft.rename(folder)
    finally:
        discard_staging(folder)


def discard_staging(folder: Path) -> None:
    """Remove what an unfinished write left, and put back a result that it had moved aside."""
    if not folder.exists():
        for previous in _staging(folder).glob("*.old"):
            previous.rename(folder)
            break
    shutil.rmtree(_staging(folder), ignore_errors=True)


def _staging(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.partial")
