"""Row-by-row functions that are no row of the function table, and the methods of ufuncs."""

import math
from functools import partial
from typing import Any

import numpy as np

from symerr.algebra.functions import DomainError
from symerr.arrays import Numbers
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.kernels.failures import FailedRows, report
from symerr.kernels.rows import common_shape
from symerr.primitives.stepwise import Stepwise
from symerr.quantities.labels import aligned_labels, with_labels
from symerr.quantities.numpy_functions import call, handles
from symerr.quantities.numpy_functions.operands import alike, bare, called, exact_numbers, present, quantity
from symerr.quantities.numpy_functions.rearranging import where
from symerr.quantities.operations import apply_elementary, evaluated, restated
from symerr.quantities.quantity import UFUNCS, Quantity
from symerr.units.unit import PLAIN, Unit


def _elementary(op: str, *inputs: object) -> Quantity:
    if op == "pow":
        base, exponent = inputs
        return quantity(base) ** (exponent if isinstance(exponent, int | float | np.number) else quantity(exponent))
    operands = alike(inputs) if op in ("min", "max") else list(map(quantity, inputs))
    return apply_elementary(op, *operands)


def _outer(name: str, a: object, b: object) -> Any:
    a, b = quantity(a), quantity(b)
    return call(name, [a.reshape(a.shape + (1,) * b.ndim), b], {})


for _name, _op in UFUNCS.items():
    handles(_name)(partial(_elementary, _op))
for _name in ("add", "subtract", "multiply", "divide", "power", "minimum", "maximum", "hypot", "arctan2"):
    handles(f"{_name}.outer")(partial(_outer, _name))
handles("square")(lambda x: quantity(x) ** 2)
handles("reciprocal")(lambda x: quantity(x) ** -1)
handles("exp2")(lambda x: 2 ** quantity(x))
handles("positive", "conjugate", "real")(lambda val: quantity(val))
handles("real_if_close")(lambda a, tol=None: quantity(a))
handles("imag")(lambda val: call("zeros_like", [val], {}))
handles("ldexp")(lambda x, n: quantity(x) * np.ldexp(1.0, exact_numbers(n, "the exponent of ldexp")))


def _stepwise(op: str, args: list[Quantity], unit: Unit, decimals: int = 0) -> Quantity:
    common_shape([arg.shape for arg in args])
    found = evaluated(Stepwise(op, decimals, unit), args)
    if len(args) == 2 and (failed := np.broadcast_to(np.equal(args[1].value, 0), found.shape)).any():
        if not found.shape:
            raise DomainError("division by zero")
        report(FailedRows(int(failed.sum()), failed.size, int(failed.argmax()), "division by zero"))
    return with_labels(found, aligned_labels(args))


@handles("round", "around", "rint")
def rounded(a: object, decimals: int = 0, out: None = None) -> Quantity:
    a = quantity(a)
    if not isinstance(decimals, int | np.integer) or abs(decimals) > 300:
        raise SymerrError("round takes a whole number of decimals, from -300 to 300")
    return _stepwise("round", [a], unit_of(a), int(decimals))


@handles("trunc", "fix")
def trunc(x: object, out: None = None) -> Quantity:
    return _stepwise("trunc", [x := quantity(x)], unit_of(x))


def _divided(op: str, a: object, b: object) -> Quantity:
    args = alike([a, b])
    if unit_of(args[0]).offset:
        raise SymerrError(f"temperatures in {args[0].unit} have no quotient or remainder", hint='convert with .to("K")')
    return _stepwise(op, args, PLAIN if op == "floor_divide" else unit_of(args[0]))


for _name in ("floor_divide", "remainder", "fmod"):
    handles(_name)(partial(_divided, _name))
handles("divmod")(lambda a, b: (_divided("floor_divide", a, b), _divided("remainder", a, b)))
handles("modf")(lambda x: (quantity(x) - trunc(x), trunc(x)))


@handles("clip")
def clip(
    a: object, a_min: object = None, a_max: object = None, out: None = None, *, min: object = None, max: object = None
) -> Quantity:
    found = quantity(a)
    for op, limit, open_end in (("max", a_min if min is None else min, -1), ("min", a_max if max is None else max, 1)):
        if limit is not None and not (isinstance(limit, float) and limit == open_end * math.inf):
            found = _elementary(op, found, limit)
    return found


def _skipping_missing(op: str, a: object, b: object) -> Quantity:
    a, b = alike([a, b])
    return called("where", present(a) & present(b), _elementary(op, a, b), where(present(a), a, b))


handles("fmin")(partial(_skipping_missing, "min"))
handles("fmax")(partial(_skipping_missing, "max"))


@handles("nan_to_num")
def nan_to_num(
    x: object, copy: bool = True, nan: object = 0.0, posinf: object = None, neginf: object = None
) -> Quantity:
    if not copy:
        raise SymerrError("numpy.nan_to_num cannot change a quantity in place")
    return called("where", present(x := quantity(x)), x, nan)


def _sign(x: object) -> Quantity:
    return apply_elementary("sign", bare(quantity(x)))


@handles("copysign")
def copysign(x: object, y: object) -> Quantity:
    y = quantity(y)
    at_zero = np.where(np.signbit(y.value), -1.0, 1.0)
    return abs(quantity(x)) * (_sign(y) + (1 - _sign(y) ** 2) * at_zero)


@handles("heaviside")
def heaviside(x: object, at_zero: object) -> Quantity:
    sign = _sign(x)
    return (sign**2 + sign) / 2 + (1 - sign**2) * quantity(at_zero)


@handles("logaddexp")
def logaddexp(a: object, b: object) -> Quantity:
    a, b = quantity(a), quantity(b)
    larger: Numbers = np.maximum(a.value, b.value)  # any shift gives the same sum, and this one cannot overflow
    return apply_elementary("log", apply_elementary("exp", a - larger) + apply_elementary("exp", b - larger)) + larger


handles("logaddexp2")(lambda a, b: logaddexp(quantity(a) * math.log(2), quantity(b) * math.log(2)) / math.log(2))


@handles("sinc")
def sinc(x: object) -> Quantity:
    """NumPy's: sin(πx)/(πx)."""
    return apply_elementary("sinc", math.pi * quantity(x).to(""))


@handles("angle")
def angle(z: object, deg: bool = False) -> Quantity:
    return (1 - _sign(z)) * _sign(z) ** 2 * (90.0 if deg else math.pi / 2)


@handles("linspace")
def linspace(
    start: object,
    stop: object,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: None = None,
    axis: int = 0,
) -> Any:
    start, stop = alike([start, stop])
    span = stop - start
    shares, step = np.linspace(0.0, 1.0, num, endpoint, retstep=True)
    found = call("moveaxis", [start + span * shares.reshape(-1, *[1] * span.ndim), 0, axis], {})
    return (found, span * step) if retstep else found


@handles("logspace")
def logspace(
    start: object,
    stop: object,
    num: int = 50,
    endpoint: bool = True,
    base: object = 10.0,
    dtype: None = None,
    axis: int = 0,
) -> Any:
    start, stop, base = call("broadcast_arrays", list(map(quantity, (start, stop, base))), {})
    return call("moveaxis", [base ** linspace(start, stop, num, endpoint), 0, axis], {})


@handles("geomspace")
def geomspace(
    start: object, stop: object, num: int = 50, endpoint: bool = True, dtype: None = None, axis: int = 0
) -> Any:
    start, stop = alike([start, stop])
    found = bare(start) * logspace(0.0, 1.0, num, endpoint, stop / start)
    return call("moveaxis", [restated(found, unit_of(start)), 0, axis], {})
