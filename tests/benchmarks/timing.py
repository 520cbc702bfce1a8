"""Timers, and the table that the benchmark prints."""

import math
import time
import timeit
from statistics import geometric_mean

import numpy as np

_WITH_GC = "import gc; gc.enable()"


def best(call, repeat=5, least_seconds=0.05):
    """Seconds per call: the best of several batches, after one call to warm up."""
    once = max(timed(call)[0], 1e-7)
    number = max(1, min(100_000, math.ceil(least_seconds / min(once, timed(call)[0] + 1e-7))))
    return min(timeit.repeat(call, _WITH_GC, number=number, repeat=repeat)) / number


def in_turn(*calls, rounds=12):
    """The best time of each, over short batches that alternate, so that a busy spell of the machine hits them alike."""
    counts = [max(1, int(0.02 / min(timed(call)[0], timed(call)[0]))) for call in calls]
    times = [[timeit.timeit(call, _WITH_GC, number=n) / n for call, n in zip(calls, counts)] for _ in range(rounds)]
    return np.min(times, axis=0).tolist()


def beside_peers(ours, peers, rounds=5):
    """As a row for `report`, timed in turn."""
    seconds, *theirs = in_turn(ours, *peers.values(), rounds=rounds)
    return seconds, dict(zip(peers, theirs))


def after_a_rest(ours, peers):
    """The same for work on several cores. BLAS's threads spin after their work, and would slow whoever came next."""
    seconds = []
    for call in ours, *peers.values():
        time.sleep(0.5)
        seconds.append(best(call))
    return seconds[0], dict(zip(peers, seconds[1:]))


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def agree(ours, theirs, rtol=1e-8):
    np.testing.assert_allclose(np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float), rtol=rtol)


def duration(seconds):
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= s or s == 1e-6)
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def times(ratio):
    return f"{ratio:.{1 if ratio >= 1.1 else 2}f}×"


def report(title, rows, target=""):
    """`rows` maps a case to (our seconds, {peer: seconds}). A ratio above 1 is in our favour."""
    peers = list(next(iter(rows.values()))[1])
    print(f"\n### {title}\n\n| case | symerr | {' | '.join(peers)} |\n|{' --- |' * (len(peers) + 2)}")
    for case, (ours, theirs) in rows.items():
        cells = [f"{duration(theirs[peer])} ({times(theirs[peer] / ours)})" for peer in peers]
        print(f"| {case} | {duration(ours)} | {' | '.join(cells)} |")
    if len(rows) > 1:
        means = [geometric_mean(theirs[peer] / ours for ours, theirs in rows.values()) for peer in peers]
        print(f"| geometric mean | | {' | '.join(map(times, means))} |")
    print(f"\nTarget: {target}" if target else "", flush=True)
