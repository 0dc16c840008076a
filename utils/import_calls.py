#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make a --local-train directory from a folder of calls. Nobody has to know who recurs.

Each channel of a two-channel call is one speaker; with --rttm, each of the diarizer's speakers is.
Overlapped speech and crosstalk are left out.
"""

from collections import defaultdict
from functools import partial
from pathlib import Path

from twinvox.data.importing.advice import Advice
from twinvox.data.importing.files import Heard, Ids, Skipped, drop_copies, find_audio, for_each, listen, mostly_narrow
from twinvox.data.importing.options import add_channel_option, add_jobs_option
from twinvox.data.importing.turns import channel_turns, on_their_channels, without_overlap
from twinvox.data.speech import segment_bounds
from twinvox.errors import Faults, InputError, run_command
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.features.frontend import AudioSignal, FrontEnd
from twinvox.io.audio import Recording
from twinvox.io.datadir import Utterance
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.rttm import Turn, read_rttm
from twinvox.io.text import normal_id
from twinvox.recipe.tool import default_front_end, tool_parser
from twinvox.workflow.files import new_folder

ROOT = Path(__file__).resolve().parents[1]


def diarized(rttm: Path, paths: list[Path], skipped: Skipped) -> dict[Path, list[Turn]]:
    """RTTM names a recording by its file's name, with or without the extension."""
    turns = read_rttm(sorted(rttm.rglob("[!.]*.[rR][tT][tT][mM]")) if rttm.is_dir() else [rttm])
    files, faults, found = defaultdict(list), Faults(), dict[Path, list[Turn]]()
    for path in paths:
        for name in {"_".join(normal_id(name).split()) for name in (path.name, path.stem)}:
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


def hear(path: Path, front_end: FrontEnd, given: dict[Path, list[Turn]]) -> tuple[Heard, list[Turn]]:
    recording = Recording(path, WIDE_RATE)
    heard = listen(recording)
    if given:
        return heard, on_their_channels(given[path], recording)
    if recording.channels != 2 or not recording.channels_differ:
        return heard, []
    signals = (AudioSignal(front_end.mfcc, [(partial(recording.read, side), recording.length)]) for side in (0, 1))
    return heard, list(channel_turns(front_end, signals, recording.talker))


def utterance_of(
    turn: Turn, call: str, speaker: str, path: Path, sound: Heard, customer_channel: int | None
) -> Utterance:
    channel = turn.channel
    if channel is None and customer_channel is not None:
        raise InputError(f"{path} has one channel, so --customer-channel cannot tell who is who. Drop the option.")
    utterance = Utterance(
        id=f"{speaker}-{round(100 * turn.start):07d}",
        speaker=speaker,
        recording=call if channel is None else f"{call}-{channel + 1}",
        conversation=call,
        entry=str(path),
        folder="",
        channel=channel,
        start=turn.start,
        end=turn.end,
        seconds=turn.end - turn.start,
        agent=customer_channel not in (None, channel),
    )
    segment_bounds(utterance, sound.seconds)
    return utterance


def main() -> None:
    parser = tool_parser(__doc__, calls="a folder of audio", out="a new folder")
    parser.add_argument("--rttm", type=Path, help="a diarizer's file, or a folder of them")
    add_channel_option(parser, "--customer-channel", "A or B; the other channel is an agent's")
    add_jobs_option(parser)
    options, skipped, front_end = parser.parse_args(), Skipped(), default_front_end(ROOT, WIDE_RATE)
    with new_folder(options.out) as folder:
        paths = find_audio(options.calls, skipped)
        given = diarized(options.rttm, paths, skipped) if options.rttm else {}
        results = for_each(sorted(given) or paths, lambda path: hear(path, front_end, given), options.nj, skipped)
        heard = drop_copies(((path, sound) for path, (sound, _) in results.items()), skipped)
        calls, speakers, utterances, faults = Ids(), Ids(), [], Faults()
        for path, sound in heard.items():
            call = calls("-".join(path.relative_to(options.calls.absolute()).with_suffix("").parts), path)
            if not (turns := results[path][1]):
                skipped.append(("without speech" if sound.channels_differ or given else "not two-channel", path, ""))
            with faults.collecting():
                for turn in turns:
                    speaker = speakers(f"{call}-{turn.speaker}", (call, turn.speaker))
                    utterances.append(utterance_of(turn, call, speaker, path, sound, options.customer_channel))
        faults.raise_any()
        if not utterances:
            raise InputError(f"{options.calls} has no call with speech on two channels. For mono calls, give --rttm.")
        write_data_dir(folder, utterances)
        skipped.write(folder)
    call_count, sides = len({u.conversation for u in utterances}), len({u.speaker for u in utterances})
    summary = f"{call_count} calls, {sides} local speakers, {sum(u.seconds or 0 for u in utterances) / 3600:.1f} h"
    advice = Advice.for_calls(ROOT, options.out, utterances).for_audio(mostly_narrow(heard.values()))
    print(*skipped.summary(), summary, *advice, sep="\n")


if __name__ == "__main__":
    run_command(main)
