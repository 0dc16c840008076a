#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 7: LDA, WCCN, whitening, radial Gaussianisation and length norm, under each system's own labels.
"""

from dataclasses import asdict

from twinvox.errors import UnsupportedError
from twinvox.io import ark
from twinvox.recipe.backends import Status, TrainedBackends
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.training_data import TrainingData
from twinvox.systems import SYSTEMS

VERSION = 5


def main(step: Step) -> None:
    data = TrainingData(step.plan, with_places=False)
    for name in step.plan.part(TrainedBackends).names:
        system = SYSTEMS[name]
        made_with = data.settings | asdict(step.settings.backend_options().transforms)
        made_with |= step.settings.pick("plda_training") | {"system_version": system.version}
        if not system.transformed or not step.needs(
            output := step.output(f"transforms/{name}", data.inputs, made_with)
        ):
            continue
        status = Status()
        try:
            transform = system.fit_transform(data.curated, step.settings.backend_options(status.notes.append))
            ark.write_arrays(output.work / "final.ark", transform.save())
        except UnsupportedError as error:
            status.left_out = str(error)
        status.write(output.work)
        output.commit()
        for note in status.notes:
            step.say(f"{name}: {note}")


if __name__ == "__main__":
    run_step(7, "transforms", VERSION, main)
