#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

On synthetic vectors: every system on VoxCeleb 2's shape, linking among many calls, and long enrolments.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import twinvox
from studies.linkage import linkage_among
from studies.measure import add_out_option, fresh_folder, show
from synthetic.conversations import World
from twinvox.backend.samples import long_and_short, trusted_tiles
from twinvox.data.from_arrays import training_set
from twinvox.errors import run_command
from twinvox.recipe.tool import tool_parser
from twinvox.systems import SYSTEMS

SPEAKERS, RECORDINGS = 5994, 24
LONG, SHORT = 60, 10  # seconds; each recording has a vector of each
SIDES, ENROLMENTS = (1000, 10_000, 100_000), (100, 1000, 10_000)
WORLD = World.draw(0)


def systems() -> Iterator[list[object]]:
    """Those that need local labels get each recording as a new speaker, for half or all of the speakers."""
    recordings = np.arange(SPEAKERS * RECORDINGS).repeat(2)
    sample = WORLD.speak(recordings // RECORDINGS, recordings, np.random.default_rng(0))
    seconds, (enrol, test) = np.tile([LONG, SHORT], len(recordings) // 2), WORLD.trials(500, 1)
    for name, system in SYSTEMS.items():
        local = sample.speakers < {"plda-local": SPEAKERS, "plda-pooled": SPEAKERS // 2}.get(name, 0)
        durations = np.where(local, LONG, seconds)  # a local label needs two long vectors
        given = sample.vectors, sample.speakers, durations, sample.conversations, local
        started = time.perf_counter()
        backend = twinvox.fit(
            name, *given[:2], seconds=durations, conversations=recordings, local=local, calibrated=True
        )
        took = time.perf_counter() - started
        view = system.view(training_set(*given))
        used = long_and_short(view) if system.transformed else trusted_tiles(view) if system.is_tuned else view
        scores = backend.score(enrol.vectors, test.vectors, enrol_seconds=LONG, test_seconds=SHORT)
        eer = twinvox.metrics(scores, enrol.speakers[:, None] == test.speakers).eer
        yield [name, len(np.unique(used.labels.conversation // RECORDINGS)), f"{took:.0f}", f"{eer:.2f}"]


def linking() -> Iterator[list[object]]:
    for sides in SIDES:
        started = time.perf_counter()
        recall, precision = linkage_among(sides, WORLD)
        yield [sides, f"{recall:.3f}", f"{precision:.3f}", f"{time.perf_counter() - started:.1f}"]


def enrolling(out: Path) -> Iterator[list[object]]:
    archive, rng = WORLD.archive(500, 1, 0), np.random.default_rng(0)
    twinvox.fit("plda", archive.vectors, archive.speakers, calibrated=True).save(out / "model")
    model = twinvox.load(out / "model")
    for count in ENROLMENTS:
        voice = 4 * WORLD.trials(1, 1)[0].vectors[0]  # so plain a voice that no recording of it is refused
        recordings = [model.embed_vector(voice + own, SHORT) for own in 2 * rng.standard_normal((count, len(voice)))]
        started = time.perf_counter()
        added = twinvox.Store(out / f"{count}.db", model).enroll("one", recordings)
        yield [added, f"{time.perf_counter() - started:.2f}"]


def main() -> None:
    parser = tool_parser(__doc__)
    add_out_option(parser)
    out = fresh_folder(parser.parse_args().out, "speakers")
    show(out / "enrolling.tsv", ["recordings of one speaker", "seconds"], list(enrolling(out)))
    show(out / "linking.tsv", ["call sides", "recall", "precision", "seconds"], list(linking()))
    show(out / "systems.tsv", ["system", "speakers trained on", "seconds", "EER %"], list(systems()))


if __name__ == "__main__":
    run_command(main)
