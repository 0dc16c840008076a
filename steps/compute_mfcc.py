#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 1: decode each recording once, place its cuts, and write their MFCC and denoised energies.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy as np

from twinvox.arrays import Array
from twinvox.data import cutting
from twinvox.data.cuts import TILE_SECONDS
from twinvox.data.speech import NarrowbandError, SignalReader, given_speech, ready_cepstra
from twinvox.data.survey import check_corrupt_share
from twinvox.errors import InputError
from twinvox.features.frontend import AudioSignal, FrontEnd, ReadySignal, Signal
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io.audio import SetupError
from twinvox.io.datadir import to_tables
from twinvox.io.tables import write_tables
from twinvox.recipe.data_folder import Stretch, groups_of, read_stretches, read_utterances
from twinvox.recipe.shards import Cut, ShardWriter, read_cuts, run_sharded
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.upstream import front_end_settings
from twinvox.workflow.files import read_json, write_json
from twinvox.workflow.jobs import Job, Task, balance

AUDIO_PER_CUT = 3  # once a side has this many times the audio that its cuts need, the rest is not decoded


def open_stretch(
    stretch: Stretch, front_end: FrontEnd, reader: SignalReader | None, problems: dict[str, list[tuple[str, str]]]
) -> tuple[Signal, Array | None]:
    """Its signal, and its given VAD decisions if it has any. With no reader, the features are ready ones."""
    parts, decisions, frames = list[Any](), [], 0
    for utterance in stretch.parts:
        try:
            part: Any = reader.part(utterance) if reader else ready_cepstra(utterance, front_end.mfcc.num_ceps)
        except InputError as error:
            if not (stretch.plan and reader) or isinstance(error, SetupError):  # only training can spare an utterance
                raise InputError(f"in '{utterance.id}': {error}") from None
            problems["narrow" if isinstance(error, NarrowbandError) else "corrupt"].append((utterance.id, str(error)))
            continue
        count = front_end.mfcc.count_frames(part[1]) if reader else len(part)
        parts.append(part)
        decisions += [given_speech(utterance, count)] if utterance.vad else []
        frames += count
        if frames > AUDIO_PER_CUT * stretch.plan.get("max_cuts", np.inf) * TILE_SECONDS * FRAMES_PER_SECOND:
            break
    signal = AudioSignal(front_end.mfcc, parts) if reader else ReadySignal(np.vstack(parts))
    return signal, np.concatenate(decisions) if decisions else None


def write_cuts(writer: ShardWriter, cuts: Iterable[Cut], signal: Signal, given: Array | None) -> None:
    """A cut that lies inside the one before shares its MFCC, as a range. Noise is estimated within each cut."""
    carrier, place = None, ""
    for cut in sorted(cuts, key=lambda cut: (cut.first, -cut.stop)):
        writer.cut(cut)
        if cut.parts or cut.stop == cut.first:
            continue
        cepstra, cues = signal.analyse(cut.first, cut.stop)
        writer.array(cut.key, "cues", cues if given is None else np.column_stack([cues, given[cut.first : cut.stop]]))
        if carrier and cut.stop <= carrier.stop:
            writer.line(cut.key, "feats.scp", f"{place}[{cut.first - carrier.first}:{cut.stop - carrier.first - 1}]")
        else:
            carrier, place = cut, writer.array(cut.key, "feats", cepstra)


def job(job: Job) -> dict[str, list[tuple[str, str]]]:
    group, settings = job.shard["group"], job.shard["settings"]
    front_end = FrontEnd.from_settings(job.shard["front_end"])
    reader = SignalReader(front_end.mfcc.sample_rate) if job.shard["audio"] else None
    problems: dict[str, list[tuple[str, str]]] = {"corrupt": [], "narrow": []}
    with ShardWriter(job.work, job.number) as writer:
        for stretch in job.counted(islice(read_stretches(job.exp, group), *job.shard["lines"])):
            signal, given = open_stretch(stretch, front_end, reader, problems)
            clock = np.ones(signal.frames, bool)
            if settings["cut_by"] == "speech" and signal.frames:
                clock = front_end.speech(*signal.analyse(0, signal.frames)) if given is None else given
            if group == "train":
                cuts = cutting.training_cuts(stretch.id, clock, stretch.plan, settings)
            else:
                cuts = cutting.evaluation_cuts(group, stretch.id, clock, settings["durations"])
            write_cuts(writer, cuts, signal, given)
    return problems


def cut_settings(step: Step, group: str) -> dict[str, Any]:
    s = step.settings
    if group == "train":
        shorts = sorted({s.short_duration, *s.extra_durations})
        return s.pick("cut_by", "long_duration", "short_cuts") | {"short_durations": shorts}
    durations = sorted(s.test_durations) if group == "test" else [s.enroll_duration]
    return {"cut_by": s.cut_by if durations != [float("inf")] else "clock", "durations": durations}


def list_cuts(step: Step, group: str) -> None:
    """data/test_3s and its like, for other tools."""
    output = step.output(f"data/{group}-cuts", [f"mfcc/{group}", f"data/{group}/audio.jsonl"], place="data")
    if step.needs(output):
        whole = {utterance.id: utterance for utterance in read_utterances(step.exp, group)}
        for name, cuts in groupby((c for c in read_cuts(step.exp, group) if c.set != group), key=lambda cut: cut.set):
            spans = [(whole[cut.id], cut.first / FRAMES_PER_SECOND, (cut.stop + 2) / FRAMES_PER_SECOND) for cut in cuts]
            shortened = (replace(u, start=u.start + start, end=u.start + end, seconds=None) for u, start, end in spans)
            write_tables(output.work / name, to_tables(shortened))
        output.commit()


def main(step: Step) -> None:
    front_end, tasks = front_end_settings(step), []
    for group in groups_of(step.exp):
        settings = cut_settings(step, group)
        placing = front_end["vad"] if settings["cut_by"] == "speech" else None
        inputs = [f"data/{group}/audio.key", "data/mfcc.json"]
        if step.needs(output := step.output(f"mfcc/{group}", inputs, settings | {"vad": placing}, place="mfcc")):
            units = [
                [s.seconds for s in unit] for _, unit in groupby(read_stretches(step.exp, group), lambda s: s.unit)
            ]
            bounds = np.cumsum(
                [0, *(sum(map(len, run)) for run in balance(units, list(map(sum, units)), step.settings.nj))]
            )
            common = {"group": group, "settings": settings, "front_end": front_end, "audio": not step.settings.feats}
            lines = zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
            tasks.append(Task(output, [(stop - first, common | {"lines": [first, stop]}) for first, stop in lines]))

    def check(task: Task, results: list[Any]) -> None:
        if task.output.name == "mfcc/train":
            corrupt, narrow = ([item for result in results for item in result[kind]] for kind in ("corrupt", "narrow"))
            earlier = read_json(step.exp / "data/summary.json")["corrupt"]
            total = sum(len(stretch.parts) for stretch in read_stretches(step.exp, "train")) + len(earlier)
            check_corrupt_share([reason for _, reason in earlier + corrupt], total)
            write_json(task.output.work / "left_out.json", corrupt + narrow)

    run_sharded(step, tasks, check)
    for group in groups_of(step.exp):
        if group != "train" and not step.settings.feats:
            list_cuts(step, group)


if __name__ == "__main__":
    run_step(1, "MFCC and denoised energies", main, job)
