#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Write the start of each utterance as a WAV file, in a data directory, for your own extractor to embed.

The cuts keep their ids, so the same trials serve. With --training, the whole utterances are written too and the
cuts get new ids: --vectors then tells long from short by utt2dur, which the twin model needs.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import start_of
from twinvox.data.cutting import SHORT_SHARE
from twinvox.data.speech import SignalReader
from twinvox.errors import Faults, InputError, run_command
from twinvox.features.frontend import AudioSignal, FrontEnd, Reader
from twinvox.io.audio import BLOCK_SAMPLES, write_wav
from twinvox.io.datadir import Utterance, read_data_dir, to_tables
from twinvox.io.tables import write_tables
from twinvox.progress import progress_bar
from twinvox.recipe.tool import default_front_end, tool_parser
from twinvox.workflow.files import new_folder


def first_seconds(front_end: FrontEnd, part: tuple[Reader, int], seconds: float, by_speech: bool) -> range:
    """Their samples. Where no speech is found, the clock serves."""
    signal = AudioSignal(front_end.mfcc, [part])
    clock = front_end.speech(*signal.analyse(0, signal.frames)) if by_speech else np.zeros(0)
    frames = start_of(clock if clock.any() else np.ones(signal.frames, bool), seconds, (0, signal.frames))
    return range(part[1])[front_end.mfcc.sample_span(*frames)]


def blocks(read: Reader, samples: range) -> Iterator[Array]:
    return (read(slice(start, min(start + BLOCK_SAMPLES, samples.stop))) for start in samples[::BLOCK_SAMPLES])


def main() -> None:
    parser = tool_parser(__doc__, dir="a data directory", out="a new folder")
    parser.add_argument("--duration", type=float, required=True, help="seconds")
    parser.add_argument("--cut-by", choices=["speech", "clock"], default="speech")
    parser.add_argument("--sample-rate", type=int, choices=[8000, 16000], default=16000)
    parser.add_argument("--training", action="store_true")
    options, faults, cuts = parser.parse_args(), Faults(), list[Utterance]()
    if not 1 <= options.duration <= 3600:
        raise InputError("--duration must be from 1 to 3600 seconds.")
    utterances = read_data_dir(options.dir, faults, Path.cwd())
    faults.raise_any()
    rate = options.sample_rate
    front_end, reader = default_front_end(Path(__file__).resolve().parents[1], rate), SignalReader(rate)
    with new_folder(options.out) as folder, progress_bar("cutting", len(utterances)) as bar:
        (folder / "wav").mkdir()
        for utterance in sorted(utterances, key=lambda u: u.entry):
            read, length = part = reader.part(utterance)
            start = first_seconds(front_end, part, options.duration, options.cut_by == "speech")
            short = start, min(options.duration, length / rate)
            wanted = {utterance.id: (range(length), length / rate) if options.training else short}
            if options.training and len(start) < SHORT_SHARE * length:
                wanted[f"{utterance.id}-{options.duration:g}s"] = short
            for name, (samples, seconds) in wanted.items():
                file = f"wav/{len(cuts):07d}.wav"  # ids need not be safe as file names
                write_wav(folder / file, blocks(read, samples), rate)
                cuts.append(utterance.as_file(name, options.out.absolute() / file, seconds))
            bar.update()
        write_tables(folder, to_tables(cuts))
    print(f"wrote {len(cuts)} files; embed those in {options.out}/wav.scp, and save an scp or an .npz beside it")


if __name__ == "__main__":
    run_command(main)
