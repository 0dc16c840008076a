"""Read all of an experiment's lists, and arrange the training utterances into sides."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from twinvox.backend.development import assign_roles
from twinvox.data.cuts import spread
from twinvox.errors import Faults, InputError
from twinvox.io.datadir import Utterance, read_data_dir
from twinvox.io.tables import read_tables
from twinvox.io.trials import Trials, read_trials
from twinvox.recipe.settings import Settings, flag

DIRECTORIES = ("train", "local_train", "enroll", "test")
MIN_CUTS_PER_SPEAKER = 6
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


def given_paths(settings: Settings) -> dict[str, Path]:
    """The user's lists, or else those that the corpus's script wrote."""
    made = {name: settings.exp / "corpus" / name for name in (*DIRECTORIES, "trials")} if settings.corpus else {}
    return made | {name: path for name in (*DIRECTORIES, "trials") if (path := getattr(settings, name))}


def read_directories(settings: Settings, faults: Faults) -> dict[str, list[Utterance]]:
    directories = {}
    for name, path in given_paths(settings).items():
        if (settings.exp / "data").resolve() in path.resolve().parents:
            raise InputError(
                f"{flag(name)} {path} is inside the experiment's data/, which a run rewrites. Copy it out."
            )
        if name in DIRECTORIES:
            base = settings.folders.get(name, settings.exp)
            utterances = read_data_dir(path, faults, base, settings.content, settings.vad)
            directories[name] = [
                u if u.channel is not None else replace(u, channel=settings.channel) for u in utterances
            ]
            if settings.gender and name != "test" and (unknown := next((u for u in utterances if not u.sex), None)):
                faults.append(f"{path}: --gender needs every speaker in spk2gender, and '{unknown.speaker}' is not.")
    return directories


def of_sex(utterances: Iterable[Utterance], sex: str | None) -> list[Utterance]:
    return [utterance for utterance in utterances if not sex or utterance.sex in (sex, "")]


def check_trials(paths: Mapping[str, Path], faults: Faults) -> Trials | None:
    """Against utt2spk as it stands, so that an utterance with a fault of its own is not also called unknown."""
    enroll, test = (read_tables(paths[name], ["utt2spk"], Faults())["utt2spk"] for name in ("enroll", "test"))
    if not paths["trials"].is_file():
        faults.append(f"--trials: there is no file {paths['trials']}.")
    elif enroll and test:
        with faults.collecting():
            return read_trials(paths["trials"], {*enroll, *enroll.values()}, test, faults)
    return None


def restrict_trials(trials: Trials, models: Iterable[str], tests: Iterable[str]) -> Trials:
    kept = np.isin(trials.models, list(models))[trials.model] & np.isin(trials.tests, list(tests))[trials.test]
    target = None if trials.target is None else trials.target[kept]
    if not kept.any() or (target is not None and target.min() == target.max()):
        raise InputError("--gender leaves no trials, or only one kind. Check spk2gender.")
    return replace(trials, model=trials.model[kept], test=trials.test[kept], target=target)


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


def cap_sides(sides: Sequence[Side], per_speaker: int, in_all: int) -> list[Side]:
    """Share each speaker's allowance of cuts among its sides. Local labels count where there are any."""
    members = defaultdict(list)
    for side in sides:
        members[side.pooled].append(side)
    allowance = min(per_speaker, max(MIN_CUTS_PER_SPEAKER, in_all // max(len(members), 1)))
    for own in members.values():
        for index in spread(len(own), allowance):
            own[index].max_cuts = max(1, allowance // len(own))
    return [side for side in sides if side.max_cuts]


def describe_sides(sides: Sequence[Side], folds: int) -> list[dict[str, object]]:
    """The labels and roles of each side, as data/train/sides.jsonl keeps them."""
    persons, first = [side.speaker or side.pooled for side in sides], [side.utterances[0] for side in sides]
    conversations, cells = [side.conversation for side in sides], [(u.corpus, u.sex) for u in first]
    roles = assign_roles(persons, conversations, cells, [u.agent for u in first], folds)
    by_person, by_pooled = Counter(persons), Counter(side.pooled for side in sides)
    return [
        {
            "id": side.id,
            "speaker": side.speaker,
            "local": side.local,
            "conversation": side.conversation,
            "sex": first[i].sex,
            "corpus": first[i].corpus,
            "agent": first[i].agent,
            "fold": int(roles.fold[i]),
            "development": bool(roles.development[i]),
            "reference": bool(roles.reference[i]),
            "recurs": by_person[persons[i]] > 1,
            "alone": by_pooled[side.pooled] == 1,
        }
        for i, side in enumerate(sides)
    ]
