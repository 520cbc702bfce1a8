"""The public face of a node: a value with its uncertainty."""

import importlib
import math
import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from symerr.algebra.functions import FUNCTIONS
from symerr.arrays import Index, Numbers
from symerr.document.model import Block
from symerr.document.result import Result
from symerr.document.rounding import Digits
from symerr.errors import SymerrError
from symerr.graph.node import EXACT, LINEAR, Node, Origin, quick_operator, unit_of
from symerr.graph.sources import Source, new_source
from symerr.graph.walk import ancestry
from symerr.primitives.elementwise import beneath_names
from symerr.quantities import numpy_functions
from symerr.quantities.arguments import as_factor, as_probability, as_stated, is_complex
from symerr.quantities.array_methods import ArrayMethods
from symerr.quantities.callers import asks_if_finite
from symerr.quantities.display import format_by_spec, format_numbers, quantity_blocks
from symerr.quantities.foreign import WithDask, is_foreign, is_lazy, turn_astropy_away
from symerr.quantities.holders import held, in_holders, is_holder, refuse_units_attribute
from symerr.quantities.labels import Labels, group_labels, labels_of, with_labels
from symerr.quantities.operations import (
    Axes,
    apply,
    apply_elementary,
    at_rows,
    elementary,
    in_unit,
    joined,
    pick,
    reduction,
    restated,
    scalar_value,
    take,
)
from symerr.sampling.coverage import coverage, degrees_of_freedom
from symerr.sampling.second_look import METHODS, Method
from symerr.sampling.uncertainty import method, uncertainty
from symerr.units.unit import PLAIN, parse_unit

UFUNCS = {row.array.__name__: row.name for row in FUNCTIONS.values() if isinstance(row.array, np.ufunc)} | {
    "fabs": "abs",
    "gammaln": "lgamma",
    "jv": "besselj",
    "voigt_profile": "voigt",
    "deg2rad": "radians",
    "rad2deg": "degrees",
    "float_power": "pow",
    **{name: name for name in ("erf", "erfc", "gamma")},
}
_MANY_TRIALS = 10_000
_NUMBERS_KEPT = 256
_REALS = (int, float, np.integer, np.floating)
_OPERANDS = (float, int, tuple, list)


class _ExactNumbers(dict[float, "Quantity"]):
    """A loop uses the same few numbers at every turn. This finds them in half the time that `lru_cache` takes."""

    def __missing__(self, number: float) -> "Quantity":
        if len(self) > _NUMBERS_KEPT:
            self.clear()
        return self.setdefault(number, operand(number))


_exact = _ExactNumbers()


def _coerced(other: object) -> "Quantity | None":
    if type(other) is float or type(other) is int:
        return _exact[other]
    is_numbers = isinstance(other, _OPERANDS) or is_foreign(other)
    refuse_units_attribute()
    return operand(other) if is_numbers and not (is_holder(other) or is_lazy(other) or is_complex(other)) else None


def _is_operand(other: object) -> bool:
    return isinstance(other, (Quantity, *_OPERANDS)) or is_foreign(other)


def _binary(op: str, reflected: bool = False) -> Callable[["Quantity", object], "Quantity"]:
    general = partial(apply_elementary, op)

    def declined(self: "Quantity", other: object) -> Any:
        inputs = (other, self) if reflected else (self, other)
        if is_holder(other):
            return in_holders(FUNCTIONS[op].array, inputs)
        if is_complex(other) and not isinstance(other, Result):  # a complex quantity has operators of its own
            return numpy_functions.handlers()[f"complex {FUNCTIONS[op].array.__name__}"](*inputs)
        return WithDask.ufunc(FUNCTIONS[op].array, *inputs) if is_lazy(other) else NotImplemented

    origin = elementary(op, (PLAIN, PLAIN))
    return quick_operator(origin, FUNCTIONS[op].scalar, reflected, _exact, _coerced, general, declined)


