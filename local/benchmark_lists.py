#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0's time and memory on lists of VoxCeleb 2's shape, and how soon a list past the limit is refused.

Each utterance is a file of its own, with a tenth of a second of noise: 5 GB in all, which are removed afterwards.
"""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from studies.measure import ROOT, Measured, add_out_option, fresh_folder, measure, show
from twinvox import limits
from twinvox.errors import InputError, run_command
from twinvox.io import ark
from twinvox.io.audio import write_wav
from twinvox.progress import counted
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import write_lines

RATE, SAMPLES, DIMENSIONS = 16000, 1600, 256
CLIPS_A_VIDEO, VIDEOS_A_SPEAKER = 8, 23
FEW = 2000  # so many utterances show what the program takes by itself
SMALL_MODEL = "--num-gauss", 16, "--ivector-dim", 10  # or stage 0 would refuse so little speech
FORMS = {"files": SMALL_MODEL, "commands": SMALL_MODEL, "vectors": ("--vectors", "xvector.scp")}


def clips(count: int) -> Iterator[str]:
    """As VoxCeleb names them: speaker/video/clip."""
    for number in range(count):
        video, clip = divmod(number, CLIPS_A_VIDEO)
        yield f"id{video // VIDEOS_A_SPEAKER:05d}/{video:011d}/{clip:05d}"


def write_contents(folder: Path, count: int) -> list[str]:
    """Returns the place of each clip's vector."""
    rng, places = np.random.default_rng(0), []
    folder.mkdir()
    with ark.ArkWriter(folder / "xvector.ark") as archive:
        for clip in counted(list(clips(count)), "writing the files"):
            (path := folder / f"{clip}.wav").parent.mkdir(parents=True, exist_ok=True)
            write_wav(path, [0.1 * rng.standard_normal(SAMPLES)], RATE)
            places.append(f"{folder}/{archive.write(clip, rng.standard_normal(DIMENSIONS, np.float32))}")
    return places


def write_lists(folder: Path, count: int, entry: Callable[[int, str], str], table: str) -> None:
    folder.mkdir()
    write_lines(folder / "utt2spk", (f"{clip.replace('/', '-')} {clip.partition('/')[0]}" for clip in clips(count)))
    write_lines(folder / table, (f"{clip.replace('/', '-')} {entry(n, clip)}" for n, clip in enumerate(clips(count))))


def seconds_to_refuse(folder: Path) -> float:
    write_lists(folder, limits.LIST_LINES + 1, lambda _, clip: f"{clip}.wav", "wav.scp")
    started = time.perf_counter()
    result = subprocess.run(
        [ROOT / "run.sh", "--train", folder, "--exp", folder / "exp"], capture_output=True, text=True
    )
    if f"more than {limits.LIST_LINES:,} lines" not in result.stderr:
        raise InputError(f"{folder} was not refused for its length.")
    return time.perf_counter() - started


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("--utterances", type=int, default=1_100_000, help="[%(default)s]")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS), help="of the lists' entries [all]")
    add_out_option(parser)
    options = parser.parse_args()
    out = fresh_folder(options.out, "lists")
    (work := out / "work").mkdir()
    places = write_contents(contents := work / "contents", options.utterances)
    entries: dict[str, Callable[[int, str], str]] = {
        "files": lambda _, clip: f"{contents}/{clip}.wav",
        "commands": lambda _, clip: f"cat {contents}/{clip}.wav |",
        "vectors": lambda number, _: places[number],
    }

    def stage_0(form: str, count: int) -> Measured:
        print(f"stage 0 on {count:,} {form}...", flush=True)
        folder = work / f"{form}-{count}"
        write_lists(folder, count, entries[form], "xvector.scp" if form == "vectors" else "wav.scp")
        words = ["--train", folder, *FORMS[form], "--stop-stage", 0, "--exp", folder / "exp"]
        return measure([ROOT / "run.sh", *words], out / f"{folder.name}.log")

    rows = []
    for form in options.forms:
        few, many = stage_0(form, FEW), stage_0(form, options.utterances)
        each = (many.gibibytes - few.gibibytes) * 2**30 / (options.utterances - FEW)
        rows.append([form, f"{many.seconds:.0f}", f"{many.gibibytes:.2f}", f"{each:.0f}"])
    show(out / "lists.tsv", ["entries", "seconds", "peak GiB", "bytes an utterance"], rows)
    print(f"a list of {limits.LIST_LINES + 1:,} lines is refused in {seconds_to_refuse(work / 'long'):.1f} s")
    shutil.rmtree(work)


if __name__ == "__main__":
    run_command(main)
