"""Activations, arithmetic, statistics and norms.

A translation ignores `inplace`. Whether a node writes in place shows in its result's storage.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

from padless._core import GraphValue
from padless.torch._facts import Tensor
from padless.torch._scope import Kind, Scope, require, takes

_Operand = Tensor | float


def _scale(s: Scope, x: GraphValue, factor: float) -> GraphValue:
    return x if factor == 1 else s.binary("multiply", x, s.scalar(factor))


# ---- Activations


def _activate(name: Any, s: Scope, input: Tensor, inplace: bool = False) -> GraphValue:
    return s.activate(s.value(input), name)


def _unary(op: Any, s: Scope, input: Tensor, inplace: bool = False) -> GraphValue:
    return s.unary(op, s.value(input))


for _name in ("relu", "relu6", "sigmoid", "silu", "hard_swish"):
    takes(_name.replace("_", ""))(functools.partial(_activate, _name))
for _name in ("abs", "cos", "erf", "exp", "log", "mish", "sin", "sqrt", "tanh"):
    takes(_name)(functools.partial(_unary, _name))


@takes("leaky_relu")
def _leaky_relu(
    s: Scope, input: Tensor, negative_slope: float = 0.01, inplace: bool = False
) -> GraphValue:
    return s.activate(s.value(input), ("leaky_relu", negative_slope))


@takes("clamp clip")
def _clamp(
    s: Scope, input: Tensor, min: _Operand | None = None, max: _Operand | None = None
) -> GraphValue:
    x = s.value(input)
    low, high = -math.inf if min is None else min, math.inf if max is None else max
    if isinstance(low, int | float) and isinstance(high, int | float) and low <= high:
        return s.activate(x, ("clamp", low, high))
    return s.binary("minimum", s.binary("maximum", x, s.value(low)), s.value(high))


@takes("clamp_min")
def _clamp_min(s: Scope, input: Tensor, min: _Operand) -> GraphValue:
    return _clamp(s, input, min)


@takes("hardtanh")
def _hardtanh(
    s: Scope, input: Tensor, min_val: float = -1, max_val: float = 1, inplace: bool = False
) -> GraphValue:
    return s.activate(s.value(input), ("clamp", min_val, max_val))


@takes("hardsigmoid")
def _hardsigmoid(s: Scope, input: Tensor, inplace: bool = False) -> GraphValue:
    return s.hard_sigmoid(s.value(input), 1 / 6, 0.5)


@takes("gelu")
def _gelu(s: Scope, input: Tensor, *, approximate: str = "none") -> GraphValue:
    return _activate("gelu", s, input) if approximate == "none" else _unary("gelu_tanh", s, input)


@takes("elu")
def _elu(s: Scope, input: Tensor, alpha: float = 1, inplace: bool = False) -> GraphValue:
    require(isinstance(inplace, bool), "it has a scale")  # F.elu_ has one in that place.
    return s.elu(s.value(input), alpha)


@takes("selu")
def _selu(s: Scope, input: Tensor, inplace: bool = False) -> GraphValue:
    return _scale(s, s.elu(s.value(input), 1.6732632), 1.050701)


@takes("softplus")
def _softplus(s: Scope, input: Tensor, beta: float = 1, threshold: float = 20) -> GraphValue:
    require(threshold >= 17 and beta != 0, "its threshold changes its result")
    return _scale(s, s.unary("softplus", _scale(s, s.value(input), beta)), 1 / beta)


@takes("softsign")
def _softsign(s: Scope, input: Tensor) -> GraphValue:
    return s.binary("divide", s.value(input), s.binary("add", _unary("abs", s, input), s.scalar(1)))


@takes("prelu")
def _prelu(s: Scope, input: Tensor, weight: Tensor) -> GraphValue:
    require(input.rank >= 2, "its input has no channels")
    x = s.to_channels_last(s.value(input))
    return s.to_channels_first(s.binary("prelu", x, s.value(weight)))


@takes("glu")
def _glu(s: Scope, input: Tensor, dim: int = -1) -> GraphValue:
    x, gate = s.split(s.value(input), dim, s.shape([s.result.shape[dim]] * 2))
    return s.binary("multiply", x, s.activate(gate, "sigmoid"))


# ---- Arithmetic


def _binary(op: Any, s: Scope, input: _Operand, other: _Operand) -> GraphValue:
    return s.binary(op, s.value(input), s.value(other))


def _sum(op: Any, s: Scope, input: _Operand, other: _Operand, *, alpha: float = 1) -> GraphValue:
    return s.binary(op, s.value(input), _scale(s, s.value(other), alpha))


takes("add iadd")(functools.partial(_sum, "add"))
takes("sub isub subtract")(functools.partial(_sum, "subtract"))
takes("mul imul multiply")(functools.partial(_binary, "multiply"))
takes("div truediv itruediv divide true_divide")(functools.partial(_binary, "divide"))


def _extreme(op: Any, s: Scope, input: Tensor, other: Tensor) -> GraphValue:
    require(isinstance(other, Tensor), "it returns indices")
    return _binary(op, s, input, other)


takes("max maximum")(functools.partial(_extreme, "maximum"))
takes("min minimum")(functools.partial(_extreme, "minimum"))


@takes("addcmul")
def _addcmul(
    s: Scope, input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1
) -> GraphValue:
    return s.binary(
        "add", s.value(input), _scale(s, _binary("multiply", s, tensor1, tensor2), value)
    )


@takes("neg")
def _neg(s: Scope, input: Tensor) -> GraphValue:
    return _scale(s, s.value(input), -1)


@takes("pow ipow")
def _pow(s: Scope, input: Tensor, exponent: _Operand) -> GraphValue:
    x = s.value(input)
    if exponent in (2, 3):
        square = s.binary("multiply", x, x)
        return square if exponent == 2 else s.binary("multiply", square, x)
    require(exponent in (0.5, -0.5, -1), "its exponent is not 2, 3, 0.5, -0.5 or -1")
    root = x if exponent == -1 else s.unary("sqrt", x)
    return root if exponent == 0.5 else s.binary("divide", s.scalar(1), root)


for _name, _exponent in {"square": 2, "rsqrt": -0.5, "reciprocal": -1}.items():
    takes(_name)(functools.partial(_pow, exponent=_exponent))


# ---- Truth values


def _compare(comparison: int, s: Scope, input: _Operand, other: _Operand) -> GraphValue:
    return s.compare(comparison, s.value(input), s.value(other))


# In the order of FrontEnd::Comparison.
for _comparison, _name in enumerate(("lt", "le", "eq", "ne", "ge", "gt")):
    takes(_name, Kind.TEST)(functools.partial(_compare, _comparison))


@takes("where")
def _where(s: Scope, condition: Tensor, input: _Operand, other: _Operand) -> GraphValue:
    return s.where(s.truth(condition), s.value(input), s.value(other))


@takes("masked_fill")
def _masked_fill(s: Scope, input: Tensor, mask: Tensor, value: _Operand) -> GraphValue:
    return _where(s, mask, value, input)


# ---- Statistics and norms


def _statistic(
    s: Scope, op: Literal["sum", "mean", "max"], x: GraphValue, rank: int, dim: Any
) -> GraphValue:
    axes = [dim] if isinstance(dim, int) else list(dim or range(rank))
    y = s.reduce(op, x, axes)
    return y if s.result.rank == rank else s.like_result(y)


def _reduce(
    op: Literal["sum", "mean", "max"],
    s: Scope,
    input: Tensor,
    dim: Any = None,
    keepdim: bool = False,
) -> GraphValue:
    return _statistic(s, op, s.value(input), input.rank, dim)


takes("sum")(functools.partial(_reduce, "sum"))
takes("mean")(functools.partial(_reduce, "mean"))
takes("amax")(functools.partial(_reduce, "max"))


@takes("norm")
def _norm(
    s: Scope, input: Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False
) -> GraphValue:
    require(p == 2, "it is not the Euclidean norm")
    return s.unary("sqrt", _statistic(s, "sum", _pow(s, input, 2), input.rank, dim))


@takes("normalize")
def _normalize(
    s: Scope, input: Tensor, p: float = 2, dim: Any = 1, eps: float = 1e-12
) -> GraphValue:
    length = s.activate(_norm(s, input, p, dim), ("clamp", eps, math.inf))
    return s.binary("divide", s.value(input), length)


@takes("softmax")
def _softmax(
    s: Scope, input: Tensor, dim: int, _stacklevel: int = 3, dtype: Any = None
) -> GraphValue:
    require(dim is not None, "it names no axis")
    return s.softmax(s.value(input), dim)


def _scale_and_shift(
    s: Scope, x: GraphValue, shape: Sequence[Any], weight: Tensor | None, bias: Tensor | None
) -> GraphValue:
    """Both have the shape of x's last axes."""
    shapes = [term.shape for term in (weight, bias) if term is not None]
    require(set(shapes) <= {tuple(shape)}, "a scale or a shift has the wrong shape")
    x = x if weight is None else s.binary("multiply", x, s.value(weight))
    return x if bias is None else s.binary("add", x, s.value(bias))


