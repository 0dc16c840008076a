"""Write imported utterances as data directories, and say how to run the recipe on them."""

import argparse
import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twinvox.data.amount import Amount, fitting_options
from twinvox.data.cuts import TILE_SECONDS
from twinvox.data.folds import MIN_SPEAKERS
from twinvox.errors import InputError
from twinvox.io.datadir import Utterance, to_tables
from twinvox.io.tables import write_tables
from twinvox.io.trials import trial_lines
from twinvox.workflow.files import write_lines

IMPOSTORS_PER_TEST = 100
FULL_SIZE = 1024, 200


def add_split_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--eval-share", type=float, default=0.2, help="of the speakers, kept for evaluation [0.2]")
    parser.add_argument("--seed", type=int, default=0, help="of the split and the trials [0]")


def write_split(folder: Path, utterances: Sequence[Utterance], share: float, seed: int) -> dict[str, list[Utterance]]:
    """No speaker is on both sides of the split, and no trial has one conversation on both sides.

    Evaluation speakers need two conversations. If too few have them, all speakers train, and there are no trials.
    """
    if not 0 <= share < 1 or seed < 0:
        raise InputError("--eval-share must be at least 0 and below 1, and --seed at least 0.")
    rng, conversations = np.random.default_rng(seed), defaultdict(set)
    for utterance in utterances:
        conversations[utterance.speaker].add(utterance.conversation)
    eligible = sorted(speaker for speaker, own in conversations.items() if len(own) > 1)
    wanted = max(2, round(share * len(conversations))) if share else 0
    count = min(wanted, len(eligible), len(conversations) - MIN_SPEAKERS)
    chosen = sorted(eligible[index] for index in rng.permutation(len(eligible))[: count if count > 1 else 0])
    enrolled = {
        speaker: sorted(conversations[speaker])[rng.integers(len(conversations[speaker]))] for speaker in chosen
    }
    sets = defaultdict(list)
    for u in utterances:
        if u.speaker in enrolled:
            sets["enroll" if enrolled[u.speaker] == u.conversation else "test"].append(u)
        else:
            sets["train"].append(u)
    for name, own in sets.items():
        write_tables(folder / name, to_tables(own))
    sex, trials = {u.speaker: u.sex for u in utterances}, []
    for test in sets.get("test", ()):
        others = [name for name in chosen if name != test.speaker and enrolled[name] != test.conversation]
        others = [name for name in others if sex[name] == test.sex] or others
        trials += [(others[index], test.id, False) for index in rng.permutation(len(others))[:IMPOSTORS_PER_TEST]]
        trials.append((test.speaker, test.id, True))
    if trials:
        write_lines(folder / "trials", trial_lines(sorted(trials)))
    return sets


def next_command(root: Path, out: Path, lists: dict[str, Path], training: Sequence[Utterance], narrow: bool) -> str:
    """With sizes that this much speech can train, and a rate that all of it has."""
    sides = defaultdict[tuple[str, str], float](float)
    for utterance in training:
        sides[utterance.speaker, utterance.conversation] += utterance.seconds or 0
    amount = Amount(sum(sides.values()), sum(max(1, round(seconds / TILE_SECONDS)) for seconds in sides.values()))
    script = "./run.sh" if root == Path.cwd() else str(root / "run.sh")
    words = [script, *(word for name, path in lists.items() for word in (f"--{name}", os.fspath(path)))]
    words += ["--sample-rate", "8000"] if narrow else []
    sizes = fitting_options(amount.speech_frames, amount.cuts, *FULL_SIZE)
    words += [] if sizes == fitting_options(1e12, 10**9, *FULL_SIZE) else sizes.split()
    return shlex.join([*words, "--exp", f"exp/{out.resolve().name}"])


def report_split(root: Path, out: Path, sets: dict[str, list[Utterance]], narrow: bool) -> list[str]:
    lines = [
        f"{name}: {len(own)} utterances of {len({u.speaker for u in own})} speakers"
        for name, own in sorted(sets.items())
    ]
    names = ["train", "enroll", "test", "trials"]
    if "test" not in sets:
        names = ["train"]
        lines.append("no speakers were kept for evaluation; the run will hold training speakers out in turn")
    return [*lines, "next, run:", next_command(root, out, {name: out / name for name in names}, sets["train"], narrow)]
