"""Opening ONNX Runtime's sessions to be measured, with the plugin or without."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime as ort

from padless._contest import Call, Contest, Feeds, Footprint, Inputs, Ports, footprint_of, log_of

PROVIDER = "PadlessExecutionProvider"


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


def count_nodes(session: ort.InferenceSession, claimed: bool) -> Counter[str]:
    """The operator types that the plugin runs, or else those that it leaves."""
    return Counter(
        node.op_type
        for part in session.get_provider_graph_assignment_info()
        if (part.ep_name == PROVIDER) == claimed
        for node in part.get_nodes()
    )


def _ports(session: ort.InferenceSession) -> Ports:
    ports: Ports = {}
    for value in session.get_inputs():
        name = value.type.removeprefix("tensor(").removesuffix(")")
        shape = [size if isinstance(size, int) else -1 for size in value.shape]
        ports[value.name] = (shape, np.dtype({"float": "float32"}.get(name, name)))
    return ports


def random_feeds(
    session: ort.InferenceSession, free_size: int, shapes: dict[str, list[int]] | None = None
) -> Feeds:
    return Inputs(free_size, shapes or {}, {}).feeds(_ports(session))


def _load(model: str, threads: int, plugin: Path | None, claim: str, feeds: Feeds) -> Call:
    if plugin is not None:
        ort.register_execution_provider_library(PROVIDER, str(plugin.absolute()))
    return partial(open_session(model, threads, plugin is not None, claim).run, None, feeds)


def footprint(model: str, threads: int, plugin: Path | None, claim: str, feeds: Feeds) -> Footprint:
    return footprint_of(partial(_load, model, threads, plugin, claim, feeds))


def profiled(model: str, feeds: Feeds, threads: int, cut_for: int = 0, claim: str = "auto") -> Call:
    """Runs a model, and logs its profile. With `cut_for`, its work is cut for that many threads."""
    settings = {"profile": "1", "threads": str(cut_for or threads)}
    session = open_session(model, threads, True, claim, settings=settings)
    options = ort.RunOptions()
    options.log_severity_level = 1
    return partial(session.run, None, feeds, options)


def contest(model: str, library: Path, threads: int, claim: str, inputs: Inputs) -> Contest:
    ort.register_execution_provider_library(PROVIDER, str(library.absolute()))
    plain = open_session(model, threads, use_plugin=False)
    log = log_of(lambda: open_session(model, threads, True, claim, log_level=1))
    ours = open_session(model, threads, True, claim)
    feeds = inputs.feeds(_ports(plain))
    return Contest(
        "CPU provider",
        runs=[partial(session.run, None, feeds) for session in (plain, ours)],
        footprints=[footprint(model, threads, path, claim, feeds) for path in (None, library)],
        claimed=count_nodes(ours, claimed=True),
        left=count_nodes(ours, claimed=False),
        log=log,
        profiled=lambda: profiled(model, feeds, threads, claim=claim),
    )
