#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 8: lay out the development trials; then train each system's scorer, and calibrate it on them.

If stage 6 has simulated places, each system is tried there too.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from twinvox.backend.options import Options
from twinvox.backend.scorer import Scorer
from twinvox.backend.transforms import Transform
from twinvox.errors import InputError, UnsupportedError
from twinvox.io import ark
from twinvox.recipe.backends import CAUTION_FILE, Status, TrainedBackends, write_scorer
from twinvox.recipe.data_folder import read_sides
from twinvox.recipe.place_trials import PlaceTrials
from twinvox.recipe.places import PLACES
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.training_data import TrainingData
from twinvox.systems import SYSTEMS, System, slowest_first
from twinvox.systems.system import calibrate
from twinvox.threads import side_by_side
from twinvox.workflow.files import write_json
from twinvox.workflow.output import Output

VERSION = 10
FEW_VECTORS = 30_000  # with more, memory goes to one system at a time; each still scores its folds side by side


def write_development(step: Step, data: TrainingData, folder: Path) -> None:
    sides = read_sides(step.exp).values() if step.settings.has_training else ()
    names = [side.local or side.id for side in sides]
    agreement = [(names[side], value) for side, value in data.doubts.agreement.items()]
    write_json(
        folder / "doubts.json", {"agreement": agreement, "swapped": [names[side] for side in data.doubts.swapped]}
    )
    with suppress(UnsupportedError):  # each system then says why it is not calibrated
        ark.write_arrays(folder / "trials.ark", data.development.trials.save())
        ark.write_arrays(folder / "centre.ark", {"centre": data.curated.centre})
        write_json(folder / "rows.json", {"id": data.ids, "sex": data.curated.labels.sex.tolist()})


def fit_scorer(step: Step, name: str, data: TrainingData, options: Options, status: Status) -> tuple[System, Scorer]:
    """The system with its choices made, and its scorer from all the training speakers."""
    system, transform = SYSTEMS[name], None
    if system.transformed:
        stage_7 = Status.read(step.exp / f"transforms/{name}")
        status.notes += stage_7.notes
        if stage_7.left_out:
            raise UnsupportedError(stage_7.left_out)
        transform = Transform.load(ark.read_arrays(step.exp / f"transforms/{name}/final.ark"))
    if system.is_tuned:
        system = system.tuned(data.development, options)
        status.choice = system.choice
    return system, system.fit(data.curated, options, transform)


def train(step: Step, name: str, data: TrainingData, places: PlaceTrials | None, folder: Path) -> Status:
    """A system that can be fitted but not calibrated still scores."""
    options, status = step.settings.backend_options(), Status()
    try:
        system, scorer = fit_scorer(step, name, data, options, status)
    except UnsupportedError as error:
        return replace(status, left_out=str(error))
    try:
        held_out = system.held_out_scores(data.development, options, scorer).astype(np.float32)
        if not np.isfinite(held_out).all():
            raise InputError(f"{name} gave scores that are not finite. Mend it, or drop it from --systems.")
        ark.write_arrays(folder / "held_out.ark", {"scores": held_out})
        scorer = calibrate(scorer, held_out.astype(float), data.development, options)
        status.development_cost = data.development.trials.cost(held_out)
    except UnsupportedError as error:
        status.uncalibrated = str(error)
    write_scorer(folder, scorer)
    if places and not status.uncalibrated:
        with suppress(UnsupportedError):  # its model then expects the worst of an unknown place
            ark.write_arrays(folder / CAUTION_FILE, places.caution(system, options).save())
    return status


def tell(step: Step, statuses: dict[str, Status]) -> None:
    """What was chosen; and one line for each thing that went amiss, with all the systems that it befell."""
    names = defaultdict(list)
    for name, status in statuses.items():
        if status.choice:
            step.say(f"{name} is {status.choice}")
        if status.left_out:
            names["left out", status.left_out].append(name)
        if status.uncalibrated:
            names["not calibrated", status.uncalibrated].append(name)
    for (what, reason), own in names.items():
        step.say(f"{', '.join(own)} {'is' if len(own) == 1 else 'are'} {what}: {reason}")


def check_something_is_left(step: Step, backends: TrainedBackends) -> None:
    statuses, export = backends.statuses(), step.settings.export
    if export and (reason := statuses[export].left_out or statuses[export].uncalibrated):
        raise InputError(f"--export {export}: {reason}. Mend that, or export another system.")
    if not any(step.settings.has_trials or backends.has_held_out_scores(name) for name in backends.usable()):
        raise InputError("the training data supports no system that could give a result; the lines above say why.")


def output_of(step: Step, name: str, with_places: bool) -> Output:
    system, options = SYSTEMS[name], step.settings.backend_options()
    inputs = ["development", *[f"transforms/{name}"] * system.transformed, *[PLACES] * with_places]
    made_with = {setting: getattr(options, setting) for setting in system.settings}
    made_with |= {"system_version": system.version, "durations": "durations" not in options.without}
    return step.output(f"backend/{name}", inputs, made_with)


def main(step: Step) -> None:
    backends, data = step.plan.part(TrainedBackends), TrainingData(step.plan)
    if step.needs(output := step.output("development", data.inputs, data.settings)):
        write_development(step, data, output.work)
        output.commit()
    places = PlaceTrials(data.places, data) if data.places else None
    outputs = {name: output_of(step, name, with_places=bool(places)) for name in backends.names}
    needed = [name for name, output in outputs.items() if step.needs(output)]

    def build(name: str) -> Output:
        train(step, name, data, places, outputs[name].work).write(outputs[name].work)
        return outputs[name]

    is_small = needed and len(data.curated) <= FEW_VECTORS
    for output in side_by_side(build, slowest_first(needed), at_most=2 if is_small else 1):
        output.commit()
    tell(step, backends.statuses())
    check_something_is_left(step, backends)


if __name__ == "__main__":
    run_step(8, "the back ends and their calibration", VERSION, main)
