"""How the races of whole models are timed."""

import statistics
import time
from collections.abc import Callable, Mapping


def in_turns(
    sides: Mapping[str, Callable[[], object]], seconds: float, pause: float
) -> tuple[float, dict[str, float]]:
    """The seconds of the side "padless", and each side's time over that, as medians of rounds.

    The pause lets the threads of the side before go to sleep.
    """
    times: dict[str, list[float]] = {name: [] for name in sides}
    deadline = time.perf_counter() + seconds
    while len(times["padless"]) < 5 or time.perf_counter() < deadline:
        for name, run in sides.items():
            time.sleep(pause)
            start = time.perf_counter()
            run()
            repeats = int(0.05 / (time.perf_counter() - start))
            if repeats:  # A short model is timed warm.
                start = time.perf_counter()
                for _ in range(repeats):
                    run()
            times[name].append((time.perf_counter() - start) / max(repeats, 1))
    ours = times["padless"]
    return statistics.median(ours), {
        name: statistics.median(a / b for a, b in zip(theirs, ours, strict=True))
        for name, theirs in times.items()
    }
