"""The two ways of lowering J while the source models stay of the same kind."""

from collections.abc import Callable

from bss_cli.choices import Method
from bss_cli.engine.arrays import Array
from bss_cli.engine.convergence import Convergence, Stop
from bss_cli.engine.waveform.criterion import Candidate
from bss_cli.engine.waveform.curvature import least_squares, pairwise_newton
from bss_cli.engine.waveform.lbfgs import CALM_ITERATIONS, Point, line_search, minimise

Descent = Callable[[Candidate, Convergence, float, int], Array]


def gradient(candidate: Candidate, convergence: Convergence, tolerance: float, iterations: int) -> Array:
    """Carry the SFD back to the parameters, and follow it by preconditioned L-BFGS."""
    if candidate.system.length == 1 and not candidate.system.sensors:
        precondition = pairwise_newton(candidate)
    else:
        solve = least_squares(candidate)

        def precondition(_: Array, vector: Array) -> Array:
            return solve(vector)

    return minimise(
        candidate.objective, candidate.parameters, convergence, tolerance, iterations, precondition
    )


def minimisation_projection(
    candidate: Candidate, convergence: Convergence, tolerance: float, iterations: int
) -> Array:
    """Step each innovation to r − μ β / ψ′, and project onto the model by least squares weighted with ψ′.

    The projection is linearised, so its right-hand side is −μ E[β ∇r]. That is all it needs of the joint
    score in β, and it is known exactly. μ follows the curvature that the last step met.
    """
    point, size = Point(candidate.parameters, *candidate.objective(candidate.parameters)), 0.5
    for _ in range(iterations):
        project = least_squares(candidate.with_parameters(point.parameters))
        moved = line_search(candidate.objective, point, project(-size * point.gradient), tolerance)
        if moved is None:
            convergence.finished(point.value, tolerance)
            convergence.stop_reason = Stop.CONVERGED
            break
        step, change = moved.parameters - point.parameters, moved.gradient - point.gradient
        size = step @ change / (change @ project(change)) if step @ change > 0 else 2 * size
        point = moved
        if convergence.finished(point.value, tolerance, 2 * CALM_ITERATIONS):
            break
    return point.parameters


DESCENTS: dict[Method, Descent] = {Method.GRADIENT: gradient, Method.MP: minimisation_projection}
