"""The language's functions of whole columns. A summary leaves out the rows that have no value, with a warning."""

import warnings
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from symerr.algebra.complex_parts import TAKE_A_PART
from symerr.arrays import Index, Numbers
from symerr.errors import SymerrError, SymerrWarning, counted
from symerr.inputs.given import as_quantity
from symerr.inputs.rows import is_condition
from symerr.inputs.text import is_text
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.grouping import groups_of
from symerr.quantities.labels import Axis, aligned_labels, with_labels
from symerr.quantities.operations import ranked, require_stackable, running_sum, stack, take
from symerr.quantities.quantity import Quantity, operand

_MOST_LABELS = 100_000


def numbers_for(name: str, given: object) -> Quantity:
    if is_text(given):
        raise SymerrError(f"{name} needs numbers, but this is text")
    if isinstance(given, ComplexQuantity):
        raise SymerrError(f"{name} does not take complex numbers", hint=TAKE_A_PART)
    return as_quantity(given)


def _part_by_part(function: Callable[..., Quantity]) -> Callable[..., Quantity | ComplexQuantity]:
    """A linear function of a real column, for complex ones too."""

    @wraps(function)
    def procedure(*args: object, **options: object) -> Quantity | ComplexQuantity:
        if args and isinstance(args[0], ComplexQuantity):
            return args[0].whole_rows().by_part(lambda part: function(part, *args[1:], **options))
        return function(*args, **options)

    return procedure


def _column_for(name: str, given: object, least: int = 1) -> Quantity:
    column = numbers_for(name, given)
    if column.ndim != 1:
        raise SymerrError(f"{name} needs a column, not {'a matrix' if column.shape else 'a single number'}")
    if len(column) < least:
        raise SymerrError(f"{name} needs at least {counted(least, 'row')}, not {len(column)}")
    return column


def _label_text(label: object) -> str:
    if label is None or label != label:
        return ""
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def labelled_by(result: Quantity, by: object) -> Quantity:
    """A result with a row for each group, which is to show the group's label."""
    if by is None or not result.shape or result.size > _MOST_LABELS:
        return result
    labels = np.asarray(getattr(by, "value", by))
    firsts = np.unique(groups_of(labels)[0], return_index=True)[1]
    return with_labels(result, (Axis(None, None, tuple(map(_label_text, labels.ravel()[firsts].tolist()))),))


@_part_by_part
def _sum(column: object, *, by: object = None) -> Quantity:
    return labelled_by(numbers_for("sum", column).sum(by=by), by)


@_part_by_part
def _mean(column: object, *, by: object = None) -> Quantity:
    return labelled_by(numbers_for("mean", column).mean(by=by), by)


def _groups(column: Any, by: object) -> tuple[Index, int]:
    aligned_labels([column, by])
    groups, count = groups_of(getattr(by, "value", by))
    if groups.shape != column.shape:
        raise SymerrError(f"there are {groups.size} labels for {column.size} rows")
    return groups.ravel(), count


def _count(column: Any, *, by: object = None) -> Quantity:
    """The rows that have a value; or, of a condition, those in which it holds."""
    if is_text(column):
        column = np.asarray(column, dtype=object)
        present = (column != "") & np.not_equal(column, np.array(None))
    else:
        column = column.whole_rows().real if isinstance(column, ComplexQuantity) else as_quantity(column)
        present = np.asarray(column.value == 1 if is_condition(column) else ~np.isnan(column.value))
    if by is None:
        return operand(float(present.sum()))
    groups, count = _groups(column, by)
    return labelled_by(operand(np.bincount(groups, present.ravel(), count)), by)


