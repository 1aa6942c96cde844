"""The plugin for ONNX Runtime 1.24 or later, which you install yourself."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

from padless._system import library_path

if TYPE_CHECKING:
    import onnxruntime

__all__ = ["enable", "get_ep_name", "get_ep_names", "get_library_path", "session"]


def get_library_path() -> str:
    """The plugin's file, for onnxruntime.register_execution_provider_library."""
    return str(library_path("onnxruntime"))


def get_ep_name() -> str:
    """The name of the plugin's execution provider."""
    return "PadlessExecutionProvider"


def get_ep_names() -> list[str]:
    """The names of all the plugin's execution providers. There is one."""
    return [get_ep_name()]


def enable() -> None:
    """From now on, each new session that would use only the CPU provider gets the plugin.

    Call it before making any SessionOptions. A model that fails to load with the plugin loads
    without, and the logger "padless" says so.
    """
    library = get_library_path()
    from padless import _every_session, _providers

    _providers.register(library)
    _every_session.install()


def session(
    model: str | bytes | os.PathLike[str],
    sess_options: "onnxruntime.SessionOptions | None" = None,
    *,
    claim: Literal["auto", "all"] | None = None,
    precision: Literal["f32", "bf16"] | None = None,
    **arguments: Any,
) -> "onnxruntime.InferenceSession":
    """Returns an InferenceSession with the plugin on. The CPU provider runs what it leaves.

    With claim="all" it takes every node that it can run, not only those that should be faster.
    precision="bf16" allows bfloat16 products where those are faster. These two apply to this
    session alone, and replace what sess_options may say. Other arguments go to InferenceSession.
    """
    if "providers" in arguments:
        raise TypeError("providers would turn the plugin off; add others to sess_options instead")
    library, name = get_library_path(), get_ep_name()
    import onnxruntime

    from padless import _providers

    _providers.register(library)
    options = sess_options or onnxruntime.SessionOptions()
    settings = {key: value for key, value in [("claim", claim), ("precision", precision)] if value}
    # A fallback would hide an error by running the model without the plugin.
    arguments = {"enable_fallback": False} | arguments
    if _providers.can_be_named() and not options.has_providers():
        providers = [(name, settings), *_providers.fallbacks(options)]
        return onnxruntime.InferenceSession(model, options, providers, **arguments)
    if sess_options is None:
        _providers.add_to(options, **settings)
        return onnxruntime.InferenceSession(model, options, **arguments)

    # Only the options can name the plugin here, and they have no way to copy or to remove anything.
    with _providers.lock, _settings_for_now(options, settings):
        if options.has_providers():
            opened = onnxruntime.InferenceSession(model, options, **arguments)
            if name in opened.get_providers():
                return opened
        _providers.add_to(options)
        return onnxruntime.InferenceSession(model, options, **arguments)


@contextmanager
def _settings_for_now(
    options: "onnxruntime.SessionOptions", settings: Mapping[str, str]
) -> Iterator[None]:
    """Afterwards each setting has its earlier value again, or else its default."""
    from padless._providers import entry_of

    earlier = {}
    for key, value in settings.items():
        entry = f"ep.{get_ep_name().lower()}.{key}"
        earlier[entry] = entry_of(options, entry) or {"claim": "auto", "precision": "f32"}[key]
        options.add_session_config_entry(entry, value)
    try:
        yield
    finally:
        for entry, value in earlier.items():
            options.add_session_config_entry(entry, value)
