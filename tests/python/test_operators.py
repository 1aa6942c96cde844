"""The installed package's operators, graphs and planner, against NumPy."""

import ast
import multiprocessing
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import padless


def whole(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).integers(-9, 10, shape).astype(dtype)


X, W, B = whole(2, 9, 10, 5), whole(7, 3, 3, 5), whole(7)
MODES = {"constant", "reflect", "symmetric", "edge", "wrap"}


def windows(x, mode="constant"):
    return sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], mode), (3, 3), (1, 2))


def convolved(x=X, w=W, mode="constant"):
    return np.einsum("nyxchw,ohwc->nyxo", windows(x, mode), w)


def same_conv(x=X, w=W, **options):
    return padless.conv(x, w, weight_layout="OHWI", padding="same", algorithm="direct", **options)


@pytest.mark.parametrize("border", sorted(MODES))
def test_borders(border):
    np.testing.assert_array_equal(same_conv(border=border), convolved(mode=border))
    pads = [(0, 0), (3, 1), (0, 12), (2, 2)]
    np.testing.assert_array_equal(padless.pad(X, pads, border=border), np.pad(X, pads, border))


def test_an_operator_takes_any_size_and_a_residual():
    options = {"padding": [1, (1, 1)], "strides": 2, "activation": ("clamp", -20, 30)}
    conv = padless.make_conv(W.transpose(0, 3, 1, 2), B, weight_layout="OIHW", **options)
    for x in (X, X[:1, :4]):
        sums = convolved(x)[:, ::2, ::2] + B
        np.testing.assert_array_equal(conv(x, residual=sums), np.clip(2 * sums, -20, 30))
    assert conv.packed_bytes >= W.nbytes
    assert conv.isa in conv.describe(X.shape)


def test_transposed_convolution_is_the_adjoint():
    y = whole(2, 5, 5, 7)
    back = padless.conv_transpose(
        y, W.transpose(0, 3, 1, 2), weight_layout="IOHW", strides=2, padding=1, output_size=(9, 10)
    )
    assert np.vdot(back, X) == pytest.approx(np.vdot(y, convolved()[:, ::2, ::2]))


def test_quantized_convolution():
    quantization = {
        "input": {"dtype": np.int8, "zero_point": 2},
        "output": {"dtype": "int32"},
        "weight_scales": 1,
        "weight_zero_points": np.full(7, 9),
    }
    sums = same_conv(X.astype(np.int8), (W + 9).astype(np.uint8), quantization=quantization)
    np.testing.assert_array_equal(sums, convolved(X - 2).astype(np.int32), strict=True)


def test_pools_and_resizing():
    most = padless.pool(X.astype(np.int8), kernel=(3, 3), padding="same", border="edge")
    np.testing.assert_array_equal(most, windows(X, "edge").max((4, 5)).astype(np.int8), strict=True)
    mean = padless.make_pool(kind="average", global_pool=True)(X)
    np.testing.assert_allclose(mean, X.mean((1, 2), keepdims=True), atol=1e-6)
    np.testing.assert_array_equal(padless.resize(X, scales=2), X.repeat(2, 1).repeat(2, 2))
    line = padless.make_resize(mode="linear", coordinates="align_corners")
    assert line(np.float32([[[0], [8]]]), output_size=5).ravel().tolist() == [0, 2, 4, 6, 8]


@pytest.mark.parametrize(
    ("dtype", "value"), [("float16", 1.5), ("int64", 2**62 + 1), ("bool", True), ("complex64", 2j)]
)
def test_pad_keeps_any_type(dtype, value):
    x = whole(3, 4, dtype=dtype)
    expected = np.pad(x, 1, constant_values=value)
    np.testing.assert_array_equal(padless.pad(x, [1, 1], value=value), expected, strict=True)
    swapped = x.astype(x.dtype.newbyteorder())
    pad = padless.make_pad([1, 1], dtype=swapped.dtype, value=value)
    np.testing.assert_array_equal(pad(swapped), expected)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "x",
    [
        X[:, ::-1],
        X[..., ::-1],
        np.asfortranarray(X),
        X.astype(">f4"),
        unaligned(X),
        np.broadcast_to(X[:1, :1], X.shape),
        X[:0],
    ],
)
def test_any_memory_layout_will_do(x):
    np.testing.assert_array_equal(same_conv(x, W[::-1]), convolved(x, W[::-1]))


