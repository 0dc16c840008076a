#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make train, enroll, test and trials from a folder of SPEAKER/.../FILE.

Where speakers have several subfolders, each is taken for one recording session; otherwise each file is.
Folders such as female/ and male/, or train/ and test/, may lie above the speakers'. A spk2gender file is used.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from twinvox.data.importing.advice import Advice
from twinvox.data.importing.files import (
    Heard,
    Ids,
    Skipped,
    drop_copies,
    drop_low_rates,
    find_audio,
    for_each,
    listen,
    mostly_narrow,
)
from twinvox.data.importing.layout import Layout, Parts
from twinvox.data.importing.options import add_channel_option, add_jobs_option, add_split_options, whole_from
from twinvox.data.importing.split import write_split
from twinvox.errors import Faults, InputError, run_command
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.io.audio import Recording
from twinvox.io.datadir import SEXES, Utterance
from twinvox.io.tables import read_table
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder

ROOT = Path(__file__).resolve().parents[1]
SPEAKERS_SHOWN = 3


def speakers_of(layout: Layout, parts: Mapping[Path, Parts]) -> dict[Path, str]:
    """female/01 and male/01 are two people; train/ann and test/ann are one."""
    ids = Ids()
    return {path: ids(layout.speaker(own), layout.sex(own)) for path, own in parts.items() if layout.has_speaker(own)}


def check_speakers(root: Path, speakers: set[str]) -> None:
    if len(speakers) < 2:
        raise InputError(
            f"{root} has readable audio for fewer than two speakers. "
            "Lay it out as SPEAKER/.../FILE, or give --speaker-level."
        )


def read_sexes(path: Path, speakers: set[str]) -> dict[str, str]:
    faults = Faults()
    sexes = read_table(path, faults) if path.is_file() else {}
    faults += [f"{path}: write m or f for '{name}'." for name, sex in sexes.items() if sex.lower() not in SEXES]
    if sexes and speakers.isdisjoint(sexes):
        faults.append(f"{path} has '{min(sexes)}', and no speaker such as '{min(speakers)}'. Use the folders' names.")
    faults.raise_any()
    return {name: SEXES[sex.lower()] for name, sex in sexes.items()}


def drop_disputed(heard: dict[Path, Heard], speakers: Mapping[Path, str], skipped: Skipped) -> dict[Path, Heard]:
    """Nothing tells whose a recording is, if two speakers have a copy."""
    owners = defaultdict(set)
    for path, sound in heard.items():
        owners[sound.digest].add(speakers[path])
    disputed = {path: owners[own.digest] for path, own in heard.items() if own.seconds and len(owners[own.digest]) > 1}
    skipped += [("under two speakers", path, " and ".join(sorted(names))) for path, names in disputed.items()]
    return {path: sound for path, sound in heard.items() if path not in disputed}


def conversations_of(layout: Layout, parts: Mapping[Path, Parts], speakers: Mapping[Path, str]) -> dict[Path, str]:
    """Empty where each file is its own."""
    sessions = {path: session for path in speakers if (session := layout.session(parts[path]))}
    counts, ids = Counter(speaker for speaker, _ in {(speakers[path], own) for path, own in sessions.items()}), Ids()
    if max(counts.values(), default=0) < 2:
        return {}
    return {path: ids("-".join(own[layout.above :]), own) for path, own in sessions.items()}


def main() -> None:
    parser = tool_parser(__doc__, audio="a folder with one subfolder a speaker", out="a new folder")
    add_channel_option(parser, "--channel", "A or B, for files whose channels have different talkers")
    parser.add_argument(
        "--speaker-level", type=whole_from(1), metavar="N", help="2 for GROUP/SPEAKER/... [by the names]"
    )
    add_split_options(parser)
    add_jobs_option(parser)
    options, skipped = parser.parse_args(), Skipped()
    root = options.audio.absolute()

    def hear(path: Path) -> Heard:
        recording = Recording(path, WIDE_RATE)
        recording.pick_channel(options.channel)
        return listen(recording)

    with new_folder(options.out) as folder:
        parts = {path: path.relative_to(root).with_suffix("").parts for path in find_audio(root, skipped)}
        layout = Layout(options.speaker_level - 1) if options.speaker_level else Layout.of(root, parts.values())
        speakers = speakers_of(layout, parts)
        check_speakers(root, everyone := set(speakers.values()))
        print(f"{len(everyone)} speakers, such as {', '.join(sorted(everyone)[:SPEAKERS_SHOWN])}", flush=True)
        sexes, conversations = read_sexes(root / "spk2gender", everyone), conversations_of(layout, parts, speakers)
        skipped[:] = [item for item in skipped if item[1] != root / "spk2gender"]
        skipped += [("in no speaker's folder", path, "") for path in parts if path not in speakers]

        heard = drop_disputed(for_each(list(speakers), hear, options.nj, skipped), speakers, skipped)
        heard = drop_low_rates(drop_copies(heard.items(), skipped), skipped)
        check_speakers(root, {speakers[path] for path in heard})
        names, utterances = Ids(), []
        for path, sound in heard.items():
            name, speaker = names("-".join([speakers[path], *parts[path][layout.above + 1 :]]), path), speakers[path]
            utterance = Utterance(name, speaker, name, conversations.get(path, name), str(path), folder="")
            sex = sexes.get(speaker) or layout.sex(parts[path])
            utterances.append(
                replace(utterance, channel=sound.channel(options.channel), seconds=sound.seconds, sex=sex)
            )
        split = write_split(folder, utterances, options.eval_share, options.seed)
        skipped.write(folder)
    advice = Advice.for_split(ROOT, options.out, split).for_audio(mostly_narrow(heard.values()))
    print(*skipped.summary(), *split.summary(), *advice, sep="\n")


if __name__ == "__main__":
    run_command(main)
