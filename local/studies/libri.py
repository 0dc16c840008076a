"""The libri corpus as plain lists of WAV files, for studies that run the recipe several times."""

import argparse
from pathlib import Path

import numpy as np

from studies.measure import BENCHMARKS, ROOT, add_out_option, run_quietly
from twinvox.io.tables import read_whole, restrict, write_tables
from twinvox.io.text import read_lines
from twinvox.recipe.lists import DIRECTORIES
from twinvox.recipe.settings import flag
from twinvox.workflow.files import write_lines

CONDITIONS = ("10s", "5s", "3s")
EVALUATION = ("enroll", "test", "trials")


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpus-dir", type=Path, help="as for run.sh")
    parser.add_argument(
        "--libri",
        type=Path,
        default=BENCHMARKS / "libri",
        help="the experiment that holds the WAV files; it is set back to the corpus's default options",
    )
    add_out_option(parser)


def libri_lists(options: argparse.Namespace, stop_stage: int = 0) -> Path:
    """The folder of the corpus's own lists, which the recipe first brings up to date."""
    print("preparing the corpus...", flush=True)
    source = ["--corpus-dir", options.corpus_dir] if options.corpus_dir else []
    run_quietly(ROOT / "run.sh", "--corpus", "libri", *source, "--exp", options.libri, "--stop-stage", stop_stage)
    return options.libri.absolute() / "corpus"


def fewer_speakers(lists: Path, out: Path, train_share: float, test_share: float = 1) -> Path:
    """Copies the lists, with evenly spaced shares of the training and of the evaluation speakers."""
    tables, kept = {name: read_whole(lists / name) for name in DIRECTORIES}, set()
    for own, share in ((tables["train"], train_share), (tables["test"], test_share)):
        speakers = sorted(set(own["utt2spk"].values()))
        chosen = {speakers[int(place)] for place in np.linspace(0, len(speakers) - 1, round(share * len(speakers)))}
        kept |= {own["utt2conv"][utterance] for utterance, speaker in own["utt2spk"].items() if speaker in chosen}
    ids = {name: {u for u, recording in own["utt2conv"].items() if recording in kept} for name, own in tables.items()}
    for name, own in tables.items():
        write_tables(out / name, restrict(own, ids[name]))
    trials = (line.split() for _, line in read_lines(lists / "trials"))
    write_lines(out / "trials", (" ".join(trial) for trial in trials if trial[0] in kept and trial[1] in ids["test"]))
    return out


def libri_run(lists: Path, exp: Path, training: tuple[str, ...] = ("train", "local_train")) -> list[object]:
    """The command that --corpus libri amounts to."""
    given = [word for name in (*training, *EVALUATION) for word in (flag(name), lists / name)]
    return [ROOT / "run.sh", "--config", ROOT / "conf/libri.conf", *given, "--exp", exp]
