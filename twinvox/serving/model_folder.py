"""model/: a description in JSON, and parameters in Kaldi archives. It names no path, so it can be moved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xxhash

from twinvox.arrays import Array
from twinvox.errors import InputError
from twinvox.io import ark
from twinvox.workflow.files import read_json, write_json

FORMAT_VERSION = 1
DESCRIPTION = "model.json"


def fingerprint(parts: Mapping[str, Mapping[str, Array]]) -> str:
    digest = xxhash.xxh3_128()
    for arrays in parts.values():
        for array in arrays.values():
            digest.update(array.tobytes())
    return digest.hexdigest()


def write_model(folder: Path, description: Mapping[str, Any], parts: Mapping[str, Mapping[str, Array]]) -> None:
    for name, arrays in parts.items():
        ark.write_arrays(folder / f"{name}.ark", arrays)
    sizes = {f"{name}.ark": (folder / f"{name}.ark").stat().st_size for name in parts}
    facts = {"format_version": FORMAT_VERSION, "files": sizes, "backend_id": fingerprint({"backend": parts["backend"]})}
    write_json(folder / DESCRIPTION, {**description, **facts})


def read_description(folder: Path) -> dict[str, Any]:
    """`input` is audio, features or vectors; `embedding_id` tells whose embeddings it can score."""
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"{folder} has no {DESCRIPTION}. Give the model/ folder that a run leaves in its --exp.")
    try:
        description = read_json(folder / DESCRIPTION)
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in format {description['format_version']}, newer than this twinvox. Upgrade."
            )
        for name, size in description["files"].items():
            if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise InputError(f"{folder / name} is missing or cut short. Copy the model again.")
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / DESCRIPTION} is damaged. Copy the model again.") from None
    return description


def read_part(folder: Path, name: str) -> dict[str, Array]:
    return ark.read_arrays(folder / f"{name}.ark")
