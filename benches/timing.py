"""The one timing loop of these scripts."""

import math
import time
from collections.abc import Callable


def timed(call: Callable[[], object], runs: int, within: float = math.inf) -> list[float]:
    """The seconds that each of `runs` calls takes. None starts once they add up to `within`."""
    times: list[float] = []
    while len(times) < runs and sum(times) < within:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times
