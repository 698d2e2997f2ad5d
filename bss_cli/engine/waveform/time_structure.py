"""Whether a linear one-tap fit should use the order of the samples.

Colour and loudness separate sources that their densities cannot, and speech 20 dB further. If the sources
are independent and the mixing is exact, both kinds of model aim at the same outputs. On data such as EEG they
do not, and outputs that follow the time structure are visibly dependent. So it is tried, and kept only if
the outputs' plain mutual information rises by no more than chance would explain.
"""

import math
from dataclasses import replace

import numpy as np

from bss_cli.engine.arrays import Array, standardise
from bss_cli.engine.waveform.densities import Smooth
from bss_cli.engine.waveform.run import ROUGH, Run
from bss_cli.engine.waveform.samples import excerpt
from bss_cli.engine.waveform.sources import broad_density, predictor
from bss_cli.engine.waveform.system import System

HARMLESS_RISE = 0.003  # nats for each output: what leakage at −22 dB would add
TRIAL_ITERATIONS = 8  # at least: they get past the first steps' overshoot
TRIAL_EFFORT = 256  # iterations × outputs, since few outputs can afford to converge
NEARLY_NORMAL = 0.02  # nats of negentropy; a normal signal with a long memory shows as much by chance
LONGEST_MEMORY = 0.999  # keeps the allowance for chance finite


def with_time_structure(run: Run, excerpt_size: int) -> Run:
    """With time structure in all outputs if that is harmless, else in those that densities cannot separate."""
    if whole := _tried(run, excerpt_size):
        return whole
    outputs = run.system.outputs
    normal = [n for n, output in enumerate(outputs) if _negentropy(output) < NEARLY_NORMAL]
    if not 2 <= len(normal) < len(outputs):
        return run
    problem = replace(run.problem, signals=outputs[normal])
    part = _tried(run.afresh(problem, System.start(problem.signals, 1)).modelled(None), excerpt_size)
    if part is None:
        return run
    matrix = np.eye(len(outputs))
    matrix[np.ix_(normal, normal)] = part.system.taps[:, :, 0]
    return replace(run.with_system(run.system.followed_by(matrix)), convergence=part.convergence)


def _tried(run: Run, excerpt_size: int) -> Run | None:
    """The fit with whiteners and bursty densities, if they are of use and pass the test: first on an excerpt."""
    trial = run.on(excerpt(run.problem, excerpt_size))
    trial = trial.modelled(list(map(predictor, trial.system.outputs)))
    if all(len(s.whitener) == 1 and isinstance(s.density, Smooth) for s in trial.candidate.sources):
        return None
    count, value, chance = len(run.system.taps), run.candidate.value(), _chance(run.system.outputs)

    def harmless(trial: Run) -> bool:
        rise = run.with_system(run.system.with_taps(trial.system.taps)).candidate.value() - value
        return rise < HARMLESS_RISE * count + chance / trial.count

    trial = trial.descended("time structure", iterations=max(TRIAL_EFFORT // count, TRIAL_ITERATIONS))
    if not harmless(trial):
        return None
    trial = trial.on(run.problem).refined(ROUGH)
    return trial if harmless(trial) else None


def _negentropy(output: Array) -> float:
    unit = standardise(output)
    return math.log(2 * math.pi * math.e) / 2 - broad_density(unit, timed=False).measure(unit)[0]


def _chance(outputs: Array) -> float:
    """A bound on the mutual information that independent outputs show by chance, times the samples.

    Each pair adds about one nat for each sample of the memory that the two have in common (Bartlett).
    """
    memory = np.einsum("nt,nt->n", outputs[:, 1:], outputs[:, :-1]) / np.einsum("nt,nt->n", outputs, outputs)
    common = np.minimum(abs(np.outer(memory, memory)), LONGEST_MEMORY)[~np.eye(len(outputs), dtype=bool)]
    return float(((1 + common) / (1 - common)).sum())
