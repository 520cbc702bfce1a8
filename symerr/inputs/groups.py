"""Making correlated inputs: from a matrix, from its factor, or from series of readings."""

import math
from collections.abc import Sequence
from itertools import starmap
from typing import Any

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError, counted, listed
from symerr.first_order.matrices import eigen_factor, triangle_of
from symerr.graph.node import unit_of
from symerr.graph.sources import Group, Source, new_key, new_source
from symerr.inputs.complex_values import parts_of
from symerr.inputs.given import as_quantity, plain_number
from symerr.inputs.notation import is_exact
from symerr.inputs.repeats import group_means, vector_norm, warn_of_equal_readings
from symerr.kernels.operations import least
from symerr.kernels.rows import common_shape
from symerr.quantities.arguments import as_count, as_dof, as_numbers, is_complex
from symerr.quantities.complex import ComplexQuantity, as_complex, real_or_complex
from symerr.quantities.labels import Axis, aligned_labels, common_labels, labels_of, with_labels
from symerr.quantities.quantity import Quantity
from symerr.units.unit import PLAIN, Unit, parse_unit

_TOLERANCE = 1e-10  # for rounding in a matrix that was computed


def from_factor(
    values: Sequence[float],
    factor: Array,
    names: Sequence[str | None],
    units: Sequence[Unit] = (),
    dof: float = math.inf,
    pool: int | None = None,
) -> tuple[Quantity, ...]:
    """Scalars whose covariance is factor·factorᵀ and which share one dof, as a fit's parameters do."""
    us = list(starmap(math.hypot, factor.tolist()))
    group = Group((factor.T / np.array(us if all(us) else [u or 1.0 for u in us])).T) if len(us) > 1 else None
    common, made = {"dof": dof, "pool": pool or new_key(), "group": group, "evaluation": "A"}, []
    for member, (value, u, name, unit) in enumerate(zip(values, us, names, units or [PLAIN] * len(us))):
        made.append(Quantity.of(new_source(value, u, name=name, unit=unit, member=member, **common)))
    return tuple(made)


def readings(
    *series: object,
    by: object = None,
    axis: int | None = None,
    s: object = None,
    dof: float | None = None,
    unit: str | None = None,
    name: str | None = None,
) -> Any:
    """The mean of repeated readings, with u = s/√n and n - 1 dof. Simultaneous series give a tuple, correlated.

    There is a mean for each label of `by`, or along an `axis` of a matrix. `s` is a standard deviation of one reading
    that is known from earlier work, with its `dof`; or "pooled", for that of all the groups together.

    >>> se.readings([9.84, 9.91, 9.82, 9.88, 9.85], unit="m/s^2")
    9.860 ± 0.016 m/s²
    >>> se.readings([1.1, 1.3, 2.0, 2.4], by=["a", "a", "b", "b"])
    [1.20 ± 0.10, 2.20 ± 0.20]
    """
    if not (by is axis is s is dof is None):
        return _one_series(series, by, axis, s, dof, unit, name)
    found = _complex_readings(series, unit, name) if any(map(is_complex, series)) else _means(series, unit, name)
    for position, mean in enumerate(found, 1):
        if not any([part.u for part in parts_of(mean)]):
            warn_of_equal_readings(f" of series {position}" * (len(found) > 1))
    return found if len(found) > 1 else found[0]


def _means(series: Sequence[object], unit: str | None, name: str | None) -> tuple[Quantity, ...]:
    columns = [as_readings(each, unit) for each in series]
    shapes = {column.shape for column in columns}
    if set(map(len, shapes)) != {1}:
        hint = "write readings([5.1, 4.8, 5.3]); for each row of a matrix, add axis = 1"
        raise SymerrError("readings takes one or more columns", hint=hint)
    if len(shapes) > 1:
        raise SymerrError(f"simultaneous series must be equally long, not {listed(str(len(c)) for c in columns)}")
    aligned_labels(columns)
    table = np.array([column.value for column in columns])
    if table.size and math.isnan(least(table)):
        table = table[:, ~np.isnan(table).any(axis=0)]
    count = table.shape[1]
    if count < 2:
        raise SymerrError(f"an uncertainty from scatter needs at least 2 readings, not {count}")
    means = []
    for row in table:  # the second pass takes out the rounding of the first, so that equal readings have no scatter
        rough = float(np.add.reduce(row / count))
        row -= rough
        row -= (rest := float(np.add.reduce(row)) / count)
        means.append(rough + rest)
    spreads = triangle_of(table.T).T if len(table) > 1 else np.array([[vector_norm(table[0])]])
    factor = spreads / math.sqrt(count * (count - 1))
    units = [unit_of(column) or parse_unit(unit) for column in columns]
    return from_factor(means, factor, [name if len(columns) == 1 else None] * len(columns), units, count - 1.0)


