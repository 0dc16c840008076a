#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0: check every list, copy them to data/, choose the sample rate, and fix the speaker folds.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from twinvox.data.speech import ready_cepstra
from twinvox.data.survey import Survey, Verdict, check_audio, content_digest
from twinvox.errors import Faults, InputError
from twinvox.io.datadir import Utterance, model_members
from twinvox.io.tables import USED
from twinvox.io.trials import save_trials
from twinvox.progress import progress_bar
from twinvox.recipe import lists, sizes
from twinvox.recipe.data_folder import GROUPS, Digests, Writer
from twinvox.recipe.settings import Settings
from twinvox.recipe.step import Step, run_step
from twinvox.serving import model_folder
from twinvox.workflow.digests import DigestCache, digest_of
from twinvox.workflow.files import read_json, write_json

MFCC_SETTINGS = ("num_ceps", "num_mel_bins", "low_freq", "high_freq")
DATA_SETTINGS = ("gender", "channel", "folds", "max_cuts", "max_cuts_per_speaker", "sample_rate", "content", "vad")
Directories = dict[str, list[Utterance]]


def fingerprint(step: Step, directories: Directories) -> tuple[Digests, dict[str, object]]:
    """What each recording holds, and all that data/ is made from."""
    settings, cache, digests = step.settings, DigestCache(step.exp.state / "digests.json"), {}
    recordings = {(u.entry, u.folder): u for utterances in directories.values() for u in utterances}
    with progress_bar("reading recordings", len(recordings)) as bar:
        for key, utterance in recordings.items():
            digests[key] = content_digest(utterance, settings.content, cache)
            bar.update()
    paths = lists.given_paths(settings)
    tables = [path / table for path in paths.values() for table in (*USED, settings.content, settings.vad) if table]
    contents = {str(file): cache(file) for file in (*tables, *paths.values()) if file.is_file()}
    cache.save()
    return digests, {"paths": paths, "lists": contents, "recordings": digest_of(list(digests.items()))}


def mfcc_settings(settings: Settings, rate: int, example: Utterance) -> dict[str, Any]:
    mfcc = {"sample_rate": rate, **settings.pick(*MFCC_SETTINGS)}
    if settings.feats:
        return mfcc | dict.fromkeys(("num_ceps", "num_mel_bins"), ready_cepstra(example).shape[1])
    if settings.high_freq > rate / 2:
        raise InputError(f"--high-freq is above {rate // 2} Hz, half the sample rate. Lower it, or make it negative.")
    return mfcc


def overlap_notes(sides: Sequence[lists.Side], evaluation: Sequence[Utterance], digests: Digests) -> list[str]:
    speakers = {side.speaker for side in sides if side.speaker}
    recordings = {digests[u.entry, u.folder] for side in sides for u in side.utterances}
    overlaps = {
        "speakers": speakers & {name for u in evaluation for name in (u.speaker, u.person)},
        "recordings": {u.recording for u in evaluation if digests[u.entry, u.folder] in recordings},
    }
    return [
        f"{len(names)} evaluation {what} are in the training data too, so error rates may look too good: "
        + ", ".join(sorted(names)[:5] + ["..."] * (len(names) > 5))
        for what, names in overlaps.items()
        if names
    ]


def build(
    work: Path, settings: Settings, directories: Directories, digests: Digests, mfcc: dict[str, Any], faults: Faults
) -> None:
    """`mfcc` is that of a given model, or empty."""
    paths, survey, notes = lists.given_paths(settings), Survey(), []
    trials = lists.check_trials(paths, faults) if "trials" in paths else None
    verdict = Verdict(16000, {name: lists.of_sex(own, settings.gender) for name, own in directories.items()}, [], [])
    if settings.input_kind == "audio":
        verdict = check_audio(survey, verdict.usable, mfcc.get("sample_rate", settings.sample_rate), faults)
    faults.raise_any()

    usable, writer = verdict.usable, Writer(work, settings, survey, digests)
    amounts = dict.fromkeys(GROUPS, sizes.Amount(0, 0))
    sides = lists.training_sides(usable.get("train", []), usable.get("local_train", []))
    if not settings.model:
        amounts["train"] = writer.training(sides)
    if trials:
        if settings.gender:
            count = len(trials.model)
            trials = lists.restrict_trials(trials, model_members(usable["enroll"]), (u.id for u in usable["test"]))
            notes.append(f"--gender {settings.gender} keeps {len(trials.model):,} of {count:,} trials")
        save_trials(work / "trials", trials)
        amounts |= {group: writer.evaluation(group, usable[group]) for group in ("enroll", "test")}
        notes += overlap_notes(sides, usable["enroll"] + usable["test"], digests)
    if not settings.vectors:
        write_json(work / "mfcc.json", mfcc or mfcc_settings(settings, verdict.rate, sides[0].utterances[0]))
    summary = {"rate": verdict.rate, "corrupt": verdict.corrupt, "narrow": verdict.narrow, "notes": notes}
    summary["speakers"] = len({side.speaker or side.pooled for side in sides})
    write_json(work / "summary.json", summary | {group: asdict(amount) for group, amount in amounts.items()})


def check_sizes(step: Step, summary: dict[str, Any]) -> list[str]:
    """On every run, since a model's size is no part of what data/ is made from. Returns facts worth a line."""
    settings, (train, enroll, test) = step.settings, (sizes.Amount(**summary[group]) for group in GROUPS)
    facts = [] if settings.model else [f"{summary['speakers']} training speakers"]
    if settings.input_kind == "audio" and not settings.model:
        sizes.check_enough_speech(train.speech_frames, train.cuts, settings)
        facts.append(f"{train.seconds / 3600:.1f} h at {summary['rate']} Hz")
    if left_out := len(summary["corrupt"] + summary["narrow"]):
        facts.append(f"{left_out} utterances left out, listed in the report")
    return facts if settings.vectors else [*facts, sizes.check_resources(step.exp, train, enroll, test, settings)]


def main(step: Step) -> None:
    settings, faults = step.settings, Faults()
    model = model_folder.read_description(settings.model) if settings.model else {}
    if model and model["input"] != settings.input_kind:
        raise InputError(
            f"{settings.model} takes {model['input']}, not {settings.input_kind}. See --vectors and --feats."
        )
    mfcc = model.get("frontend", {}).get("mfcc", {})
    directories = lists.read_directories(settings, faults)
    digests, sources = fingerprint(step, directories)
    output = step.output("data", settings=sources | settings.pick(*DATA_SETTINGS, *MFCC_SETTINGS) | {"model": mfcc})
    if faults:  # go on all the same, to list the faults of the trials and the audio with them
        build(output.work, settings, directories, digests, mfcc, faults)
    if step.needs(output):
        build(output.work, settings, directories, digests, mfcc, faults)
        facts = check_sizes(step, read_json(output.work / "summary.json"))
        output.commit()
        step.say(", ".join(facts) or "the lists are in order")
    else:
        check_sizes(step, read_json(output.folder / "summary.json"))
    for note in read_json(output.folder / "summary.json")["notes"]:
        step.say(note)


if __name__ == "__main__":
    run_step(0, "checking the lists", main)
