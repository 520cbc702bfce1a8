"""The spread of a staircase, such as floor(x/d)*d: the share of normal draws on each step is known without drawing."""

from functools import lru_cache

import numpy as np

from symerr.algebra.derivatives import is_linear
from symerr.algebra.program import Builder, Program
from symerr.arrays import Array
from symerr.kernels.operations import interpret

MOST_STEPS = 64
_REACH = 5  # standard deviations, beyond which no draw falls
_FARTHEST = 2.0**40  # from zero; there a float still tells the parts of a step apart


@lru_cache(maxsize=128)
def as_staircase(program: Program, varying: tuple[int, ...]) -> tuple[Program, Program, str] | None:
    """A linear program of the inputs, and one of its result and the inputs that only takes this one step function."""
    builder = Builder()
    inputs = builder.inputs(program.arity)
    (output,) = builder.inline(program, inputs)
    for index in builder.reached([output]):
        op, args, _ = builder.steps[index]
        if op in ("floor", "ceil", "sign") and set(builder.reached([output], [index])).isdisjoint(varying):
            inner = builder.finish(inputs, args)
            if is_linear(inner, varying):
                return inner, builder.finish([index, *inputs], [output]), op
    return None


def staircase_spread(outer: Program, op: str, inputs: Array, centres: Array, us: Array, trials: int) -> Array:
    """Over so many evenly spread draws of centres ± us. It is NaN for a row with too many steps, or one undefined."""
    from scipy.special import ndtr

    lowest, count = np.full(centres.size, -1.0), np.ones(centres.size)
    if op != "sign":
        lowest = np.floor(centres - _REACH * us)
        count = np.where(abs(centres) < _FARTHEST, np.floor(centres + _REACH * us) - lowest, np.inf)
    is_known = (count <= MOST_STEPS) & (us > 0)
    steps = lowest + np.arange(int(count[is_known].max(initial=0)) + 1)[:, None]
    below = np.rint(ndtr((steps[1:] - centres) / us) * trials) / trials
    shares = np.diff(below, axis=0, prepend=0.0, append=1.0)
    (heights,) = interpret(outer, [getattr(np, op)(steps + 0.5), *inputs])
    heights = np.where(shares > 0, heights, 0.0)
    heights -= np.take_along_axis(heights, shares.argmax(axis=0)[None], 0)  # so that one step alone gives exactly 0
    spread = np.hypot.reduce(np.sqrt(shares) * (heights - (shares * heights).sum(axis=0)), axis=0, initial=0.0)
    return np.where(is_known & np.isfinite(spread), spread, np.nan)
