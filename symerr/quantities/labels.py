"""The indexes of pandas and the dimensions of xarray. Rows are paired by position, so their labels must agree."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from symerr.errors import SymerrError
from symerr.graph.node import N, Node


class Axis(NamedTuple):
    name: Any  # xarray's name for it, or None
    index: Any  # a pandas index, or None
    groups: tuple[str, ...] = ()  # the label of each row, if the rows are groups; they are only shown


Labels = tuple[Axis, ...]  # of an array's last axes, as NumPy broadcasts them


def library_of(given: Any) -> str:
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
    if a.index is not None and b.index is not None and not a.index.equals(b.index):
        hint = "line them up with a.align(b) or xarray.align, or pass .to_numpy() to pair them by position"
        raise SymerrError("these arrays have different indexes, so their rows do not belong together", hint=hint)
    groups = a.groups or b.groups if a.groups == b.groups or not (a.groups and b.groups) else ()
    return Axis(b.name if a.name is None else a.name, b.index if a.index is None else a.index, groups)


def group_labels(column: Any) -> tuple[str, ...]:
    labels = labels_of(column) if isinstance(column, Node) else ()
    return labels[-1].groups if labels and column.shape == (len(labels[-1].groups),) else ()


def aligned_labels(arrays: Iterable[Any]) -> Labels:
    """The labels that these quantities or arrays share. It is an error if they differ."""
    several = [labels for each in arrays if (labels := labels_of(each))]
    return common_labels(several) if several else ()


def with_labels(node: N, labels: Labels) -> N:
    """A node that has just been made, which is to remember these."""
    if labels:
        node.row_labels = labels
    return node
