"""Which nodes form a partition, what crosses its edge, and when it is worth taking."""

from typing import Any

import numpy as np
import onnx
import pytest
from graphs import assert_close, compare, count_partitions, gaussian, make_model, node
from onnx import TensorProto, helper
from sessions import count_nodes, open_session

SHAPE = [1, 8, 6, 6]
FREE: list[Any] = ["n", 8, "h", "w"]
WEIGHTS = {"w": gaussian(8, 8, 3, 3, seed=1) / 8}
FEEDS = {"x": gaussian(*SHAPE)}


def conv(x: str, y: str) -> onnx.NodeProto:
    return node("Conv", [x, "w"], [y], pads=[1] * 4)


def partitions(model: bytes) -> int:
    """Asserts equal answers on several shapes."""
    ours, plain = (open_session(model, 2, use_plugin, "all") for use_plugin in (True, False))
    for shape in (SHAPE, [2, 8, 4, 10]):
        feeds = {"x": gaussian(*shape)}
        assert_close(ours.run(None, feeds), plain.run(None, feeds))
    return count_partitions(ours)


def test_a_path_through_a_foreign_node_splits_a_partition() -> None:
    nodes = [conv("x", "a"), node("Atan", ["a"], ["s"]), node("Add", ["a", "s"], ["y"])]
    assert partitions(make_model(nodes, {"x": FREE}, WEIGHTS)) == 2


def test_an_input_from_the_host_logs_no_warning(capfd) -> None:
    model = make_model([node("Atan", ["x"], ["s"]), conv("s", "y")], {"x": FREE}, WEIGHTS)
    assert count_partitions(open_session(model, 1, True, "all", log_level=2)) == 1
    assert "not owned" not in capfd.readouterr().err


def test_two_partitions_do_not_wait_for_each_other() -> None:
    nodes = [conv("x", "a"), node("Relu", ["x"], ["b"])]
    nodes += [node("Atan", ["a"], ["s"]), node("Asinh", ["b"], ["c"])]
    nodes += [node("Add", ["a", "c"], ["y"]), node("Add", ["b", "s"], ["z"])]
    assert partitions(make_model(nodes, {"x": FREE}, WEIGHTS, ("y", "z"))) == 4


def test_a_branch_that_reads_an_inner_value_splits_a_partition() -> None:
    output = helper.make_tensor_value_info("r", TensorProto.FLOAT, None)
    branch = helper.make_graph([node("Atan", ["a"], ["r"])], "branch", [], [output])
    nodes = [conv("x", "a"), node("ReduceMax", ["x"], ["top"], keepdims=0)]
    nodes += [node("Cast", ["top"], ["flag"], to=TensorProto.BOOL)]
    nodes += [node("If", ["flag"], ["i"], then_branch=branch, else_branch=branch)]
    nodes += [node("Add", ["a", "i"], ["y"])]
    assert partitions(make_model(nodes, {"x": FREE}, WEIGHTS)) == 3


def test_a_function_that_is_left_may_expand_into_nodes_of_ours(tmp_path: Any) -> None:
    nodes = [conv("x", "a"), node("CastLike", ["a", "x"], ["b"]), conv("b", "c")]
    nodes += [node("GroupNormalization", ["c", "k", "k"], ["y"], num_groups=2, stash_type=11)]
    path = tmp_path / "model.onnx"
    path.write_bytes(make_model(nodes, {"x": SHAPE}, WEIGHTS | {"k": gaussian(8)}, opset=21))
    ours, plain = (open_session(str(path), 1, use_plugin, "all") for use_plugin in (True, False))
    assert_close(ours.run(None, FEEDS), plain.run(None, FEEDS))
    assert count_nodes(ours, claimed=True)["Conv"] == 2


