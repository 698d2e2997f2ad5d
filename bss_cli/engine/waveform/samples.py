"""Which samples the criterion counts."""

from dataclasses import dataclass, field

import numpy as np

from bss_cli.engine.arrays import Array
from bss_cli.engine.problem import Problem
from bss_cli.engine.waveform.sensor import Sensor

EXCERPT_PIECES = 16  # spread over the recording, so that every source is met


def excerpt(problem: Problem, size: int) -> Problem:
    """About `size` samples, in evenly spaced pieces, and centred; the problem itself if it has few more."""
    count = problem.signals.shape[1]
    if count < 1.5 * size:
        return problem
    piece = size // EXCERPT_PIECES
    positions = (
        np.linspace(0, count - piece, EXCERPT_PIECES).astype(int)[:, None] + np.arange(piece)
    ).ravel()
    seams = np.flatnonzero((np.diff(positions) > 1) | np.isin(positions[1:], problem.seams)) + 1
    signals = problem.signals.take(positions, axis=1)
    return Problem(signals - signals.mean(axis=1, keepdims=True), problem.rate, seams, problem.progress)


@dataclass(frozen=True)
class Samples:
    problem: Problem
    shares: tuple[Array, ...]  # for each sensor, the share of the samples in each cell of its curve
    _kept: dict[int, Array | slice] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, sensors: tuple[Sensor, ...]) -> "Samples":
        return cls(problem, tuple(_shares(sensor.readings, sensor.family.grid) for sensor in sensors))

    def kept(self, history: int) -> Array | slice:
        """An index of the samples whose last `history` predecessors are sound."""
        if history not in self._kept:
            mask = self.problem.unbroken(history)
            self._kept[history] = slice(history, None) if mask[history:].all() else mask
        return self._kept[history]


def _shares(readings: Array, grid: Array) -> Array:
    """Each reading is spread as far as halfway to the next level, or a curve could gain without bound by
    being steep just at the levels of a quantised channel."""
    levels, counts = np.unique(readings, return_counts=True)
    edges = np.r_[levels[0], (levels[1:] + levels[:-1]) / 2, levels[-1]]
    return np.diff(np.interp(grid, edges, np.r_[0, np.cumsum(counts)])) / len(readings)
