"""A user's LaTeX mathematics as layout. It is parsed, so it suits every format and runs nothing."""

import re
from functools import lru_cache

from symerr.document.math import (
    ACCENTS,
    EQUALS,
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
    digits,
    row,
)
from symerr.document.signs import OPERATORS, SIGNS
from symerr.document.symbols import LETTERS, letters
from symerr.errors import SymerrError, shorten

# Between dollar signs that hug their text, as in $x$, or that hold what no price would, as in $ x = 1 $.
IN_DOLLARS = re.compile(r"\$((?!\d[^$]*\s\$)(?=[^$]*[\\^_=])(?:\\.|[^$\\])+|(?=\S)[^$\\]*[^$\\\s])\$(?!\d)", re.S)

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|[0-9]+(?:(?:\.|\{,\})[0-9]+)?|\s+|.", re.S)
_LETTERS = LETTERS | {"infty": "∞", "varepsilon": "ε", "varphi": "φ", "vartheta": "θ", "varrho": "ρ", "omicron": "ο"}
_FONTS = {"mathrm": "upright", "mathsf": "upright", "mathit": "italic", "mathcal": "italic"}
_FONTS |= dict.fromkeys(("mathbf", "boldsymbol", "bm", "mathbb"), "bold")
_FUNCTIONS = """sin cos tan cot sec csc exp ln lg log sinh cosh tanh coth arcsin arccos arctan min max lim det arg sup
inf dim deg Re Im"""
_SPELLINGS = {"leq": "le", "geq": "ge", "neq": "ne", "rightarrow": "to", "implies": "Rightarrow", "cdots": "ldots"}
_SPELLINGS |= {"dots": "ldots", "overline": "bar", "widehat": "hat", "widetilde": "tilde", "dfrac": "frac"}
_SPELLINGS |= {"tfrac": "frac", "textrm": "text", "mbox": "text", "si": "unit", "SI": "qty", "degree": "circ"}
_CHARACTERS = {"-": "−", "'": "′", "*": "∗", r"\|": "‖", r"\lvert": "|", r"\rvert": "|", r"\vert": "|", r"\mid": "|"}
_CHARACTERS |= {rf"\{name}": sign for sign, name in (OPERATORS | SIGNS).items()}
_CHARACTERS |= {rf"\{char}": char for char in "{}%$#&_"}
_SPACES: dict[str, Math] = {r"\,": GAP, r"\:": GAP, r"\;": GAP, r"\!": Row([])}
_SPACES |= dict.fromkeys(("~", r"\ "), Glyph(" ", "text"))
_SPACES |= {r"\quad": Glyph(" " * 3, "text"), r"\qquad": Glyph(" " * 6, "text")}
_IGNORED = re.compile(r"\s+|\\(displaystyle|textstyle|limits|nolimits|nonumber|[bB]igg?[lr]?)")
_ALIGNED = re.compile(r"\\(?:begin|end)\{(?:aligned|align\*?|split|gathered)\}")
_KINDS = {marks: kind for kind, marks in FENCES.items()}
_DEEPEST, _LONGEST, _LONGEST_SYMBOL = 40, 5000, 100


