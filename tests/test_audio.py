import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy
import soundfile
import soxr

from synthetic.voices import Voice
from twinvox import limits
from twinvox.data.speech import decode, segment_bounds, stretch
from twinvox.errors import InputError
from twinvox.io import audio, decoders
from twinvox.io.datadir import Utterance
from twinvox.io.sources import Command, Stream
from twinvox.io.spool import Spool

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


@pytest.fixture
def encode(ffmpeg, tmp_path):
    """The bytes that ffmpeg writes. To a pipe, `-`, it cannot go back and fill in a length."""

    def encoded(options, samples=SAMPLES):
        soundfile.write(tmp_path / "in.wav", samples, 16000)
        command = [ffmpeg, "-nostdin", "-y", "-v", "error", "-i", "in.wav", *options.split()]
        piped = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout
        return piped or (tmp_path / command[-1]).read_bytes()

    return encoded


def from_bytes(content, **more):
    return decoded(Stream("the bytes", io.BytesIO(content)), **more)


def assert_holds(samples, reference=SAMPLES, padding=2500):
    """The whole reference, after any delay that a codec adds."""
    assert len(reference) <= len(samples) <= len(reference) + padding
    for part in np.array_split(reference, 4):
        start = max(0, scipy.signal.correlate(samples, part).argmax() - len(part) + 1)
        heard = samples[start : start + len(part)]
        assert np.corrcoef(heard, part[: len(heard)])[0, 1] > 0.75


CODINGS = [
    *("a.m4a", "a.aac", "a.webm", "a.caf", "-q:a 2 -write_xing 0 a.mp3", "-rf64 always a.wav"),
    *("-f flac -", "-f wav -", "-f aiff -", "-f webm -", "-f mp3 -", "-c:a adpcm_ima_wav -f wav -"),
]


@pytest.mark.parametrize("options", CODINGS)
def test_audio_is_read_whole_by_its_content_and_with_no_program(tmp_path, encode, options, monkeypatch):
    (tmp_path / "misnamed.wav").write_bytes(content := encode(options))
    (tmp_path / "misnamed.mp3").write_bytes(content)
    monkeypatch.setenv("PATH", "")
    assert_holds(samples := decoded(tmp_path / "misnamed.wav"))
    np.testing.assert_array_equal(decoded(tmp_path / "misnamed.mp3"), samples)
    np.testing.assert_array_equal(from_bytes(content), samples)


@pytest.mark.parametrize("options", ["a.mp3", "-write_xing 0 a.mp3", "a.wav", "a.opus", "a.ogg", "a.m4a", "a.aac"])
def test_files_joined_end_to_end_give_both(encode, options):
    first, second = np.array_split(SAMPLES, 2)
    assert_holds(from_bytes(encode(options, first) + encode(f"-ar 48000 -ac 2 {options}", second)), padding=5000)


@pytest.mark.parametrize("claimed", [0, 2000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_whose_recorder_never_wrote_its_length_is_read_to_its_end(claimed):
    soundfile.write(file := io.BytesIO(), SAMPLES, 16000, format="WAV")
    wav, length = file.getvalue(), claimed.to_bytes(4, "little")
    assert decibels_apart(from_bytes(wav[:4] + length + wav[8:40] + length + wav[44:])) > 55


def test_a_tag_after_a_wavs_samples_is_not_sound():
    soundfile.write(file := io.BytesIO(), SAMPLES, 16000, format="WAV")
    assert decibels_apart(from_bytes(file.getvalue() + b"LIST" + (4000).to_bytes(4, "little") + b"x" * 4000)) > 55


def test_opus_is_read_with_no_last_page_and_when_it_was_made_from_vorbis(encode, ffmpeg):
    """A recorder that just stops leaves no page with the flag that ends a stream."""
    longer = encode("-page_duration 100000 a.opus", np.append(SAMPLES, np.zeros(3200)))
    assert_holds(from_bytes(longer[: longer.rindex(b"OggS")]), padding=3200)
    command = [ffmpeg, "-v", "error", "-i", "-", "-ar", "16000", "-f", "opus", "-"]
    assert_holds(from_bytes(subprocess.run(command, input=encode("-ar 44100 a.ogg"), capture_output=True).stdout))


def test_a_playlist_named_as_audio_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("private.wav", SAMPLES, 16000)
    with pytest.raises(InputError, match="not readable as audio"):
        from_bytes(b"ffconcat version 1.0\nfile private.wav\n")


def test_a_named_pipe_is_read_as_a_file_is():
    soundfile.write(file := io.BytesIO(), SAMPLES[:8000], 16000, format="WAV")
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(file.getvalue())
    with open(reading, "rb"):
        assert decibels_apart(decoded(Path(f"/dev/fd/{reading}")), SAMPLES[:8000]) > 55


def test_a_pipe_whose_end_stops_reading_early_has_not_failed(tmp_path, ffmpeg):
    soundfile.write(tmp_path / "in.wav", np.tile(SAMPLES, 8), 16000)
    for line in (
        "cat in.wav | sox -t wav - -t wav - trim 0 4",
        "ffmpeg -v error -i in.wav -f wav - | sox -t wav - -t wav - trim 0 4",
        f"cat in.wav | head -c {44 + 2 * len(SAMPLES)}",
    ):
        assert decibels_apart(decoded(Command(line, tmp_path))) > 55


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
    monkeypatch.setattr(decoders, "BLOCK_SAMPLES", 5000)
    soundfile.write(tmp_path / "a.wav", soxr.resample(SAMPLES, 16000, 44100), 44100)
    assert decibels_apart(decoded(tmp_path / "a.wav")) > 40


@pytest.mark.parametrize("room", [0, 4, 9, 20])
def test_a_spool_reads_as_one_array_wherever_its_blocks_and_its_memory_end(room):
    samples, spool = np.arange(15, dtype=np.float32), Spool(4 * room)
    for block in np.split(samples, [3, 3, 7, 12, 13]):
        spool.append(block)
        spool.read(slice(room, room + 1))
    for first, stop in np.ndindex(17, 17):
        assert spool.read(slice(first, stop)).tolist() == samples[first:stop].tolist()


def test_a_small_overshoot_is_clipped_and_a_large_one_is_an_error():
    def bounds(start, end):
        return segment_bounds(Utterance("u1", "s", "r", "c", "a.wav", "", None, start, end), 10)

    assert bounds(2, 10.4) == bounds(2, None) == (2, 10)
    with pytest.raises(InputError, match=r"u1.*past the end"):
        bounds(2, 10.6)
