"""Leakage between sounds, read from their spectrograms.

Chance makes any two talkers loud together now and then, which a test on the waveform takes for dependence.
"""

import numpy as np

from bss_cli.engine.arrays import Array, standardise
from bss_cli.engine.problem import Problem
from bss_cli.engine.spectral.leakage import leak_ratios, local_variances
from bss_cli.engine.spectral.transform import (
    SLOWEST_AUDIO_RATE,
    SPEECH_RATE,
    power,
    sparse_frame,
    stft,
)

FEWEST_FRAMES = 8
SPARSITY_FRAMES = 256
SOUND_SPARSITY = 0.1  # nats; steady noise has none, and speech in as much noise has more
UNKNOWN_RATE_SPARSITY = 0.8  # with no rate to go by, more than EEG has
TAIL_GAIN = 40  # a strong coherent leak comes with a reverberant one that is not coherent
PATCH = (4, 8)  # frames and bins over which a leak keeps its phase


def short_spectra(signals: Array, rate: float | None) -> Array:
    frame = sparse_frame(rate)
    return stft(signals, frame, frame // 2)


def is_sound(problem: Problem) -> bool:
    """Whether the signals come at an audio rate and swell and fade, as the long-filter fit needs."""
    frame = sparse_frame(problem.rate)
    frames = problem.signals.shape[1] // frame
    if (problem.rate or SPEECH_RATE) < SLOWEST_AUDIO_RATE or frames < FEWEST_FRAMES:
        return False
    powers = power(stft(problem.signals[:2], frame, frame * -(-frames // SPARSITY_FRAMES))[:, 1:-1]) + 1e-20
    level = powers.mean(axis=1)
    # For steady Gaussian noise, the log of the mean exceeds the mean of the log by Euler's constant.
    sparsity = np.log(level) - np.log(powers).mean(axis=1) - np.euler_gamma
    needed = SOUND_SPARSITY if problem.rate else UNKNOWN_RATE_SPARSITY
    return bool(np.average(sparsity, weights=np.sqrt(level)) > needed)


def overlap(spectra: Array) -> Array:
    """The share of each output's power that persists where another output dominates.

    It sees reverberant leakage too, but sounds that overlap by nature keep it above about −25 dB.
    """
    variances = local_variances(spectra)
    energy = variances.sum(axis=1, dtype=float)
    leaked = np.minimum(np.einsum("mnf,nf->mf", leak_ratios(variances), energy), energy)
    return np.asarray(leaked.sum(axis=1) / energy.sum(axis=1))


def band_agreement(spectra: Array) -> Array:
    """How well each output's frequencies keep time with each other, from 0 to 1.

    It is low when they come from different sources, which no measure of leakage can see.
    """
    powers = power(spectra) + 1e-20
    shares = powers / powers.sum(axis=0)
    shares -= shares.mean(axis=1, keepdims=True)
    weights = np.sqrt(powers.sum(axis=1))
    weights /= weights.sum(axis=1, keepdims=True) * np.sqrt(np.einsum("ntf,ntf->nf", shares, shares) + 1e-12)
    return np.asarray(np.linalg.norm(shares @ weights[:, :, None], axis=(1, 2)))


def coherent_leak(outputs: Array, rate: float | None) -> Array:
    """The share of each output's power that is leakage, by what is locally in phase with a stronger one."""
    spectra = short_spectra(standardise(outputs), rate)
    count, (frames, bins) = len(spectra), PATCH
    spectra = np.pad(spectra[:, :, :-1], ((0, 0), (0, -spectra.shape[1] % frames), (0, 0)))
    tiles = spectra.reshape(count, -1, frames, spectra.shape[2] // bins, bins).transpose(1, 3, 0, 2, 4)
    patches = tiles.reshape(-1, count, frames * bins)
    # Turning every other frame over undoes a true leak, and leaves what chance gives.
    turned = patches * np.repeat(np.resize([1, -1], frames), bins).astype(np.float32)
    energy = power(patches).sum(axis=2) + 1e-20
    leaks = np.zeros(count)
    for output in range(count):
        own = patches[:, output, :, None].conj()
        excess = (power(patches @ own) - power(turned @ own))[:, :, 0] / energy
        leaks[output] = (excess * (energy > energy[:, output, None])).sum(axis=0).clip(0).sum()
    leaks /= energy.sum(axis=0)
    return leaks * (1 + TAIL_GAIN * leaks)
