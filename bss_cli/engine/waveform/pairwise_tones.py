"""Telling a mixture of pure tones, which has no entropy rate and so needs a joint SFD."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.engine.arrays import Array
from bss_cli.engine.waveform.system import whitening

FRAME = 2048
FRAMES = 8  # spread over the recording, so that notes that change make many lines
LINE_BINS = 3  # to each side of a tone, where the Hann window leaves under 0.1% of it
PROMINENCE = 100  # of a line over the bins just outside it; resonant noise has wider skirts
LINES_PER_CHANNEL = 2


def line_share(signals: Array) -> float:
    """The share of the channels' whitened energy that lies in a few sharp spectral lines."""
    channels, samples = signals.shape
    size = min(FRAME, samples)
    starts = np.unique(np.linspace(0, samples - size, FRAMES).astype(int))
    frames = sliding_window_view(signals, size, axis=1)[:, starts]
    white = np.tensordot(whitening(frames.reshape(channels, -1)), frames, 1)
    power = (abs(np.fft.rfft(white * np.hanning(size))) ** 2).sum(axis=(0, 1))
    width = 2 * LINE_BINS + 3
    if len(power) < width:
        return 0
    near = sliding_window_view(power, width)
    peak = near[:, width // 2]
    lines = near[(peak == near.max(axis=1)) & (peak > PROMINENCE * near[:, [0, -1]].max(axis=1)), 1:-1]
    return float(np.sort(lines.sum(axis=1))[-LINES_PER_CHANNEL * channels :].sum() / power.sum())