class _Reader:
    """A command that it does not know stays text, and is listed in `unknown`."""

    def __init__(self, text: str, unknown: list[str]) -> None:
        if len(text) > _LONGEST:
            raise SymerrError(f"a formula may have at most {_LONGEST:,} characters")
        self._tokens, self._unknown, self._depth = _TOKEN.findall(text)[::-1], unknown, 0

    def _peek(self) -> str:
        while self._tokens and _IGNORED.fullmatch(self._tokens[-1]):
            self._tokens.pop()
        token = self._tokens[-1] if self._tokens else ""
        return "\\" + _SPELLINGS.get(token[1:], token[1:]) if token.startswith("\\") else token

    def take(self) -> str:
        if token := self._peek():
            self._tokens.pop()
        return token

    def until(self, ends: tuple[str, ...], font: str = "italic") -> Math:
        """What stands before one of these tokens, which is left to be taken. The end of the text is ""."""
        items: list[Math] = []
        opened: list[int] = []
        while (token := self._peek()) not in ends:
            if not token:
                raise SymerrError(f"the mathematics ends without its {ends[0]}")
            if token in ("_", "^"):
                self.take()
                items.append(self._scripted(items.pop() if items else Row([]), token, font))
                continue
            follows_operand = bool(items) and not _is_operator(items[-1]) and opened[-1:] != [len(items) - 1]
            items.append(self._atom(font))
            if token in ("-", "−", "+", r"\pm") and not follows_operand:
                items[-1] = Glyph(_CHARACTERS.get(token, token), "sign")
            elif opened and (marks := _sign(items[opened[-1]]) + _sign(items[-1])) in _KINDS:
                start = opened.pop()
                items[start:] = [Fenced(_spaced(items[start + 1 : -1]), _KINDS[marks])]
            elif any(_sign(items[-1]) == marks[0] for marks in _KINDS):
                opened.append(len(items) - 1)
            opened = [at for at in opened if _sign(items[at])]
        return _spaced(items)

    def _scripted(self, base: Math, mark: str, font: str) -> Math:
        held, script = base if isinstance(base, Script) else Script(base), self._argument(mark, font)
        if mark == "^" and script == Glyph("°", "sign"):
            return row(base, script)
        if (held.below if mark == "_" else held.above) is not None:
            raise SymerrError(f"this mathematics has two {mark} on one symbol", hint="group them in braces")
        return Script(held.base, script, held.above) if mark == "_" else Script(held.base, held.below, script)

    def _argument(self, of: str, font: str) -> Math:
        if (token := self._peek()) in ("", "}", "_", "^"):
            raise SymerrError(f"something must follow {of} in this mathematics")
        if of == r"\frac" and token.isdecimal() and len(token) > 1:  # as in \frac12
            self._tokens[-1:] = token[1:], token[0]
        return self._atom(font)

    def _verbatim(self, of: str) -> str:
        if self.take() != "{":
            raise SymerrError(f"{of} needs its text in braces")
        parts, depth = [], 1
        while depth:
            if not self._tokens:
                raise SymerrError("the mathematics ends without its }")
            parts.append(self._tokens.pop())
            depth += (parts[-1] == "{") - (parts[-1] == "}")
        return "".join(parts[:-1])

    def _atom(self, font: str) -> Math:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise SymerrError(f"this mathematics is nested more than {_DEEPEST} deep")
        token = self.take()
        if token in ("}", r"\right", r"\end", "&", "\\\\", "\\"):
            raise SymerrError(f"{token} does not belong here in this mathematics")
        if token == "{":
            atom = self.until(("}",), font)
            self.take()
        elif token in _SPACES:
            atom = _SPACES[token]
        elif token.startswith("\\") and token not in _CHARACTERS:
            atom = self._command(token, font)
        else:
            atom = _character(_CHARACTERS.get(token, token), font)
        self._depth -= 1
        return atom

    def _command(self, token: str, font: str) -> Math:
        name = token[1:]
        if name in _FUNCTIONS.split():
            return Glyph(name, "function")
        if name in _LETTERS:
            return _character(_LETTERS[name], font)
        if name in _FONTS:
            return self._argument(token, _FONTS[name])
        if name in ACCENTS:
            return Accent(self._argument(token, font), name)
        match name:
            case "frac":
                return Fraction(self._argument(token, font), self._argument(token, font))
            case "sqrt":
                return self._root(font)
            case "text" | "operatorname":
                text = re.sub(r"\\([%$#&_{} ])", r"\1", self._verbatim(token))
                return Glyph(text, "text" if name == "text" else "function") if text else Row([])
            case "unit":
                return self._argument(token, "upright")
            case "qty":
                return row(self._argument(token, "upright"), GAP, self._argument(token, "upright"))
            case "left":
                return self._fenced(font)
            case "begin":
                return self._matrix(font)
        self._unknown.append(token)
        return Glyph(f"{token}{{{self._verbatim(token)}}}" if self._peek() == "{" else token, "text")

    def _root(self, font: str) -> Math:
        if self._peek() != "[":
            return Root(self._argument(r"\sqrt", font))
        _, degree, _, body = self.take(), self.until(("]",)), self.take(), self._argument(r"\sqrt", font)
        power = Script(Fenced(body), above=row(digits(1), Glyph("/", "sign"), degree))
        return Root(body, cube=True) if degree == digits(3) else power

    def _fenced(self, font: str) -> Math:
        opening, body, _, closing = self.take(), self.until((r"\right",), font), self.take(), self.take()
        marks = [_CHARACTERS.get(mark, mark) for mark in (opening, closing)]
        if not all(mark == "." or (len(mark) == 1 and mark in "".join(_KINDS)) for mark in marks):
            raise SymerrError(r"a bracket must follow \left and \right")
        if "".join(marks) in _KINDS:
            return Fenced(body, _KINDS["".join(marks)])
        first, last = (Row([]) if mark == "." else Glyph(mark, "sign") for mark in marks)
        return row(first, body, last)

    def _matrix(self, font: str) -> Math:
        if (kind := self._verbatim(r"\begin")) not in ("pmatrix", "bmatrix", "cases"):
            raise SymerrError(f"there is no environment {kind} here", hint="use pmatrix, cases, or aligned between $$")
        rows: list[list[Math]] = [[]]
        while True:
            rows[-1].append(self.until((r"\end", "&", "\\\\"), font))
            if (mark := self.take()) == r"\end":
                break
            rows += [[]] * (mark != "&")
        self._verbatim(r"\end")
        rows = [cells for cells in rows if cells != [Row([])]]
        if len(set(map(len, rows))) != 1:
            raise SymerrError("the rows of this matrix differ in length")
        return Matrix(rows, kind == "cases")


