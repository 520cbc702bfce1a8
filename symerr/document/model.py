"""The document model. Numbers stay numbers here; a renderer rounds them in its style."""

from collections.abc import Sequence
from dataclasses import dataclass

from symerr.document.rounding import Digits


@dataclass(frozen=True)
class Style:
    digits: Digits = 2
    concise: bool = False
    ascii: bool = False  # for a terminal without Unicode


@dataclass(frozen=True)
class Symbol:
    """A user's name for a quantity."""

    name: str


@dataclass(frozen=True)
class Number:
    """A number to `digits` significant digits (None: in full), or to the last place shown of `u`."""

    value: float
    digits: int | None = 4
    unit: str = ""
    u: float | None = None


@dataclass(frozen=True)
class Measure:
    """A value with its standard uncertainty."""

    value: float
    u: float
    unit: str = ""


Inline = str | Symbol | Number | Measure  # a str is always plain text, never markup
Text = Inline | Sequence[Inline]


@dataclass(frozen=True)
class Heading:
    text: Text
    level: int = 2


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


@dataclass(frozen=True)
class Code:
    text: str


Block = Heading | Paragraph | Table | Code


def inlines(text: Text) -> Sequence[Inline]:
    return [text] if isinstance(text, Inline) else text


def percent(share: float) -> Number:
    """A share of the whole, to a tenth of a percent."""
    return Number(100 * share, unit="%", u=1.0)
