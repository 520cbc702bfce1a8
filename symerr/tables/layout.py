"""Where the table is in a file's first rows: its header, its row of units, and its first row of data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from symerr.errors import SymerrError
from symerr.tables.cells import has_number, is_missing
from symerr.tables.delimiters import WHITESPACE, Rows, numeric_places, runs, split
from symerr.tables.headers import unbracketed
from symerr.units.unit import parse_unit

HEAD_LINES = 1000

_NAMES_FIRST = set("abcdefijknpqrtuvxyzBDEGIMPQRSTUXYZ")  # pint knows most letters as units, but these are names


class NoNumbers(SymerrError):
    pass


@dataclass(frozen=True)
class Layout:
    first: int  # the index of the first line of data
    names: list[str]  # one for each column
    units: list[str]
    header_line: int | None  # counted from 1

    def note(self, place: str) -> str:
        if self.header_line is None:
            return f"No header was found; data start on {place} {self.first + 1}."
        return f"Header on {place} {self.header_line}{', with a row of units' if self.units else ''}."


def _filled(row: list[str]) -> int:
    """The width without trailing empty cells."""
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def _is_blank(row: list[str]) -> bool:
    """Empty, a comment, or a rule such as -----."""
    return all(re.fullmatch(r"[-=_*: `]*", cell) for cell in row)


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
    if any(cell in _NAMES_FIRST or has_number(cell) or re.search(r"\w ?[(\[]", cell) for cell in stated):
        return False
    return not above[0].endswith(":") and 2 * sum(map(_is_unit, stated)) >= len(stated) + (len(stated) > 2)


class _Head:
    """A spreadsheet has rows, but no lines and no delimiter."""

    def __init__(self, rows: Rows, lines: Sequence[str], delimiter: str | None, start: int) -> None:
        self.rows, self.lines, self.delimiter = rows, lines, delimiter
        if not (found := runs(rows[start:])):
            raise NoNumbers(
                "found no row of numbers" + f" in the first {HEAD_LINES:,} lines" * (len(rows) >= HEAD_LINES)
            )
        self.body = [start + index for index in max(reversed(found), key=lambda run: run.rank).rows]
        sample = [numeric_places(rows[index]) for index in self.body[-50:]]
        self.numeric = {at for at in set().union(*sample) if 2 * sum(at in each for each in sample) >= len(sample)}
        clean = [index for index in self.body if not self.words(index)] or self.body
        self.width = max(_filled(rows[index]) for index in clean[:100])

    def words(self, index: int) -> int:
        """How many cells of a row are text where the data have numbers."""
        cells = (cell for at, cell in enumerate(self.rows[index]) if at in self.numeric)
        return sum(not (has_number(cell) or is_missing(cell)) for cell in cells)

    def is_data(self, index: int) -> bool:
        """A title in a column of labels is no row with gaps: it has too few cells, or none beneath the header."""
        row = self.rows[index]
        return not self.words(index) and (len(row) >= self.width or self.numeric <= numeric_places(row))

    def cells(self, index: int) -> list[str]:
        """A line as a header would be split, with any comment mark taken off."""
        line, delimiter = self.lines[index], self.delimiter
        if delimiter is None or not line.strip():
            return self.rows[index]
        if not self.rows[index]:
            uncommented = re.sub(r"^\s*(#+|//|%|!)", "", line)
            line = uncommented if not uncommented.startswith(delimiter) or delimiter == WHITESPACE else line
        cells = split(line, delimiter)
        if len(cells) != self.width and (delimiter == WHITESPACE or len(cells) == 1):
            joined = re.findall(r"\S+(?: ?[(\[][^)\]]*[)\]]| / \S+)*", line)
            after_row_names = ["", *cells] if line.startswith('"') else []  # as R writes it
            options = [joined, re.split(r"\s{2,}|\t", line.strip()), split(line, ","), after_row_names]
            cells = next((option for option in options if len(option) == self.width), cells)
        return cells

    def could_be_header(self, index: int) -> bool:
        cells = self.cells(index) if index >= 0 else []
        if _is_blank(cells) or (not self.rows[index] and any(map(has_number, cells))):
            return False
        if self.delimiter == WHITESPACE or not self.rows[index]:
            return _filled(cells) == self.width
        return 2 * sum(map(bool, cells)) > self.width or _filled(cells) >= self.width

    def is_all_words(self, index: int) -> bool:
        return bool(self.words(index)) and not numeric_places(self.rows[index]) & self.numeric

    def top_of_data(self) -> int:
        """Upwards from the best run of numbers, for as long as rows could belong to it.

        A row with a stray word, or a second header, counts as data if a header or data stand right above it. It is then
        refused by its line, where skipping it would lose rows unseen.
        """
        top = next((index for index in self.body if self.is_data(index)), self.body[0])
        stray: list[int] = []
        for index in reversed(range(top)):
            row = self.rows[index]
            if _is_blank(row):
                if stray and not self.is_all_words(stray[0]):
                    break
            elif self.is_data(index) and (self.numeric <= numeric_places(row) or not stray):
                is_preamble = stray and len(self.numeric) == 1 and self.width > 1 and not self._has_header_above(index)
                if is_preamble or (not stray and not numeric_places(row) and not self._has_header_above(index)):
                    break
                top, stray = index, []
            elif stray and not any(map(self.is_all_words, stray)) and self.is_all_words(index):
                return stray[-1] if self.could_be_header(index) else top
            elif stray and self.is_all_words(stray[-1]):
                break
            else:
                stray.append(index)
        return top

    def _has_header_above(self, index: int) -> bool:
        above = next((at for at in reversed(range(index)) if not self.is_data(at)), -1)
        return above >= 0 and self.is_all_words(above) and self.could_be_header(above)

    def has_numeric_header(self, index: int) -> bool:
        """As in `name,2019,2020`, or pandas' `,0,1`."""
        label, *rest = self.rows[index]
        first = int(rest[0]) if len(rest) > 1 and re.fullmatch(r"0|19\d\d|20\d\d", rest[0]) else -1
        return (
            not has_number(label)
            and bool(first or not label)
            and rest == [str(first + at) for at in range(len(rest))]
            and first >= 0
        )


