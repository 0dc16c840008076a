#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 0 with a network or with --detector: get Silero's speech detector, which model/ will hold.
"""

from pathlib import Path

from twinvox.errors import InputError
from twinvox.recipe.layout import DETECTOR
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.values import AUTO
from twinvox.serving.detector import FILE, SILERO, choose_detector
from twinvox.workflow.digests import file_digest

VERSION = 1


def main(step: Step) -> None:
    choice = step.settings.detector
    content = file_digest(choice) if isinstance(choice, Path) and choice.is_file() else str(choice)
    if not step.needs(output := step.output(DETECTOR, settings={"detector": content})):
        return
    try:
        onnx = choose_detector(SILERO if choice == AUTO else choice).onnx
        assert onnx
        (output.work / FILE).write_bytes(onnx)
    except InputError:
        if choice != AUTO:
            raise
        step.say("Silero's cannot be downloaded, so the model will tell speech by signal measures; see --detector")
    output.commit()


if __name__ == "__main__":
    run_step(0, "the speech detector", VERSION, main)
