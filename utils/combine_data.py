#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Join data directories. An id that means two different things is refused.

A speaker with no line in spk2corpus gets the name of the first directory that it is in.
"""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from twinvox.errors import Faults, run_command
from twinvox.io.origins import implied_conversation, original_of
from twinvox.io.tables import Tables, read_whole, write_tables
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder


def fill_in(tables: Tables, names: set[str]) -> None:
    """Write out what a missing table implies, where another directory has that table."""
    if "utt2conv" in names and "utt2conv" not in tables:
        tables["utt2conv"] = {
            utterance: implied_conversation(tables, original_of(tables, utterance) or utterance, speaker)
            for utterance, speaker in tables["utt2spk"].items()
        }
    if "segments" in names and "segments" not in tables:
        tables["segments"] = {utterance: f"{utterance} 0 -1" for utterance in tables["utt2spk"]}


def corpus_names(folders: Collection[Path]) -> dict[Path, str]:
    """Each folder's name or, where two have the same, its path from where they all part."""
    full = {folder: Path(os.path.abspath(folder)) for folder in folders}
    differ = len({path.name for path in full.values()}) == len(set(full.values()))
    common = os.path.commonpath(list(full.values()))
    return {
        folder: "_".join((path.name if differ else os.path.relpath(path, common)).split())
        for folder, path in full.items()
    }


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
    for source, corpus in corpus_names(options.dirs).items():
        for speaker in directories[source]["utt2spk"].values():
            joined["spk2corpus"].setdefault(speaker, corpus)
    with new_folder(options.out) as folder:
        write_tables(folder, joined)
    print(f"{len(joined['utt2spk'])} utterances of {len(set(joined['utt2spk'].values()))} speakers")


if __name__ == "__main__":
    run_command(main)
