#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Embed libri's test cuts with twinvox and with sherpa-onnx: the same file, the same cuts, and a process on each core.

Both are timed from samples to vectors, with the opening of the network. Only twinvox also searches for speech.
The reference vectors are ONNX Runtime's in float32, on kaldi-native-fbank's features.
"""

import importlib.util
import multiprocessing
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from studies.libri import add_corpus_options, libri_lists
from studies.measure import ROOT, fresh_folder, show
from studies.reference_features import reference_features
from twinvox.arrays import Array
from twinvox.backend.transforms import length_norm
from twinvox.data.cuts import spread
from twinvox.data.sound import Audio
from twinvox.errors import Faults, InputError, run_command
from twinvox.extractors.network import NetworkExtractor
from twinvox.features.fbank import RATE
from twinvox.io.datadir import Utterance, read_data_dir
from twinvox.network import engines, extra
from twinvox.network.description import Description, describe_network
from twinvox.recipe.tool import default_front_end, tool_parser
from twinvox.workflow.processes import usable_cores

DURATIONS = (10, 3)
Embedder = Callable[[Sequence[Array]], Array]  # cuts of samples -> their vectors


def by_reference(network: Path, description: Description, cuts: Sequence[Array]) -> Array:
    engine = engines.interpreted(network.read_bytes(), description.output, threads=1)
    return np.concatenate([engine(reference_features(samples, description.family)[None]) for samples in cuts])


def by_sherpa(network: Path, cuts: Sequence[Array]) -> Array:
    sherpa, vectors = extra.load("sherpa_onnx"), []
    extractor = sherpa.SpeakerEmbeddingExtractor(sherpa.SpeakerEmbeddingExtractorConfig(str(network), num_threads=1))
    for samples in cuts:
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, samples)
        stream.input_finished()
        vectors.append(extractor.compute(stream))
    return np.array(vectors)


def as_audio(samples: Array) -> Audio:
    return Audio([(samples.__getitem__, len(samples))], RATE)


def by_twinvox(extractor: NetworkExtractor, cuts: Sequence[Array]) -> Array:
    sounds = map(as_audio, cuts)
    found = dict(extractor.embed_all((sound, {n: (0, sound.frames)}) for n, sound in enumerate(sounds)))
    return np.array([found[n].vector for n in range(len(cuts))])


def samples_of(test: Utterance, seconds: int) -> Array:
    return soundfile.read(test.entry, seconds * RATE, round((test.start or 0) * RATE), dtype="float32")[0]


def timed_job(embed: Embedder, tests: Sequence[Utterance], seconds: int) -> tuple[float, Array]:
    cuts = [samples_of(test, seconds) for test in tests]
    with threadpool_limits(1):
        started, vectors = time.perf_counter(), embed(cuts)
    return time.perf_counter() - started, vectors


def on_every_core(embed: Embedder, tests: Sequence[Utterance], seconds: int, jobs: int) -> tuple[float, Array]:
    """The slowest job's seconds, and all the vectors. Each job is a new process, so nothing is warm."""
    shares = [[tests[row] for row in rows] for rows in np.array_split(np.arange(len(tests)), jobs)]
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        times, vectors = zip(*pool.map(partial(timed_job, embed, seconds=seconds), shares), strict=True)
    return max(times), np.concatenate(vectors)


def compare(
    contenders: dict[str, Embedder], reference: Embedder, tests: Sequence[Utterance], seconds: int, jobs: int, runs: int
) -> list[list[object]]:
    """They take turns, so that a slow spell of the machine falls on all. The first is the peer."""
    expected = length_norm(on_every_core(reference, tests, seconds, jobs)[1])
    times, cosines = {name: list[float]() for name in contenders}, {}
    for name, embed in runs * list(contenders.items()):
        print(f"{name}, {seconds} s...", flush=True)
        taken, vectors = on_every_core(embed, tests, seconds, jobs)
        times[name].append(taken)
        cosines[name] = np.vecdot(length_norm(vectors), expected).min()
    speeds = {name: len(tests) * seconds / statistics.median(own) for name, own in times.items()}
    peer = next(iter(speeds.values()))
    return [
        [name, f"{len(tests)} of {seconds} s", f"{speed:.0f}", f"{speed / peer:.2f}", f"{cosines[name]:.5f}"]
        for name, speed in speeds.items()
    ]


def main() -> None:
    parser = tool_parser(__doc__, network="an ONNX file, with sherpa-onnx's metadata")
    parser.add_argument("--minutes", type=int, default=60, help="of audio at each duration [%(default)s]")
    parser.add_argument("--runs", type=int, default=3, help="the median is shown [%(default)s]")
    parser.add_argument("--nj", type=int, default=usable_cores(), help="processes [%(default)s]")
    add_corpus_options(parser)
    options = parser.parse_args()
    if not all(map(importlib.util.find_spec, ("sherpa_onnx", "kaldi_native_fbank"))):
        raise InputError("this needs the peer and the reference: pip install -e '.[dev]' sherpa-onnx==2.0.4")
    description, lists = describe_network(options.network), libri_lists(options)
    listener = partial(NetworkExtractor, options.network.read_bytes(), description, default_front_end(ROOT, RATE))
    contenders: dict[str, Embedder] = {"sherpa-onnx": partial(by_sherpa, options.network)}
    for precision in [engines.FLOAT32] + [engines.BFLOAT16] * engines.has_bfloat16():
        contenders[f"twinvox, {precision}"] = partial(by_twinvox, listener(precision, threads=1))
    reference, every_test = (
        partial(by_reference, options.network, description),
        read_data_dir(lists / "test", Faults(), lists),
    )
    rows = []
    for seconds in DURATIONS:
        sample = [every_test[row] for row in spread(len(every_test), 60 * options.minutes // seconds)]
        # twinvox takes long pauses out, and would then have less to do than its peer.
        tests = [test for test in sample if listener().heard(as_audio(samples_of(test, seconds))).all()]
        rows += compare(contenders, reference, tests, seconds, options.nj, options.runs)
    heading = ["", "cuts", "times real time", "against the peer", "lowest cosine"]
    show(fresh_folder(options.out, "network") / "network.tsv", heading, rows)


if __name__ == "__main__":
    run_command(main)
