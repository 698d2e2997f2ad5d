"""The long-filter fit: from short frames, which are easy to align, to ones that hold the whole room."""

from dataclasses import dataclass

import numpy as np

from bss_cli.choices import Method
from bss_cli.engine.arrays import Array
from bss_cli.engine.convergence import Convergence
from bss_cli.engine.fir import Fir
from bss_cli.engine.problem import Problem, Solution
from bss_cli.engine.spectral.alignment import BANDS, align
from bss_cli.engine.spectral.matrices import inverse, product
from bss_cli.engine.spectral.products import Products
from bss_cli.engine.spectral.transform import audio_frame, blur, power, stft, taper
from bss_cli.engine.spectral.updates import STEPS
from bss_cli.settings import Settings

FIRST_FRAME_SECONDS = 0.128  # longer frames fail from a cold start
# Longer frames, each with the frames of data that it needs for each channel.
LONGER_FRAMES = ((0.256, 3), (0.512, 3), (1.024, 12))
SHORTEST_FRAME = 64
EMPTY_ENERGY = 1e-5  # the top of the spectrum is not fitted if it holds less than this share
BROADBAND_FLOOR = 1e-3  # of the mean variance
LOCAL_FLOOR = 2e-3
BAND_FRAMES = 512  # a band of the variance model is the frame length over this many bins
TOLERANCE = 3e-3  # nats for each output; smaller moves are worth under 0.1 dB
BROADBAND_TOLERANCE = 3e-3
MOST_ITERATIONS = 40  # in one stage
MONITORED_BINS = 128  # enough to follow the criterion
REPEATS = 2
HOPS=(2,4)
ALIGN=(2,0)
FIRST=4


@dataclass
class Stage:
    """The fit at one frame length."""

    frame: int
    products: Products
    unmixing: Array  # (outputs, channels, bins), on the whitened channels

    @classmethod
    def start(cls, spectra: Array, frame: int, filters: Fir | None) -> "Stage":
        """From the given filters, or else from the channels as they are."""
        products = Products.of(spectra[:, :, : _occupied_bins(spectra)])
        unmixing = products.colouring
        if filters is not None:
            response = filters.response(frame)[: unmixing.shape[2]].transpose(1, 2, 0)
            unmixing = product(np.ascontiguousarray(response, np.complex64), unmixing)
        return cls(frame, products, unmixing / np.sqrt(power(unmixing).sum(axis=1, keepdims=True) + 1e-30))

    def iterate(self, method: Method, broadband: bool) -> float:
        """Estimate the variances and step twice. Returns the criterion before the steps."""
        bins = self.unmixing.shape[2]
        width = bins if broadband else int(np.gcd(bins, max(self.frame // BAND_FRAMES, 1)))
        powers, level = self.products.powers(self.unmixing, width)
        variances = powers + BROADBAND_FLOOR if broadband else blur(powers, axis=0) + LOCAL_FLOOR
        criterion = self._criterion(variances, level)
        covariances = self.products.covariances(1 / variances)
        for _ in range(REPEATS):
            self.unmixing = STEPS[method](self.unmixing, covariances)
        return criterion

    def _criterion(self, variances: Array, level: Array) -> float:
        """The outputs' mutual information up to a constant, in nats for each output and cell."""
        some = slice(None, None, max(level.shape[1] // MONITORED_BINS, 1))
        normalised = self.unmixing[:, :, some] / np.sqrt(level[:, None, some] * variances.shape[2])
        volume = np.linalg.slogdet(normalised.transpose(2, 0, 1))[1].clip(-50).mean()
        return float(np.log(variances).mean() - 2 * volume / len(level))

    def response(self) -> Array:
        """The (bins, outputs, channels) response that gives each source as the first channel hears it."""
        count, _, bins = self.unmixing.shape
        gains = product(self.products.colouring[:1], inverse(self.unmixing))[0]
        response = np.zeros((self.frame // 2 + 1, count, count), complex)
        response[:bins] = (gains[:, None] * product(self.unmixing, self.products.whitening)).transpose(2, 0, 1)
        # Bins that hold nothing are shared out evenly, and stay invertible.
        response[bins:, :, 0] = 1 / count
        response[bins:, :, 1:] = 1e-3 * (np.eye(count)[:, 1:] - 1 / count)
        return response

    def filters(self) -> Fir:
        return Fir.from_response(self.response(), taper(self.frame))


def fit_room(problem: Problem, settings: Settings, taps: int | None, curved: bool=False) -> Solution:
    """Separate through filters of `taps`, or as long as the recording bears."""
    convergence = Convergence("mutual information up to a constant, nats", settings.iterations)
    frames = frame_lengths(problem, taps)
    filters = None
    for index, frame in enumerate(frames):
        problem.progress(f"filters of {frame} taps", index / len(frames))
        last = frame == frames[-1]
        stage = Stage.start(stft(problem.signals, frame, frame // HOPS[last]), frame, filters)
        if filters is None:
            settle(stage, settings.method, convergence, broadband=True)
            stage.unmixing = align(stage.products, stage.unmixing)
        settle(stage, settings.method, convergence, broadband=False, realign=not last or ALIGN[1])
        filters = stage.filters()
    return Solution(Fir.from_response(stage.response()), convergence, taper=taper(frames[-1]))


def settle(stage: Stage, method: Method, convergence: Convergence, broadband: bool, realign: bool=False) -> None:
    convergence.begin(f"{stage.frame} taps, {'broadband' if broadband else 'local'} variances")
    for iteration in range(MOST_ITERATIONS):
        if convergence.exhausted:
            return
        if realign and iteration == ALIGN[0]:
            stage.unmixing = align(stage.products, stage.unmixing)
        done = convergence.finished(stage.iterate(method, broadband), BROADBAND_TOLERANCE if broadband else TOLERANCE)
        if done and iteration >= (FIRST if broadband else ALIGN[0]*realign):
            return


def frame_lengths(problem: Problem, taps: int | None) -> list[int]:
    """Frames that double up to `taps`, or to the longest for which there are enough samples."""
    channels, samples = problem.signals.shape
    first = audio_frame(FIRST_FRAME_SECONDS, problem.rate)
    if taps is not None:
        frames = [taps + taps % 2]
        while frames[0] > first:
            frames.insert(0, 1 << (frames[0] - 1).bit_length() - 1)
        return frames
    while first > SHORTEST_FRAME and samples < 8 * channels * first:
        first //= 2
    longer = [(first << n, needed) for n, (_, needed) in enumerate(LONGER_FRAMES, 1)]
    return [first] + [frame for frame, needed in longer if samples >= needed * channels * frame]


def _occupied_bins(spectra: Array) -> int:
    """How many bins to fit: whole bands up to where the spectrum is empty."""
    energy = np.cumsum(power(spectra[:, ::4]).sum(axis=(0, 1), dtype=float))
    band = max((len(energy) - 1) // BANDS, 1)
    top = int(np.searchsorted(energy, (1 - EMPTY_ENERGY) * energy[-1]))
    return min(top // band + 2, (len(energy) - 1) // band) * band
