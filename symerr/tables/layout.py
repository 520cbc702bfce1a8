"""Where the table is in a file's first rows: its header, its row of units, and its first row of data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from symerr.errors import SymerrError, counted
from symerr.tables.ambiguities import could_be_data, refuse_doubtful_header
from symerr.tables.cells import has_number
from symerr.tables.delimiters import Rows, numeric_places
from symerr.tables.head import Head, is_blank
from symerr.tables.header_rows import are_all_units, are_marked_as_units, are_units_above, are_units_below, filled
from symerr.tables.options import Options
from symerr.tables.records import WHITESPACE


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


def find_layout(rows: Rows, lines: Sequence[str], delimiter: str | None, options: Options) -> Layout:
    header = options.header
    head = Head(rows, lines, delimiter, header or 0, options.positions)
    if header is None and len(repeats := _repeated_header(head)) > 1:
        head = _first_run(head, repeats, options)
    first = header or head.top_of_data()
    index = header - 1 if header else None if header == 0 else _header_above(head, first, options)
    if header == 0 and first and head.could_be_header(first - 1) and could_be_data(head, first - 1):
        first -= 1
    if header is None:
        refuse_doubtful_header(head, index, first)
    if index is None:
        layout, used = Layout(first, [""] * head.width), list[int]()
    elif are_marked_as_units(units := head.cells(index)) and are_all_units(units) and header is None:
        layout, used = Layout(first, [""] * head.width, units[: head.width], index + 1), [index]
    else:
        layout, used = _with_header(head, index, first, options)
    layout.aside = (layout.aside | head.aside) - options.positions
    layout.least_cells = min(head.least_cells or len(layout.names), len(layout.names))
    above = [at for at in range(layout.first) if at not in used and not is_blank(head.cells(at))]
    like_data = [at for at in above if len(head.numeric) > 1 and numeric_places(rows[at]) == head.numeric]
    layout.left_out = len(above)
    layout.other_table = like_data[0] + 1 if len(like_data) > 1 and header is None else None
    return layout


def _repeated_header(head: Head) -> list[int]:
    """Each place of the row of words above the data, if numbers follow the first."""
    above = next((at for at in reversed(range(head.body[0])) if not is_blank(head.rows[at])), None)
    if above is None or not head.is_all_words(above):
        return []
    found = [at for at, row in enumerate(head.rows) if row == head.rows[above]]
    return found if found[1:] and any(map(numeric_places, head.rows[found[0] + 1 : found[1]])) else []


def _first_run(head: Head, headers: list[int], options: Options) -> Head:
    """Several runs are neither joined nor chosen from unasked. Each starts with the same lines above its header."""
    rows, (first, second) = head.rows, headers[:2]
    labels = [re.sub(r"[-+\d.,]", "", row[0]) if row else "" for row in rows]
    start = second
    while (counterpart := start - 1 - second + first) >= 0 and labels[counterpart] == labels[start - 1] != "":
        start -= 1
    length = max((at - first for at in range(first + 1, start) if numeric_places(rows[at])), default=0)
    if not length:
        return head
    if options.rows is None or options.rows > start - first - 1:
        names_at = second - are_units_below(rows[second], rows[second - 1])
        hint = f"to read the first, give rows = {length}; for the second, give header = {names_at + 1}"
        raise SymerrError(f"a second table starts on {'line' if head.delimiter else 'row'} {start + 1}", hint=hint)
    return Head(rows[:start], head.lines[:start], head.delimiter, first + 1, options.positions)


def _with_header(head: Head, index: int, first: int, options: Options) -> tuple[Layout, list[int]]:
    """With the indices of the rows of names and units."""
    rows, names, first = head.rows, head.cells(index), max(first, index + 1)
    is_described = bool(options.names or options.positions)
    width = min(head.width, len(names)) if options.header and head.delimiter and not is_described else head.width
    units_at = _row_of_units(head, index, len(rows) if options.header else first)
    units = [] if units_at is None else head.cells(units_at)
    first = max(first, (units_at or 0) + 1)
    while first < head.body[0] and is_blank(rows[first]):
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


def _row_of_units(head: Head, header: int, end: int) -> int | None:
    names = head.cells(header)
    below = next((at for at in range(header + 1, end) if head.lines[at].strip() or any(head.rows[at])), None)
    if below is not None and are_units_below(head.cells(below)[: head.width], names):
        return below
    return header - 1 if header and are_units_above(head.cells(header - 1), names) else None


def _header_above(head: Head, first: int, options: Options) -> int | None:
    above = [index for index in range(first) if not is_blank(head.cells(index))]
    plain = [index for index in above if head.rows[index]]
    is_setting = plain and any(map(has_number, head.rows[plain[-1]])) and head.could_be_header(above[-1])
    if plain and head.could_be_header(plain[-1]) and not is_setting:  # comments may stand beneath a header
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


def _misfit(head: Head, header: int, data: int) -> SymerrError:
    cells = f"has {filled(head.cells(header))} cells, but line {data + 1} has {filled(head.rows[data])}"
    comma = "a decimal comma needs another delimiter; " * (head.delimiter == ",")
    return SymerrError(f"the header on line {header + 1} {cells}", hint=f"{comma}if it is no header, give header = 0")
