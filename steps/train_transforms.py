#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 7: LDA, WCCN, whitening, radial Gaussianisation and length norm, under each system's own labels.
"""

from dataclasses import asdict

from twinvox.recipe.backends import Backends
from twinvox.recipe.step import Step, run_step
from twinvox.systems import Options, Parameters


def main(step: Step) -> None:
    backends = Backends(step)
    for name, system in backends.systems.items():
        settings = asdict(step.settings.backend_options().transforms) if system.transformed else {}
        settings |= step.settings.pick("short_duration") if system.branches else {}

        def fit(options: Options, name: str = name) -> Parameters:
            system = backends.systems[name]
            return system.fit_transforms(backends.training(name), options) if system.transformed else {}

        if step.needs(output := step.output(f"transforms/{name}", backends.training_inputs(name), settings)):
            backends.train(name, output, fit)


if __name__ == "__main__":
    run_step(7, "transforms", main)
