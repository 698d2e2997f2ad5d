"""A recording, whatever file it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bss_cli.engine.arrays import Signals


@dataclass(frozen=True)
class TimeColumn:
    """A table's time column, kept as text so that it reaches the output unchanged."""

    name: str
    cells: Sequence[str]


@dataclass(frozen=True)
class Recording:
    signals: Signals  # float64, with NaN in gaps; audio is read on demand
    channels: tuple[str, ...]
    rate: float | None
    is_audio: bool
    time: TimeColumn | None = None
    set_aside: list[tuple[str, str]] = field(default_factory=list)  # columns not used: name and reason
    warnings: list[str] = field(default_factory=list)
