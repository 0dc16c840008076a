"""The shape that the built-in corpora share: whole recordings to train on, long enrolments, and short tests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from twinvox.io.datadir import Utterance
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.trials import trial_lines
from twinvox.recipe.settings import Settings
from twinvox.workflow.files import write_lines
from twinvox.workflow.output import Output

ENROL_SECONDS = 150
LIST_SETTINGS = ("corpus", "corpus_enrolments", "corpus_test_seconds")


@dataclass(frozen=True)
class Session:
    """One recording, in corpus/wav/ID.wav."""

    id: str
    speaker: str
    sex: str
    corpus: str
    seconds: float


def write_lists(
    output: Output,
    settings: Settings,
    train: Iterable[Session],
    local: Iterable[Session],
    evaluation: Sequence[Session],
    least_enrolment: float,
) -> None:
    """Every model meets every test of the same sex from another recording."""

    def whole(s: Session) -> Utterance:
        return Utterance(s.id, s.speaker, s.id, s.id, f"wav/{s.id}.wav", str(output.folder), sex=s.sex, corpus=s.corpus)

    enrolled, step = [s for s in evaluation if s.seconds >= least_enrolment], settings.corpus_test_seconds
    models = [
        replace(whole(s), id=f"{s.id}-{index}" if index else s.id, speaker=s.id, person=s.speaker, start=start, end=end)
        for s in enrolled
        for index, (start, end) in enumerate(
            pairwise(np.linspace(0, min(s.seconds, ENROL_SECONDS), settings.corpus_enrolments + 1))
        )
    ]
    tests = [
        replace(whole(s), id=f"{s.id}-{index:03d}", start=step * index, end=step * (index + 1))
        for s in evaluation
        for index in range(int(s.seconds // step))
    ]
    local_train = [replace(whole(s), speaker=s.id) for s in local]
    for name, utterances in {
        "train": map(whole, train),
        "local_train": local_train,
        "enroll": models,
        "test": tests,
    }.items():
        write_data_dir(output.work / name, utterances)
    pairs = ((m, t) for m in enrolled for t in tests if m.sex == t.sex and m.id != t.recording)
    write_lines(output.work / "trials", trial_lines((m.id, t.id, m.speaker == t.speaker) for m, t in pairs))