def _character(text: str, font: str) -> Math:
    if text[0] in "0123456789":
        return digits(text.replace("{,}", ","))
    if text.isalpha() or text == "∞":
        return letters(text) if font == "italic" else Glyph(text, "bold" if font == "bold" else "upright")
    if text in OPERATORS or text in "+−=<>":
        return Glyph(text, "operator")
    return Glyph(text, "sign" if text in SIGNS or text in "()[]{}|‖/,;.!′∗" else "text")


def _sign(item: Math) -> str:
    return item.text if isinstance(item, Glyph) and item.kind == "sign" else ""


def _is_operator(item: Math) -> bool:
    return isinstance(item, Glyph) and (item.kind == "operator" or item.text == ",")


def _is_function(item: Math) -> bool:
    head = item.base if isinstance(item, Script) else item
    return isinstance(head, Glyph) and head.kind == "function"


def _spaced(items: list[Math]) -> Math:
    """Upright letters join into a word, and a function's name stands clear of its neighbours."""
    found: list[Math] = []
    for item in items:
        last = found[-1] if found else None
        if isinstance(last, Glyph) and isinstance(item, Glyph) and last.kind == item.kind == "upright":
            found[-1] = Glyph(last.text + item.text, "upright")
            continue
        if last and not any(_is_operator(each) or _sign(each) or each == GAP for each in (last, item)):
            found += [GAP] * (
                _is_function(item) or isinstance(item, Root) or (_is_function(last) and not isinstance(item, Fenced))
            )
        found.append(item)
    return row(*found)


def formula(text: str, unknown: list[str]) -> Math:
    """What stood between dollar signs. The commands that stay text are added to `unknown`."""
    return _Reader(text, unknown).until(("",))


def formula_lines(text: str, unknown: list[str]) -> list[tuple[Math | None, Math]]:
    """What stood between $$, as the lines of an equation. Each is parted at its &, or else at its first =."""
    reader, lines = _Reader(_ALIGNED.sub("", text), unknown), list[tuple[Math | None, Math]]()
    while True:
        left, right = row(), reader.until(("", "&", "\\\\"))
        if (mark := reader.take()) == "&":
            left, right, mark = right, reader.until(("", "\\\\")), reader.take()
        elif isinstance(right, Row) and EQUALS in right.items:
            at = right.items.index(EQUALS)
            left, right = row(*right.items[:at]), row(*right.items[at:])
        if left != Row([]) or right != Row([]):
            lines.append((None if left == Row([]) else left, right))
        if not mark:
            break
    if not lines:
        raise SymerrError("this equation is empty")
    return lines


def with_mathematics(text: str) -> list[str | Math]:
    """A label's plain text, and the mathematics between its dollar signs."""
    return [formula(part, []) if at % 2 else part for at, part in enumerate(IN_DOLLARS.split(text)) if part]


@lru_cache(maxsize=1024)
def from_latex(text: str) -> Math:
    """The symbol that a user gave to a name."""
    if not isinstance(text, str) or not 0 < len(text.strip("$ ")) <= _LONGEST_SYMBOL:
        raise SymerrError(f"cannot read the symbol {shorten(repr(text))}", hint=r'write LaTeX such as "T_\mathrm{abs}"')
    unknown: list[str] = []
    symbol = formula(text.strip("$ "), unknown)
    if unknown:
        hint = r"use letters, Greek, _ and ^, \mathrm, \mathbf, \bar, \hat, \tilde, \dot and \vec"
        raise SymerrError(f"a symbol cannot hold {unknown[0]}", hint=hint)
    return symbol
