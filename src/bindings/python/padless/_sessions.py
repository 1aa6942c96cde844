"""Opening ONNX Runtime's sessions to be measured, with the plugin or without."""

import multiprocessing
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from padless._system import peak_bytes

PROVIDER = "PadlessExecutionProvider"
Feeds = dict[str, NDArray[Any]]


def open_session(
    model: str | bytes,
    threads: int,
    use_plugin: bool,
    claim: str = "auto",
    log_level: int = 3,
    settings: dict[str, str] | None = None,
) -> ort.InferenceSession:
    """The plugin must have been registered. Passing `providers=` would silently leave it out."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    # At 2 it warns of each node that stays with the CPU provider.
    options.log_severity_level = log_level
    # Two sessions take turns here, and an idle one must not spin on the other's cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if use_plugin:
        devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
        options.add_provider_for_devices(devices, {"claim": claim} | (settings or {}))
    return ort.InferenceSession(model, options, enable_fallback=False)


def log_of(action: Callable[[], object]) -> str:
    """What ONNX Runtime logs meanwhile. The plugin has no other way to tell what it does."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        standard_error = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            action()
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
        log.seek(0)
        return log.read().replace("\0", "")  # On Windows it writes UTF-16.


def count_nodes(session: ort.InferenceSession, claimed: bool) -> Counter[str]:
    """The operator types that the plugin runs, or else those that it leaves."""
    return Counter(
        node.op_type
        for part in session.get_provider_graph_assignment_info()
        if (part.ep_name == PROVIDER) == claimed
        for node in part.get_nodes()
    )


def random_feeds(
    session: ort.InferenceSession, free_size: int, shapes: dict[str, list[int]] | None = None
) -> Feeds:
    """Without a shape, a free dimension is 1 if it comes first, and `free_size` elsewhere."""
    generator = np.random.default_rng(0)
    feeds: Feeds = {}
    for value in session.get_inputs():
        shape = [
            size if isinstance(size, int) else (free_size if axis > 0 else 1)
            for axis, size in enumerate(value.shape)
        ]
        shape = (shapes or {}).get(value.name, shape)
        name = value.type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype({"float": "float32"}.get(name, name))
        data = generator.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
        feeds[value.name] = np.asarray(data, dtype)
    return feeds


class Footprint(NamedTuple):
    loading_ms: float
    peak_megabytes: float  # To load and to run three times, beyond what the interpreter held.


def _footprint_here(
    model: str, threads: int, plugin: Path | None, claim: str, feeds: Feeds
) -> Footprint:
    before = peak_bytes()
    if plugin is not None:
        ort.register_execution_provider_library(PROVIDER, str(plugin.resolve()))
    start = time.perf_counter()
    session = open_session(model, threads, plugin is not None, claim)
    seconds = time.perf_counter() - start
    for _ in range(3):
        session.run(None, feeds)
    return Footprint(1000 * seconds, (peak_bytes() - before) / 2**20)


def footprint(model: str, threads: int, plugin: Path | None, claim: str, feeds: Feeds) -> Footprint:
    """Takes a process of its own, since a peak cannot be undone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_footprint_here, model, threads, plugin, claim, feeds).result()
