"""Arrange the training utterances into sides, share out their allowance of cuts, and give each its labels."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from twinvox.data.cuts import spread
from twinvox.data.folds import assign_roles
from twinvox.io.datadir import Utterance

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


def _audio(utterance: Utterance) -> tuple[object, ...]:
    return os.path.realpath(Path(utterance.folder, utterance.entry)), utterance.channel, utterance.start, utterance.end


def training_sides(train: Sequence[Utterance], local: Sequence[Utterance]) -> list[Side]:
    """An utterance that is in both directories is used once, with both labels."""
    twins = {_audio(utterance): utterance for utterance in train} if local else {}
    sides: dict[tuple[str, str], Side] = {}
    votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    shared, prefix = set(), LOCAL_PREFIX if train else ""
    for u in local:
        key = (prefix + u.conversation, f"{u.conversation}:{u.speaker}")
        renamed = replace(u, id=prefix + u.id, recording=prefix + u.recording, conversation=key[0])
        if twin := twins.get(_audio(u)):
            votes[key][twin.speaker] += 1
            shared.add(twin.id)
            renamed = replace(renamed, sex=u.sex or twin.sex, corpus=u.corpus or twin.corpus)
        sides.setdefault(key, Side(*key)).utterances.append(renamed)
    for key, speakers in votes.items():
        sides[key].speaker = speakers.most_common(1)[0][0]
    for u in train:
        if u.id not in shared:
            sides.setdefault((u.conversation, u.speaker), Side(u.conversation, "", u.speaker)).utterances.append(u)
    for side in sides.values():
        side.utterances.sort(key=lambda u: (u.recording, u.start))
    return sorted(sides.values(), key=lambda side: (side.conversation, side.id))


def _by_speaker(sides: Sequence[Side]) -> list[list[Side]]:
    """Local labels count where there are any."""
    members = defaultdict(list)
    for side in sides:
        members[side.pooled].append(side)
    return list(members.values())


def cap_sides(sides: Sequence[Side], per_speaker: int, in_all: int) -> list[Side]:
    """Share each speaker's allowance of cuts among its sides."""
    members = _by_speaker(sides)
    allowance = min(per_speaker, max(MIN_CUTS_PER_SPEAKER, in_all // max(len(members), 1)))
    for own in members:
        for index in spread(len(own), allowance):
            own[index].max_cuts = max(1, allowance // len(own))
    return [side for side in sides if side.max_cuts]


def cap_sides_evenly(sides: Sequence[Side], per_speaker: int, in_all: int) -> list[Side]:
    """For a small allowance: every side that stays is long enough for a piece, and a speaker who recurs still does."""
    members = _by_speaker(sides)
    affordable = max(MIN_SIDES_PER_SPEAKER, in_all // (MIN_CUTS_PER_SIDE * max(len(members), 1)))
    most_sides = max(1, min(affordable, per_speaker // MIN_CUTS_PER_SIDE))
    kept = [[own[index] for index in spread(len(own), most_sides)] for own in members]
    per_side = max(MIN_CUTS_PER_SIDE, in_all // max(sum(map(len, kept)), 1))
    for own in kept:
        for side in own:
            side.max_cuts = min(per_side, per_speaker // len(own))
    return [side for side in sides if side.max_cuts]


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


def describe_sides(sides: Sequence[Side], folds: int) -> list[SideLabels]:
    persons, first = [side.person for side in sides], [side.utterances[0] for side in sides]
    conversations, cells = [side.conversation for side in sides], [(u.corpus, u.sex) for u in first]
    roles = assign_roles(persons, conversations, cells, [u.agent for u in first], folds)
    by_person, by_pooled = Counter(persons), Counter(side.pooled for side in sides)
    return [
        SideLabels(
            id=side.id,
            speaker=side.speaker,
            local=side.local,
            conversation=side.conversation,
            sex=first[i].sex,
            corpus=first[i].corpus,
            agent=first[i].agent,
            fold=int(roles.fold[i]),
            development=bool(roles.development[i]),
            reference=bool(roles.reference[i]),
            recurs=by_person[side.person] > 1,
            alone=by_pooled[side.pooled] == 1,
        )
        for i, side in enumerate(sides)
    ]
