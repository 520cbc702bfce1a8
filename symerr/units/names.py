"""What a single unit's name means. pint takes half a second to load, so it is asked only beyond the everyday SI."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from symerr.errors import SymerrError, did_you_mean
from symerr.units.vocabulary import TWO_READINGS, known_words, pint_name_of

Dimension = frozenset[tuple[str, Fraction]]

_SYMBOLS = {"deg": "°", "hr": "h"}
_TEMPERATURE = re.compile(r"(?i:deg(?:rees?)? ?|[°º] ?)(?i:(c)(?:elsius)?|(f)(?:ahrenheit)?|(k))")

_AXES = ("[length]", "[mass]", "[time]", "[current]", "[temperature]", "[substance]")
PREFIXES = {"": ("", 0), "p": ("pico", -12), "n": ("nano", -9), "µ": ("micro", -6), "m": ("milli", -3)}
PREFIXES |= {"c": ("centi", -2), "k": ("kilo", 3), "M": ("mega", 6), "G": ("giga", 9)}
# The name in pint, the power of ten in SI, and the exponents along _AXES. A test holds these equal to pint's.
EVERYDAY = {
    "m": ("meter", 0, (1,)),
    "g": ("gram", -3, (0, 1)),
    "s": ("second", 0, (0, 0, 1)),
    "A": ("ampere", 0, (0, 0, 0, 1)),
    "K": ("kelvin", 0, (0, 0, 0, 0, 1)),
    "mol": ("mole", 0, (0, 0, 0, 0, 0, 1)),
    "L": ("liter", -3, (3,)),
    "Hz": ("hertz", 0, (0, 0, -1)),
    "N": ("newton", 0, (1, 1, -2)),
    "Pa": ("pascal", 0, (-1, 1, -2)),
    "J": ("joule", 0, (2, 1, -2)),
    "W": ("watt", 0, (2, 1, -3)),
    "C": ("coulomb", 0, (0, 0, 1, 1)),
    "V": ("volt", 0, (2, 1, -3, -1)),
    "Ω": ("ohm", 0, (2, 1, -3, -2)),
    "F": ("farad", 0, (-2, -1, 4, 2)),
    "T": ("tesla", 0, (0, 1, -2, -1)),
    "H": ("henry", 0, (2, 1, -2, -2)),
    "S": ("siemens", 0, (-2, -1, 3, 2)),
    "Wb": ("weber", 0, (2, 1, -2, -1)),
}


class UnknownUnit(SymerrError):
    def __init__(self, word: str, hint: str | None) -> None:
        super().__init__(f"{word} is not a known unit", hint=hint)
        self.word = word

    def __reduce__(self) -> tuple[object, ...]:
        return UnknownUnit, (self.word, self.hint), self.__dict__


@dataclass(frozen=True)
class Base:
    """One named unit: a value v in it is v·scale + offset in SI."""

    symbol: str
    pint_name: str
    scale: float
    dimension: Dimension
    offset: float = 0.0
    angular: int = 0  # the power of angle in it, which has no dimension

    @property
    def counts_cycles(self) -> bool:
        return bool(re.search("hertz|turn|revolution|counts_per", self.pint_name))


def _dimension(exponents: tuple[int, ...]) -> Dimension:
    return frozenset((axis, Fraction(power)) for axis, power in zip(_AXES, exponents) if power)


UNPREFIXED = {
    "degC": Base("°C", "degree_Celsius", 1.0, _dimension((0, 0, 0, 0, 1)), offset=273.15),
    "deg": Base("°", "degree", math.pi / 180, frozenset(), angular=1),
    "rad": Base("rad", "radian", 1.0, frozenset(), angular=1),
    "percent": Base("%", "percent", 0.01, frozenset()),
    "min": Base("min", "minute", 60.0, _dimension((0, 0, 1))),
}


_BEYOND_PINT = {"ppb": Base("ppb", "nanocount", 1e-9, frozenset())}


def tidy_ratio(ratio: float, digits: int = 14) -> float:
    """Defined ratios are short decimals; this takes off the rounding of their route through SI."""
    short = float(f"{ratio:.{digits - 4}g}")
    return short if math.isclose(short, ratio, rel_tol=10.0**-digits) else ratio


@cache
def _without_pint() -> dict[str, Base]:
    bases = [everyday(prefix + stem) for prefix in PREFIXES for stem in EVERYDAY]
    return {base.pint_name: base for base in (*bases, *UNPREFIXED.values()) if base}


@lru_cache(maxsize=1024)
def base_of(word: str) -> Base:
    """The unit that a person means by this word."""
    if (base := _accepted(word)) is not None:
        return base
    if word in TWO_READINGS:
        raise SymerrError(f"the unit {word} has two readings", hint=f"write {TWO_READINGS[word]}")
    mend = did_you_mean(word, known_words()) if len(word) > 3 else None
    mend = f"did you mean k{word[1:]}?" if word[0] == "K" and word[1:] in EVERYDAY else mend
    raise UnknownUnit(word, mend)


def _accepted(word: str) -> Base | None:
    if word.lower() in _BEYOND_PINT:
        return _BEYOND_PINT[word.lower()]
    name = pint_name_of(_respelt(word))
    if name is None and "_" in word and word in pint_registry()._units:  # such as imperial_gallon, which is no accident
        name = word
    if name is None:
        return None
    base = _without_pint().get(name) or ask_pint(name)
    reads_back = base.symbol == word or pint_name_of(_respelt(base.symbol)) == base.pint_name or "_" in base.symbol
    return base if reads_back else replace(base, symbol=base.pint_name)


def _respelt(word: str) -> str:
    if temperature := _TEMPERATURE.fullmatch(word):
        return ("celsius", "fahrenheit", "kelvin")[(temperature.lastindex or 1) - 1]
    return word


@lru_cache(maxsize=1024)
def any_base_of(word: str) -> Base:
    """As `base_of`, but whatever pint makes of a word comes first. Saved results may hold any such word."""
    name = {"°": "deg", "℃": "degC", "℉": "degF", "‰": "permille", "%": "percent", "h": "hour"}.get(word, word)
    name = re.sub("Ohm$", "ohm", _respelt(name))
    with suppress(SymerrError):
        return UNPREFIXED.get(name) or _BEYOND_PINT.get(name) or everyday(name) or ask_pint(name)
    return base_of(word)


def stored_base_of(symbol: str) -> Base:
    """The unit that is printed with this symbol, today or by an earlier release."""
    found, accepted = any_base_of(symbol), _accepted(symbol)
    return accepted if accepted and accepted.pint_name == found.pint_name else found


def everyday(name: str) -> Base | None:
    name = re.sub("^[uμ](?=.)", "µ", re.sub("(ohm|\u2126)$", "Ω", name))
    for prefix in ("", name[:1]):
        if prefix in PREFIXES and (stem := name.removeprefix(prefix)) in EVERYDAY:
            (long_prefix, shift), (long_name, power, exponents) = PREFIXES[prefix], EVERYDAY[stem]
            return Base(name, long_prefix + long_name, float(f"1e{shift + power}"), _dimension(exponents))
    return None


@cache
def pint_registry() -> Any:
    import pint

    return pint.UnitRegistry()


def ask_pint(name: str) -> Base:
    import pint

    registry = pint_registry()
    try:
        canonical = registry.get_name(name)
        symbol = registry.get_symbol(canonical).replace("μ", "µ").replace("\u2126", "Ω")
        one = registry.Quantity(1.0, canonical)
    except pint.PintError:
        raise SymerrError(f"{name} is not a known unit") from None
    low, middle, high = (registry.Quantity(count, canonical).to_base_units().m for count in (0.0, 1.0, 2.0))
    if re.match("decibel.", canonical):
        raise SymerrError(f"{name} is a level, not a unit")
    if not math.isclose(high - middle, middle - low, rel_tol=1e-6):  # decibels add to decibels, and convert to nothing
        return Base(symbol, canonical, 1.0, frozenset({(symbol, Fraction(1))}))
    if canonical.endswith("gauss"):  # pint keeps it in the Gaussian system
        one = one.m_as("gauss") * registry.Quantity(1e-4, "tesla")
    zero = registry.Quantity(0.0, one.units)
    step = (one - zero).to_base_units()
    dimension = frozenset((key, Fraction(power).limit_denominator(12)) for key, power in one.dimensionality.items())
    symbol = symbol[:-1] + "L" if canonical.endswith("liter") else _SYMBOLS.get(symbol, symbol)
    if symbol not in "°" and (symbol not in registry or registry.get_name(symbol) != canonical):
        symbol = canonical  # a milliinch is no min
    if not 0 < step.m < math.inf:
        raise SymerrError(f"{name} is a constant, not a unit")
    return Base(
        symbol,
        canonical,
        tidy_ratio(step.m),
        dimension,
        low,
        int(dict(step.unit_items()).get("radian", 0)),
    )
