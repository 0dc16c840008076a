#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Write a sorted copy of a data directory, without repeated lines and without the utterances that have a fault.

The original stays as it is, and dropped.txt in the copy says what went and why.
"""

from pathlib import Path

from twinvox.errors import Faults, InputError, run_command
from twinvox.io.datadir import check_utterances
from twinvox.io.tables import read_whole, restrict, write_tables
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder, write_lines


def main() -> None:
    options, faults = tool_parser(__doc__, dir="a data directory", out="a new folder").parse_args(), Faults()
    tables = read_whole(options.dir, drop_copies=True)
    contents = [name for name in ("wav.scp", "feats.scp", "xvector.scp", "ivector.scp") if name in tables]
    contents += [path.name for path in options.dir.glob("*.npz")]
    if not contents:
        raise InputError(f"{options.dir} has no wav.scp, features or embeddings.")
    kept = [utterance.id for utterance in check_utterances(options.dir, tables, contents[0], None, Path.cwd(), faults)]
    if not kept:
        Faults([f"no utterance of {options.dir} is sound.", *faults]).raise_any()
    with new_folder(options.out) as folder:
        write_tables(folder, restrict(tables, kept))
        if faults:
            write_lines(folder / "dropped.txt", faults)
    see = f"; see {options.out}/dropped.txt" if faults else ""
    print(f"kept {len(kept)} of {len(tables['utt2spk'])} utterances{see}")


if __name__ == "__main__":
    run_command(main)
