#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 8: train each system's scorer: PLDA, twin PLDA, local-label PLDA, and `best` with its calibration.
"""

from twinvox.errors import InputError, UnsupportedError
from twinvox.io import ark
from twinvox.recipe.backends import Backends, left_out
from twinvox.recipe.step import Step, run_step
from twinvox.systems import Options, Parameters


def main(step: Step) -> None:
    backends = Backends(step)
    for name in backends.systems:

        def fit(options: Options, name: str = name) -> Parameters:
            if reason := left_out(step.exp, "transforms", name):
                raise UnsupportedError(reason)
            transform = ark.read_arrays(step.exp / f"transforms/{name}/final.ark")
            return backends.systems[name].fit_scorer(backends.training(name), transform, options)

        settings = step.settings.pick(*(["without"] if name == "best" else ["plda_dim", "plda_iters"]))
        inputs = [f"transforms/{name}", *backends.training_inputs(name)]
        if step.needs(output := step.output(f"backend/{name}", inputs, settings, code=backends.code(name))):
            backends.train(name, output, fit)
        if reason := left_out(step.exp, "backend", name):
            step.say(f"{name} is left out: {reason}")
    if not backends.usable() or not (backends.has_trials or "best" in backends.usable()):
        raise InputError("the training data supports no system that could give a result; the lines above say why.")


if __name__ == "__main__":
    run_step(8, "PLDA and the other back ends", main)
