#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 10: error rates with their intervals, in results.tsv and tables/, and on the terminal.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.evaluation.metrics import Roc
from twinvox.evaluation.summary import Estimate, Row, cost_columns, curves, eer_percent, threshold_rows
from twinvox.io.tsv import aligned, read_tsv, write_tsv
from twinvox.recipe.conditions import CAVEATS, Condition, conditions_of
from twinvox.recipe.evaluator import systems_at_once
from twinvox.recipe.layout import score_store
from twinvox.recipe.step import Step, run_step
from twinvox.threads import side_by_side
from twinvox.workflow.experiment import STATE, Experiment
from twinvox.workflow.files import read_json, write_json

VERSION = 2


@dataclass
class Tables:
    results: list[Row] = field(default_factory=list)
    by_sex: list[Row] = field(default_factory=list)
    differences: list[Row] = field(default_factory=list)
    thresholds: list[Row] = field(default_factory=list)
    curves: list[Row] = field(default_factory=list)

    def extend(self, other: "Tables") -> None:
        for name, rows in vars(self).items():
            rows += getattr(other, name)

    def write(self, folder: Path, systems: list[str]) -> None:
        (folder / STATE).mkdir(exist_ok=True)
        write_json(folder / STATE / "curves.json", self.curves)
        files = {
            "results.tsv": self.results,
            "tables/by_sex.tsv": self.by_sex,
            "tables/differences.tsv": self.differences,
            "tables/thresholds.tsv": self.thresholds,
        }
        for name, rows in files.items():
            if rows:
                write_tsv(folder / name, sorted(rows, key=lambda row: systems.index(str(row["system"]))))


def rows_by_sex(condition: Condition, scores: Array, target: Array, speakers: tuple[Array, Array]) -> Iterator[Row]:
    for sex in sorted(set(condition.people.model_sex) - {""}):
        lines = (condition.people.model_sex == sex)[condition.trials.model]
        if 0 < target[lines].mean() < 1:
            roc = Roc(scores[lines], target[lines])
            eer = eer_percent(scores[lines], target[lines], (speakers[0][lines], speakers[1][lines]), roc)
            yield Row(sex=sex) | eer.columns("eer") | cost_columns(roc)


def paired_differences(condition: Condition, eers: dict[str, Estimate]) -> Iterator[Row]:
    for first, second in combinations(eers, 2):
        difference = eers[first] - eers[second]
        better = {-1: first, 1: second, 0: "cannot tell"}[difference.sign]
        heading = Row(system=first, minus=second, condition=condition.name)
        yield heading | difference.columns("eer_difference") | {"better": better}


def measure(exp: Experiment, condition: Condition, target: Array, systems: list[str], tables: Tables) -> None:
    speakers = condition.people.of_trials(condition.trials)
    stores = {system: score_store(exp.folder, system, condition.name) for system in systems}
    scored = [system for system in systems if stores[system].exists()]  # the others had no held-out scores

    def of_system(system: str) -> tuple[Estimate, Tables]:
        scores, facts = np.load(stores[system]), read_json(stores[system].with_suffix(".json"))
        roc, heading = Roc(scores, target), Row(system=system, condition=condition.name)
        eer = eer_percent(scores, target, speakers, roc)
        remarks = Row(
            no_evidence=facts["no_evidence"], trials=condition.kind, calibrated=str(facts["calibrated"]).lower()
        )
        return eer, Tables(
            results=[heading | eer.columns("eer") | cost_columns(roc) | remarks],
            by_sex=[heading | row for row in rows_by_sex(condition, scores, target, speakers)],
            thresholds=[heading | row for row in threshold_rows(roc)],
            curves=[heading | curves(roc) | {"calibrated": facts["calibrated"]}],
        )

    eers, measured = {}, side_by_side(of_system, scored, at_most=systems_at_once(condition.trials))
    for system, (eer, own) in zip(scored, measured, strict=True):
        eers[system] = eer
        tables.extend(own)
    tables.differences += paired_differences(condition, eers)


def show(rows: list[dict[str, str]]) -> None:
    conditions, cells = list(dict.fromkeys(row["condition"] for row in rows)), defaultdict[str, dict[str, str]](dict)
    for row in rows:
        eer, low, high, cost = (float(row[name]) for name in ("eer", "eer_low", "eer_high", "min_dcf"))
        cells[row["system"]][row["condition"]] = f"{eer:.2f} ({low:.1f}-{high:.1f}) {cost:.3f}"
    print(f"\nEER % (95% interval) and minDCF{CAVEATS[rows[0]['trials']]}")
    print(aligned([["", *conditions], *([name, *(own.get(c, "") for c in conditions)] for name, own in cells.items())]))
    if no_evidence := max(int(row["no_evidence"]) for row in rows):
        print(f"  up to {no_evidence:,} trials a condition had no speech on one side, and are scored 0")
    print()


def main(step: Step) -> None:
    exp, systems = step.exp, step.plan.backends.usable()
    labels = ["data/enroll/audio.jsonl", "data/test/audio.jsonl"] if step.settings.has_trials else []
    settings = {"systems": systems, "durations": step.settings.test_durations}
    if step.needs(output := step.output("results", [*(f"scores/{name}" for name in systems), *labels], settings, ".")):
        tables = Tables()
        for condition in conditions_of(exp, step.settings):
            if condition.trials.target is not None:
                measure(exp, condition, condition.trials.target, systems, tables)
        tables.write(output.work, systems)
        output.commit()
    if (exp / "results.tsv").exists():
        show(read_tsv(exp / "results.tsv"))
    else:
        step.say(f"the trials have no labels, so there are no error rates; the scores are in {exp / 'scores'}")


if __name__ == "__main__":
    run_step(10, "metrics", VERSION, main)
