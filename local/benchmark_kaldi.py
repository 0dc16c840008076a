#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Run twinvox and Kaldi's programs on the same WAV files, cuts, sizes and cores, and print time, memory and EER.

Kaldi: micromamba create -y -p DIR -c conda-forge 'kaldi=5.5.1172=cpu*'
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from studies.libri import CONDITIONS, add_corpus_options, fewer_speakers, libri_lists, libri_run
from studies.measure import ROOT, Measured, fresh_folder, measure, show
from twinvox.data.cuts import PIECES, TILES
from twinvox.errors import InputError, run_command
from twinvox.evaluation.metrics import Roc
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io.datadir import Utterance
from twinvox.io.tables import write_tables
from twinvox.io.text import read_lines
from twinvox.io.trials import load_trials
from twinvox.io.tsv import read_tsv
from twinvox.recipe.cut_tables import read_cuts
from twinvox.recipe.data_folder import GROUPS, read_stretches
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.experiment import Experiment
from twinvox.workflow.files import read_json, write_lines
from twinvox.workflow.jobs import balance
from twinvox.workflow.processes import usable_cores

KALDI_SETS = {
    PIECES: "long",
    TILES: "short",
    "enroll": "enroll",
    **{f"test_{name}": f"test_{name}" for name in CONDITIONS},
}
TIMING_GROUPS = {
    "features": ("compute_mfcc", "compute_vad", "warp_features"),
    "ubm": ("train_ubm",),
    "alignment": ("align",),
    "extractor": ("train_extractor",),
    "extraction": ("extract_ivectors",),
}
SIZES = {False: (1024, 200, 100), True: (128, 50, 30)}  # Gaussians, rank, Kaldi's LDA; by --quick


def write_kaldi_lists(exp: Experiment, folder: Path, jobs: int) -> None:
    """The very cuts that twinvox made. Each id starts with its set's name."""
    recordings, cuts = dict[str, str](), defaultdict[str, list[tuple[str, Utterance, float, float]]](list)
    for group in GROUPS:
        whole = {stretch.id: stretch.parts[0] for stretch in read_stretches(exp, group)}
        recordings |= {u.recording: str(Path(u.folder, u.entry)) for u in whole.values()}
        for cut in read_cuts(exp, f"mfcc/{group}"):
            if name := KALDI_SETS.get(cut.set):
                u = whole[cut.side]
                start, end = (u.start + frame / FRAMES_PER_SECOND for frame in (cut.first, cut.stop + 2))
                cuts[name].append((f"{name}-{cut.id}", u, start, end))
    for name, own in cuts.items():
        write_tables(folder / name, {"utt2spk": {key: u.speaker for key, u, _, _ in own}})
        for job, run in enumerate(balance(own, [end - start for _, _, start, end in own], jobs), 1):
            write_lines(
                folder / name / f"segments.{job}", (f"{key} {u.recording} {a:.2f} {b:.2f}" for key, u, a, b in run)
            )
    write_lines(folder / "wav.scp", (f"{name} {recordings[name]}" for name in sorted(recordings)))
    trials = load_trials(exp / "data/trials")
    write_lines(
        folder / "trials",
        (f"{trials.models[m]} {trials.tests[t]}" for m, t in zip(trials.model, trials.test, strict=True)),
    )


def kaldi_eer(exp: Experiment, scores: Path) -> float:
    """A trial that Kaldi drops, for want of speech, scores 0 as it would in twinvox."""
    trials, prefix = load_trials(exp / "data/trials"), f"{scores.suffix[1:]}-"
    found = {(model, test): float(score) for model, test, score in (line.split() for _, line in read_lines(scores))}
    pairs = (
        (f"enroll-{trials.models[m]}", prefix + trials.tests[t]) for m, t in zip(trials.model, trials.test, strict=True)
    )
    assert trials.target is not None
    return 100 * Roc(np.array([found.get(pair, 0) for pair in pairs]), trials.target).eer


def show_times(exp: Experiment, folder: Path, ours: Measured, theirs: Measured) -> None:
    steps = read_json(exp.state / "timing.json")
    seconds = {group: sum(steps[name][1] for name in names) for group, names in TIMING_GROUPS.items()}
    seconds |= {"rest": ours.seconds - sum(seconds.values()), "all": ours.seconds}
    kaldi = {row["group"]: float(row["seconds"]) for row in read_tsv(folder / "timing.tsv")} | {"all": theirs.seconds}
    rows = [[group, f"{kaldi[group]:.0f}", f"{own:.1f}", f"{kaldi[group] / own:.1f}"] for group, own in seconds.items()]
    rows.append(["peak GiB", f"{theirs.gibibytes:.2f}", f"{ours.gibibytes:.2f}", ""])
    show(folder.parent / "times.tsv", ["seconds", "Kaldi", "twinvox", "ratio"], rows)


def show_errors(exp: Experiment, folder: Path) -> None:
    eers = defaultdict(list)
    for condition in CONDITIONS:
        for scores in sorted(folder.glob(f"scores/*.test_{condition}")):
            eers[f"Kaldi {scores.stem}"].append(f"{kaldi_eer(exp, scores):.2f}")
    for row in read_tsv(exp / "results.tsv"):
        eers[f"twinvox {row['system']}"].append(f"{float(row['eer']):.2f}")
    show(folder.parent / "eer.tsv", ["EER %", *CONDITIONS], [[name, *own] for name, own in eers.items()])


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("--kaldi", type=Path, required=True, help="the folder of Kaldi's programs")
    parser.add_argument("--nj", type=int, default=usable_cores())
    parser.add_argument("--quick", action="store_true", help="a sixth of the training speakers and a small model")
    add_corpus_options(parser)
    options = parser.parse_args()
    if not (options.kaldi / "ivector-extract").is_file():
        raise InputError(f"{options.kaldi} has no ivector-extract. See --help for how to install Kaldi.")
    lists, out = libri_lists(options), fresh_folder(options.out, "kaldi")
    lists = fewer_speakers(lists, out / "lists", 1 / 6, 1 / 4) if options.quick else lists
    exp, folder = Experiment(out / "twinvox"), out / "kaldi"
    gaussians, rank, lda = SIZES[options.quick]

    print(f"twinvox; follow it in {out}/twinvox.log", flush=True)
    sizes = ["--num-gauss", gaussians, "--ivector-dim", rank, "--nj", options.nj]
    ours = measure([*libri_run(lists, exp.folder), *sizes], out / "twinvox.log")

    print(f"Kaldi; follow it in {folder}/timing.tsv", flush=True)
    write_kaldi_lists(exp, folder, options.nj)
    command = [ROOT / "local/kaldi_reference.sh", options.kaldi.absolute(), folder, options.nj, gaussians, rank, lda]
    show_times(exp, folder, ours, measure(command, out / "kaldi.log"))
    show_errors(exp, folder)


if __name__ == "__main__":
    run_command(main)
