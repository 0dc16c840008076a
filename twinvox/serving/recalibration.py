"""Fit a model's likelihood ratios, and the error rates that it quotes, to a user's own labelled trials."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.calibration import Calibration, rescaling
from twinvox.backend.scoring import score_trials
from twinvox.data.embeddings import Embeddings
from twinvox.data.speech import SignalReader
from twinvox.errors import Faults, InputError
from twinvox.evaluation.metrics import Roc
from twinvox.evaluation.people import people_of
from twinvox.evaluation.rates import duration_cells, measure_rates
from twinvox.features.frontend import AudioSignal
from twinvox.io.datadir import Utterance, model_members, read_data_dir
from twinvox.io.trials import read_trials
from twinvox.io.vectors import read_vectors
from twinvox.progress import progress_bar
from twinvox.serving import model_folder
from twinvox.serving.model import Model, NoSpeechError, stack
from twinvox.systems.best.scoring import restored, stored
from twinvox.workflow.files import new_folder

MIN_TRIALS = 30  # of each class


def _embed(model: Model, utterances: Sequence[Utterance], table: str) -> tuple[Embeddings, dict[str, int]]:
    """Those that hold speech, and the row of each."""
    found = {}
    if table != "wav.scp":
        vectors = read_vectors(utterances, table, model.description["dimensions"])
        found = {u.id: model.embed_vector(v, u.seconds or np.nan) for u, v in zip(utterances, vectors, strict=True)}
    else:
        mfcc = model.front_end.mfcc
        reader = SignalReader(mfcc.sample_rate)
        with progress_bar("embedding", len(utterances)) as bar:
            for utterance in sorted(utterances, key=lambda u: u.entry):
                with suppress(NoSpeechError):
                    found[utterance.id] = model.embed_signal(AudioSignal(mfcc, [reader.part(utterance)]), utterance.id)
                bar.update()
    if not found:
        raise InputError("no enrolment, or no test, holds any speech.")
    return stack(list(found.values())), {name: row for row, name in enumerate(found)}


@dataclass(frozen=True)
class _Scored:
    """The trials with speech on both sides, less impostors of the other sex, who would flatter the rates."""

    llr: Array
    target: Array
    people: tuple[Array, Array]
    seconds: Array
    same_recording: bool


def _score(model: Model, enroll: Path, test: Path, trials_path: Path, table: str) -> _Scored:
    faults = Faults()
    enrolments, tests = (read_data_dir(folder, faults, Path.cwd(), table) for folder in (enroll, test))
    faults.raise_any()
    members, by_id = model_members(enrolments), {utterance.id: utterance for utterance in tests}
    trials = read_trials(trials_path, members, by_id, faults)
    faults.raise_any()
    if trials.target is None:
        raise InputError(f"{trials_path} has no labels. Calibration needs target and nontarget.")
    (enrol, row_of), (tested, test_rows) = _embed(model, enrolments, table), _embed(model, tests, table)
    rows = {name: [row_of[u.id] for u in members[name] if u.id in row_of] for name in trials.models}
    llr, _ = score_trials(model.scorer, trials, enrol, rows, tested, test_rows)

    def of_trials(attribute: str) -> tuple[Array, Array]:
        left = np.array([getattr(members[name][0], attribute) for name in trials.models])
        return left[trials.model], np.array([getattr(by_id[name], attribute) for name in trials.tests])[trials.test]

    model_seconds = np.array([enrol.seconds[own].sum() for own in rows.values()])
    test_seconds = np.array([tested.seconds[test_rows[name]] if name in test_rows else 0 for name in trials.tests])
    seconds = np.column_stack([model_seconds[trials.model], test_seconds[trials.test]])
    kept = (seconds != 0).all(axis=1) & ~np.isin(np.char.add(*of_trials("sex")), ["mf", "fm"])
    if min(trials.target[kept].sum(), (~trials.target[kept]).sum()) < MIN_TRIALS:
        raise InputError(
            f"calibration needs {MIN_TRIALS} target and {MIN_TRIALS} same-sex non-target trials with speech."
        )
    left, right = people_of(trials, members, by_id).of_trials(trials)
    same_recording = bool(np.equal(*of_trials("conversation"))[kept & trials.target].mean() > 0.5)
    return _Scored(llr[kept], trials.target[kept], (left[kept], right[kept]), seconds[kept], same_recording)


def recalibrate(model: Model, enroll: Path, test: Path, trials: Path, table: str, out: Path) -> dict[str, float]:
    """Writes a new model, which opens the old one's stores. Returns figures for the trials."""
    with new_folder(out) as folder:
        scored = _score(model, enroll, test, trials, table)
        offset, slope = rescaling(scored.llr, scored.target)
        if slope <= 0:
            raise InputError(f"non-targets in {trials} score no lower than targets. Check its labels.")
        llr, cells = offset + slope * scored.llr, duration_cells(scored.seconds)
        rates = measure_rates(llr, scored.target, scored.people, scored.seconds, cells, not scored.same_recording)
        backend = model.backend | stored(restored(Calibration, model.backend).rescaled(offset, slope)) | stored(rates)
        backend["same_recording"] = np.array(float(scored.same_recording))
        parts = {
            name: model_folder.read_part(model.folder, name) for name in ("ubm", "extractor") if table == "wav.scp"
        }
        model_folder.write_model(folder, model.description, parts | {"backend": backend})
    before, after = Roc(scored.llr, scored.target), Roc(llr, scored.target)
    return {"trials": len(llr), "cllr_before": before.cllr, "cllr": after.cllr, "min_cllr": after.min_cllr}
