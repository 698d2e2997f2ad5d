"""Starts for short filters, and their length.

A causal start finds only minimum-phase solutions. A long centred filter can undo any mixing, roughly; the
short filter that leaks least of its other outputs is then the second start.
"""

import math

import numpy as np

from bss_cli.engine.arrays import Array
from bss_cli.engine.waveform.run import ROUGH, Run
from bss_cli.engine.waveform.sources import predictor, whiten
from bss_cli.engine.waveform.system import System

LONGEST_CHOSEN = 16
CENTRED_TAPS = 25  # reaches 12 samples each way, where most inverses have fallen by 15 dB or more
SAMPLES_PER_PARAMETER = 12  # of one output's filters; with fewer, long filters learn the samples by heart
MOST_PARAMETERS = 128  # of one output's filters, where the length is ours to choose
LEAK_RATIO = 2  # filters are long enough once they leak at most this many times what the longest do
WHITENER_REACH = 10  # taps on each side of a two-sided whitener's largest


def affordable_length(system: System, wanted: int) -> int:
    channels, samples = system.signals.shape
    return max(min(wanted, min(samples // SAMPLES_PER_PARAMETER, MOST_PARAMETERS) // channels), 2)


def padded(run: Run, length: int, delay: int = 0) -> Run:
    """The same outputs, later by `delay`, from filters of `length` taps."""
    widths = ((0, 0), (0, 0), (delay, length - delay - run.system.length))
    return run.with_system(run.system.with_taps(np.pad(run.system.taps, widths)))


def causal_start(memoryless: Run, length: int) -> Run:
    """Whiteners get spare taps for det A(z), which stays in the outputs; more samples can fit more of it."""
    spare = int(math.log10(memoryless.count))
    run = padded(memoryless, length)
    return run.modelled([predictor(output, spare) for output in run.system.outputs]).descended("causal start")


def two_sided_start(memoryless: Run, longest: int) -> Run:
    """Filters of at most `longest` taps, and whiteners that need not be minimum phase."""
    length = affordable_length(memoryless.system, CENTRED_TAPS)
    long = padded(memoryless, length, length // 2)
    long = long.modelled([predictor(output) for output in long.system.outputs]).descended("centred start")
    innovations = np.array(list(map(whiten, long.candidate.whiteners, long.system.outputs)))
    innovations = np.roll(innovations, -(length // 2), axis=1)
    run = long.with_system(long.system.with_taps(least_leaking(long.system.inputs, innovations, longest)))
    run = run.with_system(run.system.normalised())
    return run.modelled(list(map(two_sided_whitener, run.system.outputs, innovations))).descended(
        "two-sided start"
    )


def grown(run: Run, longest: int) -> Run:
    """With a tap more for as long as BIC finds it worth its parameters."""
    while run.system.length < longest:
        longer = padded(run, run.system.length + 1 + run.system.length // 4)
        if longer.system.length > longest:
            longer = padded(run, longest)
        longer = longer.descended("longer filters").chosen()
        if description_length(longer) >= description_length(run):
            break
        run = longer.refined(ROUGH)
    return run


def description_length(run: Run) -> float:
    """BIC, in nats for each sample."""
    return run.loss + len(run.candidate.parameters) * math.log(run.count) / (2 * run.count)


def least_leaking(inputs: Array, innovations: Array, longest: int) -> Array:
    """For each source, the shortest filters whose output the other sources' innovations barely predict."""
    channels, samples = inputs.shape
    flattening = predictor(inputs[0])  # or the best filter would be one that passes only a quiet band
    lagged = _lags(np.array([whiten(flattening, signal) for signal in inputs]), range(longest))
    covariance = lagged @ lagged.T
    reach = range(-WHITENER_REACH, WHITENER_REACH + longest)
    taps = np.zeros((channels, longest * channels))
    for source, row in enumerate(taps):
        others = _lags(np.delete(innovations, source, axis=0), reach)
        cross = others @ lagged.T
        leak = cross.T @ np.linalg.lstsq(others @ others.T, cross, rcond=None)[0]
        least = [_least_ratio(leak[:n, :n], covariance[:n, :n]) for n in channels * np.arange(1, longest + 1)]
        enough = LEAK_RATIO * max(least[-1][0], 0) + len(others) / samples
        best = next(vector for ratio, vector in least if ratio <= enough)
        row[: len(best)] = best
    taps = taps.reshape(channels, longest, channels).transpose(0, 2, 1)
    return taps[:, :, : max(np.flatnonzero(taps.any(axis=(0, 1)))[-1] + 1, 2)]


def two_sided_whitener(output: Array, innovation: Array) -> Array:
    """The filter from an output to a known innovation, cut to the taps that stand out of the noise."""
    lagged = _lags(output[None], range(-2 * WHITENER_REACH, 2 * WHITENER_REACH + 1))
    taps = np.linalg.lstsq(lagged @ lagged.T, lagged @ innovation, rcond=None)[0]
    size = min(2 * WHITENER_REACH + 1, len(output) // SAMPLES_PER_PARAMETER)
    first = np.convolve(taps**2, np.ones(size), "valid").argmax()
    taps = taps[first : first + size]
    marked = np.flatnonzero(taps**2 >= min(4 * taps @ taps / len(output), (taps**2).max()))
    return np.asarray(taps[marked[0] : marked[-1] + 1])


def _lags(signals: Array, lags: range) -> Array:
    """All the signals at the first lag, then all at the next; their ends wrap round."""
    return np.vstack([np.roll(signals, lag, axis=1) for lag in lags])


def _least_ratio(above: Array, below: Array) -> tuple[float, Array]:
    """The least value of (vᵀ above v) / (vᵀ below v), and its v."""
    root = np.linalg.inv(np.linalg.cholesky(below + 1e-9 * below[0, 0] * np.eye(len(below))))
    ratios, vectors = np.linalg.eigh(root @ above @ root.T)
    return float(ratios[0]), vectors[:, 0] @ root
