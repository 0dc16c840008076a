"""The two runtimes. Each takes (batch, frames, bins) and gives (batch, dimensions)."""

from collections.abc import Callable
from typing import Any

from twinvox.arrays import Array
from twinvox.network import extra

Engine = Callable[[Array], Array]
FLOAT32, BFLOAT16 = "float32", "bfloat16"
FATAL_ONLY = 4  # ONNX Runtime would print each error as well as raise it


def session_of(onnx: bytes, threads: int) -> Any:
    runtime = extra.load("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, FATAL_ONLY
    options.enable_mem_pattern = False  # it would plan afresh for every length
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # leave idle cores to the decoder
    return runtime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"], enable_fallback=False)


def interpreted(onnx: bytes, output: str, threads: int) -> Engine:
    """ONNX Runtime: it starts at once, and is as fast on a new length as on the last."""
    session = session_of(onnx, threads)
    name = session.get_inputs()[0].name
    return lambda batch: session.run([output], {name: batch})[0]


def has_bfloat16() -> bool:
    return "BF16" in extra.load("openvino").Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def compiled(onnx: bytes, output: str, threads: int, precision: str) -> Engine:
    """OpenVINO: faster, but it takes a second or two to start, and makes new machine code for each new length."""
    core = extra.load("openvino").Core()
    settings = {
        "INFERENCE_PRECISION_HINT": {FLOAT32: "f32", BFLOAT16: "bf16"}[precision],
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,  # or every job would sit on the first core
    }
    request = core.compile_model(core.read_model(onnx), "CPU", settings).create_infer_request()
    return lambda batch: request.infer(batch)[output]
