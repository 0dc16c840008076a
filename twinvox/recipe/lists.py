"""Read all of an experiment's lists."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from twinvox.data.contents import with_digests
from twinvox.errors import Faults, InputError
from twinvox.io.datadir import Utterance, each_utterance
from twinvox.io.tables import read_tables
from twinvox.io.trials import Trials, read_trials
from twinvox.recipe.settings import Settings, flag
from twinvox.workflow.digests import DigestCache
from twinvox.workflow.on_disk import DiskList

DIRECTORIES = ("train", "local_train", "enroll", "test")


def given_paths(settings: Settings) -> dict[str, Path]:
    """The user's lists, or else those that the corpus's script wrote."""
    made = {name: settings.exp / "corpus" / name for name in (*DIRECTORIES, "trials")} if settings.corpus else {}
    return made | {name: path for name in (*DIRECTORIES, "trials") if (path := getattr(settings, name))}


def read_directories(settings: Settings, cache: DigestCache, faults: Faults) -> dict[str, Sequence[Utterance]]:
    """Each utterance with the digest of its recording."""

    @functools.cache  # --enroll and --test are often one directory
    def read(path: Path, base: Path) -> Sequence[Utterance]:
        utterances = each_utterance(path, faults, base, settings.content, settings.vad)
        if settings.channel is not None:
            utterances = (u if u.channel is not None else replace(u, channel=settings.channel) for u in utterances)
        return DiskList(with_digests(utterances, settings.content, cache))

    directories = {}
    for name, path in given_paths(settings).items():
        if (settings.exp / "data").resolve() in path.resolve().parents:
            raise InputError(
                f"{flag(name)} {path} is inside the experiment's data/, which a run rewrites. Copy it out."
            )
        if name in DIRECTORIES:
            directories[name] = read(path, settings.folders.get(name, settings.exp))
            of_no_sex = (u for u in directories[name] if not u.sex)
            if settings.gender and name != "test" and (unknown := next(of_no_sex, None)):
                faults.append(f"{path}: --gender needs every speaker in spk2gender, and '{unknown.speaker}' is not.")
    return directories


def of_sex(utterances: Sequence[Utterance], sex: str | None) -> Sequence[Utterance]:
    return DiskList(u for u in utterances if u.sex in (sex, "")) if sex else utterances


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
