"""From the lines of a sheet to utterances: each one's file, stretch and labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from twinvox.data.importing.files import can_be_listed
from twinvox.errors import Faults, InputError
from twinvox.io.datadir import SEXES, Utterance, parse_channel
from twinvox.io.sheet_columns import TIME_WORDS
from twinvox.io.sheet_times import decimal_mark, parse_time
from twinvox.io.spreadsheet import Line, Sheet
from twinvox.io.text import as_on_disk
from twinvox.progress import counted

CLIPS = "clips"  # beside its TSV files, Common Voice keeps the audio here
STATED_SEXES = {"male_masculine": "m", "female_feminine": "f", "man": "m", "woman": "f", **SEXES}
NEITHER_SEX = ("other", "unknown", "u", "x", "non-binary", "nonbinary", "intersex", "transgender", "do_not_wish_to_say")


def parse_sex(text: str) -> str:
    """Raises ValueError with the cause and the mend."""
    if text and text.lower() not in (*STATED_SEXES, *NEITHER_SEX):
        raise ValueError(f"'{text}' is not a sex. Write m or f, or nothing")
    return STATED_SEXES.get(text.lower(), "")


def with_one_sex_each(utterances: Sequence[Utterance]) -> list[Utterance]:
    """A speaker's sex may be given in some rows only. Where rows disagree, it is not known."""
    stated = defaultdict[str, set[str]](set)
    for u in utterances:
        stated[u.speaker] |= {u.sex} - {""}
    sexes = {speaker: min(own) if len(own) == 1 else "" for speaker, own in stated.items()}
    return [u if u.sex == sexes[u.speaker] else replace(u, sex=sexes[u.speaker]) for u in utterances]


@dataclass(frozen=True)
class _Reading:
    sheet: Sheet
    folders: Sequence[Path]  # where a relative path may start
    mark: str | None  # the decimal one

    def file(self, name: str) -> Path:
        spellings = dict.fromkeys([name, name.replace("\\", "/")])
        candidates = (folder / as_on_disk(folder, text) for text in spellings for folder in self.folders)
        if found := next((path for path in candidates if path.is_file() and can_be_listed(path)), None):
            return found
        raise ValueError(f"there is no file '{name}' in {self.folders[0]}. Mend its path, or give --audio-dir")

    def time(self, cells: Mapping[str, str], name: str) -> float | None:
        if not (text := cells[name]):
            return None
        value = parse_time(text, self.mark)
        return value if ":" in text or value == -1 else value * self.sheet.seconds_per_unit(name)

    def stretch(self, cells: Mapping[str, str]) -> tuple[float, float | None]:
        """A duration with no start is the whole file's."""
        start, end = self.time(cells, "start"), self.time(cells, "end")
        if (start is None) != (end is None) and (duration := self.time(cells, "duration")) is not None:
            start, end = (start, start + duration) if start is not None else (max(0, (end or 0) - duration), end)
        if (start or 0) < 0 or (end is not None and end != -1 and end <= (start or 0)):
            raise ValueError(f"it runs from {start or 0:g} to {end} s. Give 0 <= start < end")
        return start or 0, None if end == -1 else end

    def utterance(self, line: Line) -> Utterance:
        """Raises ValueError with the cause and the mend."""
        cells = line.cells
        if not cells["path"] or not cells["speaker"]:
            raise ValueError("the path or the speaker is empty. Fill it in, or remove the row")
        start, end = self.stretch(cells)
        return Utterance(
            id=f"line {line.number}",
            speaker=" ".join(cells["speaker"].split()),
            recording="",
            conversation=" ".join(cells["conversation"].split()),
            entry=str(self.file(cells["path"])),
            folder="",
            channel=parse_channel(cells["channel"]) if cells["channel"] else None,
            start=start,
            end=end,
            sex=parse_sex(cells["sex"]),
        )


def _check_times_were_found(sheet: Sheet, lines: Iterable[Line]) -> None:
    """Whatever their language, two columns of numbers that tell a file's rows apart are most likely its times."""
    first: dict[tuple[str, str], Line] = {}
    for line in (line for line in lines if not any(line.cells[name] for name in ("start", "end"))):
        earlier = first.setdefault((line.cells["path"], line.cells["channel"]), line)
        if sum(a != b for a, b in zip(earlier.other_numbers, line.other_numbers, strict=False)) > 1:
            raise InputError(
                f"{sheet.path}, lines {earlier.number} and {line.number}: both name all of '{line.cells['path']}'. "
                "If they are stretches of it, name the columns: --column start=TITLE --column end=TITLE."
            )


def read_rows(sheet: Sheet, audio_dir: Path | None) -> list[Utterance]:
    """With the sheet's own names for speakers and conversations, and `line N` for an id."""
    lines, faults, rows = list(counted(sheet, "reading the sheet")), Faults(), []
    if not lines:
        raise InputError(f"{sheet.path} has no rows below its header.")
    if audio_dir and not audio_dir.is_dir():
        raise InputError(f"--audio-dir {audio_dir} is not a folder.")
    _check_times_were_found(sheet, lines)
    beside = sheet.path.absolute().parent
    folders = [audio_dir.absolute()] if audio_dir else [beside, Path.cwd(), beside / CLIPS]
    reading = _Reading(sheet, folders, decimal_mark(line.cells[name] for line in lines for name in TIME_WORDS))
    for line in counted(lines, "finding the files"):
        try:
            rows.append(reading.utterance(line))
        except ValueError as error:
            faults.append(f"{sheet.path}, line {line.number}: {error}.")
    faults.raise_any()
    return rows
