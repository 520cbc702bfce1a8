"""The unit in which a person would give a product."""

import math
from fractions import Fraction
from functools import lru_cache
from itertools import combinations

from symerr.units.names import Base, base_of
from symerr.units.unit import PLAIN, Unit, combined, parse_unit
from symerr.units.vocabulary import pint_name_of

_NAMED = ("N", "J", "W", "Pa", "V", "Ω", "C", "F", "T", "H", "S", "Wb")
_SI = {"[mass]": "kg", "[length]": "m", "[time]": "s", "[current]": "A", "[substance]": "mol"}
_PREFIXES = ("", "k", "m", "µ", "n", "p", "M", "G")
_MOST_FACTORS_SEARCHED = 8  # for some that cancel, among all their subsets


@lru_cache(maxsize=1024)
def tidied(unit: Unit) -> Unit:
    """m·cm as m², V/A as Ω, kg·L/m³ as kg, and m/km and m·% without the ratio. It never brings in Hz, or a 2π."""
    if not unit or (len(unit.factors) == 1 and unit.factors[0][1] == 1):
        return unit
    if len(unit.factors) > 1 and not unit.dimension and not _has_angle(unit):
        return PLAIN
    merged = _without_arcs(_without_ratios(_merged(unit))) if len(unit.factors) > 1 else unit
    if _has_angle(merged) or {base.symbol for base, _ in merged.factors} == {"N", "m"}:  # N·m may be a torque
        return merged
    return _renamed(merged)


def _has_angle(unit: Unit) -> bool:
    return any(base.angular for base, _ in unit.factors)


def _merged(unit: Unit) -> Unit:
    """Factors of one kind, all in the first of them."""
    first: dict[object, Base] = {}
    kept = [(base, power) for base, power in unit.factors if base.dimension or base.angular]
    return combined([(first.setdefault((base.dimension, base.angular), base), power) for base, power in kept])


def _without_ratios(unit: Unit) -> Unit:
    """Without factors that cancel each other, as L/m³ and Hz·s do."""
    candidates = [factor for factor in unit.factors if not factor[0].angular][:_MOST_FACTORS_SEARCHED]
    for count in range(2, len(candidates) + 1):
        for some in combinations(candidates, count):
            rest = combined([factor for factor in unit.factors if factor not in some])
            cycles_matter = unit.angle and any(base.counts_cycles for base, _ in some)
            if rest.dimension == unit.dimension and not cycles_matter:
                return _without_ratios(rest)
    return unit


def _without_arcs(unit: Unit) -> Unit:
    """r·θ is a length, but m/deg stays."""
    if not any(base.dimension and power > 0 for base, power in unit.factors):
        return unit
    rest = combined([(base, power) for base, power in unit.factors if base.dimension or power < 0])
    has_cycles = unit.angle != rest.angle and any(base.counts_cycles for base, _ in unit.factors)
    return unit if has_cycles else rest


def _renamed(unit: Unit) -> Unit:
    """A simpler name for the same size, or else SI's base units where they are plainly simpler."""
    axes = dict(unit.dimension)
    is_mixed = any(axis not in axes for base, _ in unit.factors for axis, _ in base.dimension)
    names = [] if [power for _, power in unit.factors] == [1] else [*_NAMED]
    if is_mixed or (len(unit.factors) == 1 and unit.factors[0][0].pint_name.endswith("hertz")):
        names += ["s", "m", "g", "A", "mol"]
    for name in names:
        if base_of(name).dimension == unit.dimension:
            for named in (parse_unit(prefix + name) for prefix in _PREFIXES if pint_name_of(prefix + name)):
                if math.isclose(named.scale, unit.scale):
                    return named
    loses_roots = _has_roots([power for _, power in unit.factors]) and not _has_roots(list(axes.values()))
    is_decimal = math.isclose(10.0 ** round(math.log10(unit.scale)), unit.scale)
    if (loses_roots or (is_mixed and len(axes) == 1)) and is_decimal and axes and axes.keys() <= _SI.keys():
        return combined([(base_of(symbol), axes[axis]) for axis, symbol in _SI.items() if axis in axes])
    return unit


def _has_roots(powers: list[Fraction]) -> bool:
    return any(power.denominator > 1 for power in powers)
