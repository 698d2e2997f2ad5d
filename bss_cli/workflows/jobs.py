"""From the paths that were typed to one job for each recording, each with its own output folder."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bss_cli.errors import UsageError
from bss_cli.files.folder import read_report
from bss_cli.files.read import is_recording


@dataclass(frozen=True)
class Job:
    paths: tuple[Path, ...]  # several with --join
    folder: Path

    def absolute(self) -> "Job":
        """The same job for a process that has another working folder."""
        return Job(tuple(path.absolute() for path in self.paths), self.folder.absolute())


def plan_jobs(inputs: Sequence[Path], out: Path, *, join: bool) -> list[Job]:
    """Jobs in input order. A folder stands for the recordings below it, in order of name."""
    files = [file for path in inputs for file in (_search(path, out) if path.is_dir() else [path])]
    if not files:
        raise UsageError(f"no recordings in {', '.join(map(str, inputs))}. Name the files themselves")
    if join:
        return [Job(tuple(files), out / _folder_names([Path(files[0].name)])[0])]
    distinct: dict[Path, Path] = {}
    for file in files:
        distinct.setdefault(_normalised(file), file)
    parent = os.path.commonpath([_normalised(path if path.is_dir() else path.parent) for path in inputs])
    names = _folder_names([path.relative_to(parent) for path in distinct])
    return [Job((file,), out / name) for file, name in zip(distinct.values(), names, strict=True)]


def _normalised(path: Path) -> Path:
    """Absolute and without `..`, but with links kept, since their names are the ones that users know."""
    return Path(os.path.normpath(path.absolute()))


def _search(folder: Path, out: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=_natural_order):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if is_recording(path):
                yield path
        elif not (path.is_symlink() or path.resolve() == out.resolve() or read_report(path)):
            yield from _search(path, out)


def _natural_order(path: Path) -> tuple[str, str]:
    """mic2 before mic10, since the order of joined files is the order of the channels."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name


def _folder_names(files: list[Path]) -> list[Path]:
    """Each file less its extension, unless another result would then lie at or below the same place."""

    def key(path: Path) -> str:
        return str(path).casefold()  # some file systems ignore case

    stems = [file.with_suffix("") if file.stem.strip(".") else file for file in files]
    uses = Counter(key(path) for path in stems)
    taken = {key(path) for file in files for path in (file, *file.parents)}
    return [
        stem if uses[key(stem)] == 1 and key(stem) not in taken else file
        for file, stem in zip(files, stems, strict=True)
    ]
