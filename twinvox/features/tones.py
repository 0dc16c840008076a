"""Find ringing, beeps, hum and held notes, which an energy-seeded VAD would take for speech."""

import numpy as np

from twinvox.arrays import Array, compiled

PEAK_SHARE = 10 ** (-25 / 10)  # bins within 25 dB of a frame's strongest count as occupied
MAX_OCCUPIED_BINS = 10  # two sinusoids fill this many; voiced speech has more harmonics
MIN_PURE_FRAMES = 6
EDGE_FRAMES = 2  # these overlap a beep's start or end, whose click fills the spectrum
STEP_FRAMES = 5  # spectra are summed over 50 ms, which evens out the beating of two close tones
MIN_SIMILARITY = 0.985
MUSIC_REACH_FRAMES = 100
MIN_STEADY_STEPS = 3  # with the comparison's own reach, a quarter of a second


@compiled
def _pure_or_steady(power: Array) -> tuple[Array, Array]:
    """Frames of one or two sinusoids, or steadier than any vowel; and frames that are steady for a moment."""
    frames, bins = power.shape
    tone, held = np.zeros(frames, np.bool_), np.zeros(frames, np.bool_)
    steps = np.zeros((frames // STEP_FRAMES + 1, bins), np.float32)
    bits = power.view(np.int32)  # non-negative floats order as their bits do, and integer maxima vectorise
    run = 0
    for t in range(frames):
        frame, step, top = power[t], steps[t // STEP_FRAMES], np.int32(0)
        for k in range(bins):
            top = np.int32(max(top, bits[t, k]))
        least, occupied = np.int32(top).view(np.float32) * np.float32(PEAK_SHARE), np.float32(0)
        for k in range(bins):
            occupied += np.float32(frame[k] >= least)
            step[k] += frame[k]
        run = run + 1 if occupied <= MAX_OCCUPIED_BINS else 0
        if run >= MIN_PURE_FRAMES:
            tone[max(0, t + 1 - MIN_PURE_FRAMES - EDGE_FRAMES) : t + 1 + EDGE_FRAMES] = True
    run = 0
    for s in range(2, len(steps)):
        cross = before = now = 0.0
        for k in range(bins):
            a, b = np.float64(steps[s - 2, k]), np.float64(steps[s, k])
            cross, before, now = cross + a * b, before + a * a, now + b * b
        run = run + 1 if cross > MIN_SIMILARITY * np.sqrt(before * now) else 0
        held[(s - 1) * STEP_FRAMES : s * STEP_FRAMES] = run > 0
        if run >= MIN_STEADY_STEPS:  # one step more each side takes in the onset and the decay
            tone[max(0, s - MIN_STEADY_STEPS - 2) * STEP_FRAMES : (s + 2) * STEP_FRAMES] = True
    return tone, held


@compiled
def _among_notes(totals: Array, is_note: Array) -> Array:
    """Where a third of the sound within a second is held notes. By loudness, so that a faint whine is not music."""
    frames = len(totals)
    notes, sound = np.zeros(frames + 1), np.zeros(frames + 1)  # running sums
    for t in range(frames):
        loudness = np.sqrt(totals[t])
        notes[t + 1], sound[t + 1] = notes[t] + loudness * is_note[t], sound[t] + loudness
    music = np.empty(frames, np.bool_)
    for t in range(frames):
        first, stop = max(t - MUSIC_REACH_FRAMES, 0), min(t + MUSIC_REACH_FRAMES + 1, frames)
        music[t] = notes[stop] - notes[first] > (sound[stop] - sound[first]) / 3
    return music


def tone_frames(power: Array, totals: Array) -> Array:
    """Also music, in which the changes between notes are no speech either."""
    tone, held = _pure_or_steady(power)
    return tone | _among_notes(totals, tone | held)