def as_readings(given: object, unit: str | None = None) -> Quantity:
    """Lists of readings that differ in length make a matrix with missing cells."""
    given = list(given) if isinstance(given, tuple) else given
    if isinstance(given, list) and given and all(map(_is_series, given)):
        longest = max(map(len, given))
        given = [[*row, *[math.nan] * (longest - len(row))] for row in given]
    column = as_quantity(given)
    if not is_exact(column):
        hint = "take the readings as plain numbers, then add the instrument's part, as in readings(x) ± 0.1"
        raise SymerrError("these readings have uncertainties of their own, which would be lost", hint=hint)
    return column.to(unit) if unit and column.unit else column


def _is_series(given: object) -> bool:
    return isinstance(given, (list, tuple)) or (type(given) is np.ndarray and given.ndim > 0)


def _one_series(
    series: Sequence[object], by: object, axis: object, s: object, dof: object, unit: str | None, name: str | None
) -> Quantity:
    if len(series) != 1 or is_complex(series[0]):
        raise SymerrError("with by, axis or s, readings takes one real series")
    if by is not None and axis is not None:
        raise SymerrError("readings takes either by or axis")
    if dof is not None and (s is None or _is_pooled(s)):
        raise SymerrError("dof belongs to a stated s; the readings' own follow from their number")
    column = as_readings(series[0], unit)
    if column.ndim > 1 and by is None and axis is None:
        raise SymerrError("the readings are a matrix", hint="for a mean of each row, add axis = 1")
    if not column.shape and s is None:
        raise SymerrError("an uncertainty from scatter needs at least 2 readings, not 1")
    own = unit_of(column) or parse_unit(unit)
    scatter: Quantity | str | None = "pooled" if _is_pooled(s) else None
    if s is not None and scatter is None:
        scatter = None if isinstance(s, str) and s.isalpha() else as_quantity(s)
        if scatter is None or scatter.shape or not is_exact(scatter) or not scatter.value > 0:
            raise SymerrError('s must be one exact, positive number, or "pooled"')
    axis = None if axis is None else as_count(plain_number(axis), "axis", -column.ndim, column.ndim - 1)
    return group_means(column, by, axis, scatter, as_dof(plain_number(dof)), own, name)


def _is_pooled(s: object) -> bool:
    return isinstance(s, str) and s == "pooled"


def _complex_readings(
    series: Sequence[object], unit: str | None, name: str | None
) -> tuple[Quantity | ComplexQuantity, ...]:
    """The two parts of each series are simultaneous series of their own."""
    columns = [
        [(z := as_complex(real_or_complex(each))).real, z.imag] if is_complex(each) else [each] for each in series
    ]
    means = iter(_means([part for parts in columns for part in parts], unit, None))
    own = name if len(series) == 1 else None
    found = [ComplexQuantity(next(means), next(means), own) if len(parts) == 2 else next(means) for parts in columns]
    return tuple(found)


