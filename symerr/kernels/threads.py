"""Numbered jobs on all cores. Threads live for one call only, so a fork finds none missing."""

import os
import threading
from collections.abc import Callable, Iterator

import numpy as np


def cores() -> int:
    """The threads to use: SYMERR_THREADS if it is set, else every core that this process may run on."""
    if (chosen := os.environ.get("SYMERR_THREADS", "")).isdecimal():
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_out(jobs: int, worker: Callable[[Iterator[int]], None], threads: int | None = None) -> None:
    """Call `worker` in each thread with an iterator of the jobs not yet taken. An error or Ctrl-C stops them all."""
    remaining = iter(range(jobs))
    errors: list[BaseException] = []

    def work() -> None:
        try:
            with np.errstate(all="ignore"):
                worker(job for job in remaining if not errors)
        except BaseException as error:
            errors.append(error)

    helpers = [threading.Thread(target=work, daemon=True) for _ in range(min(jobs, threads or cores()) - 1)]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
