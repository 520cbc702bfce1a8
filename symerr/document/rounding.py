"""Rounding of a value with its uncertainty: once, from the exact decimal expansion of each."""

import math
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal, NamedTuple

from symerr.errors import SymerrError

Digits = int | str  # significant digits of the uncertainty, or "pdg"
Notation = bool | Literal["engineering"] | None  # a power of ten always, never, in threes, or by size

TYPED_DIGITS = 9

_EXACT = Context(prec=1500, rounding=ROUND_HALF_EVEN)  # holds any double to the last place of any other
_SMALLEST_PLAIN = -4  # a leading digit below this power of ten is shown with an exponent


class Rounded(NamedTuple):
    """(value ± u) × 10**exponent, as the digits to print."""

    value: str
    u: str
    exponent: int

    @property
    def concise_u(self) -> str:
        """What goes in the brackets of 9.810(53), or of 57.3(2.4)."""
        return (self.u.replace(".", "").lstrip("0") or "0") if self.u.startswith("0") else self.u


def _exact(number: float) -> Decimal:
    return Decimal.from_float(float(number))


def last_place(u: float, digits: Digits) -> int:
    """The power of ten of the last digit kept."""
    if digits == "pdg":  # two digits up to 354, one up to 949, and above that up to 1000 with two
        exact = _exact(u)
        leading = int(exact.scaleb(2 - exact.adjusted(), _EXACT))
        return exact.adjusted() - (leading <= 354)
    if not isinstance(digits, int) or not 1 <= digits <= 17:
        raise SymerrError(f'digits must be a whole number from 1 to 17, or "pdg", not {digits!r}')
    return int(f"{u:.{digits - 1}e}".partition("e")[2]) - digits + 1  # 0.96 at one digit is 1, not 1.0


def rounded_up(u: float, digits: Digits) -> float:
    """The float's own error is dropped first, or 0.1 would go up to 0.11."""
    if not 0 < u < 1e308:
        return u
    exact = Decimal(f"{u:.12e}")
    place = last_place(u, digits) if digits == "pdg" else exact.adjusted() - int(digits) + 1
    return float(exact.quantize(Decimal(f"1e{place}"), ROUND_CEILING, _EXACT))


def _print(number: Decimal, exponent: int) -> str:
    return f"{(number or number.copy_abs()).scaleb(-exponent, _EXACT):f}"


def _exponent(largest: Decimal, place: int, scientific: Notation) -> int:
    leading = largest.adjusted() if largest else 0
    if scientific is None:
        scientific = leading < _SMALLEST_PLAIN or (place > 0 and leading >= 6) or (leading >= 16)
    return leading - leading % 3 if scientific == "engineering" else leading if scientific else 0


def round_pair(value: float, u: float, digits: Digits = 2, scientific: Notation = None) -> Rounded:
    """`scientific` forces or forbids an exponent; by default very large and very small numbers get one."""
    if not math.isfinite(value):
        return Rounded(str(float(value)), f"{u:g}", 0)
    if u == 0 or not math.isfinite(u):
        text, exponent = round_number(value, None, scientific)
        return Rounded(text, f"{u:g}", exponent)
    return round_at(value, u, last_place(u, digits), scientific)


def round_at(value: float, u: float, place: int, scientific: Notation) -> Rounded:
    """Two finite numbers, to this power of ten."""
    step = Decimal(f"1e{place}")
    rounded_value, rounded_u = _EXACT.quantize(_exact(value), step), _EXACT.quantize(_exact(u), step)
    exponent = _exponent(max(rounded_value.copy_abs(), rounded_u), place, scientific)
    return Rounded(_print(rounded_value, exponent), _print(rounded_u, exponent), exponent)


def round_number(number: float, digits: int | None, scientific: Notation = None) -> tuple[str, int]:
    """This many significant digits, or fewer if they are exact (None: all), as text and a power of ten."""
    if not math.isfinite(number):
        return str(float(number)), 0
    rounded = Decimal(f"{number:.{(digits or 15) - 1}e}")
    if rounded == Decimal(f"{number:.{max(12, (digits or 15) - 1)}e}"):
        rounded = rounded.normalize(_EXACT)
    if scientific is None and rounded:
        padding = rounded.adjusted() + 1 - len(rounded.as_tuple().digits)  # zeros that only hold the place
        scientific = rounded.adjusted() < _SMALLEST_PLAIN or (
            rounded.adjusted() >= 6 and padding > (0 if digits else 3)
        )
    exponent = _exponent(rounded.copy_abs(), 0, scientific)
    return _print(rounded, exponent), exponent


def is_typed(number: float) -> bool:
    """Whether a number is so short that someone typed it, in which case it is shown whole."""
    return float(f"{number:.{TYPED_DIGITS}g}") == float(f"{number:.13g}")
