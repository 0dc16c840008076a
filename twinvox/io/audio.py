"""Decode audio once, by its content, check that it is whole, and resample it. Long recordings wait on disk."""

import io
import tempfile
import wave
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import IO

import numpy as np
import soxr

from twinvox import limits
from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.io.channels import FRAME_SECONDS, frame_powers, sole_talker
from twinvox.io.containers import Member, members
from twinvox.io.decoders import BLOCK_SAMPLES, Block, Decoder, DecodingError, Header, cut_short, open_coded, open_plain
from twinvox.io.sources import COPY_BYTES, Source, open_source
from twinvox.io.spool import Spool

SUFFIXES = {  # only to find audio in folders
    *(".wav", ".wave", ".w64", ".flac", ".sph", ".aif", ".aiff", ".aifc", ".au", ".caf", ".mp3", ".ogg", ".oga"),
    *(".opus", ".spx", ".m4a", ".m4b", ".mp4", ".mov", ".aac", ".amr", ".3gp", ".3ga", ".webm", ".wma", ".mka", ".mkv"),
}
IN_MEMORY_BYTES = 128 << 20
EMPTY_RATE = 16000
ALIKE = 1e-3  # lossy coding leaves equal channels 30 dB alike


class ChannelError(InputError):
    """The audio is sound, but a choice of channel is missing. Skipping the file is no mend."""


def _check_size(seconds: float, channels: int) -> None:
    if seconds > limits.RECORDING_HOURS * 3600:
        raise DecodingError(f"longer than {limits.RECORDING_HOURS} hours. Split it")
    if channels > limits.AUDIO_CHANNELS:
        raise DecodingError(f"more than {limits.AUDIO_CHANNELS} channels. Keep the one you need")


@contextmanager
def _open_member(file: IO[bytes], member: Member, size: int) -> Iterator[Decoder]:
    with ExitStack() as stack:
        if member.start or member.stop < size:
            own = stack.enter_context(tempfile.TemporaryFile())
            file.seek(member.start)
            for place in range(member.start, member.stop, COPY_BYTES):
                own.write(file.read(min(COPY_BYTES, member.stop - place)))
            file = own
        file.flush()
        yield stack.enter_context(open_plain(file) if member.is_plain else open_coded(file, member.understates_length))


@contextmanager
def _decoders(source: Source) -> Iterator[Iterator[Decoder]]:
    """One for each file that was joined, open until the next is asked for. An empty file has none."""

    def each(file: IO[bytes], may_be_cut: bool) -> Generator[Decoder]:
        found, size = list(members(file)), file.seek(0, io.SEEK_END)
        if found and found[-1].stop > size and not may_be_cut:
            raise cut_short()
        for member in found:
            with _open_member(file, member, size) as decoder:
                _check_size(decoder.header.seconds * decoder.header.is_exact, decoder.header.channels)
                yield decoder

    try:
        with open_source(source) as opened, closing(each(opened.file, opened.cut_on_purpose)) as decoders:
            yield decoders
    except DecodingError as error:
        raise InputError(f"{source}: {error}.") from None


def read_header(source: Source) -> Header:
    with _decoders(source) as decoders:
        found = [decoder.header for decoder in decoders] or [Header(0, EMPTY_RATE, 1)]
    rate, channels = max(own.rate for own in found), max(own.channels for own in found)
    return Header(sum(own.seconds for own in found), rate, channels, all(own.is_exact for own in found))


def _resampled(blocks: Iterable[Block], rate: int) -> Iterator[Array]:
    """Joined files may differ in rate and in channels."""
    for (own_rate, channels), run in groupby(blocks, lambda block: (block.rate, block.samples.shape[1])):
        if own_rate == rate:
            yield from (block.samples for block in run)
        else:
            resampler = soxr.ResampleStream(own_rate, rate, channels)
            yield from (resampler.resample_chunk(block.samples) for block in run)
            yield resampler.resample_chunk(np.empty((0, channels), np.float32), last=True)


