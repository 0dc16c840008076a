"""What an ONNX file takes and gives, found by opening it and running it once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from twinvox import limits
from twinvox.errors import InputError
from twinvox.features import fbank
from twinvox.features.frontend import MIN_SPEECH_FRAMES
from twinvox.network import engines, extra
from twinvox.network.families import FAMILIES, family_of

MEND = "Give a speaker-embedding network of 3D-Speaker or WeSpeaker, exported as one ONNX file."


@dataclass(frozen=True)
class Description:
    family: str
    output: str
    dimensions: int
    takes_batches: bool


def check_size(path: Path) -> None:
    if path.stat().st_size > limits.NETWORK_BYTES:
        raise InputError(f"{path} is larger than {limits.NETWORK_BYTES:,} bytes. {MEND}")


def _open(path: Path) -> Any:
    extra.load("onnxruntime")
    try:
        return engines.session_of(path.read_bytes(), threads=1)
    except OSError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise InputError(f"{path} is no ONNX network, or not a whole one ({_gist(error)}). {MEND}") from None


def _gist(error: Exception) -> str:
    return " ".join(str(error).rpartition(" : ")[2].split())[:200].rstrip(".")


def _check_input(path: Path, session: Any) -> None:
    shapes = [tensor.shape for tensor in session.get_inputs()]
    if len(shapes) != 1 or len(shapes[0]) != 3 or shapes[0][2] != fbank.BINS or isinstance(shapes[0][1], int):
        found = ", ".join(f"{tensor.name} {tensor.shape}" for tensor in session.get_inputs())
        raise InputError(f"{path} takes {found}, not one input of (batch, any frames, {fbank.BINS} bins). {MEND}")
    rate = session.get_modelmeta().custom_metadata_map.get("sample_rate", str(fbank.RATE))
    if rate != str(fbank.RATE):
        raise InputError(f"{path} is for audio at {rate} Hz. Give a network for {fbank.RATE} Hz; it takes calls too.")


def _family(path: Path, session: Any) -> str:
    framework = session.get_modelmeta().custom_metadata_map.get("framework")
    name, outputs = session.get_inputs()[0].name, [tensor.name for tensor in session.get_outputs()]
    if family := family_of(framework, name, outputs):
        return family
    signs = f"it says that it is from '{framework}'" if framework else f"its names are {name} and {', '.join(outputs)}"
    raise InputError(
        f"cannot tell which front end {path} needs: {signs}. "
        f"If it takes the features of {' or '.join(FAMILIES)}, say which with --network-family."
    )


def _output(path: Path, session: Any, family: str) -> str:
    names = [tensor.name for tensor in session.get_outputs()]
    if len(names) > 1 and FAMILIES[family].output not in names:
        raise InputError(f"{path} gives {', '.join(names)}, and any might be the embedding. Export that one alone.")
    return names[0] if len(names) == 1 else FAMILIES[family].output


def _dimensions(path: Path, session: Any, output: str) -> int:
    shortest = np.random.default_rng(0).standard_normal((1, MIN_SPEECH_FRAMES, fbank.BINS), np.float32)
    try:
        (vectors,) = session.run([output], {session.get_inputs()[0].name: shortest})
    except Exception as error:
        raise InputError(f"{path} fails on half a second of filterbanks ({_gist(error)}). {MEND}") from None
    if vectors.ndim != 2 or len(vectors) != 1 or not 1 < vectors.shape[1] <= limits.VECTOR_DIMENSIONS:
        raise InputError(f"{path} gives the shape {vectors.shape} for one cut, which is no embedding. {MEND}")
    return vectors.shape[1]


def describe_network(path: Path, family: str | None = None) -> Description:
    """`family` is the user's word, where the file does not tell."""
    session = _open(path)
    _check_input(path, session)
    family = family or _family(path, session)
    output, batch = _output(path, session, family), session.get_inputs()[0].shape[0]
    return Description(family, output, _dimensions(path, session, output), takes_batches=not isinstance(batch, int))
