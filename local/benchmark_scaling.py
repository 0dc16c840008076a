#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Time, peak memory and disk of the default run on a tenth of libri, on all of it, at rank 400, and on ten times libri.

The last has nine copies of each speaker at other speeds, and needs 65 GB of disk.
"""

from pathlib import Path

from studies.copies import at_speeds
from studies.libri import add_corpus_options, fewer_speakers, libri_lists, libri_run
from studies.measure import fresh_folder, measure, show
from twinvox.errors import run_command
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import read_json

CASES = ("tenth", "all", "rank-400", "ten-times")
SPEEDS = (0.9, 0.92, 0.95, 0.97, 1, 1.02, 1.04, 1.06, 1.08, 1.1)  # together they last ten times as long


def command_for(case: str, lists: Path, out: Path) -> list[object]:
    if case == "tenth":
        lists = fewer_speakers(lists, out / "tenth-lists", 0.1, 0.1)
    elif case == "ten-times":
        lists = at_speeds(lists, out / "ten-times-lists", SPEEDS)
    return [*libri_run(lists, out / case), *["--ivector-dim", 400] * (case == "rank-400")]


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    add_corpus_options(parser)
    options = parser.parse_args()
    lists, out, rows = libri_lists(options), fresh_folder(options.out, "scaling"), []
    for case in options.cases:
        print(f"{case}; follow it in {out}/{case}.log", flush=True)
        cost = measure(command_for(case, lists, out), out / f"{case}.log")
        summary = read_json(out / case / "data/summary.json")
        hours = [f"{summary[group]['seconds'] / 3600:.1f}" for group in ("train", "test")]
        disk = sum(file.stat().st_size for file in (out / case).rglob("*") if file.is_file())
        rows.append([case, *hours, f"{cost.seconds:.1f}", f"{cost.gibibytes:.2f}", f"{disk / 1e9:.1f}"])
    show(out / "scaling.tsv", ["data", "training h", "test h", "seconds", "peak GiB", "disk GB"], rows)


if __name__ == "__main__":
    run_command(main)
