#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0 of --corpus libri: find or download the speech, join each recording's files, and write the lists.
"""

import fcntl
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import soundfile

from studies.corpus import LIST_SETTINGS, Session, write_lists
from twinvox.arrays import Array
from twinvox.errors import Faults, InputError
from twinvox.io.audio import write_wav
from twinvox.io.download import download, unpack
from twinvox.io.tables import read_table
from twinvox.io.text import read_lines
from twinvox.recipe.layout import experiments_folder
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.digests import DigestCache, digest_of
from twinvox.workflow.jobs import Job, Task, balance

VERSION = 1
RATE, LEAST_ENROLMENT_SECONDS = 16000, 60
TRAINING_PARTS, EVALUATION_PART, OCEAN = ("train-clean-5", "dev-clean", "dev-other"), "test-clean", "speechocean762"
DOWNLOADS = {  # OpenSLR's number and md5; speechocean762 has none, so the files that it lists are checked
    "train-clean-5": (31, "5df7d4e78065366204ca6845bb08f490"),
    "dev-clean": (12, "42e2234ba48799c1f50f24a7926300a1"),
    "dev-other": (12, "c8d0bcc9cca99d4f8b62fcc847357931"),
    "test-clean": (12, "32fa31d27d2e1cad72775fee3f4849a9"),
    OCEAN: (101, None),
}


@dataclass(frozen=True)
class Found:
    """A LibriSpeech chapter, or all of a speechocean762 speaker."""

    id: str
    speaker: str
    sex: str
    part: str
    files: list[Path]


def fetch_missing(step: Step, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:  # experiments share the downloads
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, (number, md5) in DOWNLOADS.items():
            if not (done := folder / f".{name}.done").exists():
                if not (archive := folder / f"{name}.tar.gz").exists():
                    step.say(f"downloading {name} to {folder}")
                    download(f"{step.settings.corpus_url}/{number}/{archive.name}", archive, md5)
                unpack(archive, folder)
                done.touch()


def chapters(root: Path, faults: Faults) -> Iterator[Found]:
    rows = (line.split("|") for _, line in read_lines(root / "SPEAKERS.TXT") if not line.startswith(";"))
    sexes = {row[0].strip(): row[1].strip().lower() for row in rows if len(row) > 1}
    for part in (*TRAINING_PARTS, EVALUATION_PART):
        if not (folders := sorted((root / part).glob("[0-9]*/[0-9]*"))):
            faults.append(
                f"{root / part} is missing or empty. Unpack {part}.tar.gz, or drop --corpus-dir to download it."
            )
        for folder in folders:
            speaker = folder.parent.name
            files = sorted(folder.glob("[0-9]*.flac")) or sorted(folder.glob("[0-9]*.opus"))
            if not files or speaker not in sexes:
                faults.append(
                    f"{folder} has no audio, or its reader is not in SPEAKERS.TXT. Unpack {part}.tar.gz again."
                )
            yield Found(f"{speaker}-{folder.name}", speaker, sexes.get(speaker, ""), part, files)


def ocean_speakers(root: Path, faults: Faults) -> Iterator[Found]:
    for half in ("train", "test"):
        audio, speakers, sexes = (
            read_table(root / half / name, faults) for name in ("wav.scp", "utt2spk", "spk2gender")
        )
        files = defaultdict[str, list[Path]](list)
        for utterance, speaker in sorted(speakers.items()):
            listed = root / audio.get(utterance, f"{utterance}.WAV")
            if not (present := [path for path in (listed, listed.with_suffix(".opus")) if path.is_file()]):
                faults.append(f"there is no file {listed}. Unpack {OCEAN}.tar.gz again.")
            files[speaker] += present[:1]
        yield from (Found(f"so{name}", f"so{name}", sexes.get(name, ""), OCEAN, own) for name, own in files.items())


def samples_of(file: str) -> Array:
    """By libsndfile, which the manual's figures rest on. From a copy in Opus, FFmpeg's samples differ a little."""
    try:
        samples, rate = soundfile.read(file, dtype="float32")
    except soundfile.LibsndfileError as error:
        raise InputError(f"{file}: {error.error_string} Unpack the corpus again.") from None
    if rate != RATE or samples.ndim > 1:
        raise InputError(f"{file} is not one channel at {RATE} Hz, as the corpus's own files are. Unpack it again.")
    return samples


def job(job: Job) -> dict[str, float]:
    (job.work / "wav").mkdir(exist_ok=True)
    seconds = {}
    for name, files in job.counted(job.shard):
        pieces = [samples_of(file) for file in files]
        write_wav(job.work / f"wav/{name}.wav", pieces, RATE)
        seconds[name] = sum(map(len, pieces)) / RATE
    return seconds


def main(step: Step) -> None:
    folder, faults = step.settings.corpus_dir or experiments_folder(step.root) / "downloads", Faults()
    if not step.settings.corpus_dir:
        fetch_missing(step, folder)
    if not ((folder / "LibriSpeech").is_dir() and (folder / OCEAN).is_dir()):
        raise InputError(
            f"--corpus-dir {folder} must hold LibriSpeech/ and {OCEAN}/. Without the option, both are downloaded."
        )
    found = [*chapters(folder / "LibriSpeech", faults), *ocean_speakers(folder / OCEAN, faults)]
    faults.raise_any()
    cache = DigestCache(step.exp.state)
    contents = digest_of([(r.id, r.sex, r.part, [cache(file) for file in r.files]) for r in found])
    cache.save()
    if not step.needs(
        output := step.output("corpus", settings=step.settings.pick(*LIST_SETTINGS) | {"contents": contents})
    ):
        return
    sizes = [sum(file.stat().st_size for file in r.files) for r in found]
    runs = balance([(r.id, r.files) for r in found], sizes, step.settings.nj)
    (results,) = step.run([Task(output, [(len(run), run) for run in runs])])
    seconds = {name: length for result in results for name, length in result.items()}

    def sessions(*parts: str) -> list[Session]:
        chosen = (r for r in found if r.part in parts)
        return [
            Session(r.id, r.speaker, r.sex, OCEAN if r.part == OCEAN else "LibriSpeech", seconds[r.id]) for r in chosen
        ]

    write_lists(
        output,
        step.settings,
        sessions(*TRAINING_PARTS, OCEAN),
        sessions(*TRAINING_PARTS),
        sessions(EVALUATION_PART),
        LEAST_ENROLMENT_SECONDS,
    )
    output.commit()


if __name__ == "__main__":
    run_step(0, "decoding the corpus", VERSION, main, job)
