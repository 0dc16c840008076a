#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 5: train the total-variability matrix on the 10 s cuts: accumulate in jobs, then sum and update.

That is the published extractor. The cross-fitted one differs in its last iteration, which counts frames at
--posterior-scale and keeps its accumulators apart by fold. Leaving a fold's share out of the M-step gives an extractor
that has not seen that fold's speakers, and a centre for their statistics that has not either.
"""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.backend.sides import slices
from twinvox.data.cuts import TILE_SECONDS, TILES, Cut, pieces, spread
from twinvox.io import ark
from twinvox.io.shards import Table
from twinvox.ivector.stats import batches
from twinvox.ivector.total_variability import (
    Accumulators,
    PrincipalAxes,
    TotalVariability,
    centre_without,
    initial_loadings,
)
from twinvox.ivector.ubm import Ubm
from twinvox.recipe.cut_tables import AlignedFrames, read_cuts
from twinvox.recipe.data_folder import read_sides
from twinvox.recipe.extraction.ivectors import TrainedIvectors
from twinvox.recipe.step import Step, run_step
from twinvox.threads import side_by_side
from twinvox.workflow.jobs import Job, Task, balance
from twinvox.workflow.output import Output

VERSION = 4
RUNS_PER_RANK, MOST_RUNS, LONGEST_RUN = 3, 1500, 6
RUNS_AT_ONCE, UPDATES_AT_ONCE = 32, 2
MOST_EXACT_TILES = 5000  # with few, the diagonal E-step from principal axes saves little, and is further off


def job(job: Job) -> list[tuple[int, str]]:
    """The E-step. Returns each fold that it met, with the name of its accumulators."""
    ubm, aligned, written = Ubm.load(ark.read_arrays(job.exp / "ubm/final.ark")), AlignedFrames(job.exp), []
    kind = PrincipalAxes if job.shard["diagonal"] else TotalVariability
    model = kind(ark.read_arrays(job.exp / job.shard["start"])["loadings"], len(ubm.weights), job.shard["scale"])
    for fold, run in groupby(job.counted(job.shard["cuts"]), key=lambda cut: cut[0]):
        total = Accumulators.zeros(ubm, model.rank)
        for stats in batches(ubm, (aligned.of([(TILES, name)]) for _, name in run)):
            model.accumulate(stats, total)
        written.append((fold, f"acc.{job.number}.{fold}.ark"))
        ark.write_arrays(job.scratch / written[-1][1], vars(total))
    return written


def accumulate(
    step: Step,
    output: Output,
    label: str,
    cuts: list[tuple[int, str]],
    start: Path,
    scale: float = 1.0,
    diagonal: bool = False,
) -> dict[int, list[Path]]:
    """`cuts` are pairs of a fold and a tile; `start` holds T. Returns the accumulators' files, by fold."""
    shared = {"start": start.relative_to(step.exp.folder), "scale": scale, "diagonal": diagonal}
    shards = [(len(run), {"cuts": run, **shared}) for run in balance(cuts, [1] * len(cuts), step.settings.nj)]
    (results,) = step.run([Task(output, shards, label)], f"train_extractor.{label}")
    written = sorted(item for result in results for item in result)
    return {fold: [output.scratch / name for _, name in own] for fold, own in groupby(written, lambda item: item[0])}


def sum_files(paths: Sequence[Path]) -> Accumulators:
    total = Accumulators(**ark.read_arrays(paths[0]))
    for path in paths[1:]:
        total.add(Accumulators(**ark.read_arrays(path)))
    return total


def write_extractor(path: Path, loadings: Array, scale: float = 1.0, **more: Array) -> None:
    ark.write_arrays(path, {"loadings": loadings, "precisions": np.array(scale), **more})


def training_tiles(step: Step) -> list[Cut]:
    posteriors = Table(step.exp / "ali", "post")
    tiles = [cut for cut in read_cuts(step.exp, "mfcc/train") if cut.set == TILES and cut.key in posteriors]
    return [tiles[index] for index in spread(len(tiles), step.settings.ivector_cuts)]


