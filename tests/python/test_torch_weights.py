"""The PyTorch back end notices each change of a weight, and does no work for others."""

import ctypes
import gc

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_checks import (
    assert_alike,
    compiled,
    inference,  # noqa: F401
    left_to_pytorch,
    network,
)

import padless.torch
from padless.torch import _kernel

pytestmark = [
    pytest.mark.usefixtures("inference"),
    pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning"),
]


def _through_an_optimizer(conv):
    optimizer = torch.optim.AdamW(conv.parameters(), lr=0.1, fused=True)
    conv.weight.grad = torch.randn_like(conv.weight)
    return optimizer.step


def _through_an_earlier(make_view):
    def prepare(conv):
        view = make_view(conv.weight.requires_grad_(False))
        return lambda: np.add(view, 0.1, out=view)

    return prepare


def _through_an_earlier_capsule(conv):
    view = torch.from_dlpack(torch.utils.dlpack.to_dlpack(conv.weight))
    return lambda: view.add_(0.1)


def _through_foreign_memory(conv):
    array = np.ones(conv.weight.shape, np.float32)
    conv.weight.data = torch.from_numpy(array)
    return lambda: np.add(array, 1, out=array)


def _through_shared_memory(conv):
    conv.share_memory()
    return lambda: conv.weight.data.add_(0.1)


def _by_swapping_storages(conv):
    others = [torch.randn_like(conv.weight)]

    def swap():
        others.append(conv.weight.data)
        conv.weight.data = others.pop(0)

    return swap


def _by_moving_within_a_storage(conv):
    flat, places = torch.randn(9, *conv.weight.shape), iter(range(9))
    return lambda: setattr(conv.weight, "data", flat[next(places)])


def _and_marked_by_another_trace(conv):
    other = compiled(lambda x: conv(x) + 1)
    return lambda: (conv.weight.data.add_(0.1), other(torch.randn(1, 3, 5, 5)))


def _through_an_earlier_address(conv):
    address = conv.weight.data_ptr()
    weights = (ctypes.c_float * conv.weight.numel()).from_address(address)
    return lambda: np.ctypeslib.as_array(weights).__iadd__(0.1)


WRITES = {
    "in_place": lambda conv: lambda: conv.weight.add_(0.1),
    "data": lambda conv: lambda: conv.bias.data.add_(0.1),
    "numpy": lambda conv: lambda: conv.weight.detach().numpy().__iadd__(0.1),
    "one_element": lambda conv: lambda: conv.weight.data[-1, -1, -1, -1].add_(1),
    "replaced": lambda conv: lambda: setattr(conv, "weight", nn.Parameter(conv.weight + 1)),
    "transposed": lambda conv: lambda: setattr(conv.weight, "data", conv.weight.data.mT),
    "loaded": lambda conv: lambda: conv.load_state_dict(nn.Conv2d(3, 4, 3).state_dict()),
    "optimizer": _through_an_optimizer,
    "earlier_numpy": _through_an_earlier(lambda weight: weight.numpy()),
    "earlier_dlpack": _through_an_earlier(lambda w: torch.from_dlpack(w.__dlpack__()).numpy()),
    "earlier_capsule": _through_an_earlier_capsule,
    "earlier_address": _through_an_earlier_address,
    "foreign": _through_foreign_memory,
    "shared": _through_shared_memory,
    "swapped": _by_swapping_storages,
    "moved": _by_moving_within_a_storage,
    "marked_again": _and_marked_by_another_trace,
}


@pytest.mark.parametrize("freezing", [False, True])
@pytest.mark.parametrize("how", WRITES)
def test_a_changed_weight_is_never_missed(how, freezing):
    conv, x = nn.Conv2d(3, 4, 3), torch.randn(1, 3, 8, 8)
    write = WRITES[how](conv)
    # With that setting of Inductor's, Dynamo puts the weights into the graph.
    with torch._inductor.config.patch(freezing=freezing):
        fast = compiled(nn.Sequential(conv, nn.Flatten()))
        for _ in range(4):
            fast(x)
            fast(x)
            write()
            assert_alike(fast(x), F.conv2d(x, conv.weight + 0, conv.bias + 0).flatten(1))
        assert left_to_pytorch(fast, x) == set()


def test_buffers_attributes_and_weights_in_inference_mode_are_watched():
    with torch.inference_mode():
        model, x = network(), torch.randn(1, 3, 8, 8)
        model.scale = torch.ones(4)
        fast = compiled(lambda x: model(x) * model.scale)
        for tensor in (model[1].running_mean, model.scale, model[4].weight):
            fast(x)
            tensor.sub_(0.5)
            assert_alike(fast(x), model(x) * model.scale)


def test_unchanged_weights_are_neither_read_nor_packed_again(monkeypatch):
    model, x = network(), torch.randn(1, 3, 8, 8)
    fast = compiled(model)
    fast(x)
    monkeypatch.setattr(_kernel.Kernel, "_build", None)
    model[0].weight.data.mul_(1)
    fast(x)
    monkeypatch.setattr(padless._core, "digest", None)
    assert left_to_pytorch(fast, x) == set()


def test_weights_that_change_in_every_call_go_to_pytorch():
    fast, x = compiled(lambda x, w: F.conv2d(x, w)), torch.randn(1, 3, 8, 8)
    for _ in range(8):
        w = torch.randn(4, 3, 3, 3)
        assert_alike(fast(x, w), F.conv2d(x, w))
    assert left_to_pytorch(fast, x, w + 1)
    assert left_to_pytorch(fast, x, w) == set()


def test_one_trace_serves_several_models_and_frees_each():
    # Holding the builds of earlier tests keeps them from being freed during this one.
    before, models, x = set(_kernel._builds), [network() for _ in range(3)], torch.randn(1, 3, 8, 8)
    fast = compiled(lambda model, x: model(x))
    for model in models * 2:
        assert_alike(fast(model, x), model(x))
    assert len(_kernel._builds) == len(before) + 3
    del model, models[1:]
    gc.collect()
    assert len(_kernel._builds) == len(before) + 1
