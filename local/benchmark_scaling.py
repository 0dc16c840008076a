#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Time and peak memory of the default run on a tenth of libri and on all of it, and of training at rank 400.
"""

from studies.libri import add_corpus_options, fewer_speakers, libri_lists, libri_run
from studies.measure import fresh_folder, measure, show
from twinvox.errors import run_command
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import read_json


def main() -> None:
    parser = tool_parser(__doc__)
    add_corpus_options(parser)
    options = parser.parse_args()
    lists, out, rows = libri_lists(options), fresh_folder(options.out, "scaling"), []
    runs = {
        "a tenth": libri_run(fewer_speakers(lists, out / "lists", 0.1, 0.1), out / "tenth"),
        "all": libri_run(lists, out / "all"),
        "all, stages 5 to 10 at rank 400": [*libri_run(lists, out / "all"), "--ivector-dim", 400],
    }
    for number, (name, command) in enumerate(runs.items()):
        print(f"{name}...", flush=True)
        cost = measure(command, out / f"{number}.log")
        summary = read_json(out / ("all" if number else "tenth") / "data/summary.json")
        hours = [f"{summary[group]['seconds'] / 3600:.1f}" for group in ("train", "test")]
        rows.append([name, *hours, f"{cost.seconds:.1f}", f"{cost.gibibytes:.2f}"])
    show(out / "scaling.tsv", ["data", "training h", "test h", "seconds", "peak GiB"], rows)


if __name__ == "__main__":
    run_command(main)
