"""The delegate for LiteRT. Install ai-edge-litert yourself."""

import functools
import inspect
import logging
from typing import TYPE_CHECKING, Any, Literal

from padless._system import library_path

if TYPE_CHECKING:
    from ai_edge_litert.interpreter import Delegate

__all__ = ["delegate", "enable", "get_library_path"]

_log = logging.getLogger("padless")


def get_library_path() -> str:
    """The delegate's file, for load_delegate."""
    return str(library_path("litert"))


def delegate(
    threads: int | None = None,
    *,
    claim: Literal["auto", "all"] = "auto",
    precision: Literal["f32", "bf16"] = "f32",
    log: bool = False,
) -> "Delegate":
    """Returns a delegate for an Interpreter's experimental_delegates. Several may share it.

    Without `threads` it uses the interpreter's num_threads. With claim="all" it takes every node
    that it can run, not only those that should be faster. precision="bf16" allows bfloat16 products
    where those are faster. With `log` it prints what it takes and leaves, and its plans.
    """
    from ai_edge_litert.interpreter import load_delegate

    options = {"threads": threads or 0, "claim": claim, "precision": precision, "log": int(log)}
    return load_delegate(get_library_path(), options)


def _obstacle(arguments: dict[str, Any]) -> str:
    """Why an interpreter with these arguments must stay as it is, if it must."""
    if arguments.get("experimental_delegates"):
        return "it has delegates of its own"
    if arguments.get("experimental_preserve_all_tensors"):
        return "it preserves all tensors"
    resolver = arguments.get("experimental_op_resolver_type")
    if getattr(resolver, "name", "AUTO") not in ("AUTO", "BUILTIN"):
        return "it chooses its own kernels"
    return ""


@functools.cache
def enable() -> None:
    """From now on, each new Interpreter that would use only XNNPACK gets the delegate.

    A model that fails to load with the delegate loads without, and the logger "padless" says so.
    """
    from ai_edge_litert.interpreter import Interpreter

    shared = delegate()
    create = Interpreter.__init__

    @functools.wraps(create)
    def create_either_way(*positional: Any, **named: Any) -> None:
        arguments = inspect.signature(create).bind(*positional, **named).arguments
        failure = ""
        if obstacle := _obstacle(arguments):
            _log.info("padless leaves an interpreter alone, since %s", obstacle)
        else:
            try:
                create(**arguments | {"experimental_delegates": [shared]})
                return
            except (RuntimeError, ValueError) as error:
                failure = str(error)
        create(**arguments)
        if failure:
            _log.warning(
                "A model runs without padless, since it fails to load with it: %s", failure
            )

    Interpreter.__init__ = create_either_way
