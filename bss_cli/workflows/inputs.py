"""Reading the files that stand beside a command's main input: references, sources, responses."""

from collections.abc import Sequence
from pathlib import Path

from bss_cli.errors import BssError
from bss_cli.files.read import read_recording
from bss_cli.files.recording import Recording


def read_beside(role: str, paths: Sequence[Path], recording: Recording) -> Recording:
    """Signals to compare with `recording` sample by sample."""
    other = read_as(role, paths)
    theirs, ours = other.signals.shape[1], recording.signals.shape[1]
    if recording.is_audio and other.is_audio and other.rate != recording.rate:
        raise BssError(f"{role} is at {other.rate:g} Hz, where {recording.rate:g} is needed. Resample it")
    if theirs != ours:
        raise BssError(f"{role} has {theirs} samples, where {ours} are needed. Cut the files to one length")
    return other


def reading_notes(recording: Recording) -> list[str]:
    """What was left out of a file, besides its time column, and the reader's warnings."""
    time = recording.time.name if recording.time else None
    unused = [f"column {name} is not used: {reason}." for name, reason in recording.set_aside if name != time]
    return [*unused, *recording.warnings]


def read_as(role: str, paths: Sequence[Path]) -> Recording:
    """The recording in these files. An error starts with their `role` and their names."""
    try:
        return read_recording(paths)
    except BssError as error:
        raise BssError(f"{role} {', '.join(map(str, paths))}: {error}") from error
