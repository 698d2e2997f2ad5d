"""The model of one source, and its choice: a filter that whitens the output, and a density for what is left."""

import math
from dataclasses import dataclass

import numpy as np

from bss_cli.engine.arrays import Array, standardise
from bss_cli.engine.waveform.densities import Bursty, Density, Flat, Smooth

WHITENER_ORDER = 10  # holds the formants of speech; numpy convolves longer filters four times slower
WHITENING_FLOOR = 1e-5  # a whitener lifts nothing from more than 50 dB down, where rounding noise lies
KNEES = (4.0, 1.0, 0.25)  # from a nearly even kernel to one for very heavy tails
WIDTHS = 0.5 * 0.7 ** np.arange(9)  # kernel widths to try, in standard deviations
SCORE_WIDENING = 1.0  # a density's slope needs a wider kernel than the density does
BROAD_WIDTH = 0.2  # smooth enough to leave few local minima, yet it sees separate modes
SELECTION_CELLS = 1024
POWERS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
BLOCKS = (32, 64, 128, 256)
BLOCK_COST = 2.5  # nats for each block's mean and variance: more than the 1 that chance gains


@dataclass(frozen=True)
class Source:
    whitener: Array  # w, which turns the output y into its innovation r = w ∗ y
    density: Density


def whiten(whitener: Array, output: Array) -> Array:
    """r = w ∗ y, as long as y."""
    if len(whitener) == 1:
        return output
    return np.convolve(output, whitener.astype(output.dtype))[: len(output)]


def predictor(output: Array, least_order: int = 0) -> Array:
    """The prediction-error filter of the order that BIC picks, by Levinson's recursion."""
    count, output = len(output), output.astype(float)
    lags = np.array([output[k:] @ output[: count - k] for k in range(min(WHITENER_ORDER, count // 16) + 1)])
    error = lags[0] * (1 + WHITENING_FLOOR)
    filters, costs = [np.ones(1)], [count * math.log(error)]
    for order in range(1, len(lags)):
        longer = np.append(filters[-1], 0)
        reflection = -longer @ lags[order::-1] / error
        error *= 1 - reflection**2
        filters.append(longer + reflection * longer[::-1])
        costs.append(count * math.log(error) + order * math.log(count))
    return filters[max(int(np.argmin(costs)), min(least_order, len(filters) - 1))]


def broad_density(signal: Array) -> Smooth:
    """A kernel estimate that asks little of the signal, for outputs that are still mixtures."""
    unit = standardise(signal)
    knee = KNEES[1] if _kurtosis(unit) > 3.5 else KNEES[0]
    return Smooth(knee, BROAD_WIDTH * float(np.arcsinh(unit / knee).std()))


def best_density(signal: Array, timed: bool) -> tuple[float, Density]:
    """The density that would best predict new samples, and its loss on them in nats.

    Only if `timed` may it depend on the order of the samples.
    """
    count, unit = len(signal), standardise(signal)
    kurtosis = _kurtosis(unit)
    options: list[tuple[float, Density]] = [_best_width(unit, knee) for knee in KNEES[: 2 + (kurtosis > 4)]]
    if kurtosis < 3.3:
        options.append(_best_power(unit))
    if timed:
        bursty = [Bursty(block) for block in BLOCKS if 4 * block <= count]
        options += [(density.measure(unit)[0] + BLOCK_COST / density.block, density) for density in bursty]
    loss, density = min(options, key=lambda option: option[0])
    return loss + math.log(signal.std()), density


def _kurtosis(unit: Array) -> float:
    squares = unit * unit
    return float(squares @ squares) / len(unit)


def _best_power(unit: Array) -> tuple[float, Density]:
    best = (math.inf, Flat(POWERS[0]))
    for density in map(Flat, POWERS):
        loss = density.measure(unit)[0] + 2 / len(unit)
        if loss > best[0]:
            break
        best = (loss, density)
    return best


def _best_width(unit: Array, knee: float) -> tuple[float, Density]:
    """The kernel width of the least leave-one-out loss, with all widths tried at once by FFT."""
    count, warped = len(unit), np.arcsinh(unit / knee)
    spread = float(warped.std())
    low, high = float(warped.min()) - spread, float(warped.max()) + spread
    cell = (high - low) / SELECTION_CELLS
    counts = np.bincount(((warped - low) / cell).astype(np.intp), minlength=SELECTION_CELLS)
    widths = spread * WIDTHS
    widths = widths[widths >= min(cell, widths[0])]
    frequencies = 2 * np.pi / (high - low) * np.arange(SELECTION_CELLS // 2 + 1)
    kernels = np.exp(-0.5 * np.minimum(np.outer(widths, frequencies) ** 2, 100))
    held = np.flatnonzero(counts)
    own = cell / (math.sqrt(2 * np.pi) * widths[:, None])
    others = np.fft.irfft(np.fft.rfft(counts) * kernels)[:, held] - own
    centres = low + (held + 0.5) * cell
    # One sample's worth of Cauchy density, so that a lone outlier does not set the width.
    outlier = 1 / (np.pi * (1 + (knee * np.sinh(centres)) ** 2))
    densities = (np.maximum(others, 0) / (cell * knee * np.cosh(centres)) + outlier) / count
    losses = -np.log(densities) @ counts[held] / count
    best = int(losses.argmin())
    return float(losses[best]), Smooth(knee, SCORE_WIDENING * float(widths[best]))
