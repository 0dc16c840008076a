"""Import the packages of twinvox[neural], each with its reports to its makers switched off."""

import importlib
import importlib.util
import os
import shlex
import sys
from types import ModuleType

from twinvox.errors import InputError

PACKAGES = ("huggingface_hub", "onnxruntime", "openvino")
LEAST_ONNXRUNTIME = 1, 29  # earlier ones give CAM++ other vectors, at a cosine of 0.98, and no error


def _how_to_install() -> str:
    return f"In the folder with run.sh, run: {shlex.quote(sys.executable)} -m pip install '.[neural]'"


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in PACKAGES)


def load(package: str) -> ModuleType:
    if not is_installed():
        raise InputError(f"a network needs the extra twinvox[neural]. {_how_to_install()}")
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    # OpenVINO's converter reports its own import. Without this module, it takes a stub that sends nothing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    module = importlib.import_module(package)
    if package == "onnxruntime" and tuple(map(int, module.__version__.split(".")[:2])) < LEAST_ONNXRUNTIME:
        raise InputError(f"onnxruntime {module.__version__} computes some networks wrongly. {_how_to_install()}")
    return module
