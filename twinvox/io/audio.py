"""Decode audio once, check that it is whole, and resample it. Long recordings wait on disk."""

import os
import re
import shutil
import subprocess
import tempfile
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
import soxr

from twinvox import limits
from twinvox.arrays import Array
from twinvox.errors import InputError

FFMPEG_SUFFIXES = {".m4a", ".mp4", ".aac", ".amr", ".3gp", ".webm", ".wma", ".mka"}
SUFFIXES = FFMPEG_SUFFIXES | {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".aif", ".aiff", ".au", ".caf"}
BLOCK_SAMPLES = 1 << 18
IN_MEMORY_BYTES = 128 << 20
PIPE_KILOBYTES = 20 << 20  # what a command may write: the longest recording in 48 kHz float stereo fits
UNKNOWN_LENGTH = 0x7FFF0000  # programs that write WAV to a pipe claim at least this many bytes


class SetupError(InputError):
    """The audio may well be sound, but a program or a choice of channel is missing. Skipping the file is no mend."""


@dataclass(frozen=True)
class Command:
    """A wav.scp entry that ends in `|`. A path is never run, whatever its name."""

    line: str
    folder: Path

    def __str__(self) -> str:
        return f"{self.line} |"


Source = Path | Command


def source_of(entry: str, folder: Path) -> Source:
    return Command(entry[:-1].strip(), folder) if entry.endswith("|") else folder / entry


def _needs_ffmpeg(path: Path) -> bool:
    if path.suffix.lower() != ".mp3":
        return path.suffix.lower() in FFMPEG_SUFFIXES
    with open(path, "rb") as file:  # with no length header, libsndfile guesses the length and may drop the rest
        head = file.read(10)
        file.seek(10 + sum(byte << 7 * (3 - i) for i, byte in enumerate(head[6:])) if head.startswith(b"ID3") else 0)
        return not re.search(b"Xing|Info", file.read(200))


def needs_a_program(source: Source) -> bool:
    """True where even the length is unknown until something has run."""
    return isinstance(source, Command) or _needs_ffmpeg(source)


def _run_into(output: IO[bytes], source: Source) -> None:
    if isinstance(source, Command):
        command = ["bash", "-o", "pipefail", "-c", f"ulimit -f {PIPE_KILOBYTES} 2>/dev/null\n{source.line}"]
    elif shutil.which("ffmpeg"):
        command = ["ffmpeg", "-v", "error", "-xerror", "-protocol_whitelist", "file", "-i", f"file:{source}", "-vn"]
        command += ["-t", str(limits.RECORDING_HOURS * 3600 + 1), "-c:a", "pcm_f32be", "-f", "au", "-"]
    else:
        raise SetupError(f"{source}: this format needs ffmpeg. Install it: apt install ffmpeg, or brew install ffmpeg.")
    folder = source.folder if isinstance(source, Command) else None
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, cwd=folder)
    if result.returncode:
        said = " ".join(result.stderr.decode(errors="replace").split())[-300:]
        raise InputError(f"{source}: decoding ended with status {result.returncode}: {said}")
    output.seek(0)


def _is_cut_short(sound: soundfile.SoundFile, file: IO[bytes]) -> bool:
    """libsndfile reads what there is of a truncated file, and notes the loss only in its log."""
    if sound.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", os.pread(file.fileno(), 1024, 0))
        return bool(count and sound.frames < int(count[1]) != sound.channels * sound.frames)
    claim = re.search(r"(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", sound.extra_info)
    return (
        bool(claim and int(claim[2]) + 1 < int(claim[1]) < UNKNOWN_LENGTH)
        or "lacks an end-of-stream" in sound.extra_info
    )


