"""Timing that drift does not bias."""

import time
from collections.abc import Callable
from statistics import median


def seconds(runs: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The median time of each run. They take turns, so that drift hits them all alike."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            time.sleep(0.3)  # ONNX Runtime's threads spin for a while after a run
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: median(own) for name, own in times.items()}
