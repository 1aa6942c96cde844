"""Runs PyTorch models, by `torch.compile(model, backend="padless")` or `convert(model)`."""

import copy
import functools
import itertools
import types
from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

import torch
from torch import nn

if torch.__version__ < "2.8":  # An older one cannot tell who else may write a weight.
    raise ImportError(f"padless.torch needs PyTorch 2.8 or later; this is {torch.__version__}")

from padless._options import Precision
from padless.torch._backend import backend, check_options
from padless.torch._kernel import is_watched

__all__ = ["backend", "convert"]

_Model = TypeVar("_Model", bound=nn.Module)
_numbers = itertools.count()


class _CompiledForward:
    """Stands in for a model's forward. It can be pickled, and a copy compiles anew."""

    def __init__(self, model: nn.Module, options: dict[str, str]) -> None:
        self._model = model
        self._patch = vars(model).get("forward")
        self._options = options

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return self._patch or types.MethodType(type(self._model).forward, self._model)

    @property
    def __code__(self) -> Any:  # torch.export reads it.
        return self.__wrapped__.__code__

    @functools.cached_property
    def _compiled(self) -> Any:
        forward = self.__wrapped__

        def call(*args: Any, **kwargs: Any) -> Any:
            return forward(*args, **kwargs)

        # Dynamo limits the recompilings of each piece of code, so each model gets its own.
        call.__code__ = call.__code__.replace(co_name=f"converted_{next(_numbers)}")
        return torch.compile(call, backend=backend, options=self._options)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling() and not is_watched():
            return self._compiled(*args, **kwargs)
        if self._patch is not None:
            return self._patch(*args, **kwargs)
        return type(self._model).forward(self._model, *args, **kwargs)  # Dynamo can follow this.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


def convert(
    model: _Model, *, precision: Precision = "default", claim: Literal["auto", "all"] = "auto"
) -> _Model:
    """Returns a copy of the model for inference, whose forward is compiled for padless.

    The copy is in eval mode, and its parameters need no gradients. It has the model's class and
    state_dict, and can be pickled and deep-copied. The keywords are the back end's options.
    """
    options: dict[str, str] = {"precision": precision, "claim": claim}
    check_options(options)
    with torch.inference_mode(False):  # Its tensors could never be trained again.
        # Weights that a hook has computed refuse to be copied with their history.
        held = [*model.buffers(), *(v for module in model.modules() for v in vars(module).values())]
        computed = {id(t): t.detach() for t in held if torch.is_tensor(t) and not t.is_leaf}
        converted = copy.deepcopy(model, computed).eval()
    for parameter in converted.parameters():
        parameter.requires_grad = False
    converted.forward = _CompiledForward(converted, options)
    return cast(_Model, converted)


def __getattr__(name: str) -> Any:
    """A model that version 0.2 pickled names its layers' classes here. They load as PyTorch's."""
    if name.endswith(("1d", "2d", "3d")) and hasattr(nn, name):
        return getattr(nn, name)
    raise AttributeError(f"module 'padless.torch' has no attribute {name!r}")
