#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 10: error rates with their intervals, in results.tsv and tables/, and on the terminal.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np

from twinvox.evaluation.metrics import Roc
from twinvox.evaluation.summary import Row, cost_columns, curves, eer_percent
from twinvox.io.tsv import aligned, read_tsv, write_tsv
from twinvox.recipe.conditions import CAVEATS, Condition, conditions_of
from twinvox.recipe.layout import score_store
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.experiment import STATE, Experiment
from twinvox.workflow.files import read_json, write_json

VERSION = 1


def measure(exp: Experiment, condition: Condition, systems: list[str], tables: dict[str, list[Row]]) -> None:
    trials, target, eers = condition.trials, condition.trials.target, {}
    assert target is not None
    left, right = condition.people.of_trials(trials)
    sexes = {sex: (condition.people.model_sex == sex)[trials.model] for sex in set(condition.people.model_sex) - {""}}
    for system in systems:
        if not (store := score_store(exp.folder, system, condition.name)).exists():
            continue
        scores, heading = np.load(store), Row(system=system, condition=condition.name)
        roc = Roc(scores, target)
        eers[system] = eer_percent(scores, target, (left, right), roc)
        facts = read_json(store.with_suffix(".json"))
        counts = {
            "no_evidence": facts["no_evidence"],
            "trials": condition.kind,
            "calibrated": str(facts["calibrated"]).lower(),
        }
        tables["results"].append(heading | eers[system].columns("eer") | cost_columns(roc) | counts)
        tables["curves"].append(heading | curves(roc) | {"calibrated": facts["calibrated"]})
        for sex, lines in sorted(sexes.items()):
            if 0 < target[lines].mean() < 1:
                roc = Roc(scores[lines], target[lines])
                eer = eer_percent(scores[lines], target[lines], (left[lines], right[lines]), roc)
                tables["by_sex"].append(heading | {"sex": sex} | eer.columns("eer") | cost_columns(roc))
    for first, second in combinations(eers, 2):
        difference = eers[first] - eers[second]
        better = {-1: first, 1: second, 0: "cannot tell"}[difference.sign]
        heading = {"system": first, "minus": second, "condition": condition.name}
        tables["differences"].append(heading | difference.columns("eer_difference") | {"better": better})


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
        tables = defaultdict[str, list[Row]](list)
        for condition in conditions_of(exp, step.settings):
            if condition.trials.target is not None:
                measure(exp, condition, systems, tables)
        (output.work / STATE).mkdir(exist_ok=True)
        write_json(output.work / STATE / "curves.json", tables.pop("curves", []))
        for name, rows in tables.items():
            rows.sort(key=lambda row: systems.index(str(row["system"])))
            write_tsv(output.work / ("results.tsv" if name == "results" else f"tables/{name}.tsv"), rows)
        output.commit()
    if (exp / "results.tsv").exists():
        show(read_tsv(exp / "results.tsv"))
    else:
        step.say(f"the trials have no labels, so there are no error rates; the scores are in {exp / 'scores'}")


if __name__ == "__main__":
    run_step(10, "metrics", VERSION, main)
