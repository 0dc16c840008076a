#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0: check every list, copy them to data/, choose the sample rate, and fix the speaker folds.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from twinvox.data.amount import Amount
from twinvox.data.sides import Side, count_people, training_sides
from twinvox.data.survey import Directories, Survey
from twinvox.errors import Faults
from twinvox.io.datadir import Utterance, model_members
from twinvox.io.trials import Trials, save_trials
from twinvox.progress import counted
from twinvox.recipe import lists
from twinvox.recipe.data_folder import GROUPS, Writer, portable_row
from twinvox.recipe.extraction.audio import MFCC_SETTINGS
from twinvox.recipe.extraction.interface import TrainingExtraction
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.digests import DigestCache, digest_of_all
from twinvox.workflow.files import read_json, write_json
from twinvox.workflow.on_disk import DiskDict

VERSION = 3
DATA_SETTINGS = ("gender", "folds", "max_cuts", "max_cuts_per_speaker", "content", "input_kind", *MFCC_SETTINGS)


def made_from(step: Step, directories: Directories, cache: DigestCache) -> dict[str, object]:
    """What the lists say and what their recordings hold, wherever the experiment is."""

    def of_directory(utterances: Sequence[Utterance]) -> str:
        return digest_of_all(list(portable_row(step.exp, u).values()) for u in counted(utterances, "summing up"))

    trials = lists.given_paths(step.settings).get("trials")
    return step.settings.pick(*DATA_SETTINGS) | {
        "lists": {name: of_directory(own) for name, own in directories.items()},
        "trials": cache(trials) if trials and trials.is_file() else trials,
        **step.plan.extraction.data_settings,
    }


def overlap_notes(sides: Sequence[Side], evaluation: Iterable[Utterance]) -> list[str]:
    speakers, trained_on = set(), DiskDict[bool]()
    for side in sides:
        speakers.add(side.speaker)
        trained_on.update((u.digest, True) for u in side.utterances)
    overlaps: dict[str, set[str]] = {"speakers": set(), "recordings": set()}
    for u in evaluation:
        overlaps["speakers"] |= speakers & {u.speaker, u.person} - {""}
        overlaps["recordings"] |= {u.recording} if u.digest in trained_on else set()
    return [
        f"{len(names)} evaluation {what} are in the training data too, so error rates may look too good: "
        + ", ".join(sorted(names)[:5] + ["..."] * (len(names) > 5))
        for what, names in overlaps.items()
        if names
    ]


def trials_of_sex(trials: Trials, usable: Directories, sex: str | None) -> tuple[Trials, list[str]]:
    """And a note of how many those are."""
    if not sex:
        return trials, []
    kept = lists.restrict_trials(trials, model_members(usable["enroll"]), (u.id for u in usable["test"]))
    return kept, [f"--gender {sex} keeps {len(kept.model):,} of {len(trials.model):,} trials"]


def build(step: Step, work: Path, directories: Directories, faults: Faults) -> None:
    settings, survey, notes = step.settings, Survey(), list[str]()
    trials = lists.check_trials(lists.given_paths(settings), faults) if settings.has_trials else None
    of_sex = {name: lists.of_sex(own, settings.gender) for name, own in directories.items()}
    findings = step.plan.extraction.inspect(survey, of_sex, faults)
    faults.raise_any()

    usable, writer = findings.usable, Writer(step.exp, work, settings.content, survey)
    amounts = dict.fromkeys(GROUPS, Amount(0, 0))
    sides = training_sides(usable.get("train", []), usable.get("local_train", []))
    if settings.has_training:
        extraction = step.plan.part(TrainingExtraction)
        kept = extraction.limit(sides, writer.seconds_of)
        amounts["train"] = writer.training(kept, settings.folds, extraction.count_vectors)
    if trials:
        trials, notes = trials_of_sex(trials, usable, settings.gender)
        save_trials(work / "trials", trials)
        amounts |= {group: writer.evaluation(group, usable[group]) for group in ("enroll", "test")}
        notes += overlap_notes(sides, chain(usable["enroll"], usable["test"]))
    for name, value in step.plan.extraction.front_end_files(findings).items():
        write_json(work / name, value)
    summary = {"rate": findings.rate, "corrupt": findings.corrupt, "narrow": findings.narrow, "notes": notes}
    summary["speakers"] = count_people(sides)
    write_json(work / "summary.json", summary | {group: asdict(amount) for group, amount in amounts.items()})


def check_sizes(step: Step, summary: dict[str, Any]) -> list[str]:
    """On every run, since a model's size is no part of what data/ is made from. Returns facts worth a line."""
    facts = [f"{summary['speakers']} training speakers"] if summary["speakers"] else []
    facts += step.plan.extraction.check_sizes({group: Amount(**summary[group]) for group in GROUPS}, summary["rate"])
    if left_out := len(summary["corrupt"] + summary["narrow"]):
        facts.append(f"{left_out} utterances left out, listed in the report")
    return facts


def main(step: Step) -> None:
    jobs_will_follow = not step.exp.record("data") and not step.settings.vectors and step.settings.stop_stage > 0
    if jobs_will_follow:
        step.runner.get_ready()
    faults, cache = Faults(), DigestCache(step.exp.state)
    directories = lists.read_directories(step.settings, cache, faults)
    output = step.output("data", settings=made_from(step, directories, cache))
    cache.save()
    if faults:  # go on all the same, to list the faults of the trials and the audio with them
        build(step, output.work, directories, faults)
    if step.needs(output):
        build(step, output.work, directories, faults)
        facts = check_sizes(step, read_json(output.work / "summary.json"))
        output.commit()
        step.say(", ".join(facts) or "the lists are in order")
    else:
        check_sizes(step, read_json(output.folder / "summary.json"))
    for note in read_json(output.folder / "summary.json")["notes"]:
        step.say(note)


if __name__ == "__main__":
    run_step(0, "checking the lists", VERSION, main)
