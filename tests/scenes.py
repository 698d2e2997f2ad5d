"""Mixtures of known sources, and scores that owe nothing to the product's own."""

from functools import cache
from pathlib import Path

import fast_bss_eval
import numpy as np
import soundfile
from scipy.signal import fftconvolve

SAMPLES = Path(__file__).parents[1] / "sample_data"
RATE = 16000
MATRIX = np.array([[1, 0.6], [0.5, 1]])
SHORT_FILTERS = np.array([[[1, 0.2, 0.1], [0.5, 0.3, 0.1]], [[0.5, 0.3, 0.1], [1, 0.2, 0.1]]])


def unit(signals):
    centred = signals - signals.mean(axis=1, keepdims=True)
    return centred / centred.std(axis=1, keepdims=True)


@cache
def talkers(count, seconds=6):
    return unit(soundfile.read(SAMPLES / "talkers.flac", frames=seconds * RATE)[0].T[:count])


def uniform(count, samples, seed=0):
    return unit(np.random.default_rng(seed).random((count, samples)))


def convolve(filters, sources):
    """The (channel, source, sample) images through (channel, source, tap) filters."""
    return fftconvolve(filters, sources[None], axes=2)[:, :, : sources.shape[1]]


def room_filters(microphones, sources, seed=0, taps=1500):
    """A direct path with its own delay at each microphone, and a decaying tail as strong as half of it."""
    rng = np.random.default_rng(seed)
    filters = rng.normal(size=(microphones, sources, taps)) * np.exp(-5 * np.arange(taps) / taps)
    filters *= 0.7 / np.linalg.norm(filters, axis=2, keepdims=True)
    for microphone in range(microphones):
        for source in range(sources):
            filters[microphone, source, 12 + microphone * (2 * source - sources + 1)] += 1
    return filters


@cache
def room(microphones=2, sources=2, seed=0):
    """The mixture, and its images."""
    images = convolve(room_filters(microphones, sources, seed), talkers(sources))
    mixture = images.sum(axis=1)
    return mixture + 0.003 * np.random.default_rng(seed).normal(size=mixture.shape), images


def saturate(signals):
    return np.tanh(unit(signals) / 1.5) + 0.03 * unit(signals)


def clip(signals, share=0.05):
    level = np.quantile(abs(signals), 1 - share)
    return signals.clip(-level, level)


def sdr(references, estimates):
    return float(fast_bss_eval.sdr(unit(references), unit(estimates), clamp_db=80).mean())


def agreement(expected, actual):
    return 10 * np.log10(np.sum(expected**2) / (np.sum((expected - actual) ** 2) + 1e-300))
