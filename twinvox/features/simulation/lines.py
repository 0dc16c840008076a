"""What a recorder or a line does to a signal: codecs, the telephone's band, and clipping."""

import io

import numpy as np
import soundfile
import soxr

from twinvox.arrays import Array
from twinvox.features.bandwidth import NARROW_RATE
from twinvox.features.simulation.acoustics import deviation

CODECS = ("IMA_ADPCM", "MS_ADPCM", "PCM_U8")  # those of libsndfile that need no other library, and take any rate
TELEPHONE_CODECS = ("ULAW", "GSM610", "G721_32")
CLIPPING_DEVIATIONS = (0.7, 2.5)


def coded(samples: Array, rate: int, codec: str) -> Array:
    file = io.BytesIO()
    soundfile.write(file, 0.9 * samples / np.abs(samples).max(), rate, codec, format="WAV")
    file.seek(0)
    return soundfile.read(file, len(samples), dtype="float32")[0]


def by_telephone(samples: Array, rate: int, codec: str) -> Array:
    narrow = coded(soxr.resample(samples, rate, NARROW_RATE), NARROW_RATE, codec)
    return np.resize(soxr.resample(narrow, NARROW_RATE, rate), len(samples))


def clipped(samples: Array, deviations: float) -> Array:
    limit = deviations * deviation(samples)
    return samples.clip(-limit, limit)
