"""Where the descent begins."""

import numpy as np

from bss_cli.engine.arrays import Array
from bss_cli.engine.waveform.system import System

CONTRAST_ITERATIONS = 40
CONTRAST_TOLERANCE = 1e-4  # mean of 1 − |cos| between successive rows; the descent does the rest


def turned(system: System, rotation: Array) -> System:
    return system.with_taps(np.tensordot(rotation, system.taps, 1))


def plane_rotations(count: int) -> list[Array]:
    """Evenly spaced rotations of two outputs. A quarter turn only swaps them."""
    angles = np.pi / 2 * np.arange(count) / count
    return [np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) for angle in angles]


def contrast_rotation(white: Array, rng: np.random.Generator) -> Array:
    """The rotation that makes white signals least normal under ln cosh (Hyvärinen's fixed point).

    A fixed contrast has few local minima, where densities that adapt to the outputs have many.
    """
    white = white.astype(np.float32, copy=False)
    rotation = _nearest_rotation(rng.standard_normal((len(white), len(white))))
    for _ in range(CONTRAST_ITERATIONS):
        scores = rotation.astype(np.float32) @ white
        np.tanh(scores, out=scores)
        slopes = white.shape[1] - np.einsum("nt,nt->n", scores, scores)
        previous, rotation = rotation, _nearest_rotation(scores @ white.T - slopes[:, None] * rotation)
        if 1 - abs((rotation * previous).sum(axis=1)).mean() < CONTRAST_TOLERANCE:
            break
    return rotation


def _nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)
