"""Runs an ONNX or LiteRT model with and without padless, and compares what it gives and takes."""

import argparse
import re
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from padless import _trace
from padless._contest import Call, Contest, Feeds, Inputs
from padless._system import library_path

PROGRAM = "python -m padless compare"


def time_in_turns(runs: list[Call], rounds: int) -> list[float]:
    """The median milliseconds of each."""
    samples: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds):
        for run, times in zip(runs, samples, strict=True):
            start = time.perf_counter()
            run()
            times.append((time.perf_counter() - start) * 1000)
    return [statistics.median(times) for times in samples]


def describe(nodes: Counter[str]) -> str:
    kinds = ", ".join(f"{count} {kind}" for kind, count in nodes.most_common())
    return f"{nodes.total()} ({kinds})" if nodes else "0"


def named_shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    return name, [int(size) for size in re.split("[,x]", sizes)]


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(PROGRAM, description=__doc__)
    parser.add_argument("model", type=Path, help="a .tflite file is for LiteRT")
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
    parser.add_argument(
        "--trace",
        type=Path,
        metavar="FILE",
        help="write each step's and task's time here, as a Chrome trace, and list the slowest",
    )
    parser.add_argument("--plugin", type=Path, help="another build of the plugin or the delegate")
    arguments = parser.parse_args(words)
    for path in (arguments.model, arguments.plugin, arguments.inputs):
        if path is not None and not path.is_file():
            parser.error(f"there is no file {path}")
    if min(arguments.threads, arguments.rounds, arguments.size) < 1:
        parser.error("--threads, --rounds and --size must be at least 1")
    if arguments.trace is not None:
        if arguments.trace.is_dir() or not arguments.trace.parent.is_dir():
            parser.error(f"--trace is {arguments.trace}; it must be a file in a folder that exists")
        given = (arguments.model, arguments.plugin, arguments.inputs)
        if arguments.trace.exists() and any(
            path and path.samefile(arguments.trace) for path in given
        ):
            parser.error(f"--trace would overwrite {arguments.trace}, which is an input")
    return arguments


def set_up(arguments: argparse.Namespace) -> Contest:
    given: Feeds = {}
    if arguments.inputs:
        with np.lib.npyio.NpzFile(arguments.inputs) as archive:
            given = dict(archive)
    inputs = Inputs(arguments.size, dict(arguments.shape), given)
    is_litert = arguments.model.suffix.lower() == ".tflite"
    try:
        if is_litert:
            from padless._interpreters import contest
        else:
            from padless._sessions import contest
    except ModuleNotFoundError as error:
        package = "ai-edge-litert" if is_litert else "onnxruntime"
        sys.exit(f"{error}; compare needs it: pip install {package}")
    library = arguments.plugin or library_path("litert" if is_litert else "onnxruntime")
    return contest(str(arguments.model), library, arguments.threads, arguments.claim, inputs)


def compare(arguments: argparse.Namespace) -> None:
    contest = set_up(arguments)
    pairs = [
        (expected.astype(np.float64), actual.astype(np.float64))
        for expected, actual in zip(*(run() for run in contest.runs), strict=True)
        if isinstance(expected, np.ndarray) and expected.dtype.kind in "fiub"
    ]
    difference = np.max([np.abs(a - b).max(initial=0) for a, b in pairs], initial=0)
    largest = np.max([np.abs(a).max(initial=0) for a, _ in pairs], initial=0)
    plain_ms, our_ms = time_in_turns(contest.runs, arguments.rounds)
    alone, both = contest.footprints

    print(f"nodes claimed:      {describe(contest.claimed)}")
    print(f"nodes left:         {describe(contest.left)}")
    reasons = re.findall(r"padless: leaves (\w.*)", contest.log)
    for reason in reasons:  # A name in the model must not steer the terminal.
        print("  " + "".join(c if c.isprintable() else repr(c)[1:-1] for c in reason))
    print(f"largest difference: {difference:.3g}, in outputs of up to {largest:.3g}")
    print(f"{contest.peer + ':':20}{plain_ms:.2f} ms")
    print(f"with padless:       {our_ms:.2f} ms ({plain_ms / our_ms:.2f}x)")
    for name, unit, i in (("loading:", "ms", 0), ("peak memory:", "MB", 1)):
        print(f"{name:20}{both[i]:.0f} {unit} with padless, {alone[i]:.0f} without")
    if arguments.trace is not None:
        runs = _trace.record(contest.profiled(), arguments.rounds)
        run = sorted(runs, key=lambda run: run.nanoseconds)[len(runs) // 2]
        arguments.trace.write_text(_trace.in_chrome_format(run))
        print(_trace.slowest_steps(run))


def main(words: list[str]) -> None:
    arguments = parse(words)
    try:
        compare(arguments)
    except Exception as error:  # ONNX Runtime's errors have no narrower base.
        sys.exit(f"{PROGRAM}: {error}")
