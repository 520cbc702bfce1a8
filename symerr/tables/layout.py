"""Where the table is in a file's first lines: its delimiter, header, unit row and first row of data."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from symerr.errors import SymerrError
from symerr.quantities.units import parse_unit
from symerr.tables.cells import COMMENT, NUMBER, is_missing, is_numeric, tightened
from symerr.tables.headers import unbracketed

HEAD_LINES = 1000
WHITESPACE = " "

_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)  # the earlier wins a tie
# pint knows most letters as units, but in a header these are names.
_NAMES_FIRST = set("abcdefijknpqrtuvxyzBDEFGIMPQRSTUXYZ") | {"count", "point", "year", "day", "hour", "pixel", "cycle"}

Rows = Sequence[list[str]]


@dataclass(frozen=True)
class Layout:
    first: int  # the index of the first line of data
    width: int
    names: list[str]
    units: list[str]
    header_line: int | None  # counted from 1


class _Run(NamedTuple):
    """Rows with numbers in them, with nothing between but blank rows and comments."""

    wide: bool
    rows: list[int]

    @property
    def rank(self) -> tuple[bool, int]:
        return self.wide, len(self.rows)


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == WHITESPACE:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', tightened(line))]
    try:
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t"))
        ]
    except csv.Error:
        return [line]


def rows_of(lines: Sequence[str], delimiter: str) -> Rows:
    return [[] if COMMENT.match(line) else split(line, delimiter) for line in lines]


def _has_number(cell: str) -> bool:
    """A number, with or without a unit after it."""
    number, _, rest = cell.rpartition(" ")
    return is_numeric(cell) or (is_numeric(number) and len(rest) <= 6 and not is_numeric(rest))


def _pattern(row: list[str]) -> tuple[int, ...]:
    return tuple(position for position, cell in enumerate(row) if _has_number(cell))


def _runs(rows: Rows, least_cells: int = 1) -> list[_Run]:
    groups: list[list[int]] = [[]]
    for index, row in enumerate(rows):
        if len(row) >= least_cells and any(map(_has_number, row)):
            groups[-1].append(index)
        elif not all(map(is_missing, row)):
            groups.append([])
    return [_Run(any(len(_pattern(rows[index])) > 1 for index in group[-20:]), group) for group in groups if group]


def find_delimiter(lines: Sequence[str], decimal: str | None) -> str:
    best: dict[str, _Run] = {}
    for delimiter in _DELIMITERS:
        if any(delimiter in line for line in lines) and (runs := _runs(rows_of(lines, delimiter), least_cells=2)):
            best[delimiter] = max(runs, key=lambda run: run.rank)
    whole = max((len(run.rows) for run in _runs(rows_of(lines, "\0")) if _all_numeric(lines, run.rows)), default=0)
    chosen = max(best, key=lambda delimiter: best[delimiter].rank, default="\t")
    if chosen not in best or (whole > len(best[chosen].rows) and not best[chosen].wide):
        return "\t"  # one column
    sample = [lines[index].strip() for index in best[chosen].rows]
    if chosen == WHITESPACE and all(" " not in tightened(line) or _has_number(line) for line in sample):
        return chosen if all(all(map(is_numeric, split(line, chosen))) for line in sample) else "\t"
    if chosen != "," or not all(re.fullmatch(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?", c) for s in sample for c in s.split()):
        return chosen
    if any(len(line.split()) > 1 for line in sample) or decimal == ",":
        return WHITESPACE  # 0,5 1,25
    above = [line for line in lines[: best[chosen].rows[0]] if line.strip() and not re.fullmatch(NUMBER, line.strip())]
    if above and "," not in above[-1] and not COMMENT.match(above[-1]):
        message = f"line {best[chosen].rows[0] + 1}: {sample[0]} could be two cells or one number with a decimal comma"
        raise SymerrError(message, hint='give delimiter = "," or decimal = ","')
    return chosen


def _all_numeric(lines: Sequence[str], indices: list[int]) -> bool:
    return all("," not in lines[index] and is_numeric(lines[index].strip()) for index in indices)


def _filled(row: list[str]) -> int:
    """The width without trailing empty cells."""
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def _data_rows(rows: Rows) -> list[int]:
    runs = _runs(rows)
    if not runs:
        raise SymerrError(f"found no row of numbers in the first {HEAD_LINES:,} lines", hint="give delimiter = ...")
    best = max(reversed(runs), key=lambda run: run.rank).rows
    sample = [_pattern(rows[index]) for index in best[-50:]]
    numeric = {at for at in set().union(*sample) if 2 * sum(at in each for each in sample) > len(sample)}

    def is_data(index: int) -> bool:
        row = rows[index]
        words = sum(not (_has_number(cell) or is_missing(cell)) for at, cell in enumerate(row) if at in numeric)
        return not words and len(row) > max(numeric, default=0) - (len(numeric) > 2)

    # An earlier run like this one is data too. What parts them is then refused by its line, not skipped unseen.
    candidates = [index for run in runs if run.rows[0] <= best[0] and is_data(run.rows[-1]) for index in run.rows]
    alike = [index for index in candidates if index in best or set(_pattern(rows[index])) == numeric]
    found = [index for index in alike if is_data(index)] or best
    if found[0] < best[0] and len(numeric) == 1 and _filled(rows[found[0]]) > 1:  # such as "Rate; 100" in a preamble
        found = [index for index in found if index >= best[0]]
    return found


def _header_cells(line: str, row: list[str], delimiter: str | None, width: int) -> list[str]:
    if delimiter is None:
        return row
    if COMMENT.match(line):
        uncommented = re.sub(r"^\s*(#+|//|%|!)", "", line)
        line = uncommented if not uncommented.startswith(delimiter) or delimiter == WHITESPACE else line
    cells = split(line, delimiter)
    if len(cells) != width and (delimiter == WHITESPACE or len(cells) == 1):
        joined = re.findall(r"\S+(?: ?[(\[][^)\]]*[)\]]| / \S+)*", line)
        options = [joined, re.split(r"\s{2,}|\t", line.strip()), split(line, ",")]
        cells = next((option for option in options if len(option) == width), cells)
    return cells


def _is_unit(cell: str) -> bool:
    try:
        return bool(parse_unit(cell))
    except SymerrError:
        return False


def _is_unit_row(cells: list[str], above: list[str]) -> bool:
    stated = [cell for cell in cells if cell not in ("", "-", "1")]
    if not stated or len(above) < _filled(cells) or not all(above[at] for at, cell in enumerate(cells) if cell):
        return False
    if all(unbracketed(cell) != cell for cell in stated):
        return True
    if any(cell in _NAMES_FIRST or re.search(r"\w ?[(\[]", cell) for cell in stated) or above[0].endswith(":"):
        return False
    return 2 * sum(map(_is_unit, stated)) >= len(stated) + (len(stated) > 2)


def find_layout(rows: Rows, lines: Sequence[str], delimiter: str | None, header: int | None) -> Layout:
    """`header` is its line, counted from 1, or 0 for none; None finds it. A spreadsheet has no delimiter."""
    data = [header + index for index in _data_rows(rows[header:])] if header else _data_rows(rows)
    width = max(_filled(rows[index]) for index in data[:100])
    above = [
        (index, cells)
        for index in range(header - 1 if header else 0, data[0])
        if any(cells := _header_cells(lines[index], rows[index], delimiter, width))
        and not all(is_missing(cell) or re.fullmatch(r"[-=_*: ]+", cell) for cell in cells)
    ]
    if header == 0 or not above:
        return Layout(data[0], width, [""] * width, [], None)
    if header:
        units = above[1][1] if len(above) > 1 and _is_unit_row(above[1][1], above[0][1]) else []
        return Layout(above[bool(units)][0] + 1, max(width, _filled(above[0][1])), above[0][1], units, header)

    def fits(index: int, cells: list[str]) -> bool:
        loose = delimiter == WHITESPACE or COMMENT.match(lines[index])
        return _filled(cells) == width if loose else 2 * sum(map(bool, cells)) > width or _filled(cells) >= width

    plain = [entry for entry in above if not COMMENT.match(lines[entry[0]])]
    if plain and fits(*plain[-1]):  # comments may stand between a header and its data
        above = above[: above.index(plain[-1]) + 1]
    last, units = above[-1], []
    if len(above) > 1 and above[-2][0] == last[0] - 1 and fits(*above[-2]) and _is_unit_row(last[1], above[-2][1]):
        last, units = above[-2], last[1]
    index, names = last
    if not fits(index, names):
        if sum(map(bool, names)) > 1 and delimiter != WHITESPACE and not COMMENT.match(lines[index]):
            raise _misfit(index, names, data[0], width)
        return Layout(data[0], width, [""] * width, [], None)
    if len(names) < width:
        wide = next(each for each in data if _filled(rows[each]) > len(names))
        raise _misfit(index, names, wide, _filled(rows[wide]))
    first = next((at for at in range(above[-1][0] + 1, data[0]) if any(rows[at]) and not _is_rule(rows[at])), data[0])
    return Layout(first, max(width, _filled(names)), names, units, index + 1)


def _is_rule(row: list[str]) -> bool:
    return all(re.fullmatch(r"[-=_*: ]*", cell) for cell in row)


def _misfit(index: int, names: list[str], data_index: int, width: int) -> SymerrError:
    message = f"the header on line {index + 1} has {_filled(names)} cells, but line {data_index + 1} has {width}"
    return SymerrError(message, hint="a decimal comma needs another delimiter, such as ;  or give header = 0 for none")
