"""A text file's first lines as rows of cells, and which delimiter parts them."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from symerr.errors import SymerrError
from symerr.tables.cells import COMMENT, NUMBER, has_number, is_missing, is_numeric, tightened

WHITESPACE = " "

_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)  # the earlier wins a tie
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|]) *"(?:[^"]|"")*\Z')
_LONGEST_CELL = 20  # in lines

Rows = Sequence[list[str]]


class Run(NamedTuple):
    """Rows with numbers in them, with nothing between but blank rows, gaps and comments."""

    wide: bool  # with several numbers in a row, unlike a preamble of names and values
    rows: list[int]

    @property
    def rank(self) -> tuple[bool, int]:
        return self.wide, len(self.rows)


def logical_lines(lines: list[str]) -> list[str]:
    """A quoted cell that holds line breaks is joined onto its first line. Blank lines keep the rest in place."""
    lines = list(lines)
    for at, line in enumerate(lines):
        if line.count('"') % 2 and _OPEN_QUOTE.search(line) and not COMMENT.match(line):
            for end in range(at + 2, at + _LONGEST_CELL):
                if (joined := " ".join(lines[at:end])).count('"') % 2 == 0:
                    lines[at:end] = [joined, *[""] * (len(lines[at:end]) - 1)]
                    break
    return lines


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == WHITESPACE:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', tightened(line))]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def rows_of(lines: Sequence[str], delimiter: str, comment: re.Pattern[str] = COMMENT) -> Rows:
    return [[] if comment.match(line) else split(line, delimiter) for line in lines]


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
    for delimiter in _DELIMITERS:
        if any(delimiter in line for line in lines) and (found := runs(rows_of(lines, delimiter, comment), 2)):
            run = max(found, key=lambda run: run.rank)
            best[delimiter] = run._replace(wide=run.wide and (delimiter != WHITESPACE or len(run.rows) > 1))
    chosen = max(best, key=lambda delimiter: best[delimiter].rank, default="\t")
    alone = sum("," not in line and is_numeric(line.strip()) for line in lines)
    if chosen not in best or (alone > len(best[chosen].rows) and not best[chosen].wide):
        return "\t"  # one column
    sample = [lines[index].strip() for index in best[chosen].rows]
    if chosen == WHITESPACE and all(map(has_number, sample)):
        return chosen if all(is_numeric(cell) for line in sample for cell in split(line, chosen)) else "\t"
    if chosen != "," or not all(re.fullmatch(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?", c) for s in sample for c in s.split()):
        return chosen
    if any(len(line.split()) > 1 for line in sample) or decimal == ",":
        return WHITESPACE  # 0,5 1,25
    first = best[chosen].rows[0]
    above = [line.strip() for line in lines[:first] if line.strip() and not re.fullmatch(NUMBER, line.strip())]
    if above and "," not in above[-1] and not (comment.match(above[-1]) and len(above[-1].lstrip("# ").split()) > 1):
        message = f"line {first + 1}: {sample[0]} could be two cells or one number with a decimal comma"
        raise SymerrError(message, hint='give delimiter = "," or decimal = ","')
    return chosen
