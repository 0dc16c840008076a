"""The shape that the built-in corpora share: whole recordings to train on, long enrolments, and 10 s tests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from twinvox.io.datadir import Utterance, to_tables
from twinvox.io.tables import write_tables
from twinvox.io.text import write_lines
from twinvox.io.trials import trial_lines
from twinvox.recipe.experiment import Output

ENROL_SECONDS, TEST_SECONDS = 150, 10


@dataclass(frozen=True)
class Session:
    """One recording, in corpus/wav/ID.wav."""

    id: str
    speaker: str
    sex: str
    corpus: str
    seconds: float


def write_lists(
    output: Output, train: Iterable[Session], local: Iterable[Session], evaluation: Sequence[Session], least_enrolment: float
) -> None:
    """Every model meets every test of the same sex from another recording."""

    def whole(s: Session) -> Utterance:
        return Utterance(s.id, s.speaker, s.id, s.id, f"wav/{s.id}.wav", str(output.folder), sex=s.sex, corpus=s.corpus)

    models = [
        replace(whole(s), speaker=s.id, person=s.speaker, end=min(s.seconds, ENROL_SECONDS))
        for s in evaluation
        if s.seconds >= least_enrolment
    ]
    tests = [
        replace(whole(s), id=f"{s.id}-{index:03d}", start=TEST_SECONDS * index, end=TEST_SECONDS * (index + 1))
        for s in evaluation
        for index in range(int(s.seconds // TEST_SECONDS))
    ]
    local_train = [replace(whole(s), speaker=s.id) for s in local]
    for name, utterances in {"train": map(whole, train), "local_train": local_train, "enroll": models, "test": tests}.items():
        write_tables(output.work / name, to_tables(utterances))
    pairs = ((m, t) for m in models for t in tests if m.sex == t.sex and m.recording != t.recording)
    write_lines(output.work / "trials", trial_lines((m.speaker, t.id, m.person == t.speaker) for m, t in pairs))
