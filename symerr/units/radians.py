"""Radians that a unit holds without showing them, as ħ's J·s does, and the m/s of r·ω. The 2π guard counts them."""

from dataclasses import replace
from fractions import Fraction

from symerr.units.angles import of_numbers
from symerr.units.unit import Unit, cycles_in, parse_unit


def of_product(tidy: Unit, raw: Unit, has_arc: bool = False) -> Unit:
    """The radians that tidying took out stay implied, so ω·r1/r2 is still angular. With an arc, r·θ, they are gone.

    An energy has none, however it was found, since it is E/ħ that is angular and E/h that is not.
    """
    is_energy = tidy.dimension == parse_unit("J").dimension and not tidy.hertz
    if is_energy or not tidy.dimension:
        return tidy.as_shown()
    spent = 0 if tidy.hertz else raw.hertz - cycles_in(raw)  # the π of 2π·f·L goes with its hertz
    return tidy.implying((raw.implied if has_arc else raw.radians - tidy.angle) - spent)


def of_sum(unit: Unit, terms: list[Unit]) -> Unit:
    """5/s + 3 rad/s is in 1/s, and angular."""
    angular = next((term for term in terms if term.radians), unit)
    return unit if unit.radians or unit.hertz or not unit.dimension else unit.implying(angular.radians - unit.angle)


def of_conversion(source: Unit, target: Unit) -> Unit:
    """ħ in eV·s is still per radian. To ask for 1/s, or for a unit with angles or cycles in it, settles the matter."""
    is_settled = target.implied or target.angle or target.hertz or target.dimension == parse_unit("1/s").dimension
    return target if is_settled or not source.implied else target.implying(source.radians)


def minds_pi(unit: Unit) -> bool:
    return bool(unit.dimension and (unit.radians or unit.hertz))


def power_of_pi(number: float) -> int:
    """1 for a number such as 2π, -1 for one such as 1/(2π), and otherwise 0."""
    return of_numbers(number).is_radians - of_numbers(1 / number).is_radians if number else 0


def times_number(unit: Unit, number: float, power: int) -> Unit:
    """Multiplied by a number, or with a power of -1 divided. π is an angle in 2π·f, and takes one out in ω/(2π)."""
    if not minds_pi(unit):
        return unit
    power *= power_of_pi(number)
    cycles = sum((own for base, own in unit.factors if base.counts_cycles), Fraction(0))
    is_angle = power * unit.radians < 0 or power * (cycles - unit.implied) > 0
    return replace(unit, implied=unit.implied + power) if is_angle else unit
