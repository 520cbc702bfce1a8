"""To and from the uncertainties and pint packages. Correlation holds across calls, and on the way back."""

from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from symerr.errors import SymerrError
from symerr.quantities.chain_rule import sensitivity
from symerr.quantities.graph import unit_of
from symerr.quantities.linear import shifted_by
from symerr.quantities.numbers import as_measurement
from symerr.quantities.operations import apply_elementary, stack
from symerr.quantities.quantity import Quantity, operand
from symerr.quantities.sensitivity import Path, Sensitivity
from symerr.quantities.sources import Group, Source, new_source
from symerr.quantities.units import PLAIN, Unit, parse_unit

# Each of their variables stands for one row of one of our sources, for as long as it lives.
_source_of: WeakKeyDictionary[Any, tuple[Source, int]] = WeakKeyDictionary()
_variable_of: WeakValueDictionary[Any, Any] = WeakValueDictionary()


def _remember(variable: Any, key: Any, source: Source, row: int) -> Any:
    _source_of[variable] = source, row
    return _variable_of.setdefault((key, row), variable)


def from_uncertainties(given: Any) -> Quantity:
    """From a ufloat, or an array or list of them."""
    cells = np.asarray(given, dtype=object)
    if not cells.ndim:
        return _from_one(cells.item())
    flat = cells.ravel().tolist()
    if len(set(map(id, flat))) == len(flat) and all(hasattr(cell, "tag") and cell not in _source_of for cell in flat):
        value, u = (np.reshape([getattr(cell, part) for cell in flat], cells.shape) for part in ("n", "s"))
        source = new_source(*as_measurement(value, u, None))
        for row, variable in enumerate(flat):
            _remember(variable, source, source, row)
        return Quantity.of(source)
    return stack(list(map(_from_one, flat)))[np.arange(len(flat)).reshape(cells.shape)]


def _from_one(number: Any) -> Quantity:
    if not hasattr(number, "derivatives"):
        return operand(number)
    found = Sensitivity()
    for variable, slope in number.derivatives.items():
        if variable not in _source_of:
            name = variable.tag if isinstance(variable.tag, str) else None
            source = new_source(*as_measurement(variable.n, variable.s, name), name=name)
            _remember(variable, source, source, 0)
        source, row = _source_of[variable]
        if variable is number and type(source.value) is float and not source.unit:
            return Quantity.of(source)
        weight = {source if type(source.value) is float else Path(source, row): 1.0} if variable.s else {}
        found.add(Sensitivity(weight) if type(source.value) is float else Sensitivity({}, weight), slope * variable.s)  # type: ignore[arg-type]
    return shifted_by(operand(number.n), found, None)


def to_uncertainties(quantity: Quantity) -> Any:
    """A ufloat, or an array of them, in the quantity's unit. It keeps the correlations, but not dof or distribution."""
    if not isinstance(quantity, Quantity):
        raise SymerrError(f"expected a quantity, not {type(quantity).__name__}")
    whole = sensitivity(quantity)
    cells = np.empty(np.size(quantity.value), dtype=object)
    cells[:] = [_to_one(value, whole.take(row)) for row, value in enumerate(np.ravel(quantity.value).tolist())]
    return cells.reshape(quantity.shape)[()]


def _to_one(value: float, found: Sensitivity) -> Any:
    from uncertainties import ufloat

    weights = [(source, 0, weight) for source, weight in found.shared.items()]
    for path, weight in found.per_row.items():
        spread = None if path.mix is None else found.spread_over(path.source, [path])
        rows = {path.rows: weight} if spread is None else {row: spread[row] for row in np.flatnonzero(spread).tolist()}
        weights += [(path.source, row, each) for row, each in rows.items()]
    total = value
    for source, row, weight in filter(lambda entry: entry[2], weights):
        for key, part, loading in _independent_parts(source):
            if (variable := _variable_of.get((key, row))) is None:
                centre, u = (float(each.flat[row]) if np.ndim(each) else each for each in (part.value, part.u))
                variable = _remember(ufloat(centre, u, part.name), key, part, row)
            total = total + weight * loading / variable.s * (variable - variable.n)
    return total if hasattr(total, "derivatives") else 0 * ufloat(0, 1) + value


def _independent_parts(source: Source) -> list[tuple[Any, Source, float]]:
    """Their variables are all independent, so a group's members are made of the columns of its factor."""
    if source.group is None:
        return [(source, source, 1.0)]
    parts = []
    for column, loading in enumerate(source.loadings):
        group = Group(np.eye(1, len(source.loadings), column), source.group.key)
        part = new_source(0.0 * abs(source.value), 1.0, group=group, dof=source.dof, pool=source.pool)
        parts += [((group, column), part, float(loading))] if loading else []
    return parts


def from_pint(given: Any) -> Quantity:
    """From a pint quantity of any registry, whose magnitude may be ufloats."""
    if not hasattr(given, "unit_items"):
        raise SymerrError(f"expected a pint quantity, not {type(given).__name__}")
    items = list(given.unit_items())
    unit = parse_unit("*".join(name if power == 1 else f"{name}^({power:.15g})" for name, power in items))
    magnitude = given.magnitude
    plain = from_uncertainties(magnitude) if np.asarray(magnitude).dtype == object else operand(magnitude)
    return apply_elementary("unit", plain, data=unit) if unit else plain


def to_pint(quantity: Quantity, registry: Any = None) -> Any:
    """A pint quantity whose magnitude is ufloats, in this registry or in pint's application registry."""
    import pint

    registry = registry or pint.get_application_registry()
    magnitude = to_uncertainties(quantity)
    unit: Unit = unit_of(quantity) or PLAIN
    names = [(("delta_" if base.offset and not unit.offset else "") + base.pint_name, p) for base, p in unit.factors]
    return registry.Quantity(magnitude, "*".join(name if p == 1 else f"{name}**({p})" for name, p in names))
