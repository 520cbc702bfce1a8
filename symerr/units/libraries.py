"""The units of pint and astropy. They cross by their definitions: a name is kept only if it means the same here."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from symerr.errors import SymerrError
from symerr.units.names import Base, base_of, pint_registry, tidy_ratio
from symerr.units.unit import PLAIN, Unit, combined, parse_unit

if TYPE_CHECKING:
    from astropy.units import NamedUnit

_SI = {"[mass]": "kg", "[length]": "m", "[time]": "s", "[current]": "A", "[temperature]": "K", "[substance]": "mol"}
_SI |= {"[luminosity]": "cd"}
_ASTROPY_NAMES = {"deg_C": "degC", "deg_F": "degF", "ct": "count", "pix": "pixel"}  # of those that it cannot reduce


class Translated(NamedTuple):
    """A number in the other library's unit is number·scale + offset in `unit`."""

    unit: Unit
    scale: float = 1.0
    offset: float = 0.0


def _product(factors: Iterable[tuple[Translated, float]]) -> Translated:
    factors = list(factors)
    if len(factors) == 1 and factors[0][1] == 1:
        return factors[0][0]
    units = [each.unit ** Fraction(float(power)).limit_denominator(999) for each, power in factors]
    scale = math.prod(each.scale ** float(power) for each, power in factors)
    return Translated(combined([factor for unit in units for factor in unit.factors]), scale)


def _known(name: str) -> Unit | None:
    with suppress(SymerrError):
        return parse_unit(name)
    return None


def _no_counterpart(name: object, library: str) -> SymerrError:
    return SymerrError(f"{library}'s unit {name} has no counterpart here", hint="pass the plain numbers")


def _definition(registry: Any, name: str) -> tuple[list[float], dict[str, float]] | None:
    """What 0, 1 and 2 of a unit are in the registry's root units, and those units."""
    import pint

    try:
        samples = [registry.Quantity(count, name).to_root_units() for count in (0, 1, 2)]
    except pint.PintError:
        return None
    return [tidy_ratio(float(each.magnitude)) for each in samples], dict(samples[0].unit_items())


def _is_standard(registry: Any, name: str) -> bool:
    theirs, standard = _definition(registry, name), _definition(pint_registry(), name)
    if theirs is None or standard is None or theirs[1] != standard[1]:
        return False
    return all(math.isclose(a, b, rel_tol=1e-12) for a, b in zip(theirs[0], standard[0]))


def of_pint(quantity: Any) -> Translated:
    return _product((_of_pint_name(quantity._REGISTRY, name), power) for name, power in quantity.unit_items())


def _of_pint_name(registry: Any, name: str) -> Translated:
    if (unit := _known(name)) and _is_standard(registry, name):
        return Translated(unit)
    (zero, one, two), roots = _definition(registry, name) or ([math.nan] * 3, {})
    units = [(_known(root), power) for root, power in roots.items() if root != "count"]
    if not math.isclose(two - one, one - zero, rel_tol=1e-6) or not all(unit for unit, _ in units):
        raise _no_counterpart(name, "pint")
    in_si = _product(
        (Translated(parse_unit("kg"), 1e-3) if str(unit) == "g" else Translated(unit or PLAIN), power)
        for unit, power in units
    )
    unit = in_si.unit.as_difference() if name.startswith("delta_") else in_si.unit
    return Translated(unit, tidy_ratio((one - zero) * in_si.scale), zero * in_si.scale)


def for_pint(unit: Unit, registry: Any) -> tuple[Unit, str]:
    """The unit to convert to, and its text for this registry. pint can mark only Δ°C and Δ°F as differences."""
    if unit.difference and not unit.factors[0][0].offset:
        unit = parse_unit("Δ°C")
    foreign = [base for base, _ in unit.factors if not _is_standard(registry, base.pint_name)]
    if foreign:
        is_difference = unit.difference
        parts = [_in_si(base) if base in foreign else [(base, Fraction(1))] for base, _ in unit.factors]
        unit = combined([(base, own * power) for part, (_, power) in zip(parts, unit.factors) for base, own in part])
        if is_difference or not all(_is_standard(registry, base.pint_name) for base, _ in unit.factors):
            raise SymerrError(f"this pint registry has no unit that means {foreign[0].symbol}")
    names = [(("delta_" if base.offset and not unit.offset else "") + base.pint_name, p) for base, p in unit.factors]
    return unit, "*".join(name if power == 1 else f"{name}**({power})" for name, power in names)


def _in_si(base: Base) -> list[tuple[Base, Fraction]]:
    axes = [(base_of(_SI[axis]) if axis in _SI else base, power) for axis, power in sorted(base.dimension)]
    return [*axes, (base_of("rad"), Fraction(base.angular))]


def of_astropy(unit: object) -> Translated:
    from astropy.units import UnitBase, UnrecognizedUnit

    if not isinstance(unit, UnitBase) or isinstance(unit, UnrecognizedUnit):  # such as a magnitude, mag(AB)
        raise _no_counterpart(unit, "astropy")
    found = _product(zip(map(_of_astropy_name, unit.bases), unit.powers))
    return found._replace(scale=found.scale * unit.scale)


def _of_astropy_name(named: NamedUnit) -> Translated:
    if named.name in _ASTROPY_NAMES:
        return Translated(parse_unit(_ASTROPY_NAMES[named.name]))
    definition = named.decompose()
    if definition.bases == [named]:
        if named.name not in (*_SI.values(), "rad", "bit"):
            raise _no_counterpart(named, "astropy")
        return Translated(parse_unit(named.name))
    in_si = of_astropy(definition)
    for unit in filter(None, map(_known, named.names)):
        is_alike = (unit.dimension, unit.angle) == (in_si.unit.dimension, in_si.unit.angle)
        if is_alike and math.isclose(unit.scale, in_si.scale * in_si.unit.scale, rel_tol=1e-12):
            return Translated(unit)
    return in_si
