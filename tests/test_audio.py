import subprocess

import numpy as np
import pytest
import soundfile
import soxr

from synthetic.voices import Voice
from twinvox import limits
from twinvox.data.speech import decode, segment_bounds, stretch
from twinvox.errors import InputError
from twinvox.io import audio
from twinvox.io.audio import Command
from twinvox.io.datadir import Utterance

SAMPLES = soxr.resample(soxr.resample(Voice.draw(0).speak(4, 0), 16000, 14000), 14000, 16000)


def decoded(source, rate=16000, channel=None):
    read, length = stretch(decode(source, rate), channel)
    return read(slice(0, length))


def decibels_apart(samples, reference=SAMPLES):
    assert len(samples) == pytest.approx(len(reference), abs=1)
    return 10 * np.log10(np.sum(reference**2) / (np.sum((samples[: len(reference)] - reference) ** 2) + 1e-20))


@pytest.mark.parametrize(
    ("name", "form", "subtype", "rate", "least"),
    [
        *(
            (f"a.{suffix}", "WAV", kind, 16000, 55)
            for suffix, kind in (("wav", "PCM_16"), ("WAV", "PCM_24"), ("wav", "PCM_32"), ("wav", "FLOAT"))
        ),
        *(("a.flac", "FLAC", "PCM_16", rate, 40) for rate in (22050, 44100, 48000)),
        ("a.wav", "WAV", "PCM_U8", 16000, 12),
        ("a.wav", "WAV", "ALAW", 16000, 30),
        ("a.sph", "NIST", "PCM_16", 16000, 55),
        ("a.sph", "NIST", "ULAW", 16000, 30),
        ("a.ogg", "OGG", "VORBIS", 16000, 10),
        ("a.opus", "OGG", "OPUS", 48000, 8),
        ("a.mp3", "MP3", "MPEG_LAYER_III", 44100, 10),
    ],
)
def test_formats_and_rates_give_the_same_samples_and_half_a_file_is_an_error(
    tmp_path, name, form, subtype, rate, least
):
    soundfile.write(path := tmp_path / name, soxr.resample(SAMPLES, 16000, rate), rate, subtype, format=form)
    assert decibels_apart(decoded(path)) > least
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=name):
        decoded(path)


def test_gsm_which_cannot_seek_is_read(tmp_path):
    soundfile.write(tmp_path / "a.wav", narrow := soxr.resample(SAMPLES, 16000, 8000), 8000, "GSM610")
    assert decibels_apart(decoded(tmp_path / "a.wav", 8000), narrow) > 5


@pytest.mark.parametrize("output", ["a.m4a", "a.aac", "a.webm", "-q:a 2 -write_xing 0 a.mp3"])
def test_phone_formats_and_mp3_with_no_length_go_through_ffmpeg_whole(tmp_path, ffmpeg, output, monkeypatch):
    soundfile.write(tmp_path / "in.wav", SAMPLES, 16000)
    subprocess.run(
        [ffmpeg, "-v", "error", "-i", "in.wav", *output.split()], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL
    )
    samples = decoded(path := tmp_path / output.split()[-1])
    assert len(samples) == pytest.approx(len(SAMPLES), abs=2500)
    assert samples.std() == pytest.approx(SAMPLES.std(), rel=0.1)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt install ffmpeg"):
        decoded(path)


def test_commands_run_and_their_failure_shows_their_message(tmp_path, ffmpeg):
    soundfile.write(tmp_path / "in.wav", SAMPLES, 16000)
    for line in (
        "cat in.wav",
        "ffmpeg -v error -i in.wav -f wav -",
        "sox in.wav -t raw - | sox -t raw -r 16k -e signed -b 16 - -t wav -",
    ):
        assert decibels_apart(decoded(Command(line, tmp_path))) > 55
    with pytest.raises(InputError, match="status 3: no licence"):
        decoded(Command("(cat in.wav; echo no licence >&2; exit 3) | cat", tmp_path))


def test_a_name_is_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write(path := tmp_path / "$(touch ran); 'é' [1]; touch ran |", SAMPLES, 16000, format="WAV")
    assert decibels_apart(decoded(path)) > 55
    assert not (tmp_path / "ran").exists()


def test_channels_are_never_mixed_silently(tmp_path):
    soundfile.write(tmp_path / "same.wav", np.column_stack([SAMPLES, SAMPLES]), 16000)
    soundfile.write(tmp_path / "call.wav", np.column_stack([SAMPLES[::-1], SAMPLES]), 16000)
    assert decibels_apart(decoded(tmp_path / "same.wav")) > 55
    assert decibels_apart(decoded(tmp_path / "call.wav", channel=1)) > 55
    for channel, message in ((None, "--channel"), (2, "not 3")):
        with pytest.raises(InputError, match=message):
            decoded(tmp_path / "call.wav", channel=channel)


def test_bad_audio_is_refused_by_name_and_an_empty_file_is_no_speech(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "nan.wav", np.append(SAMPLES, np.nan), 16000, "FLOAT")
    soundfile.write(tmp_path / "narrow.wav", SAMPLES, 8000)
    (tmp_path / "text.wav").write_text("not audio")
    (tmp_path / "empty.wav").touch()
    for name, message in (("nan", "NaN"), ("narrow", "--sample-rate 8000"), ("text", "not readable")):
        with pytest.raises(InputError, match=f"{name}.wav.*{message}"):
            decoded(tmp_path / f"{name}.wav")
    assert len(decoded(tmp_path / "empty.wav")) == 0
    monkeypatch.setattr(limits, "RECORDING_HOURS", 0.001)
    with pytest.raises(InputError, match="longer than"):
        decoded(tmp_path / "narrow.wav", 8000)


def test_a_long_recording_reads_the_same_from_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(audio, "BLOCK_SAMPLES", 5000)
    soundfile.write(tmp_path / "a.wav", soxr.resample(SAMPLES, 16000, 44100), 44100)
    assert decibels_apart(decoded(tmp_path / "a.wav")) > 40


def test_a_small_overshoot_is_clipped_and_a_large_one_is_an_error():
    def bounds(start, end):
        return segment_bounds(Utterance("u1", "s", "r", "c", "a.wav", "", None, start, end), 10)

    assert bounds(2, 10.4) == bounds(2, None) == (2, 10)
    with pytest.raises(InputError, match=r"u1.*past the end"):
        bounds(2, 10.6)
