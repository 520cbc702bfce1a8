"""How a name is typeset: theta_0 as θ with a subscript, or as the LaTeX that its user gave."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from symerr.document.math import ACCENTS, COMMA, Accent, Glyph, Math, Row, Script, joined, row
from symerr.errors import SymerrError, shorten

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
_LATEX_SIGNS = {**LETTERS, "infty": "∞", "prime": "′", "varepsilon": "ε", "varphi": "φ", "vartheta": "θ", "ast": "∗"}
_LATEX_FONTS = {"mathrm": "upright", "text": "upright", "mathit": "italic", "mathbf": "bold", "boldsymbol": "bold"}
_LONGEST_LATEX = 100


def _piece(text: str, in_subscript: bool) -> Math:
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
    base_name, *subscripts = name.split("_")
    if not name.isidentifier() or not all([base_name, *subscripts]):
        return Glyph(name, "text")
    if base_name in ("Delta", "Δ") and subscripts and subscripts[0][0].isalpha():
        return row(_piece(base_name, False), from_name("_".join(subscripts)))
    if base_name not in LETTERS and (split := _SUBSCRIPTED.fullmatch(base_name)):
        base_name, first = filter(None, split.groups())
        subscripts.insert(0, first)
    base = _piece(base_name, False)
    if subscripts and subscripts[0] in ACCENTS:
        base = Accent(base, subscripts.pop(0))
    return Script(base, joined((_piece(each, True) for each in subscripts), COMMA)) if subscripts else base


@lru_cache(maxsize=1024)
def from_latex(text: str) -> Math:
    """Letters, Greek, scripts, accents and fonts. It is parsed, so it suits every format and runs nothing."""
    if (
        not isinstance(text, str)
        or not 0 < len(text.strip("$ ")) <= _LONGEST_LATEX
        or text.count("{") != text.count("}")
    ):
        raise SymerrError(f"cannot read the symbol {shorten(repr(text))}", hint=r'write LaTeX such as "T_\mathrm{abs}"')
    return _group(iter(re.findall(r"\\[A-Za-z]+|\\?\S", text.strip("$ "))), "italic")


def _group(tokens: Iterator[str], font: str) -> Math:
    items: list[Math] = []
    for token in tokens:
        if token == "}":
            break
        if token in "_^":
            base, script = items.pop() if items else Row([]), _atom(next(tokens, ""), tokens, font)
            held = base if isinstance(base, Script) else Script(base)
            items.append(
                Script(held.base, script, held.above) if token == "_" else Script(held.base, held.below, script)
            )
        else:
            items.append(_atom(token, tokens, font))
    return row(*items)


def _atom(token: str, tokens: Iterator[str], font: str) -> Math:
    command = token[1:] if token.startswith("\\") else None
    if token == "{":
        return _group(tokens, font)
    if command in _LATEX_FONTS:
        return _atom(next(tokens, ""), tokens, _LATEX_FONTS[command])
    if command in ACCENTS or command == "overline":
        return Accent(_atom(next(tokens, ""), tokens, font), command if command in ACCENTS else "bar")
    sign = _LATEX_SIGNS.get(command or "", {"'": "′", "*": "∗", "-": "−"}.get(token, token))
    if sign in tuple("′∗−+,()/"):
        return Glyph(sign, "sign")
    if len(sign) != 1 or not (sign.isalnum() or sign == "∞"):
        hint = r"use letters, Greek, _ and ^, \mathrm, \mathbf, \bar, \hat, \tilde, \dot and \vec"
        raise SymerrError(f"a symbol cannot hold {token or 'an empty script'}", hint=hint)
    return (
        Glyph(sign, "bold") if font == "bold" else _piece(sign, False) if font == "italic" else Glyph(sign, "upright")
    )
