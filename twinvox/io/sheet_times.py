"""Times as a spreadsheet's cells give them."""

import re
from collections.abc import Iterable

from twinvox.io.text import parse_number


def decimal_mark(times: Iterable[str]) -> str | None:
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
