"""The toolkits whose networks we can feed. A wrong front end gives wrong vectors and no error, so none is guessed."""

from dataclasses import dataclass

from twinvox.features.fbank import Fbank


@dataclass(frozen=True)
class Family:
    fbank: Fbank
    inputs: tuple[str, ...]  # the names that its exports give the tensors
    output: str


# By the `framework` that sherpa-onnx writes in a file's metadata.
FAMILIES = {
    "3d-speaker": Family(Fbank("povey", full_scale=1), ("x", "feature"), "embedding"),
    "wespeaker": Family(Fbank("hamming", full_scale=32768), ("feats",), "embs"),
}


def family_of(framework: str | None, input_name: str, output_names: list[str]) -> str | None:
    """Metadata outranks names, and another toolkit's is no family of ours, whatever the names."""
    if framework:
        return framework.lower() if framework.lower() in FAMILIES else None
    matches = (name for name, own in FAMILIES.items() if input_name in own.inputs and own.output in output_names)
    return next(matches, None)
