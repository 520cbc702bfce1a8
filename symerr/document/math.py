"""Mathematics as a tree of layout, which each format writes in its own way."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Symbol:
    """A user's name for a quantity."""

    name: str


@dataclass(frozen=True)
class Number:
    """A number to `digits` significant digits (None: in full), to the last place shown of `u`, or to `decimals`."""

    value: float
    digits: int | None = 4
    unit: str = ""
    u: float | None = None
    decimals: int | None = None
    is_uncertainty: bool = False  # and so is rounded up, in a style that asks for it


@dataclass(frozen=True)
class Measure:
    """A value with its standard uncertainty, and the factor that expands that to 95%.

    The factor may take draws to find, so it can be a function, which only an expanded style calls.
    """

    value: float
    u: float
    unit: str = ""
    k: float | Callable[[], float] = 1.959963984540054


@dataclass(frozen=True)
class Glyph:
    """A leaf. A "sign" is set close to what follows, a "gap" is an unwritten product, a "power" is ×10 to its text."""

    text: str
    kind: Literal["italic", "upright", "bold", "function", "digits", "operator", "sign", "gap", "power", "unit", "text"]


@dataclass(frozen=True)
class Row:
    items: Sequence["Math"]


@dataclass(frozen=True)
class Fraction:
    above: "Math"
    below: "Math"


@dataclass(frozen=True)
class Script:
    base: "Math"
    below: "Math | None" = None
    above: "Math | None" = None


@dataclass(frozen=True)
class Root:
    body: "Math"
    cube: bool = False


@dataclass(frozen=True)
class Fenced:
    body: "Math"
    kind: str = "round"  # a key of FENCES


@dataclass(frozen=True)
class Accent:
    body: "Math"
    kind: str  # a key of ACCENTS


@dataclass(frozen=True)
class Matrix:
    rows: Sequence[Sequence["Math"]]
    is_cases: bool = False  # values beside their conditions, after one brace


Math = Symbol | Number | Measure | Glyph | Row | Fraction | Script | Root | Fenced | Accent | Matrix

ACCENTS = {"bar": "\u0304", "hat": "\u0302", "tilde": "\u0303", "dot": "\u0307", "ddot": "\u0308", "vec": "\u20d7"}
FENCES = {"round": "()", "square": "[]", "curly": "{}", "angle": "⟨⟩"}
FENCES |= {"abs": "||", "norm": "‖‖", "floor": "⌊⌋", "ceil": "⌈⌉"}
GAP, COMMA, NEGATIVE = Glyph("", "gap"), Glyph(",", "sign"), Glyph("−", "sign")
PLUS, MINUS, TIMES, DOT, EQUALS = (Glyph(sign, "operator") for sign in "+−×·=")


def row(*items: Math) -> Math:
    """Rows within it are spliced in."""
    flat = [each for item in items for each in (item.items if isinstance(item, Row) else [item])]
    return flat[0] if len(flat) == 1 else Row(flat)


def joined(items: Iterable[Math], between: Math) -> Math:
    return row(*[each for item in items for each in (between, item)][1:])


def digits(number: object) -> Glyph:
    return Glyph(str(number), "digits")


def squared(base: Math) -> Script:
    return Script(base, above=digits(2))


def applied(function: str | Math, *arguments: Math) -> Math:
    head = Glyph(function, "italic" if function == "u" else "function") if isinstance(function, str) else function
    return row(head, Fenced(joined(arguments, COMMA)))
