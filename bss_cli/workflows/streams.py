"""What `separate` and `apply` share in passing a recording through a separator."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bss_cli.engine.arrays import Array, Signals
from bss_cli.engine.problem import Progress
from bss_cli.engine.separator import Separator
from bss_cli.files.recording import Recording

# A rate measured from time stamps wanders by this much between two exports of one instrument.
RATE_TOLERANCE = 0.01


@dataclass(frozen=True)
class SourcesOnDemand:
    """The sources as `Signals`, so that scoring an hour of them takes no more memory than a minute."""

    separator: Separator
    signals: Signals

    @property
    def shape(self) -> tuple[int, ...]:
        return self.separator.source_count, self.signals.shape[1]

    def __getitem__(self, index: tuple[slice, slice], /) -> Array:
        start, stop, _ = index[1].indices(self.shape[1])
        margin = self.separator.unmixing.length
        first = max(start - margin, 0)
        return self.separator.apply(self.signals[:, first : stop + margin])[
            index[0], start - first : stop - first
        ]


def tracked(blocks: Iterable[Array], recording: Recording, progress: Progress) -> Iterator[Array]:
    """The blocks, with the share of the recording that has passed reported as they go."""
    done = 0
    for block in blocks:
        progress("writing", done / recording.signals.shape[1])
        done += block.shape[1]
        yield block


def same_rate(one: float | None, other: float | None) -> bool:
    """Whether two sample rates agree, as far as both are known."""
    return one is None or other is None or math.isclose(one, other, rel_tol=RATE_TOLERANCE)