def first_loadings(step: Step, tiles: list[Cut]) -> Array:
    """From runs of one side's tiles: the longer a run, the more its statistics show the speaker and not the words."""
    rank, ubm = step.settings.ivector_dim, Ubm.load(ark.read_arrays(step.exp / "ubm/final.ark"))
    length = min(max(len(tiles) // (RUNS_PER_RANK * rank), 1), LONGEST_RUN)
    sides = ([cut.key for cut in own] for _, own in groupby(tiles, lambda cut: cut.side))
    runs = [[keys[i] for i in run] for keys in sides for run in pieces(len(keys), length * TILE_SECONDS, 1)]
    runs = [runs[index] for index in spread(len(runs), max(MOST_RUNS, RUNS_PER_RANK * rank))]
    aligned, shares = AlignedFrames(step.exp), [runs[share] for share in slices(len(runs), RUNS_AT_ONCE)]
    stats = side_by_side(lambda share: next(batches(ubm, map(aligned.of, share), len(share))), shares)
    return initial_loadings(ubm, stats, len(runs), rank)


def iterate(step: Step, output: Output, tiles: list[Cut], iterations: int) -> Path:
    """The file of T after so many of the published kind. It goes on from the last that a broken run finished."""
    cuts = [(0, cut.id) for cut in tiles]
    models = [output.scratch / f"{iteration}.ark" for iteration in range(iterations + 1)]
    if not any(model.exists() for model in models):
        write_extractor(models[0], first_loadings(step, tiles))
    for iteration in range(max(i for i, model in enumerate(models) if model.exists()), iterations):
        total = sum_files(accumulate(step, output, f"iter{iteration + 1}", cuts, models[iteration])[0])
        write_extractor(models[iteration + 1], total.update())
        with open(step.exp / "log/train_extractor.log", "a") as log:
            print(f"iteration {iteration + 1}: {total.totals[1] / total.totals[0]:.2f} a cut", file=log)
        models[iteration].unlink()
        del total
    return models[-1]


def train_published(step: Step, output: Output) -> None:
    model = iterate(step, output, training_tiles(step), step.settings.ivector_iters)
    (output.work / "final.ark").unlink(missing_ok=True)
    (output.work / "final.ark").hardlink_to(model)


def train_cross_fitted(step: Step, output: Output) -> None:
    scale, sides, tiles = step.settings.posterior_scale, read_sides(step.exp), training_tiles(step)
    start = iterate(step, output, tiles, step.settings.ivector_iters - 1)
    cuts = sorted((sides[cut.side].fold, cut.id) for cut in tiles)
    diagonal = step.settings.ivector_iters == 1 and len(tiles) > MOST_EXACT_TILES
    by_fold = accumulate(step, output, "folds", cuts, start, scale, diagonal)
    total = sum_files([path for paths in by_fold.values() for path in paths])
    rotation = total.rotation()  # the same for every fold, so that their i-vectors share their axes

    def update_without(fold: int | None) -> None:
        if fold is None:
            write_extractor(output.work / "final.ark", total.update(rotation), scale)
            return
        (rest := sum_files(by_fold[fold])).take_from(total)
        centre = centre_without(total.mean_offsets(), rest.mean_offsets())
        write_extractor(output.work / f"fold{fold}.ark", rest.update(rotation), scale, centre=centre)

    left_out = [] if "cross-fitting" in step.settings.without or len(by_fold) == 1 else list(by_fold)
    list(side_by_side(update_without, [None, *left_out], at_most=UPDATES_AT_ONCE))


def main(step: Step) -> None:
    settings, inputs, train = step.settings, ["ubm", "ali/train"], train_published
    made_with = settings.pick("ivector_dim", "ivector_iters", "ivector_cuts")
    if settings.ivector_training == "cross-fitted":
        inputs, train = [*inputs, "data/train/folds.key"], train_cross_fitted
        made_with |= settings.pick("posterior_scale") | {"by_fold": "cross-fitting" not in settings.without}
    if step.needs(output := step.output(step.plan.part(TrainedIvectors).total_variability, inputs, made_with)):
        train(step, output)
        output.commit()


if __name__ == "__main__":
    run_step(5, "total variability", VERSION, main, job)
