"""What the tests of padless.torch share."""

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves

# Parts of the names of the operators that padless is there to replace.
REPLACED = ("conv", "pool", "upsample", "addmm", "_norm")


@pytest.fixture
def inference():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def compiled(model, **options):
    return torch.compile(model, backend="padless", options=options)


def network():
    layers = [nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(True), nn.MaxPool2d(2)]
    layers += [nn.Conv2d(32, 32, 3, 2, 1), nn.ReLU(), nn.Conv2d(32, 8, 1), nn.AdaptiveAvgPool2d(1)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(8, 4)).eval()


def operators(function, *inputs):
    """The names of PyTorch's own operators that a call runs."""
    with torch.profiler.profile() as profile:
        function(*inputs)
    return {event.name[6:] for event in profile.events() if event.name.startswith("aten::")}


def left_to_pytorch(function, *inputs):
    return {name for name in operators(function, *inputs) if any(k in name for k in REPLACED)}


def layout(x):
    """An axis of one element has no stride that matters."""
    return x.shape, [step for size, step in zip(x.shape, x.stride(), strict=True) if size > 1]


def assert_alike(actual, expected, tolerance=1e-4):
    """In values, in strides, and in which of the tensors share memory."""
    actual, expected = tree_leaves(actual), tree_leaves(expected)
    for a, e in zip(actual, expected, strict=True):
        if not torch.is_tensor(e):
            assert a == e
            continue
        largest = float(e.double().nan_to_num(0, 0, 0).abs().max()) if e.numel() else 0
        torch.testing.assert_close(a, e, rtol=0, atol=tolerance * largest, equal_nan=True)
        assert e.numel() == 0 or layout(a) == layout(e)
    assert sharing(actual) == sharing(expected)


def sharing(values):
    storages = [x.untyped_storage()._cdata for x in values if torch.is_tensor(x)]
    return [storages.index(storage) for storage in storages]
