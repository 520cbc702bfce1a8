"""Labels in Matplotlib's notation. Only what symerr typesets goes between dollar signs."""

import re
from collections.abc import Sequence

from symerr.document.formulas import with_mathematics
from symerr.document.math import FENCES, Accent, Fenced, Fraction, Glyph, Math, Matrix, Root, Row, Script
from symerr.document.model import Text
from symerr.document.text import SUPERSCRIPTS
from symerr.document.writer import Writer
from symerr.errors import SymerrError, text_width
from symerr.reports.expressions import expression, is_short, typeset
from symerr.syntax.parser import parse_items
from symerr.syntax.tree import Node
from symerr.units.unit import PLAIN, Unit

_SPECIAL = {"{": r"\{", "}": r"\}", "$": r"\$", "\\": r"\backslash{}", " ": "~"}
_LETTER_WIDTH = 0.57  # of the font's size, on average
_MOST_NAMES = 4


class Labels(Writer):
    """Its mathematics holds no space, so that a label may be broken at any."""

    def escaped(self, text: str) -> str:
        text = "".join(char if char.isprintable() or char == "\n" else " " for char in text).replace("$", r"\$")
        return f"{text} " if text.endswith("\\") else text  # or it would escape a dollar sign that follows

    def inline_math(self, node: Math) -> str:
        shown = self.layout(node)
        if isinstance(shown, Glyph) and _is_word(shown):
            return self.escaped(shown.text)
        return f"${text}$" if (text := self.math(node)) else ""

    def _upright(self, text: str) -> str:
        runs = re.findall(r"[{}$\\ ]|[^{}$\\ ]+", "".join(char if char.isprintable() else " " for char in text))
        return "".join(_SPECIAL.get(run) or rf"\text{{{run}}}" for run in runs)

    def glyph(self, node: Glyph) -> str:
        text = node.text
        match node.kind:
            case "italic" | "bold" if re.fullmatch("[A-Za-z0-9Α-ω]+", text) and not _is_word(node):
                return rf"\mathbf{{{text}}}" if node.kind == "bold" else text
            case "digits" | "upright" if text.isascii() and text.isdecimal():
                return text
            case "operator":
                return rf"\:{self._upright(text)}\:"
            case "sign" if text == ",":
                return r"\text{,}\,"
            case "gap":
                return r"\,"
            case "power":
                return self._upright(f"×10{text.translate(SUPERSCRIPTS)}")
            case "unit" if text != "°":
                return rf"\,{self._upright(text)}"
        return self._upright(text)

    def row(self, node: Row) -> str:
        """What follows a fraction must not seem to be under its stroke."""
        following = [*node.items[1:], None]
        return "".join(
            self.math(Fenced(item) if isinstance(item, Fraction) and _multiplies(after) else item)
            for item, after in zip(node.items, following)
        )

    def _holds(self, node: Math, *signs: str) -> bool:
        shown = self.layout(node)
        items = shown.items if isinstance(shown, Row) else [shown]
        return any(
            isinstance(item, Fraction) or (isinstance(item, Glyph) and item.kind in signs and item.text != "·")
            for item in items
        )

    def fraction(self, node: Fraction) -> str:
        """On one line, which keeps a label's letters at their size."""
        is_product = isinstance(node.below, Row) and Glyph("·", "operator") in node.below.items
        above = Fenced(node.above) if self._holds(node.above, "operator") else node.above
        below = Fenced(node.below) if is_product or self._holds(node.below, "operator", "gap", "unit") else node.below
        return f"{self.math(above)}/{self.math(below)}"

    def script(self, node: Script) -> str:
        node = self.merged(node)
        scripts = (f"{mark}{{{self.math(part)}}}" for mark, part in (("_", node.below), ("^", node.above)) if part)
        base = self.math(node.base)
        return (base if len(base) == 1 else f"{{{base}}}") + "".join(scripts)

    def root(self, node: Root) -> str:
        return rf"\sqrt{'[3]' if node.cube else ''}{{{self.math(node.body) or '~'}}}"

    def fenced(self, node: Fenced) -> str:
        opening, closing = map(self._upright, FENCES[node.kind])
        return f"{opening}{self.math(node.body)}{closing}"

    def accent(self, node: Accent) -> str:
        return rf"\{node.kind}{{{self.math(node.body) or '~'}}}"

    def matrix(self, node: Matrix) -> str:
        return "(" + ";~".join(",".join(map(self.math, cells)) for cells in node.rows) + ")"

    def given(self, text: object, option: str) -> str:
        """A user's own label: plain text, with any mathematics between dollar signs."""
        if not isinstance(text, str):
            raise SymerrError(f"{option} is text in quotes")
        return self.text(with_mathematics(text))

    def percent(self, p: float) -> str:
        return f"{100 * p:.6g}%".replace(".", "," if self.style.decimal_comma else ".")

    def of_axis(self, names: Sequence[Text], unit: Unit | str = PLAIN) -> str:
        shown = list(dict.fromkeys(filter(None, map(self.text, names))))
        start = ", ".join(shown if len(shown) <= _MOST_NAMES else [shown[0], "…", shown[-1]])
        return f"{start} ({self.escaped(str(unit))})".lstrip() if unit else start


def _is_word(glyph: Glyph) -> bool:
    return glyph.kind == "text" or (glyph.kind == "italic" and len(glyph.text) > 2)


def _multiplies(item: Math | None) -> bool:
    return item is not None and not (isinstance(item, Glyph) and item.text in tuple("+−=,"))


def name_of(text: str) -> Math:
    """A name, an expression or an equation, typeset. A choice of a column's rows goes by the column's name."""
    try:
        (node,) = parse_items(text.rstrip("'"))  # a fit tells equal expressions apart by primes
    except (SymerrError, ValueError):
        return Glyph(text, "text")
    return expression(_whole_columns(node)).math if is_short(node) and node.kind != "name" else typeset(text)


def _whole_columns(node: Node) -> Node:
    if node.kind == "index" and all(each.literal is None and each.kind != "text" for each in node.children[1:]):
        return _whole_columns(node.children[0])
    return Node(node.kind, node.span, tuple(map(_whole_columns, node.children)), node.data)


def width_of(label: str, size: float) -> float:
    """An estimate in points, which spares Matplotlib a pass of measuring."""
    lines = re.sub(r"\\[A-Za-z]+|\\,|[\\{}$^_]", "", label).split("\n")
    return _LETTER_WIDTH * size * max(map(text_width, lines))


def wrapped(label: str, size: float, room: float) -> str:
    """Broken into lines of at most `room` points, where it has spaces."""
    lines: list[str] = []
    for word in label.split(" "):
        if lines and width_of(f"{lines[-1]} {word}".rpartition("\n")[2], size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)
