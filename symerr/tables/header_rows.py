"""What the rows above the data are: names, units, or a banner that only looks like names."""

import re

from symerr.errors import SymerrError
from symerr.tables.cells import has_number
from symerr.tables.headers import bare_unit
from symerr.units.unit import parse_unit

_NAMES_FIRST = set("abcdefijknpqrtuvxyzBDEGIMPQRSTUXYZ")  # some of these are units too, but they are names first
_WHEN = r"(?<![\d.])(?:\d{1,2}:\d\d|\d{1,2}([./-])\d{1,2}\1(?:\d\d){1,2}|\d{4}([./-])\d\d\2\d\d)(?!\d)"
_CREDIT = r"\b(?:written|created|generated|exported|recorded|saved|measured) (?:by|with)\b|\bv(?:ersion)? ?\d+\.\d|©"
_MOST_WORDS = 3  # in a name that stands in a comment


def filled(row: list[str]) -> int:
    """The width without trailing empty cells."""
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def is_banner(cells: list[str], is_comment: bool) -> bool:
    """A sentence that tells who wrote the file and when. A comment must look more like names than other lines."""
    bare = [re.sub(r"\s*[(\[].*?[)\]]", "", cell) for cell in cells if cell]
    dated = [cell for cell in bare if re.search(_WHEN, cell)]
    if re.search(_CREDIT, " ".join(bare[:3]) if is_comment else "".join(bare[:1]), re.IGNORECASE):
        return True
    if len(bare) > 1 and all(re.search(r"\w: +\S", cell) for cell in bare):
        return True
    if not is_comment:  # dates may name the columns of a series, but a time of day only follows its date
        return bool(dated) and len(bare) <= 3 and (len(dated) == 1 or bool(re.fullmatch(r"[\d:.]+:\d\d", dated[-1])))
    is_prose = any(len(re.split(r" / | in ", cell)[0].split()) > _MOST_WORDS for cell in bare)
    return bool(dated) or (is_prose and bare == [cell for cell in cells if cell]) or any(map(_is_setting, bare))


def _is_setting(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]:( |$)|(^| )=( |$)", cell))


def _is_unit(cell: str) -> bool:
    try:
        return bool(parse_unit(bare_unit(cell)))
    except SymerrError:
        return False


def _stated(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell not in ("", "-", "1")]


def _are_marked_as_units(cells: list[str]) -> bool:
    """As `[s]`, `(s)` or `in s`."""
    return bool(_stated(cells)) and all(bare_unit(cell) != cell for cell in _stated(cells))


def _has_repeats(cells: list[str]) -> bool:
    return len(set(_stated(cells))) < len(_stated(cells))


def are_units_below(cells: list[str], names: list[str]) -> bool:
    stated = _stated(cells)
    if not stated or len(names) < filled(cells) or not all(names[at] for at, cell in enumerate(cells) if cell):
        return False
    if _are_marked_as_units(cells):
        return True
    if any(cell in _NAMES_FIRST or has_number(cell) or re.search(r"\w ?[(\[]", cell) for cell in stated):
        return False
    could_be_names = len(stated) == filled(names) and not _has_repeats(cells) and all(map(_is_letter, stated))
    if could_be_names and (_has_repeats(names) or any(map(has_number, names))):
        return False  # as m and h beneath a title that is written over each column, or beneath a setting
    return not names[0].endswith(":") and 2 * sum(map(_is_unit, stated)) >= len(stated) + (len(stated) > 2)


def _is_letter(cell: str) -> bool:
    return len(cell) == 1 and cell.isalpha()


def are_units_above(cells: list[str], names: list[str]) -> bool:
    """This order is the rarer, so the names must be no units, or the units no names."""
    stated = _stated(cells)
    if not stated or not all(map(_is_unit, stated)) or _are_marked_as_units(names) or filled(cells) > filled(names):
        return False
    if _are_marked_as_units(cells):
        return True
    if _has_repeats(names) or all(map(_is_letter, stated)):
        return False
    return _has_repeats(cells) or not all(_is_unit(name) and name not in _NAMES_FIRST for name in _stated(names))
