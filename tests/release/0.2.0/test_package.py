"""Uses the Python package of release 0.2.0 as its manual shows, and checks the results."""

import numpy as np
import pytest

import padless
import padless.onnxruntime

X = np.float32([[[1, 2], [3, 4]]])  # Two pixels of two channels.
WEIGHTS = np.float32([[[1, 10], [100, 1000]]])


def holds(array, *values):
    return np.allclose(array.ravel(), values, atol=1e-4)


def test_operators():
    for algorithm in ("auto", "direct", "winograd"):
        conv = padless.make_conv(
            WEIGHTS, weight_layout="OHWI", algorithm=algorithm, activation="relu"
        )
        assert holds(conv(X, threads=1), 4321)
    assert conv.packed_bytes > 0 and conv.isa and conv.describe(X.shape)
    assert holds(
        padless.conv(X, WEIGHTS, weight_layout="OHWI", padding="same", border="reflect"), 4321, 2143
    )
    assert holds(padless.conv_transpose(X, WEIGHTS, weight_layout="OHWI"), 21, 2143, 4300)
    assert holds(padless.make_conv_transpose(WEIGHTS, weight_layout="OHWI")(X), 21, 2143, 4300)
    assert holds(padless.pool(X, kind="average", kernel=[2]), 2, 3)
    assert holds(padless.make_pool(kernel=[2])(X), 3, 4)
    assert holds(padless.pad(X, [0, 0, (1, 0)]), 0, 1, 2, 0, 3, 4)
    assert holds(padless.make_pad([0, (0, 1), 0], border="edge")(X), 1, 2, 3, 4, 3, 4)
    assert holds(padless.resize(X, mode="linear", output_size=[3]), 1, 2, 2, 3, 3, 4)
    assert holds(padless.make_resize(scales=2)(X), 1, 2, 1, 2, 3, 4, 3, 4)
    (axis,) = padless.plan_axes([7], [3], padding="same")
    assert (axis.output_size, axis.pads, axis.runs[0].taps[0].first_tap) == (7, (1, 1), 1)
    with pytest.raises(ValueError):
        padless.conv(X, WEIGHTS, weight_layout="OHWI", strides=0)


def test_graphs():
    b = padless.GraphBuilder()
    x = b.input(rank=3)
    pair = np.float32([1, 4])
    steps = {"dtype": "uint8", "scale": 3, "zero_point": 5}
    pixel = b.reshape(x, [1, -1, b.combine_sizes("add", b.size_of(x, 1), 2)])
    cases = [
        (b.conv(x, WEIGHTS, weight_layout="OHWI"), [4321]),
        (b.conv_transpose(x, WEIGHTS, weight_layout="OHWI"), [21, 2143, 4300]),
        (b.pool(b.pad(x, [0, 0, (1, 0)]), kernel=[2]), [0, 3, 4]),
        (b.resize(x, mode="linear", output_size=[3]), [1, 2, 2, 3, 3, 4]),
        (b.matmul(x, np.float32([[1], [10]])), [21, 43]),
        (b.dequantize(b.quantize(x, **steps), **steps), [0, 3, 3, 3]),
        (b.cast(x, "float16"), [1, 2, 3, 4]),
        (b.activate(b.binary("subtract", x, b.constant(pair)), "relu"), [0, 0, 2, 0]),
        (b.elu(b.binary("minimum", x, b.scalar(2)), 1), [1, 2, 2, 2]),
        (b.hard_sigmoid(x, 0.5, -0.75), [0, 0.25, 0.75, 1]),
        (b.reduce("mean", x, [1]), [2, 3]),
        (b.softmax(b.unary("log", x), 1), [1 / 4, 1 / 3, 3 / 4, 2 / 3]),
        (b.normalize(x, [2], 0), [-1, 1, -1, 1]),
        (b.group_norm(x, 2, 0), [-1, -1, 1, 1]),
        (b.batch_norm(x, pair, pair, 0), [0, -1, 2, 0]),
        (b.transpose(x, [0, 2, 1]), [1, 3, 2, 4]),
        (b.to_channels_first(b.slice(b.to_channels_last(x), 1, 1, 2)), [2, 4]),
        (b.concat([x, b.split(x, 2, [1, 1])[1]], -1), [1, 2, 2, 3, 4, 4]),
        (b.shuffle_channels(pixel, 2), [1, 3, 2, 4]),
        (b.depth_to_space(pixel, 2, "channel_major"), [1, 3, 2, 4]),
    ]
    for value, _ in cases:
        b.output(value)
    graph = b.build()
    assert graph.describe([X.shape])
    for result, (_, values) in zip(graph(X), cases, strict=True):
        assert holds(result, *values)


def test_onnxruntime():
    parser = pytest.importorskip("onnx.parser")
    model = parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        net (float[1, 2, 2] x) => (float[1, 2, 2] y) { y = Add(x, x) }""")
    session = padless.onnxruntime.session(model.SerializeToString(), claim="all", precision="f32")
    assert (
        session.get_providers()[:1]
        == padless.onnxruntime.get_ep_names()
        == [padless.onnxruntime.get_ep_name()]
    )
    assert holds(session.run(None, {"x": X})[0], 2, 4, 6, 8)
    assert padless.onnxruntime.get_library_path()


def test_pytorch():
    torch = pytest.importorskip("torch")
    import padless.torch

    model = torch.nn.Sequential(
        torch.nn.Conv1d(2, 3, 2, padding=1, padding_mode="reflect"), torch.nn.MaxPool1d(2)
    )
    fast = padless.torch.convert(model)
    with torch.inference_mode():
        torch.testing.assert_close(fast(torch.from_numpy(X)), model(torch.from_numpy(X)))
