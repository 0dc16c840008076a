#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

The experiments of the twin paper (Ma et al., Interspeech 2016), on the i-vectors of a finished run.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from studies import durations
from studies.bench import Bench
from studies.claims import Claim, run_study
from twinvox.backend.transforms import Transform, length_norm
from twinvox.data.cuts import WHOLE, condition_name
from twinvox.data.training import Training
from twinvox.errors import InputError, UnsupportedError
from twinvox.evaluation import plots
from twinvox.evaluation.report import Section
from twinvox.evaluation.summary import Estimate, mean_over_speakers
from twinvox.io.tsv import write_tsv
from twinvox.recipe.step import Step, run_step
from twinvox.systems import SYSTEMS

VERSION = 2
MATCH_NEEDED = 0.75
SATURATED = 0.99  # such a coefficient on long vectors alone means that the mixture has only learnt its sample
PUBLISHED = {  # Table 1, EER % by training cuts, for tests of 10, 5 and 3 s
    "standard": {
        3: (12.21, 15.48, 20.35),
        5: (11.05, 13.95, 18.60),
        10: (8.14, 13.15, 17.27),
        15: (6.93, 12.21, 16.86),
        20: (6.40, 13.37, 17.55),
        30: (5.81, 12.21, 18.02),
        WHOLE: (6.40, 12.89, 18.60),
    },
    "twin": {
        3: (9.78, 13.37, 18.02),
        5: (8.52, 12.79, 16.28),
        10: (6.98, 11.80, 15.70),
        15: (6.85, 11.86, 16.28),
        20: (6.98, 12.79, 16.77),
        30: (6.51, 12.21, 17.82),
        WHOLE: (6.40, 12.89, 18.60),
    },
}
Cell = tuple[str, float]  # a model, and the duration of its training cuts
Table = dict[float, dict[Cell, Estimate]]  # by test duration


def _linear_transform(bench: Bench) -> tuple[Transform, Training]:
    twin, linear_only = SYSTEMS["twin"], replace(bench.options.transforms, radial=False, length_norm=False)
    try:
        training = twin.view(bench.training(bench.settings.short_duration))
        if not training.labels.short.any():
            raise UnsupportedError("it needs short cuts (with --vectors, in utt2dur)")
        return twin.fit_transform(training, replace(bench.options, transforms=linear_only)), training
    except UnsupportedError as error:
        raise InputError(f"the twin model cannot be trained: {error}.") from None


def length_analysis(bench: Bench, transform: Transform) -> tuple[list[Claim], dict[str, Estimate], Figure]:
    """On the evaluation speakers: being fitted to the long training vectors, the transforms shorten just those."""
    settings = bench.settings
    seconds = min(settings.test_durations, key=lambda own: abs(own - settings.short_duration))
    vectors, short, speakers = bench.unseen(seconds)
    lengths = np.linalg.norm(transform(vectors), axis=1)
    long_length, short_length = (mean_over_speakers(lengths, speakers, kind) for kind in (~short, short))
    gap = short_length - long_length if short_length.value > long_length.value else long_length - short_length
    figure, (panel,) = plots.panels(1, width=5.5)
    for kind, name, colour in ((~short, "enrolments", 0), (short, f"{condition_name(seconds)} tests", 3)):
        span = lengths.min(), lengths.max()
        panel.hist(lengths[kind], 50, range=span, density=True, alpha=0.55, color=plots.COLOURS[colour], label=name)
    panel.set(xlabel="length after LDA, WCCN and whitening", ylabel="density")
    panel.legend()
    claim = Claim("Long and short i-vectors of unseen speakers differ in length", "Figure 1", gap, "apart")
    return [claim], {"length of long vectors": long_length, "length of short vectors": short_length}, figure


def partition_analysis(training: Training, transform: Transform) -> tuple[list[Claim], dict[str, Estimate]]:
    """On the training vectors, as only they are enough for two full covariances."""
    directions, short, speakers = length_norm(transform(training.vectors)), training.labels.short, training.speakers
    both, control_terms = durations.memberships(directions), np.zeros(len(short))
    control_terms[~short] = durations.partition_terms(durations.memberships(directions[~short]))
    coefficient = mean_over_speakers(durations.partition_terms(both), speakers, np.ones(len(short), bool))
    control, matched = mean_over_speakers(control_terms, speakers, ~short), durations.matches(both, short)
    share = Estimate.mean([mean_over_speakers(matched, speakers, kind) for kind in (short, ~short)])
    has_room = control.value < SATURATED
    claims = [
        Claim(
            "The partition coefficient shows more clustering than long vectors alone do",
            "0.837, with no control",
            coefficient - control,
            "above the control",
            has_room,
        ),
        Claim(
            "Its two clusters are the long and the short vectors",
            "assumed",
            share - Estimate(MATCH_NEEDED, np.full(1, MATCH_NEEDED)),
            f"beyond a {MATCH_NEEDED} match",
            has_room or share.value > MATCH_NEEDED,
        ),
    ]
    names = "partition coefficient", "the same on long vectors alone", "share in the component of their kind"
    return claims, dict(zip(names, (coefficient, control, share), strict=True))


