import numpy as np
import pytest
import python_speech_features as psf
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from synthetic.voices import Voice
from twinvox.data import cuts
from twinvox.features.bandwidth import is_narrowband
from twinvox.features.denoise import denoised_energy, estimate_noise, frame_totals
from twinvox.features.fft import power_spectra
from twinvox.features.frontend import AudioSignal, FrontEnd
from twinvox.features.mfcc import Mfcc
from twinvox.features.repeats import common_fingerprints, fingerprints, repeated_frames
from twinvox.features.vad import VqVad
from twinvox.features.warping import deltas, warp
from twinvox.groups import lowest

MFCC = Mfcc(16000, 20, 24, 20, -400)
FRONT_END = FrontEnd(MFCC, VqVad(-75, 5))


def signal(*parts):
    return AudioSignal(MFCC, [(samples.__getitem__, len(samples)) for samples in parts])


def speech_frames(samples):
    whole = signal(samples)
    return FRONT_END.speech(*whole.analyse(0, whole.frames))


def reference_mfcc(samples, mfcc):
    settings = {"numcep": mfcc.num_ceps, "nfilt": mfcc.num_mel_bins, "nfft": mfcc.fft_size, "lowfreq": 20}
    return psf.mfcc(
        np.float64(samples),
        mfcc.sample_rate,
        **settings,
        highfreq=mfcc.sample_rate / 2 - 400,
        winfunc=lambda n: np.hanning(n) ** 0.85,
    )


