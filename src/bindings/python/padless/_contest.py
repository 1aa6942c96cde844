"""Measuring a model with padless and without, in any engine."""

import multiprocessing
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from padless._system import peak_bytes

Feeds = dict[str, NDArray[Any]]
Ports = dict[str, tuple[list[int], np.dtype[Any]]]  # A model's inputs. A free size is -1.
Call = Callable[[], list[Any]]  # Runs a model once, and returns its outputs.


class Inputs(NamedTuple):
    """What a user has said of them, by name. The empty name stands for the first."""

    free_size: int  # A free size that comes first is 1.
    shapes: dict[str, list[int]]
    given: Feeds

    def feeds(self, ports: Ports) -> Feeds:
        shapes = {name or next(iter(ports), ""): shape for name, shape in self.shapes.items()}
        if unknown := (shapes | self.given).keys() - ports.keys():
            raise ValueError(f"the model has no input {min(unknown)!r}; it has {list(ports)}")
        generator = np.random.default_rng(0)
        feeds: Feeds = {}
        for name, (sizes, dtype) in ports.items():
            shape = [n if n >= 0 else self.free_size if axis else 1 for axis, n in enumerate(sizes)]
            shape = shapes.get(name, shape)
            data = generator.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
            feeds[name] = np.asarray(data, dtype)
        return feeds | self.given


class Footprint(NamedTuple):
    loading_ms: float
    peak_megabytes: float  # To load and to run three times, beyond what the interpreter held.


class Contest(NamedTuple):
    peer: str
    runs: list[Call]  # These two have the peer's, and then ours.
    footprints: list[Footprint]
    claimed: Counter[str]
    left: Counter[str]
    log: str  # Of loading the model with padless.
    profiled: Callable[[], Call]


def log_of(action: Callable[[], object]) -> str:
    """What an engine logs meanwhile. padless has no other way to tell what it does there."""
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


def _footprint_here(load: Callable[[], Call]) -> Footprint:
    before, start = peak_bytes(), time.perf_counter()
    run = load()
    seconds = time.perf_counter() - start
    for _ in range(3):
        run()
    return Footprint(1000 * seconds, (peak_bytes() - before) / 2**20)


def footprint_of(load: Callable[[], Call]) -> Footprint:
    """Takes a process of its own, since a peak cannot be undone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_footprint_here, load).result()
