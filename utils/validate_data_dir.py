#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

List every fault of a data directory. It changes nothing.
"""

from pathlib import Path

from twinvox.data.speech import ready_cepstra
from twinvox.data.survey import Survey
from twinvox.errors import Faults, run_command
from twinvox.io.datadir import read_data_dir
from twinvox.io.vectors import read_vectors
from twinvox.progress import counted
from twinvox.recipe.tool import tool_parser


def main() -> None:
    parser = tool_parser(__doc__, dir="a data directory")
    parser.add_argument("--vectors", metavar="NAME", help="check these ready embeddings instead of the audio")
    parser.add_argument("--feats", metavar="NAME", help="check these ready features instead of the audio")
    options, faults, survey = parser.parse_args(), Faults(), Survey()
    utterances = read_data_dir(options.dir, faults, Path.cwd(), options.vectors or options.feats or "wav.scp")
    if options.vectors:
        with faults.collecting():
            read_vectors(utterances, options.vectors)
    for utterance in [] if options.vectors else counted(utterances, "checking the audio"):
        with faults.collecting():
            if options.feats:
                ready_cepstra(utterance)
            else:
                survey.check_channel(utterance, survey.check(utterance))
    Faults(dict.fromkeys(faults)).raise_any()
    print(f"{options.dir} is in order: {len(utterances)} utterances of {len({u.speaker for u in utterances})} speakers")


if __name__ == "__main__":
    run_command(main)
