"""A spreadsheet's CSV, as people save it. Every cell stays text until its column says otherwise."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from twinvox.errors import InputError
from twinvox.io.text import parse_number, raw_lines

HEADER_WITHIN_LINES = 50
COLUMNS = {
    "path": ("path", "file", "filename", "filepath", "audio", "wav", "audiofile", "audiopath"),
    "speaker": ("speaker", "speakerid", "spk", "spkid"),
    "conversation": ("conversation", "conversationid", "call", "callid", "session"),
    "channel": ("channel", "side"),
    "start": ("start", "starttime", "starts", "startseconds", "begin"),
    "end": ("end", "endtime", "ends", "endseconds", "stop"),
    "sex": ("sex", "gender"),
}
BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")  # in the optional columns


@dataclass(frozen=True)
class Line:
    number: int
    cells: dict[str, str]  # every one of COLUMNS, "" if absent


def _text(cell: str) -> str:
    """Without the padding, and without the ="007" that keeps a spreadsheet from dropping zeros."""
    cell = cell.strip().strip("\u200b")
    return cell[2:-1] if re.fullmatch(r'=".*"', cell) else cell


def _columns(cells: Sequence[str]) -> list[str | None]:
    plain = [re.sub(r"[^a-z]", "", cell.lower()) for cell in cells]
    return [next((name for name, words in COLUMNS.items() if word in words), None) for word in plain]


def read_sheet(path: Path) -> Iterator[Line]:
    """The header is the first line that names a path and a speaker; its separator serves for the rest."""
    lines = raw_lines(path)
    for above, line in zip(range(1, HEADER_WITHIN_LINES + 1), lines, strict=False):
        for delimiter in ",;\t|":
            if {"path", "speaker"} <= set(columns := _columns(line.split(delimiter))):
                columns = _columns(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
                yield from _rows(path, lines, delimiter, columns, above)
                return
    raise InputError(f"{path} has no header row that names the columns path and speaker.")


def _rows(path: Path, lines: Iterator[str], delimiter: str, columns: list[str | None], above: int) -> Iterator[Line]:
    if twice := [name for name in COLUMNS if columns.count(name) > 1]:
        raise InputError(f"{path}, line {above}: two columns could be the {twice[0]}. Rename or remove one.")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells, number = list(map(_text, row)), above + reader.line_num
            if any(cells[len(columns) :]):
                raise InputError(
                    f"{path}, line {number}: more cells than the header has. Quote a cell that holds '{delimiter}'."
                )
            if any(cells) and _columns(cells)[: len(columns)] != columns:  # sheets that were joined repeat the header
                named = {name: cell for name, cell in zip(columns, cells, strict=False) if name}
                blank = [
                    name for name, cell in named.items() if name not in ("path", "speaker") and cell.lower() in BLANKS
                ]
                yield Line(number, dict.fromkeys(COLUMNS, "") | named | dict.fromkeys(blank, ""))
    except csv.Error as error:
        raise InputError(
            f"{path}, line {above + reader.line_num}: {error}. Look for a quote that is not closed."
        ) from None


def decimal_mark(times: Sequence[str]) -> str | None:
    """The mark that these cells show to be the decimal one. In 1,234 or 1.234 alone it could group thousands."""
    marks = set()
    for time in times:
        found = re.findall("[.,]", time)
        if found and not re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", time):
            marks.add(found[-1])
    return marks.pop() if len(marks) == 1 else None


def parse_time(text: str, mark: str | None) -> float:
    """Seconds, or minutes:seconds, or hours:minutes:seconds. Raises ValueError with the cause and the mend."""
    plain = re.sub(r"[\s'’]|s$", "", text)
    if not mark and re.fullmatch(r"[1-9]\d{0,2},\d{3}", plain):
        raise ValueError(f"'{text}' could be a fraction or thousands of seconds. Write times with a decimal point")
    if mark and re.fullmatch(rf"[1-9]\d{{0,2}}([^\d{mark}:]\d{{3}})+([{mark}]\d*)?", plain):
        plain = re.sub(rf"[^\d{mark}]", "", plain)
    try:
        return sum(parse_number(part) * 60**place for place, part in enumerate(reversed(plain.split(":", 2))))
    except ValueError:
        raise ValueError(f"'{text}' is not a time. Write seconds, or minutes:seconds") from None
