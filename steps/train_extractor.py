#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 5: train the total-variability matrix on the 10 s cuts: accumulate in jobs, then sum and update.

`best` gets one more iteration, with full covariances and its accumulators kept apart by fold. Leaving a fold's share
out of the M-step gives an extractor that has not seen that fold's speakers: cross-fitting.
"""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from twinvox.arrays import Array
from twinvox.data.cuts import TILE_SECONDS, pieces, spread
from twinvox.io import ark
from twinvox.ivector.total_variability import Accumulators, frame_precisions, initial_loadings
from twinvox.ivector.ubm import Ubm
from twinvox.recipe.data_folder import groups_of
from twinvox.recipe.layout import TILES
from twinvox.recipe.shards import Cut, Table, read_cuts
from twinvox.recipe.statistics import extractors_used, load_extractor, stream_stats
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.experiment import Output
from twinvox.workflow.files import read_rows
from twinvox.workflow.jobs import Job, Task, balance

RUNS_PER_RANK, MOST_RUNS, LONGEST_RUN = 3, 1500, 6


def job(job: Job) -> list[tuple[int, str]]:
    """The E-step. Returns each fold that it met, with the name of its accumulators."""
    ubm = Ubm(**ark.read_arrays(job.exp / "ubm/final.ark"))
    extractor, written = load_extractor(job.shard["extractor"], ubm), []
    for fold, run in groupby(job.counted(job.shard["cuts"]), key=lambda cut: cut[0]):
        total = Accumulators.zeros(ubm, extractor.rank)
        for stats in stream_stats(job.exp, ubm, ([(TILES, name)] for _, name in run)):
            extractor.accumulate(stats, total)
        written.append((fold, f"acc.{job.number}.{fold}.ark"))
        ark.write_arrays(job.scratch / written[-1][1], vars(total))
    return written


def accumulate(
    step: Step, output: Output, label: str, cuts: list[tuple[int, str]], extractor: list[Path]
) -> dict[int, list[Path]]:
    shards = [
        (len(run), {"cuts": run, "extractor": extractor}) for run in balance(cuts, [1] * len(cuts), step.settings.nj)
    ]
    (results,) = step.run([Task(output, shards, label)], f"train_extractor.{label}")
    written = sorted(item for result in results for item in result)
    return {fold: [output.scratch / name for _, name in own] for fold, own in groupby(written, lambda item: item[0])}


def summed(paths: Iterable[Path], total: Accumulators | None = None, sign: int = 1) -> Accumulators:
    for path in paths:
        part = Accumulators(**ark.read_arrays(path))
        if total:
            total.add(part, sign)
        total = total or Accumulators(*(array.copy() for array in vars(part).values()))
    assert total
    return total


def training_tiles(step: Step) -> list[Cut]:
    posteriors = Table(step.exp / "ali", "post")
    tiles = [cut for cut in read_cuts(step.exp, "train") if cut.set == TILES and cut.key in posteriors]
    return [tiles[index] for index in spread(len(tiles), step.settings.ivector_cuts)]


def first_loadings(step: Step, tiles: list[Cut]) -> Array:
    """From runs of one side's tiles: the longer a run, the more its statistics show the speaker and not the words."""
    rank, ubm = step.settings.ivector_dim, Ubm(**ark.read_arrays(step.exp / "ubm/final.ark"))
    length = min(max(len(tiles) // (RUNS_PER_RANK * rank), 1), LONGEST_RUN)
    sides = ([cut.key for cut in own] for _, own in groupby(tiles, lambda cut: cut.side))
    runs = [[keys[i] for i in run] for keys in sides for run in pieces(len(keys), length * TILE_SECONDS, 1)]
    runs = [runs[index] for index in spread(len(runs), max(MOST_RUNS, RUNS_PER_RANK * rank))]
    return initial_loadings(ubm, stream_stats(step.exp, ubm, runs), len(runs), rank)


def train_standard(step: Step, output: Output) -> None:
    settings, tiles = step.settings, training_tiles(step)
    cuts = [(0, cut.id) for cut in tiles]
    models = [output.scratch / f"{iteration}.ark" for iteration in range(settings.ivector_iters + 1)]
    if not any(model.exists() for model in models):
        ark.write_arrays(models[0], {"loadings": first_loadings(step, tiles)})
    for iteration in range(max(i for i, model in enumerate(models) if model.exists()), settings.ivector_iters):
        total = summed(accumulate(step, output, f"iter{iteration + 1}", cuts, [models[iteration]])[0])
        ark.write_arrays(models[iteration + 1], {"loadings": total.update()})
        with open(step.exp / "log/train_extractor.log", "a") as log:
            print(f"iteration {iteration + 1}: {total.totals[1] / total.totals[0]:.2f} a cut", file=log)
        models[iteration].unlink()
        del total
    (output.work / "final.ark").unlink(missing_ok=True)
    (output.work / "final.ark").hardlink_to(models[-1])


def train_best(step: Step, output: Output) -> None:
    settings = step.settings
    fold_of = {side["id"]: side["fold"] for side in read_rows(step.exp / "data/train/sides.jsonl")}
    covariances = ark.read_arrays(step.exp / "ubm/covariances.ark")["covariances"]
    precisions = frame_precisions(covariances, "full-covariance" not in settings.without, settings.posterior_scale)
    ark.write_arrays(output.work / "precisions.ark", {"precisions": precisions})
    cuts = sorted((fold_of[cut.side], cut.id) for cut in training_tiles(step))
    start = [step.exp / "extractor/standard/final.ark", output.work / "precisions.ark"]
    by_fold = accumulate(step, output, "best", cuts, start)
    total = summed(path for paths in by_fold.values() for path in paths)
    rotation = total.rotation()  # the same for every fold, so that their i-vectors share their axes
    ark.write_arrays(output.work / "final.ark", {"loadings": total.update(rotation)})
    for fold, paths in by_fold.items() if "cross-fitting" not in settings.without and len(by_fold) > 1 else ():
        ark.write_arrays(output.work / f"fold{fold}.ark", {"loadings": summed(paths, total, -1).update(rotation)})
        summed(paths, total)


def main(step: Step) -> None:
    settings = step.settings
    sizes = settings.pick("ivector_dim", "ivector_iters", "ivector_cuts")
    if step.needs(output := step.output("extractor/standard", ["ubm", "ali/train"], sizes)):
        train_standard(step, output)
        output.commit()
    if "best" in extractors_used(settings, "test" in groups_of(step.exp)):
        switched_off = sorted({"cross-fitting", "full-covariance"} & set(settings.without))
        inputs = ["extractor/standard", "data/train/folds.key"]
        output = step.output("extractor/best", inputs, settings.pick("posterior_scale") | {"without": switched_off})
        if step.needs(output):
            train_best(step, output)
            output.commit()


if __name__ == "__main__":
    run_step(5, "total variability", main, job)
