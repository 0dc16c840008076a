"""Tiny untrained networks in ONNX."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

HIDDEN, DIMENSIONS = 128, 48


def weights(seed=0, bins=80):
    rng = np.random.default_rng(seed)
    return np.float32(rng.standard_normal((bins, HIDDEN)) / 9), np.float32(rng.standard_normal((HIDDEN, DIMENSIONS)))


def literal_vector(features, seed=0):
    first, second = weights(seed)
    hidden = np.log(np.abs(features @ first).mean(axis=0))
    return (hidden - hidden.mean()) @ second


def write_network(path, names=("x", "embedding"), shape=("batch", "frames", 80), seed=0, pools=True, **metadata):
    """It computes `literal_vector`. How far each projection swings says something of a voice."""
    first, second = weights(seed, shape[-1])
    arrays = {"first": first, "second": second, "time": np.array([1]), "last": np.array([-1])}
    nodes = [
        helper.make_node("MatMul", [names[0], "first"], ["projected"]),
        helper.make_node("Abs", ["projected"], ["swings"]),
        helper.make_node("ReduceMean", ["swings", "time"], ["pooled"], keepdims=int(not pools)),
        helper.make_node("Log", ["pooled"], ["hidden"]),
        helper.make_node("ReduceMean", ["hidden", "last"], ["level"]),
        helper.make_node("Sub", ["hidden", "level"], ["centred"]),
        helper.make_node("MatMul", ["centred", "second"], [names[1]]),
    ]
    ends = [
        helper.make_tensor_value_info(*end) for end in zip(names, [TensorProto.FLOAT] * 2, (shape, None), strict=True)
    ]
    constants = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    graph = helper.make_graph(nodes, "toy", ends[:1], ends[1:], constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(model, metadata)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path
