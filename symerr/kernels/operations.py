"""How each step of a program is computed. All but `root`, `host` and the tests of u are in the function table."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias, overload

import numpy as np

from symerr import arrays
from symerr.algebra.derivatives import jacobian
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Program, Step
from symerr.arrays import Array
from symerr.kernels.roots import find_roots

# A float or an array of floats. It is Any to the type checker, as NumPy's own results are.
Numbers: TypeAlias = Any

# A first-order variance is taken as it stands if it lies between these multiples of the value squared. Outside them,
# it may have overflowed, underflowed, or be the rounding error of a slope that is really zero.
LEAST_RATIO, MOST_RATIO, LEAST_VARIANCE = 1e-22, 1e22, 1e-200
LEAST_RELATIVE, MOST_RELATIVE, LEAST_U = map(math.sqrt, (LEAST_RATIO, MOST_RATIO, LEAST_VARIANCE))
HUGE = 1e100  # an underflow times two numbers of this size is still nothing beside the least u
_HUGE_AS_BITS = int(np.float64(HUGE).view(np.uint64))  # as bits, NaN and negative numbers are larger still


def trusted_source(allow_zero: bool, variance: str, square: str, size: str, *uncertainties: str) -> str:
    """The test that `_trusted` makes, as Python for one row."""
    in_range = f" and -{HUGE} < {size} < {HUGE}" + "".join(f" and 0.0 <= {u} < {HUGE}" for u in uncertainties)
    at_zero = f" or {square} == 0.0 and {LEAST_VARIANCE} < {variance} < inf" * allow_zero
    return f"({LEAST_RATIO}*{square} + {LEAST_VARIANCE} < {variance} < {MOST_RATIO}*{square}{at_zero}){in_range}"


def extremes(numbers: Array) -> tuple[float, float]:
    """The least and the greatest, both NaN if any is; argmin has far less overhead than min."""
    return numbers.item(numbers.argmin()), numbers.item(numbers.argmax())


def least(numbers: Array) -> float:
    return numbers.item(numbers.argmin())


def _trusted(
    allow_zero: bool, variance: Array, square: Array, size: Array, *us: Array, out: Array | None = None
) -> Array:
    """The root of the variance, or NaN where it must be looked at with care. A value of zero is too, by default."""
    ratio = variance / square
    sure = ratio.item(ratio.argmin()) > LEAST_RATIO and ratio.item(ratio.argmax()) < MOST_RATIO
    sure = sure and least(variance) > LEAST_VARIANCE and size.item(size.argmin()) > -HUGE
    sure = sure and size.item(size.argmax()) < HUGE
    for u in us:
        sure = sure and (bits := u.view(np.uint64)).item(bits.argmax()) < _HUGE_AS_BITS
    if not sure:
        ceiling = np.where(square == 0, np.inf, MOST_RATIO * square) if allow_zero else MOST_RATIO * square
        good = (LEAST_RATIO * square + LEAST_VARIANCE < variance) & (variance < ceiling) & (abs(size) < HUGE)
        for u in us:
            good = good & (u >= 0) & (u < HUGE)
        variance = np.where(good, variance, np.nan)
    return np.sqrt(variance, out=out)


def _ordinary(allow_zero: bool, variance: Array, value: Array, *us: Array, out: Array | None = None) -> Array:
    """The same, where nothing has overflowed or underflowed. Most blocks pass this much shorter test."""
    root = np.sqrt(variance, out)
    relative = root / value
    if not (low := relative.item(relative.argmin())) > 0:
        low = least(relative := abs(relative))
    sure = low > LEAST_RELATIVE and relative.item(relative.argmax()) < MOST_RELATIVE
    for u in us:
        sure = sure and u.item(u.argmin()) >= 0
    return root if sure else _trusted(allow_zero, variance, value * value, np.array(0.0), *us, out=out)


def _root(equation: Program, *arguments: arrays.Numbers) -> Array:
    with_slope = jacobian(equation, (0,))
    return find_roots(lambda *values: interpret(with_slope, values), *arguments)


def array_form(step: Step) -> Callable[..., Array]:
    if step.op == "root":
        return partial(_root, step.data)
    if step.op == "host":
        return step.data
    if step.op in ("trusted", "ordinary"):
        return partial(_trusted if step.op == "trusted" else _ordinary, step.data)
    return FUNCTIONS[step.op].array


@lru_cache(maxsize=256)
def reports_its_range(program: Program) -> bool:
    """NumPy's own functions signal an overflow or an underflow. SciPy's, a host's and AVX-512's arctan2 do not."""
    functions = [array_form(step) for step in program.steps if step.args and step.op not in ("xlogy", "trusted")]
    return all([isinstance(function, np.ufunc) and function is not np.arctan2 for function in functions])


def scalar_form(step: Step) -> Callable[..., float]:
    if step.op in FUNCTIONS:
        return FUNCTIONS[step.op].scalar
    return lambda *arguments: float(array_form(step)(*arguments))


@overload
def apply_to_arrays(step: Step, args: Sequence[np.float64]) -> np.float64: ...
@overload
def apply_to_arrays(step: Step, args: Sequence[arrays.Numbers]) -> arrays.Numbers: ...
def apply_to_arrays(step: Step, args: Sequence[arrays.Numbers]) -> arrays.Numbers:
    if step.op in ("const", "pi"):
        return np.float64(math.pi if step.op == "pi" else step.data)
    return array_form(step)(*args)


def interpret(program: Program, inputs: Sequence[arrays.Numbers]) -> list[arrays.Numbers]:
    """Run a program once, with no set-up, on arrays that broadcast. What has no value is NaN or infinite."""
    with np.errstate(all="ignore"):
        values = program.run(inputs, apply_to_arrays)
    return [values[output] for output in program.outputs]