class Recording:
    """All channels of one source at `rate`; with `seconds`, about that much of its start."""

    def __init__(self, source: Source, rate: int, seconds: float = np.inf) -> None:
        self.source, self.rate, self.length = source, rate, 0
        self.original_rate, self.original_seconds = 0, 0.0  # of a start, the seconds are the header's
        self._spools = list[Spool]()
        self._level = self._difference = 0.0
        with _decoders(source) as decoders:
            for samples in _resampled(self._checked_blocks(decoders), rate):
                self._append(samples)
                if self.length > seconds * rate:
                    break
        self.original_rate = self.original_rate or rate
        self.original_seconds = max(self.original_seconds, self.length / rate)

    def _checked_blocks(self, decoders: Iterable[Decoder]) -> Iterator[Block]:
        for decoder in decoders:
            self.original_rate = max(self.original_rate, decoder.header.rate)
            self.original_seconds += decoder.header.seconds
            for block in decoder.blocks():
                _check_size(self.length / self.rate + len(block.samples) / block.rate, block.samples.shape[1])
                if not np.isfinite(block.samples).all():
                    raise DecodingError("holds NaN or infinite samples. Export it again")
                yield block
        self.original_seconds = 0

    def _append(self, samples: Array) -> None:
        """Where a file has fewer channels than one that it was joined to, its first stands for the others."""
        while len(self._spools) < samples.shape[1]:
            spool = Spool(IN_MEMORY_BYTES // samples.shape[1])
            for first in range(0, self.length, BLOCK_SAMPLES):
                spool.append(self.read(0, slice(first, first + BLOCK_SAMPLES)))
            self._spools.append(spool)
        for channel, own in enumerate(self._spools):
            own.append(samples[:, channel if channel < samples.shape[1] else 0])
        if self.channels > 1:
            self._level += float(np.sum(samples[:, 0] ** 2))
            self._difference += float(np.sum((samples - samples[:, :1]) ** 2))
        self.length += len(samples)

    @property
    def channels(self) -> int:
        return max(1, len(self._spools))

    @property
    def channels_differ(self) -> bool:
        return self._difference > ALIKE * self._level

    @cached_property
    def powers(self) -> Array:
        """(channels, frames), a frame every FRAME_SECONDS."""
        width = round(FRAME_SECONDS * self.rate)
        step = BLOCK_SAMPLES // width * width
        spans = [slice(first, first + step) for first in range(0, self.length + 1, step)]
        each = (
            [frame_powers(self.read(channel, span), self.rate) for span in spans] for channel in range(self.channels)
        )
        return np.array([np.concatenate(own) for own in each])

    @cached_property
    def talker(self) -> int | None:
        """The channel to use if none is named; None if the channels have different talkers."""
        return sole_talker(self.powers) if self.channels_differ else 0

    def pick_channel(self, channel: int | None) -> int:
        """`channel` counts from 0. A mono source is what a command such as `sph2pipe -c 2` made of that channel."""
        picked = self.talker if channel is None or self.channels == 1 else channel
        if picked is None:
            raise ChannelError(
                f"{self.source}: its {self.channels} channels have different talkers. "
                "Choose one with --channel, or in reco2file_and_channel."
            )
        if picked >= self.channels:
            raise ChannelError(f"{self.source}: has {self.channels} channels, not {picked + 1}.")
        return picked

    def read(self, channel: int, span: slice) -> Array:
        return self._spools[channel].read(span) if self._spools else np.zeros(0, np.float32)


def write_wav(path: Path, blocks: Iterable[Array], rate: int) -> None:
    """16-bit mono. Python's own file object, so that a full disk is an OSError."""
    with open(path, "wb") as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        for block in blocks:
            sound.writeframes(np.clip(np.rint(block * 32768), -32768, 32767).astype("<i2").tobytes())
