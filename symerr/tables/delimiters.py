"""A text file's first lines as rows of cells, and which delimiter parts them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from symerr.errors import SymerrError
from symerr.tables.cells import ASYMMETRIC, NUMBER, has_number, is_missing, is_numeric
from symerr.tables.records import QUOTED, WHITESPACE, split

_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)  # the earlier wins a tie

Rows = Sequence[list[str]]


class Run(NamedTuple):
    """Rows with numbers in them, with nothing between but blank rows, gaps and comments."""

    wide: bool  # with several numbers in a row, unlike a preamble of names and values
    rows: list[int]

    @property
    def rank(self) -> tuple[bool, int]:
        return self.wide, len(self.rows)


def rows_of(lines: Sequence[str], delimiter: str, comment: re.Pattern[str]) -> Rows:
    return [[] if not line or comment.match(line) else _before_remark(split(line, delimiter)) for line in lines]


def _before_remark(row: list[str]) -> list[str]:
    """A row of numbers may end in a comment."""
    start = next((at for at, cell in enumerate(row) if cell[:2] in ("#", "# ")), 0)
    return row[:start] if start and has_number(row[start - 1]) else row


def numeric_places(row: list[str]) -> set[int]:
    return {position for position, cell in enumerate(row) if has_number(cell)}


def runs(rows: Rows, least_cells: int = 1) -> list[Run]:
    groups: list[list[int]] = [[]]
    for index, row in enumerate(rows):
        if len(row) >= least_cells and any(map(has_number, row)):
            groups[-1].append(index)
        elif not all(map(is_missing, row[1:] if len(row) > 1 else row)):
            groups.append([])
    return [Run(any(len(numeric_places(rows[at])) > 1 for at in group[-20:]), group) for group in groups if group]


def find_delimiter(lines: Sequence[str], decimal: str | None, comment: re.Pattern[str]) -> str:
    best: dict[str, Run] = {}
    unquoted = "".join(re.sub(QUOTED, "", line) for line in lines)
    for delimiter in _DELIMITERS:
        if delimiter in unquoted and (found := runs(rows_of(lines, delimiter, comment), 2)):
            run = max(found, key=lambda run: run.rank)
            best[delimiter] = run._replace(wide=run.wide and (delimiter != WHITESPACE or len(run.rows) > 1))
    chosen = max(best, key=lambda delimiter: best[delimiter].rank, default="\t")
    alone = sum("," not in line and is_numeric(line.strip()) for line in lines)
    if chosen not in best or (alone > len(best[chosen].rows) and not best[chosen].wide):
        return "\t"  # one column
    sample = [lines[index].strip() for index in best[chosen].rows]
    first = best[chosen].rows[0]
    above = [line.strip() for line in lines[:first] if line.strip() and not re.fullmatch(NUMBER, line.strip())]
    if chosen == WHITESPACE and all(map(has_number, sample)):
        if above and re.match(ASYMMETRIC, sample[0]) and len(re.sub(r" [(\[].*?[)\]]", "", above[-1]).split()) == 1:
            return "\t"  # 5 +0.2 -0.1 beneath one name
        return chosen if all(is_numeric(cell) for line in sample for cell in split(line, chosen)) else "\t"
    if chosen != "," or not all(re.fullmatch(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?", c) for s in sample for c in s.split()):
        return chosen
    if above and decimal != "," and "," in above[-1] and len(above[-1].split()) == 1:
        return chosen  # the header is parted by commas alone
    if any(len(line.split()) > 1 for line in sample) or decimal == ",":
        return WHITESPACE  # 0,5 1,25
    if above and "," not in above[-1] and not (comment.match(above[-1]) and len(above[-1].lstrip("# ").split()) > 1):
        message = f"line {first + 1}: {sample[0]} could be two cells or one number with a decimal comma"
        raise SymerrError(message, hint='give delimiter = "," or decimal = ","')
    return chosen
