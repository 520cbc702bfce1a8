"""The document model. Numbers stay numbers here; a renderer rounds them in its style."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from symerr.document.math import Math
from symerr.document.math import Measure as Measure
from symerr.document.math import Number as Number
from symerr.document.math import Symbol as Symbol
from symerr.document.rounding import TYPED_DIGITS, Digits, Notation, is_typed, last_place
from symerr.document.symbols import from_latex
from symerr.errors import SymerrError, did_you_mean, listed


@dataclass(frozen=True)
class Style:
    digits: Digits = 2  # of an uncertainty, or "pdg"
    concise: bool = False  # 9.810(53)
    scientific: bool = False  # always with a power of ten
    engineering: bool = False  # with a power of ten that is a multiple of three
    relative: bool = False  # 9.810 ± 0.54%
    expanded: bool = False  # the expanded uncertainty, with its k: that for 95%, unless `k` is given
    k: float | None = None
    decimal_comma: bool = False
    ascii: bool = False  # for a terminal without Unicode
    symbols: Mapping[str, str] = field(default_factory=dict)  # LaTeX for some names

    def __post_init__(self) -> None:
        last_place(1.0, self.digits)
        if self.k is not None and not (isinstance(self.k, int | float) and 0 < self.k < 1000):
            raise SymerrError("k is a positive number, such as 2")
        for text in self.symbols.values():
            from_latex(text)

    @property
    def notation(self) -> Notation:
        return "engineering" if self.engineering else self.scientific or None


def style_of(options: Mapping[str, Any]) -> Style:
    known = [each.name for each in fields(Style)]
    for name in options.keys() - known:
        raise SymerrError(
            f"there is no style option {name}", hint=did_you_mean(name, known) or f"use {listed(known, 20)}"
        )
    return Style(**options)


Inline = str | Math  # a str is always plain text, never markup
Text = Inline | Sequence[Inline]


@dataclass(frozen=True)
class Heading:
    text: Text
    level: int = 2  # 1 is the title


@dataclass(frozen=True)
class Paragraph:
    text: Text
    caution: bool = False


@dataclass(frozen=True)
class Table:
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    caption: Text = ""
    align: str = ""  # "l" or "r" for each column; by default the first is left and the rest are right

    @property
    def sides(self) -> str:
        width = len(self.header or self.rows[0])
        return (self.align or "l").ljust(width, "r")[:width]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Equation:
    """Lines of (left, right), aligned where they meet. A right side starts with its = or, carried over, its + or −."""

    lines: Sequence[tuple[Math | None, Math]]


@dataclass(frozen=True)
class Figure:
    draw: Callable[[Any], object]  # on a Matplotlib figure
    caption: str


Block = Heading | Paragraph | Table | Code | Equation | Figure


def inlines(text: Text) -> Sequence[Inline]:
    return text if isinstance(text, list | tuple) else [text]  # type: ignore[list-item]


def percent(share: float) -> Number:
    """A share of the whole, to a tenth of a percent."""
    return Number(100 * share, unit="%", decimals=1)


def as_given(value: float, digits: int, unit: str = "", u: float | None = None) -> Number:
    """Whole if it was typed; otherwise to these digits, or a place beyond its u."""
    return Number(value, TYPED_DIGITS, unit) if is_typed(value) else Number(value, digits, unit, u and u / 10)


def symbols(names: Sequence[str]) -> list[Inline]:
    """Names as prose: "a, b and c"."""
    parts: list[Inline] = []
    for position, name in enumerate(names):
        parts += [" and " if position == len(names) - 1 else ", ", Symbol(name)]
    return parts[1:]
