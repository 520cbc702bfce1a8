"""The extension type and its array. pandas fixes the names of these methods, private ones too."""

import builtins
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray
from pandas.api import extensions, indexers
from pandas.api.types import is_integer, is_list_like, pandas_dtype

from symerr.arrays import Array, Index, Mask
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.inputs.given import as_quantity
from symerr.pandas.cells import Cells, cells_of, cells_of_scalars, in_column_unit, missing_cells, quantity_of, with_unit
from symerr.pandas.reductions import REDUCTIONS, RUNNING, accumulated, reduced
from symerr.quantities.arguments import is_complex
from symerr.quantities.callers import is_asked_by
from symerr.quantities.labels import labels_of
from symerr.quantities.quantity import Quantity
from symerr.units.unit import PLAIN, Unit, parse_unit

_CONTAINERS = (pd.Series, pd.DataFrame, pd.Index)
_BY_VALUE = ("rank", "idxmin", "idxmax", "any", "all")


class CellError(SymerrError, TypeError, ValueError):
    """Also what pandas expects of a column that cannot hold a value."""


@extensions.register_extension_dtype
class QuantityDtype(extensions.ExtensionDtype):  # type: ignore[misc]  # pandas ships no types
    """The type of a column of quantities in one unit, written as in "quantity[m/s]"."""

    type = Quantity
    na_value = math.nan
    _is_numeric = True
    _metadata = ("unit",)

    def __init__(self, unit: str | Unit | None = None) -> None:
        self.unit = parse_unit(unit)

    @property
    def name(self) -> str:
        return f"quantity[{self.unit}]" if self.unit else "quantity"

    def __repr__(self) -> str:
        return self.name

    @classmethod
    def construct_array_type(cls) -> "builtins.type[QuantityArray]":
        return QuantityArray

    @classmethod
    def construct_from_string(cls, string: str) -> Self:
        if not isinstance(string, str):
            raise TypeError(f"'construct_from_string' expects a string, got {type(string)}")
        if not (match := re.fullmatch(r"quantity(?:\[(.*)\])?", string)):
            raise TypeError(f"Cannot construct a '{cls.__name__}' from '{string}'")
        return cls(match[1])

    def _get_common_dtype(self, dtypes: list[Any]) -> "QuantityDtype | None":
        """The first unit, if all convert to it. Otherwise pandas keeps each cell as an object, with its own."""
        units = [
            each.unit if isinstance(each, QuantityDtype) else PLAIN if each.kind in "iuf" else None for each in dtypes
        ]
        if not all(unit is not None and _is_alike(unit, self.unit) for unit in units):
            return None
        return QuantityDtype(units[0])

    @staticmethod
    def quantity_of(holder: Any) -> Quantity:
        if isinstance(holder, pd.DataFrame):
            columns = [QuantityArray._from_sequence(column).quantity for _, column in holder.items()]
            return np.stack(columns, axis=1)  # type: ignore[return-value]
        array: QuantityArray = getattr(holder, "array", holder)
        return array.quantity

    @staticmethod
    def applied(function: Callable[..., Any], operands: Sequence[object]) -> Any:
        """A function of pandas' containers and bare quantities. In a frame, an array's rows meet the columns."""
        holder = next(each for each in operands if isinstance(each, (*_CONTAINERS, QuantityArray)))
        if isinstance(holder, pd.DataFrame):
            rows = [np.broadcast_to(each, holder.shape) if isinstance(each, Quantity) else each for each in operands]
            return function(*[_like(holder, each) if isinstance(each, Quantity) else each for each in rows])
        return function(*[_like(holder, each) if isinstance(each, Quantity) else each for each in operands])


def _is_alike(a: Unit, b: Unit) -> bool:
    return (a.dimension, a.angle, a.difference) == (b.dimension, b.angle, b.difference)


def _like(holder: Any, quantity: Quantity) -> Any:
    """The quantity in a form to which pandas does not defer."""
    if isinstance(holder, pd.DataFrame):
        columns = {at: QuantityArray.of(quantity[:, at]) for at in range(holder.shape[1])}
        return pd.DataFrame(columns, index=holder.index).set_axis(holder.columns, axis=1)
    if isinstance(holder, pd.Series) and any(axis.index is not None for axis in labels_of(quantity)):
        return to_pandas(quantity).rename(holder.name)
    array = QuantityArray.of(quantity)
    return array if quantity.shape else array.repeat(len(holder))


