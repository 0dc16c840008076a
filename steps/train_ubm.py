#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 4: train the UBM on a sample of frames. The sample fits in memory, so one job with threads does it.
"""

from concurrent.futures import ThreadPoolExecutor
from math import ceil

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import TILES, spread
from twinvox.features.warping import lower_columns
from twinvox.io import ark
from twinvox.io.shards import Table, read_text_table
from twinvox.ivector import ubm_training as training
from twinvox.ivector.ubm import Ubm
from twinvox.ivector.ubm_training import Mapper
from twinvox.recipe.cut_tables import read_cuts
from twinvox.recipe.data_folder import read_sides
from twinvox.recipe.sizes import check_enough_speech
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.jobs import Job, Task

VERSION = 4
FRAMES_PER_TILE = 100  # the sample takes about this many from each tile that it visits


def sample_frames(job: Job) -> Array:
    feats, rng, keys = Table(job.exp / "feats", "feats"), np.random.default_rng(0), job.shard["keys"]
    share = ceil(job.shard["ubm_frames"] / len(keys))
    frames = np.vstack([(tile := feats[key])[rng.permutation(len(tile))[:share]] for key in keys])
    return frames[rng.permutation(len(frames))]


def grow(job: Job, frames: Array, iterations: int, mapper: Mapper) -> Ubm:
    """With so many at full size. It goes on from the last that a broken run finished."""
    checkpoint, gaussians = job.scratch / "checkpoint.ark", job.shard["num_gauss"]
    saved = ark.read_arrays(checkpoint) if checkpoint.exists() else {}
    done = int(saved.pop("iterations", 0))
    ubm = Ubm.load(saved) if saved else None
    for iteration, size in job.counted(enumerate(training.schedule(gaussians, iterations), 1)):
        if iteration > done:
            ubm, log_likelihood = training.iterate(ubm, frames, size, gaussians, mapper)
            print(f"iteration {iteration}: {size} Gaussians, {log_likelihood:.4f} a frame", flush=True)
            ark.write_arrays(checkpoint, ubm.save() | {"iterations": np.array(iteration)})
    assert ubm
    return ubm


def job(job: Job) -> None:
    frames, iterations = sample_frames(job), job.shard["ubm_iters"]
    with ThreadPoolExecutor(job.shard["threads"]) as pool:
        if cepstra := job.shard["align_ceps"]:
            columns = lower_columns(frames.shape[1], cepstra)
            narrow = grow(job, frames.take(columns, axis=1), iterations - 1, pool.map)
            full_size = training.split(narrow, job.shard["num_gauss"])  # which it has, unless --ubm-iters is 1
            ubm = training.widen(full_size, frames, columns, pool.map)
        else:
            ubm = grow(job, frames, iterations, pool.map)
    ark.write_arrays(job.work / "final.ark", ubm.save())


def main(step: Step) -> None:
    settings = step.settings.pick("num_gauss", "ubm_frames", "ubm_iters", "ubm_sample", "align_ceps")
    one_each = step.settings.ubm_sample == "one-per-speaker"
    output = step.output("ubm", ["feats/train", "data/train/sides.jsonl"] if one_each else ["feats/train"], settings)
    if not step.needs(output):
        return
    frames = read_text_table(step.exp / f"feats/{TILES}/utt2num_frames")
    check_enough_speech(sum(map(int, frames.values())), len(frames), step.settings)
    tiles = [cut for cut in read_cuts(step.exp, "mfcc/train") if cut.set == TILES and cut.id in frames]
    if one_each:
        chosen = set({side.speaker or side.local: side.id for side in read_sides(step.exp).values()}.values())
        tiles = [cut for cut in tiles if cut.side in chosen]
    keys = [tiles[index].key for index in spread(len(tiles), step.settings.ubm_frames // FRAMES_PER_TILE)]
    iterations = len(training.schedule(step.settings.num_gauss, step.settings.ubm_iters))
    step.run([Task(output, [(iterations, settings | {"keys": keys, "threads": step.threads})])], threads=step.threads)
    output.commit()


if __name__ == "__main__":
    run_step(4, "UBM", VERSION, main, job)