@pytest.mark.parametrize(
    "unread, count",
    [
        ([conv("y", "u")], 1),
        ([conv("x", "u")], 1),
        ([node("Atan", ["y"], ["s"]), conv("s", "u")], 1),
        ([conv("x", "a"), node("Atan", ["a"], ["u"])], 2),
        ([node("Split", ["y"], ["u", "v"], axis=1, num_outputs=2)], 1),
    ],
)
def test_values_that_nobody_reads(unread: list[onnx.NodeProto], count: int) -> None:
    assert partitions(make_model([conv("x", "y"), *unread], {"x": FREE}, WEIGHTS)) == count


@pytest.mark.parametrize("outputs", [["y"], ["y", "size"], ["y", "negative", "narrow", "width"]])
def test_arithmetic_on_shapes_stays_inside(outputs: list[str]) -> None:
    nodes = [
        conv("x", "a"),
        node("Shape", ["a"], ["shape"]),
        node("Mul", ["shape", "factors"], ["size"]),
        node("Sub", ["factors", "size"], ["negative"]),
        node("Cast", ["size"], ["narrow"], to=TensorProto.INT32),
        node("Gather", ["size", "last"], ["width"]),
        node("Slice", ["shape", "zero", "two"], ["head"]),
        node("Slice", ["size", "two", "end"], ["tail"]),
        node("Concat", ["head", "tail"], ["target"], axis=0),
        node("Resize", ["a", "", "", "target"], ["r"], mode="linear"),
        conv("r", "y"),
    ]
    integers = {"factors": [1, 1, 2, 3], "last": -1, "zero": [0], "two": [2], "end": [2**63 - 1]}
    model = make_model(nodes, {"x": FREE}, WEIGHTS | integers, outputs)
    assert partitions(model) == 1
    assert not count_nodes(open_session(model, 1, True, "all"), claimed=False)


def test_sizes_from_outside_may_change_between_runs() -> None:
    graph = onnx.load_from_string(
        make_model([conv("x", "a"), node("Reshape", ["a", "to"], ["y"])], {"x": SHAPE}, WEIGHTS)
    )
    graph.graph.input.append(helper.make_tensor_value_info("to", TensorProto.INT64, [3]))
    ours, plain = (open_session(graph.SerializeToString(), 1, on, "all") for on in (True, False))
    assert count_nodes(ours, claimed=True)["Reshape"] == 1
    for target in ([1, 8, 36], [0, 0, -1], [-1, 2, 3], [4, 0, 9]):
        feeds = FEEDS | {"to": np.array(target)}
        assert_close(ours.run(None, feeds), plain.run(None, feeds))


@pytest.mark.parametrize(
    "stale",
    [
        node("Resize", ["n", "", "", "sizes"], ["r"]),
        node("ConvTranspose", ["n", "w"], ["r"], strides=[3, 3], output_shape=[11, 10]),
        node("MaxPool", ["n"], ["r"], kernel_shape=[5, 5], strides=[3, 3]),
        node("Add", ["n", "column"], ["r"]),
    ],
    ids=lambda stale: stale.op_type,
)
def test_no_result_depends_on_a_declared_size(stale: onnx.NodeProto) -> None:
    constants = WEIGHTS | {"sizes": [1, 8, 12, 12], "column": gaussian(8, 1, 1)}
    nodes = [node("Atan", ["x"], ["n"]), stale, conv("r", "y")]
    model = make_model(nodes, {"x": [1, 8, "h", "w"]}, constants, declared={"n": SHAPE})
    assert compare(model, {"x": gaussian(1, 8, 4, 4)})[stale.op_type] == 1


@pytest.mark.parametrize("shape", [[2, 8, 6, 6], [1, 5, 6, 6], [3, 16, 4, 4]])
def test_a_resize_may_turn_out_to_change_the_batch_or_the_channels(shape: list[int]) -> None:
    nodes = [node("Atan", ["x"], ["n"]), node("Resize", ["n", "", "", "sizes"], ["y"])]
    model = make_model(nodes, {"x": list("nchw")}, {"sizes": [1, 8, 12, 12]}, declared={"n": SHAPE})
    assert compare(model, {"x": gaussian(*shape)})["Resize"] == 1


