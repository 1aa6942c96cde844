"""Runs a PyTorch model's convolutions and pools on padless."""

import copy
import ctypes
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import torch
from torch import nn

import padless
from padless._core import ForeignThreads
from padless._options import Border

__all__ = ["convert"]

_Model = TypeVar("_Model", bound=nn.Module)
# From an input of [batch, spatial..., channels], and the threads, to a NumPy array.
_Layer = Callable[..., Any]

_BORDERS: dict[str, Border] = {
    "zeros": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}

# PyTorch's idle threads spin, so padless runs on those if it can.
_GOMP_PARALLEL = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


def _threads() -> int | ForeignThreads:
    count: int = torch.get_num_threads()
    if count == 1 or _GOMP_PARALLEL is None:
        return count
    return ForeignThreads(count, ctypes.cast(_GOMP_PARALLEL, ctypes.c_void_p).value or 0)


def _per_axis(value: Any, rank: int) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    return values * rank if len(values) == 1 else values


def _pairs(pads: Sequence[int]) -> list[tuple[int, int]]:
    """From the order of torch.nn.functional.pad, which starts at the last axis."""
    return list(zip(pads[::2], pads[1::2], strict=True))[::-1]


def _is_watched() -> bool:
    """Whether a tracer, a compiler or a transform needs to see PyTorch's own operators."""
    return bool(
        torch.jit.is_tracing()
        or torch.compiler.is_compiling()
        or torch.is_autocast_enabled("cpu")
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )


def _conv(module: Any, x: torch.Tensor) -> _Layer:
    # As in PyTorch, only zeros follow a padding that was set later.
    is_plain = module.padding_mode == "zeros"
    padding = module.padding if is_plain else _pairs(module._reversed_padding_repeated_twice)
    options: padless.ConvOptions = {
        "strides": module.stride,
        "dilations": module.dilation,
        "padding": padding,
        "border": _BORDERS[module.padding_mode],
        "groups": module.groups,
        "input_size_hint": x.shape[2:],
        "batch_hint": x.shape[0],
    }
    weights = module.weight.detach()
    bias = None if module.bias is None else module.bias.detach()
    if not module.transposed:
        return padless.make_conv(weights, bias, weight_layout="OIHW", **options)
    options["output_padding"] = module.output_padding
    return padless.make_conv_transpose(weights, bias, weight_layout="IOHW", **options)


def _pool(module: Any, x: torch.Tensor) -> _Layer:
    if getattr(module, "return_indices", False) or getattr(module, "divisor_override", None):
        raise NotImplementedError
    rank = x.ndim - 2
    options: padless.PoolOptions = {"kind": "max" if "Max" in type(module).__name__ else "average"}
    if hasattr(module, "output_size"):
        options["adaptive_size"] = _per_axis(module.output_size, rank)
        if None in options["adaptive_size"]:
            raise NotImplementedError
        return padless.make_pool(**options)
    options["kernel"] = _per_axis(module.kernel_size, rank)
    options["strides"] = module.stride or module.kernel_size
    options["dilations"] = getattr(module, "dilation", 1)
    options["padding"] = module.padding
    options["ceil_mode"] = module.ceil_mode
    options["count_padding"] = getattr(module, "count_include_pad", False)
    return padless.make_pool(**options)


def _reflection_pad(module: Any, x: torch.Tensor) -> _Layer:
    if min(module.padding) < 0:
        raise NotImplementedError
    return padless.make_pad([0, *_pairs(module.padding), 0], border="reflect")


def _instance_norm(module: Any, x: torch.Tensor) -> _Layer:
    if module.track_running_stats:
        raise NotImplementedError
    builder = padless.GraphBuilder()
    y = builder.normalize(builder.input(x.ndim), list(range(1, x.ndim - 1)), module.eps)
    if module.weight is not None:
        y = builder.binary("multiply", y, builder.constant(module.weight.detach()))
    if module.bias is not None:
        y = builder.binary("add", y, builder.constant(module.bias.detach()))
    builder.output(y)
    graph = builder.build()
    return lambda x, threads: graph(x, threads=threads)[0]


