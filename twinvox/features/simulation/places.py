"""A place is a few changes that everybody in it undergoes alike, which makes strangers sound like one another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from twinvox.arrays import Array
from twinvox.features.simulation import acoustics, lines, noises
from twinvox.features.simulation.acoustics import deviation

SNR_DB = (5.0, 18.0)
LEAST_FFT = 2048
TELEPHONE = "telephone"
KINDS = (
    ("room",),
    ("machinery",),
    ("babble",),
    ("music",),
    ("clipping",),
    ("microphone", "codec"),
    ("room", "babble"),
    ("microphone", "machinery", "clipping"),
    (TELEPHONE,),
)
Change = Callable[[Array], Array]


def _filtered(response: Array) -> Change:
    """By overlap-save. Several short transforms at once take a third of the time of one long one."""
    lead = len(response) - 1
    size = max(LEAST_FFT, 2 << lead.bit_length())
    spectrum, step = scipy.fft.rfft(response.astype(np.float32), size), size - lead

    def convolve(samples: Array) -> Array:
        blocks = sliding_window_view(np.pad(samples, (lead, -len(samples) % step)), size)[::step]
        return scipy.fft.irfft(scipy.fft.rfft(blocks) * spectrum, size)[:, lead:].ravel()[: len(samples)]

    return convolve


def _mixed_with(loop: Array, rng: np.random.Generator) -> Change:
    loop = loop * (10 ** (-rng.uniform(*SNR_DB) / 20) / deviation(loop))
    return lambda samples: samples + deviation(samples) * noises.stretch_of(loop, len(samples), rng)


def _draw_change(name: str, rate: int, rng: np.random.Generator, talk: Sequence[Array]) -> Change:
    match name:
        case "room":
            return _filtered(acoustics.room_response(rate, rng))
        case "microphone":
            return _filtered(acoustics.microphone_response(rate, rng))
        case "machinery":
            return _mixed_with(noises.machinery(rate, rng), rng)
        case "babble":
            return _mixed_with(noises.babble(rate, rng, talk), rng)
        case "music":
            return _mixed_with(noises.music(rate, rng), rng)
        case "clipping":
            deviations = rng.uniform(*lines.CLIPPING_DEVIATIONS)
            return lambda samples: lines.clipped(samples, deviations)
    codecs, line = (lines.TELEPHONE_CODECS, lines.by_telephone) if name == TELEPHONE else (lines.CODECS, lines.coded)
    codec = str(rng.choice(codecs))
    return lambda samples: line(samples, rate, codec)


@dataclass(frozen=True)
class Place:
    changes: Sequence[Change]

    @staticmethod
    def draw(kind: Sequence[str], seed: int, rate: int, talk: Sequence[Array]) -> "Place":
        """`talk` holds voices to make babble of."""
        rng = np.random.default_rng(seed)
        return Place([_draw_change(name, rate, rng, talk) for name in kind])

    def hear(self, samples: Array) -> Array:
        """At the level that they had. They must not be silent."""
        heard = samples
        for change in self.changes:
            heard = change(heard)
        return np.multiply(heard, deviation(samples) / deviation(heard), dtype=np.float32)
