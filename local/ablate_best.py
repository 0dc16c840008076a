#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

The ablation of `best` on libri: the error rates with each technique off, and the seconds that it costs.
"""

import os
import shutil

from studies.libri import CONDITIONS, add_corpus_options, libri_lists, libri_run
from studies.measure import fresh_folder, run_quietly, show
from twinvox.errors import run_command
from twinvox.io.tsv import read_tsv
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import read_json

# Those that change the extractor come first, so that the others share the whole system's extractor and its time.
VARIANTS = {
    "cross-fitting": ["--without", "cross-fitting"],
    "posterior scale": ["--posterior-scale", "1"],
    "supervector": ["--without", "supervector"],
    "nothing": [],
    **{name: ["--without", name] for name in ("shrinkage", "snorm", "nap", "durations")},
}
TIMED_STEPS = ("train_extractor", "extract_ivectors", "train_backends", "score_trials")


def main() -> None:
    parser = tool_parser(__doc__)
    add_corpus_options(parser)
    options = parser.parse_args()
    lists, out = libri_lists(options, stop_stage=5), fresh_folder(options.out, "ablation")
    # Outputs are replaced, never written to, so links to them are safe.
    unshared = shutil.ignore_patterns("corpus", "log", "lock", "work")
    exp = shutil.copytree(options.libri, out / "exp", copy_function=os.link, ignore=unshared)
    figures, seconds = {}, {}
    for name, words in VARIANTS.items():
        print(f"without {name}...", flush=True)
        run_quietly(*libri_run(lists, exp), "--systems", "best", *words)
        results, timing = read_tsv(exp / "results.tsv"), read_json(exp / ".twinvox/timing.json")
        cllr = sum(float(row["cllr"]) for row in results) / len(results)
        figures[name] = [*(f"{float(row['eer']):.2f}" for row in results), f"{cllr:.3f}"]
        seconds[name] = sum(timing[step][1] for step in TIMED_STEPS)
    rows = [[name, *own, f"{seconds['nothing'] - seconds[name]:.1f}"] for name, own in figures.items()]
    show(out / "ablation.tsv", ["without", *CONDITIONS, "mean Cllr", "seconds saved"], rows)


if __name__ == "__main__":
    run_command(main)
