"""Quick solutions to a few digits, for a search that tries thousands of wild parameters and needs only the best."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from symerr.algebra.program import Program
from symerr.arrays import Array
from symerr.kernels.operations import stacked

ROUGH = ContextVar("rough", default=False)

_TOLERANCE = 1e-4
_STEPS = 100


@contextmanager
def roughly() -> Iterator[None]:
    previous = ROUGH.set(True)
    try:
        yield
    finally:
        ROUGH.reset(previous)


def rough_trajectories(rates: Program, own: Array, parameters: Array) -> Array:
    """Dormand and Prince's pair with a step for each row, which SciPy's solvers lack. A stiff row is given up."""
    from scipy.integrate import RK45

    end, time, states = own[0], own[1], own[2:]
    found, active = np.full(states.shape, np.nan), np.arange(end.size)
    step, first, peak = (end - time) / 8, stacked(rates, [time, *states, *parameters]), np.abs(states)
    for _ in range(_STEPS):
        slopes = np.empty((RK45.n_stages + 1, *states.shape))
        slopes[0] = first
        for stage, (share, weights) in enumerate([*zip(RK45.C[1:], RK45.A[1:]), (1, RK45.B)], 1):
            ahead = states + step * np.tensordot(weights[:stage], slopes[:stage], 1)
            slopes[stage] = stacked(rates, [time + share * step, *ahead, *parameters])
        allowed = _TOLERANCE * (np.abs(ahead) + 1e-2 * peak) + 1e-300
        error = np.nan_to_num(np.abs(step * np.tensordot(RK45.E, slopes, 1) / allowed).max(axis=0), nan=np.inf)
        good = error <= 1
        done = good & (np.abs(step) >= np.abs(end - time))
        found[:, active[done]] = ahead[:, done]
        time, states, first = time + good * step, np.where(good, ahead, states), np.where(good, slopes[-1], first)
        step = np.copysign(np.minimum(np.abs(step) * np.clip(0.9 * error**-0.2, 0.1, 5), np.abs(end - time)), step)
        going = ~done & (np.abs(step) > 1e-6 * np.abs(end - time))
        kept = [each[..., going] for each in (active, end, time, step, states, first, peak, parameters)]
        active, end, time, step, states, first, peak, parameters = kept
        peak = np.maximum(peak, np.abs(states))
        if not active.size:
            break
    return found
