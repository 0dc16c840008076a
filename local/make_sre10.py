#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make enroll, test and trials for NIST SRE 2010's 8conv-10sec condition, as the twin paper uses it.

It is tested on small files in NIST's format, and has not met the real corpus.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from twinvox.errors import Faults, InputError, run_command
from twinvox.io.datadir import SEXES, Utterance
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.text import read_lines
from twinvox.io.trials import LABELS, trial_lines
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder, write_lines

FIRST_CONDITION_COLUMN = 5  # after model, segment, side, answer and whether the trial is scored


def read_sides(path: Path, data: Path, faults: Faults) -> Iterator[Utterance]:
    """Both .trn and .ndx have lines of `model sex file.sph:A ...`."""
    for number, line in read_lines(path):
        model, sex, *sides = [*re.split(r"[\s,]+", line), ""]
        matches = [re.fullmatch(r"(.+):([ABab])", side) for side in sides if side]
        if sex.lower() not in SEXES or not matches or not all(matches):
            faults.append(f"{path}, line {number}: write model, m or f, then file.sph:A or file.sph:B.")
            continue
        for file, side in (match.groups() for match in matches if match):
            segment = PurePosixPath(file).stem
            name = f"{segment}_{side.upper()}"
            yield Utterance(
                name, model, name, segment, file, str(data), "AB".index(side.upper()), sex=SEXES[sex.lower()]
            )


def read_key(path: Path, condition: int, faults: Faults) -> dict[tuple[str, str], bool]:
    """The scored trials of one common condition, or of all if that is 0."""
    key, column = dict[tuple[str, str], bool](), FIRST_CONDITION_COLUMN + condition - 1
    for number, line in read_lines(path):
        cells = [cell.strip('" \xa0') for cell in re.split("[,;\t]", line)]
        if not any(cells) or (not key and "model" in cells[0].lower()):
            continue
        if len(cells) <= column or cells[3].lower() not in LABELS:
            faults.append(
                f"{path}, line {number}: write model,segment,side,target|nontarget,Y|N, then Y|N for each condition."
            )
        elif cells[4].upper() == cells[column].upper() == "Y":
            key[cells[0], f"{PurePosixPath(cells[1]).stem}_{cells[2].upper()}"] = bool(LABELS[cells[3].lower()])
    return key


def main() -> None:
    parser = tool_parser(
        __doc__, corpus="SRE10's eval folder, with data/, train/, trials/ and keys/", out="a new folder"
    )
    parser.add_argument("--trn", default="train/8conv.trn", help="[%(default)s]")
    parser.add_argument("--ndx", default="trials/8conv-10sec.ndx", help="[%(default)s]")
    parser.add_argument("--key", default="keys/8conv-10sec.trialkey.csv", help="[%(default)s]")
    parser.add_argument(
        "--condition", type=int, choices=range(10), default=5, help="NIST's common condition; 0 for all [5]"
    )
    options, faults = parser.parse_args(), Faults()
    corpus = options.corpus.absolute()
    trained, indexed = (list(read_sides(corpus / name, corpus / "data", faults)) for name in (options.trn, options.ndx))
    key = read_key(corpus / options.key, options.condition, faults)
    faults.raise_any()
    if not key:
        raise InputError(
            f"{corpus / options.key} has no scored trial in condition {options.condition}. Try --condition 0."
        )
    models = {model for model, _ in key}
    enroll = [replace(u, id=f"{u.speaker}-{u.id}") for u in trained if u.speaker in models]
    test = {u.id: replace(u, speaker=u.id) for u in indexed if (u.speaker, u.id) in key}
    faults += [
        f"the key's model {model} is not in {options.trn}." for model in sorted(models - {u.speaker for u in enroll})
    ]
    faults += [
        f"the key's trial {' '.join(pair)} is not in {options.ndx}."
        for pair in sorted(key.keys() - {(u.speaker, u.id) for u in indexed})
    ]
    faults += [
        f"there is no file {path}."
        for path in sorted({Path(u.folder, u.entry) for u in (*enroll, *test.values())})
        if not path.is_file()
    ]
    faults.raise_any()
    with new_folder(options.out) as folder:
        write_data_dir(folder / "enroll", enroll)
        write_data_dir(folder / "test", test.values())
        write_lines(folder / "trials", trial_lines((*pair, target) for pair, target in sorted(key.items())))
    print(f"{len(models)} models, {len(test)} tests and {len(key)} trials are in {options.out}")


if __name__ == "__main__":
    run_command(main)
