#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

`best` beside cosine when training is poor: few speakers, local labels alone, and calls in which 20 agents recur.
All are measured on libri's trials, with the false accepts that the model's threshold for 1% really gives.
"""

import shlex
from pathlib import Path

from studies.calls import write_calls
from studies.libri import CONDITIONS, EVALUATION, add_corpus_options, fewer_speakers, libri_lists, libri_run
from studies.measure import ROOT, fresh_folder, run_quietly, show
from studies.thresholds import false_accept_rate
from twinvox.errors import Faults, InputError, run_command
from twinvox.io.datadir import read_data_dir
from twinvox.io.tsv import read_tsv
from twinvox.recipe.tool import tool_parser

SPEAKERS, AGENTS, SECONDS_A_SIDE, PROMISED = 351, 20, 60, 0.01
CASES = ("all", "100", "30", "local", "calls", "calls-customer-channel")


def command_for(case: str, lists: Path, out: Path) -> list[object]:
    if case == "local":
        return libri_run(lists, out / case, ("local_train",))
    if case.isdigit():
        return libri_run(fewer_speakers(lists, out / f"{case}-lists", int(case) / SPEAKERS), out / case, ("train",))
    if not (calls := out / "audio").exists():
        readers = [u for u in read_data_dir(lists / "train", Faults(), lists) if u.corpus == "LibriSpeech"]
        write_calls(calls, readers, AGENTS, SECONDS_A_SIDE)
    roles = ["--customer-channel", "B"] if case.endswith("customer-channel") else []
    advice = run_quietly(ROOT / "utils/import_calls.py", calls, out / f"{case}-lists", *roles).splitlines()[-1]
    evaluation = [word for name in EVALUATION for word in (f"--{name}", lists / name)]
    return [*shlex.split(advice), *evaluation, "--test-durations", "10 5 3", "--exp", out / case]


def promise_kept(exp: Path, condition: str) -> str:
    try:
        return f"{100 * false_accept_rate(exp, condition, PROMISED):.2f}"
    except InputError:
        return "refused"


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    add_corpus_options(parser)
    options = parser.parse_args()
    lists = libri_lists(options, stop_stage=10 if "all" in options.cases else 0)
    out, rows = fresh_folder(options.out, "stress"), []
    for case in options.cases:
        print(f"{case}...", flush=True)
        exp = options.libri if case == "all" else out / case
        if case != "all":
            run_quietly(*command_for(case, lists, out), "--systems", "cosine best")
        results = read_tsv(exp / "results.tsv")
        eers = [
            " / ".join(f"{float(row['eer']):.2f}" for row in results if row["system"] == name)
            for name in ("cosine", "best")
        ]
        rows.append([case, *eers, " / ".join(promise_kept(exp, condition) for condition in CONDITIONS)])
    show(out / "stress.tsv", ["training", "cosine EER %", "best EER %", "false accepts %"], rows)


if __name__ == "__main__":
    run_command(main)
