"""Attention, products of two values, truth values and the bodies of If."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from graphs import (
    compare,
    count_partitions,
    gaussian,
    make_model,
    node,
    plugin_options,
    runtime_version,
    start,
)
from onnx import TensorProto, helper

LOWEST = np.finfo(np.float32).min
TAKES_BODIES = runtime_version() >= 25


def with_truths(model: bytes, name: str) -> bytes:
    proto = onnx.ModelProto.FromString(model)
    (value,) = (value for value in proto.graph.input if value.name == name)
    value.type.tensor_type.elem_type = TensorProto.BOOL
    return proto.SerializeToString()


def model_for(nodes, feeds, opset=23):
    model = make_model(nodes, {name: x.shape for name, x in feeds.items()}, {}, opset=opset)
    return with_truths(model, "m") if "m" in feeds and feeds["m"].dtype == bool else model


@pytest.mark.parametrize("opset", [23, 24, 25])
@pytest.mark.parametrize("masked", [-np.inf, LOWEST, -1e4, False])
def test_a_query_that_is_masked_throughout_gets_what_the_cpu_provider_gives(opset, masked):
    allowed = gaussian(5, 9) > 0
    allowed[2] = False
    # Sums with -1e4 are exact for these, so that both sides round alike.
    feeds = {
        name: gaussian(2, 3, n, 4, seed=n).round() for name, n in zip("qkv", (5, 9, 9), strict=True)
    }
    feeds["m"] = allowed if masked is False else np.where(allowed, 0, masked).astype(np.float32)
    model = model_for([node("Attention", list(feeds), ["y"])], feeds, opset)
    assert compare(model, feeds) == {"Attention": 1}


def test_heads_may_lie_side_by_side_and_share_their_keys():
    feeds = {"q": gaussian(2, 70, 48), "k": gaussian(2, 33, 16, seed=1), "v": gaussian(2, 33, 10)}
    attention = node("Attention", list(feeds), ["y"], q_num_heads=6, kv_num_heads=2, scale=0.3)
    assert compare(model_for([attention], feeds), feeds) == {"Attention": 1}


def test_causal_attention_is_left():
    feeds = {name: gaussian(1, 2, 5, 4) for name in "qkv"}
    model = model_for([node("Attention", list(feeds), ["y"], is_causal=1)], feeds)
    assert "Attention" not in compare(model, feeds)


@pytest.mark.parametrize("guards", [False, True])
def test_spelled_out_attention_is_one_chain(guards, capfd):
    """PyTorch's exporter may guard the shares of a masked query, which are otherwise NaN."""
    feeds = {name: gaussian(1, 2, 300, 8, seed=i) for i, name in enumerate("qkv")}
    feeds["m"] = gaussian(300, 300) > 0
    feeds["m"][7] = False
    nodes = [node("Constant", [], [n], value_float=x) for n, x in [("off", -np.inf), ("zero", 0.0)]]
    nodes += [node("Transpose", ["k"], ["t"], perm=[0, 1, 3, 2]), node("MatMul", ["q", "t"], ["s"])]
    nodes += [node("Where", ["m", "s", "off"], ["masked"]), node("Softmax", ["masked"], ["p"])]
    if guards:
        nodes += [node("IsNaN", ["p"], ["nan"]), node("Where", ["nan", "zero", "p"], ["safe"])]
    model = model_for([*nodes, node("MatMul", [nodes[-1].output[0], "v"], ["y"])], feeds)
    assert compare(model, feeds, claim="all")["MatMul"] == 2
    options = plugin_options()
    options.log_severity_level = 1
    logged = ort.RunOptions()
    logged.log_severity_level = 1
    start(model, options).run(None, feeds, logged)
    assert " queries:" in capfd.readouterr().err


@pytest.mark.parametrize(
    "a, b",
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 1, 4, 5), (3, 5, 70)),
        ((2, 4, 5), (5,)),
        ((3, 0), (0, 2)),
    ],
)
def test_products_broadcast_as_in_numpy(a, b):
    feeds = {"a": gaussian(*a), "b": gaussian(*b, seed=1)}
    assert compare(model_for([node("MatMul", ["a", "b"], ["y"])], feeds), feeds) == {"MatMul": 1}


@pytest.mark.parametrize("groups, outputs", [(1, 1), (24, 24)], ids=["siamese", "depthwise"])
def test_a_template_is_matched_against_an_image(groups, outputs):
    feeds = {"x": gaussian(1, 24, 22, 22), "w": gaussian(outputs, 24 // groups, 6, 6, seed=1)}
    model = model_for([node("Conv", ["x", "w"], ["y"], group=groups)], feeds)
    assert compare(model, feeds) == {"Conv": 1}


def test_both_bodies_of_an_if_are_taken():
    def body(curve):
        nodes = [
            node("Conv", ["a", "w"], [f"c{curve}"], pads=[1] * 4),
            node(curve, [f"c{curve}"], [curve]),
        ]
        output = helper.make_tensor_value_info(curve, TensorProto.FLOAT, None)
        return helper.make_graph(nodes, curve, [], [output])

    nodes = [node("Conv", ["x", "w"], ["a"])]
    nodes += [node("If", ["m"], ["i"], then_branch=body("Relu"), else_branch=body("Tanh"))]
    nodes += [node("Conv", ["i", "w"], ["y"])]
    weights = {"w": gaussian(16, 16, 3, 3) / 12}
    model = with_truths(make_model(nodes, {"x": [1, 16, "h", "w"], "m": []}, weights), "m")
    for choice in (True, False):
        taken = compare(model, {"x": gaussian(1, 16, 20, 20), "m": np.array(choice)}, claim="auto")
        assert taken["Conv"] == (4 if TAKES_BODIES else 2)
    assert count_partitions(start(model, plugin_options())) == (4 if TAKES_BODIES else 2)


def test_a_body_does_not_trust_the_declared_rank_of_an_outer_value():
    def body(name):
        output = helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        return helper.make_graph([node("Mish", ["s"], [name])], name, [], [output])

    nodes = [node("Squeeze", ["x"], ["s"])]
    nodes += [node("If", ["m"], ["y"], then_branch=body("yes"), else_branch=body("no"))]
    model = make_model(nodes, {"x": ["n", 64, 1], "m": []}, {}, declared={"s": ["n", 64]})
    for batch in (1, 2):
        feeds = {"x": gaussian(batch, 64, 1), "m": np.array(True)}
        compare(with_truths(model, "m"), feeds)
