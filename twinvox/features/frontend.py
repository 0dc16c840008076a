"""The whole front end. Stages 1 to 3 keep what each part gives; a trained extractor calls `FrontEnd.features`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from twinvox.arrays import Array
from twinvox.features.denoise import denoised_energy, estimate_noise, frame_totals
from twinvox.features.mfcc import Mfcc
from twinvox.features.pauses import even_runs
from twinvox.features.repeats import repeated_frames
from twinvox.features.tones import tone_frames
from twinvox.features.vad import VqVad
from twinvox.features.warping import add_deltas, warp

NOISE_BLOCK_FRAMES = 2000  # the noise is estimated afresh at least every 20 s, which also bounds memory
MIN_SPEECH_FRAMES = 50  # with fewer, a cut is no evidence
Reader = Callable[[slice], Array]


class Signal(Protocol):
    frames: int

    def analyse(self, first: int, stop: int) -> tuple[Array, Array]:
        """Cepstra, and VAD cues (denoised energy, is it a tone), from these frames alone."""


class AudioSignal:
    """Stretches of audio, each a reader of samples and their number, joined frame by frame."""

    def __init__(self, mfcc: Mfcc, parts: Sequence[tuple[Reader, int]]) -> None:
        self._mfcc, self._readers = mfcc, [reader for reader, _ in parts]
        self.bounds = np.cumsum([0, *(mfcc.count_frames(samples) for _, samples in parts)])
        self.frames = int(self.bounds[-1])
        self._kept = (0, np.empty(0), np.empty(0))  # the last block, for the shorter cuts inside it

    def samples(self, first: int, stop: int) -> Iterator[Array]:
        """Those that these frames cover, in each stretch that has any."""
        for part in range(np.searchsorted(self.bounds, first, "right") - 1, np.searchsorted(self.bounds, stop)):
            begin, end = self.bounds[part : part + 2]
            if end > begin:
                yield self._readers[part](self._mfcc.sample_span(max(first, begin) - begin, min(stop, end) - begin))

    def spectra(self, first: int, stop: int) -> tuple[Array, Array]:
        """Power spectra, and cepstra."""
        start, power, cepstra = self._kept
        if not start <= first < stop <= start + len(power):
            pieces = [self._mfcc.power(samples) for samples in self.samples(first, stop)]
            power = pieces[0] if len(pieces) == 1 else np.vstack(pieces)
            start, power, cepstra = self._kept = first, power, self._mfcc.cepstra(power)
        return power[first - start : stop - start], cepstra[first - start : stop - start]

    def analyse(self, first: int, stop: int) -> tuple[Array, Array]:
        cepstra = np.empty((stop - first, self._mfcc.num_ceps), np.float32)
        cues = np.empty((stop - first, 2), np.float32)
        for begin, end in even_runs(0, stop - first, NOISE_BLOCK_FRAMES):
            power, cepstra[begin:end] = self.spectra(first + begin, first + end)
            totals = frame_totals(power)
            cues[begin:end, 0] = denoised_energy(power, totals, estimate_noise(power, totals), self._mfcc.power_weights)
            cues[begin:end, 1] = tone_frames(power, totals)
        return cepstra, cues


class ReadySignal:
    """Cepstra made elsewhere. With no audio to denoise, c0 stands in for the energy."""

    def __init__(self, cepstra: Array) -> None:
        self._cepstra, self.frames = cepstra.astype(np.float32), len(cepstra)

    def analyse(self, first: int, stop: int) -> tuple[Array, Array]:
        cepstra = self._cepstra[first:stop]
        decibels = (cepstra[:, 0] - cepstra[:, 0].max(initial=-np.inf)) * np.float32(10 / np.log(10))
        return cepstra, np.column_stack([decibels, np.zeros_like(decibels)])


@dataclass(frozen=True)
class FrontEnd:
    mfcc: Mfcc
    vad: VqVad
    prompts: tuple[int, ...] = ()  # sorted fingerprints of recorded prompts and hold music, which are not speech

    @staticmethod
    def from_settings(settings: dict[str, Any]) -> "FrontEnd":
        return FrontEnd(Mfcc(**settings["mfcc"]), VqVad(**settings["vad"]), tuple(settings.get("prompts", ())))

    @property
    def settings(self) -> dict[str, Any]:
        mfcc, vad = self.mfcc, self.vad
        bands = {"num_mel_bins": mfcc.num_mel_bins, "low_freq": mfcc.low_freq, "high_freq": mfcc.high_freq}
        return {
            "mfcc": {"sample_rate": mfcc.sample_rate, "num_ceps": mfcc.num_ceps, **bands},
            "vad": {"energy_floor": vad.energy_floor, "hangover": vad.hangover},
            **({"prompts": list(self.prompts)} if self.prompts else {}),
        }

    @cached_property
    def _prompts(self) -> Array:
        return np.array(self.prompts, np.int64)

    def prompt_frames(self, cepstra: Array) -> Array:
        return repeated_frames(cepstra, self._prompts)

    def speech(self, cepstra: Array, cues: Array) -> Array:
        return self.vad(cepstra * self.mfcc.unlifter, cues[:, 0], cues[:, 1] > 0)

    def speech_of(self, signal: Signal, given: Array | None = None) -> Array:
        """A decision for each frame of the whole signal. `given` ones take the place of the VAD's."""
        if given is not None and not self.prompts:
            return given
        cepstra, cues = signal.analyse(0, signal.frames)
        return (self.speech(cepstra, cues) if given is None else given) & ~self.prompt_frames(cepstra)

    def features(self, signal: Signal, span: tuple[int, int], given: Array | None = None) -> Array:
        """Of the speech in these frames, borrowing nothing from the others."""
        cepstra, cues = signal.analyse(*span)
        speech = self.speech(cepstra, cues) if given is None else given[slice(*span)]
        return warped_speech(cepstra, speech & ~self.prompt_frames(cepstra))


def warped_speech(cepstra: Array, speech: Array) -> Array:
    """Deltas are taken before the non-speech frames are dropped."""
    return warp(add_deltas(cepstra).compress(speech, axis=0))
