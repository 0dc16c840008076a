#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Is another extractor or setting better? Compare two finished experiments on the trials that they share.

Each difference is B minus A, with a 95% interval from the same resamples of the speakers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.errors import InputError, run_command
from twinvox.evaluation.pairing import shared_lines
from twinvox.evaluation.summary import Estimate, Row, eer_percent, min_dcf
from twinvox.groups import number
from twinvox.io.tsv import aligned, read_tsv, write_tsv
from twinvox.recipe.conditions import CAVEATS, Condition, conditions_of
from twinvox.recipe.configuration import resolve
from twinvox.recipe.layout import score_store
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.experiment import Experiment

ROOT = Path(__file__).resolve().parents[1]
MEASURES = {"eer": (eer_percent, "EER %", ".2f"), "min_dcf": (min_dcf, "minDCF", ".3f")}
BETTER = {1: "A", -1: "B", 0: "cannot tell"}


@dataclass(frozen=True)
class Finished:
    folder: Path
    conditions: dict[str, Condition]
    systems: list[str]

    @staticmethod
    def read(folder: Path) -> "Finished":
        exp = Experiment(folder.absolute())
        if not (exp.digest("results") and (exp / "results.tsv").exists()):
            raise InputError(
                f"{folder} has no current results.tsv. Give the --exp of a run that has ended, on labelled trials."
            )
        settings, _ = resolve(["--exp", str(folder), "--cmd", "utils/run.py"], ROOT)
        conditions = {condition.name: condition for condition in conditions_of(exp, settings)}
        return Finished(folder, conditions, list(dict.fromkeys(row["system"] for row in read_tsv(exp / "results.tsv"))))


@dataclass(frozen=True)
class Shared:
    """One condition's trials that are in both experiments."""

    condition: Condition  # A's
    lines: tuple[Array, Array]
    target: Array

    @property
    def speakers(self) -> tuple[Array, Array]:
        """Numbered afresh, so that only those in these trials are resampled."""
        both = np.array(self.condition.people.of_trials(self.condition.trials))[:, self.lines[0]]
        enrolled, tested = number(both.ravel()).reshape(both.shape)
        return enrolled, tested


@dataclass(frozen=True)
class Comparison:
    systems: tuple[str, str]
    shared: Shared
    measure: str
    a: Estimate
    b: Estimate

    @property
    def row(self) -> Row:
        difference = self.b - self.a
        row = Row(system_a=self.systems[0], system_b=self.systems[1], condition=self.shared.condition.name)
        row |= Row(trials=len(self.shared.target), measure=self.measure)
        row |= Row(a=round(self.a.value, 4), b=round(self.b.value, 4))
        return row | difference.columns("difference") | {"better": BETTER[difference.sign]}

    @property
    def cells(self) -> list[str]:
        form, difference = MEASURES[self.measure][2], self.b - self.a
        figures = [format(figure, form) for figure in (self.a.value, self.b.value, difference)]
        return [" / ".join(dict.fromkeys(self.systems)), self.shared.condition.name, *figures, BETTER[difference.sign]]


def shared_conditions(a: Finished, b: Finished) -> Iterator[Shared]:
    for name in (name for name in a.conditions if name in b.conditions):
        first, second = a.conditions[name].trials, b.conditions[name].trials
        assert first.target is not None
        assert second.target is not None
        lines = shared_lines(first, second)
        target = first.target[lines[0]]
        if len(disputed := lines[0][target != second.target[lines[1]]]):
            trial = f"{first.models[first.model[disputed[0]]]} {first.tests[first.test[disputed[0]]]}"
            raise InputError(f"'{trial}' is a target in only one of {a.folder} and {b.folder}. Run both on one list.")
        if target.any() and not target.all():
            yield Shared(a.conditions[name], lines, target)


def pairs_of_systems(a: Finished, b: Finished, asked: list[tuple[str, str]]) -> list[tuple[str, str]]:
    pairs = asked or [(name, name) for name in a.systems if name in b.systems]
    if not pairs or any(first not in a.systems or second not in b.systems for first, second in pairs):
        held = ", and ".join(f"{own.folder} has {' '.join(own.systems)}" for own in (a, b))
        raise InputError(f"{held}. Name one system of each with --pair.")
    return pairs


def compare(a: Finished, b: Finished, systems: tuple[str, str], shared: Shared) -> Iterator[Comparison]:
    sides, speakers = zip((a, b), systems, shared.lines, strict=True), shared.speakers
    scores = [np.load(score_store(own.folder, system, shared.condition.name))[lines] for own, system, lines in sides]
    for name, (measure, _, _) in MEASURES.items():
        yield Comparison(systems, shared, name, *(measure(own, shared.target, speakers) for own in scores))


def show(comparisons: list[Comparison]) -> None:
    for name, (_, title, _) in MEASURES.items():
        rows = [own.cells for own in comparisons if own.measure == name]
        print("", aligned([[title, "tests", "A", "B", "B minus A (95% interval)", "better"], *rows]), sep="\n")


def main() -> None:
    parser = tool_parser(__doc__, exp_a="a run's --exp", exp_b="another's; or the same, with --pair")
    parser.add_argument(
        "--pair", nargs=2, action="append", default=[], metavar=("SYSTEM_A", "SYSTEM_B"),
        help="compare these two; may be repeated [each system with itself]",
    )  # fmt: skip
    parser.add_argument("--tsv", type=Path, help="write the figures here too")
    options = parser.parse_args()
    a, b = Finished.read(options.exp_a), Finished.read(options.exp_b)
    pairs = pairs_of_systems(a, b, list(map(tuple, options.pair)))
    if not (conditions := list(shared_conditions(a, b))):
        raise InputError(
            f"{a.folder} and {b.folder} do not share both target and non-target trials at any duration. "
            "Run both with the same --enroll, --test, --trials and --test-durations."
        )
    print(f"A is {a.folder}, and B is {b.folder}{CAVEATS[conditions[0].condition.kind]}.")
    print("Shared trials: " + ", ".join(f"{len(own.target):,} at {own.condition.name}" for own in conditions) + ".")
    comparisons = [found for pair in pairs for shared in conditions for found in compare(a, b, pair, shared)]
    show(comparisons)
    if options.tsv:
        write_tsv(options.tsv, [own.row for own in comparisons])


if __name__ == "__main__":
    run_command(main)
