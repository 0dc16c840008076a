#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Join data directories. An id that means two different things is refused.
"""

from collections import defaultdict
from pathlib import Path

from twinvox.errors import Faults, run_command
from twinvox.io.tables import Tables, read_whole, recording_of, write_tables
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder


def fill_in(tables: Tables, names: set[str]) -> None:
    """Write out what a missing table implies, where another directory has that table."""
    if "utt2conv" in names and "utt2conv" not in tables:
        recordings = {utterance: recording_of(tables, utterance) for utterance in tables["utt2spk"]}
        files = tables.get("reco2file_and_channel", {})
        tables["utt2conv"] = {utterance: files.get(name, name).split()[0] for utterance, name in recordings.items()}
    if "segments" in names and "segments" not in tables:
        tables["segments"] = {utterance: f"{utterance} 0 -1" for utterance in tables["utt2spk"]}


def main() -> None:
    parser = tool_parser(__doc__, out="a new folder")
    parser.add_argument("dirs", type=Path, nargs="+", metavar="DIR")
    options, faults = parser.parse_args(), Faults()
    directories = {folder: read_whole(folder) for folder in options.dirs}
    joined: Tables = defaultdict(dict)
    for folder, tables in directories.items():
        fill_in(tables, {name for other in directories.values() for name in other})
        for name, table in tables.items():
            for key, value in table.items():
                if joined[name].setdefault(key, value) != value:
                    faults.append(
                        f"{folder}/{name}: '{key}' is '{value}' here and '{joined[name][key]}' before. Rename one."
                    )
    faults.raise_any()
    with new_folder(options.out) as folder:
        write_tables(folder, joined)
    print(f"{len(joined['utt2spk'])} utterances of {len(set(joined['utt2spk'].values()))} speakers")


if __name__ == "__main__":
    run_command(main)
