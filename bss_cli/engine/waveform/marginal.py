"""The fit with `--estimator auto`: from the starts, through ever closer source models, to a solution."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from bss_cli.engine.convergence import Convergence
from bss_cli.engine.problem import Problem, Solution
from bss_cli.engine.waveform.criterion import Candidate
from bss_cli.engine.waveform.methods import DESCENTS, Descent
from bss_cli.engine.waveform.samples import Samples, excerpt
from bss_cli.engine.waveform.sources import Source, best_density, broad_density, predictor, whiten
from bss_cli.engine.waveform.starts import contrast_rotation, plane_rotations, turned
from bss_cli.engine.waveform.system import System
from bss_cli.settings import Settings

INTERVALS = 24
ROUNDS = 6
ITERATIONS = 60
TOLERANCE = 0.01
PREFERENCE = 0.02
DEPENDENCE = 0.003


@dataclass
class Run:
    candidate: Candidate
    descent: Descent
    convergence: Convergence
    loss: float = np.inf

    def descend(self, stage: str, slack: float = 1, iterations: int = ITERATIONS) -> None:
        if self.convergence.exhausted:
            return
        self.convergence.begin(stage)
        channels, count = self.candidate.system.signals.shape
        parameters = self.descent(
            self.candidate, self.convergence, slack * TOLERANCE * channels / count, iterations
        )
        self.candidate = self.candidate.with_parameters(parameters)

    def rewhiten(self) -> None:
        c = self.candidate
        system = c.system.normalised()
        sources = []
        for output, source in zip(system.outputs, c.sources):
            w = predictor(output, 2 if system.length > 1 else 0)
            sources.append(source if len(w) == len(source.whitener) else Source(w, source.density))
        self.candidate = replace(c, system=system, sources=tuple(sources))

    def choose(self, timed: bool) -> bool:
        c = self.candidate
        picks = [best_density(c.innovation(n), timed) for n in range(len(c.sources))]
        self.candidate = replace(
            c, sources=tuple(Source(s.whitener, d) for s, (_, d) in zip(c.sources, picks))
        )
        previous, self.loss = self.loss, sum(loss for loss, _ in picks) + c.joint_term()[0]
        return previous - self.loss > 1e-3 * len(picks)

    def refine(self, timed: bool, rounds: int) -> None:
        self.loss = np.inf
        for _ in range(rounds):
            if not self.choose(timed):
                break
            self.descend("chosen source models")


def begin(problem: Problem, system: System, timed: bool) -> Candidate:
    whiteners = [predictor(y, 2 if system.length > 1 else 0) if timed else np.ones(1) for y in system.outputs]
    sources = tuple(Source(w, broad_density(whiten(w, y))) for w, y in zip(whiteners, system.outputs))
    return Candidate(system, sources, Samples.of(problem, system.sensors))


def fit_marginal(
    problem: Problem, settings: Settings, taps: int | None, curved: bool, quick: bool = False
) -> Solution:
    taps = taps or 4
    plain = taps == 1 and not curved
    signals = problem.signals.astype(np.float32) if plain else problem.signals
    system = System.start(signals, taps, (settings.knots or INTERVALS) if curved else None).whitened()
    if taps > 1:
        starts = [system]
    elif len(signals) == 2 and not quick:
        starts = [turned(system, rotation) for rotation in plane_rotations(4)]
    elif len(signals) == 2 and curved:
        starts = [system]
    else:
        starts = [turned(system, contrast_rotation(system.outputs, np.random.default_rng(settings.seed)))]
    runs = []
    for start in starts:
        run = Run(
            begin(problem, start, not plain),
            DESCENTS[settings.method],
            Convergence("mutual information rate, up to a constant (nats)", settings.iterations),
        )
        run.descend("broad source models", 10)
        if not plain:
            run.rewhiten()
        run.refine(not plain, 1 if quick else ROUNDS)
        runs.append(run)
    run = min(runs, key=lambda r: r.loss - PREFERENCE * (r is runs[0] and curved))
    if plain:
        trial = replace(run, convergence=deepcopy(run.convergence))
        trial.rewhiten()
        trial.choose(True)
        if trial.loss < run.loss - 0.01:
            trial.descend("time structure")
            trial.rewhiten()
            trial.refine(True, 2)
            check = replace(run, candidate=replace(run.candidate, system=trial.candidate.system))
            check.choose(False)
            if check.loss - run.loss < len(signals) * (DEPENDENCE + len(signals) / signals.shape[1]):
                run = trial
    return run.candidate.system.solution(run.convergence)
