"""Units and their algebra."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

from symerr.document.text import SUPERSCRIPTS
from symerr.errors import SymerrError
from symerr.syntax.units import parse_factors
from symerr.units.names import Base, Dimension, base_of, tidy_ratio

# pint reads these as a yarn count and as plurals. An exponent belongs to the last letter, as in Nm^2.
_JOINED = re.compile(
    r"\b(?:([µμumckMG]?N)(mm|cm|m)|([µμumkM]?(?:N|V|A|W|J|Pa))(s))(?![^\W\d⁰¹²³⁴-⁹])((?:\^|\*\*)?[-−⁻]?[0-9⁰¹²³⁴-⁹]+)?"
)
_NAMED = ("N", "J", "W", "Pa", "V", "Ω", "C", "F", "T", "H")
_PREFIXES = {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9}
_LARGEST_POWER = 999  # the grammar reads three digits


@dataclass(frozen=True)
class Unit:
    factors: tuple[tuple[Base, Fraction], ...] = ()
    difference: bool = False  # of two temperatures
    unsure: bool = False  # whether it is a difference is not known, as for 25 °C - 5 K

    @cached_property
    def scale(self) -> float:
        try:
            scale = math.prod(base.scale ** float(power) for base, power in self.factors)
        except OverflowError:
            scale = math.inf
        if not 0 < scale < math.inf:
            raise SymerrError(f"the unit {self} is too large or too small to convert")
        return scale

    @cached_property
    def dimension(self) -> Dimension:
        powers: dict[str, Fraction] = {}
        for base, power in self.factors:
            for name, own in base.dimension:
                powers[name] = powers.get(name, 0) + own * power
        return frozenset((name, power) for name, power in powers.items() if power)

    @cached_property
    def is_temperature(self) -> bool:
        """Whether this is a point on a temperature scale, not a step along one."""
        alone = len(self.factors) == 1 and self.factors[0][1] == 1
        return alone and self.dimension == {("[temperature]", 1)} and not self.difference

    @cached_property
    def offset(self) -> float:
        return self.factors[0][0].offset if self.is_temperature else 0.0

    @cached_property
    def _hash(self) -> int:
        return hash((self.factors, self.difference, self.unsure))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Unit, (self.factors, self.difference, self.unsure)

    def __bool__(self) -> bool:
        return bool(self.factors)

    def as_difference(self) -> "Unit":
        return replace(self, difference=True, unsure=False) if self.is_temperature else self

    def __pow__(self, exponent: Fraction | int) -> "Unit":
        if exponent == 1 or not self.factors:
            return self
        return _combined([(base, power * exponent) for base, power in self.factors])

    def __mul__(self, other: "Unit") -> "Unit":
        """The product with nothing converted, so m·cm stays as it is."""
        return _combined([*self.factors, *other.factors]) if self and other else self or other

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        above = [_with_power(base.symbol, power) for base, power in self.factors if power > 0]
        above = above or [_with_power(base.symbol, power) for base, power in self.factors]
        below = [
            _with_power(b.symbol, -power) for b, power in self.factors if power < 0 and len(above) < len(self.factors)
        ]
        text = "·".join(above)
        if below:
            text = f"{text}/{below[0] if len(below) == 1 else '(' + '·'.join(below) + ')'}"
        if len(above) + len(below) > 1 or (self.factors and self.factors[0][1] != 1):
            text = re.sub(r"°(?![CFR])", "deg", text)
        return f"Δ{text}" if self.difference and self.factors[0][0].offset else text


PLAIN = Unit()


def _with_power(symbol: str, power: Fraction) -> str:
    if power.denominator > 1:
        return f"{symbol}^({power})"
    return symbol if power == 1 else symbol + str(power).translate(SUPERSCRIPTS)


def _combined(factors: list[tuple[Base, Fraction]]) -> Unit:
    powers: dict[Base, Fraction] = {}
    for base, power in factors:
        powers[base] = powers.get(base, 0) + power
    if any(abs(power) > _LARGEST_POWER for power in powers.values()):
        raise SymerrError(f"a unit's exponent may be at most {_LARGEST_POWER}")
    unit = Unit(tuple((base, power) for base, power in powers.items() if power))
    return unit.as_difference() if unit.offset else unit if unit else PLAIN  # °C/s times s is a step in °C


def tidied(unit: Unit) -> Unit:
    """The unit in which a person would give this product: m·cm as m², V/A as Ω, m/km and m·% without the ratio."""
    if len(unit.factors) < 2:
        return parse_unit("s") if str(unit) == "Hz⁻¹" else unit
    if not unit.dimension and not any(base.angular for base, _ in unit.factors):
        return PLAIN
    first: dict[Any, Base] = {}
    factors = [(first.setdefault((b.dimension, b.angular), b), p) for b, p in unit.factors if b.dimension or b.angular]
    merged = _combined(factors)
    if any(base.dimension and power > 0 for base, power in merged.factors):  # r·θ is a length, but m/deg stays
        merged = _combined([(base, power) for base, power in merged.factors if base.dimension or power < 0])
    simple = len(merged.factors) < 2 or any(base.angular for base, _ in merged.factors)
    if not simple and {base.symbol for base, _ in merged.factors} != {"N", "m"}:  # N·m may be a torque
        for named in map(parse_unit, _NAMED):
            for prefix, scale in _PREFIXES.items():
                if named.dimension == merged.dimension and math.isclose(merged.scale, scale):
                    return parse_unit(f"{prefix}{named}")
    return merged


def conversion(source: Unit, target: Unit) -> tuple[float, float]:
    """The scale and offset that turn a value in one unit into the other. An uncertainty takes the scale alone."""
    if source.dimension != target.dimension:
        raise SymerrError(f"cannot convert {described(source)} to {described(target)}")
    if source.unsure and target.offset:
        hint = "write the K as ΔK if it is a difference, or else convert it to the other side's unit first"
        raise SymerrError("°C - K could be a temperature or a difference of two", hint=hint)
    if {name for name, _ in source.dimension} == {"[time]"}:
        _refuse_turns_for_cycles(source, target)
    shift = (source.offset - target.offset) / target.scale if source.is_temperature and target.is_temperature else 0.0
    return tidy_ratio(source.scale / target.scale), tidy_ratio(shift, 12)


def _refuse_turns_for_cycles(source: Unit, target: Unit) -> None:
    """rad/s is 1/s. But Hz and rpm count cycles, and nothing says whether 1/s does."""
    bases = [base for unit in (source, target) for base, _ in unit.factors]
    angles = {sum(base.angular * power for base, power in unit.factors) for unit in (source, target)}
    if len(angles) > 1 and any(b.symbol.endswith("Hz") or re.match("turn|revolution", b.pint_name) for b in bases):
        hint = (
            "to count cycles, multiply or divide by 1 [turn]; if the 2π is in the number already, go by way of -> 1/s"
        )
        raise SymerrError(f"{source} and {target} differ by 2π or not at all, depending on what is meant", hint=hint)


def described(unit: Unit) -> str:
    return str(unit) or "a plain number"


def parse_unit(text: Any) -> Unit:
    """A unit from its text; "" and None are plain numbers."""
    if isinstance(text, Unit):
        return text
    if text is not None and not isinstance(text, str):
        raise SymerrError(f"a unit is text, such as 'm/s^2', not {type(text).__name__}")
    return _parse_unit(text.strip()) if text and text.strip() else PLAIN


@lru_cache(maxsize=1024)
def _parse_unit(text: str) -> Unit:
    named = parse_factors(_JOINED.sub(r"(\1\3·\2\4\5)", re.sub(r"\b(mm|in) Hg\b", r"\1Hg", text.replace("%RH", "%"))))
    factors = [(base_of(re.sub("^(Δ|delta_)(?=.)", "", name)), power) for name, power in named]
    if len(factors) == 1 and factors[0][1] == 1:
        unit = Unit((factors[0],))
        return unit.as_difference() if named[0][0].startswith(("Δ", "delta_")) else unit
    return _combined(factors)
