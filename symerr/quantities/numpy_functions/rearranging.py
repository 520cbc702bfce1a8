"""Functions that only move rows about. NumPy's own function is run on the rows' positions, and says where each goes."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from symerr.errors import SymerrError
from symerr.graph.node import Node, unit_of
from symerr.quantities.labels import UNLABELLED, Labels, aligned_labels, labels_of, picked_labels, with_labels
from symerr.quantities.numpy_functions import NumpyError, call, handles
from symerr.quantities.numpy_functions.operands import alike, along, axes_of, numbered, quantity
from symerr.quantities.operations import joined, restated
from symerr.quantities.quantity import Quantity

_OF_ONE_ARRAY = {
    "a": "ravel reshape transpose swapaxes moveaxis rollaxis squeeze expand_dims diagonal roll repeat take resize",
    "m": "flip fliplr flipud rot90 tril triu",
    "ary": "split array_split hsplit vsplit dsplit",
    "x": "matrix_transpose unstack linalg.diagonal linalg.matrix_transpose lib.stride_tricks.sliding_window_view",
    "arr": "take_along_axis delete",
    "v": "diag diagflat",
    "array": "broadcast_to",
    "A": "tile",
}
# The position and the keyword of each argument that holds rows.
_ARRAYS: dict[str, dict[int, str]] = {
    **{name: {0: keyword} for keyword, names in _OF_ONE_ARRAY.items() for name in names.split()},
    "append": {0: "arr", 1: "values"},
    "insert": {0: "arr", 2: "values"},
    "compress": {1: "a"},
    "extract": {1: "arr"},
}
_PADDING_STATISTICS = {"mean": "mean", "median": "median", "minimum": "min", "maximum": "max"}


def _numpy(name: str) -> Any:
    return reduce(getattr, name.split("."), np)


def rearranged(function: Callable[..., Any], given: Sequence[object], labels: Labels = ()) -> Any:
    """Rows are numbered from 1, so that a 0 which the function fills in stands for an exact zero.

    They take their labels along, unless the result is to have these `labels`.
    """
    parts = alike(given)
    whole = joined(parts) if len(parts) > 1 else parts[0]
    starts = np.cumsum([1, *(part.size for part in parts)])
    chosen = function(*(numbered(part) + start for part, start in zip(parts, starts)))

    def taken(rows: object) -> Quantity:
        rows = np.asarray(rows, dtype=np.intp)
        if rows.all():
            found = whole.at_rows(rows - 1)
            return found if found is whole else with_labels(found, labels or picked_labels(whole, rows - 1))
        return joined([restated(quantity(0.0), unit_of(whole)), whole]).at_rows(rows)

    return type(chosen)(map(taken, chosen)) if isinstance(chosen, list | tuple) else taken(chosen)


def _refuse_quantities(name: str, *settings: object) -> None:
    if any(isinstance(each, Node) for each in settings):
        raise NumpyError(f"numpy.{name} takes quantities only as its arrays")


def _of_arrays(name: str, /, *args: Any, **options: Any) -> Any:
    given: dict[Any, Any] = {**dict(enumerate(args)), **options}
    places = [at if at < len(args) else keyword for at, keyword in _ARRAYS[name].items()]
    _refuse_quantities(name, *(each for place, each in given.items() if place not in places))

    def on_rows(*rows: object) -> Any:
        replaced = given | dict(zip(places, rows))
        return _numpy(name)(*map(replaced.get, range(len(args))), **{key: replaced[key] for key in options})

    arrays = [given[place] for place in places]
    return rearranged(on_rows, arrays, labels_of(arrays[0]) if name == "roll" else ())


def _of_a_list(name: str, arrays: Any, /, axis: Any = ..., out: None = None, casting: Any = None) -> Any:
    arrays, options = list(arrays), {} if axis is ... else {"axis": axis}
    _refuse_quantities(name, axis)
    labels = () if name in ("concatenate", "hstack") else aligned_labels(arrays)
    if name == "column_stack" and len(labels) == 1:
        labels = (*labels, UNLABELLED)
    elif not (name == "stack" and axis in (..., 0)) and not (name == "vstack" and len(labels) == 1):
        labels = ()
    return rearranged(lambda *rows: _numpy(name)(rows, **options), arrays, labels)


def _of_each(name: str, /, *arrays: Any, **options: Any) -> Any:
    """Each keeps its own unit, and one that is no quantity stays so."""
    given = [numbered(each) if isinstance(each, Quantity) else each for each in arrays]
    found = _numpy(name)(*given, **options)
    if isinstance(found, np.ndarray):
        return arrays[0].at_rows(found)
    return tuple([each.at_rows(rows) if isinstance(each, Quantity) else rows for each, rows in zip(arrays, found)])


for _name in _ARRAYS:
    handles(_name)(partial(_of_arrays, _name))
for _name in ("concatenate", "stack", "hstack", "vstack", "dstack", "column_stack"):
    handles(_name)(partial(_of_a_list, _name))
for _name in ("atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "meshgrid"):
    handles(_name)(partial(_of_each, _name))


@handles("copy")
def copy(a: object, order: str | None = None, subok: bool | None = None) -> Quantity:
    return quantity(a)


@handles("astype")
def astype(x: object, dtype: DTypeLike | None = None, /, *, copy: bool = True, device: object = None) -> Quantity:
    if np.dtype(dtype) not in (np.float64, object):
        hint = "for the values alone, write q.value.astype(...)"
        raise NumpyError(f"numpy.astype cannot give a quantity as {np.dtype(dtype)}: it holds float64", hint=hint)
    return quantity(x)


@handles("where")
def where(condition: Any, *choices: object) -> Any:
    if not choices:
        return np.nonzero(condition)
    _refuse_quantities("where", condition)
    return rearranged(partial(np.where, condition), choices, aligned_labels([condition, *choices]))


@handles("select")
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    _refuse_quantities("select", *condlist)
    labels = aligned_labels([*condlist, *choicelist])
    return rearranged(lambda *rows: np.select(condlist, rows[:-1], rows[-1]), [*choicelist, default], labels)


@handles("choose")
def choose(a: Any, choices: Any, out: None = None, mode: Any = "raise") -> Any:
    _refuse_quantities("choose", a)
    return rearranged(lambda *rows: np.choose(a, rows, mode=mode), list(choices))


@handles("block")
def block(arrays: object) -> Any:
    def leaves(nested: object) -> list[Any]:
        return [leaf for each in nested for leaf in leaves(each)] if isinstance(nested, list) else [nested]

    def refilled(nested: Any, rows: Any) -> Any:
        return [refilled(each, rows) for each in nested] if isinstance(nested, list) else next(rows)

    return rearranged(lambda *rows: np.block(refilled(arrays, iter(rows))), leaves(arrays))


@handles("pad")
def pad(
    array: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0, reflect_type: str = "even"
) -> Any:
    if mode == "constant":
        return rearranged(lambda rows, ends: np.pad(rows, pad_width, constant_values=ends), [array, constant_values])
    if mode in ("edge", "reflect", "symmetric", "wrap") and reflect_type == "even":
        return rearranged(lambda rows: np.pad(rows, pad_width, mode), [array])
    if mode not in _PADDING_STATISTICS:
        raise NumpyError(f"numpy.pad does not take quantities in the mode {mode if reflect_type == 'even' else 'odd'}")
    for axis, widths in enumerate(np.broadcast_to(pad_width, (np.ndim(array), 2))):
        edge = call(_PADDING_STATISTICS[mode], [array, axis], {"keepdims": True})
        array = np.concatenate([edge.repeat(widths[0], axis), array, edge.repeat(widths[1], axis)], axis)
    return array


@handles("trim_zeros")
def trim_zeros(filt: object, trim: Any = "fb", **options: Any) -> Any:
    """Only an exact zero is trimmed."""
    filt = quantity(filt)
    counts = np.not_equal(filt.value, 0) | np.not_equal(filt.u, 0)
    if filt.ndim != 1:
        raise NumpyError("numpy.trim_zeros takes a quantity of one dimension")
    first = len(filt) - len(np.trim_zeros(counts, "f")) if "f" in trim.lower() else 0
    return filt[first : first + len(np.trim_zeros(counts, trim, **options))]


@handles("full_like")
def full_like(
    a: object, fill_value: Any, dtype: Any = None, order: Any = None, subok: Any = None, shape: Any = None
) -> Any:
    """In the unit of `a`, unless the value has its own. With a dtype such as bool, it is a plain array."""
    a = quantity(a)
    shape = a.shape if shape is None else shape
    if dtype is not None and np.dtype(dtype) not in (np.float64, object):
        return np.full(shape, fill_value, dtype)
    filling = quantity(fill_value)
    return call("broadcast_to", [filling if unit_of(filling) else restated(filling, unit_of(a)), shape], {})


@handles("zeros_like", "empty_like")
def zeros_like(a: Any, *args: Any, **options: Any) -> Any:
    return full_like(a, 0, *args, **options)


@handles("ones_like")
def ones_like(a: object, *args: Any, **options: Any) -> Any:
    """With no unit, since they are mostly weights or a column of a design matrix."""
    return full_like(np.zeros(quantity(a).shape), 1, *args, **options)


@handles("apply_along_axis")
def apply_along_axis(func1d: Any, axis: int, arr: object, *args: Any, **kwargs: Any) -> Any:
    arr = quantity(arr)
    (axis,) = axes_of(arr, axis)
    rows = np.moveaxis(numbered(arr), axis, -1)
    found = [func1d(arr.at_rows(rows[at]), *args, **kwargs) for at in np.ndindex(rows.shape[:-1])]
    if not found:
        raise SymerrError("numpy.apply_along_axis has no rows to work on")
    own = np.ndim(found[0])
    stacked = np.stack(found).reshape((*rows.shape[:-1], *np.shape(found[0])))
    return np.moveaxis(stacked, range(-own, 0), range(axis, axis + own))


@handles("apply_over_axes")
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    for axis in axes_of(quantity(a), axes):
        found = func(a, axis)
        a = found if np.ndim(found) == np.ndim(a) else np.expand_dims(found, axis)
    return a


@handles("piecewise")
def piecewise(x: object, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    """Each function sees only its own rows, and the last condition that holds counts."""
    x = quantity(x)
    choices = np.piecewise(np.zeros(x.shape), condlist, list(range(1, len(funclist) + 1)))
    rows, parts, order = x.ravel(), [], []
    for choice, function in enumerate([0.0, *funclist]):
        if (own := np.flatnonzero(choices == choice)).size:
            found = function(along(rows, 0, own), *args, **kw) if callable(function) else function
            parts.append(call("broadcast_to", [quantity(found), own.shape], {}))
            order.append(own)
    return joined(alike(parts)).at_rows(np.argsort(np.concatenate(order)).reshape(x.shape)) if parts else x
