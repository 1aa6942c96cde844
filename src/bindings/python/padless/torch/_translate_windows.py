"""Convolutions, products, attention, pools, pads and resizes."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch

from padless._core import GraphValue
from padless._options import Border, ResizeOptions
from padless.torch._facts import Tensor
from padless.torch._scope import Kind, Scope, require, takes


def _per_axis(s: Scope, value: Any, axes: int) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    require(len(values) in (1, axes), "a list has the wrong length")
    values = [s.number(entry) for entry in values]
    require(all(isinstance(entry, int | float) for entry in values), "an option is not a number")
    return values * (axes // len(values))


def _channels_last(s: Scope, input: Tensor, axes: int) -> GraphValue:
    """To [batch, spatial..., channels]. PyTorch's tensor may lack the batch."""
    require(input.rank - axes in (1, 2), "its input has the wrong rank")
    x = s.value(input)
    return s.to_channels_last(
        s.reshape(x, [1, *s.shape(input.shape)]) if input.rank == axes + 1 else x
    )


def _channels_first(s: Scope, y: GraphValue, axes: int) -> GraphValue:
    y = s.to_channels_first(y)
    return s.like_result(y) if s.result.rank == axes + 1 else y


def _bias(s: Scope, bias: Tensor | None, outputs: Any) -> list[float]:
    require(bias is None or bias.shape == (outputs,), "its bias is not one for each output")
    values: list[float] = [] if bias is None else s.array(bias).tolist()
    return values


# ---- Convolutions and products


def _convolve(
    s: Scope,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    transposed: bool,
    groups: int,
    **window: Any,
) -> GraphValue:
    axes = weight.rank - 2
    x = _channels_last(s, input, axes)
    options = {k: v if isinstance(v, str) else _per_axis(s, v, axes) for k, v in window.items()}
    options["groups"] = s.number(groups)
    if not s.are_arrays(weight):
        y = s.convolve_by_value(x, s.value(weight), transposed, **options)
    else:
        y = s.convolve(
            x,
            s.floats(weight),
            _bias(s, bias, s.result.shape[-axes - 1]) if s.are_arrays(bias) else [],
            transposed,
            input_size_hint=s.likely(input.shape[-axes:]),
            batch_hint=s.likely(input.shape[0]) if input.rank == weight.rank else 1,
            **options,
        )
    if bias is not None and not s.are_arrays(weight, bias):
        require(bias.shape == (s.result.shape[-axes - 1],), "its bias is not one for each output")
        y = s.binary("add", y, s.value(bias))
    return _channels_first(s, y, axes)


@takes("conv1d conv2d conv3d", Kind.OPERATOR)
def _conv(
    s: Scope, input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Any = 1,
    padding: Any = 0, dilation: Any = 1, groups: int = 1,
) -> GraphValue:  # fmt: skip
    window = {"strides": stride, "padding": padding, "dilations": dilation}
    return _convolve(s, input, weight, bias, False, groups, **window)


@takes("conv_transpose1d conv_transpose2d conv_transpose3d", Kind.OPERATOR)
def _conv_transpose(
    s: Scope, input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Any = 1,
    padding: Any = 0, output_padding: Any = 0, groups: int = 1, dilation: Any = 1,
) -> GraphValue:  # fmt: skip
    extra, strides = (_per_axis(s, value, weight.rank - 2) for value in (output_padding, stride))
    require(np.less(extra, strides).all(), "its output padding is not below its stride")
    window = {"strides": stride, "padding": padding, "dilations": dilation, "output_padding": extra}
    return _convolve(s, input, weight, bias, True, groups, **window)


def _require_rows(s: Scope, input: Tensor, packed: Tensor) -> None:
    """A language model's step reads large weights once, and so cannot repay packing them."""
    rows = s.likely(input.shape[-2]) if input.rank > 1 else 1
    require(rows >= 8 or packed.elements < 2**16, "it has too few rows to repay packing")


