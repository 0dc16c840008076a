"""A paper's claims, each beside our measurement, and the report that holds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from twinvox.errors import InputError
from twinvox.evaluation.report import TEMPLATE, Section, write_report
from twinvox.evaluation.summary import Estimate, Row
from twinvox.io.trials import load_trials
from twinvox.io.tsv import read_tsv, write_tsv
from twinvox.recipe.data_folder import groups_of
from twinvox.recipe.evaluator import scoring_inputs
from twinvox.recipe.omissions import data_warnings
from twinvox.recipe.settings import LAST_STAGE
from twinvox.recipe.step import Step
from twinvox.recipe.vectors import GIVEN

VERDICTS = {1: "holds", -1: "does not hold", 0: "cannot tell"}


@dataclass(frozen=True)
class Claim:
    """`gain` is above zero if the claim is true. The verdict follows its 95% interval."""

    text: str
    published: str
    gain: Estimate
    unit: str = "EER points"

    @property
    def row(self) -> Row:
        return {
            "claim": self.text,
            "published": self.published,
            "measured": f"{self.gain} {self.unit}",
            "verdict": VERDICTS[self.gain.sign],
        }


def _write_claims(path: Path, claims: Sequence[Claim]) -> None:
    """With the figures as numbers, and in columns of their own."""
    write_tsv(path, [claim.row | claim.gain.columns("measured") | {"unit": claim.unit} for claim in claims])


def run_study(step: Step, title: str, study: Callable[[Step, str, Path], tuple[list[Claim], list[Section]]]) -> None:
    """`study` gets the extractor's name and a folder for its tables. Everything lands in the experiment's paper/."""
    settings = step.settings
    if settings.stop_stage < LAST_STAGE:
        return
    if settings.model or "test" not in groups_of(step.exp) or load_trials(step.exp / "data/trials").target is None:
        raise InputError("a paper's experiments need training lists, and --enroll, --test and labelled --trials.")
    extractor = GIVEN if settings.vectors else "standard"
    inputs = [f"ivectors/{extractor}/train", "data/train/sides.jsonl", *scoring_inputs(extractor)]
    options = settings.pick(
        "lda_dim", "wccn", "whiten", "radial", "length_norm", "plda_dim", "plda_iters", "short_duration"
    )
    code = [TEMPLATE, *(step.root / "twinvox/systems").glob("*.py")]
    if step.needs(output := step.output("results-paper", inputs, options, "paper", code)):
        claims, sections = study(step, extractor, output.work / "tables")
        rows = [claim.row for claim in claims]
        _write_claims(output.work / "tables/claims.tsv", claims)
        counts = ", ".join(
            f"{verdict}: {sum(row['verdict'] == verdict for row in rows)}" for verdict in VERDICTS.values()
        )
        answer = [
            f"Of {len(rows)} claims on this data, {counts}.",
            "Brackets are 95% intervals from resampling speakers, paired between systems.",
        ]
        write_report(output.work, title, answer, data_warnings(step), [Section("The claims", rows=rows), *sections])
        output.commit()
    for row in read_tsv(output.folder / "tables/claims.tsv"):
        step.say("{verdict:<14}{claim}: {measured} ({measured_low} to {measured_high}) {unit}".format(**row))
    print(f"report: {output.folder / 'report.html'}")
