"""Where the table is in a file's first rows: its header, its row of units, and its first row of data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from symerr.errors import SymerrError, counted
from symerr.tables.cells import has_number, is_missing
from symerr.tables.delimiters import Rows, numeric_places, runs
from symerr.tables.header_rows import are_units_above, are_units_below, filled, is_banner
from symerr.tables.options import Options
from symerr.tables.records import WHITESPACE, split

HEAD_LINES = 1000


class NoNumbers(SymerrError):
    pass


@dataclass
class Layout:
    first: int  # the index of the first line of data
    names: list[str]  # one for each column
    units: list[str] = field(default_factory=list)
    header_line: int | None = None  # counted from 1
    aside: set[int] = field(default_factory=set)  # columns that stand beside the table
    least_cells: int = 0  # in a row whose cells are parted by whitespace
    left_out: int = 0  # how many lines above the data
    other_table: int | None = None  # the first of them that looks like data, counted from 1

    def notes(self, place: str) -> list[str]:
        found = f"Header on {place} {self.header_line}{', with a row of units' if self.units else ''}."
        if self.header_line is None:
            found = f"No header was found; data start on {place} {self.first + 1}."
        above = f"{counted(self.left_out, place)} above the data {'was' if self.left_out == 1 else 'were'} left out."
        return [found, above] if self.left_out else [found]

    def cautions(self, place: str) -> list[str]:
        cause = f"The numbers from {place} {self.other_table} on were left out, as another table"
        return [f"{cause}; to read that one, give its header and rows."] if self.other_table else []


def _is_blank(row: list[str]) -> bool:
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
    has_no_header = all(map(_is_blank, rows[: body[0]]))
    return set(range(width)) if has_gap + end_early + has_no_header >= 2 else set()


class _Head:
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
            after_row_names = ["", *cells] if line.startswith('"') else []  # as R writes it
            options = [joined, re.split(r"\s{2,}|\t", line.strip()), split(line, ","), after_row_names]
            cells = next((option for option in options if len(option) == self.width), cells)
        return cells

    def could_be_header(self, index: int) -> bool:
        cells = self.cells(index) if index >= 0 else []
        if _is_blank(cells) or (not self.rows[index] and any(map(has_number, cells))):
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
        above = next((at for at in reversed(range(index)) if not (self.is_data(at) or _is_blank(self.rows[at]))), -1)
        return above >= 0 and self.is_all_words(above) and self.could_be_header(above)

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


def find_layout(rows: Rows, lines: Sequence[str], delimiter: str | None, options: Options) -> Layout:
    header = options.header
    head = _Head(rows, lines, delimiter, header or 0, options.positions)
    if header is None and len(repeats := _repeated_header(head)) > 1:
        head = _first_run(head, repeats, options)
    first = header or head.top_of_data()
    index = header - 1 if header else None if header == 0 else _header_above(head, first, options)
    if index is None:
        layout, used = Layout(first, [""] * head.width), list[int]()
    else:
        layout, used = _with_header(head, index, first, options)
    layout.aside = (layout.aside | head.aside) - options.positions
    layout.least_cells = min(head.least_cells or len(layout.names), len(layout.names))
    above = [at for at in range(layout.first) if at not in used and not _is_blank(head.cells(at))]
    like_data = [at for at in above if len(head.numeric) > 1 and numeric_places(rows[at]) == head.numeric]
    layout.left_out = len(above)
    layout.other_table = like_data[0] + 1 if len(like_data) > 1 and header is None else None
    return layout


def _repeated_header(head: _Head) -> list[int]:
    """Each place of the row of words above the data, if numbers follow the first."""
    above = next((at for at in reversed(range(head.body[0])) if not _is_blank(head.rows[at])), None)
    if above is None or not head.is_all_words(above):
        return []
    found = [at for at, row in enumerate(head.rows) if row == head.rows[above]]
    return found if found[1:] and any(map(numeric_places, head.rows[found[0] + 1 : found[1]])) else []


def _first_run(head: _Head, headers: list[int], options: Options) -> _Head:
    """Several runs are neither joined nor chosen from unasked. Each starts with the same lines above its header."""
    rows, (first, second) = head.rows, headers[:2]
    labels = [re.sub(r"[-+\d.,]", "", row[0]) if row else "" for row in rows]
    start = second
    while (twin := start - 1 - second + first) >= 0 and labels[twin] == labels[start - 1] != "":
        start -= 1
    length = max((at - first for at in range(first + 1, start) if numeric_places(rows[at])), default=0)
    if not length:
        return head
    if options.rows is None or options.rows > start - first - 1:
        names_at = second - are_units_below(rows[second], rows[second - 1])
        hint = f"to read the first, give rows = {length}; for the second, give header = {names_at + 1}"
        raise SymerrError(f"a second table starts on {'line' if head.delimiter else 'row'} {start + 1}", hint=hint)
    return _Head(rows[:start], head.lines[:start], head.delimiter, first + 1, options.positions)


def _with_header(head: _Head, index: int, first: int, options: Options) -> tuple[Layout, list[int]]:
    """With the indices of the rows of names and units."""
    rows, names, first = head.rows, head.cells(index), max(first, index + 1)
    is_described = bool(options.names or options.positions)
    width = min(head.width, len(names)) if options.header and head.delimiter and not is_described else head.width
    units_at = _row_of_units(head, index, len(rows) if options.header else first)
    units = [] if units_at is None else head.cells(units_at)
    first = max(first, (units_at or 0) + 1)
    while first < head.body[0] and _is_blank(rows[first]):
        first += 1
    if len(names) < width and not is_described:
        raise _misfit(head, index, next(at for at in head.body if filled(rows[at]) > len(names)))
    names = [*names, *[""] * width][: max(width, filled(names))]
    aside = (
        set(range(width, len(names))) if any(map(has_number, units[width:])) else set()
    )  # settings, and their values
    if head.ends_at_a_gap(names):
        aside |= set(range(filled(names), width))
    used = [index] if units_at is None else [index, units_at]
    return Layout(first, names, units[: len(names)], index + 1, aside), used


def _row_of_units(head: _Head, header: int, end: int) -> int | None:
    names = head.cells(header)
    below = next((at for at in range(header + 1, end) if head.lines[at].strip() or any(head.rows[at])), None)
    if below is not None and are_units_below(head.cells(below)[: head.width], names):
        return below
    return header - 1 if header and are_units_above(head.cells(header - 1), names) else None


def _header_above(head: _Head, first: int, options: Options) -> int | None:
    above = [index for index in range(first) if not _is_blank(head.cells(index))]
    plain = [index for index in above if head.rows[index]]
    if plain and head.could_be_header(plain[-1]):  # comments may stand between a header and its data
        above = above[: above.index(plain[-1]) + 1]
    if len(above) > 1 and head.could_be_header(above[-2]):
        upper, lower = head.cells(above[-2]), head.cells(above[-1])[: head.width]
        is_next = above[-1] - above[-2] == 1 + head.lines[above[-2]].count("\n")
        if is_next and are_units_below(lower, upper) and not are_units_above(upper, lower):
            above.pop()
    if above and head.could_be_header(above[-1]):
        return above[-1]
    is_misfit = above and sum(map(bool, head.rows[above[-1]])) > 1 and not head.is_banner(above[-1])
    if is_misfit and head.delimiter != WHITESPACE and not options.names:
        if options.positions:
            return above[-1]
        raise _misfit(head, above[-1], first)
    return first if head.has_numeric_header(first) else None


def _misfit(head: _Head, header: int, data: int) -> SymerrError:
    cells = f"has {filled(head.cells(header))} cells, but line {data + 1} has {filled(head.rows[data])}"
    comma = "a decimal comma needs another delimiter; " * (head.delimiter == ",")
    return SymerrError(f"the header on line {header + 1} {cells}", hint=f"{comma}if it is no header, give header = 0")
