#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 5 with a network: on a few cuts of the run's own audio, find the fastest way of running it that changes no vector.
"""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import cycle, islice

from twinvox.arrays import Array
from twinvox.data.cuts import start_of
from twinvox.data.stretches import Stretch
from twinvox.extractors.network import NetworkExtractor
from twinvox.network.precision import try_compiled
from twinvox.recipe.data_folder import read_stretches
from twinvox.recipe.extraction.network import NETWORK, PRECISION, PretrainedNetwork, load_network_extractor
from twinvox.recipe.step import Step, run_step
from twinvox.workflow.files import write_json

VERSION = 1
PROBES, MOST_STRETCHES = 8, 40
PROBE_SECONDS = (10, 3)


def probes(extractor: NetworkExtractor, stretches: list[Stretch]) -> Iterator[Array]:
    """A window from each stretch that holds speech."""
    reader = extractor.reader()
    for stretch, seconds in zip(stretches, cycle(PROBE_SECONDS), strict=False):
        sound = reader.open(stretch)
        span = start_of(extractor.heard(sound), seconds, (0, sound.frames))
        yield from (features for _, features in islice(extractor.windows(sound, {stretch.id: span}), 1))


def main(step: Step) -> None:
    group, may_reduce = step.settings.groups[0], step.settings.precision == "auto"
    output = step.output(PRECISION, [NETWORK, f"data/{group}/audio.key"], {"may_reduce": may_reduce})
    if not step.needs(output):
        return
    extractor = load_network_extractor(step.exp, step.plan.part(PretrainedNetwork).extractor_settings(None))
    windows = list(islice(probes(extractor, list(islice(read_stretches(step.exp, group), MOST_STRETCHES))), PROBES))
    trials = try_compiled(extractor.onnx, extractor.description, windows, may_reduce, step.threads) if windows else []
    chosen = next((trial.precision for trial in trials if trial.passed), None)
    write_json(output.work / "precision.json", {"chosen": chosen, "trials": [asdict(trial) for trial in trials]})
    output.commit()
    for trial in trials:
        step.say(f"{trial.precision}: {'used' if trial.passed else 'not used'}, at a cosine of {trial.cosine:.4f}")


if __name__ == "__main__":
    run_step(5, "the network's precision", VERSION, main)
