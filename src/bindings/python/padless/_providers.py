"""Naming the plugin to ONNX Runtime, whose versions differ in how that is done."""

import threading

import onnxruntime as ort

from padless.onnxruntime import get_ep_name

PLUGIN = get_ep_name()
# Unless this is named after the plugin, ONNX Runtime warns of the nodes that fall to it.
CPU = "CPUExecutionProvider"
# With this entry in the options, naming it is an error.
NO_FALLBACK = "session.disable_cpu_ep_fallback"

lock = threading.RLock()


def register(library: str) -> None:
    if tuple(map(int, ort.__version__.split(".")[:2])) < (1, 24):
        raise ImportError(f"onnxruntime is {ort.__version__}; padless needs 1.24 or later")
    with lock:
        if all(device.ep_name != PLUGIN for device in ort.get_ep_devices()):
            ort.register_execution_provider_library(PLUGIN, library)


def can_be_named() -> bool:
    """Whether a session's `providers` may hold the plugin."""
    return PLUGIN in ort.get_available_providers()


def entry_of(options: ort.SessionOptions, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:  # There is no such entry.
        return None


def fallbacks(options: ort.SessionOptions) -> list[str]:
    """The providers to name after the plugin."""
    return [] if options.has_providers() or entry_of(options, NO_FALLBACK) == "1" else [CPU]


def add_to(options: ort.SessionOptions, **settings: str) -> None:
    """It cannot be removed again."""
    after = fallbacks(options)
    devices = [device for device in ort.get_ep_devices() if device.ep_name == PLUGIN]
    options.add_provider_for_devices(devices, settings)
    for name in after:
        options.add_provider(name, {})
