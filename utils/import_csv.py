#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make data directories from a spreadsheet saved as CSV.

Columns: path and speaker; optionally conversation, channel, start, end and sex. Paths start from the CSV's folder.
"""

from dataclasses import replace
from pathlib import Path

from twinvox.data.importing.files import Heard, Ids, Skipped, can_be_listed, for_each, listen
from twinvox.data.importing.split import add_split_options, next_command, report_split, write_split
from twinvox.data.speech import segment_bounds
from twinvox.errors import Faults, InputError, run_command
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.io.audio import Recording
from twinvox.io.datadir import SEXES, Utterance, parse_channel, to_tables
from twinvox.io.spreadsheet import Line, decimal_mark, parse_time, read_sheet
from twinvox.io.tables import write_tables
from twinvox.io.text import as_on_disk
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder

ROOT = Path(__file__).resolve().parents[1]


def locate(sheet: Path, name: str) -> Path:
    folders = sheet.absolute().parent, Path.cwd()
    candidates = (folder / as_on_disk(folder, text) for text in (name, name.replace("\\", "/")) for folder in folders)
    found = next((path for path in candidates if path.is_file() and can_be_listed(path)), None)
    if not found:
        raise ValueError(f"there is no file '{name}'. Give its path from the CSV's folder")
    return found


def draft(sheet: Path, line: Line, mark: str | None) -> Utterance:
    """With the sheet's own names in place of ids. Raises ValueError with the cause and the mend."""
    cells = line.cells
    if not cells["path"] or not cells["speaker"]:
        raise ValueError("the path or the speaker is empty. Fill it in, or remove the row")
    if cells["sex"] and cells["sex"].lower() not in SEXES:
        raise ValueError(f"'{cells['sex']}' is not a sex. Write m or f, or nothing")
    start, end = (parse_time(cells[name], mark) if cells[name] else None for name in ("start", "end"))
    if (start or 0) < 0 or (end not in (None, -1) and (end or 0) <= (start or 0)):
        raise ValueError(f"it runs from {cells['start']} to {cells['end']}. Give 0 <= start < end")
    return Utterance(
        id=f"line {line.number}",
        speaker=" ".join(cells["speaker"].split()),
        recording="",
        conversation=" ".join(cells["conversation"].split()),
        entry=str(locate(sheet, cells["path"])),
        folder="",
        channel=parse_channel(cells["channel"]) if cells["channel"] else None,
        start=start or 0,
        end=None if end == -1 else end,
        sex=SEXES.get(cells["sex"].lower(), ""),
    )


def name_all(
    drafts: list[Utterance], heard: dict[Path, Heard], local: bool, skipped: Skipped, faults: Faults
) -> list[Utterance]:
    """Copies of a file count as that file, so that no trial can set a recording against itself."""
    speakers, recordings, conversations, names = Ids(), Ids(), Ids(), Ids()
    first_file, conversation_of, utterances = dict[str, Path](), dict[str, str](), dict[object, Utterance]()
    for u in drafts:
        sound = heard[Path(u.entry)]
        path, channel = first_file.setdefault(sound.digest, Path(u.entry)), u.channel if sound.channels_differ else None
        with faults.collecting():
            if sound.channels_differ and channel is None:
                raise InputError(f"{u.id}: the channels of {path} differ. Say which in a channel column.")
            start, end = segment_bounds(u, sound.seconds)
            named = conversations(u.conversation) if u.conversation else conversations(path.stem, path)
            conversation = conversation_of.setdefault(sound.digest, named)
            speaker = speakers(f"{conversation}-{u.speaker}", conversation) if local else speakers(u.speaker)
            recording = recordings(path.stem + ("" if channel is None else f"-{channel + 1}"), path)
            if (key := (recording, start, end)) in utterances:
                skipped.append(("copies", Path(u.entry), f"{u.id} repeats the audio of {utterances[key].id}"))
                continue
            name = names(f"{speaker}-{recording}" + (f"-{round(100 * start):07d}" if u.start or u.end else ""), key)
            utterances[key] = replace(
                u,
                id=name,
                speaker=speaker,
                recording=recording,
                conversation=conversation,
                entry=str(path),
                channel=channel,
                seconds=end - start,
            )
    return list(utterances.values())


def main() -> None:
    parser = tool_parser(__doc__, sheet="the CSV", out="a new folder")
    parser.add_argument("--local", action="store_true", help="speakers' names hold only inside a conversation")
    add_split_options(parser)
    options, skipped, faults, drafts = parser.parse_args(), Skipped(), Faults(), []
    with new_folder(options.out) as folder:
        lines = list(read_sheet(options.sheet))
        mark = decimal_mark([line.cells[name] for line in lines for name in ("start", "end")])
        for line in lines:
            try:
                drafts.append(draft(options.sheet, line, mark))
            except ValueError as error:
                faults.append(f"{options.sheet}, line {line.number}: {error}.")
        faults += [] if lines else [f"{options.sheet} has no rows below its header."]
        faults.raise_any()
        heard = for_each(
            sorted({Path(u.entry) for u in drafts}), lambda path: listen(Recording(path, WIDE_RATE)), skipped
        )
        utterances = name_all([u for u in drafts if Path(u.entry) in heard], heard, options.local, skipped, faults)
        faults += [] if utterances else [details for _, _, details in skipped]
        faults.raise_any()
        narrow = any(sound.narrow for sound in heard.values())
        if options.local:
            write_tables(folder, to_tables(utterances))
            report = ["next, run:", next_command(ROOT, options.out, {"local-train": options.out}, utterances, narrow)]
        else:
            report = report_split(
                ROOT, options.out, write_split(folder, utterances, options.eval_share, options.seed), narrow
            )
        skipped.write(folder)
    print(*skipped.summary(), *report, sep="\n")


if __name__ == "__main__":
    run_command(main)
