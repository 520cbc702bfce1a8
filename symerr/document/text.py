"""Documents as plain text. Its formulas are written so that the language reads them back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from symerr.document.math import (
    ACCENTS,
    FENCES,
    GAP,
    Accent,
    Fenced,
    Fraction,
    Glyph,
    Math,
    Matrix,
    Root,
    Row,
    Script,
    Symbol,
)
from symerr.document.model import Block, Byline, Code, Equation, Figure, Heading, Items, Paragraph, Quote, Style, Table
from symerr.document.writer import Writer
from symerr.errors import text_width

SUPERSCRIPTS = str.maketrans("-−0123456789T", "⁻⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ")
SUPERSCRIPT_RUN = re.compile("[⁺⁻⁰¹²³⁴-⁹]+")
_ASCII = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!=", "∫": "integral"}
    | {"±": "+/-", "µ": "u", "·": "*", "×": "*", "−": "-", "–": "-", "°": "deg", "Δ": "delta_", "Ω": "ohm", "∞": "inf"}
    | {
        "∂": "d",
        "≈": "~",
        "→": "->",
        "─": "-",
        "∑": "sum",
        "′": "'",
        "ᵀ": "^T",
        "⋮": ":",
        "•": "-",
        "…": "...",
        "ŷ": "y",
        "\u0302": "",
    }
)
_UNITS_IN_ASCII = str.maketrans({"\u00c5": "angstrom", "\u212b": "angstrom", "‰": "permille"})  # an A is an ampere


def lowered(superscripts: str) -> str:
    return unicodedata.normalize("NFKC", superscripts).replace("−", "-")


def hanging(marker: str, text: str) -> str:
    """The marker before the first line, and the others in line with that."""
    return marker + re.sub("\n(?!\n)", "\n" + " " * len(marker), text)


def in_ascii(text: str) -> str:
    text = SUPERSCRIPT_RUN.sub(lambda power: "^" + lowered(power[0]), text).translate(_ASCII)
    return re.sub(r"[^\0-\x7f]", lambda char: _spelt(char[0]), text)


def _spelt(char: str) -> str:
    base = unicodedata.normalize("NFKD", char)[0]
    return base if base.isascii() else unicodedata.name(char, "?").split()[-1].lower()


def _beside(parts: list[str]) -> str:
    """Texts side by side, of which a matrix takes several lines."""
    if not any("\n" in part for part in parts):
        return "".join(parts)
    columns = [part.split("\n") for part in parts]
    widths = [max(map(text_width, column)) for column in columns]
    rows = zip_longest(*columns, fillvalue="")
    return "\n".join("".join(c + " " * (w - text_width(c)) for c, w in zip(cells, widths)).rstrip() for cells in rows)


def _is_a_space(before: Math, after: Math | None = None) -> bool:
    """Whether a gap is no product, as in ln 2 and 15 s."""
    kinds = [each.kind if isinstance(each, Glyph) else None for each in (before, after)]
    return kinds[0] == "function" or (kinds == ["digits", "upright"] and after != Glyph("j", "upright"))


class TextWriter(Writer):
    bracket_units = False

    def escaped(self, text: str) -> str:
        return in_ascii(text) if self.style.ascii else text

    def inline_math(self, node: Math) -> str:
        return self.escaped(self.math(node))

    def symbol(self, node: Math) -> str:
        return node.name if isinstance(node, Symbol) else super().symbol(node)

    def glyph(self, node: Glyph) -> str:
        match node.kind:
            case "operator":
                return f" {node.text} "
            case "sign":
                return {"−": "-", ",": ", "}.get(node.text, node.text)
            case "gap":
                return "·"
            case "power":
                return f"e{node.text}"
            case "unit":
                unit = node.text.translate(_UNITS_IN_ASCII) if self.style.ascii else node.text
                return unit if unit == "°" else f" {unit}"
        return node.text

    def row(self, node: Row) -> str:
        parts = list(map(self.math, node.items))
        for at, item in enumerate(node.items[1:], 1):
            if item == GAP and isinstance(node.items[at - 1], Fraction):
                parts[at] = " · "
            elif item == GAP and _is_a_space(node.items[at - 1], *node.items[at + 1 : at + 2]):
                parts[at] = " "
        return _beside(parts)

    def _holds(self, node: Math, kinds: tuple[str, ...]) -> bool:
        node = node if isinstance(node, Symbol) else self.layout(node)
        items = node.items if isinstance(node, Row) else [node]
        if len(items) > 1 and any(self._holds(item, kinds) for item in items):
            return True
        return isinstance(node, Fraction) or (isinstance(node, Glyph) and node.kind in kinds and node.text != "∂")

    def _bracketed(self, node: Math, *kinds: str) -> str:
        return f"({self.math(node)})" if self._holds(node, kinds) else self.math(node)

    def fraction(self, node: Fraction) -> str:
        is_sum = isinstance(node.above, Row) and any(
            getattr(item, "text", "") in tuple("+−") for item in node.above.items
        )
        above = f"({self.math(node.above)})" if is_sum else self._bracketed(node.above, "unit")
        return f"{above}/{self._bracketed(node.below, 'operator', 'gap', 'unit', 'sign')}"

    def script(self, node: Script) -> str:
        text = self.math(node.base) + ("" if node.below is None else f"_{self.math(node.below).replace(' ', '')}")
        if node.above is None:
            return text
        if re.fullmatch(r"-?\d+|T", power := self.math(node.above)) and not isinstance(node.above, Symbol):
            return text + power.translate(SUPERSCRIPTS)
        return (
            f"{text}^{power}"
            if re.fullmatch(r"[\w.]+", power) and not isinstance(node.above, Script)
            else f"{text}^({power})"
        )

    def root(self, node: Root) -> str:
        return f"{'cbrt' if node.cube else 'sqrt'}({self.math(node.body)})"

    def fenced(self, node: Fenced) -> str:
        opening, closing = (f"{node.kind}(", ")") if node.kind in ("abs", "floor", "ceil") else tuple(FENCES[node.kind])
        return f"{opening}{self.math(node.body)}{closing}"

    def accent(self, node: Accent) -> str:
        return self.math(node.body) + ACCENTS[node.kind]

    def matrix(self, node: Matrix) -> str:
        if node.is_cases:
            return "{" + "; ".join(", ".join(map(self.math, cells)) for cells in node.rows) + "}"
        return "\n".join(
            f"[ {line} ]" for line in self._columns([list(map(self.inline_math, r)) for r in node.rows], "")
        )

    def _columns(self, rows: list[list[str]], sides: str) -> list[str]:
        widths = [max(map(text_width, column)) for column in zip(*rows)]
        lines = []
        for cells in rows:
            gaps = [" " * (width - text_width(cell)) for cell, width in zip(cells, widths)]
            aligned = zip(cells, gaps, sides or "r" * len(cells))
            lines.append("  ".join(cell + gap if side in "lc" else gap + cell for cell, gap, side in aligned))
        return lines

    def table(self, block: Table) -> str:
        rows = [list(map(self.text, cells)) for cells in (block.header, *block.rows) if cells]
        if block.header:
            rows.insert(
                1,
                [self.escaped("─") * max(text_width(cell.strip("\u00a0")) for cell in column) for column in zip(*rows)],
            )
        lines = [line.rstrip() for line in self._columns(rows, block.sides)]
        return "\n".join([caption, *lines] if (caption := self.caption(block)) else lines)

    def equation(self, block: Equation) -> str:
        lefts = ["" if left is None else self.inline_math(left) for left, _ in block.lines]
        width, lines = max(text_width(left.partition("\n")[0]) for left in lefts), []
        for left, (_, right) in zip(lefts, block.lines):
            text, padding = self.inline_math(right), " " * (2 + width - text_width(left.partition("\n")[0]))
            lines.append(_beside([padding, left, "  " * (not left and not text.startswith(" =")), text]))
        return "\n".join(lines) + (f"    ({block.number})" if block.number else "")

    def figure(self, block: Figure) -> str:
        return f"[{self.caption(block)}]" if block.number else f"[Figure: {self.caption(block)}]"

    def byline(self, block: Byline) -> str:
        return self.escaped("\n".join(block.lines))

    def items(self, block: Items) -> str:
        markers = (self.escaped(f"{marker} ") for marker in block.markers)
        return "\n".join(hanging(marker, self.joined(item)) for marker, item in zip(markers, block.items))

    def quote(self, block: Quote) -> str:
        return hanging("    ", self.joined(block.blocks))

    def paragraph(self, block: Paragraph | Heading | Code) -> str:
        return self.text(block.text)

    heading = code = paragraph

    def laid_out(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, str]]:
        """Each block with its text. Paragraphs follow line by line; a blank line sets off anything larger."""
        previous = None
        for block in self.spoken(blocks):
            is_apart = isinstance(block, Table | Heading) or isinstance(previous, Table | Equation | Byline)
            is_apart |= any(getattr(each, "apart", None) or getattr(each, "number", None) for each in (block, previous))
            yield block, ("\n" if previous and is_apart else "") + self.block(block)
            previous = block

    def joined(self, blocks: Iterable[Block]) -> str:
        return "\n".join(text for _, text in self.laid_out(blocks))

    def fragment(self, blocks: Iterable[Block]) -> str:
        return self.joined(self.signed(blocks))


class PrintedNumbers(TextWriter):
    """Numbers as running text in a typeset page: a true minus, powers of ten, and no break before a unit."""

    bracket_units = True

    def glyph(self, node: Glyph) -> str:
        if node.kind == "power":
            return f"\u00a0×\u00a010{node.text.translate(SUPERSCRIPTS)}"
        return node.text if node.text == "−" and node.kind == "sign" else super().glyph(node).replace(" ", "\u00a0")


def printed(node: Math, style: Style) -> str:
    return PrintedNumbers(style).math(node)
