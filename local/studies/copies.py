"""A larger corpus from a small one: each recording again at other speeds, with its speaker as a new one."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import soundfile
import soxr

from twinvox.errors import Faults
from twinvox.io.audio import write_wav
from twinvox.io.datadir import Utterance, read_data_dir
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.text import read_lines
from twinvox.progress import progress_bar
from twinvox.recipe.lists import DIRECTORIES
from twinvox.workflow.files import write_lines
from twinvox.workflow.processes import usable_cores


def _named(name: str, speed: float) -> str:
    return name if speed == 1 or not name else f"speed{speed}-{name}"


def _file(utterance: Utterance, speed: float, out: Path) -> Path:
    own = Path(utterance.folder, utterance.entry)
    return own if speed == 1 else out / "wav" / _named(own.name, speed)


def _at_speed(u: Utterance, speed: float, out: Path) -> Utterance:
    return replace(
        u,
        id=_named(u.id, speed),
        speaker=_named(u.speaker, speed),
        person=_named(u.person, speed),
        recording=_named(u.recording, speed),
        conversation=_named(u.conversation, speed),
        entry=str(_file(u, speed, out)),
        start=u.start / speed,
        end=u.end and u.end / speed,
    )


def _write_copies(recordings: Sequence[Utterance], speeds: Sequence[float], out: Path) -> None:
    def write(recording: Utterance) -> None:
        samples, rate = soundfile.read(_file(recording, 1, out), dtype="float32")
        for speed in set(speeds) - {1}:
            write_wav(_file(recording, speed, out), [soxr.resample(samples, rate * speed, rate)], rate)

    (out / "wav").mkdir(parents=True)
    with ThreadPoolExecutor(usable_cores()) as pool, progress_bar("resampling", len(recordings)) as bar:
        for _ in pool.map(write, recordings):
            bar.update()


def at_speeds(lists: Path, out: Path, speeds: Sequence[float]) -> Path:
    """Copies a built-in corpus's lists. Trials stay within one speed, so they grow as the audio does."""
    directories = {name: read_data_dir(lists / name, Faults(), lists) for name in DIRECTORIES}
    recordings = {u.entry: u for utterances in directories.values() for u in utterances}
    _write_copies(list(recordings.values()), speeds, out)
    for name, utterances in directories.items():
        write_data_dir(out / name, (_at_speed(u, speed, out) for speed in speeds for u in utterances))
    trials = [line.split() for _, line in read_lines(lists / "trials")]
    copies = (f"{_named(model, own)} {_named(test, own)} {label}" for own in speeds for model, test, label in trials)
    write_lines(out / "trials", copies)
    return out
