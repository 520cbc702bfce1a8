"""Any function of numbers or arrays, made to take quantities."""

import copy
import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from symerr.algebra.host import ONE_AT_A_TIME, OUTSIDE_ITS_DOMAIN, Numerical, RowByRow, real_numbers
from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError
from symerr.exchange.arrays import from_library
from symerr.graph.node import unit_of
from symerr.kernels.failures import FailedRows, report
from symerr.kernels.rows import common_shape
from symerr.primitives.outside import Outside
from symerr.quantities.arguments import is_complex
from symerr.quantities.complex import ComplexQuantity, as_complex
from symerr.quantities.holders import is_holder
from symerr.quantities.labels import aligned_labels, library_of, with_labels
from symerr.quantities.operations import in_unit, take
from symerr.quantities.quantity import Quantity
from symerr.units.unit import PLAIN, parse_unit

_WITH_QUANTITIES = ("uncertainties", "pint", "astropy")


class _Slot(NamedTuple):
    """Where a quantity stood among a call's arguments. A complex one takes the next position too."""

    position: int
    is_complex: bool

    def filled(self, values: Sequence[Numbers]) -> Any:
        value = np.array(values[self.position])
        value = value + 1j * values[self.position + 1] if self.is_complex else value
        return value if value.ndim else value.item()


def _is_quantity(given: Any) -> bool:
    """Ours or another library's, or an array that holds some."""
    if isinstance(given, Quantity | ComplexQuantity) or is_holder(given) or library_of(given) in _WITH_QUANTITIES:
        return True
    kind = getattr(given, "dtype", None)
    return isinstance(kind, np.dtype) and kind.kind == "O" and any(map(_is_quantity, np.ravel(given)))


def _mapped(change: Callable[[Any], Any], given: Any) -> Any:
    """Through lists, tuples and dictionaries."""
    if type(given) in (list, tuple):
        return type(given)([_mapped(change, each) for each in given])
    return {key: _mapped(change, each) for key, each in given.items()} if type(given) is dict else change(given)


@dataclass(eq=False)
class _Call:
    """The function with all but its quantities filled in. It gets copies, since it may write in its arguments."""

    wrapped: "Wrapped"
    args: list[Any]
    keywords: dict[str, Any]
    are_complex: Sequence[bool] = ()  # for each result, at the values given

    def raw(self, *values: Numbers) -> Any:
        def filled(given: object) -> Any:
            if type(given) is _Slot:
                return given.filled(values)
            return given.copy() if type(given) is np.ndarray else given

        return self.wrapped.function(*_mapped(filled, self.args), **_mapped(filled, self.keywords))

    def __call__(self, *values: Numbers) -> Array:
        return _joined(self.parts(self.raw(*values)))

    def parts(self, found: object) -> list[Array]:
        """Each result, or its real and its imaginary part."""
        parts = []
        for result, was_complex in zip(_results(found), self.are_complex, strict=True):
            if was_complex:
                parts += [np.real(result), np.imag(result)]
            else:  # Python's own powers turn complex outside their domain
                parts.append(np.where(np.imag(result), math.nan, np.real(result)) if is_complex(result) else result)
        return [real_numbers(part, _title(self.wrapped.function)) for part in parts]


def _title(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    return "f" if name == "<lambda>" else name


def _results(found: Any) -> Sequence[Any]:
    return found if isinstance(found, tuple) and found else [found]


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=None)


