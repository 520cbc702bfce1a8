"""A file's first rows, and which of them are data."""

import re
from collections.abc import Sequence

from symerr.errors import SymerrError
from symerr.tables.cells import has_number, is_missing
from symerr.tables.delimiters import Rows, numeric_places, runs
from symerr.tables.header_rows import filled, is_banner
from symerr.tables.records import WHITESPACE, split

HEAD_LINES = 1000


class NoNumbers(SymerrError):
    pass


def is_blank(row: list[str]) -> bool:
    """Empty, a comment, or a rule such as -----."""
    return all(re.fullmatch(r"[-=_*#: `]*", cell) for cell in row)


def _settings_beside(rows: Rows, body: list[int]) -> set[int]:
    """An oscilloscope lists its settings, each a name and a value, in the first columns of the rows of data."""
    data = [[*rows[index], "", "", "", ""] for index in body]
    width = next((at for at in (2, 3, 4) if all(has_number(row[at]) for row in data)), 0)
    values = {has_number(row[1]) for row in data if not is_missing(row[1])}
    if not width or len(values) < 2 or any(has_number(row[0]) for row in data):
        return set()
    has_gap = not any(row[width - 1] for row in data)
    end_early = not all(any(row[:width]) for row in data)
    has_no_header = all(map(is_blank, rows[: body[0]]))
    return set(range(width)) if has_gap + end_early + has_no_header >= 2 else set()


class Head:
    """A spreadsheet has rows, but no lines and no delimiter."""

    def __init__(self, rows: Rows, lines: Sequence[str], delimiter: str | None, start: int, wanted: set[int]) -> None:
        self.rows, self.lines, self.delimiter = rows, lines, delimiter
        chosen = [[cell * (at in wanted) for at, cell in enumerate(row)] for row in rows[start:]] if wanted else []
        if not (found := runs(chosen) or runs(rows[start:])):
            raise NoNumbers(
                "found no row of numbers" + f" in the first {HEAD_LINES:,} lines" * (len(rows) >= HEAD_LINES)
            )
        self.body = [start + index for index in max(reversed(found), key=lambda run: run.rank).rows]
        self.aside = set() if wanted else _settings_beside(rows, self.body)
        sample = [numeric_places(rows[index]) - self.aside for index in self.body[-50:]]
        numeric = {at for at in set().union(*sample) if 2 * sum(at in each for each in sample) >= len(sample)}
        self.numeric = numeric & wanted or numeric
        clean = [index for index in self.body if not self.words(index)] or self.body
        self.width = max(filled(rows[index]) for index in clean[:100])
        self.least_cells = max(numeric | wanted) + 1 if wanted else 0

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
            uncommented = re.sub(r"^\s*(#+|//|%|!)(\s*(?i:columns|fields):)?", "", line)
            line = uncommented if not uncommented.startswith(delimiter) or delimiter == WHITESPACE else line
        cells = split(line, delimiter)
        if len(cells) != self.width and (delimiter == WHITESPACE or len(cells) == 1):
            joined = re.findall(r"\S+(?: ?[(\[][^)\]]*[)\]]| / \S+)*", line)
            is_title = bool(self.rows[index]) and delimiter in ",;|" and bool(re.fullmatch(r"[\w ]*\w{4}[\w ]*", line))
            if is_title:  # as the two words of "Drop test" above two columns
                return cells
            after_row_names = ["", *cells] if line.startswith('"') else []  # as R writes it
            options = [joined, re.split(r"\s{2,}|\t", line.strip()), split(line, ","), after_row_names]
            cells = next((option for option in options if len(option) == self.width), cells)
        return cells

    def could_be_header(self, index: int) -> bool:
        cells = self.cells(index) if index >= 0 else []
        if is_blank(cells) or (not self.rows[index] and any(map(has_number, cells))):
            return False
        if self.is_banner(index):
            return False
        if self.delimiter == WHITESPACE or not self.rows[index]:
            return filled(cells) == self.width
        is_most = 2 * sum(map(bool, cells)) > self.width or filled(cells) >= self.width
        return is_most or (sum(map(bool, cells)) > 1 and self.ends_at_a_gap(cells))

    def ends_at_a_gap(self, names: list[str]) -> bool:
        """Past an empty column, a spreadsheet holds other things."""
        end = filled(names)
        return self.delimiter is None and end < self.width and not any(self.rows[at][end] for at in self.body)

    def is_banner(self, index: int) -> bool:
        return is_banner(self.cells(index), is_comment=not self.rows[index])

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
            if is_blank(row):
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
        above = next((at for at in reversed(range(index)) if not (self.is_data(at) or is_blank(self.rows[at]))), -1)
        is_in_a_comment = any(not self.rows[at] and self.could_be_header(at) for at in range(above + 1, index))
        return is_in_a_comment or (above >= 0 and self.is_all_words(above) and self.could_be_header(above))

    def has_numeric_header(self, index: int) -> bool:
        """As in `name,2019,2020`, or pandas' `,0,1`."""
        label, *rest = self.rows[index] or [""]
        first = int(rest[0]) if len(rest) > 1 and re.fullmatch(r"0|19\d\d|20\d\d", rest[0]) else -1
        return (
            not has_number(label)
            and bool(first or not label)
            and rest == [str(first + at) for at in range(len(rest))]
            and first >= 0
        )
