"""Changes InferenceSession, so that programs which know nothing of the plugin use it."""

import functools
import logging
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import onnxruntime as ort

from padless import _providers
from padless._providers import CPU, PLUGIN

Providers = Sequence[str | tuple[str, dict[str, Any]]] | None

_log = logging.getLogger("padless")
_with_initializers: weakref.WeakSet[ort.SessionOptions] = weakref.WeakSet()
# ONNX Runtime 1.24 takes a plugin only from the options, which keep it for good.
_with_plugin: weakref.WeakSet[ort.SessionOptions] = weakref.WeakSet()


def _lists_plugin_unawares(providers: Providers) -> bool:
    """A program that asks for all providers gets the plugin's name among them."""
    return _providers.can_be_named() and providers == ort.get_available_providers()


def _obstacle(options: ort.SessionOptions, providers: Providers) -> str:
    """Why a session must stay as it is, if it must."""
    names = {name if isinstance(name, str) else name[0] for name in providers or []}
    if _lists_plugin_unawares(providers):
        names -= {PLUGIN, "AzureExecutionProvider"}  # Most builds list that one. It runs no nodes.
    if names - {CPU} or (options.has_providers() and options not in _with_plugin):
        return "it chooses its own providers"
    if options.optimized_model_filepath:
        return "it saves an optimized model"
    if options in _with_initializers:
        return "its options replace an initializer"
    for switch in ("ep.context_enable", "session.disable_model_compile", _providers.NO_FALLBACK):
        if _providers.entry_of(options, switch) == "1":
            return f"{switch} is set"
    return ""


def _create_with_plugin(create: Callable[..., None], session: Any, *rest: Any) -> None:
    if _providers.can_be_named():
        create(session, [PLUGIN, CPU], None, *rest)
        return
    with _providers.lock:
        if session._sess_options not in _with_plugin:
            _providers.add_to(session._sess_options)
            _with_plugin.add(session._sess_options)
    create(session, None, None, *rest)


def _create_as_asked(
    create: Callable[..., None], session: Any, providers: Providers, *rest: Any
) -> None:
    if providers and _lists_plugin_unawares(providers):
        providers = [name for name in providers if name != PLUGIN]
    if session._sess_options not in _with_plugin:
        create(session, providers, *rest)
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Specified 'providers'")
        create(session, providers or [CPU], *rest)


@functools.cache
def install() -> None:
    """The plugin must have been registered."""
    # Both the constructor and set_providers end here, in subclasses too.
    create = ort.InferenceSession._create_inference_session
    add_initializer = ort.SessionOptions.add_initializer

    def create_either_way(
        session: Any, providers: Providers, provider_options: Any, *rest: Any
    ) -> None:
        session._sess_options = session._sess_options or ort.SessionOptions()
        failure = ""
        if obstacle := _obstacle(session._sess_options, providers):
            _log.info("padless leaves a session alone, since %s", obstacle)
        else:
            try:
                _create_with_plugin(create, session, *rest)
                return
            except Exception as error:  # ONNX Runtime's errors have no other base.
                failure = str(error)
        _create_as_asked(create, session, providers, provider_options, *rest)
        if failure:
            _log.warning(
                "A model runs without padless, since it fails to load with it: %s", failure
            )

    # The plugin would not see such a value, and options cannot be asked whether they have one.
    def note_initializer(options: ort.SessionOptions, name: str, value: ort.OrtValue) -> None:
        _with_initializers.add(options)
        add_initializer(options, name, value)

    ort.InferenceSession._create_inference_session = create_either_way
    ort.SessionOptions.add_initializer = note_initializer
