"""Runs an ONNX model with and without the padless plugin, and compares what it gives and takes."""

# It imports nothing of padless, so that the plugin's tests can use it without building a wheel.

import argparse
import multiprocessing
import os
import re
import statistics
import sys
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

PROGRAM = "python -m padless compare"
PROVIDER = "PadlessExecutionProvider"
Feeds = dict[str, NDArray[Any]]


def open_session(
    model: str | bytes, threads: int, use_plugin: bool, claim: str = "auto", log_level: int = 3
) -> ort.InferenceSession:
    """The plugin must have been registered. Passing `providers=` would silently leave it out."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = (
        log_level  # At 2 it warns of each node that stays with the CPU provider.
    )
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


def open_and_explain(
    model: str, threads: int, claim: str
) -> tuple[ort.InferenceSession, list[str]]:
    """Also returns a line for each node that the plugin leaves. It gives those only to the log."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        standard_error = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            open_session(model, threads, True, claim, log_level=1)
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
        log.seek(0)
        lines = re.findall(r"padless: leaves (\w.*)", log.read())
    return open_session(model, threads, True, claim), lines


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


def time_in_turns(sessions: list[ort.InferenceSession], feeds: Feeds, rounds: int) -> list[float]:
    """The median milliseconds of each session."""
    samples: list[list[float]] = [[] for _ in sessions]
    for _ in range(rounds):
        for session, times in zip(sessions, samples, strict=True):
            start = time.perf_counter()
            session.run(None, feeds)
            times.append((time.perf_counter() - start) * 1000)
    return [statistics.median(times) for times in samples]


class Footprint(NamedTuple):
    loading_ms: float
    peak_megabytes: float  # To load and to run three times, beyond what the interpreter held.


def _megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def _footprint_here(
    model: str, threads: int, plugin: Path | None, claim: str, feeds: Feeds
) -> Footprint:
    before = _megabytes("VmRSS")
    if plugin is not None:
        ort.register_execution_provider_library(PROVIDER, str(plugin.resolve()))
    start = time.perf_counter()
    session = open_session(model, threads, plugin is not None, claim)
    seconds = time.perf_counter() - start
    for _ in range(3):
        session.run(None, feeds)
    return Footprint(1000 * seconds, _megabytes("VmHWM") - before)


def footprint(model: str, threads: int, plugin: Path | None, claim: str, feeds: Feeds) -> Footprint:
    """Takes a process of its own, since a peak cannot be undone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_footprint_here, model, threads, plugin, claim, feeds).result()


def describe(nodes: Counter[str]) -> str:
    kinds = ", ".join(f"{count} {kind}" for kind, count in nodes.most_common())
    return f"{nodes.total()} ({kinds})" if nodes else "0"


def named_shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    return name, [int(size) for size in re.split("[,x]", sizes)]


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(PROGRAM, description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "--shape",
        type=named_shape,
        action="append",
        default=[],
        metavar="[NAME=]1,3,224,224",
        help="of one random input; without a name, of the first",
    )
    parser.add_argument(
        "--inputs", type=Path, metavar="NPZ", help="inputs by name; others are random"
    )
    parser.add_argument("--size", type=int, default=224, help="for free dimensions after the batch")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--claim", choices=["auto", "all"], default="auto")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--plugin", type=Path, help="another libpadless_onnxruntime.so")
    arguments = parser.parse_args(words)
    for path in (arguments.model, arguments.plugin, arguments.inputs):
        if path is not None and not path.is_file():
            parser.error(f"there is no file {path}")
    if min(arguments.threads, arguments.rounds, arguments.size) < 1:
        parser.error("--threads, --rounds and --size must be at least 1")
    return arguments


def make_feeds(session: ort.InferenceSession, arguments: argparse.Namespace) -> Feeds:
    names = [value.name for value in session.get_inputs()]
    shapes = {name or "".join(names[:1]): shape for name, shape in arguments.shape}
    given: Feeds = {}
    if arguments.inputs:
        with np.lib.npyio.NpzFile(arguments.inputs) as archive:
            given = dict(archive)
    if unknown := (shapes | given).keys() - names:
        raise ValueError(f"the model has no input {min(unknown)!r}; it has {names}")
    return random_feeds(session, arguments.size, shapes) | given


def compare(arguments: argparse.Namespace, plugin: Path) -> None:
    model = str(arguments.model)
    plain = open_session(model, arguments.threads, use_plugin=False)
    ours, reasons = open_and_explain(model, arguments.threads, arguments.claim)
    feeds = make_feeds(plain, arguments)
    pairs = [
        (expected.astype(np.float64), actual.astype(np.float64))
        for expected, actual in zip(plain.run(None, feeds), ours.run(None, feeds), strict=True)
        if isinstance(expected, np.ndarray) and expected.dtype.kind in "fiub"
    ]
    difference = np.max([np.abs(a - b).max(initial=0) for a, b in pairs], initial=0)
    largest = np.max([np.abs(a).max(initial=0) for a, _ in pairs], initial=0)
    plain_ms, our_ms = time_in_turns([plain, ours], feeds, arguments.rounds)
    alone, both = (
        footprint(model, arguments.threads, path, arguments.claim, feeds) for path in (None, plugin)
    )

    print(f"nodes claimed:      {describe(count_nodes(ours, claimed=True))}")
    print(f"nodes left:         {describe(count_nodes(ours, claimed=False))}")
    for reason in reasons:  # A name in the model must not steer the terminal.
        print("  " + "".join(c if c.isprintable() else repr(c)[1:-1] for c in reason))
    print(f"largest difference: {difference:.3g}, in outputs of up to {largest:.3g}")
    print(f"CPU provider:       {plain_ms:.2f} ms")
    print(f"with padless:       {our_ms:.2f} ms ({plain_ms / our_ms:.2f}x)")
    for name, unit, i in (("loading:", "ms", 0), ("peak memory:", "MB", 1)):
        print(f"{name:20}{both[i]:.0f} {unit} with padless, {alone[i]:.0f} without")


def main(words: list[str], default_plugin: Callable[[], Path]) -> None:
    arguments = parse(words)
    try:
        plugin = arguments.plugin or default_plugin()
        ort.register_execution_provider_library(PROVIDER, str(plugin.resolve()))
        compare(arguments, plugin)
    except Exception as error:  # ONNX Runtime's errors have no narrower base.
        sys.exit(f"{PROGRAM}: {error}")
