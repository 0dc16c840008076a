"""Import the packages of twinvox[neural], each with its reports to its makers switched off."""

import importlib
import importlib.util
import os
import shlex
import sys
from types import ModuleType

from twinvox.errors import InputError

PACKAGES = ("huggingface_hub", "onnxruntime", "openvino")


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in PACKAGES)


def load(package: str) -> ModuleType:
    if not is_installed():
        raise InputError(
            "a network needs the extra twinvox[neural]. In the folder with run.sh, install it: "
            f"{shlex.quote(sys.executable)} -m pip install '.[neural]'"
        )
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    # OpenVINO's converter reports its own import. Without this module, it takes a stub that sends nothing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    return importlib.import_module(package)
