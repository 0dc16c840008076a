#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Diarize a folder that holds audio/ and reference.rttm, and print errors, time and memory.

senko: python3 -m venv DIR && DIR/bin/pip install --no-binary senko senko==0.2.2   # its wheel needs AVX-512
"""

import re
import resource
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

import twinvox
from studies.measure import ROOT, add_out_option, fresh_folder, measure, show
from twinvox.arrays import Array
from twinvox.data.importing.files import Skipped, find_audio
from twinvox.diarization.borders import NOBODY
from twinvox.diarization.clustering import MERGING, cluster, reassigned, seed_labels
from twinvox.diarization.hearing import Hearing
from twinvox.diarization.named_turns import Diarization
from twinvox.diarization.timeline import Timeline, lay_out
from twinvox.diarization.windows import Windows
from twinvox.errors import run_command
from twinvox.evaluation.turn_errors import TurnErrors, turn_errors
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.io.audio import Recording, write_wav
from twinvox.io.rttm import Turn, read_rttm
from twinvox.progress import counted
from twinvox.recipe.tool import tool_parser

Turns = Mapping[str, Sequence[Turn]]
ERROR_COLUMNS = ["DER %", "missed", "false alarm", "confused", "JER %", "right count"]
VBX_ALONE_SCALE = 4.0  # the F_B with which VBx itself best counted training readers
LONG_MINUTES = (12, 120)


def errors_of(true: Turns, found: Turns) -> list[str]:
    total = sum((turn_errors(true[name], found.get(name, [])) for name in true), TurnErrors())
    counts = (len({t.speaker for t in true[name]}) == len({t.speaker for t in found.get(name, [])}) for name in true)
    shares = total.der, *np.divide([total.missed, total.false_alarm, total.confused], total.speech), total.jer
    return [*(f"{100 * share:.2f}" for share in shares), f"{sum(counts)} of {len(true)}"]


def children_cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(command: Sequence[object], log: Path) -> tuple[Turns, list[str]]:
    """From a cold start, with the loading of its models."""
    print(f"{log.stem}...", flush=True)
    before, measured = children_cpu_seconds(), measure(command, log)
    lines = re.findall("SPEAKER .*\n", log.read_text())  # a progress bar may have begun the line
    (rttm := log.with_suffix(".rttm")).write_text("".join(lines))
    costs = [f"{measured.seconds:.1f}", f"{children_cpu_seconds() - before:.1f}", f"{measured.gibibytes:.2f}"]
    return read_rttm([rttm]), costs


def samples_of(file: Path) -> Array:
    return Recording(file, WIDE_RATE).read(0, slice(None))


def wide_copies(files: Sequence[Path], folder: Path) -> list[Path]:
    """senko takes nothing else. The copying is not timed."""
    folder.mkdir()
    for file in files:
        write_wav(folder / f"{file.stem}.wav", [samples_of(file)], WIDE_RATE)
    return sorted(folder.iterdir())


def on_and_on(files: Sequence[Path], minutes: int) -> Iterator[Array]:
    left = minutes * 60 * WIDE_RATE
    for file in cycle(files):
        yield (samples := samples_of(file)[:left])
        if not (left := left - len(samples)):
            return


def by_nearest_window(hearing: Hearing, windows: Windows, labels: Array) -> Timeline:
    """The same speech as the whole method's, with borders only where windows end."""
    held = lay_out(hearing, windows, labels).owners != NOBODY
    nearest = np.searchsorted((windows.spans[1:, 0] + windows.spans[:-1, 1]) / 2, np.arange(len(held)))
    return Timeline(np.where(held, labels[nearest], NOBODY), held, windows.means(labels))


def ablate(folder: Path, files: Sequence[Path]) -> dict[str, dict[str, list[Turn]]]:
    """With no count given. All share the windows."""
    model = twinvox.load(folder)
    found: dict[str, dict[str, list[Turn]]] = {"VBx alone": {}, "our merging, no borders": {}}
    for file in counted(files, "ablating"):
        hearing, windows = model.diarizer.windows(model.open_audio(file), file)
        if len(windows) > 1:
            by_vbx = reassigned(windows, seed_labels(windows, 2), VBX_ALONE_SCALE)
            for own, labels in zip(
                found.values(), (by_vbx, cluster(windows, MERGING[model.extractor.kind])), strict=True
            ):
                own[file.stem] = Diarization.of(by_nearest_window(hearing, windows, labels)).turns
    return found


def main() -> None:
    parser = tool_parser(__doc__, model="a run's model/ folder", talks="the folder")
    parser.add_argument("--speakers", help="as for twinvox diarize")
    parser.add_argument("--detector", help="as for twinvox diarize")
    parser.add_argument("--senko", type=Path, metavar="PYTHON", help="run it too, with this Python")
    parser.add_argument("--ablate", action="store_true", help="measure VBx alone too")
    parser.add_argument("--long", action="store_true", help="also time the audio joined into 12 minutes and 2 hours")
    add_out_option(parser)
    options = parser.parse_args()
    true, out = read_rttm([options.talks / "reference.rttm"]), fresh_folder(options.out, "diarization")
    files = find_audio(options.talks / "audio", Skipped())
    given = (
        word for name in ("speakers", "detector") if (own := getattr(options, name)) for word in (f"--{name}", own)
    )
    ours = [sys.executable, "-m", "twinvox", "diarize", "--model", options.model, *given]
    commands = {"twinvox": [*ours, *files]}
    if options.senko:
        commands["senko"] = [
            options.senko,
            "-P",
            ROOT / "local/studies/senko_turns.py",
            *wide_copies(files, out / "wide"),
        ]
    runs = {name: timed(command, out / f"{name}.log") for name, command in commands.items()}
    rows = [[name, *errors_of(true, found), *costs] for name, (found, costs) in runs.items()]
    if options.ablate:
        rows += [[name, *errors_of(true, found), "", "", ""] for name, found in ablate(options.model, files).items()]
    show(out / "errors.tsv", ["", *ERROR_COLUMNS, "seconds", "CPU seconds", "peak GiB"], rows)
    if options.long:
        rows = []
        for minutes in LONG_MINUTES:
            write_wav(joined := out / "joined.wav", on_and_on(files, minutes), WIDE_RATE)
            found, costs = timed([*ours, joined], out / f"{minutes} minutes.log")
            rows.append([str(minutes), str(len({turn.speaker for turn in found["joined"]})), *costs])
            joined.unlink()
        show(out / "long.tsv", ["minutes", "speakers found", "seconds", "CPU seconds", "peak GiB"], rows)


if __name__ == "__main__":
    run_command(main)
