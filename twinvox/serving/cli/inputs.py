"""From a command's options to the model, the rule and the embeddings that they name."""

import math
from argparse import Namespace

from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.io.vectors import read_vector_file
from twinvox.serving.model import Model
from twinvox.serving.model_folder import load
from twinvox.serving.verdict import Rule


def model_of(options: Namespace) -> Model:
    return load(options.model, options.detector)


def embedding_of(model: Model, name: str, options: Namespace) -> Embedding:
    if model.extractor.takes == "vectors":
        return model.embed_vector(read_vector_file(name), options.seconds or math.nan, name)
    return model.embed(name, options.channel)


def rule_of(options: Namespace) -> Rule | None:
    """None if the command line gives no part of one."""
    given = {name: value for name in Rule.__dataclass_fields__ if (value := getattr(options, name)) is not None}
    if given.keys() & {"false_accept_rate", "threshold"} and len(given) > 1:
        raise InputError("give only one of these: a false-accept rate, a threshold, or a prior and costs.")
    return Rule(**given) if given else None
