"""The fit with `--estimator auto`: search an excerpt from several starts, then refine the best on it all."""

from dataclasses import replace

import numpy as np

from bss_cli.engine.curves import Curve
from bss_cli.engine.diagnosis.spectra import is_sound
from bss_cli.engine.problem import Problem, Solution, no_progress
from bss_cli.engine.waveform.dither import dithered
from bss_cli.engine.waveform.false_curves import bent_by_clipping, strays_from_linear
from bss_cli.engine.waveform.filters import search_filters
from bss_cli.engine.waveform.limits import check_size
from bss_cli.engine.waveform.matrix import fit_matrix
from bss_cli.engine.waveform.memoryless import doubts, search_memoryless
from bss_cli.engine.waveform.run import ROUGH, STAGE, Run
from bss_cli.engine.waveform.samples import excerpt, search_size, without_repeats
from bss_cli.engine.waveform.starts import first_systems
from bss_cli.settings import Settings

INTERVALS = (24, 48)  # between a curve's knots, as the samples allow; speech gains 10 dB from the finer
AMPLE_SAMPLES = 200  # for each interval of each curve; beyond that, finer curves pay
FEWEST_SAMPLES = 16  # in an interval
FINAL_VALUES = 2**18  # channels × samples for curves and filters, whose misfit then outweighs chance


def fit_marginal(
    problem: Problem, settings: Settings, taps: int | None, curved: bool, quick: bool = False
) -> Solution:
    """Separate with so many `taps` (None: as the data ask), after sensor curves if `curved`.

    A `quick` fit has one start and one round of source models: enough to judge a model by.
    """
    check_size(problem, settings, taps, curved)
    problem.progress(STAGE, 0)
    spread = replace(problem, signals=dithered(problem.signals, settings.seed))
    if taps == 1 and not curved:
        solution = fit_matrix(spread, settings, quick)
    else:
        solution = _fit_system(spread, settings, taps, curved, quick)
    if curved and not quick and problem.clipped and _misled(solution, spread, problem, taps):
        straight = tuple(Curve(curve.readings, curve.readings) for curve in solution.curves)
        return replace(fit_marginal(problem, settings, taps, curved=False), curves=straight)
    problem.progress(STAGE, 1)
    return solution


def _misled(solution: Solution, spread: Problem, problem: Problem, taps: int | None) -> bool:
    """Whether straight curves would do better on a clipped recording than those that were found."""
    if bent_by_clipping(solution.curves, problem.signals):
        return True
    if taps != 1 or is_sound(problem):  # the quiet stretches of sound pin its curves down
        return False
    linear = fit_matrix(replace(spread, progress=no_progress), Settings(), quick=True)
    return strays_from_linear(solution, linear, problem)


def _fit_system(
    problem: Problem, settings: Settings, taps: int | None, curved: bool, quick: bool
) -> Solution:
    """Curves, filters or both."""
    size = search_size(problem)
    problem = excerpt(
        without_repeats(problem) if curved else problem, max(FINAL_VALUES // len(problem.signals), 4 * size)
    )
    intervals = (settings.knots or _intervals(*problem.signals.shape)) if curved else None
    systems = first_systems(problem.signals, intervals)[: 1 if quick else None]
    search = excerpt(problem, size)
    starts = [Run.begin(search, system.on(search.signals).whitened(), settings) for system in systems]
    ranked = (
        search_memoryless(starts, settings.seed, quick)
        if taps == 1
        else [search_filters(starts, taps, settings.seed, quick)]
    )
    problem.progress(STAGE, 0.6)
    run = ranked[0].on(problem)
    run = run.refined(ROUGH, rounds=1) if quick else run.refined()
    # The curves' free scale can drift so far that rounding would flatten them.
    return run.system.normalised().solution(run.convergence, doubts(ranked))


def _intervals(channels: int, samples: int) -> int:
    wanted = int(np.clip(samples // (AMPLE_SAMPLES * channels), *INTERVALS))
    return max(min(wanted, samples // FEWEST_SAMPLES), 2)
