"""The function that Dynamo calls with each graph that it has traced."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx, nn
from torch._dynamo.symbolic_convert import tls as tracing
from torch._guards import CompileContext
from torch.utils._pytree import tree_leaves

from padless.torch._kernel import log
from padless.torch._partition import Splitter

_SPARE_TRACES = 4
_MAX_TRACES = 32
_CHOICES = {"claim": ("auto", "all"), "precision": ("default", "f32", "bf16")}


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name not in _CHOICES:
            raise ValueError(f"padless has no option {name!r}; it has {list(_CHOICES)}")
        if value not in _CHOICES[name]:
            raise ValueError(f"{name} is {value!r}; it must be one of {list(_CHOICES[name])}")


def _obstacle_to(module: fx.GraphModule, inputs: Sequence[Any]) -> str:
    """Why no node of the graph can be taken, or nothing."""
    if any(torch.is_tensor(x) and type(x) not in (torch.Tensor, nn.Parameter) for x in inputs):
        return "an input is a subclass of Tensor"
    for node in module.graph.nodes:
        for value in filter(torch.is_tensor, tree_leaves(node.meta.get("example_value"))):
            if node.op != "placeholder" and value.grad_fn is not None:
                return "it needs gradients"
            if torch._C._functorch.is_functorch_wrapped_tensor(value):
                return "a transform of torch.func is at work in it"
    return ""


def _make_room_for_another_trace(inputs: Sequence[Any]) -> None:
    """Even with symbols for sizes, Dynamo traces anew where other ones are 1, or are even. That
    could use up its limit, after which it would leave all new sizes to PyTorch. The limit is
    one for the whole process."""
    trace = CompileContext.current_compile_id()
    if trace is not None and any(isinstance(x, torch.SymInt) for x in inputs):
        needed = min(trace.frame_compile_id + _SPARE_TRACES, _MAX_TRACES)
        if needed > torch._dynamo.config.recompile_limit:
            torch._dynamo.config.recompile_limit = needed


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """What `backend="padless"` names in torch.compile."""
    options = options or {}
    check_options(options)
    if mode is not None:
        raise ValueError(f"mode is {mode!r}; padless has no modes")
    _make_room_for_another_trace(inputs)
    if obstacle := _obstacle_to(module, inputs):
        log.info("leaves a whole graph: %s", obstacle)
    else:
        claims_all = options.get("claim") == "all"
        module = Splitter(module, inputs, claims_all, options.get("precision", "default")).split()
    forward: Callable[..., Any] = module.forward
    return forward


def _is_tracing_for_padless() -> bool:
    tracer = getattr(tracing, "current_tx", None)
    compiler = tracer and getattr(tracer.output.compiler_fn, "compiler_fn", None)
    return compiler is backend


def _select_conv_backend(input: torch.Tensor, weight: torch.Tensor, *args: Any, **kw: Any) -> Any:
    """To trace a convolution, PyTorch asks which of its kernels it would run. Each test of a size
    in that choice becomes a guard, and a few image sizes then use up the limit on recompiling.

    Only the result's strides depend on the answer, and those are the same for all the CPU's float32
    kernels, unless three spatial axes have the channels last. So for padless one answer serves.
    This takes the place of PyTorch's function in the whole process, and passes all other calls on.
    """
    if _is_tracing_for_padless() and input.is_cpu and input.dtype == torch.float32:
        steps = (input.stride(1), weight.stride(1))
        if weight.ndim < 5 or not any(type(step) is int and step == 1 for step in steps):
            return torch._C._ConvBackend.Mkldnn
    return _select_as_pytorch_does(input, weight, *args, **kw)


_select_as_pytorch_does = torch._C._select_conv_backend
torch._C._select_conv_backend = _select_conv_backend
