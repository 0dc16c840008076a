#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make data directories from a spreadsheet saved as CSV, or from a TSV such as Common Voice's.

Columns: path and speaker; optionally conversation, channel, start, end or duration, and sex.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from twinvox.data.importing.advice import Advice
from twinvox.data.importing.files import Heard, Ids, Skipped, drop_low_rates, for_each, listen, mostly_narrow
from twinvox.data.importing.options import add_column_option, add_jobs_option, add_split_options
from twinvox.data.importing.overlaps import spoken_alone
from twinvox.data.importing.rows import read_rows, with_one_sex_each
from twinvox.data.importing.split import write_split
from twinvox.data.speech import segment_bounds
from twinvox.errors import Faults, InputError, run_command
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.io.audio import Recording
from twinvox.io.datadir import Utterance
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.spreadsheet import Sheet
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder

ROOT = Path(__file__).resolve().parents[1]


def placed(rows: Sequence[Utterance], heard: dict[Path, Heard], local: bool, faults: Faults) -> Iterator[Utterance]:
    """Each row with its recording, conversation and speaker.

    Copies of a file count as that file, so that no trial can set a recording against itself.
    """
    speakers, recordings, conversations = Ids(), Ids(), Ids()
    first_file, conversation_of = dict[str, Path](), dict[str, str]()
    for row in (row for row in rows if Path(row.entry) in heard):
        sound = heard[Path(row.entry)]
        path, channel = first_file.setdefault(sound.digest, Path(row.entry)), sound.channel(row.channel)
        with faults.collecting():
            if sound.channels_differ and channel is None:
                raise InputError(f"{row.id}: the channels of {path} have different talkers. Add a channel column.")
            start, end = segment_bounds(row, sound.seconds)
            named = conversations(row.conversation) if row.conversation else conversations(path.stem, path)
            conversation = conversation_of.setdefault(sound.digest, named)
            yield replace(
                row,
                speaker=speakers(f"{conversation}-{row.speaker}", conversation) if local else speakers(row.speaker),
                recording=recordings(path.stem + ("" if channel is None else f"-{channel + 1}"), path),
                conversation=conversation,
                entry=str(path),
                channel=channel,
                seconds=end - start,
            )


def without_repeats(rows: Iterator[Utterance], skipped: Skipped) -> list[Utterance]:
    kept: dict[tuple[object, ...], Utterance] = {}
    for row in rows:
        first = kept.setdefault((row.speaker, row.recording, row.start, row.seconds), row)
        if first is not row:
            skipped.append(("copies", Path(row.entry), f"{row.id} repeats the audio of {first.id}"))
    return list(kept.values())


def named(rows: Sequence[Utterance]) -> list[Utterance]:
    names = Ids()

    def name_of(u: Utterance) -> str:
        time = f"-{round(100 * u.start):07d}" if u.start or u.end else ""
        return names(f"{u.speaker}-{u.recording}{time}", (u.id, u.start))

    return [replace(row, id=name_of(row)) for row in rows]


def main() -> None:
    parser = tool_parser(__doc__, sheet="the CSV or TSV", out="a new folder")
    parser.add_argument(
        "--audio-dir", type=Path, metavar="DIR", help="where paths start [the sheet's folder, or its clips/]"
    )
    add_column_option(parser)
    parser.add_argument("--local", action="store_true", help="speakers' names hold only inside a conversation")
    add_split_options(parser)
    add_jobs_option(parser)
    options, skipped, faults = parser.parse_args(), Skipped(), Faults()
    if options.local and options.eval_share:
        raise InputError("--local labels give no trials, so nobody can be kept for evaluation. Drop one option.")
    with new_folder(options.out) as folder:
        sheet = Sheet(options.sheet, dict(options.column))
        print(sheet.describe(), flush=True)
        rows = read_rows(sheet, options.audio_dir)
        files = sorted({Path(row.entry) for row in rows})
        heard = drop_low_rates(for_each(files, lambda f: listen(Recording(f, WIDE_RATE)), options.nj, skipped), skipped)
        rows = without_repeats(placed(rows, heard, options.local, faults), skipped)
        alone = spoken_alone(rows, options.sheet, faults)
        faults += [] if rows else [details for _, _, details in skipped]
        faults.raise_any()
        whole = set(alone)
        skipped += [("cut at an overlap", Path(row.entry), row.id) for row in rows if row not in whole]
        utterances = with_one_sex_each(named(alone))
        if options.local:
            write_data_dir(folder, utterances)
            summary, advice = [], Advice.for_calls(ROOT, options.out, utterances)
        else:
            split = write_split(folder, utterances, options.eval_share, options.seed)
            summary, advice = split.summary(), Advice.for_split(ROOT, options.out, split)
        skipped.write(folder)
    print(*skipped.summary(), *summary, *advice.for_audio(mostly_narrow(heard.values())), sep="\n")


if __name__ == "__main__":
    run_command(main)
