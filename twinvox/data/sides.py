"""Arrange the training utterances into sides, share out their allowance of cuts, and give each its labels."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from twinvox.data.cuts import TILE_SECONDS, spread
from twinvox.data.folds import assign_roles
from twinvox.io.datadir import Utterance
from twinvox.progress import counted
from twinvox.workflow.on_disk import DiskDict, DiskList, sorted_on_disk

MIN_CUTS_PER_SPEAKER = 6
MIN_SIDES_PER_SPEAKER, MIN_CUTS_PER_SIDE = 4, 3
LOCAL_PREFIX = "local-"  # keeps the ids of the two training directories apart


@dataclass
class Side:
    """What one speaker says in one conversation. Training joins these utterances before it cuts them."""

    conversation: str
    local: str  # conversation:speaker, or "" with no local label
    speaker: str = ""  # the global label, or ""
    utterances: list[Utterance] = field(default_factory=list)
    max_cuts: int = 0

    @property
    def id(self) -> str:
        return self.utterances[0].id

    @property
    def pooled(self) -> str:
        return f"local {self.local}" if self.local else self.speaker

    @property
    def person(self) -> str:
        """The label that reaches furthest."""
        return self.speaker or self.pooled


class _Labelled(NamedTuple):
    utterance: Utterance
    local: str
    speaker: str


def _audio(u: Utterance) -> str:
    return f"{os.path.realpath(os.path.join(u.folder, u.entry))} {u.channel} {u.start:.4f} {u.end}"


def _labelled(train: Sequence[Utterance], local: Sequence[Utterance]) -> Iterator[_Labelled]:
    """An utterance that is in both directories comes once, with both labels."""
    twins, shared, prefix = DiskDict[Utterance](), DiskDict[bool](), LOCAL_PREFIX if train else ""
    twins.update((_audio(utterance), utterance) for utterance in (train if local else ()))
    for u in local:
        renamed = replace(u, id=prefix + u.id, recording=prefix + u.recording, conversation=prefix + u.conversation)
        renamed = replace(renamed, original=prefix + u.original) if u.original else renamed
        if twin := twins.get(_audio(u)) if train else None:
            shared[twin.id] = True
            renamed = replace(renamed, sex=u.sex or twin.sex, corpus=u.corpus or twin.corpus)
        yield _Labelled(renamed, f"{u.conversation}:{u.speaker}", twin.speaker if twin else "")
    yield from (_Labelled(u, "", u.speaker) for u in train if not (local and u.id in shared))


def _sides_of(conversation: str, labelled: Iterable[_Labelled]) -> list[Side]:
    """A local label whose utterances have several global ones takes the commonest."""
    members = defaultdict(list)
    for own in labelled:
        members[own.local or own.speaker].append(own)
    sides = []
    for group in members.values():
        votes = Counter(own.speaker for own in group if own.speaker)
        utterances = sorted((own.utterance for own in group), key=lambda u: (u.recording, u.start))
        sides.append(Side(conversation, group[0].local, max(votes, key=votes.__getitem__, default=""), utterances))
    return sorted(sides, key=lambda side: side.id)


def training_sides(train: Sequence[Utterance], local: Sequence[Utterance]) -> Sequence[Side]:
    """In order of conversation."""

    def conversation_of(own: _Labelled) -> str:
        return own.utterance.conversation

    in_order = sorted_on_disk(counted(_labelled(train, local), "sorting"), conversation_of)
    conversations = groupby(in_order, conversation_of)
    return DiskList(chain.from_iterable(_sides_of(name, labelled) for name, labelled in conversations))


def count_people(sides: Iterable[Side]) -> int:
    return len({side.person for side in sides})


def _by_speaker(sides: Iterable[Side]) -> list[list[int]]:
    """The places of each speaker's sides. Local labels count where there are any."""
    members = defaultdict(list)
    for place, side in enumerate(sides):
        members[side.pooled].append(place)
    return list(members.values())


