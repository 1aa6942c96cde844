#!/usr/bin/env python3
"""Runs an ONNX model with and without the padless plugin, and compares outputs and times."""

import argparse
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

PROVIDER = "PadlessExecutionProvider"
Feeds = dict[str, NDArray[Any]]


def open_session(
    model: str | bytes, threads: int, use_plugin: bool, claim: str = "auto"
) -> ort.InferenceSession:
    """The plugin must have been registered. Passing `providers=` would silently leave it out."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # It warns of each node that stays with the CPU provider.
    # Two sessions take turns here, and an idle one must not spin on the other's cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if use_plugin:
        devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
        options.add_provider_for_devices(devices, {"claim": claim})
    return ort.InferenceSession(model, options, enable_fallback=False)


def count_nodes(session: ort.InferenceSession, claimed: bool) -> Counter[str]:
    """The operator types that the plugin runs, or else those that it leaves."""
    return Counter(
        node.op_type
        for part in session.get_provider_graph_assignment_info()
        if (part.ep_name == PROVIDER) == claimed
        for node in part.get_nodes()
    )


def random_feeds(session: ort.InferenceSession, free_size: int) -> Feeds:
    """A free dimension is 1 if it comes first, and `free_size` elsewhere."""
    generator = np.random.default_rng(0)
    feeds: Feeds = {}
    for value in session.get_inputs():
        shape = [
            size if isinstance(size, int) else (free_size if axis > 0 else 1)
            for axis, size in enumerate(value.shape)
        ]
        name = value.type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype("float32" if name == "float" else name)
        data = generator.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
        feeds[value.name] = np.asarray(data, dtype)
    return feeds


def time_in_turns(sessions: list[ort.InferenceSession], feeds: Feeds, rounds: int) -> list[float]:
    """The median milliseconds of each session."""
    samples: list[list[float]] = [[] for _ in sessions]
    for _ in range(rounds):
        for session, times in zip(sessions, samples, strict=True):
            start = time.perf_counter()
            session.run(None, feeds)
            times.append((time.perf_counter() - start) * 1000)
    return [statistics.median(times) for times in samples]


def describe(nodes: Counter[str]) -> str:
    kinds = ", ".join(f"{count} {kind}" for kind, count in nodes.most_common())
    return f"{nodes.total()} ({kinds})" if nodes else "0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    built = Path(__file__).parents[1] / "build/release/libpadless_onnxruntime.so"
    parser.add_argument("--plugin", type=Path, default=built, help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--claim", choices=["auto", "all"], default="auto")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--size", type=int, default=224, help="for free dimensions after the batch")
    arguments = parser.parse_args()
    for path in (arguments.model, arguments.plugin):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    if min(arguments.threads, arguments.rounds, arguments.size) < 1:
        parser.error("--threads, --rounds and --size must be at least 1")

    ort.register_execution_provider_library(PROVIDER, str(arguments.plugin.resolve()))
    plain, ours = (
        open_session(str(arguments.model), arguments.threads, on, arguments.claim)
        for on in (False, True)
    )
    feeds = random_feeds(plain, arguments.size)
    pairs = [
        (expected.astype(np.float64), actual.astype(np.float64))
        for expected, actual in zip(plain.run(None, feeds), ours.run(None, feeds), strict=True)
        if isinstance(expected, np.ndarray) and expected.dtype.kind in "fiub"
    ]
    difference = np.max([np.abs(a - b).max(initial=0) for a, b in pairs], initial=0)
    largest = np.max([np.abs(a).max(initial=0) for a, _ in pairs], initial=0)
    plain_ms, our_ms = time_in_turns([plain, ours], feeds, arguments.rounds)

    print(f"nodes claimed:      {describe(count_nodes(ours, claimed=True))}")
    print(f"nodes left:         {describe(count_nodes(ours, claimed=False))}")
    print(f"largest difference: {difference:.3g}, in outputs of up to {largest:.3g}")
    print(f"CPU provider:       {plain_ms:.2f} ms")
    print(f"with padless:       {our_ms:.2f} ms ({plain_ms / our_ms:.2f}x)")


if __name__ == "__main__":
    main()
