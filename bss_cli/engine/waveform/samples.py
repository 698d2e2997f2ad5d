"""Which samples the criterion counts."""

from dataclasses import dataclass, field, replace

import numpy as np

from bss_cli.engine.arrays import Array
from bss_cli.engine.problem import Problem
from bss_cli.engine.waveform.curve_cost import CurveCost
from bss_cli.engine.waveform.sensor import Sensor

EXCERPT_PIECES = 16  # spread over the recording, so that every source is met
WORTH_CUTTING = 1.5  # an excerpt is at least this many times shorter than the whole
FEWEST_KEPT = 0.25  # where damage would leave less than this share, using it does less harm


def excerpt(problem: Problem, size: int, pieces: int = EXCERPT_PIECES) -> Problem:
    """About `size` samples in evenly spaced pieces, at the same scale; the problem itself if it is short."""
    count = problem.signals.shape[1]
    if count < WORTH_CUTTING * size:
        return problem
    piece = size // pieces
    starts = np.linspace(0, count - piece, pieces).astype(int)
    positions = (starts[:, None] + np.arange(piece)).ravel()
    signals = problem.signals.take(positions, axis=1)
    seams = np.flatnonzero((np.diff(positions) > 1) | np.isin(positions[1:], problem.seams)) + 1
    return replace(problem, signals=signals, seams=seams)


@dataclass(frozen=True)
class Samples:
    """What the criterion needs to know of a problem's samples, whatever the parameters."""

    problem: Problem
    curve_costs: tuple[CurveCost, ...]
    _kept: dict[int, Array | slice] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, sensors: tuple[Sensor, ...]) -> "Samples":
        return cls(problem, tuple(CurveCost.of(sensor.family, sensor.readings) for sensor in sensors))

    def kept(self, history: int) -> Array | slice:
        """An index of the samples that follow on from their last `history` predecessors."""
        if history not in self._kept:
            mask = self.problem.unbroken(history)
            self._kept[history] = mask if FEWEST_KEPT < mask[history:].mean() < 1 else slice(history, None)
        return self._kept[history]
