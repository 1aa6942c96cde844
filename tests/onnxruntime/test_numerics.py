"""Inputs on which a faster way to compute could give a wrong answer."""

import numpy as np
import pytest
from graphs import compare, gaussian, make_model, node
from sessions import open_session

MAP = [1, 32, 28, 28]
SAME = {"pads": [1] * 4}


def run(model, x, use_plugin=True):
    return open_session(model, 2, use_plugin, claim="all").run(None, {"x": x})[0]


def test_the_root_of_a_local_sum_of_squares():
    x = np.maximum(gaussian(*MAP), 0)
    x[..., 15:] = 0
    nodes = [
        node("Mul", ["x", "x"], ["s"]),
        node("Conv", ["s", "w"], ["c"], **SAME),
        node("Sqrt", ["c"], ["y"]),
    ]
    compare(make_model(nodes, {"x": MAP}, {"w": abs(gaussian(32, 32, 3, 3))}), {"x": x})


def test_a_mask_stays_whole():
    x = (gaussian(*MAP) > 0).astype(np.float32)
    ones = np.ones((32, 32, 3, 3), np.float32)
    model = make_model([node("Conv", ["x", "w"], ["y"], **SAME)], {"x": MAP}, {"w": ones})
    np.testing.assert_array_equal(run(model, x), run(model, x, use_plugin=False))


@pytest.mark.parametrize("fill", [-9999, 1e9, 9.97e36])
def test_a_no_data_value_stays_in_its_windows(fill):
    x = gaussian(*MAP)
    x[0, :, 10, 10] = fill
    w = gaussian(32, 32, 3, 3, seed=1) / 17
    model = make_model([node("Conv", ["x", "w"], ["y"], **SAME)], {"x": MAP}, {"w": w})
    difference = run(model, x) - run(model, x, use_plugin=False)
    difference[..., 9:12, 9:12] = 0
    assert np.abs(difference).max() < 1e-4


def test_a_spelled_out_layer_norm_of_a_blank_image_is_zero():
    nodes = [
        node("ReduceMean", ["x"], ["mean"], axes=[1]),
        node("Sub", ["x", "mean"], ["d"]),
        node("Mul", ["d", "d"], ["squares"]),
        node("ReduceMean", ["squares"], ["variance"], axes=[1]),
        node("Add", ["variance", "epsilon"], ["v"]),
        node("Sqrt", ["v"], ["deviation"]),
        node("Div", ["d", "deviation"], ["y"]),
    ]
    shape = [1, 57, 5, 5]
    model = make_model(nodes, {"x": shape}, {"epsilon": np.float32(1e-6)}, opset=17)
    assert not run(model, np.full(shape, 1234.567, np.float32)).any()


@pytest.mark.parametrize(
    "first",
    [
        node("Conv", ["x", "w"], ["a"], strides=[5]),
        node("ConvTranspose", ["x", "w"], ["a"], pads=[9, 9]),
        node("MaxPool", ["x"], ["a"], kernel_shape=[10]),
    ],
    ids=lambda first: first.op_type,
)
def test_an_input_that_is_too_short_is_an_error(first):
    nodes = [first, node("GlobalAveragePool", ["a"], ["y"])]
    if first.op_type != "MaxPool":
        nodes[1] = node("ReduceMean", ["a"], ["y"], axes=[2])
    model = make_model(nodes, {"x": [1, 1, "t"]}, {"w": gaussian(1, 1, 10)}, opset=17)
    compare(model, {"x": gaussian(1, 1, 10)})
    with pytest.raises(Exception, match="Invalid input shape|<= 0"):
        run(model, gaussian(1, 1, 9), use_plugin=False)
    with pytest.raises(Exception, match="too short"):
        run(model, gaussian(1, 1, 9))


def test_a_dynamic_zero_point_does_not_swamp_the_sums():
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"]),
        node("ConvInteger", ["q", "w", "zero"], ["sums"]),
        node("Cast", ["sums"], ["y"], to=1),
    ]
    x = np.zeros((1, 1001, 3, 4), np.float32)
    x[0, 0, 0, 0], x[0, 1, 1, 1] = -1, 0.004
    model = make_model(nodes, {"x": x.shape}, {"w": np.full((2, 1001, 3, 3), 127, np.uint8)})
    np.testing.assert_array_equal(run(model, x), run(model, x, use_plugin=False))
