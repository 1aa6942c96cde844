"""The torch.compile back end and padless.torch.convert, against eager PyTorch."""

import copy
import inspect
import itertools
import logging
import pickle
import subprocess
import sys
import threading
import types

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch_checks import (
    assert_alike,
    compiled,
    inference,  # noqa: F401
    left_to_pytorch,
    network,
    operators,
)

import padless.torch
from padless.torch import _kernel

pytestmark = [
    pytest.mark.usefixtures("inference"),
    pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning"),
]


def check(model, *inputs, **options):
    """Returns what was left to PyTorch."""
    fast = compiled(model.eval() if isinstance(model, nn.Module) else model, **options)
    assert_alike(fast(*(x.clone() for x in inputs)), model(*(x.clone() for x in inputs)))
    return left_to_pytorch(fast, *inputs)


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


# ---- What it takes


def test_it_needs_no_import_and_no_compiler():
    code = """if True:
        import os, torch
        os.environ.update(PATH="", CXX="none")
        torch.set_grad_enabled(False)
        fast = torch.compile(torch.nn.Conv2d(3, 4, 3), backend="padless")
        fast(torch.randn(1, 3, 8, 8))
        with torch.profiler.profile() as profile:
            fast(torch.randn(1, 3, 8, 8))
        assert not any("conv" in event.name for event in profile.events())"""
    done = run_python(code)
    assert done.returncode == 0, done.stderr


def test_an_older_pytorch_gets_an_error():
    done = run_python(
        "import torch; torch.__version__ = type(torch.__version__)('2.7.1'); import padless.torch"
    )
    assert "needs PyTorch 2.8 or later; this is 2.7.1" in done.stderr


@pytest.mark.parametrize("mode", ["zeros", "reflect", "replicate", "circular"])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_padding_modes(mode, rank):
    make, kernel = getattr(nn, f"Conv{rank}d"), (4, 3, 2)[:rank]
    convs = [make(6, 6, kernel, 1, p, 1, 2, padding_mode=mode) for p in ("same", (1, 0, 2)[:rank])]
    x = torch.randn(2, 6, *(9, 8, 7)[:rank])
    assert check(nn.Sequential(*convs), x) == set()
    assert check(convs[0], x[0]) == set()


