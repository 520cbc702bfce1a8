"""Format specifications, as in f"{x:.1uS}". They are those of the uncertainties package."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from symerr.document.math import Glyph
from symerr.document.model import Style
from symerr.document.numbers import pair_layout
from symerr.document.rounding import Notation, Rounded, last_place, round_at, round_pair
from symerr.document.text import SUPERSCRIPTS, TextWriter
from symerr.errors import SymerrError

_SPEC = re.compile(
    r"(?P<align>(?P<fill>.)?[<>^])?(?P<sign>[-+ ]?)(?P<width>\d{0,6})(?P<comma>,?)"
    r"(?:\.(?P<precision>\d{1,3}))?(?P<of_u>u?)(?P<kind>[eEfFgG%]?)(?P<options>[SLPp]*)"
)
_PART_OF_A_NUMBER = re.compile(r"[^\W_]|[-+−–±.,%‰°]")
_NOTATIONS: dict[str, Notation] = {"e": True, "f": False, "%": False}


class _Writer(TextWriter):
    def __init__(self, power: str) -> None:
        super().__init__(Style())
        self._power = power

    def glyph(self, node: Glyph) -> str:
        if node.kind != "power":
            return super().glyph(node)
        return self._power + (node.text if self._power in "eE" else node.text.translate(SUPERSCRIPTS))


@dataclass(frozen=True)
class Specification:
    padding: str  # of the whole text
    sign: str
    comma: bool
    precision: int | None
    of_u: bool  # whether the precision counts digits of the uncertainty
    kind: str
    options: str

    def pair(self, value: float, u: float, unit: str) -> str:
        rounded, is_latex = self._rounded(value, u), "L" in self.options
        if self.comma:
            rounded = rounded._replace(value=_in_thousands(rounded.value), u=_in_thousands(rounded.u))
        if self.sign in ("+", " ") and not rounded.value.startswith("-"):
            rounded = rounded._replace(value=self.sign + rounded.value)
        style, bracketed = Style(concise="S" in self.options), "p" in self.options or bool(is_latex and unit)
        layout = pair_layout(rounded, unit, style, bracketed, self.kind in ("e", "E") and math.isfinite(value))
        if not is_latex:
            return _Writer("×10" if "P" in self.options else "E" if self.kind.isupper() else "e").math(layout)
        from symerr.document.latex import LatexMath

        return LatexMath(style).math(layout)

    def _rounded(self, value: float, u: float) -> Rounded:
        kind, precision = self.kind.lower(), self.precision
        notation = _NOTATIONS.get(kind)
        if self.of_u or precision is None or not math.isfinite(value):
            return round_pair(value, u, precision if self.of_u and precision is not None else 2, notation)
        known = u if math.isfinite(u) else 0.0
        if notation is False:
            place = -precision
        else:  # the precision is that of the larger number, and chooses the notation as it does for a float
            digits = precision + 1 if kind == "e" else max(precision, 1)
            place = last_place(max(abs(value), known), min(digits, 17))
            notation = notation or not -4 <= place + min(digits, 17) - 1 < digits
        rounded = round_at(value, known, place, notation)
        return rounded if known == u else rounded._replace(u=f"{u:g}")


def _in_thousands(text: str) -> str:
    return re.sub(r"\d+", lambda whole: f"{int(whole[0]):,}", text, count=1)


@lru_cache(maxsize=256)
def specification(text: str) -> Specification:
    if not (match := _SPEC.fullmatch(text)):
        raise SymerrError(f"cannot format a quantity by {text!r}", hint="use one such as .1u, .2uS, +.1ue or .3f")
    if match["width"].startswith("0") or _PART_OF_A_NUMBER.fullmatch(match["fill"] or " "):
        hint = "pad with spaces, as in >12"
        raise SymerrError(f"the padding of {text!r} would read as part of the number", hint=hint)
    padding, precision = (
        (match["align"] or "") + match["width"],
        int(match["precision"]) if match["precision"] else None,
    )
    return Specification(
        padding, match["sign"], bool(match["comma"]), precision, bool(match["of_u"]), match["kind"], match["options"]
    )