@pytest.mark.parametrize("shape", [SHAPE, [1, 8, 3, 12], [2, 8, 6, 3]])
@pytest.mark.parametrize(
    "opening, middle",
    [
        ([1, 4, -1], node("InstanceNormalization", ["b", "ones", "zeros"], ["c"])),
        ([1, 2, 4, 6, 6], node("Transpose", ["b"], ["c"], perm=[0, 2, 1, 3, 4])),
        ([-1, 6], node("Gemm", ["b", "matrix", "bias"], ["c"])),
    ],
    ids=["norm", "shuffle", "product"],
)
def test_no_pattern_bets_on_a_declared_size(
    opening: list[int], middle: onnx.NodeProto, shape: list[int]
) -> None:
    nodes = [conv("x", "a"), node("Reshape", ["a", "opening"], ["b"]), middle]
    nodes += [node("Reshape", ["c", "back"], ["y"])]
    constants = {"ones": np.ones(4, np.float32), "zeros": np.zeros(4, np.float32)}
    constants |= {"opening": opening, "back": SHAPE, "matrix": gaussian(6, 6), "bias": gaussian(6)}
    model = make_model(nodes, {"x": FREE}, WEIGHTS | constants, declared={"a": SHAPE})
    assert compare(model, {"x": gaussian(*shape)})["Reshape"] >= 2


@pytest.mark.parametrize("between", ["Relu", "Atan"])
def test_a_rank_that_may_be_stale_is_not_believed(between: str) -> None:
    nodes = [conv("x", "a"), node("Squeeze", ["a"], ["b"]), node(between, ["b"], ["c"])]
    nodes += [node("Neg", ["c"], ["d"]), node("Reshape", ["d", "back"], ["e"]), conv("e", "y")]
    constants, stale = WEIGHTS | {"back": [-1, *SHAPE[1:]]}, {"b": SHAPE[1:]}
    model = make_model(nodes, {"x": ["n", *SHAPE[1:]]}, constants, declared=stale)
    for batch in (1, 2):
        assert compare(model, {"x": gaussian(batch, *SHAPE[1:])})["Conv"] == 2
    fixed = make_model(nodes, {"x": SHAPE}, constants, declared=stale)
    assert compare(fixed, FEEDS)["Neg"] == 1


@pytest.mark.parametrize("back", [[1, 8, 6, 5], [1, 6, 8, 5], [1, 8, 5, 6], [0, -1], [8, -1, 6, 5]])
def test_a_product_between_reshapes(back: list[int]) -> None:
    nodes = [conv("x", "a"), node("Reshape", ["a", "rows"], ["r"])]
    nodes += [node("Gemm", ["r", "matrix", "bias"], ["g"]), node("Reshape", ["g", "back"], ["y"])]
    constants = {"rows": [48, 6], "matrix": gaussian(6, 5), "bias": gaussian(5), "back": back}
    assert compare(make_model(nodes, {"x": SHAPE}, WEIGHTS | constants), FEEDS)["Gemm"] == 1


@pytest.mark.parametrize("axes", [[2, 3], [3, 2], [-1, 1], [0, -2]])
def test_a_pad_with_axes(axes: list[int]) -> None:
    nodes = [conv("x", "a"), node("Pad", ["a", "pads", "", "axes"], ["y"])]
    model = make_model(nodes, {"x": SHAPE}, WEIGHTS | {"pads": [1, 0, 2, 1], "axes": axes})
    assert compare(model, FEEDS)["Pad"] == 1