class _OnPadless(nn.Module):
    """Comes before a module's own class, whose forward stays for whatever padless cannot run."""

    _rank: int
    _make: Callable[[torch.Tensor], _Layer]
    # The layer, or None if padless refuses it; the state that it was made from; and the weights,
    # held so that no others get their addresses.
    _packed: tuple[_Layer | None, list[Any], list[torch.Tensor]] | None = None

    def forward(self, input: torch.Tensor, *others: Any, **named: Any) -> Any:
        layer = None if others or named else self._layer_for(input)
        if layer is not None:
            x = input.detach().movedim(1, -1)
            try:
                y = torch.from_numpy(layer(x.contiguous().numpy(), threads=_threads()))
                if y.numel() > 0:
                    return y.movedim(-1, 1)
            except (ValueError, NotImplementedError):
                pass  # PyTorch has the answer, or its own error.
        return super().forward(input, *others, **named)

    def _layer_for(self, x: torch.Tensor) -> _Layer | None:
        if type(x) is not torch.Tensor or _is_watched():
            return None
        found = (getattr(self, name, None) for name in ("weight", "bias"))
        weights = [tensor for tensor in found if tensor is not None]
        if (
            x.ndim != self._rank + 2
            or x.shape[1] != getattr(self, "num_features", x.shape[1])
            or any(t.dtype != torch.float32 or not t.is_cpu for t in [x, *weights])
            or (torch.is_grad_enabled() and any(t.requires_grad for t in [x, *weights]))
        ):
            return None
        state = [v for k, v in vars(self).items() if k[0] != "_" and not torch.is_tensor(v)]
        state += [(t.data_ptr(), t.stride(), t.is_inference() or t._version) for t in weights]
        if self._packed is None or self._packed[1] != state:
            try:
                layer = self._make(x)
            except (ValueError, NotImplementedError):
                layer = None
            self._packed = layer, state, [t.detach() for t in weights]
        return self._packed[0]

    def _get_name(self) -> str:
        return f"padless.{type(self).__name__}"

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_packed": None}


def _define_classes() -> dict[type, type]:
    """By PyTorch's class, ours of the same name. Each is a global, so that pickle finds it."""
    makers: dict[str, Callable[[Any, torch.Tensor], _Layer]] = {
        "Conv": _conv,
        "ConvTranspose": _conv,
        "MaxPool": _pool,
        "AvgPool": _pool,
        "AdaptiveMaxPool": _pool,
        "AdaptiveAvgPool": _pool,
        # PyTorch's own would leave channels-last, or be slow in it.
        "ReflectionPad": _reflection_pad,
        "InstanceNorm": _instance_norm,
    }
    classes: dict[type, type] = {}
    for kind, make in makers.items():
        for rank in (1, 2, 3):
            base = getattr(nn, f"{kind}{rank}d")
            members = {"_rank": rank, "_make": make, "__module__": __name__}
            classes[base] = globals()[base.__name__] = type(
                base.__name__, (_OnPadless, base), members
            )
    return classes


_CLASSES = _define_classes()


def convert(model: _Model) -> _Model:
    """Returns a copy of the model for inference, whose convolutions and pools run on padless.

    So do its reflection pads and instance norms. Their outputs are channels-last. Weights are
    packed in the first call, for that input's size, and again if they change. Other modules stay as
    they are, and PyTorch also runs any call that needs gradients or is not in float32 on the CPU.
    """
    with torch.inference_mode(False):  # Its tensors would not count their changes.
        # Weights that a hook has computed refuse to be copied with their history.
        held = (value for module in model.modules() for value in vars(module).values())
        computed = {id(t): t.detach() for t in held if torch.is_tensor(t) and not t.is_leaf}
        converted = copy.deepcopy(model, computed).eval()
    for parameter in converted.parameters():
        parameter.requires_grad = False
    for module in converted.modules():
        # Such a hook may compute the weights, as weight_norm does.
        if type(module) in _CLASSES and not module._forward_pre_hooks:
            module.__class__ = _CLASSES[type(module)]
    return cast(_Model, converted)