def _comparison(ufunc: np.ufunc, compare: Callable[[float, float], bool]) -> Callable[["Quantity", object], Any]:
    def method(self: "Quantity", other: object) -> Any:
        if self.plain is not None:
            if type(other) is float or type(other) is int:
                return compare(self.plain, other)
            if type(other) is Quantity and other.plain is not None:
                return compare(self.plain, other.plain)
        if not _is_operand(other):
            return NotImplemented
        found = numpy_functions.call(ufunc.__name__, (self, operand(other) if type(other) is tuple else other), {})
        return found if np.ndim(found) else bool(found)

    return method


def _equality(name: str) -> Callable[["Quantity", object], Any]:
    """Row by row if either side is an array. Between scalars Python falls back on identity, so that they hash."""

    def method(self: "Quantity", other: object) -> Any:
        if other is self and not self.shape and math.isnan(self.value):  # libraries ask x != x to find a missing value
            return name == "not_equal"
        if not _is_operand(other) or not (self.shape or isinstance(other, list) or getattr(other, "shape", ())):
            return NotImplemented
        return numpy_functions.call(name, (self, other), {})

    return method


def _dividing(name: str, reflected: bool = False) -> Callable[["Quantity", object], Any]:
    def method(self: "Quantity", other: object) -> Any:
        if not (type(other) is Quantity or is_holder(other)) and (other := _coerced(other)) is None:
            return NotImplemented
        return numpy_functions.call(name, (other, self) if reflected else (self, other), {})

    return method


