#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make a --local-train directory from a folder of calls. Nobody has to know who recurs.

Each channel of a two-channel call is one speaker. A mono call is split by --model, or by another diarizer's --rttm.
Overlapped speech and crosstalk are left out.
"""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from twinvox.data.importing.advice import Advice
from twinvox.data.importing.files import Heard, Ids, Skipped, drop_copies, find_audio, for_each, listen, mostly_narrow
from twinvox.data.importing.options import add_channel_option, add_jobs_option, whole_from
from twinvox.data.importing.turns import channel_turns, on_their_channels, without_overlap
from twinvox.data.speech import segment_bounds
from twinvox.diarization.agents import find_agents
from twinvox.errors import Faults, InputError, run_command
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.features.frontend import AudioSignal, FrontEnd
from twinvox.io.audio import Recording
from twinvox.io.datadir import Utterance
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.rttm import Turn, read_rttm, rttm_files, rttm_lines, rttm_name
from twinvox.recipe.tool import default_front_end, tool_parser
from twinvox.serving.mono_calls import Call, CallDiarizer
from twinvox.workflow.files import new_folder, write_lines

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Parted:
    """One file, and who speaks alone when."""

    sound: Heard
    turns: list[Turn]
    diarized: Call | None = None  # by --model


def given_turns(rttm: Path, paths: list[Path], skipped: Skipped) -> dict[Path, list[Turn]]:
    """RTTM names a recording by its file's name, with or without the extension, or by its path."""
    turns, files, faults, found = read_rttm(rttm_files(rttm)), defaultdict(list), Faults(), dict[Path, list[Turn]]()
    for path in paths:
        for name in set(map(rttm_name, (path.name, path.stem, str(path)))):
            files[name].append(path)
    for name, own in turns.items():
        if len(files[name]) == 1:
            found.setdefault(files[name][0], []).extend(own)
        else:
            faults.append(f"{rttm} names '{name}', which matches {len(files[name])} audio files, not one.")
    faults += [] if turns else [f"{rttm} has no SPEAKER lines."]
    faults.raise_any()
    skipped += [("not in the RTTM", path, "") for path in paths if path not in found]
    return {path: without_overlap(own) for path, own in found.items()}


def part(path: Path, front_end: FrontEnd, given: dict[Path, list[Turn]], diarize: CallDiarizer | None) -> Parted:
    recording = Recording(path, WIDE_RATE)
    sound = listen(recording)
    if given:
        return Parted(sound, on_their_channels(given[path], recording))
    if diarize and sound.talker is not None:
        call = diarize(path, sound.digest)
        return Parted(sound, on_their_channels(call.sure_turns, recording), call)
    if recording.channels != 2 or not recording.channels_differ:
        return Parted(sound, [])
    signals = (AudioSignal(front_end.mfcc, [(partial(recording.read, side), recording.length)]) for side in (0, 1))
    return Parted(sound, list(channel_turns(front_end, signals, recording.talker)))


def utterance_of(turn: Turn, call: str, speaker: str, path: Path, sound: Heard) -> Utterance:
    utterance = Utterance(
        id=f"{speaker}-{round(100 * turn.start):07d}",
        speaker=speaker,
        recording=call if turn.channel is None else f"{call}-{turn.channel + 1}",
        conversation=call,
        entry=str(path),
        folder="",
        channel=turn.channel,
        start=turn.start,
        end=turn.end,
        seconds=turn.end - turn.start,
    )
    segment_bounds(utterance, sound.seconds)
    return utterance


def agents_by_voice(files: Mapping[Path, Parted]) -> set[tuple[Path, str]]:
    """Among the speakers that --model has found."""
    diarized = {path: file.diarized for path, file in files.items() if file.diarized}
    voices = {(path, name): own for path, call in diarized.items() for name, own in call.directions.items()}
    if not voices:
        return set()
    are_agents = find_agents(np.array(list(voices.values())), np.array([str(path) for path, _ in voices]))
    return {voice for voice, is_agent in zip(voices, are_agents, strict=True) if is_agent}


def is_on_agents_channel(turn: Turn, path: Path, customer_channel: int | None) -> bool:
    if turn.channel is None and customer_channel is not None:
        raise InputError(f"{path} has one channel, so --customer-channel cannot tell who is who. Drop the option.")
    return customer_channel not in (None, turn.channel)


