"""What an audio file's own bytes say of its extent: where files were joined, and whether the last was cut short.

Decoders stop at the end of the first file, or at a length that is wrong, and read a cut file with no complaint.
"""

import io
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

UNKNOWN_LENGTH = 0x7F000000  # programs that write to a pipe claim at least this many bytes
PLAIN_WAV_CODINGS = (1, 3, 6, 7, 0xFFFE)  # integers, floats, A-law, µ-law, and the extensible header
STRAY_BYTES = 1024  # so few after a WAV's samples are padding or a tag
ID3V1_BYTES = 128
OGG_BEGINS = 2  # a page's flag

Read = Callable[[int, int], bytes]  # at an offset, up to that many


@dataclass(frozen=True)
class Member:
    """One of the files that were joined; mostly there is no other."""

    start: int
    stop: int  # past the file's end if it was cut short
    is_plain: bool = False  # uncompressed samples, after a header that gives their number
    understates_length: bool = False


def _is_chunk(head: bytes, room: int) -> bool:
    return bool(re.match(rb"[ -~]{4}", head)) and int.from_bytes(head[4:8], "little") <= room


def _wav(read: Read, start: int, size: int) -> Member:
    place, coding, long_length = start + 12, 0, UNKNOWN_LENGTH
    while len(head := read(place, 24)) >= 8 and not head.startswith(b"data"):
        length = int.from_bytes(head[4:8], "little")
        coding = int.from_bytes(head[8:10], "little") if head.startswith(b"fmt ") else coding
        long_length = int.from_bytes(head[16:], "little") if head.startswith(b"ds64") else long_length
        place += 8 + length + length % 2
        if not _is_chunk(head, size):
            return Member(start, size)
    length = int.from_bytes(head[4:8], "little")
    length = long_length if length == 0xFFFFFFFF else length
    stop, is_plain = place + 8 + length, coding in PLAIN_WAV_CODINGS
    if stop > size + 1:
        is_streamed = UNKNOWN_LENGTH <= length <= 0xFFFFFFFF
        return Member(start, size if is_streamed else stop, is_plain)
    stop += length % 2 * (read(stop, 1) == b"\0")
    while (head := read(stop, 8))[:4] not in (b"RIFF", b"RF64") and _is_chunk(head, size - stop):
        length = int.from_bytes(head[4:], "little")
        stop += 8 + length + length % 2
    if head[:4] in (b"RIFF", b"RF64"):
        return Member(start, stop, is_plain)
    if size - stop > STRAY_BYTES and not head.startswith(b"ID3"):  # a recorder was stopped before it wrote the length
        return Member(start, size, understates_length=True)
    return Member(start, size, is_plain)


def _sphere(read: Read, start: int, size: int) -> Member:
    """Some writers count the samples of all channels together, so only the smaller reading proves a loss."""
    header = read(start, 1024)
    fields = {name: int(value) for name, value in re.findall(rb"(\w+) -(?:i|s1) (\d+)", header)}
    least = fields.get(b"sample_count", 0) * fields.get(b"sample_n_bytes", 1)
    most, there = least * fields.get(b"channel_count", 1), size - start - len(header)
    is_cut = least != there < most and b"shorten" not in header
    return Member(start, size + is_cut, is_plain=True)


def _aiff(read: Read, start: int, size: int) -> Member:
    length = int.from_bytes(read(start + 4, 4))
    return Member(start, max(size, start + length * (length < UNKNOWN_LENGTH)), is_plain=True)


def _mp4(read: Read, start: int, size: int) -> Member:
    """Each box begins with its length and its type, and each file with the type ftyp."""
    place = start
    while len(head := read(place, 16)) == 16 and (length := int.from_bytes(head[:4])):
        if head[4:8] == b"ftyp" and place > start:
            return Member(start, place)
        place += max(8, int.from_bytes(head[8:]) if length == 1 else length)
        if place >= size:
            break
    return Member(start, size)


def _ogg(read: Read, start: int, size: int) -> Member:
    """RFC 3533. Phones leave out the flag that ends a stream, so only a broken page shows a loss."""
    place, past_beginning = start, False
    while (head := read(place, 27 + 255)).startswith(b"OggS"):
        if len(head) < 27:
            return Member(start, size + 1)
        if head[5] & OGG_BEGINS and past_beginning:
            return Member(start, place)
        past_beginning = not head[5] & OGG_BEGINS
        place += 27 + head[26] + sum(head[27 : 27 + head[26]])
    return Member(start, max(place, size))


def _after_id3(read: Read, place: int) -> int:
    while (head := read(place, 10)).startswith(b"ID3"):
        place += 10 + sum(byte << 7 * (3 - i) for i, byte in enumerate(head[6:]))
    return place


def _is_mp3_frame(head: bytes) -> bool:
    return len(head) > 1 and head[0] == 0xFF and head[1] & 0xE6 == 0xE2


def _mp3(read: Read, start: int, size: int) -> Member:
    """The first frame may hold a Xing header, with the number of frames and of bytes."""
    frame = read(first := _after_id3(read, start), 64)
    if not (xing := re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](.{8})", frame, re.DOTALL)):
        return Member(start, size)
    stop = first + struct.unpack(">II", xing[1])[1]
    if stop > size + STRAY_BYTES + (first - start):  # some writers count their tags too
        return Member(start, stop)
    stop += ID3V1_BYTES * (read(stop, 3) == b"TAG")
    following = read(_after_id3(read, stop), 64)
    begins_another = _is_mp3_frame(following) and (read(stop, 3) == b"ID3" or re.search(b"Xing|Info", following))
    return Member(start, stop if begins_another else size)


def members(file: IO[bytes]) -> Iterator[Member]:
    def read(place: int, count: int) -> bytes:
        file.seek(place)
        return file.read(count)

    start, size = 0, file.seek(0, io.SEEK_END)
    while start < size:
        magic = read(start, 12)
        if magic[:4] in (b"RIFF", b"RF64") and magic[8:] == b"WAVE":
            member = _wav(read, start, size)
        elif magic.startswith(b"NIST_1A"):
            member = _sphere(read, start, size)
        elif magic.startswith(b"FORM"):
            member = _aiff(read, start, size)
        elif magic[4:8] == b"ftyp":
            member = _mp4(read, start, size)
        elif magic.startswith(b"OggS"):
            member = _ogg(read, start, size)
        elif _is_mp3_frame(read(_after_id3(read, start), 2)):
            member = _mp3(read, start, size)
        else:
            member = Member(start, size)
        yield member
        start = member.stop