@pytest.mark.parametrize(
    ("module", "is_taken"),
    [
        (nn.ConvTranspose2d(6, 4, 3, 2, 1, output_padding=1, groups=2), True),
        (nn.MaxPool2d(3, 2, 1, dilation=(1, 2), ceil_mode=True), True),
        (nn.AvgPool2d(3, 2, 1, ceil_mode=True), True),
        (nn.AdaptiveAvgPool2d((None, 2)), True),
        (nn.AdaptiveMaxPool2d((3, 5)), True),
        (nn.InstanceNorm2d(6, affine=True), True),
        (nn.GroupNorm(2, 6), True),
        (nn.Linear(11, 5), True),
        (nn.Upsample((13, 7), mode="bilinear"), True),
        (nn.utils.parametrizations.weight_norm(nn.Conv2d(6, 4, 3)), True),
        (nn.utils.parametrizations.spectral_norm(nn.Conv2d(6, 4, 3)), True),
        (nn.AvgPool2d(2, divisor_override=3), False),
        (nn.MaxPool2d(2, return_indices=True), False),
        (nn.Upsample((13, 7), mode="bicubic"), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_lone_modules(module, is_taken):
    for parameter in module.parameters():
        nn.init.normal_(parameter)
    assert (check(module, torch.randn(2, 6, 10, 11)) == set()) == is_taken


def test_a_partition_must_pay_unless_all_is_claimed():
    x = torch.randn(100)
    for claim in ("auto", "all"):
        fast = compiled(lambda x: x.sigmoid(), claim=claim)
        assert_alike(fast(x), x.sigmoid())
        assert ("sigmoid" in operators(fast, x)) == (claim == "auto")


def test_the_log_gives_each_reason(caplog):
    conv = nn.Conv2d(3, 4, 3)
    caplog.set_level(logging.DEBUG, "padless.torch")
    compiled(lambda x: conv(x).relu().atan().double() * 2)(torch.randn(1, 3, 8, 8))
    for text in ("takes 2 nodes", 'leaves atan "atan": padless has no', "is not float32", "direct"):
        assert text in caplog.text


def test_options():
    conv, x = nn.Conv2d(64, 64, 1), torch.randn(1, 64, 32, 32)
    builder = padless.GraphBuilder(precision="bf16")
    weights = (conv.weight.detach().clone(), conv.bias.detach().clone())
    builder.output(
        builder.conv(builder.input(4), *weights, weight_layout="OIHW", input_size_hint=32)
    )
    (expected,) = builder.build()(x.movedim(1, -1).contiguous())
    assert_alike(
        compiled(conv)(x), conv(x)
    )  # The packed weights of this one must not serve the next.
    assert np.array_equal(compiled(conv, precision="bf16")(x).movedim(1, -1), expected)
    with pytest.raises(Exception, match="no option 'speed'"):
        compiled(conv, speed=1)(x)
    with pytest.raises(ValueError, match="precision is 'f8'"):
        padless.torch.convert(conv, precision="f8")


def test_a_bad_option_of_the_builder_is_an_exception():
    builder = padless._core.FrontEnd("default")
    with pytest.raises(TypeError, match="strides"):
        builder.convolve(builder.input(3), (0, [1, 1, 1]), [0.0], False, strides=[object()])


def test_threads():
    conv, x = nn.Conv2d(16, 32, 3), torch.randn(2, 16, 64, 64)
    fast, before, results = compiled(conv), torch.get_num_threads(), []
    for count in (1, 3):
        torch.set_num_threads(count)
        results.append(fast(x))
    assert isinstance(_kernel._threads(), padless._core.ForeignThreads)
    torch.set_num_threads(before)
    call = torch.no_grad()(lambda: results.extend(fast(x) for _ in range(5)))
    callers = [threading.Thread(target=call) for _ in range(3)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert len(results) == 17 and all(torch.equal(y, results[0]) for y in results)


# ---- What PyTorch runs


def test_gradients_other_types_and_autocast():
    conv, x = nn.Conv2d(3, 4, 3), torch.randn(1, 3, 8, 8)
    with torch.enable_grad():
        gradients = [torch.autograd.grad(f(x).sum(), conv.weight) for f in (compiled(conv), conv)]
    assert_alike(*gradients, tolerance=0)
    with torch.autocast("cpu"):
        assert check(conv, x)
    assert check(conv, x[:0])
    assert check(conv.double(), x.double())


def test_training_updates_statistics_and_draws_the_same_numbers():
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.Conv2d(4, 4, 1))
    twin, x, results = copy.deepcopy(model), torch.randn(2, 3, 8, 8), []
    for call, owner in ((compiled(model), model), (twin, twin)):
        torch.manual_seed(1)
        results.append([call(x), call(x), *owner.buffers()])
    assert_alike(*results)


def test_random_weights_are_drawn_in_each_call():
    conv, x = nn.Conv2d(3, 4, 3), torch.randn(1, 3, 8, 8)
    fast = compiled(lambda x: F.conv2d(x, F.dropout(conv.weight)))
    assert not torch.equal(fast(x), fast(x))


@pytest.mark.parametrize(
    ("module", "refused"),
    [
        (nn.Conv2d(3, 4, 5), (2, 3, 4, 9)),
        (nn.Conv2d(3, 4, 3), (2, 5, 9, 9)),
        (nn.Sequential(nn.Conv2d(3, 4, 5), nn.AdaptiveAvgPool2d(1), nn.Flatten()), (2, 3, 4, 9)),
        (nn.Conv2d(3, 4, 3, padding=4, padding_mode="reflect"), (2, 3, 4, 9)),
        (nn.Conv2d(3, 4, 3, padding=4, padding_mode="circular"), (2, 3, 3, 9)),
        (nn.Sequential(nn.Conv2d(3, 4, 5), nn.InstanceNorm2d(4)), (2, 3, 5, 5)),
        (nn.MaxPool2d(5), (2, 3, 4, 9)),
    ],
)
def test_what_pytorch_refuses_stays_an_error(module, refused):
    fast = compiled(module)
    for shape in [(2, 3, 12, 13), (3, 3, 14, 15)]:  # From the second on, the sizes are symbols.
        fast(torch.randn(shape))
    for call in (module, fast):
        with pytest.raises((RuntimeError, ValueError)) as caught:
            call(torch.randn(refused))
        assert not isinstance(caught.value, torch._dynamo.exc.BackendCompilerFailed)


# ---- Strides, aliases and writes in place


def _write_through_a_view(conv, x):
    y = conv(x)
    y.view(-1)[::2].relu_()
    return y, y[:, 1:], conv(x).chunk(2, 1)


def _write_into_a_base(conv, x):
    y = conv(x)
    part = y[:, :2]
    y += 1
    return part * 2, y


def _write_into_the_input(conv, x):
    before = conv(x)
    x.mul_(2)
    return x, before + conv(x)


def _write_into_a_weight(conv, x):
    before = F.conv2d(x, conv.weight * 2)
    conv.weight.neg_()
    after = F.conv2d(x, conv.weight * 2)
    conv.weight.neg_()
    return before - after


def _reuse_what_was_written(conv, x):
    y = conv(x)
    z = F.leaky_relu(y, 0.5, True)
    return y + z, y, z, F.dropout(y, training=False), y.clone()


def _write_into_a_part(conv, x):
    y = conv(x)[:, 1:]
    y += 1
    return y.as_strided((4,), (1,), 0)


def _reshape_in_place(conv, x):
    y = conv(x)
    z = y.mean(1)
    return y.transpose_(1, 3).squeeze_(0) + 1, z


@pytest.mark.parametrize("form", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize(
    "program",
    [
        _write_through_a_view,
        _write_into_a_base,
        _write_into_the_input,
        _write_into_a_weight,
        _reuse_what_was_written,
        _write_into_a_part,
        _reshape_in_place,
    ],
)
def test_aliases(program, form):
    conv, x = nn.Conv2d(3, 4, 3), torch.randn(1, 3, 8, 9).contiguous(memory_format=form)
    if program is _write_through_a_view and form is torch.channels_last:
        with pytest.raises(RuntimeError, match="view"):
            compiled(lambda x: program(conv, x))(x)
    else:
        left = check(lambda x: program(conv, x), x, claim="all")
        assert bool(left) == (program is _reshape_in_place)


def test_the_strides_are_those_of_pytorchs_kernels_not_of_dynamos_guess():
    conv = nn.Conv3d(4, 8, 1, padding=1, padding_mode="replicate")
    x = torch.randn(1, 4, 3, 5, 6).contiguous(memory_format=torch.channels_last_3d)
    assert check(conv, x) == set()

    def write_through_flatten(x):
        y = F.max_pool1d(x, 2)
        y.flatten(1).relu_()
        return y, y.contiguous()

    assert check(write_through_flatten, torch.randn(2, 9, 4).transpose(1, 2)) == set()


def test_nodes_with_nested_results_or_none_are_left_whole():
    @torch.compiler.allow_in_graph
    def odd(x, count):
        x.add_(1)
        return [(x + 1, x + 2)] * count

    def program(x):
        y = F.max_pool1d(x, 2)
        odd(y, 0)
        return odd(y, 2)[0][1] * 2

    assert check(program, torch.randn(2, 4, 6), claim="all") == set()


# ---- Sizes


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("scale", [None, 2.0, 3.0, 41.0, 0.3, 0.7, 1.05, 1.1, 1.7, 2.1, 7.3])
def test_nearest_resizing_picks_pytorchs_pixel(mode, scale):
    def resize(x, like):
        return F.interpolate(x, None if scale else like.shape, scale, mode)

    fast = torch.compile(resize, backend="padless", dynamic=True)
    for length in range(8, 100):
        x = torch.arange(4.0 * 7 * length).view(1, 4, 7, length)
        like = torch.empty(9, 7 * length % 151 + 2)
        assert torch.equal(fast(x, like), resize(x, like)), length
    if scale not in (1.05, 1.1, 2.1):  # The height stays or doubles, which is left to PyTorch.
        assert left_to_pytorch(fast, x, like) == set()


def test_new_sizes_need_few_traces_which_share_their_packed_weights(monkeypatch):
    model, lenders = network(), []
    del model[3]  # Older versions of Dynamo ask whether a pool's input is even.

    def host(scope, earlier):
        lenders.append(len(earlier))
        return padless._core.FrontEnd.host(scope, earlier)

    monkeypatch.setattr(_kernel.Scope, "host", host)
    fast = compiled(model)
    for batch in (1, 2, 20):
        for height, width in [(64, 64), (12, 17), (300, 40), (9, 500), (90, 90)]:
            x = torch.randn(batch, 3, height, width)
            assert_alike(fast(x), model(x))
            assert left_to_pytorch(fast, x) == set()
    assert lenders == [0, 1, 2]


def test_sizes_of_one_do_not_use_up_the_limit_on_recompiling():
    conv = nn.Conv3d(2, 2, 1)
    fast = compiled(conv)
    with torch._dynamo.config.patch(recompile_limit=8):
        for batch, *sizes in itertools.product([2, 1], repeat=4):
            x = torch.randn(batch, 2, *sizes)
            fast(x)
            assert left_to_pytorch(fast, x) == set()


def test_pads_and_windows_that_follow_from_sizes():
    conv = nn.Conv2d(3, 4, 3, 2)

    def program(x):
        y = conv(F.pad(x, [0, x.shape[3] % 2, 0, x.shape[2] % 3]))
        return F.avg_pool2d(y, y.shape[2:]).view(y.size(0), -1), y.shape, y.size(2) / 2

    fast = compiled(program)
    for size in range(8, 16):
        x = torch.randn(2, 3, size, 30 - size)
        assert_alike(fast(x), program(x))
        assert left_to_pytorch(fast, x) == set()


# ---- convert


def test_the_copy_has_the_state_dict_and_can_be_pickled_and_copied():
    model, other, x = network().train(), network(), torch.randn(1, 3, 8, 8)
    fast = padless.torch.convert(model)
    assert type(fast) is nn.Sequential and model.training and "forward" not in vars(model)
    assert list(fast.state_dict()) == list(model.state_dict())
    assert inspect.signature(fast.forward) == inspect.signature(model.forward)
    fast(x)
    for twin in (
        pickle.loads(pickle.dumps(fast)),
        copy.deepcopy(fast),
        padless.torch.convert(fast),
    ):
        twin.load_state_dict(other.state_dict())
        with torch.enable_grad():
            assert_alike(twin(x), other(x).detach())
            assert left_to_pytorch(twin.forward, x) == set()
    assert_alike(fast(x), model.eval()(x))


def test_converted_models_do_not_share_a_limit_on_recompiling():
    for channels in range(1, 12):
        fast, x = padless.torch.convert(nn.Conv1d(channels, 2, 1)), torch.randn(1, channels, 5)
        fast(x)
    assert left_to_pytorch(fast, x) == set()


def test_a_model_that_the_last_release_pickled_still_loads():
    model, x = nn.Sequential(nn.Conv2d(3, 4, 3), nn.MaxPool2d(2)), torch.randn(1, 3, 8, 8)
    model[0]._packed = None
    stored = pickle.dumps(model, protocol=2)
    for module in (b"conv", b"pooling"):
        stored = stored.replace(b"ctorch.nn.modules.%s\n" % module, b"cpadless.torch\n")
    assert stored.count(b"padless.torch") == 2
    assert_alike(pickle.loads(stored)(x), model(x))


def test_hooks_patches_and_later_edits_count():
    def around(self, x, weight, bias):
        return F.conv2d(torch.cat([x[..., -1:], x], 3), weight, bias, self.stride)

    model, x = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU()), torch.randn(1, 3, 9, 9)
    model[0]._conv_forward = types.MethodType(around, model[0])
    model[0].register_forward_hook(lambda module, inputs, y: setattr(module, "seen", y))
    model.forward = types.MethodType(lambda self, x: nn.Sequential.forward(self, x) * 2, model)
    fast = padless.torch.convert(model)
    for stride in (1, 1, 2):
        fast[0].stride = model[0].stride = (stride, stride)
        assert_alike((fast(x), fast[0].seen), (model(x), model[0].seen))
        assert left_to_pytorch(fast, x) == set()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tracers_and_transforms_see_pytorchs_operators():
    conv, (x, other) = nn.Conv2d(3, 4, 3), torch.randn(2, 1, 3, 8, 8)
    fast = padless.torch.convert(conv)
    traced = [make_fx(fast)(x), torch.export.export(fast, (x,)).module()]
    if hasattr(torch.jit, "trace"):
        traced.append(torch.jit.trace(fast, x))
    for twin in [*traced, compiled(fast)]:
        assert_alike(twin(other), conv(other))
    for mapped in (torch.vmap(fast), compiled(lambda x: torch.vmap(conv)(x))):
        assert_alike(mapped(x[None])[0], conv(x))
    assert_alike(*(torch.func.jvp(m, (x,), (other,)) for m in (fast, conv)))
