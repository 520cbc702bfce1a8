"""How a name is typeset: theta_0 as θ with a subscript."""

import re
import unicodedata
from functools import lru_cache

from symerr.document.math import ACCENTS, COMMA, Accent, Glyph, Math, Script, joined, row

_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi
psi omega"""
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
LETTERS = {
    name: unicodedata.lookup(
        f"GREEK {'CAPITAL' if name[0].isupper() else 'SMALL'} LETTER {name.replace('mbda', 'mda')}"
    )
    for name in f"{_NAMES} {_CAPITALS}".split()
} | {"hbar": "ℏ", "ell": "ℓ", "inf": "∞"}

_SUBSCRIPTED = re.compile(
    r"(.+?)(\d+)|([A-Za-z])(max|min|abs|ref|eff|tot|avg|rms|obs)|([KC])([mdapv])|([VIPT])(in|out)|(E)(a)|(k)(B)"
)


def letters(text: str, in_subscript: bool = False) -> Math:
    text = LETTERS.get(text, text)
    if text.isdecimal():
        return Glyph(text, "upright")
    is_capital_greek = "Α" <= text <= "Ω" and len(text) == 1
    return Glyph(text, "upright" if is_capital_greek or text == "∞" or (in_subscript and len(text) > 1) else "italic")


@lru_cache(maxsize=4096)
def from_name(name: str) -> Math:
    if marked := re.fullmatch(r"(\w+)(?:(′+)|\[(\d+)\])", name):
        base = from_name(marked[1])
        return row(base, Glyph(marked[2], "sign")) if marked[2] else row(base, Glyph(f"[{marked[3]}]", "text"))
    if re.fullmatch(r"_\d+", name):  # a column whose header is a number
        return Script(Glyph("x", "italic"), letters(name[1:]))
    if (owned := re.fullmatch(r"(\w+)\.(\w+)", name)) and owned[1].isidentifier():
        return from_name(f"{owned[2]}_{owned[1]}")
    base_name, *subscripts = name.split("_")
    if not name.isidentifier() or not all([base_name, *subscripts]):
        return Glyph(name, "text")
    if base_name in ("Delta", "Δ") and subscripts and subscripts[0][0].isalpha():
        return row(letters(base_name), from_name("_".join(subscripts)))
    if base_name not in LETTERS and (split := _SUBSCRIPTED.fullmatch(base_name)):
        base_name, first = filter(None, split.groups())
        subscripts.insert(0, first)
    base = letters(base_name)
    if subscripts and subscripts[0] in ACCENTS:
        base = Accent(base, subscripts.pop(0))
    return Script(base, joined((letters(each, True) for each in subscripts), COMMA)) if subscripts else base
