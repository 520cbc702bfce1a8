"""To and from the uncertainties package. Correlation holds across calls, and on the way back."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.matrices import nonzeros
from symerr.first_order.moments import Channel, channel, norm
from symerr.graph.maps import Selection
from symerr.graph.sources import Group, Source, new_source
from symerr.quantities.arguments import as_measurement
from symerr.quantities.operations import stack
from symerr.quantities.quantity import Quantity, operand
from symerr.quantities.shifting import shifted_by
from symerr.sampling.uncertainty import beyond_first_order

if TYPE_CHECKING:
    from uncertainties import UFloat
    from uncertainties.core import Variable


class _Link(str):
    """Ties one of their variables to one row of one of our sources. Whichever came second keeps the link alive:
    our source holds it in `links`, or their variable as its tag, for which it passes as the source's name.
    """

    variable: Variable
    source: Source
    row: int

    def __reduce__(self) -> tuple[object, ...]:
        return str, (str(self),)


_by_variable: WeakValueDictionary[int, _Link] = WeakValueDictionary()
_by_source: WeakValueDictionary[tuple[Channel, int], _Link] = WeakValueDictionary()


def _linked(variable: Variable, key: Channel, source: Source, row: int) -> _Link:
    link = _by_variable[id(variable)] = _by_source[key, row] = _Link(source.name or "")
    link.variable, link.source, link.row = variable, source, row
    return link


def _source_for(variables: NDArray[np.object_]) -> Source:
    """One new source for an array of their variables, or for a single one."""
    flat = variables.ravel().tolist()
    name = flat[0].tag if not variables.ndim and isinstance(flat[0].tag, str) else None
    value, u = (np.reshape([getattr(variable, part) for variable in flat], variables.shape) for part in "ns")
    source = new_source(*as_measurement(value, u, name), name=name and str(name))
    source.links = [_linked(variable, source, source, row) for row, variable in enumerate(flat)]
    return source


def from_uncertainties(given: object) -> Quantity:
    """A quantity from a ufloat of the uncertainties package, or from an array or list of them, with its correlations.

    >>> from uncertainties import ufloat
    >>> x = ufloat(2, 0.1)
    >>> se.from_uncertainties(3 * x) - se.from_uncertainties(x)
    4.00 ± 0.20
    """
    cells = np.asarray(given, dtype=object)
    flat = cells.ravel().tolist()
    are_new = all(hasattr(cell, "tag") and id(cell) not in _by_variable for cell in flat)
    if are_new and len(set(map(id, flat))) == len(flat):
        return Quantity.of(_source_for(cells))
    found = list(map(_from_one, flat))
    return stack(found)[np.arange(len(flat)).reshape(cells.shape)] if cells.ndim else found[0]


def _from_one(number: UFloat) -> Quantity:
    if not hasattr(number, "derivatives"):
        return operand(number)
    parts = []
    for variable, slope in number.derivatives.items():
        link = _by_variable.get(id(variable))
        source, row = (_source_for(np.array(variable, dtype=object)), 0) if link is None else (link.source, link.row)
        if variable is number and type(source.value) is float and not source.unit:
            return Quantity.of(source)
        if variable.s:
            parts.append((Selection((1, 1), float(slope)), Jacobian.of(source).take(row)))
    return shifted_by(operand(number.n), Jacobian.total(1, parts), None)


def to_uncertainties(quantity: Quantity) -> UFloat | NDArray[np.object_]:
    """A ufloat, or an array of them, in the quantity's unit. It keeps the correlations, but not dof or distribution.

    >>> x = se.measured(2, 0.1)
    >>> print(se.to_uncertainties(3 * x) - se.to_uncertainties(x))
    4.00+/-0.20
    """
    if not isinstance(quantity, Quantity):
        raise SymerrError(f"expected a quantity, not {type(quantity).__name__}")
    whole, cells = jacobian(quantity), np.empty(quantity.size, dtype=object)
    us, excess = np.ravel(quantity.u), beyond_first_order(quantity) * np.ones(quantity.size)
    for row, value in enumerate(np.ravel(quantity.value).tolist()):
        cells[row] = _to_one(value, whole.take(row), us.item(row), excess.item(row))
    return cells.reshape(quantity.shape)[()]


def _to_one(value: float, found: Jacobian, u: float, excess: float) -> UFloat:
    """What first order does not account for becomes a variable of its own."""
    from uncertainties import ufloat

    if not excess and not abs(norm(found) - u) <= 1e-6 * u:
        return ufloat(value, u)
    weights = [(source, 0, float(weight)) for source, weight in found.shared.items()]
    for source, block in found.per_row.items():
        matrix = block.plain
        entries, _, rows = nonzeros(block.written() if matrix is None else matrix)
        weights += [(source, row, entry) for row, entry in zip(rows.tolist(), entries.tolist())]
    total = ufloat(value, excess) if excess else value
    for source, row, weight in [entry for entry in weights if abs(entry[2]) > 0]:
        for key, part, loading in _independent_parts(source):
            if (link := _by_source.get((key, row))) is None:
                variable = ufloat(
                    *(each if isinstance(each, float) else each.item(row) for each in (part.value, part.u))
                )
                variable.tag = link = _linked(variable, key, part, row)
            total = total + weight * loading / link.variable.s * (link.variable - link.variable.n)
    return total if hasattr(total, "derivatives") else 0 * ufloat(0, 1) + value


def _independent_parts(source: Source) -> list[tuple[Channel, Source, float]]:
    """Their variables are all independent, so a group's members are made of the columns of its factor."""
    if source.group is None:
        return [(source, source, 1.0)]
    parts = []
    for column, loading in enumerate(source.loadings):
        group = Group(np.eye(1, len(source.loadings), column), source.group.key)
        like = {name: getattr(source, name) for name in ("dof", "pool", "row_pool", "batches", "extract", "observed")}
        part = new_source(source.value - source.value, 1.0, group=group, **like)
        parts += [(channel(group.key, column), part, float(loading))] if loading else []
    return parts
