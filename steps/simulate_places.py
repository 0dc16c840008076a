#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 6: embed some training voices in synthetic rooms, noises and lines, to learn what a shared place does.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import Span, spread
from twinvox.data.folds import HELD_OUT_FOLD
from twinvox.data.sides import SideLabels
from twinvox.data.sound import Audio
from twinvox.data.stretches import Stretch
from twinvox.extractors.interface import SoundExtractor
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.features.frontend import AudioSignal
from twinvox.features.pauses import runs, with_short_pauses
from twinvox.features.simulation.places import KINDS, TELEPHONE, Place
from twinvox.io.shards import Key, ShardWriter
from twinvox.recipe.data_folder import read_sides, read_stretches
from twinvox.recipe.embedding_tables import write_embedding
from twinvox.recipe.extraction.audio import AudioTraining
from twinvox.recipe.extraction.sources import load_extractor
from twinvox.recipe.places import LESSONS, PLACES, RECORDED, TRIALS, Clip
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.jobs import Job, Task

VERSION = 3
LESSON_GROUPS, LESSON_VOICES, VOICES_PER_LESSON = 2, 32, 4
TRIAL_GROUPS, TRIAL_VOICES, LESSONS_PER_TRIAL_PLACE = 2, 8, 8
TRIAL_SECONDS = (10, 5)  # an enrolment, and a test
SEARCHED_SECONDS, LEAST_SECONDS = 60, 4


def talk_of(stretch: Stretch, extractor: SoundExtractor) -> Array:
    """The start of a side, without its long pauses."""
    assert stretch.plan
    audio = extractor.reader().open(replace(stretch, plan=replace(stretch.plan, max_cuts=2)))
    assert isinstance(audio, Audio)
    speech = extractor.speech(audio := audio.start(SEARCHED_SECONDS)) if audio.frames else np.zeros(0, bool)
    signal = AudioSignal(extractor.front_end.mfcc, audio.parts)
    pieces = [samples for span in runs(with_short_pauses(speech)) for samples in signal.samples(*span)]
    return np.concatenate([np.zeros(0, np.float32), *pieces])


def cuts_of(talk: Array, seconds: Sequence[float], rate: int) -> list[Array]:
    """One after another. If the talk is too short for them, it is shared out in their proportions."""
    ends = np.cumsum(seconds) * min(rate, len(talk) / sum(seconds))
    return np.split(talk, ends.astype(int))[:-1]


def heard_clips(
    shard: Mapping[str, Any], talk: Mapping[int, Array], extractor: SoundExtractor
) -> Iterator[tuple[Clip, Array]]:
    rate, group = extractor.sample_rate, shard["group"]
    cuts = {side: cuts_of(own, shard["seconds"], rate) for side, own in talk.items()}
    kinds = [kind for kind in KINDS if TELEPHONE not in kind or extractor.least_rate < WIDE_RATE]
    for side, own in cuts.items():
        yield from ((Clip(group, RECORDED, side, cut), samples) for cut, samples in enumerate(own))
    for number in shard["places"] if talk else ():
        place = Place.draw(kinds[number % len(kinds)], number, rate, list(talk.values()))
        for side in np.random.default_rng(number).permutation(list(cuts))[: shard["voices"]].tolist():
            yield from ((Clip(group, number, side, cut), place.hear(samples)) for cut, samples in enumerate(cuts[side]))


def job(job: Job) -> None:
    extractor = load_extractor(job.exp, job.shard["source"])
    stretches = (pair for pair in enumerate(read_stretches(job.exp, "train")) if pair[0] in job.shard["sides"])
    talk = {side: talk_of(stretch, extractor) for side, stretch in stretches}
    talk = {side: own for side, own in talk.items() if len(own) >= LEAST_SECONDS * extractor.sample_rate}

    def requests() -> Iterator[tuple[Audio, dict[Key, Span]]]:
        for clip, samples in job.counted(heard_clips(job.shard, talk, extractor)):
            audio = Audio([(samples.__getitem__, len(samples))], extractor.sample_rate)
            yield audio, {(job.shard["set"], clip.id): (0, audio.frames)}

    with ShardWriter(job.work, job.number) as writer:
        for key, embedding in extractor.embed_all(requests()):
            write_embedding(writer, key, embedding, with_supervector=True)


def one_side_each(sides: Sequence[SideLabels], held_out: bool) -> list[int]:
    """Of the customers inside the held-out fold, or outside it; those of development trials first."""
    first = dict[str, int]()
    for line, side in sorted(enumerate(sides), key=lambda pair: not pair[1].development):
        if not side.agent and (side.fold == HELD_OUT_FOLD) == held_out:
            first.setdefault(side.speaker or side.local, line)
    return list(first.values())


def trial_groups(sides: Sequence[SideLabels]) -> list[list[int]]:
    """Each of one corpus and sex, as strangers are in development trials."""
    cells = defaultdict(list)
    for line in one_side_each(sides, held_out=True):
        cells[sides[line].corpus, sides[line].sex].append(line)
    full = [lines[:TRIAL_VOICES] for lines in cells.values() if len(lines) > TRIAL_VOICES // 2]
    return full[:TRIAL_GROUPS] or [one_side_each(sides, held_out=True)[:TRIAL_VOICES]]


def shards(sides: Sequence[SideLabels], places: int, lesson_seconds: float) -> Iterator[dict[str, Any]]:
    """Their number is fixed, so that the results do not depend on --nj. No place is in both sets."""
    others = one_side_each(sides, held_out=False)
    chosen = [others[index] for index in spread(len(others), LESSON_GROUPS * LESSON_VOICES)]
    for group, numbers in enumerate(np.array_split(np.arange(places), LESSON_GROUPS)):
        lesson = {"set": LESSONS, "seconds": [lesson_seconds], "voices": VOICES_PER_LESSON}
        yield lesson | {"group": group, "sides": chosen[group::LESSON_GROUPS], "places": numbers.tolist()}
    groups, count = trial_groups(sides), max(len(KINDS), places // LESSONS_PER_TRIAL_PLACE)
    for group, numbers in enumerate(np.array_split(places + np.arange(count), len(groups))):
        trial = {"set": TRIALS, "seconds": TRIAL_SECONDS, "voices": TRIAL_VOICES}
        yield trial | {"group": group, "sides": groups[group], "places": numbers.tolist()}


def main(step: Step) -> None:
    extraction = step.plan.part(AudioTraining)
    listener = extraction.held_out_listener()
    planned = list(shards(list(read_sides(step.exp).values()), step.settings.places, extraction.lesson_seconds))
    inputs = ["data/train/audio.key", *listener.inputs]
    if step.needs(output := step.output(PLACES, inputs, {"shards": planned, **listener.made_with})):
        sizes = [len(own["seconds"]) * (len(own["sides"]) + len(own["places"]) * own["voices"]) for own in planned]
        work = [own | {"source": listener.source} for own in planned]
        step.run_sharded([Task(output, list(zip(sizes, work, strict=True)))])


if __name__ == "__main__":
    run_step(6, "simulated places", VERSION, main, job)
