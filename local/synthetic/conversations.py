"""Synthetic speaker vectors from conversations: speakers may recur, and each conversation adds a channel offset."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array


@dataclass(frozen=True)
class Sample:
    vectors: Array
    speakers: Array  # the true ones
    conversations: Array


@dataclass(frozen=True)
class World:
    """x = voice + channel + noise. Each field maps a standard normal vector to that part."""

    voice: Array
    channel: Array
    noise: Array

    @staticmethod
    def draw(seed: int, dimensions: int = 100, channel_strength: float = 1.0) -> "World":
        rng = np.random.default_rng(seed)

        def factor(deviations: Array) -> Array:
            return (
                deviations[:, None] * np.linalg.qr(rng.standard_normal((dimensions, dimensions)))[0][: len(deviations)]
            )

        channel = factor(np.full(dimensions // 5, 1.5 * channel_strength))
        return World(factor(np.linspace(1, 0.3, dimensions)), channel, factor(np.geomspace(2, 0.5, dimensions)))

    def speak(self, speakers: Array, conversations: Array, rng: np.random.Generator) -> Sample:
        parts = ((self.voice, speakers), (self.channel, conversations), (self.noise, np.arange(len(speakers))))
        vectors = np.sum([(rng.standard_normal((who.max() + 1, len(f))) @ f)[who] for f, who in parts], axis=0)
        return Sample(vectors, speakers, conversations)

    def archive(self, calls: int, recurring: float, seed: int, visits: int = 5, utterances: int = 8) -> Sample:
        """Calls of two sides. The share `recurring` of the sides are speakers who take part in `visits` calls each."""
        rng, sides = np.random.default_rng(seed), np.arange(2 * calls)
        speakers = rng.permutation(np.where(sides < recurring * len(sides), sides // visits, sides + len(sides)))
        return self.speak(np.repeat(speakers, utterances), np.repeat(sides // 2, utterances), rng)

    def trials(self, speakers: int, seed: int, tests_each: int = 4) -> tuple[Sample, Sample]:
        """New speakers: one enrolment and some tests each, all from different conversations."""
        who = np.tile(np.arange(speakers), 1 + tests_each)
        vectors = self.speak(who, np.arange(len(who)), np.random.default_rng(seed)).vectors
        enrol, test = slice(speakers), slice(speakers, None)
        return Sample(vectors[enrol], who[enrol], who[enrol]), Sample(vectors[test], who[test], who[test])
