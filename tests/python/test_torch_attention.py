"""Attention, computed weights and truth values in the back end."""

import pytest
import torch
import torch.nn.functional as F
from torch_checks import assert_alike, compiled, inference, operators  # noqa: F401

pytestmark = pytest.mark.usefixtures("inference")


def check(function, *inputs, replaces):
    fast = compiled(function, claim="all")
    assert_alike(fast(*inputs), function(*inputs))
    assert not [name for name in operators(fast, *inputs) if replaces in name]


@pytest.mark.parametrize("mask", ["none", "truths", "floats"])
@pytest.mark.parametrize("options", [{}, {"scale": 0.3}, {"enable_gqa": True}], ids=str)
def test_attention_gives_zeros_to_a_query_that_is_masked_throughout(mask, options):
    allowed = torch.rand(2, 1, 30, 21) < 0.5
    allowed[:, :, 3] = False
    masks = {"none": None, "truths": allowed, "floats": allowed.float().log()}
    keys, values = torch.randn(2, 2, 2 if "enable_gqa" in options else 4, 21, 8)

    def attend(*inputs):
        return F.scaled_dot_product_attention(*inputs, **options)

    check(attend, torch.randn(2, 4, 30, 8), keys, values, masks[mask], replaces="attention")


def test_causal_attention_is_left():
    def attend(x):
        return F.scaled_dot_product_attention(x, x, x, is_causal=True)

    x = torch.randn(1, 2, 9, 8)
    assert_alike(compiled(attend)(x), attend(x))


@pytest.mark.parametrize("convolve", [F.conv2d, F.conv_transpose2d])
def test_each_image_may_have_weights_of_its_own(convolve):
    weights, bias = torch.nn.Parameter(torch.randn(6, 6, 3, 3)), torch.nn.Parameter(torch.randn(12))

    def modulated(x, style):
        styled = (weights * style[:, None, :, None, None]).flatten(0, 1)
        return convolve(x.reshape(1, 12, 9, 9), styled, bias, stride=2, groups=2)

    check(modulated, torch.randn(2, 6, 9, 9), torch.randn(2, 6), replaces="conv")


def test_truth_values_cross_the_edges():
    def choose(x, y, mask):
        is_larger = x > y
        return torch.where(is_larger, x.sin(), 0.5).masked_fill(mask, -1), is_larger, x != x

    x = torch.randn(3, 40)
    x[1, 5] = torch.nan
    check(choose, x, torch.randn(40), torch.rand(3, 1) < 0.5, replaces="where")
