"""Times work beside its peers, interleaved, so that both see the same machine.

Each `bench_*.py` here defines `rows(scratch: Path)`, which yields `Row`s.
"""

import statistics
import time
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    must_reach: float | None = None
    """The highest ratio to the peer that is good enough."""


def medians(*calls, rounds=20, each=1, reset=lambda: None):
    """The median time of each call. They take turns of `each` calls; `reset` is not timed."""
    times = [[] for _ in calls]
    for turn in range(rounds + 1):
        for call, taken in zip(calls, times, strict=True):
            for _ in range(each):
                reset()
                start = time.perf_counter()
                call()
                if turn:  # The first turn warms up.
                    taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]
