"""The short-time Fourier transform, under a Hann window."""

import numpy as np

from bss_cli.engine.arrays import Array


def hann(frame: int) -> Array:
    return np.asarray(np.sin(np.pi * np.arange(frame) / frame) ** 2)


def stft(signals: Array, frame: int, hop: int) -> Array:
    """Spectra as (signals, frames, bins), in single precision. Frame t is centred on sample t · hop."""
    samples = signals.shape[1]
    padded = np.zeros((len(signals), samples + frame + -samples % hop), np.float32)
    padded[:, frame // 2 : frame // 2 + samples] = signals
    frames = np.lib.stride_tricks.sliding_window_view(padded, frame, axis=1)[:, ::hop]
    return np.fft.rfft(frames * hann(frame).astype(np.float32))


def power(spectra: Array) -> Array:
    return np.asarray(spectra.real**2 + spectra.imag**2)


def taper(frame: int) -> Array:
    """The window's autocorrelation, centred: what overlap-add does to a filter of one frame."""
    lags = np.fft.irfft(power(np.fft.rfft(hann(frame), 2 * frame)))
    return np.asarray(np.roll(lags, frame // 2)[:frame] / lags[0])
