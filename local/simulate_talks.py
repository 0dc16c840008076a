#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Simulate mono calls or meetings from LibriSpeech readers. It writes OUT/audio/ and OUT/reference.rttm.

The speakers of a call are of one sex. Readers recur, in another chapter if they have one.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from studies.talks import STYLES, converse
from twinvox.arrays import Array
from twinvox.errors import InputError, run_command
from twinvox.io.audio import SUFFIXES, Recording
from twinvox.io.rttm import rttm_lines
from twinvox.io.text import read_lines
from twinvox.progress import counted
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder, write_lines


def readers_by_sex(part: Path) -> list[list[Path]]:
    rows = (line.split("|") for _, line in read_lines(part.parent / "SPEAKERS.TXT") if not line.startswith(";"))
    found = defaultdict[str, list[Path]](list)
    for reader, sex, *_ in rows:
        found[sex.strip()] += [folder] if (folder := part / reader.strip()).is_dir() else []
    return [found[sex] for sex in sorted(found)]


def reading(chapter: Path, seconds: float, rate: int) -> Array:
    """Its files in order, until they last that long."""
    pieces = list[Array]()
    for file in sorted(file for file in chapter.iterdir() if file.suffix in SUFFIXES):
        if sum(map(len, pieces)) < seconds * rate:
            pieces.append(Recording(file, rate).read(0, slice(None)))
    return np.concatenate(pieces)


def main() -> None:
    parser = tool_parser(__doc__, part="a part of LibriSpeech, such as dev-clean", out="a new folder")
    parser.add_argument("--style", choices=STYLES, default="call")
    parser.add_argument("--count", type=int, default=20, help="of conversations [%(default)s]")
    parser.add_argument("--seconds", type=float, default=120, help="of each [%(default)s]")
    parser.add_argument("--speakers", type=int, nargs="+", default=[2], help="numbers of them, taken in turn [2]")
    options = parser.parse_args()
    style, sexes, rng = STYLES[options.style], readers_by_sex(options.part), np.random.default_rng(0)
    pools, lines = sexes if options.style == "call" else [[reader for own in sexes for reader in own]], list[str]()
    if min(map(len, pools)) < max(options.speakers):
        raise InputError(f"{options.part} has too few readers. Name a part of LibriSpeech, or fewer --speakers.")
    with new_folder(options.out) as folder:
        (folder / "audio").mkdir()
        for number in counted(range(options.count), "simulating"):
            pool, count = pools[number % len(pools)], options.speakers[number % len(options.speakers)]
            readers = [pool[index] for index in rng.choice(len(pool), count, replace=False)]
            chapters = [(own := sorted(reader.iterdir()))[rng.integers(len(own))] for reader in readers]
            readings = [reading(chapter, 10 + 1.4 * options.seconds / count, style.rate) for chapter in chapters]
            (samples, turns), name = converse(readings, options.seconds, style, rng), f"{options.style}{number:03d}"
            soundfile.write(folder / f"audio/{name}.wav", samples, style.rate)
            lines += rttm_lines(name, [replace(turn, speaker=readers[int(turn.speaker)].name) for turn in turns])
        write_lines(folder / "reference.rttm", lines)


if __name__ == "__main__":
    run_command(main)
