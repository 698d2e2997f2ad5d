"""Fitting by the papers' joint estimators, over lagged pairs of outputs, with a blind stop."""

import math
from dataclasses import dataclass

import numpy as np

from bss_cli.choices import Estimator, Method
from bss_cli.engine.arrays import Array
from bss_cli.engine.convergence import Convergence
from bss_cli.engine.problem import Problem, Solution
from bss_cli.engine.sfd.estimate import lagged_information
from bss_cli.engine.sfd.smoothing import PAPER_BINS, Smoothing
from bss_cli.engine.waveform.pairwise_steps import Rule, lag_reach
from bss_cli.engine.waveform.pairwise_tones import line_share
from bss_cli.engine.waveform.system import System
from bss_cli.errors import BssError
from bss_cli.settings import Settings

MOST_CHANNELS = 8  # the pairs grow as the square of this
MOST_TAPS = 32  # and the lags as four times this
TONAL_SHARE = 0.97  # of the whitened energy, so that hum over other sources does not count

STEP = 0.1  # the papers' usual μ
CURVE_STEP = 0.02  # the papers' 0.2 diverges
KNOT_INTERVALS = 10  # fewer cannot follow a saturating sensor, and more learn the noise
STEPS_AT_LEAST = 5  # in an iteration, so that one with few lags still moves far enough to judge
ITERATIONS = 200
EVIDENCE = 0.5  # nats over the whole block: what one more parameter gains on pure noise
CALM_ITERATIONS = 4
MOST_RETREATS = 20  # halvings in a row, which cut the step a millionfold


def check_pairing(estimator: Estimator, channels: int, taps: int, curved: bool) -> None:
    pass


def is_tonal(signals: Array) -> bool:
    """Whether the channels hold only pure tones, and are few enough for `fit_pairwise`."""
    return len(signals) <= MOST_CHANNELS and line_share(signals) >= TONAL_SHARE


def fit_pairwise(problem: Problem, settings: Settings, taps: int, curved: bool) -> Solution:
    """Minimise eq. 49 by `settings.method`. The estimator `auto` stands for the one that suits tones."""
    estimator = settings.estimator
    if estimator is Estimator.AUTO:
        estimator = Estimator.PHAM if curved else Estimator.POLYNOMIAL
    smoothing = Smoothing(settings.bins or PAPER_BINS, settings.bandwidth)
    rule = Rule(
        settings.method, estimator, settings.step or STEP, settings.curve_step or CURVE_STEP, smoothing
    )
    reach = lag_reach(taps) if settings.lags is None else settings.lags
    kept = problem.unbroken(taps - 1)
    intervals = (settings.knots or KNOT_INTERVALS) if curved else None
    start = System.start(problem.signals, taps, intervals).whitened()
    descent = _Descent(problem, kept, np.arange(-reach, reach + 1), rule, settings)
    system, convergence = descent.run(start)
    return system.solution(convergence)


@dataclass(frozen=True)
class _Descent:
    problem: Problem
    kept: Array
    lags: Array
    rule: Rule
    settings: Settings

    def run(self, system: System) -> tuple[System, Convergence]:
        """Sweep the lags, halving the step whenever a sweep gains nothing of note and undoing one that loses."""
        convergence = Convergence(
            "mutual information of output pairs, nats", self.settings.iterations or ITERATIONS
        )
        convergence.begin("descent")
        rng = np.random.default_rng(self.settings.seed)
        tolerance = EVIDENCE / self.kept.sum()
        rule, value, retreats = self.rule, self._information(system), 0
        while retreats < MOST_RETREATS:
            moved, reached = self._sweep(system, rule, rng)
            if reached > value - tolerance:
                rule = rule.slowed(0.5)
            if reached > value + tolerance:
                retreats += 1
                continue
            system, value, retreats = moved, reached, 0
            if convergence.finished(value, tolerance, CALM_ITERATIONS):
                return system, convergence
        raise BssError("the fit diverged. Try a smaller --step, or --estimator auto")

    def _sweep(self, system: System, rule: Rule, rng: np.random.Generator) -> tuple[System, float]:
        """A step at each lag in random order, and the criterion after them: infinite if they blew up."""
        lags = rng.permutation(np.tile(self.lags, math.ceil(STEPS_AT_LEAST / len(self.lags))))
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                for lag in lags:
                    system = rule.advance(system, lag, self.kept).normalised()
                return system, self._information(system)
        except (FloatingPointError, np.linalg.LinAlgError):
            return system, math.inf

    def _information(self, system: System) -> float:
        return lagged_information(system.outputs[:, self.kept], self.lags, Smoothing())