def _allowed(sides: Sequence[Side], max_cuts: Iterable[tuple[int, int]]) -> Sequence[Side]:
    """The sides at these places, each with its allowance."""
    allowances = [0] * len(sides)
    for place, allowance in max_cuts:
        allowances[place] = allowance
    return DiskList(replace(sides[place], max_cuts=own) for place, own in enumerate(allowances) if own)


def _share_out(seconds: Sequence[float], allowance: int) -> Iterator[tuple[int, int]]:
    """Which of a speaker's sides stay, each with its cuts. Fewer stay, rather than all too short for a long piece."""
    usable = [min(max(1, round(own / TILE_SECONDS)), MIN_CUTS_PER_SIDE) for own in seconds]
    affordable = allowance * len(seconds) // sum(usable)
    kept = spread(len(seconds), max(2, affordable))
    least = MIN_CUTS_PER_SIDE if affordable >= len(kept) else 1
    return ((index, max(least, allowance // len(kept))) for index in kept)


def cap_sides(
    sides: Sequence[Side], per_speaker: int, in_all: int, seconds_of: Callable[[Side], float]
) -> Sequence[Side]:
    """Share each speaker's allowance of cuts among its sides."""
    members, seconds = _by_speaker(sides), np.fromiter(map(seconds_of, counted(sides, "capping")), float)
    allowance = min(per_speaker, max(MIN_CUTS_PER_SPEAKER, in_all // max(len(members), 1)))
    shares = ((own[index], cuts) for own in members for index, cuts in _share_out(seconds[own].tolist(), allowance))
    return _allowed(sides, shares)


def cap_sides_evenly(sides: Sequence[Side], per_speaker: int, in_all: int) -> Sequence[Side]:
    """For a small allowance: every side that stays is long enough for a piece, and a speaker who recurs still does."""
    members = _by_speaker(sides)
    affordable = max(MIN_SIDES_PER_SPEAKER, in_all // (MIN_CUTS_PER_SIDE * max(len(members), 1)))
    most_sides = max(1, min(affordable, per_speaker // MIN_CUTS_PER_SIDE))
    kept = [[own[index] for index in spread(len(own), most_sides)] for own in members]
    per_side = max(MIN_CUTS_PER_SIDE, in_all // max(sum(map(len, kept)), 1))
    return _allowed(sides, ((place, min(per_side, per_speaker // len(own))) for own in kept for place in own))


@dataclass(frozen=True)
class SideLabels:
    """A side's labels and roles, as data/train/sides.jsonl keeps them."""

    id: str
    speaker: str
    local: str
    conversation: str
    sex: str
    corpus: str
    agent: bool
    fold: int
    development: bool
    reference: bool
    recurs: bool
    alone: bool


def describe_sides(sides: Sequence[Side], folds: int) -> Iterator[tuple[Side, SideLabels]]:
    """`sides` are in order of conversation."""
    persons, conversations, cells, agents = [], [], [], []
    known_cells, by_pooled = dict[tuple[str, str], tuple[str, str]](), Counter[str]()
    for conversation, (_, own) in enumerate(groupby(sides, lambda side: side.conversation)):
        for side in own:  # equal values share one object, as there may be a million sides
            first = side.utterances[0]
            persons.append(sys.intern(side.person))
            conversations.append(conversation)
            cells.append(known_cells.setdefault((first.corpus, first.sex), (first.corpus, first.sex)))
            agents.append(first.agent)
            by_pooled[side.pooled] += 1
    roles, by_person = assign_roles(persons, conversations, cells, agents, folds), Counter(persons)
    for i, side in enumerate(sides):
        labels = SideLabels(
            id=side.id,
            speaker=side.speaker,
            local=side.local,
            conversation=side.conversation,
            sex=side.utterances[0].sex,
            corpus=side.utterances[0].corpus,
            agent=agents[i],
            fold=int(roles.fold[i]),
            development=bool(roles.development[i]),
            reference=bool(roles.reference[i]),
            recurs=by_person[side.person] > 1,
            alone=by_pooled[side.pooled] == 1,
        )
        yield side, labels
