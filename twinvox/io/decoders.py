"""From an audio file to blocks of samples. libsndfile copies out plain WAV, AIFF and SPHERE; FFmpeg does all else."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np
import soundfile

from twinvox.arrays import Array

if TYPE_CHECKING:
    import av

BLOCK_SAMPLES = 1 << 18
# Not playlists, which would make FFmpeg open other files.
CONTAINERS = "aac,ac3,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
STATE_THEIR_LENGTH = ("asf", "au", "flac", "matroska", "mov")  # for others, FFmpeg may estimate it
LENGTH_SLACK_SECONDS = 0.25
AMR_FRAME_SECONDS = 0.02
MP3_JUNK_SHARE = 0.1  # of its packets; tags lie between the frames of joined files, and players skip them


class DecodingError(Exception):
    """The cause and the mend, for a message that names the source."""


def cut_short() -> DecodingError:
    return DecodingError("the file is cut short or damaged. Copy it again")


def _not_audio(reason: str) -> DecodingError:
    return DecodingError(
        f"not readable as audio ({reason.rstrip('.')}). "
        "Copy it again, convert it to WAV, or give wav.scp a command that does"
    )


@contextmanager
def _unreadable_on(kind: type[Exception], reason: str) -> Iterator[None]:
    """`reason` is the attribute in which that library's errors give theirs."""
    try:
        yield
    except kind as error:
        raise _not_audio(getattr(error, reason) or "") from None


class Header(NamedTuple):
    seconds: float  # 0 if it does not say
    rate: int  # that the audio was recorded at
    channels: int
    is_exact: bool = True  # otherwise only decoding shows the true length


@dataclass(frozen=True)
class Block:
    samples: Array  # (frames, channels), float32
    rate: int


class Decoder(ABC):
    header: Header

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...


class _Plain(Decoder):
    def __init__(self, sound: soundfile.SoundFile) -> None:
        self._sound, self.header = sound, Header(sound.frames / sound.samplerate, sound.samplerate, sound.channels)

    def blocks(self) -> Iterator[Block]:
        as_stored = self._sound.subtype == "PCM_16"  # numpy converts these several times faster than libsndfile
        with _unreadable_on(soundfile.LibsndfileError, "error_string"):
            while len(samples := self._sound.read(BLOCK_SAMPLES, "int16" if as_stored else "float32", always_2d=True)):
                yield Block(samples * np.float32(2**-15) if as_stored else samples, self.header.rate)


@contextmanager
def open_plain(file: IO[bytes]) -> Iterator[Decoder]:
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    with _unreadable_on(soundfile.LibsndfileError, "error_string"):
        sound = soundfile.SoundFile(os.dup(file.fileno()))
    with sound:
        yield _Plain(sound)


def _recorded_rate(codec: "av.AudioCodecContext") -> int:
    """Opus is always decoded at 48 kHz, and notes the rate that it was given (RFC 7845)."""
    notes = codec.extradata or b""
    noted = int.from_bytes(notes[12:16], "little") if notes.startswith(b"OpusHead") else 0
    return min(noted or codec.sample_rate, codec.sample_rate)


class _Coded(Decoder):
    def __init__(self, container: "av.container.InputContainer") -> None:
        if not container.streams.audio or not (codec := container.streams.audio[0].codec_context) or not codec.channels:
            raise _not_audio("it holds no sound that FFmpeg knows")
        self._container, self._codec = container, codec
        self._kind = container.format.name.partition(",")[0]
        self.header = Header((container.duration or 0) / 1e6, _recorded_rate(codec), codec.channels, is_exact=False)

    def _amr_pause(self) -> "av.AudioFrame":
        """A phone saves a pause as frames with no speech in them, which FFmpeg's decoder refuses."""
        import av

        silence = np.zeros((1, round(AMR_FRAME_SECONDS * self._codec.sample_rate)), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
        frame.sample_rate = self._codec.sample_rate
        return frame

    def _frames(self) -> Iterator["av.AudioFrame"]:
        import av

        sound, packets, junk, last_of = self._container.streams.audio[0].index, 0, 0, {}
        for packet in self._container.demux():  # a video's other streams count towards its length
            if packet.size:
                last_of[packet.stream_index] = packet
            if packet.size and packet.stream_index == sound:
                packets += 1
                try:
                    yield from self._codec.decode(packet)
                except av.FFmpegError:
                    if self._codec.name.startswith("amr"):
                        yield self._amr_pause()
                    else:
                        junk += 1
        yield from self._codec.decode(None)
        ends = (((p.pts or 0) + (p.duration or 0)) * (p.time_base or 0) for p in last_of.values())
        missing = self.header.seconds - max(ends, default=0) if self._kind in STATE_THEIR_LENGTH else 0
        if missing > LENGTH_SLACK_SECONDS or junk > (self._kind == "mp3") * MP3_JUNK_SHARE * packets:
            raise cut_short()

    def blocks(self) -> Iterator[Block]:
        import av

        with _unreadable_on(av.FFmpegError, "strerror"):
            for _, frames in groupby(self._frames(), lambda f: (f.sample_rate, f.layout.name, f.format.name)):
                waiting = av.AudioFifo()
                for frame in frames:
                    frame.pts = None  # the queue would refuse a gap in the times
                    waiting.write(frame)
                    if waiting.samples >= BLOCK_SAMPLES:
                        yield from _as_blocks(waiting.read())
                yield from _as_blocks(waiting.read())


def _as_blocks(frame: "av.AudioFrame | None") -> Iterator[Block]:
    import av

    for floats in av.AudioResampler("flt").resample(frame) if frame else ():
        yield Block(floats.to_ndarray().reshape(floats.samples, -1), floats.sample_rate)


@contextmanager
def open_coded(file: IO[bytes], ignore_length: bool) -> Iterator[Decoder]:
    import av  # it takes a twentieth of a second, which a verdict on a WAV file is spared

    options = {"format_whitelist": CONTAINERS, "ignore_length": str(int(ignore_length))}
    file.seek(0)
    with _unreadable_on(av.FFmpegError, "strerror"):
        container = av.open(file, "r", container_options=options, metadata_errors="replace")
    with container:
        yield _Coded(container)
