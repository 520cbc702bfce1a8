"""The indexes of pandas and the dimensions of xarray. Rows are paired by position, so their labels must agree."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Index, Shape
from symerr.errors import SymerrError
from symerr.graph.node import N, Node


class Axis(NamedTuple):
    name: Hashable  # xarray's name for it, or None
    index: Any  # a pandas index; an array of plain labels, once it has been saved; or None
    groups: tuple[str, ...] = ()  # the label of each row, if the rows are groups; they are only shown
    whole: Any = None  # the index out of which these rows were picked by their positions

    def picked(self, positions: Index, by_mask: bool) -> "Axis":
        groups = tuple(self.groups[at] for at in positions) if self.groups else ()
        whole = None if by_mask else self.index if self.whole is None else self.whole
        return Axis(self.name, None if self.index is None else self.index[positions], groups, whole)


UNLABELLED = Axis(None, None)


Labels = tuple[Axis, ...]  # of an array's last axes, as NumPy broadcasts them


def library_of(given: object) -> str:
    """The nearest library among its classes, so that a user's subclass of a series is still pandas'."""
    kind: type = type(given)
    return _library_of(kind)


@lru_cache(maxsize=256)
def _library_of(kind: type) -> str:
    libraries = [each.__module__.partition(".")[0] for each in kind.__mro__]
    return next((each for each in libraries if each in ("pandas", "xarray", "astropy", "pint")), libraries[0])


def labels_of(given: Any) -> Labels:
    """Of a quantity, or of another library's array."""
    if given is None or isinstance(given, Node):
        return getattr(given, "row_labels", ())
    match library_of(given):
        case "pandas":
            return tuple(Axis(None, index) for index in getattr(given, "axes", ()))
        case "xarray":
            indexes = getattr(given, "indexes", {})
            return tuple(Axis(name, indexes.get(name)) for name in given.dims)
    return ()


def common_labels(several: Iterable[Labels]) -> Labels:
    common: Labels = ()
    for labels in filter(None, several):
        longer, shorter = (labels, common) if len(labels) > len(common) else (common, labels)
        extra = len(longer) - len(shorter)
        common = (*longer[:extra], *map(_common_axis, longer[extra:], shorter))
    return common


def _common_axis(a: Axis, b: Axis) -> Axis:
    if a.name != b.name and None not in (a.name, b.name):
        hint = "line them up with xarray.broadcast, or pass .values to pair them by position"
        raise SymerrError(f"the dimension {a.name} of one array meets the dimension {b.name} of another", hint=hint)
    are_picked_alike = a.whole is not None and b.whole is not None and _are_equal(a.whole, b.whole)  # x[1:] - x[:-1]
    if a.index is not None and b.index is not None and not (are_picked_alike or _are_equal(a.index, b.index)):
        hint = "line them up with a.align(b) or xarray.align, or pass .to_numpy() to pair them by position"
        hint += "; to pair the rows of quantities so, slice both, as in x[:] + x[::-1]" * (a.whole is not b.whole)
        raise SymerrError("these arrays have different indexes, so their rows do not belong together", hint=hint)
    groups = a.groups or b.groups if a.groups == b.groups or not (a.groups and b.groups) else ()
    indexed = b if a.index is None or (a.whole is None and b.whole is not None) else a
    return Axis(b.name if a.name is None else a.name, indexed.index, groups, indexed.whole)


def _are_equal(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return a is b or _plain_labels(a) == _plain_labels(b)
    return bool(a.equals(b))


def _plain_labels(index: Any) -> list[float | str]:
    """As JSON can hold them. Any but a finite number goes by its text."""
    return [each if isinstance(each, int | float) and each - each == 0 else str(each) for each in index.tolist()]


def _of_every_axis(node: Node) -> list[Axis]:
    """An axis of one row that has been broadcast to many has no index any more."""
    labels = labels_of(node)
    axes = [*[UNLABELLED] * (len(node.shape) - len(labels)), *labels]
    return [
        axis
        if len(axis.groups or (range(size) if axis.index is None else axis.index)) == size
        else Axis(axis.name, None)
        for axis, size in zip(axes, node.shape)
    ]


def picked_labels(node: Node, rows: Index | int, by_mask: bool = False) -> Labels:
    """Those of its rows at these flat positions. An axis keeps its labels if it runs along just one of the node's."""
    if not (labels_of(node) and isinstance(rows, np.ndarray) and rows.ndim and rows.size):
        return ()
    axes, places = _of_every_axis(node), np.unravel_index(rows, node.shape)
    courses = [[at for at in range(rows.ndim) if np.ptp(place, axis=at).any()] for place in places]
    found = []
    for at, size in enumerate(rows.shape):
        along = [own for own, course in enumerate(courses) if at in course]
        if size == 1 and rows.ndim == len(axes) and not courses[at]:
            along = [at]
        if len(along) != 1 or len(courses[along[0]]) > 1:
            found.append(UNLABELLED)
            continue
        axis, positions = axes[along[0]], np.moveaxis(places[along[0]], at, -1)[(0,) * (rows.ndim - 1)]
        is_untouched = len(axes) > 1 and np.array_equal(positions, range(node.shape[along[0]]))
        found.append(axis if is_untouched else axis.picked(positions, by_mask))
    return tuple(found)


def labels_along(node: Node, axes: Iterable[int]) -> Labels:
    """Those of these axes alone, in this order, as a sum over the others leaves them."""
    return tuple(map(_of_every_axis(node).__getitem__, axes)) if labels_of(node) else ()


def saved_labels(node: Node) -> list[dict[str, object]]:
    return [
        {
            "name": None if axis.name is None else str(axis.name),
            "index": None if axis.index is None else _plain_labels(axis.index),
            "groups": list(axis.groups),
        }
        for axis in _of_every_axis(node)
    ]


def restored_labels(records: list[dict[str, Any]], shape: Shape) -> Labels:
    """Of a node with this shape. A ValueError if they do not fit it."""
    labels = []
    for record, size in zip(records, shape, strict=True):
        index = None if record["index"] is None else np.array(record["index"], dtype=object)
        if index is not None and (index.ndim != 1 or len(index) != size):
            raise ValueError("the labels do not fit the rows")
        labels.append(Axis(record["name"], index, tuple(map(str, record["groups"]))))
    return tuple(labels)


def group_labels(column: object) -> tuple[str, ...]:
    if not isinstance(column, Node) or not (labels := labels_of(column)):
        return ()
    return labels[-1].groups if column.shape == (len(labels[-1].groups),) else ()


def aligned_labels(arrays: Iterable[object]) -> Labels:
    """The labels that these quantities or arrays share. It is an error if they differ."""
    several = [labels for each in arrays if (labels := labels_of(each))]
    return common_labels(several) if several else ()


def with_labels(node: N, labels: Labels) -> N:
    """A node that has just been made, which is to remember these."""
    if labels:
        node.row_labels = labels
    return node


def keeping_labels(result: Any, given: object) -> Any:
    """For a function that leaves each row in its place."""
    is_alike = isinstance(result, Node) and result is not given and result.shape == getattr(given, "shape", None)
    return with_labels(result, labels_of(given)) if is_alike else result
