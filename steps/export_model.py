#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Stage 10: gather all that verification needs into model/.
"""

from typing import Any

from twinvox.io import ark
from twinvox.recipe.backends import Backends
from twinvox.recipe.step import Step, run_step
from twinvox.recipe.upstream import front_end_settings
from twinvox.serving import model_folder
from twinvox.workflow.digests import digest_of


def main(step: Step) -> None:
    backends, exp, settings = Backends(step), step.exp, step.settings
    if "best" not in backends.usable():
        earlier = "; the model/ that is there is from an earlier run" if exp.record("model") else ""
        step.say(f"no model was written, as a model holds the system best{earlier}")
        return
    if not step.needs(output := step.output("model", ["backend/best"], place="model")):
        return
    backend = {
        name: value for name, value in backends.fitted("best").parameters.items() if not name.startswith("report.")
    }
    parts, description = {}, dict[str, Any](input=settings.input_kind, dimensions=len(backend["mean"]))
    if not settings.vectors:
        description |= {"frontend": front_end_settings(step), "min_post": settings.min_post}
        parts["ubm"] = ark.read_arrays(exp / "ubm/final.ark")
        parts["extractor"] = ark.read_arrays(exp / "extractor/best/final.ark") | ark.read_arrays(
            exp / "extractor/best/precisions.ark"
        )
    # Ready embeddings come from an extractor that we never see, so their mean stands for it.
    identity = [description, model_folder.fingerprint(parts or {"backend": {"mean": backend["mean"]}})]
    model_folder.write_model(
        output.work, description | {"embedding_id": digest_of(identity)}, parts | {"backend": backend}
    )
    output.commit()


if __name__ == "__main__":
    run_step(10, "the model", main)