@pytest.mark.parametrize("wrap", [lambda x: x, OnlyDLPack])
def test_inputs_are_copied_only_where_their_strides_demand_it(wrap):
    def bytes_copied(x):
        tracemalloc.start()
        result = padless.pool(wrap(x), global_pool=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        np.testing.assert_array_equal(result, x.max((1, 2), keepdims=True))
        return peak

    x = whole(1, 200, 200, 16)[:, 3:, ::2, 4:12]
    assert bytes_copied(x) < x.nbytes / 10
    assert bytes_copied(x[..., ::2]) >= x.nbytes / 2


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"x": X[..., :4]}, ValueError, "input has 4 channels"),
        ({"x": X.astype(float)}, ValueError, "float64"),
        ({"x": "text"}, TypeError, "must be numeric"),
        ({"x": None}, TypeError, "NoneType"),
        ({"strides": 0}, ValueError, "stride is 0"),
        ({"strides": 1.5}, TypeError, "strides is 1.5"),
        ({"dilations": 2**30}, NotImplementedError, "dilation"),
        ({"border": "mirror"}, ValueError, "border is 'mirror'; it must be one of"),
        ({"activation": "leaky_relu"}, TypeError, "slope"),
        ({"stride": 2}, TypeError, "no option 'stride'"),
        ({"quantization": {"input": 3}}, TypeError, "input is 3"),
    ],
)
def test_errors_name_their_cause(options, error, words):
    with pytest.raises(error, match=words):
        same_conv(**options)


def test_a_graph_fuses_and_takes_any_size():
    builder = padless.GraphBuilder()
    x = builder.input(4)
    y = builder.conv(x, W, B, weight_layout="OHWI", padding="same", algorithm="direct")
    y = builder.activate(builder.binary("subtract", y, builder.scalar(3)), "relu")
    builder.output(builder.reshape(y, [builder.size_of(x, 0), -1]))
    builder.output(builder.reduce("max", x, [1, 2]))
    graph = builder.build()
    for x in (X, X[:1, 2:, ::2]):
        flat, most = graph(x, threads=2)
        np.testing.assert_array_equal(flat, np.maximum(convolved(x) + B - 3, 0).reshape(len(x), -1))
        np.testing.assert_array_equal(most, x.max((1, 2), keepdims=True))
    assert "folded: subtract" in graph.describe([X.shape])
    with pytest.raises(ValueError, match="Softmax"):
        builder.softmax(builder.input(2), 5)


def test_the_planner():
    (axis,) = padless.plan_axes(8, 3, strides=2, padding="same")
    assert (axis.output_size, axis.pads) == (4, (0, 1))
    assert [(run.count, run.taps[0].count) for run in axis.runs] == [(3, 3), (1, 2)]


def test_other_threads_run_during_a_call():
    conv = padless.make_conv(whole(64, 5, 5, 64), weight_layout="OHWI", algorithm="direct")
    x, span, ticks = whole(1, 256, 256, 64), [], []

    def call():
        span.append(time.perf_counter())
        conv(x, threads=1)
        span.append(time.perf_counter())

    worker = threading.Thread(target=call)
    worker.start()
    while worker.is_alive():
        ticks.append(time.perf_counter())
        time.sleep(0.001)
    third = (span[1] - span[0]) / 3
    assert any(span[0] + third < tick < span[1] - third for tick in ticks)


def threaded_sum(_=None):
    return same_conv(whole(2, 99, 99, 5), threads=2).sum()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_child_processes_start_threads_of_their_own(method):
    expected = threaded_sum()
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(threaded_sum, range(2)).get(60) == [expected] * 2


def test_the_stub_has_every_function_and_each_has_a_docstring():
    stub = ast.parse(Path(padless.__file__).with_name("_core.pyi").read_text())
    owners = [(padless._core, stub)]
    for node in stub.body:
        if isinstance(node, ast.ClassDef) and node.name in ("Operator", "Graph", "GraphBuilder"):
            owners.append((getattr(padless, node.name), node))
    for owner, node in owners:
        declared = {item.name for item in node.body if hasattr(item, "name")}
        public = {name for name in dir(owner) if name[0] != "_"}
        assert public == {name for name in declared if name[0] != "_"}
        assert all(getattr(owner, name).__doc__ for name in public - {"ForeignThreads"})


def test_a_graph_takes_and_gives_float16():
    generator = np.random.default_rng(0)
    x = generator.integers(-99, 99, (1, 7, 3)).astype(np.float16)
    weights = generator.integers(-99, 99, (3, 5)).astype(np.float16)
    builder = padless.GraphBuilder(precision="f32")
    builder.output(builder.cast(builder.matmul(builder.input(3, "float16"), weights), "float16"))
    (y,) = builder.build()(x)
    assert y.dtype == np.float16
    np.testing.assert_array_equal(y, (x.astype(float) @ weights.astype(float)).astype(np.float16))
    with pytest.raises(ValueError, match="precision is 'fp8'"):
        padless.make_conv(weights[None], weight_layout="HWIO", precision="fp8")


def test_a_graph_refuses_a_pad_value_that_it_would_round():
    builder = padless.GraphBuilder()
    with pytest.raises(ValueError, match="a double must hold it"):
        builder.pad(builder.input(1, "int64"), [(1, 0)], value=2**62 + 1)
