#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Score a list of VoxCeleb1-E's shape with a trained model: 580,000 trials among 145,000 synthetic vectors.
"""

from pathlib import Path

import numpy as np

from studies.measure import ROOT, add_out_option, fresh_folder, measure, run_quietly, show
from studies.vector_lists import write_sample
from synthetic.conversations import World
from twinvox.errors import run_command
from twinvox.io.trials import trial_lines
from twinvox.io.tsv import read_tsv
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import write_lines

SPEAKERS, UTTERANCES_EACH = 1250, 116
VECTORS = "--vectors", "vectors.scp"


def write_lists(out: Path, dimensions: int) -> None:
    """Every utterance is a model, and meets two others of its speaker and two of other speakers."""
    world, rng = World.draw(0, dimensions), np.random.default_rng(0)
    write_sample(out / "train", world.archive(1000, 1, 0, utterances=4))
    rows = np.arange(SPEAKERS * UTTERANCES_EACH)
    names = write_sample(out / "eval", world.speak(rows // UTTERANCES_EACH, rows, rng))

    models, target = np.repeat(rows, 4), np.tile([True, False], 2 * len(rows))
    speaker, place = np.divmod(models, UTTERANCES_EACH)
    speaker = np.where(target, speaker, speaker + rng.integers(1, SPEAKERS, len(models))) % SPEAKERS
    tests = speaker * UTTERANCES_EACH + (place + rng.integers(1, UTTERANCES_EACH, len(models))) % UTTERANCES_EACH
    trials = ((names[model], names[test], same) for model, test, same in zip(models, tests, target, strict=True))
    write_lines(out / "trials", trial_lines(trials))


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("--system", default="best", help="[%(default)s]")
    parser.add_argument("--dimensions", type=int, default=256, help="[%(default)s]")
    add_out_option(parser)
    options = parser.parse_args()
    out = fresh_folder(options.out, "sparse")
    print("writing the vectors, and training...", flush=True)
    write_lists(out, options.dimensions)
    run_quietly(
        ROOT / "run.sh", "--train", out / "train", *VECTORS, "--systems", options.system, "--exp", out / "trained"
    )

    print("scoring...", flush=True)
    lists = ["--enroll", out / "eval", "--test", out / "eval", "--trials", out / "trials", *VECTORS]
    given = ["--model", out / "trained/model", *lists, "--exp", out / "exp"]
    costs = {
        "the whole run, from the lists to the report": measure([ROOT / "run.sh", *given], out / "run.log"),
        "stage 9 alone": measure([ROOT / "steps/score_trials.py", *given, "--stage", 9], out / "scoring.log"),
    }
    rows = [[name, f"{cost.seconds:.1f}", f"{cost.gibibytes:.2f}"] for name, cost in costs.items()]
    show(out / "sparse.tsv", ["", "seconds", "peak GiB"], rows)
    (result,) = read_tsv(out / "exp/results.tsv")
    print(f"EER on {int(result['targets']) + int(result['nontargets']):,} trials: {result['eer']}%")


if __name__ == "__main__":
    run_command(main)
