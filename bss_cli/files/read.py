"""Reading a recording from any supported file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from bss_cli.errors import BssError
from bss_cli.files.recording import Recording


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in (".wav", ".flac", ".ogg", ".mp3", ".csv")


def read_recording(
    paths: Sequence[Path], channels: Sequence[str] = (), rate: float | None = None
) -> Recording:
    is_audio = paths[0].suffix.lower() != ".csv"
    try:
        if is_audio:
            signals = np.vstack([soundfile.read(path, always_2d=True)[0].T for path in paths])
            names = [f"channel_{n + 1}" for n in range(len(signals))]
            rate = soundfile.info(paths[0]).samplerate
        else:
            names = paths[0].read_text(encoding="utf-8-sig").partition("\n")[0].split(",")
            signals = np.loadtxt(paths[0], delimiter=",", skiprows=1, ndmin=2).T
        rows = [names.index(name) if name in names else int(name) - 1 for name in channels or names]
    except (OSError, ValueError, soundfile.SoundFileError) as error:
        raise BssError(f"cannot be read: {error}") from error
    return Recording(signals[rows], tuple(names[row] for row in rows), rate, is_audio)
