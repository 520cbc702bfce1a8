"""What the text of one cell can be. The patterns suit both Python's regular expressions and Polars'."""

import re
from functools import lru_cache

MISSING = ["", "na", "n/a", "n.a.", "nan", "null", "none", "-", "--", "---", "–", "—", "?", ".", "#n/a", "#nv"]
MISSING += ["#div/0!", "#value!", "#num!", "#ref!"]
WORDS = ["Na", "None", "none"]  # these mark a missing cell only among numbers
UNCALCULATED = "#UNCALCULATED"  # stands for a spreadsheet's formula that has no result
SHARES = ["%", "‰", "ppm", "ppb"]

SPACES = "\u00a0\u202f\u2009 '’"  # what may group the thousands
PLUS_MINUS = r"±|\+/?-"
_EXPONENT = r"(?:[eEdD][-+−]?[0-9]+)"
_DIGITS = rf"(?:[0-9]+(?:[.,{SPACES}][0-9]{{3}})*(?:[.,][0-9]*)?|[.,][0-9]+)"
NUMBER = rf"[-+−]?{_DIGITS}{_EXPONENT}?"
_UNIT = r"[^0-9\s±+(.,−-][^±+]*?"
_SIGN = r"%|‰|pp[mb]|°[CF]?"  # units that may stand close against their number
_VALUE = rf"(?P<value>{NUMBER})\s*(?P<inner>{_UNIT})?"
_VALUE_AND_U = rf"{_VALUE}\s*(?:{PLUS_MINUS})\s*(?P<u>{NUMBER})\s*(?P<percent>%)?"
PAIR = rf"^\(?\s*{_VALUE_AND_U}\s*(?:\)(?P<power>{_EXPONENT})?)?$"
CONCISE = rf"^(?P<value>[-+−]?{_DIGITS})\((?P<u>{_DIGITS})\)(?P<power>{_EXPONENT})?$"
WITH_UNIT = rf"^(?P<number>.*[0-9)])(?:\s+(?P<unit>{_UNIT})|(?P<sign>{_SIGN}))$"
_SIGNS = (r"\+", "plus"), ("[-−–]", "minus")
_UP, _DOWN = (rf"{sign}\s*{_DIGITS}{_EXPONENT}?\s*%?" for sign, _ in _SIGNS)
_AND = r"[\s,;/^_{}()\[\]]*"  # as in 5 +0.2 -0.1, 5 (+0.2/-0.1) and 5^{+0.2}_{-0.1}
ASYMMETRIC = rf"^[\s($]*{NUMBER}{_AND}(?:{_UP}{_AND}{_DOWN}|{_DOWN}{_AND}{_UP}){_AND}\$?(?:{_EXPONENT}|{_UNIT})?$"
_PLUS, _MINUS = (rf"{sign}\s*(?P<{name}>{_DIGITS}{_EXPONENT}?)\s*(?P<{name}_in>%?)" for sign, name in _SIGNS)
_AROUND = rf"^[\s($]*(?P<value>{NUMBER}){_AND}", rf"{_AND}\$?(?P<power>{_EXPONENT})?\s*(?P<unit>{_UNIT})?$"
SIDES = [f"{_AROUND[0]}{first}{_AND}{second}{_AROUND[1]}" for first, second in ((_PLUS, _MINUS), (_MINUS, _PLUS))]

_U = rf"(?:\s*(?:\s[^0-9\s±+]\S{{0,8}}\s*|%\s*)?(?:{PLUS_MINUS})\s*{NUMBER}\s*%?|\({_DIGITS}\))"
_NUMERIC = re.compile(rf"\(?\s*{NUMBER}{_U}?\)?{_EXPONENT}?(?:{_SIGN})?|{ASYMMETRIC}|{UNCALCULATED}")
_COMMENT = r"[ \t]*(?:#|//|[%!](?=\s))(?!N/A|NV|DIV/0!|VALUE!|NUM!|REF!|NAME\?|NULL!{})[^\r\n]*"
COMMENT = re.compile(_COMMENT.format(""))
COMMENT_UNLESS_LABEL = re.compile(_COMMENT.format(r"|[0-9]+[,;|\t]"))
# As typeset text writes a number: with a dash for its sign, or a power of ten in full.
RESPELLINGS = {
    r"^–([0-9.,])": "-${1}",
    r"([0-9])\s*[×x*·]\s*10\^\(?([-+−]?[0-9]+)\)?": "${1}e${2}",
    r"^(?:±|\+/-)\s*": "",
}


def is_numeric(cell: str) -> bool:
    if len(cell) > 100:
        return False
    if _NUMERIC.fullmatch(cell):
        return True
    if not re.search(r"^[–±+]|10\^", cell):  # nothing to respell
        return False
    for pattern, replacement in RESPELLINGS.items():
        cell = re.sub(pattern, re.sub(r"\$\{(.)\}", r"\\\1", replacement), cell)
    return bool(_NUMERIC.fullmatch(cell))


@lru_cache(maxsize=2048)  # finding the layout asks of each cell many times
def has_number(cell: str) -> bool:
    """A number, with or without a unit after it."""
    number, _, rest = cell.rpartition(" ")
    return is_numeric(cell) or (len(rest) <= 6 and is_numeric(number) and not is_numeric(rest))


def is_missing(cell: str) -> bool:
    """Sodium is a name wherever a header could stand."""
    return cell.lower() in MISSING and cell != "Na"