@takes("batch_norm")
def _batch_norm(
    s: Scope, input: Tensor, running_mean: Tensor, running_var: Tensor,
    weight: Tensor | None = None, bias: Tensor | None = None, training: bool = False,
    momentum: float = 0.1, eps: float = 1e-5,
) -> GraphValue:  # fmt: skip
    require(not training, "it is not inference")
    require(running_mean.shape == input.shape[1:2], "its statistics have the wrong shape")
    x = s.to_channels_last(s.value(input))
    y = s.batch_norm(x, s.array(running_mean), s.array(running_var), eps)
    return s.to_channels_first(_scale_and_shift(s, y, input.shape[1:2], weight, bias))


@takes("instance_norm", Kind.OPERATOR)
def _instance_norm(
    s: Scope, input: Tensor, running_mean: Any = None, running_var: Any = None,
    weight: Tensor | None = None, bias: Tensor | None = None, use_input_stats: bool = True,
    momentum: float = 0.1, eps: float = 1e-5,
) -> GraphValue:  # fmt: skip
    if not use_input_stats:
        return _batch_norm(s, input, running_mean, running_var, weight, bias, eps=eps)
    require(running_mean is None and running_var is None, "it updates its statistics")
    s.at_least(math.prod(input.shape[2:]), 2)
    y = s.normalize(s.to_channels_last(s.value(input)), range(1, input.rank - 1), eps)
    return s.to_channels_first(_scale_and_shift(s, y, input.shape[1:2], weight, bias))


@takes("group_norm", Kind.OPERATOR)
def _group_norm(
    s: Scope, input: Tensor, num_groups: int, weight: Tensor | None = None,
    bias: Tensor | None = None, eps: float = 1e-5,
) -> GraphValue:  # fmt: skip
    y = s.group_norm(s.to_channels_last(s.value(input)), s.number(num_groups), eps)
    return s.to_channels_first(_scale_and_shift(s, y, input.shape[1:2], weight, bias))


@takes("layer_norm")
def _layer_norm(
    s: Scope, input: Tensor, normalized_shape: Sequence[Any], weight: Tensor | None = None,
    bias: Tensor | None = None, eps: float = 1e-5,
) -> GraphValue:  # fmt: skip
    count = len(normalized_shape)
    require(input.shape[-count:] == tuple(normalized_shape), "its input has another shape")
    y = s.normalize(s.value(input), range(-count, 0), eps)
    return _scale_and_shift(s, y, normalized_shape, weight, bias)
