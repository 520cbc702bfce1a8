"""What the rows above the data are: names, units, or a banner that only looks like names."""

import re

from symerr.errors import SymerrError
from symerr.tables.cells import has_number
from symerr.tables.header_text import bare_unit
from symerr.units.unit import parse_unit

_NAMES_FIRST = set("abcdefijknpqrtuvxyzBDEGIMPQRSTUXYZ")  # some of these are units too, but they are names first
_TIME = r"\d{1,2}:\d\d:\d\d"
_WHEN = rf"(?<![\d.])(?:{_TIME}|\d{{1,2}}([./-])\d{{1,2}}\1(?:\d\d){{1,2}}|\d{{4}}([./-])\d\d\2\d\d)(?!\d)"
_MADE = r"(?:written|created|generated|exported|recorded|saved|started|printed)"
_CREDIT = rf"^(?:file |data )?{_MADE} (?:by|with)\b|\w v(?:ersion )?\d+\.\d|©"
_JOINING_WORDS = {"the", "of", "from", "by", "with", "for", "and", "this"}
_MOST_WORDS = 3  # in a name that stands in a comment


def filled(row: list[str]) -> int:
    """The width without trailing empty cells."""
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def is_banner(cells: list[str], is_comment: bool) -> bool:
    """A line that tells who wrote the file and when. A comment must look more like names than other lines."""
    stated = [cell for cell in cells if cell]
    bare = [re.sub(r"\s*[(\[].*?[)\]]", "", cell) for cell in stated] or [""]
    dated = [cell for cell in bare if re.search(_WHEN, cell)]
    if _JOINING_WORDS & set(stated) or re.search(_CREDIT, " ".join(bare) if is_comment else bare[0], re.IGNORECASE):
        return True
    if is_comment:
        is_prose = bare == stated and any(len(re.split(r" / | in ", cell)[0].split()) > _MOST_WORDS for cell in bare)
        return bool(dated) or is_prose or any(map(_is_setting, bare))
    is_one_setting = [cell.endswith(":") for cell in bare] == [True, False]
    if is_one_setting or (len(bare) > 1 and all(re.search(r"\w: +\S", cell) for cell in bare)):
        return True
    # Dates may also name the columns of a series, after a first column that has a name of another kind.
    opens_a_date = bare[0] in dated or re.match(rf"{_MADE}|dat(e|um)\b|start\b", bare[0], re.IGNORECASE)
    return 0 < len(dated) < 3 and bool(opens_a_date)


def _is_setting(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]:( |$)|(^| )=( |$)", cell))


def _is_unit(cell: str) -> bool:
    try:
        return bool(parse_unit(bare_unit(cell)))
    except SymerrError:
        return False


def _stated(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell not in ("", "-", "1")]


def are_marked_as_units(cells: list[str]) -> bool:
    """As `[s]`, `(s)` or `in s`."""
    return bool(_stated(cells)) and all(bare_unit(cell) != cell for cell in _stated(cells))


def are_all_units(cells: list[str]) -> bool:
    return all(map(_is_unit, _stated(cells)))


def _has_repeats(cells: list[str]) -> bool:
    return len(set(_stated(cells))) < len(_stated(cells))


def are_units_below(cells: list[str], names: list[str]) -> bool:
    stated = _stated(cells)
    if not stated or len(names) < filled(cells) or not all(names[at] for at, cell in enumerate(cells) if cell):
        return False
    if are_marked_as_units(cells):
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
    if not stated or not are_all_units(cells) or are_marked_as_units(names) or filled(cells) > filled(names):
        return False
    if are_marked_as_units(cells):
        return True
    if _has_repeats(names) or all(map(_is_letter, stated)):
        return False
    return _has_repeats(cells) or not all(_is_unit(name) and name not in _NAMES_FIRST for name in _stated(names))