def correlated(inputs: Sequence[object], *, corr: object = None, cov: object = None) -> tuple[Quantity, ...]:
    """New quantities with the correlation matrix `corr` or, from plain values, the covariance matrix `cov`.

    For two inputs, `corr` may be one number. Columns are correlated row by row.

    >>> a, b = se.correlated(["10 ± 0.5", "8 ± 0.5"], corr=0.9)
    >>> a - b
    2.00 ± 0.22
    """
    if (corr is None) == (cov is None):
        raise SymerrError("give either corr or cov")
    if isinstance(inputs, str) or not hasattr(inputs, "__iter__"):
        raise SymerrError("the inputs to correlate come as a list")
    given = [as_quantity(each) for each in inputs]
    _require_in_order(inputs, cov if corr is None else corr)
    matrix = np.asarray(as_numbers(cov if corr is None else corr, "the matrix"))
    if corr is not None and not matrix.ndim and len(given) == 2:
        matrix = np.array([[1, matrix], [matrix, 1]])
    if np.shape(matrix) != (len(given),) * 2 or not given or np.isnan(matrix).any():
        raise SymerrError(f"{counted(len(given), 'input')} need a full {len(given)}×{len(given)} matrix")
    us: Sequence[Numbers] = [each.u for each in given]
    if corr is None:
        if not all(map(is_exact, given)):
            raise SymerrError("with cov, the inputs are plain values", hint="to keep their uncertainties, give corr")
        us, matrix = _split_covariance(matrix)
    names = [each.name or f"input {position}" for position, each in enumerate(given)]
    labels = aligned_labels(given)
    shape = common_shape([each.shape for each in given], names)
    if any(each.shape != shape for each in given):
        raise SymerrError("arrays correlate row by row, so these inputs must all have the same length")
    group = Group(_checked_factor(matrix, names))
    sets = _connected(matrix) if any(getattr(each.origin, "dof", 0) < math.inf for each in given) else range(len(given))
    pools: dict[tuple[int, float], int] = {}
    is_by_row, made = shape and not any(getattr(each.origin, "pool", None) for each in given), []
    for member, (each, u) in enumerate(zip(given, us)):
        source = each.origin
        if type(source) is not Source:
            source = new_source(each.value, u, name=each.name, unit=unit_of(each), dof=float(np.min(each.dof)))
        is_alone = sum(each == sets[member] for each in sets) == 1 if source.dof < math.inf else True
        if not is_alone:  # rows that were estimated apart stay so
            estimate = pools.setdefault((sets[member], source.dof), new_key())
            source = source.replaced(**{"row_pool" if is_by_row else "pool": estimate})
        made.append(source.replaced(new_key(), value=each.value, u=u, group=group, member=member))
    return tuple(with_labels(Quantity.of(source), labels) for source in made)


def _require_in_order(inputs: object, matrix: object) -> None:
    """A series of values beside a labelled matrix, whose rows and columns must both be in its order."""
    common_labels([labels_of(inputs), *((Axis(None, axis.index),) for axis in labels_of(matrix))])


def _split_covariance(covariance: Array) -> tuple[list[float], Array]:
    variances = np.diag(covariance)
    if (variances < 0).any() or covariance[variances == 0].any():
        raise SymerrError("this covariance matrix is impossible: a variance is negative, or zero beside a covariance")
    scale = np.sqrt(np.where(variances == 0, 1, variances))
    return np.sqrt(variances).tolist(), covariance / scale / scale[:, None] + np.diag(variances == 0)


def _checked_factor(correlation: Array, names: list[str]) -> Array:
    if np.abs(correlation - correlation.T).max() > _TOLERANCE:
        raise SymerrError("the matrix is not symmetric")
    if np.abs(np.diag(correlation) - 1).max() > _TOLERANCE:
        raise SymerrError("a correlation matrix has ones on its diagonal", hint="for a covariance matrix, give cov")
    if (sizes := np.abs(correlation)).max() > 1 + _TOLERANCE:
        i, j = divmod(int(sizes.argmax()), len(names))
        raise SymerrError(f"the correlation of {names[i]} and {names[j]} is {correlation[i, j]:.6g}, beyond -1 to 1")
    variances, combinations = np.linalg.eigh(correlation)
    if variances[0] < -_TOLERANCE * len(names):
        involved = listed(name for name, part in zip(names, combinations[:, 0]) if abs(part) > 1e-6)
        hint = "the matrix must be positive semidefinite, and a pair that is not stated has a correlation of 0"
        raise SymerrError(f"the correlations among {involved} are impossible together", hint=hint)
    factor = eigen_factor(variances, combinations)
    return np.asarray(factor / np.linalg.norm(factor, axis=1, keepdims=True))


def _connected(correlation: Array) -> list[int]:
    """A label for each input, shared by those that correlations link."""
    labels = np.arange(len(correlation))
    for row in correlation != 0:
        labels[np.isin(labels, labels[row])] = labels[row].min()
    return labels.tolist()
