"""From one recording to its embedding, or to the reason why it has none."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import Span
from twinvox.data.embeddings import Embedding
from twinvox.data.sound import Audio
from twinvox.data.speech import NarrowbandError
from twinvox.data.stretches import Stretch
from twinvox.errors import InputError
from twinvox.extractors.interface import MIN_SPEECH_SECONDS, SoundExtractor
from twinvox.features.bandwidth import WIDE_RATE, is_narrowband
from twinvox.features.frontend import MIN_SPEECH_FRAMES, Reader
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.features.repeats import fingerprints
from twinvox.io.datadir import Utterance
from twinvox.progress import progress_bar
from twinvox.serving.detector import Detector

BANDWIDTH_SECONDS, FINGERPRINT_SECONDS = 60, 300  # from a recording's start
STRAY_FRAMES = 2 * FRAMES_PER_SECOND  # fewer outside the talk are breaths and clicks, and stay in
MIN_TALK_SHARE = 0.2  # in minutes of noise, a few seconds can pass for talk by chance
Part = tuple[Reader, int]  # a reader of samples, and their number


class NoSpeechError(InputError):
    """Silence, noise, tones, or a sound that is not talk."""

    code, speak_again = "no_speech", True

    def __init__(self, name: object, found: str = "no speech, or next to none") -> None:
        super().__init__(
            f"{name}: {found}. At least {MIN_SPEECH_SECONDS:g} s is needed; "
            "silence, noise, tones and recorded prompts do not count."
        )


class TooLittleSpeechError(NoSpeechError):
    code = "too_little_speech"


@dataclass(frozen=True)
class Listener:
    extractor: SoundExtractor
    detector: Detector

    def talk_in(self, part: Part, name: object) -> Audio:
        """The audio, with decisions of its own if the VAD would take in much that is not talk."""
        audio = Audio([part], self.extractor.sample_rate)
        talk = self.detector.talk(*part, audio.rate)[: audio.frames]
        if not talk.any():
            raise NoSpeechError(name)
        if self._is_too_narrow(part):  # as a low hum is, too
            is_speech = self.extractor.speech(audio).sum() >= MIN_SPEECH_FRAMES
            raise NarrowbandError(name, WIDE_RATE) if is_speech else NoSpeechError(name)
        if (~talk).sum() < STRAY_FRAMES:
            return audio
        speech = self.extractor.speech(audio)
        if (speech & talk).sum() < MIN_TALK_SHARE * speech.sum():
            raise NoSpeechError(name)
        return replace(audio, given_speech=speech & talk) if (speech & ~talk).sum() >= STRAY_FRAMES else audio

    def _is_too_narrow(self, part: Part) -> bool:
        (read, length), needs_wide_band = part, self.extractor.least_rate == WIDE_RATE
        return needs_wide_band and is_narrowband(read(slice(0, min(length, BANDWIDTH_SECONDS * WIDE_RATE))))

    def check_band(self, part: Part, name: object) -> None:
        if self._is_too_narrow(part):
            raise NarrowbandError(name, WIDE_RATE)

    def fingerprints(self, part: Part) -> Array:
        """One a frame; 0 in a prompt that the model knows."""
        (read, length), front_end = part, self.extractor.front_end
        samples = read(slice(0, min(length, FINGERPRINT_SECONDS * self.extractor.sample_rate)))
        cepstra = front_end.mfcc.cepstra(front_end.mfcc.power(samples))
        return fingerprints(cepstra) * ~front_end.prompt_frames(cepstra)

    def embed_speech(self, audio: Audio, name: object) -> Embedding:
        """Of audio that is known to be talk."""
        (embedding,) = self.extractor.embed(audio, [(0, audio.frames)])
        if not embedding:
            raise NoSpeechError(name)
        if embedding.seconds < MIN_SPEECH_SECONDS:
            raise TooLittleSpeechError(name, f"only {embedding.seconds:.2f} s of speech")
        return embedding

    def marked(self, embedding: Embedding, part: Part) -> Embedding:
        """With the fingerprints of the recording that it came from."""
        return replace(embedding, fingerprints=self.fingerprints(part).astype(np.uint32))

    def embed(self, part: Part, name: object) -> Embedding:
        return self.marked(self.embed_speech(self.talk_in(part, name), name), part)

    def embed_utterances(self, utterances: Sequence[Utterance]) -> dict[str, Embedding]:
        """By id, and in batches; without those that hold too little speech."""

        def requests() -> Iterator[tuple[Audio, dict[str, Span]]]:
            reader = self.extractor.reader()
            with progress_bar("embedding", len(utterances)) as bar:
                for utterance in sorted(utterances, key=lambda u: u.entry):  # so that each file is decoded once
                    sound = reader.open(Stretch.of(utterance))
                    assert isinstance(sound, Audio)
                    with suppress(NoSpeechError):
                        audio = self.talk_in(sound.parts[0], f"'{utterance.id}' in {utterance.entry}")
                        yield audio, {utterance.id: (0, audio.frames)}
                    bar.update()

        return {name: own for name, own in self.extractor.embed_all(requests()) if own.seconds >= MIN_SPEECH_SECONDS}
