"""A paper's claims, each beside our measurement, and the report that holds them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from studies.bench import Bench
from twinvox.errors import InputError
from twinvox.evaluation.report import Section, write_report
from twinvox.evaluation.summary import Estimate, Row
from twinvox.io.trials import load_trials
from twinvox.io.tsv import read_tsv, write_tsv
from twinvox.recipe.evaluator import scoring_inputs
from twinvox.recipe.extraction.interface import TrainingExtraction
from twinvox.recipe.omissions import data_warnings
from twinvox.recipe.settings import LAST_STAGE
from twinvox.recipe.step import Step

VERDICTS = {1: "holds", -1: "does not hold", 0: "cannot tell"}


@dataclass(frozen=True)
class Claim:
    """`gain` is above zero if the claim is true. The verdict follows its 95% interval."""

    text: str
    published: str
    gain: Estimate
    unit: str = "EER points"
    can_be_told: bool = True  # False where the measure has no room to show a difference

    @property
    def row(self) -> Row:
        return {
            "claim": self.text,
            "published": self.published,
            "measured": f"{self.gain} {self.unit}",
            "verdict": VERDICTS[self.gain.sign * self.can_be_told],
        }


def _write_claims(path: Path, claims: Sequence[Claim]) -> None:
    """With the figures as numbers, and in columns of their own."""
    write_tsv(path, [claim.row | claim.gain.columns("measured") | {"unit": claim.unit} for claim in claims])


def run_study(step: Step, title: str, study: Callable[[Bench, Path], tuple[list[Claim], list[Section]]]) -> None:
    """`study` gets a folder for its tables. Everything lands in the experiment's paper/."""
    settings = step.settings
    if settings.stop_stage < LAST_STAGE:
        return
    if not (settings.has_training and settings.has_trials) or load_trials(step.exp / "data/trials").target is None:
        raise InputError("a paper's experiments need training lists, and --enroll, --test and labelled --trials.")
    extraction = step.plan.part(TrainingExtraction)
    inputs = [
        *extraction.training_inputs,
        *scoring_inputs(extraction),
        "data/enroll/audio.jsonl",
        "data/test/audio.jsonl",
    ]
    made_with = asdict(settings.backend_options().transforms) | settings.pick(
        "plda_dim", "plda_iters", "plda_training", "without", "short_duration"
    )
    if step.needs(output := step.output("results-paper", inputs, made_with | {"paper": title}, "paper")):
        claims, sections = study(Bench(extraction), output.work / "tables")
        rows = [claim.row for claim in claims]
        _write_claims(output.work / "tables/claims.tsv", claims)
        counts = ", ".join(
            f"{verdict}: {sum(row['verdict'] == verdict for row in rows)}" for verdict in VERDICTS.values()
        )
        answer = [
            f"Of {len(rows)} claims on this data, {counts}.",
            "Brackets are 95% intervals from resampling speakers, paired between systems.",
        ]
        write_report(
            output.work, title, answer, data_warnings(step.exp, settings), [Section("The claims", rows=rows), *sections]
        )
        output.commit()
    for row in read_tsv(output.folder / "tables/claims.tsv"):
        step.say("{verdict:<14}{claim}: {measured} ({measured_low} to {measured_high}) {unit}".format(**row))
    print(f"report: {output.folder / 'report.html'}")
