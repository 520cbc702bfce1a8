"""The document model. Numbers stay numbers here; a renderer rounds them in its style."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

from symerr.document.formulas import from_latex
from symerr.document.math import Math
from symerr.document.math import Measure as Measure
from symerr.document.math import Number as Number
from symerr.document.math import Symbol as Symbol
from symerr.document.rounding import TYPED_DIGITS, Digits, Notation, is_typed, last_place
from symerr.errors import SymerrError, did_you_mean, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

PAPERS = {"a4": (210, 297), "a5": (148, 210), "letter": (215.9, 279.4), "legal": (215.9, 355.6)}  # in mm
WORDED_OPTIONS = ("author", "date", "footer", "table", "figure")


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
    round: str = "even"  # or "up": an uncertainty is never rounded down
    words: bool = True  # whether symerr's own sentences are shown
    author: str = ""
    date: str = ""
    footer: str = ""
    paper: str = "a4"
    table: str = ""  # what a table is called before its number, in the report's language
    figure: str = ""
    symbols: Mapping[str, str] = field(default_factory=dict)  # LaTeX for some names

    def __post_init__(self) -> None:
        last_place(1.0, self.digits)
        if self.k is not None and not (isinstance(self.k, int | float) and 0 < self.k < 1000):
            raise SymerrError("k is a positive number, such as 2")
        for option, choices in (("round", ("even", "up")), ("paper", PAPERS)):
            if getattr(self, option) not in tuple(choices):
                raise SymerrError(f"{option} is one of {listed(choices)}, not {getattr(self, option)!r}")
        for option in WORDED_OPTIONS:
            if not isinstance(getattr(self, option), str):
                raise SymerrError(f"{option} is text in quotes")
        if not isinstance(self.words, bool):
            raise SymerrError("words is true or false")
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


@dataclass(frozen=True)
class Words:
    """Words of symerr's own, and the signs that stand for them in a style without words."""

    text: "Text"
    signs: "Text" = ""


@dataclass(frozen=True)
class Advice:
    """What is meant for the one who types, and so stays out of a report."""

    text: "Text"


@dataclass(frozen=True)
class Styled:
    kind: Literal["strong", "emphasis", "code"]
    text: "Text"


Inline = str | Math | Words | Advice | Styled  # a str is always plain text, never markup
Text = Inline | Sequence[Inline]


@dataclass(frozen=True)
class Heading:
    text: Text
    level: int = 2  # 1 is the title


@dataclass(frozen=True)
class Paragraph:
    text: Text
    caution: bool = False
    apart: bool = False  # in plain text, whether a blank line sets it off


@dataclass(frozen=True)
class Byline:
    """The author and the date."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Items:
    items: Sequence[Sequence["Block"]]
    start: int | None = None  # the first number of a numbered list

    @property
    def markers(self) -> list[str]:
        return ["•" if self.start is None else f"{self.start + at}." for at in range(len(self.items))]


@dataclass(frozen=True)
class Quote:
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Table:
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    caption: Text = ""
    align: str = ""  # "l", "c" or "r" for each column; by default the first is left and the rest are right
    number: int | None = None
    notes: Sequence[Text] = ()  # they follow the caption, whoever words that
    is_prose: bool = False  # whether the author typed it
    aside: Sequence[int] = ()  # the columns that make the second part, if the table must be cut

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
    number: int | None = None


@dataclass(frozen=True)
class Figure:
    draw: Callable[["Canvas"], object]  # on a Matplotlib figure
    caption: Text
    size: tuple[float, float] = (5.6, 3.5)  # inches
    number: int | None = None


Block = Heading | Byline | Paragraph | Items | Quote | Table | Code | Equation | Figure


def inlines(text: Text) -> Sequence[Inline]:
    return text if isinstance(text, list | tuple) else [text]  # type: ignore[list-item]


def said(text: Text) -> Paragraph:
    """A sentence of symerr's own, which a style without words leaves out."""
    return Paragraph(Words(text))


def percent(share: float) -> Number:
    """A share of the whole, to a tenth of a percent."""
    return Number(100 * share, unit="%", decimals=1)


def uncertainty(u: float, unit: str = "") -> Number:
    """An uncertainty or a contribution to one, with the digits and the rounding of the style."""
    return Number(u, None, unit, u, is_uncertainty=True)


def as_given(value: float, digits: int, unit: str = "", u: float | None = None) -> Number:
    """Whole if it was typed; otherwise to these digits, or a place beyond its u."""
    return Number(value, TYPED_DIGITS, unit) if is_typed(value) else Number(value, digits, unit, u and u / 10)


def symbols(names: Sequence[str]) -> list[Inline]:
    """Names as prose: "a, b and c"."""
    parts: list[Inline] = []
    for position, name in enumerate(names):
        parts += [Words(" and ", ", ") if position == len(names) - 1 else ", ", Symbol(name)]
    return parts[1:]
