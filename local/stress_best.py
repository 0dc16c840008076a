#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

`best` beside cosine when training is poor: few speakers, local labels alone, and calls in which agents recur.
All are measured on libri's trials, with the false accepts that the model's threshold for 1% really gives.
"""

import shlex
from collections.abc import Callable
from pathlib import Path

from studies.calls import write_calls
from studies.libri import CONDITIONS, EVALUATION, add_corpus_options, fewer_speakers, libri_lists, libri_run
from studies.measure import ROOT, fresh_folder, run_quietly, show
from studies.thresholds import false_accept_rate
from twinvox.errors import Faults, InputError, run_command
from twinvox.io.datadir import read_data_dir
from twinvox.io.tsv import read_tsv
from twinvox.recipe.backends import Status
from twinvox.recipe.tool import tool_parser
from twinvox.recipe.values import IVECTOR

SPEAKERS, SECONDS_A_SIDE, PROMISED = 351, 60, 0.01
AGENTS, FEW_AGENTS, FEW_CALLS = 20, 4, 40
IVECTOR_CASES = ("all", "100", "30", "local", "calls", "calls-customer-channel")
NETWORK_CASES = ("all", "100", "20", "local", "40-calls")


def calls_for(case: str, lists: Path, out: Path) -> Path:
    """Of the few calls, each has a customer of its own."""
    readers = [u for u in read_data_dir(lists / "train", Faults(), lists) if u.corpus == "LibriSpeech"]
    if case == "40-calls":
        longest = {u.speaker: u for u in sorted(readers, key=lambda u: Path(u.entry).stat().st_size)}
        write_calls(out / "few-calls", list(longest.values())[-FEW_AGENTS - FEW_CALLS :], FEW_AGENTS, SECONDS_A_SIDE)
        return out / "few-calls"
    if not (out / "calls").exists():
        write_calls(out / "calls", readers, AGENTS, SECONDS_A_SIDE)
    return out / "calls"


def command_for(case: str, lists: Path, out: Path, exp: Path) -> list[object]:
    if case == "all":
        return libri_run(lists, exp)
    if case == "local":
        return libri_run(lists, exp, ("local_train",))
    if case.isdigit():
        return libri_run(fewer_speakers(lists, out / f"{case}-lists", int(case) / SPEAKERS), exp, ("train",))
    roles = ["--customer-channel", "B"] if case.endswith("customer-channel") else []
    said = run_quietly(ROOT / "utils/import_calls.py", calls_for(case, lists, out), out / f"{case}-lists", *roles)
    evaluation = [word for name in EVALUATION for word in (f"--{name}", lists / name)]
    return [*shlex.split(said.splitlines()[-1]), *evaluation, "--test-durations", "10 5 3", "--exp", exp]


def promise_kept(exp: Path, condition: str) -> str:
    try:
        return f"{100 * false_accept_rate(exp, condition, PROMISED):.2f}"
    except InputError:
        return "refused"


def figures(exp: Path, cosine: str) -> dict[str, object]:
    def of(system: str, text: Callable[[dict[str, str]], str]) -> str:
        return " / ".join(text(row) for row in read_tsv(exp / "results.tsv") if row["system"] == system)

    return {
        **{f"{name} EER %": of(name, lambda row: f"{float(row['eer']):.2f}") for name in (cosine, "best")},
        "Cllr above minCllr": of("best", lambda row: f"{float(row['cllr']) - float(row['min_cllr']):.2f}"),
        "false accepts %": " / ".join(promise_kept(exp, condition) for condition in CONDITIONS),
        "best is": Status.read(exp / "backend/best").choice,
    }


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("--extractor", default=IVECTOR, help="as for run.sh [%(default)s]")
    parser.add_argument("--cases", nargs="+", choices=dict.fromkeys(IVECTOR_CASES + NETWORK_CASES))
    parser.add_argument("--exp", type=Path, help="the cases run here in turn, and share what they can [a new folder]")
    add_corpus_options(parser)
    options = parser.parse_args()
    cosine, cases = ("cosine", IVECTOR_CASES) if options.extractor == IVECTOR else ("cosine-raw", NETWORK_CASES)
    lists, out, rows = libri_lists(options), fresh_folder(options.out, "stress"), []
    exp = options.exp or out / "exp"
    for case in options.cases or cases:
        print(f"{case}...", flush=True)
        run_quietly(
            *command_for(case, lists, out, exp), "--extractor", options.extractor, "--systems", f"{cosine} best"
        )
        rows.append({"training": case} | figures(exp, cosine))
    show(out / "stress.tsv", list(rows[0]), [list(row.values()) for row in rows])


if __name__ == "__main__":
    run_command(main)
