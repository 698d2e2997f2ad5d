"""Telling when curves fitted to a clipped recording do harm: they can make a mixture look independent."""

import numpy as np

from bss_cli.engine.arrays import Array, standardise
from bss_cli.engine.clipping import clipped_mask
from bss_cli.engine.curves import Curve
from bss_cli.engine.diagnosis.waveforms import Innovations
from bss_cli.engine.problem import Problem, Solution

CLIPPING_BEND = 0.06  # times the clipped share: more than clipping alone was seen to bend a straight curve
CLIPPING_DEPENDENCE = (12, 0.3, 0)  # a polynomial in the clipped share, above the dependence that it causes
UNSEEN_DEPENDENCE = 30  # over the sample count: what the test puts down to chance
ERROR_PER_DEPENDENCE = 10  # at most, in a linear fit of distorting sensors
HEAVY_CLIPPING = 0.02  # from here on a false solution often scores best
OTHER_ANSWER = 0.35  # of an output's power: a difference that is no longer a correction


def bent_by_clipping(curves: tuple[Curve, ...], signals: Array) -> bool:
    """Whether clipping may be all that bent the curves."""
    clipped = clipped_mask(signals)
    if not clipped.any():
        return False
    sound = [signal[~cut] for signal, cut in zip(signals, clipped, strict=True)]
    pairs = [np.array([e, curve(e)]) for curve, e in zip(curves, sound, strict=True)]
    bends = [1 - np.corrcoef(pair)[0, 1] ** 2 if pair.std(axis=1).all() else 0 for pair in pairs]
    return bool(np.mean(bends) < CLIPPING_BEND * clipped.mean())


def strays_from_linear(curved: Solution, linear: Solution, problem: Problem) -> bool:
    """Whether one-tap outputs differ from the linear fit's by more than that fit can be wrong."""
    ours, theirs = (standardise(solution.outputs(problem.signals)) for solution in (curved, linear))
    samples = ours.shape[1]
    difference = 1 - ((ours @ theirs.T / samples) ** 2).max(axis=1).mean()
    dependence = Innovations.of(theirs).dependence()[0].sum(axis=1).mean()
    unexplained = max(dependence - np.polyval(CLIPPING_DEPENDENCE, problem.clipped), 0)
    error = ERROR_PER_DEPENDENCE * (unexplained + UNSEEN_DEPENDENCE / samples)
    return bool(difference > (min(error, OTHER_ANSWER) if problem.clipped > HEAVY_CLIPPING else error))
