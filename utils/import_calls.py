#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make a --local-train directory from a folder of calls. Nobody has to know who recurs.

Each channel of a two-channel call is one speaker; with --rttm, each of the diarizer's speakers is.
Overlapped speech and crosstalk are left out.
"""

from collections import Counter
from pathlib import Path

from twinvox.errors import Faults, InputError, run_command
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.features.frontend import AudioSignal
from twinvox.importing.files import Heard, Ids, Skipped, drop_copies, find_audio, for_each, listen
from twinvox.importing.split import next_command
from twinvox.importing.tool import default_front_end, tool_parser
from twinvox.importing.turns import Turn, channel_turns, read_rttm, without_overlap
from twinvox.io.audio import Recording
from twinvox.io.datadir import Utterance, parse_channel, to_tables
from twinvox.io.speech import segment_bounds, stretch
from twinvox.io.tables import write_tables
from twinvox.io.text import new_folder, normal_id

ROOT = Path(__file__).resolve().parents[1]


def diarized(rttm: Path, paths: list[Path], skipped: Skipped) -> dict[Path, list[Turn]]:
    """RTTM names a recording by its file's name, with or without the extension."""
    turns, faults, found = (
        read_rttm(sorted(rttm.rglob("[!.]*.[rR][tT][tT][mM]")) if rttm.is_dir() else [rttm]),
        Faults(),
        {},
    )
    names = {path: {"_".join(normal_id(name).split()) for name in (path.name, path.stem)} for path in paths}
    files, counts = (
        {name: path for path, own in names.items() for name in own},
        Counter(name for own in names.values() for name in own),
    )
    for name, own in turns.items():
        if counts[name] == 1:
            found[files[name]] = without_overlap(own)
        else:
            faults.append(f"{rttm} names '{name}', which matches {counts[name]} audio files. Each needs exactly one.")
    faults += [] if turns else [f"{rttm} has no SPEAKER lines."]
    faults.raise_any()
    skipped += [("not in the RTTM", path, "") for path in paths if path not in found]
    return found


def main() -> None:
    parser = tool_parser(__doc__, calls="a folder of audio", out="a new folder")
    parser.add_argument("--rttm", type=Path, help="a diarizer's file, or a folder of them")
    parser.add_argument("--customer-channel", type=parse_channel, help="A or B; the other channel is an agent's")
    options, skipped, front_end = parser.parse_args(), Skipped(), default_front_end(ROOT, WIDE_RATE)

    def hear(path: Path) -> tuple[Heard, list[Turn]]:
        recording = Recording(path, WIDE_RATE)
        heard, recording.original_rate = listen(recording), WIDE_RATE  # telephone audio serves for finding turns
        if options.rttm or recording.channels != 2 or not recording.channels_differ:
            return heard, given.get(path, [])
        signals = (AudioSignal(front_end.mfcc, [stretch(recording, channel)]) for channel in (0, 1))
        return heard, list(channel_turns(front_end, signals))

    with new_folder(options.out) as folder:
        paths = find_audio(options.calls, skipped)
        given = diarized(options.rttm, paths, skipped) if options.rttm else {}
        results = for_each(sorted(given) or paths, hear, skipped)
        heard = drop_copies(((path, sound) for path, (sound, _) in results.items()), skipped)
        calls, utterances, faults = Ids(), [], Faults()
        for path, sound in heard.items():
            call = calls("-".join(path.relative_to(options.calls.absolute()).with_suffix("").parts), path)
            if not results[path][1]:
                skipped.append(
                    ("without speech" if sound.channels_differ or options.rttm else "not two-channel", path, "")
                )
            elif options.customer_channel is not None and not sound.channels_differ:
                faults.append(f"{path} has one channel, so --customer-channel cannot tell who is who. Drop the option.")
            for turn in results[path][1]:
                channel, speaker = turn.channel if sound.channels_differ else None, f"{call}-{turn.speaker}"
                recording, agent = (
                    call + ("" if channel is None else f"-{channel + 1}"),
                    options.customer_channel not in (None, channel),
                )
                name = f"{speaker}-{round(100 * turn.start):07d}"
                utterances.append(
                    Utterance(
                        name,
                        speaker,
                        recording,
                        call,
                        str(path),
                        "",
                        channel,
                        turn.start,
                        turn.end,
                        turn.end - turn.start,
                        agent=agent,
                    )
                )
                with faults.collecting():
                    segment_bounds(utterances[-1], sound.seconds)
        faults.raise_any()
        if not utterances:
            raise InputError(
                f"{options.calls} holds no call with speech on two different channels. For mono calls, give --rttm."
            )
        write_tables(folder, to_tables(utterances))
        skipped.write(folder)
    sides, hours = {u.speaker for u in utterances}, sum(u.seconds or 0 for u in utterances) / 3600
    print(
        *skipped.summary(),
        f"{len({u.conversation for u in utterances})} calls, {len(sides)} local speakers, {hours:.1f} h",
        sep="\n",
    )
    narrow = any(sound.narrow for sound in heard.values())
    print("next, run:", next_command(ROOT, options.out, {"local-train": options.out}, utterances, narrow), sep="\n")


if __name__ == "__main__":
    run_command(main)