@contextmanager
def open_sound(source: Source) -> Iterator[soundfile.SoundFile | None]:
    """None stands for an empty file."""
    direct = isinstance(source, Path) and not (source.stat().st_size and _needs_ffmpeg(source))
    with open(str(source), "rb", buffering=0) if direct else tempfile.TemporaryFile(buffering=0) as file:
        if not direct:
            _run_into(file, source)
        if not file.read(1):
            yield None
            return
        file.seek(0)
        try:
            with soundfile.SoundFile(os.dup(file.fileno())) as sound:
                if _is_cut_short(sound, file):
                    raise InputError(f"{source}: the file is cut short. Copy it again.")
                if sound.frames > limits.RECORDING_HOURS * 3600 * sound.samplerate and direct:
                    raise InputError(f"{source}: longer than {limits.RECORDING_HOURS} hours. Split it.")
                if sound.channels > limits.AUDIO_CHANNELS:
                    raise InputError(f"{source}: more than {limits.AUDIO_CHANNELS} channels. Keep the one you need.")
                yield sound
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{source}: not readable as audio ({error.error_string.rstrip('.')}). "
                "Copy it again, convert it to WAV, or give wav.scp a command that does."
            ) from None


def _blocks(source: Source, sound: soundfile.SoundFile) -> Iterator[Array]:
    count, as_stored = 0, sound.subtype == "PCM_16"  # numpy converts these several times faster than libsndfile
    while len(block := sound.read(BLOCK_SAMPLES, dtype="int16" if as_stored else "float32", always_2d=True)):
        block, count = block * np.float32(2**-15) if as_stored else block, count + len(block)
        if sound.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(block).all():
            raise InputError(f"{source}: holds NaN or infinite samples. Export it again.")
        if count > limits.RECORDING_HOURS * 3600 * sound.samplerate:
            raise InputError(f"{source}: longer than {limits.RECORDING_HOURS} hours. Split it.")
        yield block
    if count + sound.samplerate // 10 < sound.frames < 2**62:
        raise InputError(f"{source}: the file is cut short. Copy it again.")


class Recording:
    """All channels of one source at `rate`, or else at its own; with `seconds`, about that much of it."""

    def __init__(self, source: Source, rate: int | None = None, seconds: float | None = None) -> None:
        self.source, self.length, self.channels, self.channels_differ = source, 0, 1, False
        self.rate = self.original_rate = rate or 16000
        self.original_seconds = 0.0
        self._spool = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 - lives as long as this object
        with open_sound(source) as sound:
            if sound:
                self.original_rate, self.channels = sound.samplerate, sound.channels
                self.rate = rate or sound.samplerate
                self.original_seconds = sound.frames / sound.samplerate
                blocks = None if seconds is None else int(seconds * sound.samplerate / BLOCK_SAMPLES) + 1
                self._take(islice(_blocks(source, sound), blocks))

    def __del__(self) -> None:
        self._spool.close()

    def _take(self, blocks: Iterator[Array]) -> None:
        resampler = soxr.ResampleStream(self.original_rate, self.rate, self.channels)
        same_rate, level, difference = self.rate == self.original_rate, 0.0, 0.0
        for block in blocks:
            if self.channels > 1:
                level += float(np.sum(block[:, 0] ** 2))
                difference += float(np.sum((block - block[:, :1]) ** 2))
            self._spool.write((block if same_rate else resampler.resample_chunk(block)).data)
        if not same_rate:
            self._spool.write(resampler.resample_chunk(np.empty((0, self.channels), np.float32), last=True).tobytes())
        self.length = self._spool.tell() // (4 * self.channels)
        self.channels_differ = difference > 1e-3 * level  # lossy coding leaves equal channels 30 dB alike

    def pick_channel(self, channel: int | None) -> int:
        """`channel` counts from 0. A mono source is what a command such as `sph2pipe -c 2` made of that channel."""
        if channel is None and self.channels_differ:
            raise SetupError(
                f"{self.source}: its {self.channels} channels differ. "
                "Choose one with --channel, or in reco2file_and_channel."
            )
        if channel is None or self.channels == 1:
            return 0
        if channel >= self.channels:
            raise SetupError(f"{self.source}: has {self.channels} channels, not {channel + 1}.")
        return channel

    def read(self, channel: int, span: slice) -> Array:
        first, stop, _ = span.indices(self.length)
        self._spool.seek(4 * self.channels * first)
        data = self._spool.read(4 * self.channels * max(0, stop - first))
        return np.frombuffer(data, np.float32)[channel :: self.channels]


def write_wav(path: Path, blocks: Iterable[Array], rate: int) -> None:
    """16-bit mono. Python's own file object, so that a full disk is an OSError."""
    with open(path, "wb") as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        for block in blocks:
            sound.writeframes(np.clip(np.rint(block * 32768), -32768, 32767).astype("<i2").tobytes())