@pytest.mark.parametrize("opset", [11, 19])
@pytest.mark.parametrize("counted", [0, 1])
@pytest.mark.parametrize("size", [1, 6, 7, 13, 14])
def test_a_window_may_exceed_its_input(opset: int, counted: int, size: int) -> None:
    window = {"kernel_shape": [7, 7], "strides": [7, 7], "count_include_pad": counted}
    nodes = [node("AveragePool", ["x"], ["y"], **window)]
    model = make_model(nodes, {"x": ["n", 3, "h", "w"]}, {}, opset=opset)
    assert compare(model, {"x": gaussian(1, 3, size, 9) + 1})["AveragePool"] == 1
    # The CPU provider has another pool for whole blocks of channels.
    blocks = make_model(nodes, {"x": [1, 16, size, 9]}, {}, opset=opset)
    compare(blocks, {"x": gaussian(1, 16, size, 9) + 1})


@pytest.mark.parametrize(
    "lone, shape",
    [
        (node("MaxPool", ["x"], ["y"], kernel_shape=[2] * 3, strides=[2] * 3), [1, 32, 16, 28, 28]),
        (node("GlobalAveragePool", ["x"], ["y"]), [1, 256, 28, 28]),
        (node("Relu", ["x"], ["y"]), [1, 64, 56, 56]),
        (node("MatMul", ["x", "matrix"], ["y"]), [1, 128, 64]),
        (node("Conv", ["x", "pointwise"], ["y"]), [1, 16, 4096]),
        (conv("x", "y"), [1, 8, 2, 2]),
        (node("Conv", ["x", "w"], ["y"], strides=[2, 2]), [1, 8, 128, 128]),
    ],
    ids=["pool", "global", "relu", "product", "pointwise", "tiny", "strided"],
)
def test_by_default_it_leaves_what_does_not_pay(lone: onnx.NodeProto, shape: list[int]) -> None:
    constants = WEIGHTS | {"matrix": gaussian(64, 64), "pointwise": gaussian(16, 16, 1)}
    model, feeds = make_model([lone], {"x": shape}, constants), {"x": gaussian(*shape)}
    assert not compare(model, feeds, claim="auto")
    assert compare(model, feeds, claim="all")[lone.op_type] == 1


@pytest.mark.parametrize(
    "lone, shape",
    [
        (node("Mish", ["x"], ["y"]), [1, 64, 56, 56]),
        (node("Softplus", ["x"], ["y"]), [1, 64, 56, 56]),
        (node("MaxPool", ["x"], ["y"], kernel_shape=[31]), [1, 64, 4000]),
    ],
    ids=["mish", "softplus", "pool"],
)
def test_by_default_it_takes_what_the_host_is_slow_at(lone, shape) -> None:
    model = make_model([lone], {"x": shape}, {})
    assert compare(model, {"x": gaussian(*shape)}, claim="auto")[lone.op_type] == 1


def test_by_default_it_leaves_a_pool_between_quantizing_nodes() -> None:
    nodes = [
        node("QuantizeLinear", ["x", "scale"], ["q"]),
        node("DequantizeLinear", ["q", "scale"], ["d"]),
        node("MaxPool", ["d"], ["p"], kernel_shape=[3, 3]),
        node("QuantizeLinear", ["p", "scale"], ["y"]),
    ]
    model = make_model(nodes, {"x": [1, 64, 56, 56]}, {"scale": np.float32(0.1)})
    assert not compare(model, {"x": gaussian(1, 64, 56, 56)}, claim="auto")


@pytest.mark.parametrize("shape", [[1, 64, 28, 28], ["n", 64, "h", "w"], None])
def test_by_default_it_takes_a_convolution_with_its_neighbours(shape: Any) -> None:
    nodes = [conv("x", "a"), node("MaxPool", ["a"], ["y"], kernel_shape=[2, 2])]
    model = make_model(nodes, {"x": shape}, {"w": gaussian(64, 64, 3, 3) / 24})
    assert compare(model, {"x": gaussian(1, 64, 28, 28)}, claim="auto").total() == 2
