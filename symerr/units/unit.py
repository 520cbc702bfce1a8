"""Units and their algebra."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache

from symerr.document.text import SUPERSCRIPTS
from symerr.errors import Span, SymerrError
from symerr.syntax.units import parse_factors
from symerr.units.names import Base, Dimension, UnknownUnit, base_of, tidy_ratio

# pint reads these as a yarn count and as plurals. An exponent belongs to the last letter, as in Nm^2.

_JOINED = re.compile(
    r"\b(?:([µμumckMG]?N)(mm|cm|m)|([µμumkM]?(?:N|V|A|W|J|Pa))(s))(?![^\W\d⁰¹²³⁴-⁹])((?:\^|\*\*)?[-−⁻]?[0-9⁰¹²³⁴-⁹]+)?"
)
_IN_TWO_WORDS = re.compile(r"\b((mm|cm|in) (Hg|H2O)|fl oz|(?i:deg(rees?)? (c|f|celsius|fahrenheit)))\b")
_METRES_OR_MILLI = re.compile(r"\bms(?:\^|\*\*)?\(?[-−⁻]([12¹²])(?![0-9./⁰¹²³⁴-⁹])\)?")
_LARGEST_POWER = 999  # the grammar reads three digits
TEMPERATURE: Dimension = frozenset({("[temperature]", Fraction(1))})


@dataclass(frozen=True)
class Unit:
    factors: tuple[tuple[Base, Fraction], ...] = ()
    difference: bool = False  # of two temperatures
    unsure: bool = False  # whether it is a difference is not known, as for 25 °C - 5 K
    implied: Fraction = Fraction(0)  # a power of the radian that is not shown; see radians.py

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
        return alone and self.dimension == TEMPERATURE and not self.difference

    @cached_property
    def angle(self) -> Fraction:
        """The power of plane angle in it."""
        return sum((power for base, power in self.factors if base.angular == 1), Fraction(0))

    @cached_property
    def radians(self) -> Fraction:
        """The same, with those that are not shown."""
        return self.angle + self.implied

    @cached_property
    def hertz(self) -> Fraction:
        """The power of units that count cycles without being angles."""
        return sum((power for base, power in self.factors if base.counts_cycles and not base.angular), Fraction(0))

    @property
    def is_angle(self) -> bool:
        return self.angle == 1 and not self.dimension

    @cached_property
    def offset(self) -> float:
        return self.factors[0][0].offset if self.is_temperature else 0.0

    @cached_property
    def _hash(self) -> int:
        return hash((self.factors, self.difference, self.unsure, self.implied))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        return Unit, (self.factors, self.difference, self.unsure, self.implied)

    def __bool__(self) -> bool:
        return bool(self.factors)

    def as_difference(self) -> "Unit":
        return replace(self, difference=True, unsure=False) if self.is_temperature else self

    def implying(self, radians: Fraction) -> "Unit":
        return self if radians == self.implied or not self.dimension else replace(self, implied=radians)

    def as_shown(self) -> "Unit":
        return replace(self, implied=Fraction(0)) if self.implied else self

    def __pow__(self, exponent: Fraction | int) -> "Unit":
        if exponent == 1 or not self.factors:
            return self
        return combined([(base, power * exponent) for base, power in self.factors]).implying(self.implied * exponent)

    def __mul__(self, other: "Unit") -> "Unit":
        """The product with nothing converted, so m·cm stays as it is."""
        if not (self and other):
            return self or other
        return combined([*self.factors, *other.factors]).implying(self.implied + other.implied)

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        above = [_with_power(base.symbol, power) for base, power in self.factors if power > 0]
        if not above and any(base.symbol == "ms" for base, _ in self.factors):  # ms⁻¹ would be read as m/s
            below = [_with_power(base.symbol, -power) for base, power in self.factors]
            return f"1/{below[0]}" if len(below) == 1 else f"1/({'·'.join(below)})"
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


def combined(factors: list[tuple[Base, Fraction]]) -> Unit:
    powers: dict[Base, Fraction] = {}
    for base, power in factors:
        powers[base] = powers.get(base, 0) + power
    if any(abs(power) > _LARGEST_POWER for power in powers.values()):
        raise SymerrError(f"a unit's exponent may be at most {_LARGEST_POWER}")
    unit = Unit(tuple((base, power) for base, power in powers.items() if power))
    return unit.as_difference() if unit.offset else unit if unit else PLAIN  # °C/s times s is a step in °C


def conversion(source: Unit, target: Unit) -> tuple[float, float]:
    """The scale and offset that turn a value in one unit into the other. An uncertainty takes the scale alone."""
    if source.unsure and target.offset:
        hint = f"write -> K -> {target} for a temperature, or -> Δ{target} for a difference"
        raise SymerrError("this could be a temperature or a difference of two", hint=hint)
    if source.dimension == target.dimension and gains_two_pi(source, target):
        hint = _how_to_say_which(source, target)
        message = f"{source} and {described(target)} differ by 2π or not at all, depending on what is meant"
        message += ", since it comes from ħ or from a rate in radians" * bool(source.implied and not source.hertz)
        raise SymerrError(message, hint=hint)
    return scale_and_offset(source, target)


def scale_and_offset(source: Unit, target: Unit) -> tuple[float, float]:
    """A conversion with no question of what is meant: a radian is 1, and so is a hertz second."""
    if source.dimension != target.dimension:
        raise SymerrError(f"cannot convert {described(source)} to {described(target)}")
    shift = (source.offset - target.offset) / target.scale if source.is_temperature and target.is_temperature else 0.0
    return tidy_ratio(source.scale / target.scale), tidy_ratio(shift, 12)


def _how_to_say_which(source: Unit, target: Unit) -> str:
    if _turns_in(source.factors) == 1 and target.hertz == 1:
        return f"for turns, write (...)/1 [turn] -> {target}; for radians, write (...) -> rad/s"
    hint = "for an angular speed, convert to rad/s first; to count cycles, multiply or divide by 1 [turn]"
    return hint + "; if the 2π is in the number already, go by way of -> 1/s" * (not _turns_in(source.factors))


def _turns_in(factors: Iterable[tuple[Base, Fraction]]) -> Fraction:
    return sum((power for base, power in factors if base.counts_cycles and base.angular), Fraction())


def gains_two_pi(source: Unit, target: Unit) -> bool:
    """rad/s is 1/s. But Hz and rpm count cycles, and nothing says whether 1/s does."""
    ratio = [*source.factors, *((base, -power) for base, power in target.factors)]
    if source.radians == target.radians or not any(base.dimension for base, _ in ratio):
        return False
    return bool(_turns_in(ratio)) or (source.hertz != target.hertz and cycles_in(source) != cycles_in(target))


def cycles_in(unit: Unit) -> Fraction:
    """Its power of hertz, less those that an implied radian has made angular, as in 2π·f."""
    if unit.hertz * unit.implied <= 0:
        return unit.hertz
    return unit.hertz - min(unit.hertz, unit.implied, key=abs)


def described(unit: Unit) -> str:
    return str(unit) or "a plain number"


def parse_unit(text: object, lookup: Callable[[str], Base] = base_of) -> Unit:
    """A unit from its text; "" and None are plain numbers."""
    if isinstance(text, Unit):
        return text
    if text is not None and not isinstance(text, str):
        raise SymerrError(f"a unit is text, such as 'm/s^2', not {type(text).__name__}")
    return _parse_unit(text.strip(), lookup) if text and text.strip() else PLAIN


def stored_text(unit: Unit) -> str:
    """With what printing leaves out: ? if it may be a difference, Δ if it is one, and | before any implied radians."""
    text = "?" * unit.unsure + str(unit) + f"|{unit.implied}" * bool(unit.implied)
    return f"Δ{text}" if unit.difference and not text.startswith("Δ") else text


def stored_unit(text: str, lookup: Callable[[str], Base]) -> Unit:
    shown, _, implied = text.removeprefix("?").partition("|")
    above, _, below = implied.partition("/")
    unit = parse_unit(shown, lookup).implying(Fraction(int(above or 0), int(below or 1)))
    return replace(unit, unsure=True) if text.startswith("?") else unit


def stated_unit(text: object, span: Span | None) -> Unit:
    """The unit at this place in a formula. With no brackets, as in 2 foo, a product may have been meant."""
    try:
        return parse_unit(text)
    except UnknownUnit as error:
        if span and not (span.source.endswith("]") or span.text[: span.start].rstrip().endswith("[")):
            error.hint = error.hint or f"to multiply by {error.word}, write *{error.word}"
        raise


@lru_cache(maxsize=1024)
def _parse_unit(text: str, lookup: Callable[[str], Base]) -> Unit:
    if lookup is base_of and re.fullmatch(r"(?i)a\. ?u\.?", text):  # not a year times a dalton
        raise SymerrError(
            f"the unit {text} has two readings", hint="write no unit if arbitrary, or Eh or bohr if atomic"
        )
    if lookup is base_of and (found := _METRES_OR_MILLI.search(text)):
        hint = f"write m/s{'^2' * (found[1] in '2²')} for metres, or 1/ms{'^2' * (found[1] in '2²')} for milliseconds"
        raise SymerrError(f"the unit {found[0]} has two readings", hint=hint)
    text = _IN_TWO_WORDS.sub(lambda match: match[0].replace(" ", ""), text.replace("%RH", "%"))
    text = re.sub(r"° ?[cf]\b", lambda match: match[0].upper(), text)
    named = parse_factors(_JOINED.sub(r"(\1\3·\2\4\5)", text))
    factors = [(lookup(re.sub("^(Δ|delta_)(?=.)", "", name)), power) for name, power in named]
    if len(factors) == 1 and factors[0][1] == 1:
        unit = Unit((factors[0],))
        return unit.as_difference() if named[0][0].startswith(("Δ", "delta_")) else unit
    return combined(factors)
