"""The fit with `--estimator auto`: search an excerpt from several starts, then refine the best on it all."""

import math
from dataclasses import replace

import numpy as np

from bss_cli.engine.arrays import standardise
from bss_cli.engine.problem import Problem, Solution
from bss_cli.engine.waveform import filters
from bss_cli.engine.waveform.densities import Smooth
from bss_cli.engine.waveform.run import ROUGH, Run
from bss_cli.engine.waveform.samples import excerpt
from bss_cli.engine.waveform.sources import best_density, nearest_shape, predictor
from bss_cli.engine.waveform.starts import contrast_rotation, plane_rotations, turned
from bss_cli.engine.waveform.system import System
from bss_cli.errors import BssError
from bss_cli.settings import Settings

INTERVALS = 24
SEARCH_SAMPLES = 8192
SEARCH_SAMPLES_PER_CHANNEL = 400
FINAL_VALUES = 2**18
ALIKE = 0.99
DISTINCT = 0.9
TIE = 10
NEAR_SHAPE = 0.2
DEPENDENCE = 0.003
TIME_GAIN = 0.01
DEBUG = 0


def fit_marginal(
    problem: Problem, settings: Settings, taps: int | None, curved: bool, quick: bool = False
) -> Solution:
    plain = taps == 1 and not curved
    channels = len(problem.signals)
    if plain:
        problem = replace(problem, signals=problem.signals.astype(np.float32))
    else:
        problem = excerpt(problem, max(FINAL_VALUES // channels, 4 * SEARCH_SAMPLES))
    system = System.start(problem.signals, 1, (settings.knots or INTERVALS) if curved else None)
    run = Run.begin(problem, system, settings)
    run = run.on(excerpt(problem, max(SEARCH_SAMPLES, SEARCH_SAMPLES_PER_CHANNEL * channels)))
    run = run.with_system(run.system.whitened())
    doubts: tuple[str, ...] = ()
    if taps == 1:
        runs = search_memoryless(run, settings.seed, quick)
        if curved:
            runs = sorted((sharpened(r.refined(ROUGH)) for r in runs), key=lambda r: r.loss)
            if any(likeness(runs[0], r) < DISTINCT and (r.loss - runs[0].loss) * r.count < TIE for r in runs):
                doubts = ("tie",)
        elif len(runs) > 1:
            runs = sorted((r.chosen() for r in runs), key=lambda r: r.loss)
        run = runs[0]
    else:
        run = search_filters(run, taps, quick)
    run = run.on(problem).refined(*((ROUGH, 1) if quick else ()))
    if plain:
        run = with_time_structure(run)
    return run.system.solution(run.convergence, doubts)


def search_memoryless(run: Run, seed: int, quick: bool) -> list[Run]:
    system = run.system
    if len(system.taps) == 2 and (system.sensors or not quick):
        rotations = plane_rotations(1 if quick else 4)
    else:
        rotations = [contrast_rotation(system.outputs, np.random.default_rng(seed))]
    runs: list[Run] = []
    for rotation in rotations:
        start = run.with_system(turned(system, rotation))
        start = start.modelled(list(map(predictor, start.system.outputs)) if system.sensors else None)
        start = start.descended("broad source models")
        if all(likeness(start, other) < ALIKE for other in runs):
            runs.append(start)
    return runs


def search_filters(run: Run, taps: int | None, quick: bool) -> Run:
    longest = taps or filters.affordable_length(run.system, filters.LONGEST_CHOSEN)
    runs = [filters.causal_start(run, taps or min(3, longest))]
    if not quick:
        other = filters.two_sided_start(run, longest)
        runs.append(filters.padded(other, taps) if taps else other)
    runs = [r.refined(ROUGH, 2) for r in runs]
    if DEBUG:
        print(
            [
                (
                    round(filters.description_length(r), 3),
                    r.system.length,
                    list(map(len, r.candidate.whiteners)),
                )
                for r in runs
            ]
        )
    return filters.grown(min(runs, key=filters.description_length), longest)


def likeness(first: Run, second: Run) -> float:
    correlations = standardise(first.system.outputs) @ standardise(second.system.outputs).T / first.count
    return float(abs(correlations).max(axis=1).min())


def sharpened(run: Run) -> Run:
    densities = []
    for index, source in enumerate(run.candidate.sources):
        innovation = run.candidate.innovation(index)
        loss, shape = nearest_shape(innovation)
        near = isinstance(source.density, Smooth) and loss < best_density(innovation, False)[0] + NEAR_SHAPE
        densities.append(shape if near else source.density)
    if densities == [source.density for source in run.candidate.sources]:
        return run
    trial = run.with_sources(run.candidate.whiteners, densities).descended("fixed shapes").refined(ROUGH)
    return min(run, trial, key=lambda r: r.loss)


def with_time_structure(run: Run) -> Run:
    channels = len(run.system.taps)
    trial = run.modelled(list(map(predictor, run.system.outputs)))
    if all(len(s.whitener) == 1 and isinstance(s.density, Smooth) for s in trial.candidate.sources):
        return run
    before = run.candidate.objective(run.candidate.parameters)[0]

    def rise(trial: Run) -> float:
        candidate = run.with_system(trial.system).candidate
        return candidate.objective(candidate.parameters)[0] - before

    allowed = channels * (DEPENDENCE + channels / run.count)
    trial = trial.descended("time structure", iterations=2)
    if DEBUG:
        print(rise(trial), allowed, rise(trial.refined()))
    if rise(trial) > allowed:
        return run
    trial = trial.descended("time structure").refined()
    return run if rise(trial) > allowed else trial
