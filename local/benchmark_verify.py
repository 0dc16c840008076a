#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Time `twinvox verify` on 10 s of speech from a cold start and through the API, and with `identify` in a large store.
"""

import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

import twinvox
from studies.measure import add_out_option, fresh_folder, run_quietly, show
from twinvox.data.embeddings import Embedding
from twinvox.errors import run_command
from twinvox.io.audio import Recording, write_wav
from twinvox.progress import progress_bar
from twinvox.recipe.tool import tool_parser
from twinvox.serving.model import Model
from twinvox.serving.records import open_records

RATE, REPEATS = 16000, 7
LENIENT = "--prior", 0.99999  # a rejection would end the command with status 1


def median_seconds(work: Callable[[], object]) -> str:
    """After one call that is not timed, which compiles the loops if they never ran on this machine."""
    return f"{statistics.median(timeit.repeat(work, number=1, repeat=1 + REPEATS)[1:]):.3f}"


def add_strangers(model: Model, store: Path, count: int, like: Embedding) -> None:
    """Random embeddings of the real size."""
    rng, spread = np.random.default_rng(0), (like.vector - model.centre).std()
    with open_records(store, model, write=True) as speakers, progress_bar("enrolling", count) as bar:
        for number in range(count):
            vector = rng.normal(model.centre, spread).astype(np.float32)
            levels = None if like.supervector is None else rng.integers(-20, 21, like.supervector.shape, np.int8)
            speakers.add(f"stranger {number}", [Embedding(vector, 30, levels)])
            bar.update()


def main() -> None:
    parser = tool_parser(__doc__, model="a model/ folder", audio="40 s or more of one speaker")
    parser.add_argument("--speakers", type=int, default=100_000, help="in the store, at up to 62 kB each [%(default)s]")
    add_out_option(parser)
    options = parser.parse_args()
    out, samples = fresh_folder(options.out, "verify"), Recording(options.audio, RATE).read(0, slice(0, 40 * RATE))
    enrolment, test, store = out / "enrol.wav", out / "test.wav", out / "speakers.db"
    write_wav(enrolment, [samples[: 30 * RATE]], RATE)
    write_wav(test, [samples[30 * RATE :]], RATE)

    def command(name: str, *words: object) -> str:
        return run_quietly(sys.executable, "-m", "twinvox", name, "--model", options.model, "--store", store, *words)

    command("enroll", "caller", enrolment)
    model = twinvox.load(options.model)
    enrolled = model.embed(enrolment)
    rows = [
        ["verify, cold", median_seconds(lambda: command("verify", "caller", test, *LENIENT))],
        ["verify, API", median_seconds(lambda: model.verify(enrolled, model.embed(test)))],
    ]
    add_strangers(model, store, options.speakers - 1, enrolled)
    rows.append(
        [
            f"verify among {options.speakers:,}, cold",
            median_seconds(lambda: command("verify", "caller", test, *LENIENT)),
        ]
    )
    rows.append(
        [f"identify among {options.speakers:,}, cold", median_seconds(lambda: command("identify", test, *LENIENT))]
    )
    print(command("identify", test, *LENIENT))
    store.unlink()
    show(out / "verify.tsv", ["", f"seconds, median of {REPEATS}"], rows)


if __name__ == "__main__":
    run_command(main)
