"""Small models, and their comparison with the CPU provider."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx_compare import count_nodes, open_session

node = helper.make_node


def gaussian(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def make_model(nodes, inputs, constants, outputs=("y",), opset=19):
    """`inputs` maps names to shapes, and `constants` names to arrays."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()],
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in outputs],
        [numpy_helper.from_array(np.asarray(v), n) for n, v in constants.items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def assert_close(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, rtol=0, atol=2e-5 * np.abs(wanted).max(initial=1))


def compare(model, feeds, threads=2):
    """Asserts equal answers, and returns the operator types that the plugin ran."""
    ours = open_session(model, threads, use_plugin=True)
    assert_close(ours.run(None, feeds), open_session(model, 1, use_plugin=False).run(None, feeds))
    return count_nodes(ours, claimed=True)
