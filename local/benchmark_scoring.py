#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Score and measure the local paper's 4,583,088 trials with PLDA, in twinvox and in Kaldi, on synthetic vectors.
"""

from pathlib import Path

from studies.measure import ROOT, add_out_option, fresh_folder, measure, run_quietly, show
from studies.vector_lists import write_sample
from synthetic.conversations import World
from twinvox.errors import run_command
from twinvox.io.trials import trial_lines
from twinvox.io.tsv import read_tsv
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import write_lines

MODELS, TESTS_EACH = 1236, 3
KALDI_SCORING = """cd "$2"
"$1/ivector-plda-scoring" plda scp:enroll/vectors.scp scp:test/vectors.scp pairs scores
paste -d ' ' scores labels | cut -d ' ' -f 3,4 | "$1/compute-eer" - >eer"""


def write_lists(out: Path) -> None:
    world = World.draw(0)
    enrol, test = world.trials(MODELS, 1, TESTS_EACH)
    write_sample(out / "train", world.archive(500, 1, 0))
    models, tests = write_sample(out / "enroll", enrol), write_sample(out / "test", test)
    target = (enrol.speakers[:, None] == test.speakers).ravel().tolist()
    pairs = [(model, name) for model in models for name in tests]
    write_lines(out / "trials", trial_lines((*pair, same) for pair, same in zip(pairs, target, strict=True)))
    write_lines(out / "pairs", map(" ".join, pairs))
    write_lines(out / "labels", ("target" if same else "nontarget" for same in target))


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("--kaldi", type=Path, required=True, help="the folder of Kaldi's programs")
    add_out_option(parser)
    options = parser.parse_args()
    out, kaldi = fresh_folder(options.out, "scoring"), options.kaldi.absolute()
    write_lists(out)
    lists = [word for name in ("train", "enroll", "test", "trials") for word in (f"--{name}", out / name)]
    given = [*lists, "--vectors", "vectors.scp", "--systems", "plda", "--lda-dim", 0, "--exp", out / "exp"]
    run_quietly(ROOT / "run.sh", *given)  # trains, and compiles the loops
    run_quietly(
        kaldi / "ivector-compute-plda", f"ark:{out}/train/spk2utt", f"scp:{out}/train/vectors.scp", out / "plda"
    )

    steps = {"prepare_data": 0, "score_trials": 9, "compute_metrics": 10}
    costs = {
        f"steps/{name}.py": measure([ROOT / f"steps/{name}.py", *given, "--stage", stage], out / f"{name}.log")
        for name, stage in steps.items()
    }
    costs["Kaldi"] = measure(["bash", "-eo", "pipefail", "-c", KALDI_SCORING, "", kaldi, out], out / "kaldi.log")
    rows = [[name, f"{cost.seconds:.2f}", f"{cost.gibibytes:.2f}"] for name, cost in costs.items()]
    show(out / "scoring.tsv", ["", "seconds", "peak GiB"], rows)
    ours = read_tsv(out / "exp/results.tsv")[0]
    trials = int(ours["targets"]) + int(ours["nontargets"])
    print(f"EER on {trials:,} trials: twinvox {ours['eer']}%, Kaldi {(out / 'eer').read_text().strip()}%")


if __name__ == "__main__":
    run_command(main)
