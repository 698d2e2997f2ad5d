"""Running the papers' iteration to its end, with no knowledge of the sources."""

import math
from dataclasses import dataclass

import numpy as np

from bss_cli.engine.arrays import Array
from bss_cli.engine.convergence import Convergence
from bss_cli.engine.sfd.estimate import lagged_information
from bss_cli.engine.waveform.pairwise_steps import Rule
from bss_cli.engine.waveform.system import System
from bss_cli.errors import BssError

STAGE = "minimising mutual information"
STEPS_AT_LEAST = 5  # in a sweep, so that one with few lags still moves far enough to judge
EVIDENCE = 0.5  # nats over the whole block: what one more parameter gains on pure noise
CALM_SWEEPS = 4  # in a row with no net gain, by when the step is too small to matter
MOST_RETREATS = 20  # halvings in a row, which cut the step a millionfold


@dataclass(frozen=True)
class Plan:
    """What the descents from all starts share."""

    lags: range
    kept: Array  # the mask of samples to use
    limit: int  # on the sweeps
    seed: int


class Descent:
    """Sweeps of a rule over the lags. Whatever the estimator, Pham's information judges them."""

    def __init__(self, start: System, rule: Rule, plan: Plan) -> None:
        self._rule, self._plan, self._rng = rule, plan, np.random.default_rng(plan.seed)
        self.system, self.information = start, self._information(start)
        self.convergence = Convergence("mutual information of output pairs, nats", plan.limit)
        self.convergence.begin(STAGE)
        self.finished = False

    def advance(self) -> None:
        """Make one sweep. One that gains nothing of note halves the step, and one that loses is redone."""
        tolerance = EVIDENCE / self._plan.kept.sum()
        for _ in range(MOST_RETREATS):
            system, information = self._sweep()
            if information > self.information - tolerance:
                self._rule = self._rule.slowed(0.5)
            if information < self.information + tolerance:
                self.system, self.information = system, information
                self.finished = self.convergence.finished(information, tolerance, CALM_SWEEPS)
                return
        raise BssError("the fit diverged at every step size tried. Use a smaller --step, or --estimator auto")

    def _sweep(self) -> tuple[System, float]:
        """A step at each lag in random order, and the criterion after them: infinite if they blew up."""
        system, repeats = self.system, math.ceil(STEPS_AT_LEAST / len(self._plan.lags))
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                for lag in self._rng.permutation(np.tile(self._plan.lags, repeats)):
                    system = self._rule.advance(system, lag, self._plan.kept).normalised()
                return system, self._information(system)
        except (FloatingPointError, np.linalg.LinAlgError):
            return system, math.inf

    def _information(self, system: System) -> float:
        return lagged_information(system.outputs[:, self._plan.kept], self._plan.lags)
