"""Which neighbours of a convolution are taken with it, and the plugin's behaviour at run time."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime as ort
import pytest
from graphs import assert_close, compare, gaussian, make_model, node
from sessions import PROVIDER, count_nodes, open_session

SHAPE = [1, 16, 12, 10]
WEIGHTS = {"w": gaussian(16, 16, 3, 3, seed=1) / 12, "b": gaussian(16, seed=2)}


def conv(x, y, pads=1):
    return node("Conv", [x, "w", "b"], [y], pads=[pads] * 4)


def claimed(nodes, constants=None, outputs=("y",), shape=SHAPE, opset=20):
    model = make_model(nodes, {"x": shape}, WEIGHTS | (constants or {}), outputs, opset)
    return compare(model, {"x": gaussian(*SHAPE)})


def pads(*spatial):
    return np.array([0, 0, *spatial[:2], 0, 0, *spatial[2:]])


@pytest.mark.parametrize(
    "tail",
    [
        [node("Relu", ["c"], ["y"])],
        [node("Clip", ["c", "low", "high"], ["y"])],
        [node("Clip", ["c", "", "high"], ["y"])],
        [node("LeakyRelu", ["c"], ["y"], alpha=0.2)],
        [node("Sigmoid", ["c"], ["y"])],
        [node("Gelu", ["c"], ["y"])],
        [node("HardSwish", ["c"], ["y"])],
        [node("Sigmoid", ["c"], ["s"]), node("Mul", ["s", "c"], ["y"])],
    ],
    ids=lambda tail: "-".join(n.op_type for n in tail),
)
def test_fuses_activations(tail):
    model = make_model(
        [conv("x", "c"), *tail],
        {"x": SHAPE},
        WEIGHTS | {"low": np.float32(-0.5), "high": np.float32(1)},
        opset=20,
    )
    assert compare(model, {"x": gaussian(*SHAPE)})["Conv"] == 1
    assert set(
        count_nodes(open_session(model, 1, use_plugin=True, claim="all"), claimed=False)
    ) <= {"Transpose"}


def test_takes_an_activation_whose_input_is_needed():
    assert "Relu" in claimed([conv("x", "c"), node("Relu", ["c"], ["y"])], outputs=("y", "c"))


@pytest.mark.parametrize("shape", [SHAPE, ["batch", *SHAPE[1:]]])
def test_fuses_a_residual_once(shape):
    nodes = [
        conv("x", "a"),
        conv("a", "c"),
        node("Conv", ["a", "w"], ["d"], pads=[1] * 4),
        node("Add", ["c", "d"], ["s"]),
        node("Relu", ["s"], ["r"]),
        conv("r", "y"),
    ]
    ran = claimed(nodes, shape=shape)
    assert (ran["Conv"], ran["Add"], ran["Relu"]) == (4, 1, 1)


def test_takes_an_add_that_broadcasts():
    nodes = [
        conv("x", "a"),
        node("GlobalMaxPool", ["a"], ["g"]),
        conv("g", "c"),
        node("Add", ["c", "a"], ["y"]),
    ]
    ran = claimed(nodes)
    assert (ran["Conv"], ran["GlobalMaxPool"], ran["Add"]) == (2, 1, 1)


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap", "constant"])
@pytest.mark.parametrize(
    "first", [conv("x", "a"), node("Atan", ["x"], ["a"])], ids=["conv", "foreign"]
)
def test_fuses_a_pad(mode, first):
    nodes = [first, node("Pad", ["a", "pads", "value"], ["p"], mode=mode), conv("p", "y", pads=0)]
    assert claimed(nodes, {"pads": pads(1, 2, 0, 3), "value": np.float32(1.5)})["Pad"] == 1


@pytest.mark.parametrize("amounts, own", [((1, 1, 1, 1), 1), ((1, -1, 1, 1), 0)])
def test_takes_a_pad_that_is_not_the_whole_border(amounts, own):
    nodes = [node("Pad", ["x", "pads"], ["p"], mode="edge"), conv("p", "y", pads=own)]
    ran = claimed(nodes, {"pads": pads(*amounts)})
    assert (ran["Conv"], ran["Pad"]) == (1, 1)


@pytest.mark.parametrize(
    "op, mode",
    [
        ("MaxPool", "constant"),
        ("MaxPool", "reflect"),
        ("AveragePool", "constant"),
        ("AveragePool", "edge"),
    ],
)
def test_a_zero_pad_is_not_a_max_pools_padding(op, mode):
    # The pads exceed the kernel, or ONNX Runtime would fold them into the pool itself.
    nodes = [
        node("Pad", ["x", "pads"], ["p"], mode=mode),
        node(op, ["p"], ["y"], kernel_shape=[2, 2]),
    ]
    model = make_model(nodes, {"x": SHAPE}, {"pads": pads(2, 2, 2, 2)})
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    feeds = {"x": -np.abs(gaussian(*SHAPE))}
    expected = ort.InferenceSession(model, options).run(None, feeds)
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.add_provider_for_devices(
        [d for d in ort.get_ep_devices() if d.ep_name == PROVIDER], {"claim": "all"}
    )
    ours = ort.InferenceSession(model, options)
    assert_close(ours.run(None, feeds), expected)
    ran = count_nodes(ours, claimed=True)
    assert (ran[op], ran["Pad"]) == (1, 1)


@pytest.mark.parametrize(
    "scale, attributes",
    [
        (2, {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}),
        (3, {}),
        (2, {"nearest_mode": "floor"}),
        (2, {"mode": "linear"}),
        (1.5, {}),
    ],
)
def test_takes_a_resize_whether_or_not_it_repeats_samples(scale, attributes):
    nodes = [
        node("Resize", ["x", "", "scales"], ["r"], **attributes),
        node("Pad", ["r", "pads"], ["p"], mode="reflect"),
        conv("p", "y", pads=0),
    ]
    ran = claimed(nodes, {"scales": np.float32([1, 1, scale, scale]), "pads": pads(1, 1, 1, 1)})
    assert (ran["Conv"], ran["Pad"], ran["Resize"]) == (1, 1, 1)


def test_shapes_change_between_concurrent_calls():
    nodes = [
        conv("x", "c"),
        node("Relu", ["c"], ["r"]),
        node("MaxPool", ["r"], ["y"], kernel_shape=[2, 2], strides=[2, 2]),
    ]
    model = make_model(nodes, {"x": ["n", 16, "h", "w"]}, WEIGHTS)
    ours, plain = (open_session(model, 2, use_plugin, "all") for use_plugin in (True, False))
    assert {"Conv", "Relu", "MaxPool"} <= set(count_nodes(ours, claimed=True))
    feeds = [{"x": gaussian(i % 3, 16, 1 + i, 60 - i, seed=i)} for i in range(48)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda feed: ours.run(None, feed), feeds))
    for feed, answer in zip(feeds, answers, strict=True):
        assert_close(answer, plain.run(None, feed))


def test_a_wrong_input_gets_a_clear_error():
    model = make_model([conv("x", "y")], {"x": [1, None, 8, 8]}, WEIGHTS)
    with pytest.raises(Exception, match="input has 5 channels"):
        open_session(model, 1, use_plugin=True, claim="all").run(None, {"x": gaussian(1, 5, 8, 8)})


def test_the_threads_option():
    def session(threads):
        options = ort.SessionOptions()
        devices = [d for d in ort.get_ep_devices() if d.ep_name == PROVIDER]
        options.add_provider_for_devices(devices, {"threads": threads, "claim": "all"})
        return ort.InferenceSession(
            make_model([conv("x", "y")], {"x": SHAPE}, WEIGHTS), options, enable_fallback=False
        )

    feeds = {"x": gaussian(*SHAPE)}
    np.testing.assert_array_equal(session("1").run(None, feeds), session("7").run(None, feeds))
    with pytest.raises(Exception, match='threads is "many"'):
        session("many")
