#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make train, enroll, test and trials from embeddings in one matrix, with a file of labels.

MATRIX has a row for each utterance. LABELS has a line for each row: its speaker, or its id and then its speaker. It may
also be an .npy, or a CSV with the column speaker, and optionally id, conversation, sex and duration.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from twinvox.arrays import Array
from twinvox.data.importing.advice import Advice
from twinvox.data.importing.files import Ids
from twinvox.data.importing.options import add_column_option, add_split_options
from twinvox.data.importing.rows import parse_sex, with_one_sex_each
from twinvox.data.importing.split import write_split
from twinvox.errors import Faults, InputError, run_command
from twinvox.io import ark
from twinvox.io.datadir import Utterance
from twinvox.io.labelled_matrix import Label, read_labels, read_matrix
from twinvox.io.sheet_times import decimal_mark, parse_time
from twinvox.io.vectors import as_vector
from twinvox.progress import counted
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder

ROOT = Path(__file__).resolve().parents[1]
ARCHIVE, TABLE = "xvector.ark", "xvector.scp"


def check_labels(path: Path, labels: Sequence[Label], matrix: Array) -> None:
    if len(labels) != len(matrix):
        mend = "Transpose the matrix." if len(labels) == matrix.shape[-1] else "Give one for each, in the same order."
        raise InputError(f"{path} has {len(labels)} labels, and the matrix has {len(matrix)} rows. {mend}")
    if len({label.speaker for label in labels}) == len(labels):
        raise InputError(f"no label in {path} comes twice, so they are not speakers. Give each row's speaker.")


def archived(
    matrix: Array, labels: Sequence[Label], archive: ark.ArkWriter, folder: Path, faults: Faults
) -> Iterator[Utterance]:
    speakers, names, conversations = Ids(), Ids(), Ids()
    mark = decimal_mark(label.duration for label in labels)
    for row, label in enumerate(counted(labels, "copying the vectors")):
        try:
            if not label.speaker:
                raise ValueError("has no speaker. Fill it in, or remove the row from both files")
            name = names(label.id or f"{speakers(label.speaker)}-{row:07d}", row)
            yield Utterance(
                id=name,
                speaker=speakers(label.speaker),
                recording=name,
                conversation=conversations(label.conversation) if label.conversation else conversations(name, row),
                entry=archive.write(name, as_vector(matrix[row])),
                folder=str(folder),
                seconds=parse_time(label.duration, mark) if label.duration else None,
                sex=parse_sex(label.sex),
            )
        except ValueError as error:
            faults.append(f"row {row + 1} of the matrix, on line {label.line} of the labels: {error}.")


def main() -> None:
    parser = tool_parser(__doc__, matrix="an .npy, or text", labels="whose each row is", out="a new folder")
    add_column_option(parser)
    add_split_options(parser)
    options, faults = parser.parse_args(), Faults()
    matrix, labels = read_matrix(options.matrix), read_labels(options.labels, dict(options.column))
    check_labels(options.labels, labels, matrix)
    with new_folder(options.out) as folder:
        with ark.ArkWriter(folder / ARCHIVE) as archive:
            utterances = list(archived(matrix, labels, archive, options.out.absolute(), faults))
        faults.raise_any()
        split = write_split(folder, with_one_sex_each(utterances), options.eval_share, options.seed, TABLE)
    if not any(label.conversation for label in labels):
        print(
            "each row counts as a conversation of its own; if some share one, say so, or the error rates will flatter"
        )
    print(
        *split.summary(), "next, run:", Advice.for_split(ROOT, options.out, split).command("--vectors", TABLE), sep="\n"
    )


if __name__ == "__main__":
    run_command(main)
