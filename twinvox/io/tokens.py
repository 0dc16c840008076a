"""Lists of millions of short lines, as trial lists and score files are: each distinct word is handled once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox import limits
from twinvox.arrays import Array, compiled
from twinvox.errors import InputError
from twinvox.io.text import line_too_long, normal_id, not_utf8

CHUNK_BYTES = 4 << 20
COLUMNS = 3
SCORE_DECIMALS = 5
SCORE_BYTES = 24


@dataclass(frozen=True)
class Chunk:
    words: list[str]
    codes: Array  # (lines, COLUMNS): each field as an index into `words`, or -1
    fields: Array  # how many fields each line has
    numbers: Array  # line numbers; blank lines are left out


@compiled
def _tokenise(text: Array, lines: Array, spans: Array, slots: Array) -> tuple[int, int, int]:
    """Fill `lines` (codes, fields, line number) and `spans` (each word's first place); count them and the breaks."""
    line = words = breaks = fields = i = 0
    mask = np.uint64(len(slots) - 1)
    while i < len(text):
        if text[i] == 10 or (text[i] == 13 and text[i + 1] != 10):
            breaks += 1
            if fields:
                lines[line, fields:COLUMNS] = -1
                lines[line, COLUMNS], lines[line, COLUMNS + 1] = fields, breaks
                line, fields = line + 1, 0
        if 0 < text[i] <= 32:
            i += 1
            continue
        start, digest = i, np.uint64(14695981039346656037)  # FNV-1a
        while not 0 < text[i] <= 32:
            digest = (digest ^ np.uint64(text[i])) * np.uint64(1099511628211)
            i += 1
        slot = (digest >> np.uint64(20)) & mask
        while slots[slot] >= 0:
            other, matched = spans[slots[slot], 0], 0
            if spans[slots[slot], 1] - other == i - start:
                while matched < i - start and text[other + matched] == text[start + matched]:
                    matched += 1
            if matched == i - start:
                break
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            slots[slot], spans[words, 0], spans[words, 1] = words, start, i
            words += 1
        if fields < COLUMNS:
            lines[line, fields] = slots[slot]
        fields += 1
    return line, words, breaks


def _texts(path: Path) -> Iterator[bytes]:
    """Runs of whole lines; what follows the last line break of a run starts the next."""
    with open(path, "rb") as file:
        rest = b""
        while text := file.read(CHUNK_BYTES):
            text = rest + text
            cut = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1 or len(text) * (len(text) > CHUNK_BYTES)
            rest = text[cut:]
            yield text[:cut]
        yield rest


def read_chunks(path: Path) -> Iterator[Chunk]:
    before = 0
    for text in _texts(path):
        if not text.isascii():
            text = text.replace("\ufeff".encode(), b"").replace("\N{NO-BREAK SPACE}".encode(), b" ")
        text += b"" if text.endswith(b"\n") or not text else b"\n"
        most = len(text) // 2 + 1
        lines, spans = np.empty((most, COLUMNS + 2), np.int32), np.empty((most, 2), np.int32)
        slots = np.full(1 << most.bit_length(), -1, np.int32)
        count, distinct, breaks = _tokenise(np.frombuffer(text, np.uint8), lines, spans, slots)
        words = []
        for start, stop in spans[:distinct].tolist():
            word = text[start:stop].decode(errors="replace")
            if "\ufffd" in word or "\0" in word or len(word) > limits.LINE_CHARACTERS:
                fault = line_too_long if len(word) > limits.LINE_CHARACTERS else not_utf8
                raise fault(path, before + len(text[: start + 1].splitlines()))
            words.append(normal_id(word))
        if count:
            yield Chunk(words, lines[:count, :COLUMNS], lines[:count, COLUMNS], lines[:count, COLUMNS + 1] + before)
        before += breaks
        if before > limits.TRIALS:
            raise InputError(f"{path}: more than {limits.TRIALS:,} lines. Split the list.")


@compiled
def _format(letters: Array, bounds: Array, first: Array, second: Array, scores: Array, out: Array) -> int:
    at = 0
    for line in range(len(scores)):
        for word in (first[line], second[line]):
            for i in range(bounds[word], bounds[word + 1]):
                out[at] = letters[i]
                at += 1
        scaled, digits = np.uint64(abs(np.float64(scores[line])) * 10**SCORE_DECIMALS + 0.5), SCORE_DECIMALS + 1
        if scores[line] < 0 and scaled:
            out[at] = ord("-")
            at += 1
        rest = scaled // np.uint64(10 ** (SCORE_DECIMALS + 1))
        while rest:
            digits, rest = digits + 1, rest // np.uint64(10)
        for place in range(digits):
            out[at + digits - place - (place >= SCORE_DECIMALS)] = np.uint64(ord("0")) + scaled % np.uint64(10)
            scaled //= np.uint64(10)
        out[at + digits - SCORE_DECIMALS], out[at + digits + 1] = ord("."), ord("\n")
        at += digits + 2
    return at


def write_scored_pairs(
    path: Path, left_words: Sequence[str], left: Array, right_words: Sequence[str], right: Array, scores: Array
) -> None:
    """Lines of `left_words[left] right_words[right] score`."""
    words = [f"{word} ".encode() for word in (*left_words, *right_words)]
    letters, bounds = np.frombuffer(b"".join(words), np.uint8), np.cumsum([0, *map(len, words)])
    line_bytes = 2 * max(map(len, words)) + SCORE_BYTES
    step = max(1, CHUNK_BYTES // line_bytes)
    buffer = np.empty(step * line_bytes, np.uint8)
    with open(path, "wb") as file:
        for start in range(0, len(scores), step):
            rows = slice(start, start + step)
            first, second = left[rows].astype(np.int64), right[rows].astype(np.int64) + len(left_words)
            clipped = np.clip(scores[rows], -1e12, 1e12).astype(np.float32)
            file.write(buffer[: _format(letters, bounds, first, second, clipped, buffer)].data)
