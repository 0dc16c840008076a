"""The libri corpus as plain lists of WAV files, for studies that run the recipe several times."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from twinvox.errors import InputError
from twinvox.io.tables import read_whole, restrict, write_tables
from twinvox.io.text import read_lines, write_lines

ROOT = Path(__file__).resolve().parents[2]


def add_corpus_options(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument("--corpus-dir", type=Path, help="as for run.sh")
    parser.add_argument(
        "--libri", type=Path, default=ROOT / "exp/libri", help="the experiment that holds the WAV files"
    )
    parser.add_argument("--out", type=Path, default=ROOT / "exp" / name, help="each call makes a new folder in here")


def run_quietly(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"{command[0]} failed: {result.stderr.strip()}")
    return result.stdout


def fresh_folder(parent: Path, name: str) -> Path:
    """A timing must not find earlier work to reuse."""
    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=parent.absolute()))


def prepare_lists(options: argparse.Namespace, name: str, train_step: float = 1, test_step: float = 1) -> Path:
    """The lists of one speaker in every `train_step`, and likewise for evaluation, in a new folder."""
    corpus = options.libri / "corpus"
    if not (corpus / "trials").exists():
        print("decoding the corpus...", flush=True)
        source = ["--corpus-dir", options.corpus_dir] if options.corpus_dir else []
        run_quietly(ROOT / "run.sh", "--corpus", "libri", *source, "--exp", options.libri, "--stop-stage", 0)
    lists, tables = (
        fresh_folder(options.out, name) / "lists",
        {d: read_whole(corpus / d) for d in ("train", "local_train", "enroll", "test")},
    )
    kept = set()
    for directory, step in (("train", train_step), ("test", test_step)):
        speakers = sorted(set(tables[directory]["utt2spk"].values()))
        chosen = {speakers[int(place * step)] for place in range(round(len(speakers) / step))}
        kept |= {
            tables[directory]["utt2conv"][u] for u, speaker in tables[directory]["utt2spk"].items() if speaker in chosen
        }
    ids = {d: [u for u, recording in own["utt2conv"].items() if recording in kept] for d, own in tables.items()}
    for directory, own in tables.items():
        write_tables(lists / directory, restrict(own, ids[directory]))
    tests = set(ids["test"])
    write_lines(
        lists / "trials",
        (line for _, line in read_lines(corpus / "trials") if line.split()[0] in kept and line.split()[1] in tests),
    )
    return lists


def libri_run(lists: Path, exp: Path, training: tuple[str, ...] = ("train", "local_train")) -> list[object]:
    """The command that --corpus libri amounts to."""
    given = [
        word
        for name in (*training, "enroll", "test", "trials")
        for word in (f"--{name.replace('_', '-')}", lists / name)
    ]
    return [ROOT / "run.sh", "--config", ROOT / "conf/libri.conf", *given, "--exp", exp]
