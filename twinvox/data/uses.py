"""What each training cut, or ready vector, is used for; and from that, the labels of a training set."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import DEVELOPMENT, PIECES, TILES, WHOLE, Cut
from twinvox.data.cutting import DEVELOPMENT_TEST, SHORT
from twinvox.data.sides import SideLabels
from twinvox.data.stretches import Stretch
from twinvox.data.training import UNLABELLED, Labels
from twinvox.evaluation.rates import DURATION_BOUNDS
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.groups import number

REFERENCE_PIECES = 3  # of each side; only these keep their supervectors
SHORT_UP_TO = 1.5  # times --short-duration
Sides = Mapping[str, SideLabels]


@dataclass(frozen=True)
class Use:
    """A cut, with the flags of the same names in `Labels`."""

    cut: Cut
    nominal: float
    long: bool = False
    short: bool = False
    tile: bool = False
    development: bool = False
    enrolment: bool = False
    reference: bool = False


def uses_of_cuts(cuts: Iterable[Cut], sides: Sides, short_duration: float) -> Iterator[Use]:
    pieces = Counter[str]()
    for cut in cuts:
        side, nominal = sides[cut.side], cut.nominal_seconds
        short = SHORT in cut.marks and nominal == short_duration
        if cut.set == PIECES:
            pieces[cut.side] += 1
            reference = side.reference and pieces[cut.side] <= REFERENCE_PIECES
            yield Use(cut, nominal, long=True, development=reference and side.development, reference=reference)
        elif cut.set == TILES:
            yield Use(cut, nominal, tile=True, short=short, development=DEVELOPMENT_TEST in cut.marks)
        elif cut.set.startswith(DEVELOPMENT):
            yield Use(cut, nominal, development=True, enrolment=cut.set == DEVELOPMENT)
        else:
            yield Use(cut, nominal, short=short)


def short_ones(seconds: Array, short_duration: float) -> Array:
    """Which ready vectors count as short cuts. None do unless others are longer; an unknown duration is long."""
    short = seconds <= SHORT_UP_TO * short_duration
    return short & ~short.all()


def nominal_seconds(seconds: Array) -> Array:
    """The development duration that each ready vector stands for."""
    return np.array([3, 5, 10, WHOLE])[np.digitize(seconds, DURATION_BOUNDS)]


def _as_cuts(stretch: Stretch) -> Iterator[Cut]:
    """Segments of one recording may overlap, so they keep their times.

    Other utterances just follow one another, but for a copy or a cut, which lies where its original does.
    """
    timed = len({u.recording for u in stretch.parts}) == 1 and all(u.end for u in stretch.parts)
    places: dict[str, int] = {}
    for u in stretch.parts:
        place = places.setdefault(u.original or u.id, len(places))
        first, stop = (round(FRAMES_PER_SECOND * (t or 0)) for t in (u.start, u.end)) if timed else (place, place + 1)
        yield Cut(PIECES, u.id, stretch.id, first, stop)


def uses_of_vectors(stretches: Sequence[Stretch], sides: Sides, short_duration: float) -> Iterator[Use]:
    cuts = (cut for stretch in stretches for cut in _as_cuts(stretch))
    seconds = np.array([u.seconds or np.nan for stretch in stretches for u in stretch.parts])
    for cut, nominal, short in zip(cuts, nominal_seconds(seconds), short_ones(seconds, short_duration), strict=True):
        side = sides[cut.side]
        yield Use(cut, nominal, not short, short, tile=True, development=side.development, reference=side.reference)


def labels_of(uses: Sequence[Use], sides: Sides) -> Labels:
    """Sides are numbered in the order of `sides`."""
    place_of = {name: place for place, name in enumerate(sides)}
    side = np.array([place_of[use.cut.side] for use in uses], int)

    def of_sides(name: str, kind: type) -> Array:
        return np.array([getattr(labels, name) for labels in sides.values()], kind)

    def numbered(name: str) -> Array:
        names = of_sides(name, str)
        return np.where(names == "", UNLABELLED, number(names))[side]

    def flags(name: str) -> Array:
        return np.array([getattr(use, name) for use in uses], bool)

    return Labels(
        speaker=numbered("speaker"),
        local=numbered("local"),
        conversation=numbered("conversation"),
        side=side,
        sex=of_sides("sex", str)[side],
        corpus=of_sides("corpus", str)[side],
        fold=of_sides("fold", int)[side],
        first=np.array([use.cut.first for use in uses]),
        stop=np.array([use.cut.stop for use in uses]),
        nominal=np.array([use.nominal for use in uses]),
        long=flags("long"),
        short=flags("short"),
        tile=flags("tile"),
        development=flags("development"),
        enrolment=flags("enrolment"),
        reference=flags("reference"),
        agent=of_sides("agent", bool)[side],
        suspect=np.zeros(len(uses), bool),
    )
