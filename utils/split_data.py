#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Split a data directory into OUT/1, OUT/2... of about equal size, with no speaker in two of them.
"""

from collections import defaultdict

from twinvox.errors import InputError, run_command
from twinvox.io.tables import read_whole, restrict, write_tables
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder


def main() -> None:
    parser = tool_parser(__doc__, dir="a data directory", out="a new folder")
    parser.add_argument("parts", type=int, metavar="N", help="fewer are made if there are fewer speakers")
    options, members = parser.parse_args(), defaultdict(list)
    if options.parts < 1:
        raise InputError("N must be at least 1.")
    tables = read_whole(options.dir)
    for utterance, speaker in sorted(tables["utt2spk"].items()):
        members[speaker].append(utterance)
    parts: list[list[str]] = [[] for _ in range(min(options.parts, len(members)))]
    for utterances in sorted(members.values(), key=len, reverse=True):
        min(parts, key=len).extend(utterances)
    with new_folder(options.out) as folder:
        for number, utterances in enumerate(parts, 1):
            write_tables(folder / str(number), restrict(tables, utterances))
    print(f"{len(parts)} parts, of {', '.join(str(len(part)) for part in parts)} utterances")


if __name__ == "__main__":
    run_command(main)
