"""The run.sh command that suits what an importer has written."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from twinvox.data.amount import Amount, fitting_options
from twinvox.data.cuts import TILE_SECONDS
from twinvox.data.importing.split import Split
from twinvox.io.datadir import Utterance

FULL_SIZE = 1024, 200
AMPLE_HOURS, AMPLE_SPEAKERS = 20, 200  # about libri's; with less, i-vectors fall far behind its figures
NETWORK = ("--extractor", "campplus")


def _amount(training: Sequence[Utterance]) -> Amount:
    sides = defaultdict[tuple[str, str], float](float)
    for utterance in training:
        sides[utterance.speaker, utterance.conversation] += utterance.seconds or 0
    return Amount(sum(sides.values()), sum(max(1, round(seconds / TILE_SECONDS)) for seconds in sides.values()))


@dataclass(frozen=True)
class Advice:
    root: Path  # the recipe's
    out: Path
    lists: Mapping[str, Path]
    training: Sequence[Utterance]

    @staticmethod
    def for_split(root: Path, out: Path, split: Split) -> "Advice":
        names = [name for name in ("train", "enroll", "test") if name in split.sets]
        names += ["trials"] * ("test" in names)
        return Advice(root, out, {name: out / name for name in names}, split.sets.get("train", ()))

    @staticmethod
    def for_calls(root: Path, out: Path, utterances: Sequence[Utterance]) -> "Advice":
        return Advice(root, out, {"local-train": out}, utterances)

    def command(self, *options: str) -> str:
        script = "./run.sh" if self.root == Path.cwd() else str(self.root / "run.sh")
        lists = (word for name, path in self.lists.items() for word in (f"--{name}", str(path)))
        return shlex.join([script, *lists, *options, "--exp", f"exp/{self.out.resolve().name}"])

    def for_audio(self, narrow: bool) -> list[str]:
        """With sizes that this much speech can train, and a rate that it has."""
        rate = ["--sample-rate", "8000"] * narrow
        if not self.training:
            return [
                "next, score them with a pretrained network, or with --model DIR in its place:",
                self.command(*NETWORK),
            ]
        amount, speakers = _amount(self.training), len({u.speaker for u in self.training})
        sizes = fitting_options(amount.speech_frames, amount.cuts, *FULL_SIZE)
        is_full = sizes == fitting_options(1e12, 10**9, *FULL_SIZE)
        ivectors = self.command(*rate, *([] if is_full else sizes.split()))
        if amount.seconds >= AMPLE_HOURS * 3600 and speakers >= AMPLE_SPEAKERS:
            return ["next, run:", ivectors]
        lines = [
            f"{amount.seconds / 3600:.1f} h of {speakers} speakers is too little to train a good extractor.",
            "next, run with a pretrained network:",
            self.command(*rate, *NETWORK),
        ]
        return lines + ["or, with no download and several times the errors, small i-vectors:", ivectors] * bool(sizes)
