"""A spreadsheet's CSV, or a corpus's TSV, as people save it. Every cell stays text until its column says otherwise."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from twinvox import limits
from twinvox.errors import InputError
from twinvox.io.sheet_columns import NAMES, Columns, plain, seconds_per_unit
from twinvox.io.sheet_times import parse_time
from twinvox.io.text import raw_lines

HEADER_WITHIN_LINES = 50
DELIMITERS = ",;\t|"
BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")  # in the optional columns
OF_AUDIO = tuple(name for name in NAMES if name != "id")
Numbered = tuple[int, str]


class NoHeaderError(InputError):
    pass


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    cells: dict[str, str]  # every wanted column, "" if absent
    other_numbers: tuple[str, ...]  # from the columns that are not used


def _text(cell: str) -> str:
    """Without the padding, and without the ="007" that keeps a spreadsheet from dropping zeros."""
    cell = cell.strip().strip("\u200b")
    return cell[2:-1] if re.fullmatch(r'=".*"', cell) else cell


def _parse(text: str, delimiter: str) -> list[str] | None:
    """None if a quote is still open at the end."""
    reader = csv.reader([text, ""], delimiter=delimiter, skipinitialspace=True)
    cells = next(reader)
    return list(map(_text, cells)) if reader.line_num == 1 else None


def _is_time(cell: str) -> bool:
    with suppress(ValueError):
        return 0 <= parse_time(cell, ",") <= limits.RECORDING_HOURS * 3600 * 1000  # even in milliseconds
    return False


class Sheet:
    """The header is the first line that names all the `needed` columns; its separator serves for the rest."""

    def __init__(
        self,
        path: Path,
        chosen: Mapping[str, str] | None = None,
        needed: Sequence[str] = ("path", "speaker"),
        wanted: Sequence[str] = OF_AUDIO,
    ) -> None:
        self.path, self._needed, self._wanted = path, needed, wanted
        self._lines = enumerate(raw_lines(path), 1)
        number, self._delimiter, self._columns = self._find_header(chosen or {})
        try:
            self._places = self._columns.places(wanted)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}.") from None
        self._perhaps_times = self._columns.perhaps_times() if "start" in wanted else {}

    def _find_header(self, chosen: Mapping[str, str]) -> tuple[int, str, Columns]:
        seen: list[str] = []
        for number, line in islice(self._lines, HEADER_WITHIN_LINES):
            for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
                with suppress(csv.Error):
                    columns = Columns.of(_parse(line, delimiter) or [], chosen)
                    if all(columns.candidates[name] for name in self._needed):
                        return number, delimiter, columns
                    seen = max(seen, list(filter(None, columns.titles)), key=len)
        raise NoHeaderError(
            f"{self.path} has no header row that names the columns {' and '.join(self._needed)}; its fullest row is "
            f"'{', '.join(seen)[:200]}'. Add one, or say which is which, as in --column speaker=TITLE."
        )

    def describe(self) -> str:
        used = ", ".join(f"{name} from '{self._columns.titles[place]}'" for name, place in self._places.items())
        return f"columns: {used}"

    def seconds_per_unit(self, name: str) -> float:
        return seconds_per_unit(self._columns.titles[self._places[name]])

    def _is_a_row(self, line: str) -> bool:
        """By itself, and not the rest of a cell."""
        cells = line.split(self._delimiter)
        if "path" not in self._needed:
            return len(cells) >= len(self._columns.titles)
        has_file = any(re.search(r"\w\.[A-Za-z]\w{1,3}\W*$", cell) for cell in cells)
        return has_file and len(cells) > max(self._places[name] for name in self._needed)

    def _records(self) -> Iterator[Numbered]:
        """A quoted cell may run over several lines, but not over another row: that quote was never closed."""
        held: list[Numbered] = []
        for number, line in self._lines:
            if held and self._is_a_row(line) and any(self._is_a_row(own) for _, own in held):
                yield from held
                held = []
            held.append((number, line))
            if '"' in line:
                text = "".join(own for _, own in held)
                if self._parsed(held[0][0], text) is not None:
                    yield held[0][0], text
                    held = []
            elif len(held) == 1:
                yield held.pop()
        yield from held

    def _parsed(self, number: int, text: str) -> list[str] | None:
        try:
            return _parse(text, self._delimiter)
        except csv.Error as error:
            raise InputError(f"{self.path}, line {number}: {error}. Look for a quote that is not closed.") from None

    def _cells(self, number: int, text: str) -> list[str]:
        """In a corpus's TSV a quote is a letter like any other, and so is one that is never closed."""
        split = list(map(_text, text.split(self._delimiter)))
        parsed = self._parsed(number, text) if '"' in text else split
        fits = len(split) == len(self._columns.titles) and not any('"' in split[n] for n in self._places.values())
        if fits and (parsed is None or self._delimiter == "\t"):
            return split
        if parsed is None:
            raise InputError(f"{self.path}, line {number}: a quote is not closed. Close it, or remove it.")
        if any(parsed[len(self._columns.titles) :]):
            raise InputError(
                f"{self.path}, line {number}: more cells than the header has. "
                f"Quote a cell that holds '{self._delimiter}'."
            )
        return parsed + [""] * (len(self._columns.titles) - len(parsed))

    def _check_no_time_is_missed(self, number: int, cells: Sequence[str]) -> None:
        for place, name in self._perhaps_times.items():
            if _is_time(cells[place]):
                title = self._columns.titles[place]
                raise InputError(
                    f"{self.path}, line {number}: '{title}' may be the {name} of a stretch. If it is, and in seconds, "
                    f"give --column '{name}={title}'; if not, give --column {name}= or rename it."
                )

    def __iter__(self) -> Iterator[Line]:
        titles = list(map(plain, self._columns.titles))
        unused = [place for place in range(len(titles)) if place not in self._places.values()]
        for number, text in self._records():
            cells = self._cells(number, text)
            is_header = all(plain(cells[place]) == titles[place] for place in self._places.values())
            if any(cells) and not is_header:  # sheets that were joined repeat it
                self._check_no_time_is_missed(number, cells)
                named = {name: cells[place] for name, place in self._places.items()}
                blank = [name for name, cell in named.items() if name not in self._needed and cell.lower() in BLANKS]
                numbers = tuple(cells[place] for place in unused if re.fullmatch(r"[\d.,:]+", cells[place]))
                yield Line(number, dict.fromkeys(self._wanted, "") | named | dict.fromkeys(blank, ""), numbers)
