#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Copy part of a data directory. Random choices are seeded.
"""

import random
from pathlib import Path

from twinvox.errors import InputError, run_command
from twinvox.io.tables import read_whole, restrict, write_tables
from twinvox.io.text import normal_id, read_lines
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder


def main() -> None:
    parser = tool_parser(__doc__, dir="a data directory", out="a new folder")
    how = parser.add_mutually_exclusive_group(required=True)
    how.add_argument("--speakers", type=int, metavar="N", help="this many speakers")
    how.add_argument("--utterances", type=int, metavar="N", help="this many utterances")
    how.add_argument("--spk-list", type=Path, metavar="FILE", help="the speakers in its first column")
    how.add_argument("--utt-list", type=Path, metavar="FILE", help="the utterances in its first column")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tables, by_speaker = read_whole(options.dir), options.speakers is not None or options.spk_list
    key_of = tables["utt2spk"] if by_speaker else {utterance: utterance for utterance in tables["utt2spk"]}
    known, count = set(key_of.values()), options.speakers or options.utterances or 0
    if path := options.spk_list or options.utt_list:
        chosen = {normal_id(line.split()[0]) for _, line in read_lines(path)}
        if not chosen or chosen - known:
            raise InputError(
                f"{path} names '{min(chosen - known, default='')}', which is not in {options.dir}/utt2spk."
            )
    elif 0 < count <= len(known):
        chosen = set(random.Random(options.seed).sample(sorted(known), count))
    else:
        raise InputError(f"ask for 1 to {len(known)}, which is all that {options.dir} has.")
    kept = [utterance for utterance, key in key_of.items() if key in chosen]
    with new_folder(options.out) as folder:
        write_tables(folder, restrict(tables, kept))
    print(f"kept {len(kept)} of {len(key_of)} utterances")


if __name__ == "__main__":
    run_command(main)
