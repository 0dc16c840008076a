"""MFCC as python_speech_features defines them, on Kaldi's frames, in float32 blocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from twinvox.arrays import Array, compiled
from twinvox.features.fft import power_spectra
from twinvox.lanes import LANES, full, load, total

FRAMES_PER_SECOND = 100
FRAME_SECONDS = 0.025
PREEMPHASIS = 0.97
LIFTER = 22
BLOCK_FRAMES = 16 * LANES  # a block's frames and spectra stay in the cache
TINY = float(np.finfo(float).eps)  # what python_speech_features takes the log of in place of zero


@compiled
def _cut_frames(samples: Array, shift: int, window: Array, remove_dc: bool, out: Array) -> None:
    length = len(window)
    for t in range(len(out)):
        frame, row = samples[t * shift : t * shift + length], out[t]
        level, movement = np.float32(0), np.float32(0)
        for i in range(length):
            level += frame[i]
            movement += abs(frame[i] - frame[0])
        offset = np.float32((1 - PREEMPHASIS) * level / length if remove_dc else 0)
        audible = np.float32(movement > 0)  # a constant frame is digital silence, whatever the constant
        for i in range(length - 1):  # the window is 0 at its first sample, so no frame needs its neighbour
            row[i + 1] = audible * window[i + 1] * (frame[i + 1] - np.float32(PREEMPHASIS) * frame[i] - offset)


@compiled
def _sum_bands(power: Array, filters: Array, spans: Array) -> Array:
    """power @ filtersᵀ, for filters that are 0 outside their spans of bins. Four frames share each pass."""
    sums, last = np.empty((len(power), len(filters)), np.float32), len(power) - 1
    for t in range(0, len(power), 4):
        u, v, w = min(t + 1, last), min(t + 2, last), min(t + 3, last)
        for band in range(len(filters)):
            a = b = c = d = full(np.float32(0), LANES)
            for k in range(spans[band, 0], spans[band, 1], LANES):
                weights = load(filters, (band, k), LANES)
                a, b = a + weights * load(power, (t, k), LANES), b + weights * load(power, (u, k), LANES)
                c, d = c + weights * load(power, (v, k), LANES), d + weights * load(power, (w, k), LANES)
            sums[t, band], sums[u, band], sums[v, band], sums[w, band] = total(a), total(b), total(c), total(d)
    return sums


def count_frames(samples: int, rate: int) -> int:
    """Whole frames only, as in Kaldi."""
    return max(0, (samples - round(FRAME_SECONDS * rate)) // (rate // FRAMES_PER_SECOND) + 1)


@dataclass(frozen=True)
class Mfcc:
    """A negative or zero `high_freq` counts down from the Nyquist frequency, as in Kaldi."""

    sample_rate: int
    num_ceps: int
    num_mel_bins: int
    low_freq: float
    high_freq: float
    remove_dc_offset: bool = True

    @property
    def shift(self) -> int:
        return self.sample_rate // FRAMES_PER_SECOND

    @cached_property
    def window(self) -> Array:
        """Kaldi's default, the Povey window."""
        return (np.hanning(round(FRAME_SECONDS * self.sample_rate)) ** 0.85).astype(np.float32)

    @property
    def fft_size(self) -> int:
        return 1 << (len(self.window) - 1).bit_length()

    @property
    def top_frequency(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_rate / 2 + self.high_freq

    @cached_property
    def bands(self) -> Array:
        """(bins, mel bins + 1); the last column sums the frame's energy."""
        import python_speech_features

        filters = python_speech_features.get_filterbanks(
            self.num_mel_bins, self.fft_size, self.sample_rate, self.low_freq, self.top_frequency
        )
        return np.column_stack([filters.T, np.ones(filters.shape[1])]).astype(np.float32)

    @cached_property
    def _filters(self) -> tuple[Array, Array]:
        """The bands as rows, and each one's span, in whole lanes. That leaves the last bin out of the energy."""
        filters, bins = np.ascontiguousarray(self.bands.T), len(self.bands)
        first, stop = np.argmax(filters > 0, axis=1), bins - np.argmax(filters[:, ::-1] > 0, axis=1)
        widths = np.minimum(stop - first + (first - stop) % LANES, bins - 1)
        first = np.minimum(first, bins - widths)
        return filters, np.column_stack([first, first + widths])

    @cached_property
    def _cosines(self) -> Array:
        """(mel bins + 1, cepstra): the DCT and the lifter, with the log energy in place of c0."""
        import python_speech_features

        dct = scipy.fft.dct(np.eye(self.num_mel_bins), norm="ortho")[:, : self.num_ceps]
        matrix = np.vstack([python_speech_features.lifter(dct, LIFTER), np.zeros(self.num_ceps)])
        matrix[:, 0] = 0
        matrix[-1, 0] = 1
        return matrix.astype(np.float32)

    @cached_property
    def unlifter(self) -> Array:
        """Scales that give plain cepstra, whose distances are those of log spectra: no lifter, c0 at full weight."""
        import python_speech_features

        scales = 1 / python_speech_features.lifter(np.ones((1, self.num_ceps)), LIFTER)[0]
        scales[0] = np.sqrt(self.num_mel_bins)
        return scales.astype(np.float32)

    @cached_property
    def power_weights(self) -> Array:
        """Weights that undo window and pre-emphasis: `power @ weights` is the frame's mean square."""
        angle = np.linspace(0, np.pi, self.fft_size // 2 + 1)
        emphasis = 1 + PREEMPHASIS**2 - 2 * PREEMPHASIS * np.cos(angle)
        return (2 / emphasis / np.sum(self.window**2)).astype(np.float32)

    def count_frames(self, samples: int) -> int:
        return count_frames(samples, self.sample_rate)

    def sample_span(self, first: int, stop: int) -> slice:
        """The samples that frames `first` to `stop - 1` cover."""
        return slice(first * self.shift, (stop - 1) * self.shift + len(self.window))

    def power(self, samples: Array) -> Array:
        """(frames, bins) power spectra of samples scaled to ±1."""
        samples = np.ascontiguousarray(samples, np.float32)
        count = self.count_frames(len(samples))
        power = np.empty((count + -count % LANES, self.fft_size // 2 + 1), np.float32)
        buffer = np.zeros((BLOCK_FRAMES, self.fft_size), np.float32)
        for first in range(0, count, BLOCK_FRAMES):
            rest, rows = samples[first * self.shift :], power[first : first + BLOCK_FRAMES]
            _cut_frames(rest, self.shift, self.window, self.remove_dc_offset, buffer[: count - first])
            power_spectra(buffer[: len(rows)], rows)
        return power[:count]

    def cepstra(self, power: Array) -> Array:
        """(frames, cepstra)."""
        sums = _sum_bands(power, *self._filters)
        sums[:, -1] += power[:, -1]
        return np.log(np.maximum(sums, TINY)) @ self._cosines
