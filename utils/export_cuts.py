#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Write the start of each utterance as a WAV file, in a data directory, for your own extractor to embed.

The cuts keep their ids, so the same trials serve. With --training, the whole utterances are written too and the
cuts get new ids: --vectors then tells long from short by utt2dur, which the twin model needs. A speaker with one
conversation has to be tested against itself, so its long utterances begin where their cuts end.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from twinvox.arrays import Array
from twinvox.data.cuts import start_of
from twinvox.data.cutting import SHORT_SHARE
from twinvox.data.speech import SignalReader
from twinvox.errors import Faults, InputError, run_command
from twinvox.features.frontend import AudioSignal, FrontEnd, Reader
from twinvox.io.audio import write_wav
from twinvox.io.datadir import Utterance, read_data_dir
from twinvox.io.datadir_writer import write_data_dir
from twinvox.io.decoders import BLOCK_SAMPLES
from twinvox.progress import progress_bar
from twinvox.recipe.tool import default_front_end, tool_parser
from twinvox.workflow.files import new_folder

LEAST_REST_SECONDS = 1


def first_seconds(front_end: FrontEnd, part: tuple[Reader, int], seconds: float, by_speech: bool) -> range:
    """Their samples. Where no speech is found, the clock serves."""
    signal = AudioSignal(front_end.mfcc, [part])
    clock = front_end.speech(*signal.analyse(0, signal.frames)) if by_speech else np.zeros(0)
    frames = start_of(clock if clock.any() else np.ones(signal.frames, bool), seconds, (0, signal.frames))
    return range(part[1])[front_end.mfcc.sample_span(*frames)]


def blocks(read: Reader, samples: range) -> Iterator[Array]:
    return (read(slice(start, min(start + BLOCK_SAMPLES, samples.stop))) for start in samples[::BLOCK_SAMPLES])


class Piece(NamedTuple):
    id: str
    samples: range
    seconds: float
    original: str = ""  # the piece that holds its audio too


def for_training(short: Piece, length: int, rate: int, duration: float, recurs: bool) -> list[Piece]:
    whole, cut = Piece(short.id, range(length), length / rate), short._replace(id=f"{short.id}-{duration:g}s")
    if len(short.samples) >= SHORT_SHARE * length:
        return [whole]
    rest = range(short.samples.stop, length)
    if recurs or len(rest) < LEAST_REST_SECONDS * rate:
        return [whole, cut._replace(original=whole.id)]
    return [Piece(f"{short.id}-rest", rest, len(rest) / rate), cut]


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
    rate, met = options.sample_rate, defaultdict(set)
    for utterance in utterances:
        met[utterance.speaker].add(utterance.conversation)
    front_end, reader = default_front_end(Path(__file__).resolve().parents[1], rate), SignalReader(rate)
    with new_folder(options.out) as folder, progress_bar("cutting", len(utterances)) as bar:
        (folder / "wav").mkdir()
        for utterance in sorted(utterances, key=lambda u: u.entry):
            read, length = part = reader.part(utterance)
            start = first_seconds(front_end, part, options.duration, options.cut_by == "speech")
            short = Piece(utterance.id, start, min(options.duration, length / rate))
            pieces = [short]
            if options.training:
                pieces = for_training(short, length, rate, options.duration, len(met[utterance.speaker]) > 1)
            for name, samples, seconds, original in pieces:
                file = f"wav/{len(cuts):07d}.wav"  # ids need not be safe as file names
                write_wav(folder / file, blocks(read, samples), rate)
                cut = utterance.as_file(name, options.out.absolute() / file, seconds)
                cuts.append(replace(cut, original=utterance.original or original))
            bar.update()
        write_data_dir(folder, cuts)
    print(f"wrote {len(cuts)} files; embed those in {options.out}/wav.scp, and save an scp or an .npz beside it")


if __name__ == "__main__":
    run_command(main)
