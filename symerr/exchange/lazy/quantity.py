"""A quantity whose rows are in Dask.

It holds an ordinary quantity of one missing row, its template, on which each operation is really done. That settles
the model, the unit and most errors at once. Beside it are the Dask arrays with the rows of each column in the template.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError
from symerr.exchange.lazy.partition import partition_of
from symerr.exchange.lazy.rows import Rows, filled
from symerr.exchange.lazy.sums import summed
from symerr.exchange.with_dask import Arrays, Blocks, aligned_arrays, block_shape, is_series
from symerr.graph.sources import Source, new_key
from symerr.graph.walk import ancestry, rebuilt
from symerr.kernels.propagating import values_over_rows
from symerr.primitives.elementwise import Operation, fused
from symerr.quantities.arguments import as_factor, as_probability
from symerr.quantities.foreign import is_lazy
from symerr.quantities.labels import library_of
from symerr.quantities.operations import apply_elementary
from symerr.quantities.quantity import Quantity, operand
from symerr.units.celsius import Reading

if TYPE_CHECKING:
    from dask.array import Array as DaskArray


def _method(function: Callable[..., Any], reflected: bool = False) -> Callable[..., LazyQuantity]:
    def method(self: LazyQuantity, *others: Any) -> Any:
        if reflected and library_of(others[0]) == "pandas" and others[0].empty:  # Dask is trying the operator
            return operand(others[0])
        return applied_lazily(function, *((*others, self) if reflected else (self, *others)))

    return method


def _comparison(compare: Callable[[DaskArray, int], DaskArray]) -> Callable[[LazyQuantity, object], DaskArray]:
    return lambda self, other: compare((self - other).value, 0)


class LazyQuantity:
    """`value`, `u` and the other figures are Dask arrays. `sum` and `mean` compute, and give ordinary quantities."""

    __pandas_priority__ = 5000

    def __init__(self, template: Quantity, arrays: Arrays) -> None:
        self.template, self.arrays = template, arrays

    @property
    def name(self) -> str | None:
        return self.template.name

    @property
    def unit(self) -> str:
        return self.template.unit

    @cached_property
    def _model(self) -> tuple[Rows, list[Quantity]]:
        root = self.template if isinstance(self.template.origin, Operation) else apply_elementary("same", self.template)
        operation, leaves = fused(root, lambda node: False)
        columns = [leaf.origin if leaf.shape and isinstance(leaf.origin, Source) else None for leaf in leaves]
        return Rows(operation.program, columns), leaves

    @cached_property
    def value(self) -> DaskArray:
        """A Dask array of the values."""
        rows, leaves = self._model
        return self.arrays.mapped(partial(_values, rows, [leaf.value for leaf in leaves]))

    def _figure(self, figure: Callable[[Quantity], Numbers], with_dof: bool = True) -> DaskArray:
        partition, arrays = partition_of(*self._model, self.arrays)
        if with_dof and not partition.has_dof:
            message = "lazy rows have no dof or interval if they depend on a sum of Dask rows with finite dof"
            raise SymerrError(message, hint="sum them too, or compute the column first")
        return arrays.mapped(partial(partition.read, figure))

    @cached_property
    def u(self) -> DaskArray:
        """A Dask array of the standard uncertainties."""
        return self._figure(operator.attrgetter("u"), with_dof=False)

    @property
    def dof(self) -> DaskArray:
        """A Dask array of the effective degrees of freedom."""
        return self._figure(operator.attrgetter("dof"))

    def coverage_factor(self, p: float = 0.95) -> DaskArray:
        return self._figure(operator.methodcaller("coverage_factor", as_probability(p)))

    def expanded(self, p: float = 0.95, *, k: float | None = None) -> DaskArray:
        """A Dask array of the expanded uncertainties, for the probability `p` or the factor `k`."""
        if k is not None:
            return as_factor(k) * self.u
        return self._figure(operator.methodcaller("expanded", as_probability(p)))

    def interval(self, p: float = 0.95) -> tuple[DaskArray, DaskArray]:
        """Two Dask arrays, with the ends of the interval that holds `p` in each row."""
        low, high = (self._figure(partial(_end, as_probability(p), side)) for side in (0, 1))
        return low, high

    def to(self, unit: str) -> LazyQuantity:
        return LazyQuantity(self.template.to(unit), self.arrays)

    def named(self, name: str) -> LazyQuantity:
        return LazyQuantity(self.template.named(name), self.arrays)

    def sum(self, axis: int | None = None, *, by: object = None, out: None = None) -> Quantity:
        """With `by`, a lazy label for each row, there is one sum for each label, in sorted order."""
        if self.template.origin.unit.offset:
            raise Reading(self.template.origin.unit, None, is_sum=True).refusal()
        return self._reduced("sum", axis, by)

    def mean(self, axis: int | None = None, *, by: object = None, dtype: None = None, out: None = None) -> Quantity:
        """The mean of the rows, which is computed now. With `by`, there is one for each label."""
        return self._reduced("mean", axis, by)

    def _reduced(self, of: str, axis: int | None, by: object) -> Quantity:
        if axis is not None and not (self.template.ndim == 1 and axis in (0, -1)):
            raise SymerrError(f"on Dask, a {of} is not taken along an axis", hint="give each row a label, with by=")
        (rows, leaves), arrays = self._model, self.arrays
        if by is not None:
            key = new_key()
            rows, arrays = replace(rows, label_key=key), arrays.joined({(key, "labels"): _labels(by)})
        return summed(of, rows, arrays, leaves, self.template)

    __add__, __radd__ = _method(operator.add), _method(operator.add, reflected=True)
    __sub__, __rsub__ = _method(operator.sub), _method(operator.sub, reflected=True)
    __mul__, __rmul__ = _method(operator.mul), _method(operator.mul, reflected=True)
    __truediv__, __rtruediv__ = _method(operator.truediv), _method(operator.truediv, reflected=True)
    __pow__, __rpow__ = _method(operator.pow), _method(operator.pow, reflected=True)
    __neg__, __pos__, __abs__ = _method(operator.neg), _method(operator.pos), _method(operator.abs)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__, __ne__ = map(_comparison, (operator.eq, operator.ne))
    __hash__ = object.__hash__
    __iter__ = None

    def __array_ufunc__(self, ufunc: np.ufunc, how: str, *inputs: object, **options: object) -> object:
        if how != "__call__" or options or ufunc is np.matmul:
            return NotImplemented
        return lazy_ufunc(ufunc, *inputs)

    def __array__(self, *any_type: object, **any_options: object) -> NoReturn:
        hint = "take its sum or its mean, or compute its .value and .u"
        raise SymerrError("this needs rows in memory, and those of a lazy quantity stay in Dask", hint=hint)

    def __getitem__(self, rows: object) -> NoReturn:
        raise SymerrError("lazy rows cannot be indexed", hint="pick the rows in Dask first, or sum them with by=")

    def __bool__(self) -> NoReturn:
        raise SymerrError("lazy rows are neither true nor false", hint="compare them, and compute the answer")

    def __repr__(self) -> str:
        return f"LazyQuantity({self.name or 'result'}, {next(iter(self.arrays.values())).npartitions} partitions)"


def _values(rows: Rows, numbers: Sequence[Numbers], blocks: Blocks) -> Array:
    shape = block_shape(blocks)
    return values_over_rows(rows.program, rows.inputs(blocks, numbers), (int(np.prod(shape)),)).reshape(shape)


def _end(p: float, side: int, rows: Quantity) -> Numbers:
    return rows.interval(p)[side]


def _labels(by: Any) -> DaskArray:
    if isinstance(by, LazyQuantity):
        return by.value
    if not is_lazy(by):
        raise SymerrError("labels must be a Dask array or series, like the rows that they label")
    if getattr(by.dtype, "ordered", False):
        codes = by.cat.as_known().cat.codes
        return codes.astype(float).where(codes >= 0)
    return by if isinstance(by.dtype, np.dtype) else by.astype(object)


def lazy_ufunc(ufunc: Callable[..., Any], *inputs: Any) -> DaskArray | LazyQuantity:
    if ufunc in (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal):
        return ufunc(applied_lazily(operator.sub, *inputs).value, 0)
    return ufunc(inputs[0].value) if ufunc in (np.isnan, np.isfinite, np.isinf) else applied_lazily(ufunc, *inputs)


def applied_lazily(function: Callable[..., Quantity], *operands: object) -> LazyQuantity:
    """An operator or a ufunc."""
    return lazily(function, *[as_lazy(each, operand) if is_lazy(each) else each for each in operands])


def as_lazy(given: object, convert: Callable[[object], Quantity]) -> LazyQuantity:
    """A Dask array or series, or a (value, u) pair with one in it, as `convert` would take it in memory."""
    if isinstance(given, LazyQuantity):
        return given
    return lazily(partial(_of_pair, convert), *given) if type(given) is tuple else lazily(convert, given)


def _of_pair(convert: Callable[[object], Quantity], *pair: object) -> Quantity:
    return convert(pair)


def lazily(function: Callable[..., Quantity], *args: Any) -> LazyQuantity:
    """A function that works row by row, of lazy quantities, Dask arrays and series, and anything single."""
    given, templates, known = Arrays(), [], Arrays()
    for position, arg in enumerate(args):
        if isinstance(arg, LazyQuantity):
            known, arg = known.joined(arg.arrays), arg.template
        elif is_lazy(arg):
            given[position, "given"], arg = arg, np.full((1,) * len(arg.shape), np.nan)
            if not arg.ndim or (is_series(args[position]) and arg.ndim > 1):
                raise SymerrError("a lazy input is a Dask array or series", hint="compute a single number first")
        elif not isinstance(arg, str) and np.ndim(arg[0] if type(arg) is tuple and arg else arg):
            raise SymerrError("an array in memory cannot stand beside Dask arrays", hint="use dask.array.from_array")
        templates.append(arg)
    template, inputs = function(*templates), known.joined(given)
    if not isinstance(template, Quantity):
        raise _not_row_by_row(getattr(function, "__name__", "this function"))
    if template.size != 1:
        raise SymerrError("a column in a formula cannot stand beside Dask arrays")
    for node in ancestry([template], lambda node: bool(node.shape)):
        if node.shape and not isinstance(node.origin, Operation | Source):
            raise _not_row_by_row(getattr(node.origin, "function", "this function"))
    aligned_arrays(list(inputs.values()))
    arrays = known.joined({(arg._name, "index"): arg for arg in given.values() if is_series(arg)})
    if made := _new_columns(template, known):
        found = inputs.mapped(partial(_made, function, templates), object)
        for number, column in enumerate(made):
            for part in ("value",) if isinstance(column.u, float) else ("value", "u"):
                meta = np.empty((0,) * found.ndim)
                arrays[int(column), part] = found.map_blocks(_part_of, number, part, meta=meta)
    return LazyQuantity(template, arrays)


def _not_row_by_row(name: str) -> SymerrError:
    return SymerrError(f"{name} does not work on Dask", hint="use floor, min, max or a comparison, or compute first")


def _new_columns(result: Quantity, known: Blocks) -> list[Source]:
    origins = [node.origin for node in ancestry([result], lambda node: bool(node.shape)) if node.shape]
    columns = {origin: None for origin in origins if isinstance(origin, Source)}
    return [column for column in columns if (int(column), "value") not in known]


def _made(function: Callable[..., Quantity], templates: Sequence[object], blocks: Blocks) -> list[dict[str, Array]]:
    """The rows of the columns that a function makes, such as the errors of x ± 2%, from a run on one partition."""
    shape = block_shape(blocks)

    def with_rows(node: Quantity) -> Quantity | None:
        if not node.shape:
            return node
        return Quantity.of(filled(node.origin, blocks)) if isinstance(node.origin, Source) else None

    args = [rebuilt([each], with_rows)[0] if isinstance(each, Quantity) else each for each in templates]
    args = [np.ravel(blocks[at, "given"]) if (at, "given") in blocks else arg for at, arg in enumerate(args)]
    size = int(np.prod(shape))
    return [
        {part: np.broadcast_to(getattr(column, part), size).reshape(shape) for part in ("value", "u")}
        for column in _new_columns(function(*args), blocks)
    ]


def _part_of(columns: list[dict[str, Array]], number: int, part: str) -> Array:
    return columns[number][part]