def duration_analysis(bench: Bench, tables: Path) -> tuple[list[Claim], list[Section]]:
    transform, training = _linear_transform(bench)
    of_lengths, lengths, figure = length_analysis(bench, transform)
    of_clusters, clusters = partition_analysis(training, transform)
    figures = lengths | clusters
    write_tsv(tables / "durations.tsv", [{"figure": name} | value.columns("value") for name, value in figures.items()])
    rows = [{"figure": name, "value": str(value)} for name, value in figures.items()]
    return of_lengths + of_clusters, [Section("Figure 1 and the partition coefficient", [], figure, rows, "lengths")]


def table_one(bench: Bench) -> Table:
    settings = bench.settings
    table: Table = {seconds: {} for seconds in settings.test_durations}
    for cuts in sorted({settings.short_duration, *(() if settings.vectors else settings.extra_durations), WHOLE}):
        training = bench.training(cuts)
        # The twin's last row is standard PLDA: giving both branches the same vectors would count them twice.
        for model, name in (("standard", "plda-short"), ("twin", "twin")):
            with suppress(UnsupportedError):
                scorer = SYSTEMS["plda" if cuts == WHOLE else name].fit(training, bench.options)
                for seconds, eer in bench.eers(scorer, settings.test_durations).items():
                    table[seconds][model, cuts] = eer
    return table


def table_claims(table: Table) -> Iterator[Claim]:
    for column, seconds in ((1, 5.0), (2, 3.0)):
        ours = table.get(seconds, {})
        theirs = {(model, cuts): eers[column] for model, rows in PUBLISHED.items() for cuts, eers in rows.items()}
        best = min((cell for cell in ours if cell[0] == "standard"), key=lambda cell: ours[cell].value, default=("", 0))
        comparisons: list[tuple[str, Cell, Cell, Cell]] = [  # the winner, our loser and the paper's loser
            (
                "Standard PLDA is better trained on 15 s cuts than on whole utterances",
                ("standard", 15),
                ("standard", WHOLE),
                ("standard", WHOLE),
            ),
            ("The twin beats PLDA trained on whole utterances", ("twin", 10), ("standard", WHOLE), ("standard", WHOLE)),
            ("The twin beats the best standard PLDA", ("twin", 10), best, ("standard", 15)),
            (
                "The twin beats standard PLDA trained on the same 10 s cuts",
                ("twin", 10),
                ("standard", 10),
                ("standard", 10),
            ),
            ("The twin is better trained on 10 s cuts than on 3 s cuts", ("twin", 10), ("twin", 3), ("twin", 3)),
        ]
        for text, winner, loser, their_loser in comparisons:
            if winner in ours and loser in ours:
                gain, their_gain = ours[loser] - ours[winner], theirs[their_loser] - theirs[winner]
                published = f"{their_gain:.2f} points, {their_gain / theirs[their_loser]:.1%}"
                yield Claim(
                    f"{text}, at {seconds:g} s",
                    published,
                    gain,
                    f"points, {gain.value / max(ours[loser].value, 1e-9):.1%}",
                )


def study(bench: Bench, tables: Path) -> tuple[list[Claim], list[Section]]:
    claims, sections = duration_analysis(bench, tables)
    table = table_one(bench)
    cells = [
        (condition_name(seconds), model, condition_name(cuts), eer)
        for seconds, own in table.items()
        for (model, cuts), eer in own.items()
    ]
    rows = [
        {"condition": test, "model": model, "training_cuts": cuts} | eer.columns("eer")
        for test, model, cuts, eer in cells
    ]
    write_tsv(tables / "table1.tsv", rows)
    order, (figure, axes) = plots.distinct(rows, "training_cuts"), plots.panels(len(table))
    for panel, test in zip(axes, plots.distinct(rows, "condition"), strict=True):
        plots.eer_lines(panel, [row for row in rows if row["condition"] == test], "training_cuts", "model", order)
        panel.set(title=f"{test} tests", xlabel="PLDA's training cuts")
    shown = [
        {"training cuts": name}
        | {
            f"{model} {test}": f"{eer.value:.2f}"
            for test, model, cuts, eer in sorted(cells, key=lambda cell: cell[1])
            if cuts == name
        }
        for name in order
    ]
    note = "EER in %. The best standard model is picked on these same trials, as in the paper, which favours it."
    return [*claims, *table_claims(table)], [Section("Table 1", [note], figure, shown, "table1"), *sections]


def main(step: Step) -> None:
    run_study(step, "Twin-model PLDA: the paper's claims", study)


if __name__ == "__main__":
    run_step(10, "the twin paper's experiments", VERSION, main)
