"""How each step is computed. All but `root`, `calculus`, `host` and the tests of u are in the function table."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, singledispatch

import numpy as np

from symerr.algebra.constructs import Construct
from symerr.algebra.derivatives import jacobian
from symerr.algebra.functions import COMPARISONS, FUNCTIONS
from symerr.algebra.host import HostFunction
from symerr.algebra.program import Program, Step
from symerr.arrays import Array, Numbers, Shape
from symerr.kernels.roots import find_roots

LEAST_U = 1e-100  # below it, a square may have underflowed
_FEW = 10_000
HUGE = 1e100  # an underflow times two numbers of this size is still nothing beside the least u
# Steps that are no ufunc, but either cannot leave the range of floats or do so in a ufunc.
_AS_GOOD_AS_UFUNCS = ("xlogy", "trusted", "when", *COMPARISONS)
_HUGE_AS_BITS = int(np.float64(HUGE).view(np.uint64))  # as bits, NaN and negative numbers are larger still


def trusted_source(variance: str, doubt: str, size: str, *uncertainties: str) -> str:
    """The test that `_trusted` makes, as Python for one row."""
    in_range = "".join(f" and 0.0 <= {u} < {HUGE}" for u in uncertainties)
    return f"{doubt} + {LEAST_U**2} < {variance} < 1e308 and -{HUGE} < {size} < {HUGE}{in_range}"


def extremes(numbers: Array) -> tuple[float, float]:
    """The least and the greatest, both NaN if any is."""
    return least(numbers), numbers.item(numbers.argmax()) if numbers.size <= _FEW else float(numbers.max())


def least(numbers: Array) -> float:
    """argmin has far less overhead than min, but it copies an array that is read-only."""
    return numbers.item(numbers.argmin()) if numbers.size <= _FEW else float(numbers.min())


def _trusted(variance: Array, doubt: Array, size: Array, *us: Array, out: Array | None = None) -> Array:
    """The root of the variance; or NaN where that is not above the doubt, or a number on the way is too large."""
    good = (doubt + LEAST_U**2 < variance) & (variance < 1e308) & (abs(size) < HUGE)
    for u in us:
        good = good & (u.view(np.uint64) < _HUGE_AS_BITS)
    return np.sqrt(variance if good.all() else np.where(good, variance, np.nan), out=out)


def _ordinary(variance: Array, doubt: Array, value: Array, *us: Array, out: Array | None = None) -> Array:
    """The same, where nothing has overflowed or underflowed. Most blocks pass this much shorter test."""
    above = doubt < variance
    sure = above.item(above.argmin()) and value.item(value.argmin()) > -HUGE and value.item(value.argmax()) < HUGE
    for u in us:
        sure = sure and u.item(u.argmin()) >= 0
    return np.sqrt(variance, out) if sure else _trusted(variance, doubt, value, *us, out=out)


def _root(equation: Program, *arguments: Numbers) -> Array:
    with_slope = jacobian(equation, (0,))
    return find_roots(lambda *values: interpret(with_slope, values), *arguments)


@singledispatch
def solution(construct: Construct, *arguments: Numbers) -> Array:
    """The solvers run programs in their turn, so they lie above this module, and register here."""
    raise NotImplementedError(construct.kind)


def array_form(step: Step) -> Callable[..., Array]:
    if step.op == "root":
        return partial(_root, step.data)
    if step.op == "calculus":
        return partial(solution, step.data)
    if isinstance(step.data, HostFunction):
        return step.data
    if step.op in ("trusted", "ordinary"):
        return _trusted if step.op == "trusted" else _ordinary
    return FUNCTIONS[step.op].array


@lru_cache(maxsize=256)
def reports_its_range(program: Program) -> bool:
    """NumPy's own functions signal an overflow or an underflow. SciPy's, a host's and AVX-512's arctan2 do not."""
    functions = [array_form(step) for step in program.steps if step.args and step.op not in _AS_GOOD_AS_UFUNCS]
    return all([isinstance(function, np.ufunc) and function is not np.arctan2 for function in functions])


def scalar_form(step: Step) -> Callable[..., float]:
    if step.op in FUNCTIONS:
        return FUNCTIONS[step.op].scalar
    return lambda *arguments: float(array_form(step)(*arguments))


def apply_to_arrays(step: Step, args: Sequence[Numbers]) -> Numbers:
    if step.op in ("const", "pi"):
        return np.float64(math.pi if step.op == "pi" else step.data)
    return array_form(step)(*args)


def interpret(program: Program, inputs: Sequence[Numbers]) -> list[Numbers]:
    """Run a program once, with no set-up, on arrays that broadcast. What has no value is NaN or infinite."""
    with np.errstate(all="ignore"):
        values = program.run(inputs, apply_to_arrays)
    return [values[output] for output in program.outputs]


def stacked(program: Program, inputs: Sequence[Numbers], shape: Shape | None = None) -> Array:
    """The same as one array, with each output in the shape of the inputs."""
    found = np.empty((len(program.outputs), *(shape or np.broadcast_shapes(*map(np.shape, inputs)))))
    for position, output in enumerate(interpret(program, inputs)):
        found[position] = output
    return found