def find_layout(rows: Rows, lines: Sequence[str], delimiter: str | None, header: int | None) -> Layout:
    """`header` is its line, counted from 1, or 0 for none; None finds it."""
    head = _Head(rows, lines, delimiter, header or 0)
    first = header or head.top_of_data()
    index = header - 1 if header else None if header == 0 else _header_above(head, first)
    if index is None:
        return Layout(first, [""] * head.width, [], None)
    names, first = head.cells(index), max(first, index + 1)
    width = min(head.width, len(names)) if header and delimiter else head.width
    below = next((at for at in range(index + 1, len(rows)) if lines[at].strip() or any(rows[at])), index)
    units = head.cells(below) if (header or below < first) and _is_unit_row(head.cells(below), names) else []
    first = max(first, below + 1) if units else first
    while first < head.body[0] and _is_blank(rows[first]):
        first += 1
    if delimiter is None and names[_filled(names) :] and not any(rows[at][_filled(names)] for at in head.body):
        width = _filled(names)  # past an empty column, a spreadsheet holds other things
    if len(names) < width:
        raise _misfit(head, index, next(at for at in head.body if _filled(rows[at]) > len(names)))
    return Layout(first, names[: max(width, _filled(names))], units, index + 1)


def _header_above(head: _Head, first: int) -> int | None:
    above = [index for index in range(first) if not _is_blank(head.cells(index))]
    plain = [index for index in above if head.rows[index]]
    if plain and head.could_be_header(plain[-1]):  # comments may stand between a header and its data
        above = above[: above.index(plain[-1]) + 1]
    if len(above) > 1 and above[-2] == above[-1] - 1 and head.could_be_header(above[-2]):
        above = above[:-1] if _is_unit_row(head.cells(above[-1]), head.cells(above[-2])) else above
    if above and head.could_be_header(above[-1]):
        return above[-1]
    if above and sum(map(bool, head.rows[above[-1]])) > 1 and head.delimiter != WHITESPACE:
        raise _misfit(head, above[-1], first)
    return first if head.has_numeric_header(first) else None


def _misfit(head: _Head, header: int, data: int) -> SymerrError:
    cells = f"has {_filled(head.cells(header))} cells, but line {data + 1} has {_filled(head.rows[data])}"
    comma = "a decimal comma needs another delimiter; " * (head.delimiter == ",")
    return SymerrError(f"the header on line {header + 1} {cells}", hint=f"{comma}if it is no header, give header = 0")