def _operator(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: "QuantityArray", *others: object) -> Any:
        if any(isinstance(other, _CONTAINERS) for other in others):
            return NotImplemented
        operands = [self.quantity, *map(self._operand, others)]
        return _as_column(function(*(operands[::-1] if reflected else operands)))

    return method


def _as_column(found: object) -> Any:
    if isinstance(found, tuple):
        return tuple(map(_as_column, found))
    if is_complex(found):
        raise CellError("a column holds real quantities", hint="compute on se.from_pandas(series), and store the parts")
    return QuantityArray.of(found) if isinstance(found, Quantity) and found.shape else found


class QuantityArray(extensions.ExtensionArray):  # type: ignore[misc]
    """A column of quantities in one unit. Make one with `Quantity.to_pandas`."""

    __array_priority__ = 1000
    _readonly = False

    def __init__(self, cells: Cells, unit: Unit) -> None:
        self._cells, self._dtype = cells, QuantityDtype(unit)

    @classmethod
    def of(cls, quantity: Quantity) -> Self:
        if quantity.ndim > 1:
            raise CellError(f"a column has one dimension, but this quantity has the shape {quantity.shape}")
        return cls(cells_of(quantity), unit_of(quantity))

    @property
    def quantity(self) -> Quantity:
        return quantity_of(self._cells, self.dtype.unit)

    def _with(self, cells: Cells) -> Self:
        return type(self)(cells, self.dtype.unit)

    # Making and converting

    @classmethod
    def _from_sequence(cls, scalars: object, *, dtype: QuantityDtype | str | None = None, copy: bool = False) -> Self:
        """Plain numbers take the unit of the dtype, and quantities are converted to it. "quantity" names none."""
        unit = pandas_dtype(dtype).unit if dtype is not None else PLAIN
        return cls._made(scalars, unit or None, unit)

    @classmethod
    def _made(cls, scalars: Any, unit: Unit | None, assumed: Unit = PLAIN) -> Self:
        scalars = scalars.array if isinstance(scalars, pd.Series | pd.Index) else scalars
        try:
            if isinstance(scalars, cls) and unit in (None, scalars.dtype.unit):
                return scalars.copy()
            if isinstance(scalars, cls | Quantity):
                whole = scalars.quantity if isinstance(scalars, cls) else scalars
            elif getattr(getattr(scalars, "dtype", None), "kind", "O") in "iuf":
                whole = with_unit(as_quantity(pd.array(scalars).to_numpy(float, na_value=math.nan)), assumed)
            else:
                return cls(*cells_of_scalars(scalars, unit, assumed))
            return cls.of(whole if unit is None else in_column_unit(whole, unit))
        except SymerrError as error:
            raise CellError(error.message, error.span, error.hint) from None

    @classmethod
    def _from_sequence_of_strings(cls, strings: object, *, dtype: QuantityDtype | str, copy: bool = False) -> Self:
        return cls._from_sequence(strings, dtype=dtype)

    @classmethod
    def _from_scalars(cls, scalars: Sequence[object], *, dtype: QuantityDtype) -> Self:
        """What a function gave for each cell or group is such a column only if it is quantities."""
        if not all(isinstance(each, Quantity) or pd.isna(each) is True for each in scalars):
            raise TypeError("these are not all quantities")
        return cls._made(scalars, None if any(isinstance(each, Quantity) for each in scalars) else dtype.unit)

    def _cast_pointwise_result(self, values: Sequence[object]) -> Self | NDArray[np.generic]:
        try:
            return self._from_scalars(values, dtype=self.dtype)
        except TypeError:
            return np.asarray(pd.Series(values, dtype=object).infer_objects())

    def map(self, mapper: object, na_action: str | None = None) -> Any:
        return self._cast_pointwise_result(pd.Series(np.asarray(self)).map(mapper, na_action).to_numpy(object))

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        unit = to_concat[0].dtype.unit
        return cls(np.concatenate([cls._made(each, unit)._cells for each in to_concat]), unit)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
        if dtype is not None and np.dtype(dtype).kind in "biufc":
            if is_asked_by("pandas.core.window"):  # which would replace a CellError by one that names no cause
                hint = "add up shifted columns, as in (s + s.shift(1))/2, or use np.convolve or xarray's rolling"
                raise SymerrError("pandas' windows work on floats, and would lose the uncertainties", hint=hint)
            hint = "take se.from_pandas(series).value for the values alone"
            raise CellError(f"a column of quantities would lose its uncertainties as {np.dtype(dtype)}", hint=hint)
        objects = np.fromiter(self, object, len(self))
        return objects if dtype is None or np.dtype(dtype).kind == "O" else np.array(list(map(str, objects)), dtype)

    def astype(self, dtype: DTypeLike | extensions.ExtensionDtype, copy: bool = True) -> Any:
        if is_asked_by("pandas.core.indexes.base", "get_values_for_csv"):
            return self._values_for_json()
        return super().astype(dtype, copy)

    def __arrow_array__(self, type: object = None) -> NoReturn:
        hint = "store the .value and .u of se.from_pandas(series) as two columns, or use se.dumps to keep correlations"
        raise SymerrError("Arrow and Parquet cannot hold a column of quantities", hint=hint)

    def to_numpy(
        self, dtype: DTypeLike | None = None, copy: bool = False, na_value: object = extensions.no_default
    ) -> Any:
        """It is always a copy."""
        return super().to_numpy(dtype, True, na_value)

    def _values_for_json(self) -> NDArray[np.object_]:
        """As text, with every digit."""
        whole = self.quantity
        pairs, unit = zip(np.ravel(whole.value).tolist(), np.ravel(whole.u).tolist()), self.dtype.unit
        form = f"({{!r}} ± {{!r}}) [{unit}]" if unit else "{!r} ± {!r}"
        return np.array([None if math.isnan(value) else form.format(value, u) for value, u in pairs], dtype=object)

    # Cells

    @property
    def dtype(self) -> QuantityDtype:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[Quantity | float | str]:
        if is_asked_by("pandas.io.formats.excel", "_generate_body"):
            return iter(self._values_for_json())
        return (part.scalar(row) if value == value else math.nan for part, row, value in self._cells.tolist())

    def __getitem__(self, key: Any) -> Any:
        if is_integer(key):
            part, row, value = self._cells[key].item()
            return part.scalar(row) if value == value else math.nan
        if isinstance(key, str):  # NumPy's own refusal, since in the cells it would name a field
            return self._cells["value"][key]
        found = self._with(self._cells[key if isinstance(key, tuple) else indexers.check_array_indexer(self, key)])
        found._readonly = self._readonly and np.may_share_memory(found._cells, self._cells)
        return found

    def __setitem__(self, key: object, value: object) -> None:
        if self._readonly:
            raise ValueError("Cannot modify read-only array")
        is_many = bool(value.shape) if isinstance(value, Quantity) else is_list_like(value)
        if is_many and is_integer(key):
            raise CellError("setting an array element with a sequence.")
        cells = self._made(value if is_many else [value], self.dtype.unit)._cells
        key = key if isinstance(key, tuple) else indexers.check_array_indexer(self, key)
        self._cells[key] = cells if is_many else cells[0]

    def isna(self) -> Mask:
        values: Array = self._cells["value"]
        return np.isnan(values)

    def copy(self) -> Self:
        return self._with(self._cells.copy())

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: object = None) -> Self:
        rows = extensions.take(np.arange(len(self)), indices, allow_fill=allow_fill, fill_value=-1)
        found = self._with(missing_cells(len(rows)))
        found._cells[rows >= 0] = self._cells[rows[rows >= 0]]
        if allow_fill and (rows < 0).any():
            found[rows < 0] = fill_value
        return found

    def _formatter(self, boxed: bool = False) -> Callable[[Any], str]:
        return str

    # Order goes by value. Cells count as the same if their uncertainties agree too.

    def _values_for_argsort(self) -> Array:
        return self._cells["value"].copy()

    def _values_for_factorize(self) -> tuple[NDArray[np.complex128], float]:
        return np.where(self.isna(), math.nan, self._cells["value"] + 1j * np.nan_to_num(self.quantity.u)), math.nan

    @classmethod
    def _from_factorized(cls, values: object, original: Self) -> Self:
        keys = pd.Index(original._values_for_factorize()[0])
        first = np.flatnonzero(~keys.duplicated())
        return original.take(first[keys[first].get_indexer(values)])

    def duplicated(self, keep: str | bool = "first") -> Mask:
        return np.asarray(pd.Index(self._values_for_factorize()[0]).duplicated(keep))

    def unique(self) -> Self:
        return self._with(self._cells[~self.duplicated()])

    def value_counts(self, dropna: bool = True) -> pd.Series:
        codes, distinct = self.factorize(use_na_sentinel=dropna)
        return pd.Series(np.bincount(codes[codes >= 0]), index=pd.Index(distinct), name="count")

    def _mode(self, dropna: bool = True) -> Self:
        counts = self.value_counts(dropna)
        modes: Self = counts.index[counts == counts.max()].sort_values().array
        return modes

    def equals(self, other: object) -> bool:
        if not isinstance(other, QuantityArray) or other.dtype != self.dtype:
            return False
        return np.array_equal(self._values_for_factorize()[0], other._values_for_factorize()[0], equal_nan=True)

    def isin(self, values: object) -> Mask:
        keys = self._made(values, self.dtype.unit)._values_for_factorize()[0]
        return np.asarray(pd.Index(self._values_for_factorize()[0]).isin(keys))

    def searchsorted(self, value: Any, side: Any = "left", sorter: Any = None) -> Any:
        is_many = bool(value.shape) if isinstance(value, Quantity) else is_list_like(value)
        values = self._made(value if is_many else [value], self.dtype.unit)._cells["value"]
        return np.searchsorted(self._cells["value"], values if is_many else values[0], side, sorter)

    # Arithmetic

    def _operand(self, other: object) -> Any:
        if isinstance(other, extensions.ExtensionArray | list | tuple):
            return self._made(other, None).quantity
        return math.nan if other is None or other is pd.NA else other

    __add__, __radd__ = _operator(operator.add), _operator(operator.add, reflected=True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, reflected=True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, reflected=True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, reflected=True)
    __floordiv__, __rfloordiv__ = _operator(operator.floordiv), _operator(operator.floordiv, reflected=True)
    __mod__, __rmod__ = _operator(operator.mod), _operator(operator.mod, reflected=True)
    __divmod__, __rdivmod__ = _operator(divmod), _operator(divmod, reflected=True)
    __pow__, __rpow__ = _operator(operator.pow), _operator(operator.pow, reflected=True)
    __lt__, __le__, __gt__, __ge__ = (_operator(getattr(operator, name)) for name in ("lt", "le", "gt", "ge"))
    __neg__, __pos__, __abs__ = _operator(operator.neg), _operator(operator.pos), _operator(operator.abs)

    def __eq__(self, other: object) -> Any:
        found = _operator(operator.eq)(self, other)
        return np.zeros(len(self), dtype=bool) if found is False else found

    def __ne__(self, other: object) -> Any:
        found = self.__eq__(other)
        return found if found is NotImplemented else ~found

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Any:
        if any(isinstance(each, _CONTAINERS) for each in inputs):
            return NotImplemented
        return _as_column(getattr(ufunc, method)(*map(self._operand, inputs), **options))

    def round(self, decimals: int = 0, *args: object, **options: object) -> Self:
        return self.of(self.quantity.round(decimals))

    def interpolate(self, *, method: str, index: pd.Index, copy: bool, axis: int = 0, **limits: object) -> Self:
        """pandas interpolates the known rows' places, and those give each gap its neighbours and their weights."""
        if method != "linear" and not (method in ("index", "values", "time") and index.is_monotonic_increasing):
            raise CellError("quantities are interpolated linearly: by position, or along an increasing index")
        found, known = self.copy() if copy else self, self[~self.isna()].quantity
        places = pd.Series(np.where(self.isna(), math.nan, np.cumsum(~self.isna()) - 1), index)
        places = places.interpolate(method, **limits).to_numpy()
        if (gaps := np.flatnonzero(self.isna() & ~np.isnan(places))).size:
            low, high = (known.at_rows(end(places[gaps]).astype(np.intp)) for end in (np.floor, np.ceil))
            found[gaps] = low + (high - low) * (places[gaps] % 1)
        return found

    # Reductions

    def _collected(self, count: int, results: Iterable[tuple[Index, Quantity]]) -> Self:
        found = self._with(missing_cells(count))
        for turn, (rows, result) in enumerate(results):
            found = found if turn else type(self)(found._cells, unit_of(result))
            found[rows] = result
        return found

    def _reduce(self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: object) -> Any:
        if name == "count":
            count = np.count_nonzero(~self.isna())
            return np.array([count]) if keepdims else count
        if name not in REDUCTIONS:
            raise CellError(f"a column of quantities does not support operation '{name}'")
        found = self._by_group(name, np.zeros(len(self), dtype=np.intp), 1, skipna=skipna, **options)
        return found if keepdims else found[0]

    def _accumulate(self, name: str, *, skipna: bool = True, **options: object) -> Self:
        return self._by_group(name, np.zeros(len(self), dtype=np.intp), 1, skipna=skipna)

    def _by_group(self, how: str, groups: Index, count: int, skipna: bool = True, **options: Any) -> Self:
        if how in RUNNING:
            return self._collected(len(self), accumulated(self.quantity, how, groups, count, skipna))
        known = {name: options[name] for name in options.keys() & {"min_count", "ddof", "q", "method"}}
        return self._collected(count, reduced(self.quantity, how, groups, count, skipna, **known))

    def _groupby_op(self, *, how: str, ngroups: int, ids: Index, **options: Any) -> Any:
        if how in REDUCTIONS or how in RUNNING:
            return self._by_group(how, ids, ngroups, **options)
        if how in _BY_VALUE:
            values = pd.array(self._values_for_argsort(), dtype="Float64")
            return values._groupby_op(how=how, ngroups=ngroups, ids=ids, **options)
        return super()._groupby_op(how=how, ngroups=ngroups, ids=ids, **options)

    def _quantile(self, qs: Array, interpolation: str) -> Self:
        if is_asked_by("pandas.core.methods.describe"):
            hint = 'use agg(["mean", "std", "min", "median", "max"]), which gives quantities'
            raise CellError("describe gives floats, which would lose the uncertainties", hint=hint)
        return self._groupby_quantile(qs=qs, interpolation=interpolation, starts=[0], ends=[len(self)])

    def _groupby_quantile(
        self, *, qs: Array, interpolation: str, starts: Sequence[int], ends: Sequence[int], **options: object
    ) -> Self:
        """Here the rows come sorted by group."""
        groups, count = np.full(len(self), -1), len(starts)
        for group, (start, end) in enumerate(zip(starts, ends)):
            groups[start:end] = group
        each = [self._by_group("quantile", groups, count, q=q, method=interpolation) for q in qs]
        return self._concat_same_type(each).take(np.arange(len(qs) * count).reshape(len(qs), count).T.ravel())


def to_pandas(quantity: Quantity, index: Any = None) -> pd.Series | pd.DataFrame:
    """A series, or a frame of a matrix. With no `index`, it has the one that the quantity's rows came with."""
    if quantity.ndim > 2:
        raise SymerrError(f"pandas holds one or two dimensions, but this quantity has the shape {quantity.shape}")
    remembered = [axis.index for axis in labels_of(quantity)]
    own, *columns = [None] * (max(quantity.ndim, 1) - len(remembered)) + remembered
    index = own if index is None else index
    if index is not None and len(index) != (rows := len(quantity) if quantity.shape else 1):
        raise SymerrError(f"the index has {len(index)} labels for {rows} rows")
    if not columns:
        return pd.Series(QuantityArray.of(quantity), index=index, name=quantity.name, copy=False)
    return _like(pd.DataFrame(np.empty(quantity.shape), index=index, columns=columns[0]), quantity)
