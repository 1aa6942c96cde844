"""Models in float16 and bfloat16, and the precision option."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from graphs import assert_close, compare, gaussian, make_model, node, plugin_options, start
from networks import NETWORKS
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16
from sessions import count_nodes, open_session


def as_floats(model):
    """The float32 model with the values of a float16 one."""
    wide = onnx.ModelProto()
    wide.CopyFrom(model)
    for tensor in wide.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT16:
            values = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    for value in [*wide.graph.input, *wide.graph.output]:
        value.type.tensor_type.elem_type = TensorProto.FLOAT
    del wide.graph.value_info[:]
    return wide.SerializeToString()


@pytest.mark.parametrize("name", NETWORKS)
def test_a_float16_network_is_the_float_one_rounded_once(name):
    model = convert_float_to_float16(NETWORKS[name](), op_block_list=[])
    size = model.graph.input[0].type.tensor_type.shape.dim[-1].dim_value
    x = gaussian(1, 3, size, size).astype(np.float16)
    options = plugin_options()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL  # Those round.
    ours = start(model.SerializeToString(), options)
    assert not count_nodes(ours, claimed=False)
    expected = open_session(as_floats(model), 2, False).run(None, {"input": x.astype(np.float32)})
    for got, wanted in zip(ours.run(None, {"input": x}), expected, strict=True):
        assert got.dtype == np.float16
        np.testing.assert_allclose(got, wanted, rtol=2**-11, atol=2e-5 * np.abs(wanted).max())


def test_a_float16_network_with_float_edges_is_taken_by_default():
    model = convert_float_to_float16(NETWORKS["mobilenet_v2"](), keep_io_types=True)
    feeds = {
        "input": gaussian(
            1, 3, *[d.dim_value for d in model.graph.input[0].type.tensor_type.shape.dim[2:]]
        )
    }
    plain, ours = (open_session(model.SerializeToString(), 2, on) for on in (False, True))
    assert not count_nodes(ours, claimed=False)
    wanted = plain.run(None, feeds)[0]
    np.testing.assert_allclose(ours.run(None, feeds)[0], wanted, atol=5e-3 * np.abs(wanted).max())


def test_the_edges_of_a_bfloat16_partition_round():
    dtype = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
    x, w = (
        gaussian(1, 4, 5, 5).astype(dtype).astype(np.float32),
        gaussian(3, 4, 1, 1, seed=1).astype(dtype),
    )
    nodes = [
        node("Cast", ["x"], ["h"], to=TensorProto.BFLOAT16),
        node("Conv", ["h", "w"], ["c"]),
        node("Gather", ["c", "some"], ["g"], axis=1),  # The CPU provider runs this one.
        node("Cast", ["g"], ["y"], to=TensorProto.FLOAT),
    ]
    model = make_model(nodes, {"x": x.shape}, {"w": w, "some": np.array([2, 0, 2])}, opset=22)
    session = start(model, plugin_options())
    assert count_nodes(session, claimed=True) == {"Cast": 2, "Conv": 1}
    sums = np.einsum("oc,chw->ohw", w[:, :, 0, 0].astype(float), x[0].astype(float))
    np.testing.assert_array_equal(
        session.run(None, {"x": x})[0], sums.astype(dtype).astype(float)[None, [2, 0, 2]]
    )


def run_in_float16(nodes):
    """Checks the answer for x in the hundreds, and returns the operators that the plugin took."""
    constants = {"w": (gaussian(4, 4, 3, 3) / 6).astype(np.float16), "flat": [1, 4, -1]}
    model = onnx.load_from_string(make_model(nodes, {"x": [1, 4, 6, 6]}, constants, opset=17))
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT16
    feeds = {"x": (300 * gaussian(1, 4, 6, 6, seed=1)).astype(np.float16)}
    plain, ours = (open_session(model.SerializeToString(), 1, on, "all") for on in (False, True))
    (wanted,) = plain.run(None, feeds)
    assert np.isfinite(wanted).all()
    np.testing.assert_allclose(ours.run(None, feeds)[0], wanted, atol=2e-3 * np.abs(wanted).max())
    return set(count_nodes(ours, claimed=True))


def test_float16_does_not_overflow_on_its_way_out_of_a_partition_or_into_one():
    conv = node("Conv", ["x", "w"], ["c"], pads=[1] * 4)
    left = node("ReduceL1", ["squares"], ["sum"], axes=[1])
    run_in_float16([conv, node("Mul", ["c", "c"], ["squares"]), left, node("Sqrt", ["sum"], ["y"])])
    left = node("ReduceSumSquare", ["x"], ["sum"], axes=[1])
    nodes = [left, conv, node("Sqrt", ["sum"], ["norm"]), node("Div", ["c", "norm"], ["y"])]
    run_in_float16(nodes)


def test_a_float16_partition_may_end_where_values_are_bounded_or_rounded_anyway():
    conv, left = node("Conv", ["x", "w"], ["c"]), node("ReduceL1", ["t"], ["y"], axes=[1])
    assert run_in_float16([conv, node("Tanh", ["c"], ["t"]), left]) == {"Conv", "Tanh"}
    moves = [node("Reshape", ["c", "flat"], ["r"]), node("Concat", ["r", "r"], ["t"], axis=2)]
    assert "Conv" in run_in_float16([conv, *moves, left])


def test_the_casts_that_a_converter_adds_do_not_overflow():
    nodes = [
        node("Conv", ["x", "w"], ["c"]),
        node("Mul", ["c", "c"], ["squares"]),
        node("Max", ["squares", "least"], ["m"]),  # The converter keeps this one in float32.
        node("Sqrt", ["m"], ["y"]),
    ]
    constants = {"w": np.full((1, 1, 1, 1), 512, np.float32), "least": np.float32(1)}
    model = onnx.load_from_string(make_model(nodes, {"x": [1, 1, 1, 2]}, constants))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, None))
    model = convert_float_to_float16(model, keep_io_types=True).SerializeToString()
    (y,) = start(model, plugin_options()).run(None, {"x": np.float32([[[[1, -2]]]])})
    assert y.ravel().tolist() == [512, 1024]


def test_a_round_trip_through_float16_rounds_as_on_the_cpu_provider():
    nodes = [
        node("Abs", ["x"], ["a"]),
        node("Cast", ["a"], ["h"], to=TensorProto.FLOAT16),
        node("Cast", ["h"], ["y"], to=TensorProto.FLOAT),
    ]
    assert compare(make_model(nodes, {"x": [99]}, {}), {"x": gaussian(99)})["Cast"] == 2


def test_a_small_bfloat16_model_loads_by_default():
    nodes = [
        node("Cast", ["x"], ["h"], to=TensorProto.BFLOAT16),
        node("Conv", ["h", "w"], ["c"]),
        node("Cast", ["c"], ["y"], to=TensorProto.FLOAT),
    ]
    w = np.full((1, 1, 1), 3, helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16))
    session = open_session(make_model(nodes, {"x": [1, 1, 1]}, {"w": w}, opset=22), 1, True)
    assert session.run(None, {"x": np.float32([[[2]]])})[0].item() == 6


def test_precision_is_checked_and_is_only_a_permission(monkeypatch):
    monkeypatch.setenv("PADLESS_EXTENSIONS", "none")
    feeds = {"x": gaussian(1, 64, 9, 9)}
    model = make_model(
        [node("Conv", ["x", "w"], ["y"])], {"x": [1, 64, 9, 9]}, {"w": gaussian(64, 64, 1, 1)}
    )
    with pytest.raises(Exception, match='precision is "fp8"; it must be f32 or bf16'):
        start(model, plugin_options(precision="fp8"))
    expected = open_session(model, 1, use_plugin=False).run(None, feeds)
    assert_close(start(model, plugin_options(precision="bf16")).run(None, feeds), expected)


@pytest.mark.skipif("avx512_bf16" not in Path("/proc/cpuinfo").read_text(), reason="needs that CPU")
def test_precision_reaches_the_convolutions(monkeypatch, capfd):
    monkeypatch.setenv("PADLESS_EXTENSIONS", "amx,avx512_bf16")
    shape = [1, 256, 20, 20]
    model = make_model(
        [node("Conv", ["x", "w"], ["y"])], {"x": shape}, {"w": gaussian(256, 256, 1, 1)}
    )
    for precision in ("f32", "bf16"):
        options = plugin_options(precision=precision)
        options.log_severity_level = 1
        start(model, options).run(None, {"x": gaussian(*shape)})
        assert ("direct_bf16" in capfd.readouterr().err) == (precision == "bf16")
