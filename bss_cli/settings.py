"""Validated settings of a fit."""

from pydantic import BaseModel, ConfigDict, Field

from bss_cli.choices import Estimator, Method, Model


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
    # These tune the papers' estimators, and do nothing for `auto`.
    step: float | None = Field(default=None, gt=0)
    curve_step: float | None = Field(default=None, gt=0)
    lags: int | None = Field(default=None, ge=0, le=1000)
    bins: int | None = Field(default=None, ge=2, le=1000)
    bandwidth: float | None = Field(default=None, gt=0)
