"""From a command's options to the model, the rule and the embeddings that they name."""

import math
import os
import sys
from argparse import Namespace
from dataclasses import replace
from threading import Thread

from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.io.sources import Stream
from twinvox.io.vectors import read_vector_file, read_vector_stream
from twinvox.serving.blends import WHOLE, check_one_speaker
from twinvox.serving.model import Model, Pick
from twinvox.serving.model_folder import load
from twinvox.serving.verdict import Rule

FEW_FILES = 2
STDIN = "-"


def model_of(options: Namespace) -> Model:
    model, files = load(options.model, options.detector), getattr(options, "audio", ())
    Thread(target=model.scorer.get_ready).start()  # on a second core, while this one loads the front end
    is_one_off = 0 < len(files) <= FEW_FILES and not any(map(os.path.isdir, files))
    return replace(model, extractor=model.extractor.for_one_off()) if is_one_off else model


def embedding_of(model: Model, name: str, options: Namespace, speaker: Pick, option: str = "--speaker") -> Embedding:
    """Of one voice. `speaker` is what `option` has picked."""
    if model.extractor.takes == "vectors":
        if speaker not in (None, WHOLE):
            raise InputError(f"{option} picks among the speakers of audio, and this model takes vectors. Drop it.")
        vector = read_vector_stream(Stream("<stdin>", sys.stdin.buffer)) if name == STDIN else read_vector_file(name)
        return model.embed_vector(vector, options.seconds or math.nan, name)
    embedding = model.embed(sys.stdin.buffer if name == STDIN else name, options.channel, speaker)
    check_one_speaker(embedding, name, option)
    return embedding


def rule_of(options: Namespace) -> Rule | None:
    """None if the command line gives no part of one."""
    given = {name: value for name in Rule.__dataclass_fields__ if (value := getattr(options, name)) is not None}
    if given.keys() & {"false_accept_rate", "threshold"} and len(given) > 1:
        raise InputError("give only one of these: a false-accept rate, a threshold, or a prior and costs.")
    return Rule(**given) if given else None
