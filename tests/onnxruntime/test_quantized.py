"""Quantized models. The oracle is their QDQ form with optimizations off, which the CPU provider
computes in float: its 8-bit kernels saturate on some CPUs."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from graphs import count_partitions, gaussian, make_model, node, plugin_options, start
from onnx import helper
from sessions import count_nodes

SHAPE = [2, 12, 9, 10]
TYPES = pytest.mark.parametrize("dtype", [np.int8, np.uint8])


def unfused(model, feeds):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model, options).run(None, feeds)[0]


def quantizers(dtype, **scales):
    """For each name, the constants name_scale and name_zero."""
    middle = 128 if dtype == np.uint8 else 0
    constants = {}
    for i, (name, scale) in enumerate(scales.items()):
        constants |= {f"{name}_scale": np.float32(scale), f"{name}_zero": dtype(middle + 7 * i - 9)}
    return constants


def terms(name):
    return [f"{name}_scale", f"{name}_zero"]


def quantize(x, name):
    return node("QuantizeLinear", [x, *terms(name)], [name])


def dequantize(name, **attributes):
    return node("DequantizeLinear", [name, *terms(name)], [f"{name}_real"], **attributes)


def weights(shape, axis=0, kind="per channel"):
    """The constants of weights w, and of a bias b for an input a with a scale of 0.03."""
    generator = np.random.default_rng(1)
    outputs = shape[axis]
    scale = generator.uniform(0.001, 0.003, () if kind == "per tensor" else outputs)
    values, zero = generator.integers(-128, 128, shape), np.zeros(scale.shape)
    dtype = np.int8
    if kind.startswith("uint8"):
        dtype, values = np.uint8, values + 128
        zero = zero + (generator.integers(90, 170, outputs) if "asymmetric" in kind else 128)
    return {
        "w": values.astype(dtype),
        "w_scale": scale.astype(np.float32),
        "w_zero": zero.astype(dtype),
        "b": generator.integers(-9000, 9000, outputs, np.int32),
        "b_scale": np.float32(0.03) * scale.astype(np.float32),
        "b_zero": np.zeros(scale.shape, np.int32),
    }


def model_of(nodes, constants, shape=SHAPE):
    """x is quantized to a, and the nodes make y."""
    model = onnx.ModelProto.FromString(
        make_model([quantize("x", "a"), *nodes], {"x": shape}, constants)
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString()


def check(capfd, model, oracle=None, shape=SHAPE, steps=1):
    """Asserts that the plugin runs the whole model, within so many steps. Returns its plan."""
    feeds = {"x": gaussian(*shape)}
    options = plugin_options()
    options.log_severity_level = 1
    session = start(model, options)
    actual, expected = session.run(None, feeds)[0], unfused(oracle or model, feeds)
    assert count_partitions(session) == 1
    assert not count_nodes(session, claimed=False)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert len(np.unique(expected)) > 5
    differences = np.abs(actual.astype(int) - expected)
    assert differences.max() <= steps
    assert differences.mean() < 0.05
    return capfd.readouterr().err


KINDS = ["per channel", "per tensor", "uint8", "uint8 asymmetric"]


@TYPES
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("groups", [1, 12])
def test_convolution_in_either_form(capfd, dtype, kind, groups):
    constants = quantizers(dtype, a=0.03, y=0.05) | weights((24, 12 // groups, 3, 3), 0, kind)
    window = {"pads": [1, 0, 1, 2], "strides": [1, 2], "group": groups}
    spelled = [dequantize("a"), dequantize("w", axis=0), dequantize("b", axis=0)]
    spelled += [node("Conv", ["a_real", "w_real", "b_real"], ["c"], **window), quantize("c", "y")]
    oracle = model_of(spelled, constants)
    assert "folded: quantize" in check(capfd, oracle)
    inputs = ["a", *terms("a"), "w", *terms("w"), *terms("y"), "b"]
    check(capfd, model_of([node("QLinearConv", inputs, ["y"], **window)], constants), oracle)


@pytest.mark.parametrize("is_dead", [True, False])
def test_a_bias_near_the_limit_runs_in_float_only_if_a_sum_could_overflow(capfd, is_dead):
    constants = quantizers(np.int8, a=0.03, y=0.05) | weights((24, 12, 3, 3))
    constants["b"][5] = 2**31 - 1000
    constants["w"][5] *= not is_dead
    nodes = [dequantize("a"), dequantize("w", axis=0), dequantize("b", axis=0)]
    nodes += [node("Conv", ["a_real", "w_real", "b_real"], ["c"]), quantize("c", "y")]
    assert ("folded: quantize" in check(capfd, model_of(nodes, constants))) == is_dead


def test_a_float_bias_is_not_rounded_to_the_steps_of_a_sum():
    constants = quantizers(np.int8, a=1, y=0.1) | {
        "w": np.eye(12, dtype=np.int8)[:, :, None, None],
        "w_scale": np.float32(1),
        "w_zero": np.int8(0),
        "b": np.full(12, 0.4, np.float32),
    }
    nodes = [dequantize("a"), dequantize("w"), node("Conv", ["a_real", "w_real", "b"], ["c"])]
    model, feeds = model_of([*nodes, quantize("c", "y")], constants), {"x": gaussian(*SHAPE)}
    options = plugin_options()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL  # Or it rounds.
    np.testing.assert_array_equal(start(model, options).run(None, feeds)[0], unfused(model, feeds))


@pytest.mark.parametrize(
    "move",
    [
        node("MaxPool", ["c"], ["m"], kernel_shape=[2, 2]),
        node("GlobalMaxPool", ["c"], ["m"]),
        node("Resize", ["c", "", "factors"], ["m"]),
    ],
    ids=lambda move: move.op_type,
)
def test_a_late_quantizer_passes_moves_whose_shapes_are_read(capfd, move):
    constants = quantizers(np.int8, a=0.03, y=0.05) | weights((24, 12, 3, 3))
    constants["factors"] = np.float32([1, 1, 2, 2])
    nodes = [dequantize("a"), dequantize("w", axis=0), node("Conv", ["a_real", "w_real"], ["c"])]
    nodes += [move, node("Flatten", ["m"], ["f"]), quantize("f", "y")]
    assert "folded: quantize" in check(capfd, model_of(nodes, constants))


@TYPES
def test_transposed_convolution_with_a_clamp(capfd, dtype):
    constants = quantizers(dtype, a=0.03, y=0.02) | weights((12, 20, 4, 4), 1)
    nodes = [dequantize("a"), dequantize("w", axis=1), dequantize("b", axis=0)]
    nodes += [node("ConvTranspose", ["a_real", "w_real", "b_real"], ["c"], strides=[2, 2])]
    nodes += [node("Relu", ["c"], ["r"]), quantize("r", "y")]
    assert "folded: clamp, quantize" in check(capfd, model_of(nodes, constants))


@TYPES
@pytest.mark.parametrize("transposed", [0, 1])
def test_matrix_products_in_either_form(capfd, dtype, transposed):
    shape, axis = [7, 40], 1 - transposed
    constants = quantizers(dtype, a=0.03, y=0.03)
    constants |= weights((30, 40) if transposed else (40, 30), axis)
    reals = [dequantize("a"), dequantize("w", axis=axis)]
    gemm = node("Gemm", ["a_real", "w_real", "b_real"], ["c"], transB=transposed)
    oracle = model_of([*reals, dequantize("b", axis=0), gemm, quantize("c", "y")], constants, shape)
    assert "folded: quantize" in check(capfd, oracle, shape=shape)
    operands = ["a", *terms("a"), "w", *terms("w")]
    fused = node(
        "QGemm", [*operands, "b", *terms("y")], ["y"], domain="com.microsoft", transB=transposed
    )
    check(capfd, model_of([fused], constants, shape), oracle, shape)
    if not transposed:
        product = [node("MatMul", ["a_real", "w_real"], ["c"]), quantize("c", "y")]
        oracle = model_of([*reals, *product], constants, shape)
        assert "folded: quantize" in check(capfd, oracle, shape=shape)
        fused = node("QLinearMatMul", [*operands, *terms("y")], ["y"])
        check(capfd, model_of([fused], constants, shape), oracle, shape)


@TYPES
@pytest.mark.parametrize(
    ("op", "arity", "scale", "attributes"),
    [
        ("Add", 2, 0.07, {}),
        ("Mul", 2, 0.02, {}),
        ("Concat", 2, 0.03, {"axis": 1}),
        ("Sigmoid", 1, 0.007, {}),
        ("LeakyRelu", 1, 0.02, {"alpha": 0.2}),
        ("GlobalAveragePool", 1, 0.003, {}),
        ("AveragePool", 1, 0.011, {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [2, 2]}),
        ("Softmax", 1, 0.004, {"axis": 1}),
    ],
)
def test_other_operators_in_either_form(capfd, dtype, op, arity, scale, attributes):
    constants = quantizers(dtype, a=0.03, other=0.043, y=scale)
    names = ["a", "other"][:arity]
    made = [quantize("x", name) for name in names[1:]]
    spelled = [*made, *map(dequantize, names)]
    spelled += [node(op, [f"{name}_real" for name in names], ["c"], **attributes)]
    oracle = model_of([*spelled, quantize("c", "y")], constants)
    check(capfd, oracle)
    operands = [entry for name in names for entry in (name, *terms(name))]
    inputs = terms("y") + operands if op == "Concat" else operands + terms("y")
    if op == "Softmax":
        attributes = attributes | {"opset": 13}
    fused = node(f"QLinear{op}", inputs, ["y"], domain="com.microsoft", **attributes)
    check(capfd, model_of([*made, fused], constants), oracle)


@TYPES
@pytest.mark.parametrize("scale", [0.03, 0.015, 0.021])
@pytest.mark.parametrize("zero", [0, 5])
@pytest.mark.parametrize("kernel", [[2, 2], [3, 2], None])
def test_averages_round_as_the_cpu_providers_do(capfd, dtype, scale, zero, kernel):
    shape = [2, 40, 4, 6]
    constants = quantizers(dtype, a=0.03, y=scale)
    constants["y_zero"] += dtype(zero)
    op = "QLinearAveragePool" if kernel else "QLinearGlobalAveragePool"
    window = {"kernel_shape": kernel, "strides": [2, 2]} if kernel else {}
    pool = node(op, ["a", *terms("a"), *terms("y")], ["y"], domain="com.microsoft", **window)
    assert "dequantize" not in check(
        capfd, model_of([pool], constants, shape), None, shape, steps=0
    )


WINDOWS = pytest.mark.parametrize(
    "window",
    [{}, {"pads": [1, 0, 2, 1], "strides": [1, 2]}, {"auto_pad": "SAME_UPPER", "group": 4}],
    ids=["valid", "padded", "grouped"],
)


def integer_weights(window):
    constants = weights((24, 12 // window.get("group", 1), 3, 3), 0, "uint8")
    return {"w": constants["w"], "w_zero": np.uint8(101)}


@WINDOWS
def test_integer_convolution_gives_its_sums(capfd, window):
    nodes = [node("ConvInteger", ["a", "w", "a_zero", "w_zero"], ["y"], **window)]
    check(capfd, model_of(nodes, quantizers(np.uint8, a=0.03) | integer_weights(window)), steps=0)


def dynamic_layer(window, last):
    nodes = [node("DynamicQuantizeLinear", ["x"], ["a", *terms("a")])]
    nodes += [node("ConvInteger", ["a", "w", "a_zero", "w_zero"], ["s"], **window), *last]
    return make_model(nodes, {"x": SHAPE}, integer_weights(window))


@WINDOWS
def test_dynamic_quantization_follows_each_input(window):
    cast = node("Cast", ["s"], ["f"], to=onnx.TensorProto.FLOAT)
    model = dynamic_layer(window, [cast, node("Mul", ["f", "a_scale"], ["y"])])
    session = start(model, plugin_options())
    x = gaussian(*SHAPE)
    ties = (np.clip(np.round(x * 60), -101, 154) / 2).astype(np.float32)
    ties.flat[:2] = -101, 154  # A scale of 1, and an odd zero point.
    for values in (x, np.abs(x) + 1, -np.abs(x) * 1e-9, x * 0, ties):
        feeds = {"x": values}
        np.testing.assert_array_equal(session.run(None, feeds)[0], unfused(model, feeds))
    assert not count_nodes(session, claimed=False)


def test_a_bias_that_is_rounded_at_run_time_joins_the_sums():
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["a", *terms("a")]),
        node("ConvInteger", ["a", "w", "a_zero", "w_zero"], ["s"]),
        node("Div", ["bias", "a_scale"], ["steps"]),
        node("Floor", ["steps"], ["whole"]),
        node("Cast", ["whole"], ["integers"], to=onnx.TensorProto.INT32),
        node("Reshape", ["integers", "shape"], ["column"]),
        node("Add", ["s", "column"], ["biased"]),
        node("Cast", ["biased"], ["f"], to=onnx.TensorProto.FLOAT),
        node("Mul", ["f", "a_scale"], ["y"]),
    ]
    constants = {"bias": gaussian(24) * 100, "shape": np.int64([1, -1, 1, 1])}
    model = make_model(nodes, {"x": SHAPE}, integer_weights({}) | constants)
    session, feeds = start(model, plugin_options()), {"x": gaussian(*SHAPE)}
    np.testing.assert_array_equal(session.run(None, feeds)[0], unfused(model, feeds))
    assert not count_nodes(session, claimed=False)


def test_integer_sums_with_a_dynamic_zero_point_are_left():
    model, feeds = dynamic_layer({}, [node("Abs", ["s"], ["y"])]), {"x": gaussian(*SHAPE)}
    session = start(model, plugin_options())
    assert count_nodes(session, claimed=False) == {"ConvInteger": 1, "Abs": 1}
    np.testing.assert_array_equal(session.run(None, feeds)[0], unfused(model, feeds))


@TYPES
def test_bytes_move_without_their_scale(capfd, dtype):
    nodes = [
        node("MaxPool", ["a"], ["p"], kernel_shape=[2, 2]),
        node("Concat", ["p", "p"], ["c"], axis=1),
        node("Transpose", ["c"], ["t"], perm=[0, 2, 3, 1]),
        node("Flatten", ["t"], ["y"]),
    ]
    check(capfd, model_of(nodes, quantizers(dtype, a=0.03)), steps=0)


@TYPES
def test_linear_resize_in_either_form(capfd, dtype):
    constants = quantizers(dtype, a=0.03) | {"factors": np.float32([1, 1, 1.7, 3])}
    spelled = [dequantize("a"), node("Resize", ["a_real", "", "factors"], ["r"], mode="linear")]
    oracle = model_of([*spelled, node("QuantizeLinear", ["r", *terms("a")], ["y"])], constants)
    check(capfd, oracle)
    plain = node("Resize", ["a", "", "factors"], ["y"], mode="linear")
    check(capfd, model_of([plain], constants), oracle)


def test_a_cast_of_bytes_is_left():
    nodes = [node("Cast", ["a"], ["y"], to=onnx.TensorProto.FLOAT)]
    model, feeds = model_of(nodes, quantizers(np.uint8, a=0.03)), {"x": gaussian(*SHAPE)}
    session = start(model, plugin_options())
    assert count_nodes(session, claimed=False) == {"Cast": 1}
    np.testing.assert_array_equal(session.run(None, feeds)[0], unfused(model, feeds))


def test_an_operator_that_is_left_keeps_its_quantizers():
    nodes = [dequantize("a"), node("Atan", ["a_real"], ["s"]), quantize("s", "y")]
    session = start(model_of(nodes, quantizers(np.uint8, a=0.03, y=0.01)), plugin_options())
    assert count_nodes(session, claimed=True) == {"QuantizeLinear": 1}


@pytest.mark.parametrize("keeps_sharing", ["0", "1"])
def test_weights_with_two_readers_and_a_float_input(keeps_sharing):
    nodes = [dequantize("w", axis=0), node("Conv", ["x", "w_real"], ["c"])]
    nodes += [node("Atan", ["c"], ["s"]), node("Conv", ["s", "w_real"], ["d"])]
    nodes += [node("Relu", ["d"], ["y"])]
    model = make_model(nodes, {"x": SHAPE}, weights((12, 12, 3, 3)))
    options, feeds = plugin_options(), {"x": gaussian(*SHAPE)}
    options.add_session_config_entry("session.disable_quant_qdq", keeps_sharing)
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    actual = start(model, options).run(None, feeds)[0]
    np.testing.assert_allclose(actual, unfused(model, feeds), atol=1e-4)
