"""Numbers and measures as layout, in a style. Every format writes them from this."""

import math

from symerr.document.math import NEGATIVE, Fenced, Glyph, Math, Measure, Number, row
from symerr.document.model import Style
from symerr.document.rounding import Notation, Rounded, round_number, round_pair, rounded_up

PLUS_MINUS = Glyph("±", "operator")
# Beside a value in percent, a u in percent would be read as absolute; and a share of a reading in °C means nothing.
NEVER_RELATIVE = ("%", "°C", "°F")


def _digits(text: str, style: Style) -> Math:
    size = text.lstrip("-+ ")
    shown = Glyph(size.replace(".", ",") if style.decimal_comma else size, "digits")
    sign = [] if size == text else [NEGATIVE if text[0] == "-" else Glyph(text[0], "sign")]
    return row(*sign, shown if size[0].isdigit() else Glyph(size, "text"))


def _suffixes(exponent: int, unit: str) -> list[Math]:
    return [*[Glyph(str(exponent), "power")] * bool(exponent), *[Glyph(unit, "unit")] * bool(unit)]


def rounded_pair(value: float, u: float, style: Style, notation: Notation = None) -> Rounded:
    return round_pair(value, rounded_up(u, style.digits) if style.round == "up" else u, style.digits, notation)


def number_layout(number: Number, style: Style) -> Math:
    if number.decimals is not None and abs(number.value) < 1e9:
        text, exponent = f"{round(float(number.value), number.decimals) + 0.0:.{number.decimals}f}", 0
    elif number.u:
        value, u, exponent = rounded_pair(number.value, number.u, style)
        text = u if number.is_uncertainty else value
    else:
        text, exponent = round_number(number.value, number.digits)
    return row(_digits(text, style), *_suffixes(exponent, number.unit))


def measure_layout(measure: Measure, style: Style, bracket_units: bool) -> Math:
    """In print, a unit applies to the bracketed pair; at the prompt, it just follows, as it is typed."""
    value, unit = measure.value, measure.unit
    k = stated_k(measure, style)
    u = measure.u * (k or 1)
    rounded = rounded_pair(value, u, style, style.notation)
    if style.relative and value and unit not in NEVER_RELATIVE and math.isfinite(share := 100 * u / abs(value)):
        _, text, exponent = rounded_pair(0, share, style)
        centre = row(_digits(rounded.value, style), *_suffixes(rounded.exponent, unit))
        layout = row(centre, PLUS_MINUS, _digits(text, style), *_suffixes(exponent, "%"))
    else:
        layout = pair_layout(rounded, unit, style, bool(unit and bracket_units))
    return layout if k is None else row(layout, k_layout(k, style))


def pair_layout(rounded: Rounded, unit: str, style: Style, bracketed: bool, with_power: bool = False) -> Math:
    """`with_power` writes even a power of zero."""
    centre, suffixes = _digits(rounded.value, style), _suffixes(rounded.exponent, unit)
    if with_power and not rounded.exponent:
        suffixes.insert(0, Glyph("0", "power"))
    if style.concise:
        return row(centre, Fenced(_digits(rounded.concise_u, style)), *suffixes)
    pair = row(centre, PLUS_MINUS, _digits(rounded.u, style))
    bracketed = bracketed or with_power or bool(rounded.exponent) or unit.startswith("%")  # 50 ± 2 % would be relative
    return row(Fenced(pair) if bracketed else pair, *suffixes)


def stated_k(measure: Measure, style: Style) -> float | None:
    """The factor by which this style expands u, if it does."""
    if style.k or not style.expanded:
        return style.k
    return measure.k() if callable(measure.k) else measure.k


def k_layout(k: float, style: Style) -> Math:
    factor = row(Glyph("k", "italic"), Glyph("=", "operator"), number_layout(Number(k, 3), style))
    return row(Glyph(" ", "text"), Fenced(factor))
