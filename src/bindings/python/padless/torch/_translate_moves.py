"""Nodes that only move a tensor's elements. Most take their sizes from their result."""

from collections.abc import Sequence
from typing import Any

from padless._core import GraphValue
from padless.torch._facts import Size, Tensor
from padless.torch._scope import Kind, Scope, require, takes

_END = 2**62


@takes("clone contiguous cpu detach float pos to type type_as", Kind.VIEW)
def _same(s: Scope, input: Tensor, *args: Any, **kwargs: Any) -> GraphValue:
    return s.value(input)


@takes("alpha_dropout dropout dropout1d dropout2d dropout3d", Kind.VIEW)
def _dropout(
    s: Scope, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> GraphValue:
    require(p == 0 or not training, "it is not inference")
    return s.value(input)


@takes("flatten reshape reshape_as squeeze unflatten unsqueeze view view_as", Kind.VIEW)
def _reshape(s: Scope, input: Tensor, *args: Any, **kwargs: Any) -> GraphValue:
    require("out" not in kwargs, "it writes into a given tensor")
    return s.like_result(s.value(input))


@takes("broadcast_to expand expand_as", Kind.VIEW)
def _expand(s: Scope, input: Tensor, *args: Any, **kwargs: Any) -> GraphValue:
    return s.broadcast(s.value(input), s.shape(s.result.shape))


@takes("permute", Kind.VIEW)
def _permute(s: Scope, input: Tensor, *order: Any, dims: Sequence[int] = ()) -> GraphValue:
    axes = dims or (order[0] if order and isinstance(order[0], list | tuple) else order)
    return s.transpose(s.value(input), [axis % input.rank for axis in axes])


@takes("swapaxes t transpose", Kind.VIEW)
def _transpose(s: Scope, input: Tensor, dim0: int = 0, dim1: int = -1) -> GraphValue:
    require(input.rank > 0, "its input has no axes")
    order = list(range(input.rank))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return _permute(s, input, order)


@takes("movedim", Kind.VIEW)
def _movedim(s: Scope, input: Tensor, source: int, destination: int) -> GraphValue:
    require(isinstance(source, int) and input.rank > 0, "it does not move one axis")
    order = [axis for axis in range(input.rank) if axis != source % input.rank]
    order.insert(destination % input.rank, source)
    return _permute(s, input, order)


@takes("getitem", Kind.VIEW)
def _getitem(s: Scope, input: Tensor | tuple[Tensor, ...], index: Any) -> GraphValue:
    if isinstance(input, tuple):
        require(isinstance(index, int), "it does not take one part")
        return s.part(input, index)
    entries = [
        entry for entry in (index if isinstance(index, tuple) else [index]) if entry is not None
    ]
    require(all(type(e) in (int, slice) or e is ... for e in entries), "an index is not plain")
    if ... in entries:
        place = entries.index(...)
        entries[place : place + 1] = [slice(None)] * (input.rank + 1 - len(entries))
    x = s.value(input)
    for axis, entry in enumerate(entries):
        part = slice(entry, entry + 1 or None) if isinstance(entry, int) else entry
        bounds = (0 if part.start is None else part.start, _END if part.stop is None else part.stop)
        if part != slice(None):
            x = s.slice(x, axis, s.size(bounds[0]), s.size(bounds[1]), s.number(part.step or 1))
    is_sliced = all(isinstance(e, slice) for e in entries) and s.result.rank == input.rank
    return x if is_sliced else s.like_result(x)


@takes("narrow", Kind.VIEW)
def _narrow(s: Scope, input: Tensor, dim: int, start: Size, length: Size) -> GraphValue:
    s.at_least(start, 0)
    return s.slice(s.value(input), dim, s.size(start), s.size(start + length))


@takes("chunk split", Kind.VIEW)
def _split(
    s: Scope, input: Tensor, chunks: Any = None, dim: int = 0, *, split_size: Any = None,
    split_size_or_sections: Any = None,
) -> list[GraphValue]:  # fmt: skip
    return s.split(s.value(input), dim, s.shape([part.shape[dim] for part in s.result]))


@takes("unbind", Kind.VIEW)
def _unbind(s: Scope, input: Tensor, dim: int = 0) -> list[GraphValue]:
    parts = s.split(s.value(input), dim, [1] * len(s.result))
    return [s.reshape(part, s.shape(s.result[0].shape)) for part in parts]


@takes("cat concat concatenate")
def _cat(s: Scope, tensors: Sequence[Tensor], dim: int = 0) -> GraphValue:
    return s.concat([s.value(tensor) for tensor in tensors], dim)


@takes("stack")
def _stack(s: Scope, tensors: Sequence[Tensor], dim: int = 0) -> GraphValue:
    shape = s.shape(s.result.shape)
    shape[dim] = 1
    return s.concat([s.reshape(s.value(tensor), shape) for tensor in tensors], dim)


@takes("channel_shuffle")
def _channel_shuffle(s: Scope, input: Tensor, groups: int) -> GraphValue:
    return s.to_channels_first(s.shuffle_channels(s.to_channels_last(s.value(input)), groups))


@takes("pixel_shuffle")
def _pixel_shuffle(s: Scope, input: Tensor, upscale_factor: int) -> GraphValue:
    x = s.value(input)
    if input.rank != 4:
        x = s.reshape(x, [-1, *s.shape(input.shape[-3:])])
    y = s.to_channels_first(
        s.depth_to_space(s.to_channels_last(x), upscale_factor, "channel_major")
    )
    return y if input.rank == 4 else s.like_result(y)


@takes("pixel_unshuffle")
def _pixel_unshuffle(s: Scope, input: Tensor, downscale_factor: int) -> GraphValue:
    height, width = s.shape(s.result.shape[-2:])
    blocks = s.reshape(s.value(input), [-1, height, downscale_factor, width, downscale_factor])
    return s.like_result(s.transpose(blocks, [0, 2, 4, 1, 3]))
