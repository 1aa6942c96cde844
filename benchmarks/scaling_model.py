#!/usr/bin/env python3
"""Models how whole ONNX models would scale to more cores than this machine has.

Each model is cut for that many threads, and its tasks are timed one after the other on one core.
They are then replayed as src/runtime/parallel.cc would hand them out, with a measured cost for
each step that starts other threads. Efficiency is the time on one thread, over the threads times
the time on all of them. As a check, the model's time for two threads is divided by the real one.

Each MODEL.onnx has its inputs beside it in MODEL.npz, as onnx_zoo.py writes them.
"""

import argparse
import csv
import heapq
import os
import statistics
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "src/bindings/python"))
import numpy as np
import onnxruntime as ort

from padless._sessions import PROVIDER, profiled
from padless._trace import Run, Step, record

MODELLED_THREADS = (2, 8, 16)


def replay(tasks: list[float], threads: int) -> float:
    """Each thread takes its own share from the front, and then the others' but for their first."""
    length, longer = divmod(len(tasks), threads)
    bounds = [i * length + min(i, longer) for i in range(threads + 1)]
    shares = [tasks[bounds[i] : bounds[i + 1]] for i in range(threads)]
    clocks = [(share.pop(0), thread) for thread, share in enumerate(shares)]
    heapq.heapify(clocks)
    while any(shares):
        clock, thread = clocks[0]
        share = next(filter(None, shares[thread:] + shares[:thread]))
        heapq.heapreplace(clocks, (clock + share.pop(0), thread))
    return max(clocks)[0]


def task_times(repeats: tuple[Step, ...]) -> list[float]:
    """By number, the median over repeats of one step."""
    times = [[task.end - task.begin for task in sorted(step.tasks)] for step in repeats]
    return [statistics.median(samples) for samples in zip(*times, strict=True)]


def by_step(runs: list[Run]) -> list[tuple[Step, ...]]:
    return list(zip(*(run.steps for run in runs), strict=True))


def modelled_steps(runs: list[Run], barrier: float) -> list[float]:
    return [
        replay(task_times(repeats), repeats[0].threads) + barrier * (repeats[0].threads > 1)
        for repeats in by_step(runs)
    ]


def real_time(runs: list[Run]) -> float:
    return sum(statistics.median(step.nanoseconds for step in repeats) for repeats in by_step(runs))


def barrier_cost(runs: list[Run]) -> float:
    """The mean time by which a step on several threads outlasts the tasks of its busiest one."""

    def wait(step: Step) -> int:
        busy = [0] * step.threads
        for task in step.tasks:
            busy[task.thread] += task.end - task.begin
        return step.nanoseconds - max(busy)

    shared = [repeats for repeats in by_step(runs) if repeats[0].threads > 1]
    return statistics.fmean([statistics.median(map(wait, repeats)) for repeats in shared] or [0])


def measure(model: Path, rounds: int) -> dict[str, object]:
    feeds = dict(np.load(model.with_suffix(".npz")))
    # By real threads, and those that the work is cut for.
    sides = [(1, 1), (2, 2), *((1, threads) for threads in MODELLED_THREADS)]
    sessions = {side: profiled(str(model), feeds, *side) for side in sides}
    runs: dict[tuple[int, int], list[Run]] = {side: [] for side in sides}
    for _ in range(rounds):
        for side, session in sessions.items():
            runs[side].append(record(session, 1)[0])
    alone, barrier = real_time(runs[1, 1]), barrier_cost(runs[2, 2])
    times = {n: sum(modelled_steps(runs[1, n], barrier)) for n in MODELLED_THREADS}
    return {
        "model": model.stem,
        "one_thread_ms": round(alone / 1e6, 2),
        "barrier_us": round(barrier / 1e3, 1),
        "modelled_over_real_2": round(times[2] / max(real_time(runs[2, 2]), 1), 2),
        **{f"efficiency_{n}": round(alone / max(n * time, 1), 2) for n, time in times.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path, help="libpadless_onnxruntime.so")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    ort.register_execution_provider_library(PROVIDER, str(args.plugin.resolve()))
    table = csv.writer(sys.stdout, lineterminator="\n")
    for index, model in enumerate(args.models):
        row = measure(model, args.rounds)
        table.writerows([row, row.values()] if index == 0 else [row.values()])
        sys.stdout.flush()


if __name__ == "__main__":
    main()
