"""Who spoke when, as one offline page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from twinvox.evaluation.pages import render
from twinvox.io.rttm import Turn
from twinvox.workflow.files import write_text

TEMPLATE = Path(__file__).with_suffix(".html")
TICK_SECONDS, MOST_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200), 8
SECONDS_IN_VIEW = 600  # a longer recording is drawn wider than the page, and scrolls


@dataclass(frozen=True)
class Drawing:
    title: str
    seconds: float
    turns: Mapping[str, Sequence[Turn]]  # under a heading for each source of them; "" if there is but one
    note: str = ""

    @property
    def pages_wide(self) -> float:
        return max(1, self.seconds / SECONDS_IN_VIEW)

    @property
    def ticks(self) -> range:
        step = next(
            (own for own in TICK_SECONDS if own * MOST_TICKS * self.pages_wide >= self.seconds), TICK_SECONDS[-1]
        )
        return range(0, int(self.seconds - step / 2) + 1, step)


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}" if minutes >= 60 else f"{minutes}:{rest:02d}"


def _by_speaker(turns: Sequence[Turn]) -> dict[str, list[Turn]]:
    found = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: turn.start):
        found[turn.speaker].append(turn)
    return found


def write_page(path: Path, drawings: Sequence[Drawing]) -> None:
    page = render(TEMPLATE, drawings=drawings, clock=clock, by_speaker=_by_speaker)
    write_text(path, page.encode(errors="backslashreplace").decode())
