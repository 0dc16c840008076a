#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

The experiments of the local paper (Zhao et al., arXiv 1609.08433), on the i-vectors of a finished run.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from studies.bench import Bench
from studies.claims import Claim, run_study
from studies.paper_sizes import PUBLISHED, RANKINGS
from studies.recurrence import label_study
from synthetic.conversations import World
from twinvox.arrays import Array
from twinvox.data.cuts import condition_name
from twinvox.data.training import UNLABELLED, Training
from twinvox.errors import InputError
from twinvox.evaluation import plots
from twinvox.evaluation.report import Section
from twinvox.evaluation.summary import Estimate, Row
from twinvox.io.tsv import write_tsv
from twinvox.recipe.step import Step, run_step
from twinvox.systems import SYSTEMS
from twinvox.systems.labelling import by_linked_labels

VERSION = 2
SHARES, CURVE_SHARES, DRAWS = (0, 0.125, 0.25, 0.5, 1), (0, 0.25, 1), 5
RECURRING = (0, 0.1, 0.25, 0.5, 0.75, 1)


class Sets:
    """The Local set, and a Global set for each domain, with no speaker in common."""

    def __init__(self, bench: Bench) -> None:
        self._bench, training = bench, bench.training(bench.settings.short_duration)
        labels = training.labels
        has_global, has_local = labels.speaker != UNLABELLED, labels.local != UNLABELLED
        both = np.random.default_rng(0).permutation(np.unique(labels.speaker[has_global & has_local]))
        # Speakers with both kinds of label are shared out between the two sets.
        self.local = has_local & ~np.isin(labels.speaker, both[: len(both) // 2])
        near = np.isin(labels.corpus, labels.corpus[self.local])
        domains = {"same domain": has_global & ~self.local & near, "other domain": has_global & ~self.local & ~near}
        self.domains = {name: rows for name, rows in domains.items() if rows.any()}
        if not self.local.any() or not self.domains:
            raise InputError("the local paper compares two kinds of labels. Give both --train and --local-train.")
        # The paper's training utterances are short ones, so here those train the transforms and the one branch.
        self._usable = labels.short if labels.short.any() else labels.long
        speakers = np.where(self.local, labels.pooled, labels.speaker)
        self._all = Training(training.embeddings, replace(labels, long=self._usable), speakers)
        self.eer = functools.cache(self._eer)

    def count(self, rows: Array, share: float) -> int:
        total = len(np.unique(self._all.speakers[rows & self._usable]))
        return min(total, max(2, round(share * total))) if share else 0

    def _draw(self, rows: Array, share: float, seed: int) -> Array:
        classes, usable = self._all.speakers, rows & self._usable
        return usable & np.isin(
            classes, np.random.default_rng(seed).permutation(np.unique(classes[usable]))[: self.count(rows, share)]
        )

    def _eer(
        self, domain: str, global_share: float, local_share: float, seconds: float, name: str = "plda"
    ) -> Estimate:
        """The mean over several draws of the speakers, unless all are used."""
        system, estimates = (
            replace(SYSTEMS[name], labelling=by_linked_labels),
            [],
        )  # the labels as this class has set them
        for seed in range(1 if {global_share, local_share} <= {0, 1} else DRAWS):
            rows = self._draw(self.domains[domain], global_share, seed) | self._draw(self.local, local_share, seed)
            scorer = system.fit(self._all.take(rows), self._bench.options)
            estimates.append(self._bench.eers(scorer, [seconds])[seconds])
        return Estimate.mean(estimates)

    def table_three(self, domain: str, seconds: float) -> dict[str, Estimate]:
        plda = {"GT": (1, 0), "LT": (0, 1), "Pool": (1, 1)}
        return {"cosine": self.eer(domain, 0, 1, seconds, "cosine")} | {
            n: self.eer(domain, *shares, seconds) for n, shares in plda.items()
        }


def speech_claims(sets: Sets, seconds: float) -> Iterator[Claim]:
    def beats(winner: str, loser: str, domain: str, suffix: str) -> Claim:
        eers = sets.table_three(domain, seconds)
        return Claim(
            f"{winner} beats {loser}{suffix}",
            f"{PUBLISHED[loser] - PUBLISHED[winner]:.2f} points",
            eers[loser] - eers[winner],
        )

    first = next(iter(sets.domains))
    yield beats("LT", "cosine", first, "")
    yield Claim(
        "LT improves with more local labels",
        "Figure 2",
        sets.eer(first, 0, 0.25, seconds) - sets.eer(first, 0, 1, seconds),
    )
    for domain in sets.domains:
        for pair in RANKINGS[1:]:
            yield beats(*pair, domain, f", with Global from the {domain}")
        weak, strong = (
            sets.eer(domain, share, 0, seconds) - sets.eer(domain, share, 1, seconds) for share in (0.25, 1)
        )
        yield Claim(f"Pooling helps a small Global set from the {domain}", "Figure 2, 200 speakers", weak)
        yield Claim(f"It helps a large one from the {domain} less", "Figure 2, 3,000 speakers", weak - strong)


def size_figure(sets: Sets, number: int, seconds: float, tables: Path) -> Section:
    """Figure 2 varies the local speakers, for a few sizes of the Global set; Figure 3 the reverse."""
    across, by = ("local", "global") if number == 2 else ("global", "local")
    (figure, axes), rows = plots.panels(len(sets.domains), width=4.8), list[Row]()
    for panel, (domain, members) in zip(axes, sets.domains.items(), strict=True):
        own: list[Row] = []
        for shares in ({by: fixed, across: varied} for fixed in CURVE_SHARES for varied in SHARES if fixed or varied):
            counts = {"global": sets.count(members, shares["global"]), "local": sets.count(sets.local, shares["local"])}
            eer = sets.eer(domain, shares["global"], shares["local"], seconds)
            own.append({"global_set": domain, **counts, "curve": f"{counts[by]} {by}"} | eer.columns("eer"))
        plots.eer_lines(panel, own, across, "curve", sorted(plots.distinct(own, across)))
        panel.set(title=f"Global from the {domain}", xlabel=f"{across} speakers")
        rows += own
    write_tsv(tables / f"figure{number}.tsv", rows)
    note = f"{condition_name(seconds)} tests. A point with part of a set is the mean of {DRAWS} draws of its speakers."
    return Section(f"Figure {number}", [note], figure, name=f"figure{number}")


def recurrence(tables: Path) -> tuple[list[Claim], Section]:
    results = {share: label_study(World.draw(0), share) for share in RECURRING}
    rows = [
        {"recurring": f"{share:.0%}", "system": name} | eer.columns("eer")
        for share, own in results.items()
        for name, eer in own.items()
    ]
    write_tsv(tables / "recurrence.tsv", rows)
    figure, (panel,) = plots.panels(1, width=6)
    plots.eer_lines(panel, rows, "recurring", "system", plots.distinct(rows, "recurring"))
    panel.set_xlabel("share of call sides whose speaker recurs")
    claim = Claim(
        "Recurring speakers are why LT loses to GT (synthetic, half the sides recur)",
        "conjectured",
        results[0.5]["LT"] - results[0.5]["GT"],
    )
    note = "Synthetic vectors: 500 calls, each with its own channel offset; a recurring speaker is in five of them."
    return [claim], Section("As more speakers recur", [note], figure, name="recurrence")


def study(bench: Bench, tables: Path) -> tuple[list[Claim], list[Section]]:
    sets, durations = Sets(bench), sorted(bench.settings.test_durations)
    cells = {(domain, seconds): sets.table_three(domain, seconds) for domain in sets.domains for seconds in durations}
    rows = [
        {"global_set": domain, "system": name, "condition": condition_name(seconds)} | eer.columns("eer")
        for (domain, seconds), own in cells.items()
        for name, eer in own.items()
    ]
    write_tsv(tables / "table3.tsv", rows)
    shown = [
        {"Global set": domain, "system": name} | {condition_name(s): str(cells[domain, s][name]) for s in durations}
        for domain in sets.domains
        for name in PUBLISHED
    ]
    sizes = ", ".join(f"{sets.count(rows, 1)} from the {domain}" for domain, rows in sets.domains.items())
    note = f"EER in %. The Local set has {sets.count(sets.local, 1)} local labels. Global speakers: {sizes}."
    synthetic_claims, synthetic = recurrence(tables)
    sections = [
        Section("Table III", [note], rows=shown),
        *(size_figure(sets, n, durations[0], tables) for n in (2, 3)),
        synthetic,
    ]
    return [*speech_claims(sets, durations[0]), *synthetic_claims], sections


def main(step: Step) -> None:
    run_study(step, "Local-label PLDA: the paper's claims", study)


if __name__ == "__main__":
    run_step(10, "the local paper's experiments", VERSION, main)
