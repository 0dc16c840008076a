"""Rows of a sheet that give the same audio to two speakers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from twinvox.data.importing.turns import MIN_TURN_SECONDS
from twinvox.errors import Faults
from twinvox.io.datadir import Utterance

SAME_STRETCH_SHARE = 0.5  # of the longer row; less is people talking at once


def _end(row: Utterance) -> float:
    return row.start + (row.seconds or 0)


def _shared(rows: Sequence[Utterance]) -> Iterator[tuple[Utterance, Utterance]]:
    """Pairs of one recording's rows that overlap, and differ in speaker."""
    talking: list[Utterance] = []
    for row in sorted(rows, key=lambda own: own.start):
        talking = [own for own in talking if _end(own) > row.start + 0.001]
        yield from ((own, row) for own in talking if own.speaker != row.speaker)
        talking.append(row)


def _is_same_stretch(first: Utterance, second: Utterance) -> bool:
    shared = min(_end(first), _end(second)) - second.start
    is_whole_file = any((own.start, own.end) == (0, None) for own in (first, second))
    return is_whole_file or shared > SAME_STRETCH_SHARE * max(first.seconds or 0, second.seconds or 0)


def _pieces(row: Utterance, others: Sequence[Utterance]) -> Iterator[Utterance]:
    start = row.start
    for stop, resume in [*sorted((own.start, _end(own)) for own in others), (_end(row), 0)]:
        if stop - start >= MIN_TURN_SECONDS:
            yield replace(row, start=start, end=stop, seconds=stop - start)
        start = max(start, resume)


def spoken_alone(rows: Sequence[Utterance], sheet: object, faults: Faults) -> list[Utterance]:
    """Less what overlaps another speaker. One stretch under two is a fault. Each row's id says where it stands."""
    by_recording, others = defaultdict(list), defaultdict(list)
    for row in rows:
        by_recording[row.recording].append(row)
    for first, second in (pair for own in by_recording.values() for pair in _shared(own)):
        if _is_same_stretch(first, second) and not (first.id in others and second.id in others):
            faults.append(
                f"{sheet}, {first.id} and {second.id}: the same audio of {first.entry} is listed under "
                f"'{first.speaker}' and under '{second.speaker}'. Keep one, or give each its times or its channel."
            )
        others[first.id].append(second)
        others[second.id].append(first)
    return [piece for row in rows for piece in (_pieces(row, others[row.id]) if row.id in others else [row])]
