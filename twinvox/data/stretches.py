"""A stretch is what is heard as one signal: a training side, or an enrolment or test utterance."""

from dataclasses import dataclass

from twinvox.io.datadir import Utterance


@dataclass(frozen=True)
class SidePlan:
    """What the cutting of a training side has to know of the other sides."""

    max_cuts: int
    development: bool  # it takes part in development trials
    recurs: bool  # its speaker has another side
    alone: bool  # its label, the local one if it has that, has no other side


@dataclass(frozen=True)
class Stretch:
    id: str
    parts: list[Utterance]
    seconds: float  # an estimate, to balance jobs
    unit: str  # stretches of one unit share their recordings, and go to one job
    plan: SidePlan | None = None  # for training

    @staticmethod
    def of(utterance: Utterance, seconds: float = 0) -> "Stretch":
        return Stretch(utterance.id, [utterance], seconds, utterance.entry)
