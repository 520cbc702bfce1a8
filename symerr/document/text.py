"""Documents as plain text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from symerr.document.model import Block, Heading, Inline, Measure, Number, Style, Symbol, Table, Text, inlines
from symerr.document.rounding import round_number, round_pair
from symerr.errors import text_width

_ASCII = str.maketrans(
    {"±": "+/-", "µ": "u", "·": "*", "×": "*", "−": "-", "°": "deg", "Δ": "delta_", "Ω": "ohm", "∞": "inf"}
    | {"√": "sqrt", "∂": "d", "≈": "~", "→": "->", "≤": "<=", "≥": ">=", "─": "-", "Σ": "sum"}
)


def in_ascii(text: str) -> str:
    text = re.sub("[⁺⁻⁰¹²³⁴-⁹]+", lambda power: "^" + unicodedata.normalize("NFKC", power[0]), text).translate(_ASCII)
    return re.sub(r"[^\0-\x7f]", lambda char: unicodedata.name(char[0], "?").split()[-1].lower(), text)


def _with_unit(text: str, unit: str) -> str:
    return f"{text}{'' if unit == '°' else ' '}{unit}" if unit else text


def _exponent(exponent: int) -> str:
    return f"e{exponent}" if exponent else ""


def measure_text(measure: Measure, style: Style) -> str:
    """Text that the language reads back, such as 9.810 ± 0.053 m/s²."""
    rounded = round_pair(measure.value, measure.u, style.digits)
    if style.concise:
        return _with_unit(f"{rounded.value}({rounded.concise_u}){_exponent(rounded.exponent)}", measure.unit)
    pair = f"{rounded.value} ± {rounded.u}"
    if rounded.exponent or measure.unit.startswith("%"):  # 50 ± 2 % would be read as relative
        pair = f"({pair}){_exponent(rounded.exponent)}"
    return _with_unit(pair, measure.unit)


def number_text(number: Number) -> str:
    if number.u:
        digits, _, exponent = round_pair(number.value, number.u)
    else:
        digits, exponent = round_number(number.value, number.digits)
    return _with_unit(digits + _exponent(exponent), number.unit)


def _inline(part: Inline, style: Style) -> str:
    match part:
        case Symbol(name):
            return name
        case Number():
            return number_text(part)
        case Measure():
            return measure_text(part, style)
    return part


def plain(text: Text, style: Style) -> str:
    joined = "".join(_inline(part, style) for part in inlines(text))
    return in_ascii(joined) if style.ascii else joined


def _table(table: Table, style: Style) -> str:
    rows = [[plain(cell, style) for cell in row] for row in (table.header, *table.rows) if row]
    widths = [max(map(text_width, column)) for column in zip(*rows)]
    if table.header:
        rows.insert(1, [("-" if style.ascii else "─") * width for width in widths])
    lines = [plain(table.caption, style)] if table.caption else []
    for row in rows:
        gaps = [" " * (width - text_width(cell)) for cell, width in zip(row, widths)]
        sides = (table.align or "l").ljust(len(row), "r")
        lines.append("  ".join(c + gap if side == "l" else gap + c for c, gap, side in zip(row, gaps, sides)).rstrip())
    return "\n".join(lines)


def block_text(block: Block, style: Style) -> str:
    return _table(block, style) if isinstance(block, Table) else plain(block.text, style)


def laid_out(blocks: Iterable[Block], style: Style) -> Iterator[tuple[Block, str]]:
    """Each block with its text. Paragraphs follow one another line by line; a blank line sets off anything larger."""
    previous = None
    for block in blocks:
        apart = previous and (isinstance(block, Table | Heading) or isinstance(previous, Table))
        yield block, ("\n" if apart else "") + block_text(block, style)
        previous = block


def render_text(blocks: Iterable[Block], style: Style) -> str:
    return "\n".join(text for _, text in laid_out(blocks, style))
