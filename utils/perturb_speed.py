#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Copy a training directory, and add slower and faster versions of its speakers as new speakers.
"""

from dataclasses import replace
from pathlib import Path

import soxr

from twinvox.data.speech import SignalReader
from twinvox.errors import Faults, InputError, run_command
from twinvox.io.audio import write_wav
from twinvox.io.datadir import Utterance, read_data_dir
from twinvox.io.datadir_writer import write_data_dir
from twinvox.progress import progress_bar
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder

SPEEDS = 0.9, 1.1


def main() -> None:
    parser = tool_parser(__doc__, dir="a data directory", out="a new folder")
    parser.add_argument("--seconds", type=int, default=120, help="copied from the start of each utterance [120]")
    parser.add_argument("--sample-rate", type=int, choices=[8000, 16000], default=16000)
    options, faults = parser.parse_args(), Faults()
    if options.seconds < 1:
        raise InputError("--seconds must be at least 1.")
    utterances = read_data_dir(options.dir, faults, Path.cwd())
    faults.raise_any()
    rate, copies, reader = options.sample_rate, list[Utterance](), SignalReader(options.sample_rate)
    with new_folder(options.out) as folder, progress_bar("resampling", len(utterances)) as bar:
        (folder / "wav").mkdir()
        for u in sorted(utterances, key=lambda u: u.entry):
            read, length = reader.part(u)
            samples = read(slice(0, min(length, options.seconds * rate))).copy()
            for speed in SPEEDS:
                file, prefix = f"wav/{len(copies):07d}.wav", f"speed{speed}-"
                write_wav(folder / file, [soxr.resample(samples, rate * speed, rate)], rate)
                copy = u.as_file(prefix + u.id, options.out.absolute() / file, len(samples) / rate / speed)
                original = u.original and prefix + u.original
                copies.append(
                    replace(copy, speaker=prefix + u.speaker, conversation=prefix + u.conversation, original=original)
                )
            bar.update()
        if taken := {u.id for u in utterances} & {u.id for u in copies}:
            raise InputError(f"{options.dir} already has '{min(taken)}'. Give the directory that it was made from.")
        write_data_dir(folder, utterances + copies)
    print(f"{len(utterances)} utterances and {len(copies)} copies are in {options.out}")


if __name__ == "__main__":
    run_command(main)