class Quantity(Node, Result, ArrayMethods):
    """An immutable value, scalar or array, that remembers its sources and how it was computed.

    Make one with `measured`, or by calling a formula. Comparisons go by value, except that `==` between
    scalars is identity. Operators and NumPy's functions give new quantities, and keep their correlations.

    >>> x = se.measured(2.0, 0.1, unit="m")
    >>> area = x**2
    >>> area.value, area.u, area.unit
    (4.0, 0.4, 'm²')
    >>> (area - x * x).u
    0.0
    """

    __slots__ = ()
    __pandas_priority__ = 5000

    @property
    def u(self) -> Numbers:
        """The standard uncertainty: to first order, unless `method` says otherwise."""
        u = self.known_u
        if type(u) is float is type(self.value):
            return u
        u = uncertainty(self)
        if isinstance(u, float):
            return np.broadcast_to(u, self.shape) if self.shape else u
        u.setflags(False)  # type: ignore[call-arg]  # the stubs ask for a keyword, which is slower
        return u

    @property
    def method(self) -> str:
        """How u was found. It is "linear", unless first order does not do.

        Then it is "second order", "Monte Carlo", "the central 68%" or "the solver's error".
        """
        return method(self)

    @property
    def dof(self) -> Numbers:
        """The effective degrees of freedom."""
        if type(self.origin) is Source and type(self.value) is float and self.known_u:
            return self.origin.dof
        return self._shaped(degrees_of_freedom(self))

    def _shaped(self, rows: Numbers) -> Numbers:
        if isinstance(rows, float):
            return np.broadcast_to(rows, self.shape) if self.shape else rows
        return np.broadcast_to(rows, self.size).reshape(self.shape) if self.shape else rows.item()

    @property
    def unit(self) -> str:
        """The unit as text, empty for a plain number."""
        turn_astropy_away()
        return str(self.origin.unit)

    @property
    def name(self) -> str | None:
        """The name under which derivations and reports show it, if it has one."""
        return self.origin.name

    @property
    def ndim(self) -> int:
        """The number of its axes, which is 0 for a scalar."""
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """A scalar's is object, since NumPy casts the mean of a list to the type that its sum names."""
        return np.dtype(float if self.shape else object)

    def coverage_factor(self, p: float = 0.95) -> Numbers:
        """U over u, which is Student's t at the effective dof wherever the interval is y ± k·u."""
        found = coverage(self, as_probability(p))
        if not found.is_sampled.any():
            return self._shaped(found.k)
        with np.errstate(all="ignore"):
            return self._shaped(np.where(found.is_sampled, np.ravel(self.expanded(p)) / np.ravel(self.u), found.k))

    def expanded(self, p: float = 0.95, *, k: float | None = None) -> Numbers:
        """The expanded uncertainty U: half the width of the interval, or a given factor times u."""
        if k is not None:
            return as_factor(k) * self.u
        found = coverage(self, as_probability(p))
        return self._shaped(found.above / 2 - found.below / 2)

    def interval(self, p: float = 0.95) -> tuple[Numbers, Numbers]:
        """The ends of an interval that holds p: y ± k·u, or the propagated distribution's own where that differs.

        >>> np.round(se.measured(0, 1).interval(), 2)
        array([-1.96,  1.96])
        >>> np.round(se.rectangular(0, 1).interval(), 2)
        array([-0.95,  0.95])
        """
        found = coverage(self, as_probability(p))
        return self.value + self._shaped(found.below), self.value + self._shaped(found.above)

    def to(self, unit: str) -> "Quantity":
        """The same quantity in another unit.

        >>> se.measured("72.0 ± 1.8 km/h").to("m/s")
        20.00 ± 0.50 m/s
        """
        return in_unit(self, parse_unit(unit))

    def named(self, name: str) -> "Quantity":
        """The same quantity under a name, for derivations and reports."""
        return self if self.name == name else apply_elementary("same", self, name=name)

    def sum(self, axis: Axes = None, *, by: object = None, **options: Any) -> "Quantity":
        """With `by`, a label for each row, there is one sum for each label, in sorted order."""
        return self._reduced("sum", axis, by, options)

    def mean(self, axis: Axes = None, *, by: object = None, **options: Any) -> "Quantity":
        """The mean, with the uncertainty that the rows' own give it. For one from their scatter, see `readings`."""
        return self._reduced("mean", axis, by, options)

    def _reduced(self, kind: str, axis: Axes, by: object, options: dict[str, Any]) -> "Quantity":
        if not options:
            return reduction(self, kind, axis, by)
        return cast(
            Quantity, numpy_functions.call(kind, (self, axis), options if by is None else {"by": by, **options})
        )

    def __getitem__(self, index: Any) -> "Quantity":
        return pick(self, index)

    def at_rows(self, rows: Index) -> "Quantity":
        """Its rows at these flat positions, which must be in range, in the shape that the positions have."""
        return at_rows(self, np.asarray(rows))

    def reshape(self, *shape: Any, order: str = "C") -> "Quantity":
        """The same rows in another shape, as in NumPy."""
        wanted = shape[0] if len(shape) == 1 else shape
        if type(wanted) is tuple and wanted == self.shape:
            return self
        return cast(Quantity, numpy_functions.call("reshape", (self, wanted), {"order": order}))

    @property
    def T(self) -> "Quantity":
        """The transpose."""
        return self.transpose() if self.ndim > 1 else self

    def tolist(self) -> Any:
        """Nested lists of scalar quantities."""
        return [row.tolist() for row in self] if self.shape else self

    def item(self, *index: Any) -> "Quantity":
        """One row, as a scalar quantity."""
        row = np.arange(self.size).reshape(self.shape).item(*index)
        return take(self, row) if self.shape else self

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar quantity has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Quantity"]:
        rows = range(len(self))
        uncertainty(self)
        return map(partial(take if self.ndim == 1 else pick, self), rows)

    def __contains__(self, value: object) -> bool:
        return bool(np.any(numpy_functions.call("equal", (self, value), {})))

    def _as_plain(self) -> Numbers:
        """Its value, only where nothing is lost: each row is missing, or exact with no unit."""
        if np.all(np.isnan(self.value) | (not self.origin.unit and np.equal(self.u, 0))):
            return self.value
        hint = "take q.value, or use NumPy's functions, such as np.isnan(q) and np.sin(q), in place of math's"
        raise numpy_functions.NumpyError("a quantity as a float would lose its uncertainty or its unit", hint=hint)

    def __float__(self) -> float:
        return float(self.value if not self.shape and asks_if_finite(sys._getframe(1)) else self._as_plain())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Its rows as objects, with NaN for a missing one. xarray takes only what has this for a duck array."""
        if dtype is not None and np.dtype(dtype).kind in "biufc":
            return np.asarray(self._as_plain(), dtype)
        rows = self.ravel() if self.shape else [self]
        cells = np.fromiter((row if row.value == row.value else math.nan for row in rows), object, self.size)
        return cells.reshape(self.shape)

    def to_pandas(self, index: Any = None) -> Any:
        """A series that keeps correlations; of a matrix, a frame of them. `from_pandas` takes it back."""
        return importlib.import_module("symerr.pandas").to_pandas(self, index)

    def __bool__(self) -> bool:
        return True

    __add__, __radd__ = _binary("add"), _binary("add", reflected=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", reflected=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", reflected=True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", reflected=True)
    __floordiv__, __rfloordiv__ = _dividing("floor_divide"), _dividing("floor_divide", reflected=True)
    __mod__, __rmod__ = _dividing("remainder"), _dividing("remainder", reflected=True)
    __divmod__, __rdivmod__ = _dividing("divmod"), _dividing("divmod", reflected=True)
    __lt__, __le__ = _comparison(np.less, operator.lt), _comparison(np.less_equal, operator.le)
    __gt__, __ge__ = _comparison(np.greater, operator.gt), _comparison(np.greater_equal, operator.ge)
    __eq__, __ne__ = _equality("equal"), _equality("not_equal")
    __hash__ = Node.__hash__

    def __pow__(self, exponent: object) -> "Quantity":
        if isinstance(exponent, _REALS) and exponent == exponent:  # NaN is a missing operand
            return self._unary("power", float(_exact[cast(float, exponent)].value))
        if is_holder(exponent) or is_complex(exponent):
            return cast(Quantity, numpy_functions.call("power", (self, exponent), {}))
        if is_lazy(exponent):
            return cast(Quantity, WithDask.ufunc(np.power, self, exponent))
        return apply_elementary("pow", self, operand(exponent))

    def __rpow__(self, base: object) -> "Quantity":
        if is_holder(base) or is_complex(base):
            return cast(Quantity, numpy_functions.call("power", (base, self), {}))
        return WithDask.ufunc(np.power, base, self) if is_lazy(base) else apply_elementary("pow", operand(base), self)

    def __neg__(self) -> "Quantity":
        return self._unary("neg")

    def __pos__(self) -> "Quantity":
        return self

    def __abs__(self) -> "Quantity":
        return self._unary("abs")

    def _unary(self, op: str, data: float | None = None) -> "Quantity":
        operation = elementary(op, (self.origin.unit,), data)
        if type(value := self.value) is float and value == value:
            return Quantity.made(scalar_value(operation, value), operation, (self,))
        return apply(Quantity, operation, (self,))

    def __array_ufunc__(self, ufunc: np.ufunc, how: str, *inputs: object, **options: Any) -> Any:
        name = ufunc.__name__ if how == "__call__" else f"{ufunc.__name__}.{how}"
        if len(inputs) == 1 and not options and name in UFUNCS:
            return self._unary(UFUNCS[name])
        if how == "__call__" and not options and is_lazy(inputs):
            return WithDask.ufunc(ufunc, *inputs)
        if _is_of_objects((out := options.get("out", [None]))[0]) and len(out) == 1:  # as in objects += q
            out[0][...] = np.asarray(numpy_functions.call(name, inputs, options | {"out": None}))
            return out[0]
        return numpy_functions.call(name, inputs, options)

    def __array_function__(self, function: Any, types: object, args: Any, options: Any) -> Any:
        return numpy_functions.call(numpy_functions.name_of(function), args, options)

    def format(self, digits: Digits = 2, style: str = "plain", **options: Any) -> str:
        """As text, with so many `digits` of the uncertainty, or with "pdg" for the Particle Data Group's rule.

        The styles are plain, concise, scientific, relative, expanded, latex and siunitx. Options such as
        `decimal_comma=True` or `k=2` combine with them.

        >>> se.measured(9.8124, 0.0312).format(style="concise")
        '9.812(31)'
        """
        k = self.coverage_factor() if style == "expanded" or options.get("expanded") else 1.0
        return format_numbers(self.value, self.u, self.unit, style, {"digits": digits, **options}, k)

    def __format__(self, spec: str) -> str:
        return format_by_spec(self.value, self.u, self.unit, spec)

    def __repr__(self) -> str:
        return self.format()

    def blocks(self) -> list[Block]:
        dof, factors = math.inf if self.shape else float(self.dof), self.coverage_factor
        own = quantity_blocks(self.name, self.value, self.u, self.unit, _how(self), dof, factors, group_labels(self))
        return [*own, *getattr(beneath_names(self).origin, "remarks", ())]

    def data(self) -> Mapping[str, object]:
        return {field: getattr(self, field) for field in ("name", "value", "u", "unit", "dof", "method")}

    def __copy__(self) -> "Quantity":
        return self

    def __deepcopy__(self, memo: object) -> "Quantity":
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """As a flat list, so that a long chain needs no recursion. Sources keep their keys."""
        at = {node: position for position, node in enumerate(ancestry([self]))}
        records = [(node.value, node.origin, [at[arg] for arg in node.arguments], _fixed_u(node)) for node in at]
        return _rebuild, (records, labels_of(self))


def _how(quantity: Quantity) -> str | None:
    """Where u does not come from first order, a remark that says so."""
    if quantity.method == LINEAR:
        return None
    if quantity.method == METHODS[Method.SOLVER]:
        return f"u includes {quantity.method}, since so much cancels"
    trials = quantity.noted().trials
    count = f" of {trials:,} trials" * (0 < trials < _MANY_TRIALS)
    if quantity.method == METHODS[Method.CENTRAL]:
        return f"u is half the width of {quantity.method}{count}, since its variance is infinite or far in the tails"
    return f"u by {quantity.method}{count}, since first order is blind here"


def _fixed_u(node: Node) -> Numbers | None:
    """A source's u, or a scalar's that is first order. Any other is found again."""
    is_plain = not node.shape and (node.notes is None or node.notes.method == LINEAR)
    return node.known_u if is_plain or not node.args else None


def _rebuild(records: list[tuple[Numbers, Origin, list[int], Numbers | None]], labels: Labels = ()) -> Quantity:
    nodes: list[Quantity] = []
    for value, origin, args, u in records:
        nodes.append(Quantity.made(value, origin, tuple([nodes[arg] for arg in args]), u))
    return with_labels(nodes[-1], labels)


def operand(given: object, name: str | None = None) -> Quantity:
    """A quantity from a number or array (exact), a (value, u) pair, or lists or an array of quantities."""
    if isinstance(given, Quantity):
        return given
    if name is None and isinstance(given, (float, int)) and -1e308 < given < 1e308:
        return Quantity.made(float(given), EXACT, (), 0.0)
    if is_holder(given):
        return cast(Quantity, held(given))
    if holds_quantities(given):
        return _gathered(given)
    if isinstance(given, tuple) and len(given) != 2:
        hint = "give a column as a list or an array"
        raise SymerrError(f"a tuple is (value, u), but {name or 'this one'} has {len(given)} items", hint=hint)
    if "dask.dataframe" in sys.modules:  # this may be its trial of an operator, on an empty series
        WithDask.expect_series()
    value, u = given if isinstance(given, tuple) else (given, 0.0)
    value, u, unit, labels = as_stated(value, u, name)
    return with_labels(Quantity.of(new_source(value, u, name=name, unit=unit)), labels)


def _is_of_objects(given: object) -> bool:
    return type(given) is np.ndarray and given.dtype == object


def holds_quantities(given: Any) -> bool:
    if _is_of_objects(given):
        return Quantity in set(map(type, given.flat))
    if not isinstance(given, list):
        return False
    kinds = set(map(type, given))
    return Quantity in kinds or (not kinds.isdisjoint((list, np.ndarray)) and any(map(holds_quantities, given)))


def _gathered(given: Any) -> Quantity:
    is_array = isinstance(given, np.ndarray)
    cells = [operand(math.nan if cell is None else cell) for cell in (given.flat if is_array else given)]
    if len({cell.shape for cell in cells}) > 1:
        raise SymerrError("each cell of a column must be a single number, and the rows of a matrix of one length")
    unit = next(filter(None, map(unit_of, cells)), PLAIN)
    cells = [restated(cell, unit) if not cell.shape and math.isnan(cell.value) else cell for cell in cells]
    return joined(cells).reshape((*(given.shape if is_array else [len(cells)]), *cells[0].shape))