@pytest.mark.parametrize(("rate", "ceps"), [(16000, 20), (8000, 13)])
def test_mfcc_equals_python_speech_features(rate, ceps):
    samples = np.concatenate([Voice.draw(0).speak(4, 0, rate), np.zeros(rate // 2, np.float32)])
    mfcc = Mfcc(rate, ceps, 24, 20, -400, remove_dc_offset=False)
    ours = mfcc.cepstra(mfcc.power(samples))
    assert len(ours) == 448  # Kaldi's count; python_speech_features pads one more
    np.testing.assert_allclose(ours[:399], reference_mfcc(samples, mfcc)[:399], atol=2e-3)
    np.testing.assert_allclose(ours[402:], reference_mfcc(samples, mfcc)[402:448], atol=2e-3)


def test_mfcc_with_dc_removal_equals_the_reference_on_each_centred_frame():
    samples = Voice.draw(1).speak(1, 0) + np.float32(0.2)
    frames = [samples[160 * t : 160 * t + 400] for t in range(98)]
    expected = np.vstack([reference_mfcc(frame - frame.mean(), MFCC) for frame in frames])
    np.testing.assert_allclose(MFCC.cepstra(MFCC.power(samples)), expected, atol=0.02)


@given(st.integers(1, 40), st.integers(0, 99))
def test_deltas_equal_python_speech_features(frames, seed):
    features = np.random.default_rng(seed).standard_normal((frames, 5), np.float32)
    np.testing.assert_allclose(deltas(features), psf.delta(features, 2), atol=1e-6)


@given(st.sampled_from([1, 2, 150, 300, 301, 302, 700]), st.sampled_from([2, 16, 35]), st.integers(0, 99))
def test_warping_equals_the_literal_ranks_with_ties(frames, width, seed):
    features = np.random.default_rng(seed).choice(np.float32([-0.0, *np.arange(-99, 99) / 3]), (frames, width))
    size = min(frames, 301)
    starts = np.clip(np.arange(frames) - 150, 0, frames - size)
    ranks = np.array(
        [1 + np.sum(features[start : start + size] < features[t], axis=0) for t, start in enumerate(starts)]
    )
    np.testing.assert_allclose(warp(features), norm.ppf((ranks - 0.5) / size), atol=1e-6)


def test_denoised_energy_equals_the_literal_gain():
    power = MFCC.power(Voice.draw(2).speak(3, 0))
    noise = estimate_noise(power, totals := frame_totals(power))
    np.testing.assert_allclose(noise, power[np.argsort(power.sum(axis=1))[:29]].mean(axis=0), rtol=1e-4)
    factor = np.interp(10 * np.log10(power.sum(axis=1) / noise.sum()), [-5, 20], [10, 1])[:, None]
    gain = np.maximum(1 - factor * noise / power, np.minimum(1, 0.01 * noise / power))
    expected = 10 * np.log10(gain**2 * power @ MFCC.power_weights)
    np.testing.assert_allclose(denoised_energy(power, totals, noise, MFCC.power_weights), expected, atol=0.01)


def test_energy_is_in_decibels_re_full_scale():
    power = MFCC.power(0.1 * np.sin(2 * np.pi * 1000 * np.arange(1600) / 16000))
    energy = denoised_energy(power, frame_totals(power), 0 * power[0], MFCC.power_weights)
    np.testing.assert_allclose(energy, 10 * np.log10(0.005), atol=0.1)


@given(st.sampled_from([16, 32, 256, 512, 2048]), st.integers(0, 99))
def test_power_spectra_equal_numpys(size, seed):
    frames = np.random.default_rng(seed).standard_normal((24, size), np.float32)
    power_spectra(frames, power := np.empty((24, size // 2 + 1), np.float32))
    np.testing.assert_allclose(power, np.abs(np.fft.rfft(np.float64(frames))) ** 2 / size, rtol=1e-4, atol=1e-5)


@given(st.lists(st.integers(0, 5), min_size=1), st.integers(0, 99))
def test_the_lowest_values_are_those_that_a_stable_sort_puts_first(values, count):
    count = 1 + count % len(values)
    assert lowest(np.array(values), count).tolist() == sorted(np.argsort(values, kind="stable")[:count])


def literal_distances(points, taught_by):
    """From each point to the nearest of the codes that k-means finds among those rows."""
    own = points[np.sort(taught_by)]
    codes = own[np.arange(size := min(16, len(own))) * len(own) // size]
    for _ in range(5):
        nearest = np.linalg.norm(own[:, None] - codes, axis=2).argmin(axis=1)
        codes = np.array([own[nearest == k].mean(axis=0) if k in nearest else codes[k] for k in range(size)])
    return np.linalg.norm(points[:, None] - codes, axis=2).min(axis=1)


@pytest.mark.parametrize("frames", [120, 998])
def test_vq_vad_equals_two_literal_codebooks(frames):
    cepstra, cues = signal(Voice.draw(5).speak(11, 0)).analyse(50, 50 + frames)
    cepstra, order = cepstra * MFCC.unlifter, np.argsort(cues[:, 0])
    loud, quiet = (literal_distances(cepstra[:, :12], own[: frames // 10]) for own in (order[::-1], order))
    assert np.array_equal(VqVad(-200, 0)(cepstra, cues[:, 0], np.zeros(frames, bool)), loud <= quiet)


def test_a_cut_borrows_nothing_from_the_rest_of_its_recording():
    samples = Voice.draw(3).speak(10, 0)
    whole, alone = signal(samples), signal(samples[32000:80000])
    whole.analyse(0, whole.frames)
    for inside, by_itself in zip(whole.analyse(200, 498), alone.analyse(0, alone.frames), strict=True):
        np.testing.assert_allclose(inside, by_itself, atol=1e-3)


def test_parts_are_joined_frame_by_frame():
    parts = [Voice.draw(3).speak(2, 0), np.zeros(100, np.float32), Voice.draw(4).speak(1, 0)]
    expected = np.vstack([MFCC.cepstra(MFCC.power(part)) for part in parts])
    np.testing.assert_allclose(signal(*parts).analyse(150, 250)[0], expected[150:250], atol=1e-3)


@pytest.mark.parametrize("change", ["quiet", "offset", "silence"])
def test_level_offset_and_digital_silence_hardly_move_the_speech_frames(change):
    samples, silence = Voice.draw(4).speak(10, 0), np.zeros(48000, np.float32)
    changed = {
        "quiet": samples * 10**-1.5,
        "offset": samples + 0.3,
        "silence": np.concatenate([silence, samples, silence]),
    }
    found = speech_frames(changed[change])
    if change == "silence":
        assert not found[:298].any()
        assert not found[1300:].any()
        found = found[300:1298]
    assert 0.5 < found.mean() < 0.99
    assert np.mean(found == speech_frames(samples)) > 0.93


def not_speech(rate=16000, seconds=6):
    time, rng = np.arange(seconds * rate) / rate, np.random.default_rng(0)
    white, hertz = rng.standard_normal(len(time)), np.fft.rfftfreq(len(time), 1 / rate)
    pink, brown = (np.fft.irfft(np.fft.rfft(white) / (hertz + 20) ** power) for power in (0.5, 1))
    notes = 220 * 2 ** (rng.integers(0, 15, 4 * seconds) / 12)[(4 * time).astype(int)]
    keys = rng.integers(3, size=(2, 5 * seconds))[:, (5 * time).astype(int)]

    def tone(frequency):
        return np.sin(2 * np.pi * np.cumsum(frequency * np.ones(len(time))) / rate)

    sounds = {
        "white noise": white,
        "pink noise": pink,
        "rumble": brown,
        "bursts of noise": white * (time % 0.5 < 0.3),
        "swelling noise": pink * (1.05 + np.sin(2 * np.pi * 4 * time)),
        "hum": sum(tone(50 * k) / k for k in range(1, 12)),
        "buzz that starts late": np.sign(tone(120)) * (time > 2),
        "tone": tone(1000),
        "sweep": tone(200 + 500 * time),
        "ringing": (tone(440) + tone(480)) * (time % 3 < 1),
        "dialling": (tone(np.array([697, 770, 852])[keys[0]]) + tone(np.array([1209, 1336, 1477])[keys[1]]))
        * (time % 0.2 < 0.1),
        "melody": sum(tone(k * notes) / k for k in range(1, 6)),
        "clicks": np.float64(np.arange(len(time)) % 1500 == 0),
    }
    floor = 3e-4 * rng.standard_normal(len(time))
    return {"silence": 0 * time} | {name: 0.3 * sound / np.abs(sound).max() + floor for name, sound in sounds.items()}


@pytest.mark.parametrize("name", not_speech())
def test_noise_hum_and_tones_are_not_speech(name):
    assert speech_frames(not_speech()[name]).sum() < 50


def test_a_long_melody_is_not_speech_and_a_whine_in_the_pauses_is_not_music():
    assert speech_frames(not_speech(seconds=120)["melody"]).sum() < 50
    words = Voice.draw(5).speak(12, 0) * (np.arange(192000) % 48000 < 16000)
    whine = 0.002 * np.sin(2 * np.pi * 2000 * np.arange(192000) / 16000)
    assert speech_frames(words + whine).sum() > 0.7 * speech_frames(words).sum()


def test_ringing_before_speech_is_left_out():
    found = speech_frames(np.concatenate([not_speech()["ringing"], Voice.draw(5).speak(6, 0)]))
    assert found[:595].mean() < 0.05
    assert found[600:].mean() > 0.6


def test_a_prompt_that_many_calls_share_is_found_and_nothing_else():
    prompt, rng = Voice.draw(99).speak(4, 0), np.random.default_rng(0)
    calls = [
        np.concatenate([np.zeros(rng.integers(160)), rng.uniform(0.5, 2) * prompt, Voice.draw(n).speak(10, n)])
        for n in range(10)
    ]
    cepstra = [MFCC.cepstra(MFCC.power(call + 2e-4 * rng.standard_normal(len(call)))) for call in calls]
    common = common_fingerprints(map(fingerprints, cepstra))
    found = np.array([repeated_frames(own, common)[:1390] for own in cepstra])
    assert found[:, :400].mean() > 0.95
    assert not found[:, 480:].any()


def test_fingerprints_that_recur_by_chance_make_no_prompt():
    calls = [fingerprints(cepstra) for cepstra in np.random.default_rng(0).standard_normal((5, 1500, 20))]
    run_of_three = calls[0][calls[0] > 0][:3]
    for count, kept in ((2, 0), (3, 3)):
        for prints in calls[1:]:
            prints[700 : 700 + count] = run_of_three[:count]
        assert len(common_fingerprints(calls)) == kept


def test_a_lone_common_fingerprint_counts_only_soon_after_a_run_of_them():
    cepstra = np.random.default_rng(0).standard_normal((1500, 20))
    prints = fingerprints(cepstra)
    usable = np.flatnonzero(prints)
    run, soon, late = usable[usable >= 100][:3], usable[usable >= 280][0], usable[usable >= 600][0]
    assert not repeated_frames(cepstra, np.sort(prints[[soon, late]])).any()
    found = repeated_frames(cepstra, np.sort(prints[[*run, soon, late]]))
    assert found[run[0] : soon + 40].all()
    assert not found[soon + 40 :].any()


def test_upsampled_telephone_speech_is_narrowband():
    samples = Voice.draw(6).speak(5, 0)
    assert not is_narrowband(samples)
    assert is_narrowband(soxr.resample(soxr.resample(samples, 16000, 8000), 8000, 16000))


@given(st.integers(0, 9000), st.integers(1, 12), st.floats(0.1, 1))
def test_tiles_follow_one_another_and_each_holds_5_to_15_s(frames, most, share):
    clock = np.random.default_rng(frames).random(frames) < share
    tiles = cuts.tiles(clock, most)
    counted = [clock[first:stop].sum() for first, stop in tiles]
    assert len(tiles) <= most
    assert all(a[1] <= b[0] for a, b in zip(tiles, tiles[1:], strict=False))  # noqa: RUF007
    assert all(min(500, clock.sum()) <= count <= 1500 for count in counted)
    assert len(tiles) == most or sum(counted) == clock.sum()


def test_a_cut_by_speech_skips_what_is_not():
    clock = np.arange(2000) % 2 * (np.arange(2000) > 500) > 0
    assert cuts.start_of(clock, 3, (0, 2000)) == (501, 501 + 2 * 297 + 1)