def _summary(
    name: str, summarise: Callable[[Quantity], Quantity], least: int, /, column: object, *, by: object = None
) -> Quantity:
    column = numbers_for(name, column)
    if not column.shape:
        raise SymerrError(f"{name} needs a column, not a single number")
    rows = np.flatnonzero(~np.isnan(column.value))
    if missing := column.size - rows.size:
        warnings.warn(f"{name} leaves out {counted(missing, 'row')} with no value", SymerrWarning, stacklevel=2)
    if by is None:
        if rows.size < least:
            raise SymerrError(f"{name} needs at least {counted(least, 'value')}, not {rows.size}")
        return summarise(take(column, rows) if missing else column)
    groups, count = _groups(column, by)
    require_stackable(count)
    sizes = np.bincount(groups[rows], minlength=count)
    if sizes.min(initial=least) < least:
        label = _label_text(np.asarray(getattr(by, "value", by)).ravel()[np.argmax(groups == sizes.argmin())])
        needed = f"{name} needs at least {counted(least, 'value')} in each group"
        raise SymerrError(f'{needed}, but "{label}" has {sizes.min()}')
    members = np.split(rows[np.argsort(groups[rows], kind="stable")], np.cumsum(sizes)[:-1])
    return labelled_by(stack([summarise(take(column, each)) for each in members]), by)


def _position(name: str, find: Callable[[Numbers], np.intp], /, column: object) -> Quantity:
    values = _column_for(name, column).value
    if np.isnan(values).all():
        raise SymerrError(f"{name} needs at least 1 value, not 0")
    return operand(float(find(values)))


@_part_by_part
def _cumsum(column: object) -> Quantity:
    return running_sum(_column_for("cumsum", column))


@_part_by_part
def _diff(column: object) -> Quantity:
    rows = _column_for("diff", column, least=2)
    return rows[1:] - rows[:-1]


@_part_by_part
def _trapezoid(y: Quantity, x: Quantity) -> Quantity:
    y, x = (_column_for("trapezoid", each, least=2) for each in (y, x))
    if len(y) != len(x):
        raise SymerrError(f"trapezoid needs columns of one length, not {len(y)} and {len(x)}")
    if (missing := np.isnan(y.value) | np.isnan(x.value)).any():
        hint = "to bridge the gap, choose the other rows, as in trapezoid(y[y == y], x[y == y])"
        raise SymerrError(f"trapezoid needs every row, but the one at index {missing.argmax()} has no value", hint=hint)
    aligned_labels([y, x])
    return ((y[1:] + y[:-1]) / 2 * (x[1:] - x[:-1])).sum()


def sample_covariance(x: Quantity, y: Quantity, as_correlation: bool) -> Quantity:
    """Of two columns of exact numbers, over the rows that have both."""
    name = "corr" if as_correlation else "cov"
    if len(x) != len(y):
        raise SymerrError(f"{name} needs columns of one length, not {len(x)} and {len(y)}")
    aligned_labels([x, y])
    rows = np.flatnonzero(~(np.isnan(x.value) | np.isnan(y.value)))
    if rows.size < 2:
        raise SymerrError(f"{name} needs at least 2 rows with both values, not {rows.size}")
    if missing := len(x) - rows.size:
        warnings.warn(f"{name} leaves out {counted(missing, 'row')} with no value", SymerrWarning, stacklevel=2)
    if as_correlation and not all(np.ptp(each[rows].value) for each in (x, y)):
        raise SymerrError("a column that does not vary has no correlation")
    dx, dy = (each[rows] - each[rows].mean() for each in (x, y))
    if not as_correlation:
        return (dx * dy).sum() / (rows.size - 1)
    scaled = [each.value / np.abs(each.value).max() for each in (dx, dy)]
    return operand(float(np.corrcoef(*scaled)[0, 1]))


def _median(column: Any) -> Any:
    return np.median(column)


def _sd(column: Any) -> Any:
    return np.std(column, ddof=1)


def _var(column: Any) -> Any:
    return np.var(column, ddof=1)


# Each gives one number, or with `by` one for each group.
SUMMARIES: dict[str, Callable[..., Quantity | ComplexQuantity]] = {
    "sum": _sum,
    "mean": _mean,
    "count": _count,
    "sd": partial(_summary, "sd", _sd, 2),
    "var": partial(_summary, "var", _var, 2),
    "median": partial(_summary, "median", _median, 1),
    "min": partial(_summary, "min", partial(ranked, choice="min"), 1),
    "max": partial(_summary, "max", partial(ranked, choice="max"), 1),
}
ALONG_ROWS: dict[str, Callable[..., Quantity | ComplexQuantity]] = {
    "argmin": partial(_position, "argmin", np.nanargmin),
    "argmax": partial(_position, "argmax", np.nanargmax),
    "cumsum": _cumsum,
    "diff": _diff,
    "trapezoid": _trapezoid,
}
