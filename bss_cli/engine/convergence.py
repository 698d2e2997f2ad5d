"""The history of a fit, and the rule that stops it."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from bss_cli.errors import BssError


class Stop(StrEnum):
    CONVERGED = "converged"
    ITERATION_LIMIT = "iteration limit"


@dataclass
class Convergence:
    """The criterion at each iteration. Values compare only within a stage."""

    criterion: str  # what `history` holds, with its unit
    limit: int | None = None  # the user's cap on iterations, over all stages
    history: list[float] = field(default_factory=list)
    stages: list[tuple[str, int]] = field(default_factory=list)  # name, and first iteration
    stop_reason: Stop = Stop.ITERATION_LIMIT  # of the last stage

    def begin(self, stage: str) -> None:
        if not self.exhausted:
            self.stages.append((stage, len(self.history)))
            self.stop_reason = Stop.ITERATION_LIMIT

    @property
    def exhausted(self) -> bool:
        return self.limit is not None and len(self.history) >= self.limit

    def finished(self, value: float, tolerance: float, span: int = 1) -> bool:
        """Record an iteration. True once `span` of them moved the value by less than `tolerance` each."""
        if not math.isfinite(value):
            raise BssError("the fit diverged. Try a smaller --step, or --estimator auto")
        self.history.append(float(value))
        stage = self.history[self.stages[-1][1] if self.stages else 0 :]
        if len(stage) > span and abs(stage[-1 - span] - value) < span * tolerance:
            self.stop_reason = Stop.CONVERGED
            return True
        return self.exhausted
