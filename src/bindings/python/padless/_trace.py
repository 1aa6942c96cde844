"""Profiles of a plan's steps and tasks, as src/graph/hosting/profile_log.h writes them."""

import json
import time
from typing import Any, NamedTuple

from padless._contest import Call, log_of


class Task(NamedTuple):
    number: int
    thread: int
    begin: int  # In nanoseconds, as all times here.
    end: int


class Step(NamedTuple):
    threads: int
    begin: int
    end: int
    multiplies: int
    description: str
    tasks: list[Task]

    @property
    def nanoseconds(self) -> int:
        return max(self.end - self.begin, 1)


class Run(NamedTuple):
    nanoseconds: int  # With the host's nodes, and the writing of the log.
    peak: float  # Multiplies in a nanosecond, on one core.
    steps: list[Step]

    def share_of_peak(self, step: Step) -> float:
        return step.multiplies / (step.nanoseconds * step.threads * self.peak)


def parse(log: str, nanoseconds: int) -> Run:
    peak = 1.0
    steps: list[Step] = []
    tasks: list[Task] = []
    for line in log.splitlines():
        match line.split(" ", 5):
            case ["peak", rate]:
                peak = float(rate)
            case ["task", *numbers]:
                tasks.append(Task(*map(int, numbers)))
            case ["step", threads, begin, end, multiplies, text]:
                steps.append(Step(int(threads), int(begin), int(end), int(multiplies), text, tasks))
                tasks = []
    return Run(nanoseconds, peak, steps)


def record(profiled: Call, count: int) -> list[Run]:
    runs = []
    for _ in range(2 + count):
        start = time.perf_counter_ns()
        log = log_of(profiled)
        runs.append(parse(log, time.perf_counter_ns() - start))
    return runs[2:]  # The first make the plans, and touch the memory.


def in_chrome_format(run: Run) -> str:
    """JSON with a track for the steps, and one for each thread's tasks."""
    start = min((step.begin for step in run.steps), default=0)
    events: list[dict[str, Any]] = []

    def add(track: int, name: str, span: Step | Task, **details: float) -> None:
        times = {"ts": (span.begin - start) / 1000, "dur": (span.end - span.begin) / 1000}
        events.append({"name": name, "ph": "X", "pid": 0, "tid": track, **times, "args": details})

    for step in run.steps:
        share = round(run.share_of_peak(step), 3)
        add(0, step.description, step, multiplies=step.multiplies, share_of_peak=share)
        for task in step.tasks:
            add(task.thread + 1, step.description, task, task=task.number)
    for track in sorted({event["tid"] for event in events}):
        name = f"thread {track - 1}" if track else "steps"
        events.append(
            {"name": "thread_name", "ph": "M", "pid": 0, "tid": track, "args": {"name": name}}
        )
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns"})


def slowest_steps(run: Run, count: int = 10) -> str:
    total = sum(step.nanoseconds for step in run.steps)
    lines = [
        f"steps:              {len(run.steps)}, which take {total / 1e6:.2f} ms; the slowest are",
        "        ms  of all  of FMA peak  threads",
    ]
    for step in sorted(run.steps, key=lambda step: -step.nanoseconds)[:count]:
        share = f"{run.share_of_peak(step):.0%}" if step.multiplies else ""
        lines.append(
            f"{step.nanoseconds / 1e6:10.3f}{step.nanoseconds / total:8.1%}{share:>13}"
            f"{step.threads:9}  {step.description}"
        )
    return "\n".join(lines) if run.steps else "steps:              none"
