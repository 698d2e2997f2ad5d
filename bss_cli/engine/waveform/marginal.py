"""The fit with `--estimator auto`: search an excerpt from several starts, then refine the best on it all."""

from dataclasses import replace

import numpy as np

from bss_cli.engine.problem import Problem, Solution
from bss_cli.engine.waveform.filters import search_filters
from bss_cli.engine.waveform.memoryless import doubts, search_memoryless
from bss_cli.engine.waveform.run import ROUGH, Run
from bss_cli.engine.waveform.samples import excerpt
from bss_cli.engine.waveform.system import System
from bss_cli.engine.waveform.time_structure import with_time_structure
from bss_cli.errors import BssError
from bss_cli.settings import Settings

MOST_CURVES = 16  # each output depends on every curve, so time grows with the cube of the channels
MOST_KNOTS = 1000  # over all curves
MOST_FILTER_TAPS = 256  # channels × taps, the parameters of one output
SAMPLES_PER_TAP = 4  # for each of those parameters; with fewer, an output can be shaped at will
INTERVALS = 24  # between a curve's knots; speech through a saturating sensor needs as many
SAMPLES_PER_INTERVAL = 16
SEARCH_SAMPLES = 8192  # enough to tell the starts apart
SEARCH_SAMPLES_PER_CHANNEL = 400
FINAL_VALUES = 2**18  # channels × samples for curves and filters, whose misfit then outweighs chance


def fit_marginal(
    problem: Problem, settings: Settings, taps: int | None, curved: bool, quick: bool = False
) -> Solution:
    """Separate with so many `taps` (None: as the data ask), after sensor curves if `curved`.

    A `quick` fit has one start and one round of source models: enough to judge a model by.
    """
    check_size(problem, settings, taps, curved)
    channels, samples = problem.signals.shape
    size = max(SEARCH_SAMPLES, SEARCH_SAMPLES_PER_CHANNEL * channels)
    plain = taps == 1 and not curved
    if plain:  # time goes into passes over the samples, and single precision halves them
        problem = replace(problem, signals=problem.signals.astype(np.float32))
    else:
        problem = excerpt(problem, max(FINAL_VALUES // channels, 4 * size))
    intervals = settings.knots or min(INTERVALS, max(samples // SAMPLES_PER_INTERVAL, 2))

    problem.progress("separating", 0)
    run = Run.begin(problem, System.start(problem.signals, 1, intervals if curved else None), settings)
    # Where order is of no account, scattered samples tell more than neighbours do.
    run = run.on(excerpt(problem, size, pieces=size) if plain else excerpt(problem, size))
    run = run.with_system(run.system.whitened())
    ranked = search_memoryless(run, settings.seed, quick) if taps == 1 else [search_filters(run, taps, quick)]
    problem.progress("separating", 0.4)
    run = ranked[0].on(problem)
    run = run.refined(ROUGH, rounds=1) if quick else run.refined(ROUGH if plain else 1)
    if plain:
        problem.progress("separating", 0.7)
        run = with_time_structure(run, excerpt(problem, size))
    problem.progress("separating", 1)
    return run.system.solution(run.convergence, doubts(ranked))


def check_size(problem: Problem, settings: Settings, taps: int | None, curved: bool) -> None:
    """Refuse a model that is too large to fit in reasonable time, or for the samples."""
    channels, samples = problem.signals.shape
    if curved and channels > MOST_CURVES:
        raise BssError(
            f"sensor curves are fitted to at most {MOST_CURVES} channels, and there are {channels}. "
            "Pick some with --channels, or use a linear model"
        )
    if curved and channels * (settings.knots or 0) > MOST_KNOTS:
        raise BssError(
            f"{channels} curves of {settings.knots} knots are over the limit of {MOST_KNOTS} knots in all. "
            f"Use --knots {MOST_KNOTS // channels} or fewer"
        )
    longest = min(MOST_FILTER_TAPS, samples // SAMPLES_PER_TAP) // channels
    if taps != 1 and (taps or 2) > longest:
        remedy = f"--taps {longest} or fewer" if longest > 1 else "--model instantaneous"
        raise BssError(
            f"{channels} channels of {samples} samples cannot take filters of {taps or 2} taps: channels × taps "
            f"may be at most {MOST_FILTER_TAPS}, and 1/{SAMPLES_PER_TAP} of the samples. Use {remedy}"
        )