def utterances_of(
    files: Mapping[Path, Parted], calls: Mapping[Path, str], customer_channel: int | None
) -> Iterator[Utterance]:
    speakers, faults, agents = Ids(), Faults(), agents_by_voice(files)
    for path, file in files.items():
        with faults.collecting():
            for turn in file.turns:
                speaker = speakers(f"{calls[path]}-{turn.speaker}", (path, turn.speaker))
                by_channel = not file.diarized and is_on_agents_channel(turn, path, customer_channel)
                is_agent = by_channel or (path, turn.speaker) in agents
                yield replace(utterance_of(turn, calls[path], speaker, path, file.sound), agent=is_agent)
    faults.raise_any()


def parse() -> Namespace:
    parser = tool_parser(__doc__, calls="a folder of audio", out="a new folder")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", type=Path, metavar="DIR", help="a run's model/ folder, to diarize mono calls with")
    source.add_argument("--rttm", type=Path, help="a diarizer's file, or a folder of them")
    parser.add_argument("--speakers", type=whole_from(1), help="with --model: in each call [it is found]")
    add_channel_option(parser, "--customer-channel", "A or B; the other channel is an agent's")
    add_jobs_option(parser)
    options = parser.parse_args()
    if options.speakers and not options.model:
        raise InputError("--speakers is for the calls that --model diarizes. Add that, or drop this.")
    return options


def read_calls(options: Namespace, diarize: CallDiarizer | None, skipped: Skipped) -> dict[Path, Parted]:
    paths, front_end = find_audio(options.calls, skipped), default_front_end(ROOT, WIDE_RATE)
    given = given_turns(options.rttm, paths, skipped) if options.rttm else {}
    files = for_each(sorted(given) or paths, lambda path: part(path, front_end, given, diarize), options.nj, skipped)
    files = {path: files[path] for path in drop_copies(((path, file.sound) for path, file in files.items()), skipped)}
    for path in (path for path, file in files.items() if not file.turns):
        was_parted = files[path].sound.channels_differ or given or diarize
        skipped.append(("without speech" if was_parted else "not two-channel", path, ""))
    return files


def nothing_found(options: Namespace, skipped: Skipped) -> InputError:
    if not options.model:
        return InputError(
            f"{options.calls} has no call with speech on two channels. For mono calls, give --model or --rttm."
        )
    if faults := [details for kind, _, details in skipped if kind == "unreadable"]:
        return InputError(f"no call could be used, and {len(faults)} were refused. The first: {faults[0]}")
    return InputError(f"{options.calls} has no call in which a speaker talks alone for a few seconds.")


def main() -> None:
    options, skipped, ids = parse(), Skipped(), Ids()
    diarize = CallDiarizer(options.model, options.speakers, options.out) if options.model else None
    with new_folder(options.out) as folder:
        files, root = read_calls(options, diarize, skipped), options.calls.absolute()
        calls = {path: ids("-".join(path.relative_to(root).with_suffix("").parts), path) for path in files}
        if not (utterances := list(utterances_of(files, calls, options.customer_channel))):
            raise nothing_found(options, skipped)
        write_data_dir(folder, utterances)
        skipped.write(folder)
        if diarized := {calls[path]: file.diarized.turns for path, file in files.items() if file.diarized}:
            lines = (line for call, turns in diarized.items() for line in rttm_lines(call, turns))
            write_lines(folder / "diarized.rttm", lines)
    if diarize:
        diarize.forget()
    call_count, sides = len({u.conversation for u in utterances}), len({u.speaker for u in utterances})
    summary = f"{call_count} calls, {sides} local speakers, {sum(u.seconds or 0 for u in utterances) / 3600:.1f} h"
    if diarized:
        summary += f"; {len({u.speaker for u in utterances if u.agent})} of the speakers are agents"
    advice = Advice.for_calls(ROOT, options.out, utterances).for_audio(
        mostly_narrow([own.sound for own in files.values()])
    )
    print(*skipped.summary(), summary, *advice, sep="\n")


if __name__ == "__main__":
    run_command(main)
