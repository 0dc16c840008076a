"""NIST's RTTM: SPEAKER file channel start duration <NA> <NA> speaker [confidence [lookahead]]."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from twinvox.errors import Faults
from twinvox.io.text import normal_id, parse_number, read_lines

ABSENT = "<NA>"
OTHER_TYPES = (
    *("SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P", "SPKR-INFO"),
)
COMMENTS = (";", "#")
_NUMBER = r"[-+]?[\d.,]*\d(?:e[-+]?\d+)?"
# The format has no way to write a space in a name, and tools write them all the same.
_LINE = re.compile(
    rf"SPEAKER (?P<file>.+?) (?P<channel>\S+) (?P<start>{_NUMBER}) (?P<duration>{_NUMBER}) "
    rf"(?!{_NUMBER} )\S+ \S+ (?P<rest>.+)",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"-?\d*[.,]\d+(?:e[-+]?\d+)?")


@dataclass(frozen=True)
class Turn:
    speaker: str
    channel: int | None  # from 0; None if it is not known
    start: float
    end: float


def _speaker(words: Sequence[str], has_confidences: bool) -> str:
    """From a line's last words. A whole number belongs to the name, unless other lines have a confidence there."""
    name = list(words)
    for _ in ("lookahead", "confidence"):
        is_optional = name[-1].upper() == ABSENT or _FRACTION.fullmatch(name[-1])
        if len(name) > 1 and (is_optional or (has_confidences and name[-1].isdigit())):
            name.pop()
    return " ".join(name)


def _channels(written: Iterable[str]) -> dict[str, int | None]:
    """A diarizer writes 1, or 0, whatever the audio. So only a recording with several channels has named any."""
    named = set(written) - {ABSENT}
    if len(named) < 2 or not all(re.fullmatch(r"\d+|[AB]", word) for word in named):
        return defaultdict(lambda: None)
    first = 0 if "0" in named else 1
    return defaultdict(
        lambda: None, {word: int(word) - first if word.isdigit() else "AB".index(word) for word in named}
    )


def _lines(path: Path, faults: Faults) -> Iterable[tuple[int, re.Match[str]]]:
    for number, line in read_lines(path):
        if match := _LINE.fullmatch(" ".join(words := normal_id(line).split())):
            yield number, match
        elif words[0].upper() not in OTHER_TYPES and not line.startswith(COMMENTS):
            faults.append(_fault(path, number))


def _fault(path: Path, number: int) -> str:
    return f"{path}, line {number}: write SPEAKER file channel start duration <NA> <NA> speaker."


def rttm_files(path: Path) -> list[Path]:
    """A file, or those of a folder."""
    return sorted(path.rglob("[!.]*.[rR][tT][tT][mM]")) if path.is_dir() else [path]


def read_rttm(paths: Iterable[Path]) -> dict[str, list[Turn]]:
    """The SPEAKER lines, by recording."""
    found, faults = defaultdict(list), Faults()
    for path in paths:
        lines = list(_lines(path, faults))
        has_confidences = any(_FRACTION.fullmatch(word) for _, line in lines for word in line["rest"].split()[1:2])
        for number, line in lines:
            try:
                start, duration = parse_number(line["start"]), parse_number(line["duration"])
                speaker = _speaker(line["rest"].split(), has_confidences)
                if start < 0 or duration < 0 or ABSENT in speaker.upper():  # as where two lines ran together
                    raise ValueError
                found[rttm_name(line["file"])].append((speaker, line["channel"].upper(), start, start + duration))
            except ValueError:
                faults.append(_fault(path, number))
    faults.raise_any()
    turns = {}
    for name, rows in found.items():
        channels = _channels(channel for _, channel, _, _ in rows)
        turns[name] = [Turn(speaker, channels[channel], start, end) for speaker, channel, start, end in rows]
    return turns


def rttm_name(text: str) -> str:
    """Its fields are parted by spaces, so a name can hold none."""
    return "_".join(normal_id(text).split()) or "_"


def rttm_lines(recording: str, turns: Iterable[Turn]) -> list[str]:
    return [
        f"SPEAKER {rttm_name(recording)} {(turn.channel or 0) + 1} {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"{ABSENT} {ABSENT} {rttm_name(turn.speaker)} {ABSENT} {ABSENT}"
        for turn in turns
    ]
