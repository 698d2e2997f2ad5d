"""Three estimates of one signal's entropy H, each with its exact derivative: the marginal score ψ = T ∂H/∂r."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bss_cli.engine.arrays import Array

CELLS_PER_WIDTH = 3  # finer cells no longer change the score
KERNEL = np.exp(-0.5 * (np.arange(-4 * CELLS_PER_WIDTH, 4 * CELLS_PER_WIDTH + 1) / CELLS_PER_WIDTH) ** 2)
KERNEL /= KERNEL.sum()
CENTRING_STEPS = 3  # of Newton's method, which starts close
QUIETEST = 1e-4  # no block counts as more than 40 dB under the mean, or digital silence would decide the fit


class Density(Protocol):
    def measure(self, signal: Array) -> tuple[float, Array]:
        """H in nats, and ψ at each sample."""

    def curvature(self, signal: Array, samples: Array) -> Array:
        """A positive stand-in for ψ′ at the given samples."""


@dataclass(frozen=True)
class Smooth:
    """Any shape: a Gaussian kernel estimate on asinh(u / knee), where u is the standardised signal.

    The warp widens the kernel in the tails, where samples are few.
    """

    knee: float
    width: float

    def measure(self, signal: Array) -> tuple[float, Array]:
        count, cell = len(signal), self.width / CELLS_PER_WIDTH
        scaled = signal - signal.sum() / count
        scale = self.knee * math.sqrt(scaled @ scaled / count)
        scaled *= 1 / scale
        position = np.arcsinh(scaled)
        position *= 1 / cell
        below = np.floor(position)
        position -= below
        first = int(below.min()) - len(KERNEL) // 2
        below -= first
        cells = below.astype(np.intp)
        size = int(below.max()) + len(KERNEL) // 2 + 2
        upper = np.bincount(cells, position, size)
        shares = np.bincount(cells, minlength=size) - upper
        shares[1:] += upper[:-1]
        shares /= count
        smoothed = np.convolve(shares, KERNEL, "same") + 1e-12
        loss = np.log(np.cosh((np.arange(size) + first) * cell) / smoothed)
        pull = loss - np.convolve(shares / smoothed, KERNEL, "same")
        score = ((pull[1:] - pull[:-1]) / (cell * scale)).astype(signal.dtype).take(cells, mode="wrap")
        stretch = np.square(scaled, out=position)
        stretch += 1
        score /= np.sqrt(stretch, out=stretch)
        # The mean and the scale move with the samples too.
        scaled *= self.knee**2 * (1 / scale - float(score @ scaled) / count)
        score -= score.sum() / count
        score += scaled
        return float(shares @ loss) + math.log(cell * scale), score

    def curvature(self, signal: Array, samples: Array) -> Array:
        score = self.measure(signal)[1]
        return np.full(len(samples), score @ score / len(score))


@dataclass(frozen=True)
class Flat:
    """A flat top with sharp edges, which a kernel would blur: p(r) ∝ exp(−|r − μ|^power)."""

    power: int

    def measure(self, signal: Array) -> tuple[float, Array]:
        offsets, reach, weights = self._centred(signal)
        moment = float(weights @ offsets**2) / len(signal)
        constant = math.lgamma(1 + 1 / self.power) + math.log(2 * reach)
        entropy = constant + (1 + math.log(self.power * moment)) / self.power
        return entropy, (weights * offsets / (moment * reach)).astype(signal.dtype)

    def curvature(self, signal: Array, samples: Array) -> Array:
        offsets, reach, weights = self._centred(signal)
        blended = (weights[samples] + weights.mean()) / 2  # other samples will come to the edge
        return np.asarray((self.power - 1) * blended / (np.mean(weights * offsets**2) * reach**2))

    def _centred(self, signal: Array) -> tuple[Array, float, Array]:
        """(r − μ) / reach at the best μ, the reach, and the former's size to the power − 2."""
        low, high = float(signal.min()), float(signal.max())
        offsets = (signal.astype(float) - (low + high) / 2) * (2 / (high - low))
        weights = abs(offsets) ** (self.power - 2)
        for _ in range(CENTRING_STEPS):
            offsets -= weights @ offsets / ((self.power - 1) * weights.sum())
            weights = abs(offsets) ** (self.power - 2)
        return offsets, (high - low) / 2, weights


@dataclass(frozen=True)
class Bursty:
    """Normal, with a mean and variance of its own in each block: speech, and whatever else comes and goes."""

    block: int

    def measure(self, signal: Array) -> tuple[float, Array]:
        centred, variances, sizes = self._blocks(signal)
        shares = sizes / len(signal)
        gains = 1 / variances + QUIETEST * (shares @ (1 / variances))
        entropy = float(shares @ np.log(2 * np.pi * np.e * variances)) / 2
        return entropy, centred * np.repeat(gains.astype(signal.dtype), sizes)

    def curvature(self, signal: Array, samples: Array) -> Array:
        variances = self._blocks(signal)[1]
        return np.asarray(1 / variances[np.minimum(samples // self.block, len(variances) - 1)])

    def _blocks(self, signal: Array) -> tuple[Array, Array, Array]:
        """The signal less its blocks' means, their variances, and their sizes. The last takes the remainder."""
        starts = self.block * np.arange(len(signal) // self.block)
        sizes = np.diff(starts, append=len(signal))
        centred = signal - np.repeat((np.add.reduceat(signal, starts) / sizes).astype(signal.dtype), sizes)
        energies = np.add.reduceat(centred * centred, starts).astype(float)
        return centred, energies / sizes + QUIETEST * energies.sum() / len(signal), sizes
