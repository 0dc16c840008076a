"""Synthetic backgrounds. Each is a loop, of which every recording in its place hears another stretch."""

import math
from collections.abc import Sequence

import numpy as np

from twinvox.arrays import Array
from twinvox.features.simulation.acoustics import coloured, deviation

LOOP_SECONDS = 16
TALKERS = (4, 12)
SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16, 17, 19])  # semitones


def stretch_of(loop: Array, samples: int, rng: np.random.Generator) -> Array:
    """From anywhere in it, and round again if need be."""
    start = -rng.integers(len(loop)) % len(loop)
    head = loop[start : start + samples]
    return np.concatenate([head, np.resize(loop[:samples], samples - len(head))])


def machinery(rate: int, rng: np.random.Generator) -> Array:
    """Coloured noise that may swell, and may crackle."""
    time = np.arange(LOOP_SECONDS * rate, dtype=np.float32) / rate
    swell = 1 + rng.uniform(0, 0.8) * np.sin(2 * np.pi * math.exp(rng.uniform(-2, 2)) * time)
    crackle = 1 + rng.choice([0, 20]) * (rng.random(len(time)) < 0.002)
    return coloured(rng.standard_normal(len(time)) * swell * crackle, rng)


def babble(rate: int, rng: np.random.Generator, talk: Sequence[Array]) -> Array:
    """Several voices at once."""
    voices = [talk[index] for index in rng.integers(len(talk), size=rng.integers(*TALKERS))]
    loops = (stretch_of(voice, LOOP_SECONDS * rate, rng) / deviation(voice) for voice in voices)
    return sum(loops, np.zeros(LOOP_SECONDS * rate, np.float32))


def _note(hertz: float, timbre: Array, fading: Array, rate: int) -> Array:
    harmonics = hertz * np.arange(1, len(timbre) + 1)
    phases = np.outer((2 * np.pi * harmonics / rate).astype(np.float32), np.arange(len(fading), dtype=np.float32))
    return (timbre * (harmonics < rate / 2)).astype(np.float32) @ np.sin(phases) * fading


def _part(rate: int, beat: int, lowest_hertz: float, rng: np.random.Generator) -> Array:
    """One instrument, which plays a note of the scale on every beat."""
    timbre = rng.random(8) / np.arange(1, 9) ** rng.uniform(0.5, 2)
    fading = np.exp(-np.linspace(0, rng.uniform(0, 5), beat, dtype=np.float32))
    notes = np.array([_note(lowest_hertz * 2 ** (step / 12), timbre, fading, rate) for step in SCALE])
    return notes[rng.integers(len(notes), size=LOOP_SECONDS * rate // beat + 1)].ravel()[: LOOP_SECONDS * rate]


def music(rate: int, rng: np.random.Generator) -> Array:
    """A bass, two higher parts and a drum."""
    beat, key = round(rng.uniform(0.15, 0.4) * rate), rng.uniform(55, 110)
    parts = [_part(rate, beats * beat, octaves * key, rng) for beats, octaves in ((2, 1), (4, 3), (1, 4))]
    strokes = np.resize(np.exp(-20 * np.arange(beat) / beat), len(parts[0]))
    drum = coloured(rng.standard_normal(len(strokes)) * strokes, rng)
    tune = sum(part * (rng.uniform(0.3, 1) / deviation(part)) for part in parts)
    return tune + drum * (rng.uniform(0, 0.4) / deviation(drum))
