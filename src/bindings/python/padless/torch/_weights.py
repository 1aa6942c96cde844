"""Noticing that weights have changed, however they were written.

A tensor's version counter misses writes through `.data`, NumPy and fused optimizers. But PyTorch
can mark a storage as copy-on-write, and drops that mark before it hands anyone a pointer to write
through. Where the mark is gone, or could not be trusted, a digest of the contents decides. A raw
address may have been handed out before the mark was set, so each call also compares a few samples.
"""

import contextlib
import weakref
from collections.abc import Callable, Sequence

import torch

from padless import _core

_is_marked = torch._C._is_cow_tensor
# Each marking gets an object of its own, since the mark does not show whether it was set again.
_markings: weakref.WeakKeyDictionary[torch.UntypedStorage, object] = weakref.WeakKeyDictionary()
_latest_marking = object()


def address_of(tensor: torch.Tensor) -> int:
    """Unlike data_ptr, this keeps the mark."""
    start: int = torch._C._data_address(tensor) + tensor.storage_offset() * tensor.element_size()
    return start


def identity_of(tensors: Sequence[torch.Tensor]) -> tuple[object, ...]:
    """It stays the same while the tensors view the same memory in the same way.

    Dynamo does not always guard the shapes and strides of parameters.
    """
    places = (*map(torch._C._data_address, tensors), *map(torch.Tensor.storage_offset, tensors))
    return (*places, *map(torch.Tensor.size, tensors), *map(torch.Tensor.stride, tensors))


def _memory_of(tensor: torch.Tensor) -> tuple[int, int]:
    """Its address, and the bytes that its elements span."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return address_of(tensor), (last + 1) * tensor.element_size() * (tensor.numel() > 0)


def _users_of_storage(tensor: torch.Tensor) -> int:
    users: int = torch._C._storage_Use_Count(tensor.untyped_storage()._cdata)
    return users


_USERS_OF_OWN_STORAGE = _users_of_storage(torch.empty(1, device="cpu"))


def _is_shared(tensor: torch.Tensor) -> bool:
    """Whether a NumPy array or a DLPack consumer may hold a pointer that it got before the mark.

    Each keeps this tensor alive, or another on its storage.
    """
    return bool(tensor._use_count() > 1 or _users_of_storage(tensor) > _USERS_OF_OWN_STORAGE)


def _marking_of(tensor: torch.Tensor) -> object | None:
    return _markings.get(tensor.untyped_storage()) if _is_marked(tensor) else None


def _mark(tensor: torch.Tensor) -> object | None:
    global _latest_marking
    if _marking_of(tensor) is None and not _is_shared(tensor):
        with contextlib.suppress(RuntimeError):  # The memory is not PyTorch's own.
            # The clone dies at once, so a later write copies nothing.
            torch._lazy_clone(tensor.detach())
            _latest_marking = _markings[tensor.untyped_storage()] = object()
    return _marking_of(tensor)


class Watch:
    """Watches tensors without keeping them alive. `on_free` is called if one is freed."""

    def __init__(self, tensors: Sequence[torch.Tensor], on_free: Callable[..., object]) -> None:
        self._storages = [weakref.ref(tensor.untyped_storage(), on_free) for tensor in tensors]
        self._memory = list(map(_memory_of, tensors))
        self._digests = [_core.digest(*memory) for memory in self._memory]
        self._samples = _core.digest_samples(self._memory)
        self._markings = list(map(_mark, tensors))
        # The latest marking of any storage, when all of these were last found with their own.
        self._all_marked_at: object | None = None

    def finds_unchanged(self, tensors: Sequence[torch.Tensor]) -> bool:
        """The tensors must have the identity_of those that it was given."""
        if _core.digest_samples(self._memory) != self._samples:
            return False
        if self._all_marked_at is _latest_marking and all(map(_is_marked, tensors)):
            return True
        for i, tensor in enumerate(tensors):
            if self._markings[i] is None or self._markings[i] is not _marking_of(tensor):
                if _core.digest(*self._memory[i]) != self._digests[i]:
                    return False
                self._markings[i] = _mark(tensor)
        self._all_marked_at = _latest_marking if all(self._markings) else None
        return True
