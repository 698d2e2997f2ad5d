"""The whole fit: condition, choose, solve, scale and judge."""

from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from bss_cli.choices import Estimator, Model, Verdict
from bss_cli.engine.arrays import Signals
from bss_cli.engine.conditioning import condition
from bss_cli.engine.images import source_images
from bss_cli.engine.outcome import Diagnosis, Fit
from bss_cli.engine.problem import Progress, no_progress
from bss_cli.settings import Settings


def fit(
    signals: Signals,
    settings: Settings,
    rate: float | None = None,
    channels: Sequence[str] | None = None,
    progress: Progress = no_progress,
) -> Fit:
    """Fit a separator to (channels, samples), in flat memory. `channels` names them in messages."""
    names = channels or [f"channel_{n + 1}" for n in range(signals.shape[0])]
    with threadpool_limits(1):  # the thread count changes the last bits
        data = condition(signals, rate, names, progress)
        data = data.refilled() if settings.model.curved else data
        problem = data.problem
        model = settings.model
        if model is Model.AUTO:
            model = Model.CONVOLUTIVE if (rate or 0) >= 8000 else Model.INSTANTANEOUS
        taps = settings.taps if model.filtered else 1
        if (taps or 0) > 32 or (taps is None and problem.signals.shape[1] > 60000):
            from bss_cli.engine.spectral.room import fit_room

            solution = fit_room(problem, settings, taps, model.curved)
        else:
            tonal = False
            if taps != 1 or settings.estimator is not Estimator.AUTO:
                from bss_cli.engine.waveform import pairwise

                tonal = pairwise.is_tonal(problem.signals)
            if tonal or settings.estimator is not Estimator.AUTO:
                pairwise.check_pairing(settings.estimator, len(data.used), taps or 3, model.curved)
                solution = pairwise.fit_pairwise(problem, settings, taps or 3, model.curved)
            else:
                from bss_cli.engine.waveform.marginal import fit_marginal

                solution = fit_marginal(problem, settings, taps, model.curved)
        images = source_images(data, solution, model, names, settings.sources)
        count = len(images.shares)
        diagnosis = Diagnosis(
            Verdict.PARTIAL, [10.0] * count, [Verdict.PARTIAL] * count, list(solution.doubts)
        )
    return Fit(
        images.separator,
        images.shares,
        images.heard_at,
        solution.unmixing.length,
        [],
        solution.convergence,
        data.condition,
        diagnosis,
        [],
    )
