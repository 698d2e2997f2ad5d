"""Validated settings of a fit."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bss_cli.choices import Estimator, Method, Model

MOST_SHORT_TAPS = 32  # longer filters are fitted on spectra


class Settings(BaseModel):
    """What shapes a fit. `None` lets the data decide."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: Model = Model.AUTO
    method: Method = Method.GRADIENT
    estimator: Estimator = Estimator.AUTO
    taps: int | None = Field(default=None, ge=1, le=2**18)
    sources: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0)
    iterations: int | None = Field(default=None, ge=1, le=1_000_000)
    knots: int | None = Field(default=None, ge=2, le=200)
    # The rest tune the papers' estimators.
    step: float | None = Field(default=None, gt=0)
    curve_step: float | None = Field(default=None, gt=0)
    lags: int | None = Field(default=None, ge=0, le=1000)
    bins: int | None = Field(default=None, ge=2, le=1000)
    bandwidth: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.model is not Model.AUTO and self.taps and self.model.filtered != (self.taps > 1):
            other = Model.of(filtered=self.taps > 1, curved=self.model.curved)
            raise ValueError(
                f"model {self.model} cannot have {self.taps} taps: use {other}, or leave out taps"
            )
        tuned = [
            name
            for name in ("step", "curve_step", "lags", "bins", "bandwidth")
            if getattr(self, name) is not None
        ]
        if tuned and self.estimator is Estimator.AUTO:
            raise ValueError(
                f"{tuned[0]} tunes the papers' estimators: name one, such as pham, or leave it out"
            )
        if self.estimator is not Estimator.AUTO and (self.taps or 0) > MOST_SHORT_TAPS:
            raise ValueError(
                f"the {self.estimator} estimator works for up to {MOST_SHORT_TAPS} taps: "
                "leave out estimator, or use fewer taps"
            )
        return self
