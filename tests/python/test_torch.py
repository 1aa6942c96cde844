"""padless.torch against eager PyTorch."""

import pickle

import pytest
import torch
import torchvision
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx

import padless.torch

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def torch_operators(model, x):
    """The names of PyTorch's own convolutions, pools and norms that a call runs."""
    with torch.profiler.profile() as profile:
        model(x)
    names = {event.name for event in profile.events()}
    return {name for name in names if any(k in name for k in ("conv", "pool", "pad", "instance"))}


def check(model, x):
    converted = padless.torch.convert(model)
    with torch.inference_mode():
        expected, actual = model.eval()(x), converted(x)
        torch.testing.assert_close(actual, expected, rtol=0, atol=1e-4 * expected.abs().max())
        return torch_operators(converted, x)


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_small", "squeezenet1_1", "googlenet"])
def test_torchvision_models(name):
    model = torchvision.models.get_model(name, **({"init_weights": False} if "goo" in name else {}))
    assert check(model, torch.randn(2, 3, 96, 80)) == set()


@pytest.mark.parametrize("mode", ["zeros", "reflect", "replicate", "circular"])
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("padding", ["same", (1, 0, 2)])
def test_padding_modes(mode, rank, padding):
    padding = padding if padding == "same" else padding[:rank]
    conv = getattr(nn, f"Conv{rank}d")(6, 4, (4, 3, 2)[:rank], 1, padding, 1, 2, padding_mode=mode)
    assert check(conv, torch.randn(2, 6, *(9, 8, 7)[:rank])) == set()


@pytest.mark.parametrize(
    ("module", "is_taken"),
    [
        (nn.ConvTranspose2d(6, 4, 3, 2, 1, output_padding=1, groups=2), True),
        (nn.MaxPool2d(3, 2, 1, dilation=(1, 2), ceil_mode=True), True),
        (nn.AvgPool2d(3, 2, 1, ceil_mode=True), True),
        (nn.AvgPool2d((2, 3), padding=1, count_include_pad=False), True),
        (nn.AdaptiveAvgPool2d(4), True),
        (nn.AdaptiveMaxPool2d((3, 5)), True),
        (nn.ReflectionPad2d((1, 2, 3, 0)), True),
        (nn.InstanceNorm2d(6, affine=True), True),
        (nn.InstanceNorm2d(6, track_running_stats=True), False),
        (nn.AvgPool2d(2, divisor_override=3), False),
        (nn.AdaptiveAvgPool2d((None, 2)), False),
        (nn.utils.parametrizations.weight_norm(nn.Conv2d(6, 4, 3)), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_it_cannot_run_stays(module, is_taken):
    for parameter in module.parameters():
        nn.init.normal_(parameter)
    assert (check(module, torch.randn(2, 6, 10, 11)) == set()) == is_taken


def test_pytorch_runs_other_types_shapes_and_gradients():
    conv, x = nn.Conv2d(3, 4, 3), torch.randn(1, 3, 8, 8)
    assert check(conv, x[0])
    converted = padless.torch.convert(conv)
    converted(x.requires_grad_()).sum().backward()
    assert x.grad.abs().sum() > 0
    with pytest.raises(RuntimeError, match="to have 3 channels"):
        converted(torch.randn(1, 5, 8, 8))
    assert check(conv.double(), x.detach().double())


def test_the_copy_follows_its_weights_and_can_be_pickled():
    conv, other, x = nn.Conv2d(3, 4, 3), nn.Conv2d(3, 4, 3), torch.randn(1, 3, 8, 8)
    converted = padless.torch.convert(conv)
    assert type(conv) is nn.Conv2d and conv.training
    assert converted(x).is_contiguous(memory_format=torch.channels_last)
    converted.load_state_dict(other.state_dict())
    for model in (converted, pickle.loads(pickle.dumps(converted))):
        torch.testing.assert_close(model(x), other(x))


def test_later_edits_of_options_and_weights_count():
    conv, x = nn.Conv2d(3, 4, 3, padding=1), torch.randn(1, 3, 8, 8)
    conv.padding = conv.dilation = (2, 2)
    assert check(conv, x) == set()
    converted = padless.torch.convert(conv)
    for stride in (1, 1, 1, 2):
        for _ in range(2):  # The second may get the address of the last that was packed.
            converted.weight = nn.Parameter(torch.randn(4, 3, 3, 3), requires_grad=False)
        converted.stride = (stride, stride)
        torch.testing.assert_close(converted(x), nn.Conv2d.forward(converted, x))


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_tracers_transforms_and_hooks_see_pytorchs_operators():
    conv, (x, other) = nn.Conv2d(3, 4, 3), torch.randn(2, 1, 3, 8, 8)
    converted = padless.torch.convert(conv)
    torch.testing.assert_close(make_fx(converted)(x)(other), conv(other))
    torch.testing.assert_close(torch.vmap(converted)(x[None])[0], conv(x))
    torch.testing.assert_close(*(torch.func.jvp(m, (x,), (other,)) for m in (converted, conv)))
    assert check(nn.utils.weight_norm(conv), x)
    with pytest.raises(ValueError, match="num_features"):
        padless.torch.convert(nn.InstanceNorm2d(4, affine=True))(x[:, :1])


def test_the_bits_do_not_depend_on_pytorchs_threads():
    converted, x = padless.torch.convert(nn.Conv2d(16, 32, 3)), torch.randn(2, 16, 64, 64)
    results = []
    for count in (1, 3):
        torch.set_num_threads(count)
        results.append(converted(x))
    assert padless.torch._GOMP_PARALLEL is not None
    assert torch.equal(*results)
