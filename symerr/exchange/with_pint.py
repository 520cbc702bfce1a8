"""To and from pint, whose magnitudes carry their uncertainty as ufloats."""

from typing import Any

import numpy as np

from symerr.errors import SymerrError
from symerr.exchange.with_uncertainties import from_uncertainties, to_uncertainties
from symerr.quantities.graph import unit_of
from symerr.quantities.operations import apply_elementary
from symerr.quantities.quantity import Quantity, operand
from symerr.units.unit import parse_unit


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
    unit = unit_of(quantity)
    names = [(("delta_" if base.offset and not unit.offset else "") + base.pint_name, p) for base, p in unit.factors]
    return registry.Quantity(magnitude, "*".join(name if p == 1 else f"{name}**({p})" for name, p in names))
