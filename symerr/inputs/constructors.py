"""Normal inputs, as laboratories state them."""

import math
from typing import Any, cast

import numpy as np

from symerr.errors import SymerrError
from symerr.graph.sources import Source, new_key, new_source
from symerr.inputs.given import as_quantity, from_text, in_the_language, plain_number, stated_input
from symerr.inputs.interpreter import adorned
from symerr.quantities.arguments import as_dof, as_factor, as_measurement, as_probability, is_complex
from symerr.quantities.complex import ComplexQuantity, as_complex
from symerr.quantities.foreign import is_lazy
from symerr.quantities.labels import labels_of, with_labels
from symerr.quantities.quantity import Quantity, holds_quantities
from symerr.sampling.distributions import coverage_factor
from symerr.units.unit import parse_unit

_REAL = (float, int, np.float64)


@in_the_language
def measured(
    value: Any, u: Any = 0.0, *, unit: str | None = None, dof: float = math.inf, name: str | None = None
) -> Quantity:
    """A new independent quantity, from a value and its standard uncertainty `u`, or from text such as "9.81(5) m/s^2".

    Either may be a column, whose rows are then independent, and either may be complex. A `u` such as "2%" is a share of
    the value. `dof` says how well `u` is known, and `name` is what budgets call the input.

    >>> se.measured(9.81, 0.05, unit="m/s^2")
    9.810 ± 0.050 m/s²
    >>> se.measured([50, 200], "2%")
    [50.0 ± 1.0, 200.0 ± 4.0]
    """
    if type(value) in _REAL and type(u) in _REAL and unit is None and dof == math.inf and abs(value) < 1e308 > u >= 0:
        return Quantity.of(new_source(float(value), float(u), name=name))
    if type(value) is np.ndarray is type(u) and value.dtype == float == u.dtype and unit is None and dof == math.inf:
        return Quantity.of(new_source(*as_measurement(value, u, name), name=name))
    if type(value) is str and type(u) is float and not u and unit is None and dof == math.inf:
        return from_text(value, name)
    if is_complex(value) or is_complex(u):
        return cast(Quantity, _measured_pair(value, u, unit, dof, name))  # so that real results need no narrowing
    whole = isinstance(value, str) or (isinstance(value, list) and value and isinstance(value[0], str | Quantity))
    whole = whole or (isinstance(u, int | float) and u == 0 and holds_quantities(value))
    if not (isinstance(u, int | float) and u == 0 and (whole or (isinstance(value, tuple) and len(value) == 2))):
        return stated_input(value, u, 1, unit, dof, name, "normal")
    if is_lazy(value):
        return measured(*value, unit=unit, dof=dof, name=name)
    given = as_quantity(value)
    if dof != math.inf:
        if type(given.origin) is not Source:
            raise SymerrError("dof can be given only for a single ±")
        given = with_labels(Quantity.of(given.origin.replaced(dof=as_dof(plain_number(dof)))), labels_of(given))
    named: Quantity = adorned(given.to(unit), name) if unit and given.unit else adorned(given, name, parse_unit(unit))
    return named


def _measured_pair(value: object, u: object, unit: str | None, dof: float, name: str | None) -> ComplexQuantity:
    """A real u holds for each part. The two rest on one estimate of scatter, and so share their dof."""
    z, widths = as_complex(value), ((w := as_complex(u)).real, w.imag) if is_complex(u) else (u, u)
    parts = [
        stated_input(part, width, 1, unit, dof, name and f"{name}_{ending}", "normal")
        for ending, part, width in zip(("re", "im"), (z.real, z.imag), widths)
    ]
    pool = {"row_pool" if parts[0].shape else "pool": new_key() if dof != math.inf else None}
    sources = [part.origin.replaced(**pool) for part in parts if isinstance(part.origin, Source)]
    real, imag = (with_labels(Quantity.of(source), labels_of(parts[0])) for source in sources)
    return ComplexQuantity(real, imag, name)


@in_the_language
def certificate(
    value: object,
    U: object,
    k: float | None = None,
    *,
    p: float | None = None,
    unit: str | None = None,
    dof: float = math.inf,
    name: str | None = None,
) -> Quantity:
    """A value with an expanded uncertainty U, and either its coverage factor k or its coverage probability p.

    A `p` goes with the certificate's `dof`, if it states any.

    >>> se.certificate(100.02, 0.04, k=2, unit="g")
    100.020 ± 0.020 g
    """
    if (k is None) == (p is None):
        raise SymerrError("a certificate states either k or p", hint="write certificate(100.02, 0.04, k = 2)")
    dof = as_dof(plain_number(dof))
    factor = as_factor(plain_number(k)) if p is None else coverage_factor(as_probability(plain_number(p)), dof, [dof])
    return stated_input(value, U, factor, unit, dof, name, "normal")
