"""Verdicts at a place of use. A site has members/SEX-NAME.wav to enrol or adapt on, and calls/SEX-NAME_K.wav."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox.backend.scorer import Side
from twinvox.data.embeddings import Embedding, Embeddings
from twinvox.errors import InputError
from twinvox.evaluation.metrics import Roc
from twinvox.serving.blends import WHOLE
from twinvox.serving.model import Model
from twinvox.serving.verdict import Verdict


@dataclass(frozen=True)
class Site:
    members: dict[str, Embedding]
    calls: list[tuple[str, Embedding | None]]  # who called; None if the model heard no speech

    @staticmethod
    def hear(model: Model, folder: Path) -> "Site":
        """Raises InputError if a member cannot be enrolled. Blends have a benchmark of their own."""
        files = sorted(folder.glob("calls/*.wav"))
        members = {file.stem: model.embed(file, speaker=WHOLE) for file in sorted(folder.glob("members/*.wav"))}
        heard = (None if isinstance(found, InputError) else found for found in model.embed_each(files, speaker=WHOLE))
        return Site(members, [(file.stem.rpartition("_")[0], own) for file, own in zip(files, heard, strict=True)])

    @property
    def speech_share(self) -> float:
        return float(np.mean([call is not None for _, call in self.calls]))


@dataclass(frozen=True)
class Tally:
    """Decisions on members' own calls, and on strangers who claim to be each member of their sex."""

    members: Counter[str]
    strangers: Counter[str]
    roc: Roc


def share(decisions: Counter[str], decision: str) -> float:
    return decisions[decision] / decisions.total()


def tally(site: Site, verify: Callable[[str, Embedding], Verdict]) -> Tally:
    """A member's call that gives no verdict counts against the model. A stranger's does not count for it."""
    members, strangers, trials = Counter[str](), Counter[str](), []
    for caller, call in site.calls:
        is_member = caller in site.members
        if call is None:
            members["no verdict"] += is_member
            continue
        for claim in [caller] if is_member else [name for name in site.members if name[0] == caller[0]]:
            verdict = verify(claim, call)
            (members if is_member else strangers)[verdict.decision] += 1
            trials.append((verdict.llr, is_member))
    ratios, target = map(np.array, zip(*trials, strict=True))
    return Tally(members, strangers, Roc(ratios, target))


def remembering(model: Model) -> Model:
    """Its scorer now prepares each enrolment and call once, and not again for every claim. No verdict changes."""
    scorer, prepare, sides = model.scorer.scorer, model.scorer.scorer.prepare, dict[tuple[bytes, bool], Side]()

    def prepare_once(embeddings: Embeddings) -> Side:
        if (key := (embeddings.vectors.tobytes(), embeddings.is_enrolment)) not in sides:
            sides[key] = prepare(embeddings)
        return sides[key]

    vars(scorer)["prepare"] = prepare_once
    return model