class Wrapped(Numerical):
    """Make one with `wrap`."""

    by_row = False

    def __get__(self, owner: object, kind: object = None) -> Any:
        return self if owner is None else MethodType(self, owner)

    def __reduce__(self) -> str | tuple[object, ...]:
        """As a decorator, it has taken the name under which pickle would look for the function."""
        name = getattr(self.function, "__qualname__", "")
        if getattr(inspect.getmodule(self.function), name, None) is self:
            return name
        again = functools.partial(wrap, units=self.units, unit=self.unit, by_row=self.by_row, narrowest=self.narrowest)
        return again, (self.function,)

    def __call__(self, *args: object, **keywords: object) -> Any:
        title, quantities = _title(self.function), list[Quantity]()
        names: list[str | None] = []

        def slotted(unit: str | None, name: str, given: object) -> Any:
            is_column = self.by_row and (hasattr(type(given), "__array__") or isinstance(given, list))
            if not (_is_quantity(given) or is_column):
                return copy.copy(given) if isinstance(given, np.ndarray) else given
            slot = _Slot(len(quantities), is_complex(given))
            for part in ((z := as_complex(given)).real, z.imag) if slot.is_complex else [from_library(given)]:
                quantities.append(_in_its_unit(part, unit, f"{name} of {title}"))
                names.append(part.name or name)
            return slot

        def prepared(unit: str | None, name: str, given: object) -> Any:
            change = functools.partial(slotted, unit, name)
            return change(given) if self.by_row and isinstance(given, list) else _mapped(change, given)

        units = dict(enumerate(self.units))
        by_name = dict(zip(_parameters(self.function), self.units)) if keywords and units else {}
        call = _Call(
            self,
            [prepared(units.get(at), f"argument {at + 1}", given) for at, given in enumerate(args)],
            {name: prepared(by_name.get(name), name, given) for name, given in keywords.items()},
        )
        return self._result(call, title, quantities, names) if quantities else self.function(*args, **keywords)

    def _result(self, call: _Call, title: str, quantities: list[Quantity], names: list[str | None]) -> Any:
        values, shapes = [each.value for each in quantities], [each.shape for each in quantities]
        is_missing = any(np.isnan(value).any() for value in values)
        by_row = self.by_row and bool(common_shape(shapes, names))
        labels = aligned_labels(quantities) if by_row or isinstance(self.function, np.ufunc) else ()
        rows = RowByRow(title, call.raw) if by_row else None
        try:
            with ONE_AT_A_TIME, np.errstate(all="ignore"):
                found = (rows or call.raw)(*values)
        except (*OUTSIDE_ITS_DOMAIN, TypeError) as error:
            hint = "if it takes single numbers, write se.wrap(f, by_row=True)" if any(shapes) and not by_row else None
            raise SymerrError(f"the function {title} failed: {error}", hint=hint) from error
        call.are_complex = list(map(is_complex, _results(found)))
        parts = call.parts(found)
        value = _without_failures(_joined(parts), title, is_missing)
        origin = Outside(title, rows or call, value, [part.shape for part in parts], parse_unit(self.unit), by_row)
        origin.input_names = names
        origin.differentiate(values, [each.u if np.any(each.u) else None for each in quantities])
        whole = Quantity.made(value if value.ndim else float(value), origin, tuple(quantities))
        if len(parts) == 1:
            results = [with_labels(whole, labels)]
        else:
            positions = np.split(np.arange(value.size), np.cumsum([part.size for part in parts])[:-1])
            results = [take(whole, each.reshape(part.shape)) for each, part in zip(positions, parts)]
        made = iter(results)
        given = [ComplexQuantity(next(made), next(made)) if each else next(made) for each in call.are_complex]
        return tuple(given) if isinstance(found, tuple) else given[0]


def _parameters(function: Callable[..., Any]) -> Mapping[str, Any]:
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}


def _in_its_unit(quantity: Quantity, unit: str | None, what: str) -> Quantity:
    own = unit_of(quantity)
    if not unit and own.dimension:
        hint = f'say which units it expects and gives, as in se.wrap(f, units=["{own}"], unit="...")'
        raise SymerrError(f"{what} is in {own}, but the function takes plain numbers", hint=hint)
    target = parse_unit(unit) if unit else PLAIN
    return in_unit(quantity, target.as_difference() if own.difference else target)


def _without_failures(value: Array, title: str, is_missing: bool) -> Array:
    failed = np.isinf(value) if is_missing else ~np.isfinite(value)
    if failed.any() and not value.ndim:
        raise SymerrError(f"the function {title} gave {value}")
    if failed.any():
        report(FailedRows(int(failed.sum()), value.size, int(failed.argmax()), f"{title} has no value there"))
    return np.where(failed, math.nan, value)


def wrap(
    function: Callable[..., Any],
    *,
    units: Sequence[str | None] = (),
    unit: str | None = None,
    by_row: bool = False,
    narrowest: float | None = None,
) -> Wrapped:
    """The function, made to take quantities wherever it takes numbers or arrays, by numerical derivatives.

    `units` are those in which it expects its arguments, in order, and `unit` is that of its result. With `by_row`, a
    function of single numbers is called for each row of its arrays.

    An integral or a differential equation reads the function's formula, to find its peaks. If it has none to read, as
    a table has not, it needs `narrowest`: the width of its narrowest feature, in the numbers that it takes.

    >>> import math
    >>> sound = se.wrap(lambda T: 331.3 * math.sqrt(1 + T / 273.15), units=["degC"], unit="m/s")
    >>> sound(se.measured(293.15, 0.5, unit="K"))
    343.21 ± 0.29 m/s
    """
    if not callable(function):
        raise SymerrError(f"wrap takes a function, not {type(function).__name__}")
    if narrowest is not None and not (isinstance(narrowest, Real) and 0 < float(narrowest) < math.inf):
        raise SymerrError(f"narrowest is a positive number, in the unit that the function takes, not {narrowest!r}")
    units = (units,) if isinstance(units, str) else tuple(units)
    for each in (*units, unit):
        parse_unit(each)
    wrapped = Wrapped(function, units, unit, narrowest and float(narrowest))
    wrapped.by_row = by_row
    functools.update_wrapper(wrapped, function, updated=())
    return wrapped
