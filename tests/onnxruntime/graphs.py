"""Small models, and their comparison with the CPU provider."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sessions import PROVIDER, Feeds, count_nodes, open_session

node = helper.make_node
Shapes = Mapping[str, Sequence[int | str | None] | None]


def runtime_version() -> int:
    """Such as 24."""
    return int(ort.__version__.split(".")[1])


def gaussian(*shape: int, seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Shapes,
    constants: Mapping[str, Any],
    outputs: Sequence[str] = ("y",),
    opset: int = 19,
    declared: Shapes | None = None,
) -> bytes:
    """`inputs` and `declared`, for inner values, map names to shapes; `constants` to arrays."""

    def floats(shapes: Shapes) -> list[onnx.ValueInfoProto]:
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    graph = helper.make_graph(
        nodes,
        "test",
        floats(inputs),
        [helper.make_empty_tensor_value_info(n) for n in outputs],
        [numpy_helper.from_array(np.asarray(v), n) for n, v in constants.items()],
        value_info=floats(declared or {}),
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def assert_close(actual: Sequence[NDArray[Any]], expected: Sequence[NDArray[Any]]) -> None:
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=2e-5 * largest)


def compare(model: bytes, feeds: Feeds, threads: int = 2, claim: str = "all") -> Counter[str]:
    """Asserts equal answers, and returns the operator types that the plugin ran."""
    ours = open_session(model, threads, use_plugin=True, claim=claim)
    assert_close(ours.run(None, feeds), open_session(model, 1, use_plugin=False).run(None, feeds))
    return count_nodes(ours, claimed=True)


def plugin_options(**provider_options: str) -> ort.SessionOptions:
    """With `claim=all`, unless that is given."""
    options = ort.SessionOptions()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
    options.add_provider_for_devices(devices, {"claim": "all"} | provider_options)
    return options


def start(model: Any, options: ort.SessionOptions) -> ort.InferenceSession:
    """A failure is not hidden by falling back to the CPU provider."""
    return ort.InferenceSession(model, options, enable_fallback=False)


def count_partitions(session: ort.InferenceSession) -> int:
    return sum(part.ep_name == PROVIDER for part in session.get_provider_graph_assignment_info())