@takes("linear", Kind.OPERATOR)
def _linear(s: Scope, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> GraphValue:
    if s.are_arrays(weight, bias):
        matrix = s.floats(weight)
        return s.multiply_by_matrix(s.value(input), matrix, _bias(s, bias, weight.shape[0]), True)
    _require_rows(s, input, weight)
    y = s.multiply_values(s.value(input), s.transpose(s.value(weight), [1, 0]))
    return y if bias is None else s.binary("add", y, s.value(bias))


@takes("bmm matmul mm", Kind.OPERATOR)
def _matmul(s: Scope, input: Tensor, other: Tensor) -> GraphValue:
    if other.rank == 2 and s.are_arrays(other):
        return s.multiply_by_matrix(s.value(input), s.floats(other), [], False)
    _require_rows(s, input, other)
    return s.multiply_values(s.value(input), s.value(other))


@takes("scaled_dot_product_attention", Kind.OPERATOR)
def _attention(
    s: Scope, query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None,
    dropout_p: float = 0, is_causal: bool = False, *, scale: float | None = None,
    enable_gqa: bool = False,
) -> GraphValue:  # fmt: skip
    require(dropout_p == 0 and not is_causal, "it is causal, or is not inference")
    _require_rows(s, query, key)
    mask = None
    if attn_mask is not None and attn_mask.dtype is torch.bool:
        mask = s.where(s.truth(attn_mask), s.scalar(0), s.scalar(-math.inf))
    elif attn_mask is not None:
        mask = s.value(attn_mask)
    factor = None if scale is None else s.value(s.number(scale))
    return s.attend(s.value(query), s.value(key), s.value(value), enable_gqa, factor, mask)


# ---- Pools


def _adaptive_pool(
    kind: Literal["max", "average"], axes: int, s: Scope, input: Tensor, output_size: Any,
    return_indices: bool = False,
) -> GraphValue:  # fmt: skip
    require(not return_indices, "it returns indices")
    sizes = _per_axis(s, s.result.shape[-axes:], axes)
    if kind == "average" and max(sizes) == 1:  # A mean takes either layout.
        return s.reduce("mean", s.value(input), range(-axes, 0))
    return _channels_first(
        s, s.pool(_channels_last(s, input, axes), kind=kind, adaptive_size=sizes), axes
    )


def _pool(
    kind: Literal["max", "average"], axes: int, s: Scope, input: Tensor, kernel: Any, stride: Any,
    padding: Any, **options: Any,
) -> GraphValue:  # fmt: skip
    pads = _per_axis(s, padding, axes)
    kernel = tuple(kernel) if isinstance(kernel, list | tuple) else (kernel,) * axes
    is_whole = kernel == input.shape[-axes:] and s.result.shape[-axes:] == (1,) * axes
    if is_whole and not any(pads) and max(options.get("dilations", [1])) == 1:
        return _adaptive_pool(kind, axes, s, input, 1)  # This serves every size.
    kernel = _per_axis(s, kernel, axes)
    require(np.less_equal(pads, np.divide(kernel, 2)).all(), "a pad is over half the kernel")
    if kind == "average" and axes == 3:
        for size, length in zip(input.shape[-3:], kernel, strict=True):
            s.at_least(size, length)
    strides = kernel if stride in (None, (), []) else _per_axis(s, stride, axes)
    x = _channels_last(s, input, axes)
    return _channels_first(
        s, s.pool(x, kind=kind, kernel=kernel, strides=strides, padding=pads, **options), axes
    )


def _max_pool(
    axes: int, s: Scope, input: Tensor, kernel_size: Any, stride: Any = None, padding: Any = 0,
    dilation: Any = 1, ceil_mode: bool = False, return_indices: bool = False,
) -> GraphValue:  # fmt: skip
    require(not return_indices, "it returns indices")
    options = {"dilations": _per_axis(s, dilation, axes), "ceil_mode": ceil_mode}
    return _pool("max", axes, s, input, kernel_size, stride, padding, **options)


def _avg_pool(
    axes: int, s: Scope, input: Tensor, kernel_size: Any, stride: Any = None, padding: Any = 0,
    ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int | None = None,
) -> GraphValue:  # fmt: skip
    require(divisor_override is None, "it has a divisor of its own")
    options = {"ceil_mode": ceil_mode, "count_padding": count_include_pad}
    return _pool("average", axes, s, input, kernel_size, stride, padding, **options)


def _lp_pool(
    axes: int, s: Scope, input: Tensor, norm_type: float, kernel_size: Any, stride: Any = None,
    ceil_mode: bool = False,
) -> GraphValue:  # fmt: skip
    # PyTorch keeps the signs in an odd power, and scales up a window that overhangs.
    require(norm_type == 2 and not ceil_mode, "it is not a plain pool of squares")
    kernel = _per_axis(s, kernel_size, axes)
    strides = kernel if stride is None else _per_axis(s, stride, axes)
    return _channels_first(
        s, s.pool(_channels_last(s, input, axes), kind="lp", kernel=kernel, strides=strides), axes
    )


for _axes in (1, 2, 3):
    for _name, _translate in {
        "adaptive_avg_pool": functools.partial(_adaptive_pool, "average", _axes),
        "adaptive_max_pool": functools.partial(_adaptive_pool, "max", _axes),
        "avg_pool": functools.partial(_avg_pool, _axes),
        "lp_pool": functools.partial(_lp_pool, _axes),
        "max_pool": functools.partial(_max_pool, _axes),
    }.items():
        takes(f"{_name}{_axes}d", Kind.OPERATOR)(_translate)


# ---- Pads and resizes

_BORDERS: dict[str, Border] = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


@takes("pad")
def _pad(
    s: Scope, input: Tensor, pad: Sequence[Any], mode: str = "constant", value: float | None = None
) -> GraphValue:
    lengths = _per_axis(s, pad, len(pad)) if pad else []
    pairs = list(zip(lengths[::2], lengths[1::2], strict=True))[::-1]
    pairs = [(0, 0)] * (input.rank - len(pairs)) + pairs
    for size, pair in zip(input.shape, pairs, strict=True):
        require(mode == "constant" or min(pair) >= 0, "it crops, and its border is not constant")
        needed = {"reflect": max(pair) + 1, "circular": max(pair)}
        s.at_least(size, needed.get(mode, 1 - min(pair[0], 0) - min(pair[1], 0)))
    return s.pad(s.value(input), pairs, border=_BORDERS[mode], value=0 if value is None else value)


def _repeats(scale: float) -> bool:
    """Whether PyTorch's nearest pixels repeat each input so often, on all but very long axes.

    It multiplies by a rounded 1 / scale. If that is too small, as for 41, it misses an input's
    first copy.
    """
    return scale == int(scale) and float(np.float32(1 / scale)) * scale >= 1


@takes("interpolate upsample", Kind.OPERATOR)
def _interpolate(
    s: Scope, input: Tensor, size: Any = None, scale_factor: Any = None, mode: str = "nearest",
    align_corners: bool | None = None, recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> GraphValue:  # fmt: skip
    axes = input.rank - 2
    if mode == "area":
        return _adaptive_pool("average", axes, s, input, size)
    is_nearest = mode.startswith("nearest")
    require((is_nearest or mode.endswith("linear")) and not antialias, "padless has no such mode")
    x, old, new = _channels_last(s, input, axes), input.shape[2:], s.result.shape[2:]
    if scale_factor is None or recompute_scale_factor:
        # A scale of 0 stands for that of the sizes.
        scales = [
            next((k for k in (1, 2, 4, 8) if m == k * n), 0) for n, m in zip(old, new, strict=True)
        ]
    else:
        scales = _per_axis(s, scale_factor, axes)
    if is_nearest and all(scale and _repeats(scale) for scale in scales):
        for m in new:
            s.at_least(2**22 - m, 0)  # Beyond that many outputs, its floats are too coarse.
        y = s.resize(x, scales=scales, coordinates="asymmetric", rounding="floor")
        return _channels_first(
            s, y, axes
        )  # In this form, a convolution can take it into its window.
    for n, m, scale in zip(old, new, scales, strict=True):
        # Where an axis stays or doubles, only some of PyTorch's kernels ignore the scale.
        if is_nearest and scale > 1 and scale != 2:
            s.at_least(m - n * min(math.floor(scale), 2), 1)
    options: ResizeOptions = {
        "mode": "nearest" if is_nearest else "linear",
        "coordinates": "asymmetric"
        if mode == "nearest"
        else "align_corners"
        if align_corners
        else "half_pixel",
    }
    steps = [scale and 1 / scale for scale in scales]
    return _channels_first(s, s.resize_by_steps(x, steps, s.shape(new), **options), axes)
