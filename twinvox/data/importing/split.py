"""Divide imported utterances into training, enrolment and test, draw the trials, and write them all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox.data.folds import MIN_SPEAKERS
from twinvox.errors import InputError
from twinvox.io.datadir import Utterance
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.trials import trial_lines
from twinvox.workflow.files import write_lines

USUAL_SHARE = 0.2
IMPOSTORS_PER_TEST = 100
LEAST_MODELS = 2


@dataclass(frozen=True)
class Split:
    """No speaker is on both sides of it, and no trial has one conversation on both sides."""

    sets: Mapping[str, Sequence[Utterance]]  # train, enroll and test; those that are not empty
    shortfall: str = ""  # why fewer than the usual share of the speakers are evaluated

    def summary(self) -> list[str]:
        counts = (
            f"{name}: {len(own)} utterances of {len({u.speaker for u in own})} speakers"
            for name, own in sorted(self.sets.items())
        )
        return [*counts, *filter(None, [self.shortfall])]


def _obstacle(wanted: int, speakers: int, recurring: int, trains: bool) -> str:
    if recurring < LEAST_MODELS:
        return f"{recurring} of the {speakers} speakers have two conversations, one to enrol on and one to test"
    if trains and speakers - wanted < MIN_SPEAKERS:
        return f"of the {speakers} speakers, training needs {MIN_SPEAKERS}"
    return ""


def _number_to_evaluate(share: float | None, speakers: int, recurring: int) -> tuple[int, str]:
    """A share that was asked for is met or refused. The usual one shrinks to fit, and the second value says why."""
    if share == 0:
        return 0, ""
    wanted = max(LEAST_MODELS, round((share or USUAL_SHARE) * speakers))
    obstacle = _obstacle(wanted, speakers, recurring, trains=share != 1)
    if share is not None:
        if obstacle:
            raise InputError(
                f"cannot keep {wanted} speakers for evaluation: {obstacle}. "
                "Add audio, or change --eval-share: 0 only trains, and 1 only evaluates."
            )
        return wanted, ""
    count = min(wanted, recurring, speakers - MIN_SPEAKERS)
    if count < LEAST_MODELS:
        return (
            0,
            f"no speakers were kept for evaluation, as {obstacle}; the run will hold training speakers out in turn",
        )
    reason = obstacle or f"only {recurring} have two conversations"
    return count, f"{count} speakers, not {wanted}, were kept for evaluation: {reason}" if count < wanted else ""


def split_speakers(utterances: Sequence[Utterance], share: float | None, rng: np.random.Generator) -> Split:
    """Speakers with two conversations are evaluated first. One with a single conversation can only be an impostor."""
    conversations = defaultdict(set)
    for utterance in utterances:
        conversations[utterance.speaker].add(utterance.conversation)
    names = sorted(conversations)
    queue = sorted((names[index] for index in rng.permutation(len(names))), key=lambda n: len(conversations[n]) < 2)
    count, shortfall = _number_to_evaluate(share, len(names), sum(len(own) > 1 for own in conversations.values()))
    enrolled_on: dict[str, str | None] = {}
    for speaker in queue[:count]:
        own = sorted(conversations[speaker])
        enrolled_on[speaker] = own[rng.integers(len(own))] if len(own) > 1 else None
    sets = defaultdict(list)
    for u in utterances:
        role = "enroll" if enrolled_on.get(u.speaker) == u.conversation else "test"
        sets[role if u.speaker in enrolled_on else "train"].append(u)
    return Split(dict(sets), shortfall)


def draw_trials(split: Split, rng: np.random.Generator) -> Iterator[tuple[str, str, bool]]:
    """Each test against its own speaker, and against others of its sex if there are any."""
    models = {u.speaker: u for u in split.sets["enroll"]}
    everyone = sorted(models)
    of_sex = {sex: [name for name in everyone if models[name].sex == sex] for sex in ("m", "f", "")}

    def impostors(test: Utterance, names: Sequence[str]) -> list[str]:
        drawn = (names[index] for index in rng.choice(len(names), min(len(names), IMPOSTORS_PER_TEST + 1), False))
        others = [name for name in drawn if name != test.speaker and models[name].conversation != test.conversation]
        return others[:IMPOSTORS_PER_TEST]

    for test in sorted(split.sets["test"], key=lambda u: u.id):
        others = impostors(test, of_sex[test.sex]) or impostors(test, everyone)
        own = [test.speaker] if test.speaker in models else []
        yield from ((name, test.id, name == test.speaker) for name in sorted(own + others))


def write_split(
    folder: Path, utterances: Sequence[Utterance], share: float | None, seed: int, content: str = "wav.scp"
) -> Split:
    split = split_speakers(utterances, share, rng := np.random.default_rng(seed))
    for name, own in split.sets.items():
        write_data_dir(folder / name, own, content)
    if "test" in split.sets:
        write_lines(folder / "trials", trial_lines(draw_trials(split, rng)))
    return split
