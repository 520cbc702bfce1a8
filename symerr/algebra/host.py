"""A host's own numeric function, as a step of a program."""

import inspect
import math
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from symerr.algebra.differences import Slope, first_step, slope_of
from symerr.algebra.program import Builder, Program
from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError, shorten

OUTSIDE_ITS_DOMAIN = (ArithmeticError, ValueError, RuntimeError)  # what a function raises where it has no value
ONE_AT_A_TIME = threading.RLock()  # trials run in threads, which an outside function may not expect
UNSETTLED = "it may be noisy, or have a kink, a jump or the edge of its domain there; tighten any tolerance in it"

_FIRST_STEP, _FIRST_STEP_OF_A_SLOPE, _NOISE_OF_A_SLOPE = 1e-5, 1e-3, 1e-8
_NOISE_OF_A_CURVATURE = 1e-5


class NoSlope(SymerrError, ArithmeticError):
    """The quick routes take every slope, even by an exact input. This makes them give way to one that does not."""


@dataclass(frozen=True)
class HostFunction:
    """`function` and each of its `derivatives`, one for each argument, work on floats and on arrays."""

    name: str
    function: Callable[..., Any]
    derivatives: Sequence[Callable[..., Any]] = ()
    conditions: int = 0  # so many last arguments are those of branches; it is called only where all of them hold
    narrowest: float | None = None  # the width of its narrowest feature, if that is stated
    formula: Program | None = None  # if one has been read from it, which then runs in its place
    slope_of: "HostFunction | None" = None  # the function that it is a derivative of, of any order
    # The data behind a function may change between two formulas, so the results of one are never kept for the other.
    serial: bytes = field(default_factory=lambda: os.urandom(8))

    def __call__(self, *arguments: Numbers) -> Array:
        if self.conditions:
            columns = np.array(np.broadcast_arrays(*arguments))
            is_taken, found = (columns[-self.conditions :] > 0.5).all(axis=0), np.zeros(columns.shape[1:])
            if is_taken.any():
                found[is_taken] = replace(self, conditions=0)(*columns[: -self.conditions, is_taken])
            return found
        try:
            return np.asarray(self.function(*arguments), dtype=float)
        except NoSlope:
            raise
        except (ArithmeticError, ValueError, TypeError) as error:
            raise SymerrError(f"the function {self.name} failed: {error}") from error

    @property
    def is_numerical(self) -> bool:
        return isinstance(self.function, RowByRow)

    def slope(self, position: int) -> "HostFunction":
        given = self.derivatives[position] if self.derivatives else _Difference(replace(self, conditions=0), position)
        name = f"{self.name}_{position + 1}"
        return HostFunction(name, given, conditions=self.conditions, slope_of=self.original, serial=self.serial)

    @property
    def original(self) -> "HostFunction":
        """As the host gave it, before any derivative was taken."""
        return replace(self.slope_of, conditions=self.conditions) if self.slope_of else self


@dataclass(frozen=True)
class _Difference:
    """A first derivative must settle. The higher ones only serve second order, and are the best that can be had."""

    of: HostFunction
    position: int

    def __call__(self, *arguments: Numbers) -> Array:
        before, (x, *after) = arguments[: self.position], arguments[self.position :]

        def moved(to: Numbers) -> Array:
            return self.of(*before, to, *after)

        centre = moved(x)
        if not self.of.is_numerical:
            return slope_of(moved, x, centre, first_step(x, _FIRST_STEP_OF_A_SLOPE), _NOISE_OF_A_SLOPE).value
        return self._checked(slope_of(moved, x, centre, first_step(x, _FIRST_STEP)), x, centre)

    def _checked(self, found: Slope, x: Numbers, centre: Array) -> Array:
        if (unsettled := np.isfinite(centre) & ~found.is_settled).any():
            at = np.broadcast_to(x, centre.shape)[unsettled][0]
            message = f"the derivative of {self.of.name} does not settle where argument {self.position + 1} is {at:g}"
            raise NoSlope(message, hint=UNSETTLED)
        return np.where(np.isfinite(centre), found.value, np.nan)


def noise_of(program: Program) -> float:
    """Differences of differences keep few digits, so no solver can ask more of a program that holds one."""
    slopes = [step.data.function for step in program.steps if step.op == "host"]
    is_noisy = any(isinstance(each, _Difference) and isinstance(each.of.function, _Difference) for each in slopes)
    return _NOISE_OF_A_CURVATURE * is_noisy


def real_numbers(found: object, name: str) -> Array:
    """What an outside function gave, as an array of its own."""
    numbers = np.ma.filled(found.astype(float), np.nan) if isinstance(found, np.ma.MaskedArray) else found
    if not hasattr(found, "unit") and not hasattr(found, "units") and found is not None:
        try:
            if np.asarray(numbers).dtype.kind in "biufO":
                return np.array(numbers, dtype=float)
        except (TypeError, ValueError):
            pass
    hint = "it must give plain numbers, and take every quantity that it uses as an argument"
    raise SymerrError(f"the function {name} gave {shorten(repr(found))}", hint=hint)


@dataclass(frozen=True)
class RowByRow:
    """A function of single numbers, on arrays. Where it has no value, or an argument has none, the row is NaN."""

    name: str
    function: Callable[..., Any]

    def __call__(self, *arguments: Numbers) -> Array:
        with ONE_AT_A_TIME, np.errstate(all="ignore"):
            if isinstance(self.function, np.ufunc):
                return real_numbers(self.function(*arguments), self.name)
            columns = np.broadcast_arrays(*arguments)
            rows = map(self._of_row, zip(*(column.ravel().tolist() for column in columns)))
            return np.fromiter(rows, float, columns[0].size).reshape(columns[0].shape)

    def _of_row(self, row: tuple[float, ...]) -> float:
        try:
            found = math.nan if any(map(math.isnan, row)) else self.function(*row)
        except OUTSIDE_ITS_DOMAIN:
            return math.nan
        if isinstance(found, float | complex):  # Python's own powers turn complex outside their domain
            return found.real if not found.imag else math.nan
        if (numbers := real_numbers(found, self.name)).size != 1:
            raise SymerrError(f"the function {self.name} must give one number for each row, not {numbers.size}")
        return numbers.item()


@dataclass(eq=False)
class Numerical:
    """A function that is known only by calling it, with the units of its first arguments and of its result."""

    function: Callable[..., Any]
    units: Sequence[str | None] = ()
    unit: str | None = None
    narrowest: float | None = None

    def program(self, name: str) -> Program:
        builder = Builder()
        inputs = builder.inputs(len(self.units) or _arity(self.function))
        numbers = [_number(builder, step, unit) for step, unit in zip(inputs, self.units)] or inputs
        host = HostFunction(name, RowByRow(name, self.function), narrowest=self.narrowest)
        result = builder.add("host", *numbers, data=host)
        return builder.finish(inputs, [builder.add("unit", result, data=self.unit) if self.unit else result])


def _number(builder: Builder, step: int, unit: str | None) -> int:
    """As a ratio of differences, which suits °C too."""
    if not unit:
        return step
    zero, one = (builder.add("unit", builder.const(count), data=unit) for count in (0, 1))
    counted = builder.add("sub", builder.add("convert", step, data=unit), zero)
    return builder.add("div", counted, builder.add("sub", one, zero))


def _arity(function: Callable[..., Any]) -> int:
    """The arguments that it must be given; one, if it does not say."""
    if isinstance(function, np.ufunc):
        return function.nin
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return 1
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters) or 1
