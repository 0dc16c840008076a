#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

How often is a recording refused as a blend? Of one speaker, and of two of one sex who follow each other.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

import twinvox
from studies.measure import add_out_option, fresh_folder, show
from twinvox.data.speech import NarrowbandError
from twinvox.errors import InputError, run_command
from twinvox.progress import counted
from twinvox.recipe.tool import tool_parser
from twinvox.serving.model import Model

KINDS = {"one, 5 s": (5,), "one, 10 s": (10,), "one, 20 s": (20,), "two, 5 s each": (5, 5), "two, 20 s each": (20, 20)}


def refusals(model: Model, files: Sequence[Path], seconds: Sequence[int]) -> Iterator[bool]:
    """A file's name starts with its speaker's sex."""
    rate, pairs = (
        model.listener.extractor.sample_rate,
        [own for own in pairwise(files) if own[0].name[0] == own[1].name[0]],
    )
    for group in pairs if len(seconds) > 1 else [(file,) for file in files]:
        parts = zip(map(model.open_audio, group), seconds, strict=True)
        samples = np.concatenate([read(slice(0, min(length, own * rate))) for (read, length), own in parts])
        yield bool(model.diarizer.talkers((samples.__getitem__, len(samples)), group[0]))


def main() -> None:
    parser = tool_parser(__doc__, model="a model/ folder", sites="as for benchmark_sites.py; only the members are used")
    add_out_option(parser)
    options = parser.parse_args()
    model, shares = twinvox.load(options.model), dict[str, list[float]]()
    for folder in counted(sorted(options.sites.glob("*/members")), "sites"):
        try:
            files = sorted(folder.glob("*.wav"))
            shares[folder.parent.name] = [float(np.mean(list(refusals(model, files, own)))) for own in KINDS.values()]
        except NarrowbandError:
            print(f"{folder.parent.name}: refused as telephone audio")
    if not shares:
        raise InputError(f"{options.sites} has no SITE/members folder that this model takes. See docs/verdicts.md.")
    shares["mean"] = np.mean(list(shares.values()), axis=0).tolist()
    rows = [[site, *(f"{100 * share:.1f}" for share in own)] for site, own in shares.items()]
    show(fresh_folder(options.out, "blends") / "blends.tsv", ["% refused", *KINDS], rows)


if __name__ == "__main__":
    run_command(main)
