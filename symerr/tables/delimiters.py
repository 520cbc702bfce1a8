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
    """The one that gives the best run of numbers. A single column counts as separated by tabs."""
    best = _best_runs(lines, comment)
    chosen = max(best, key=lambda delimiter: best[delimiter].rank, default="\t")
    alone = sum("," not in line and is_numeric(line.strip()) for line in lines)
    if chosen not in best or (alone > len(best[chosen].rows) and not best[chosen].wide):
        return "\t"
    rows = best[chosen].rows
    sample = [lines[index].strip() for index in rows]
    above = next(
        (line.strip() for line in reversed(lines[: rows[0]]) if re.search(r"[^\W\d]", _less_numbers(line))), ""
    )
    names = len(re.sub(r" [(\[].*?[)\]]|^[#%! ]+", "", above).split())
    if chosen == WHITESPACE and all(map(has_number, sample)):
        if names == 1 and re.match(ASYMMETRIC, sample[0]):
            return "\t"
        return chosen if all(is_numeric(cell) for line in sample for cell in split(line, chosen)) else "\t"
    if chosen != ",":
        return chosen
    for other in [each for each in best if each not in (",", WHITESPACE) and set(rows) <= set(best[each].rows)]:
        if all(has_number(cell) for line in sample for cell in split(line, other) if "," in cell):
            return other  # a;1,5 ± 0,1
    if decimal == "," and all(map(has_number, sample)):
        return "\t"  # 1,5 ± 0,1
    words = [split(line, WHITESPACE) for line in sample]
    if not all(_could_hold_decimal_commas(word) for row in words for word in row if "," in word):
        return chosen
    if "," in above and decimal != "," and any(re.match(ASYMMETRIC, cell) for cell in split(sample[0], ",")):
        return chosen  # 1,5 +2 -1 beneath two names
    has_several = any(sum(map(is_numeric, row)) > 1 for row in words)
    if has_several or decimal == "," or (above and "," not in above and len(words[0]) > 1):
        return WHITESPACE  # 0,5 1,25
    has_one_name = above and "," not in above and not (comment.match(above) and names > 1)
    if has_one_name or ("," not in above and (alone or any(re.search(",0[0-9]", line) for line in sample))):
        message = f"line {rows[0] + 1}: {sample[0]} could be two cells or one number with a decimal comma"
        raise SymerrError(message, hint='give delimiter = "," or decimal = ","')
    return chosen


def _best_runs(lines: Sequence[str], comment: re.Pattern[str]) -> dict[str, Run]:
    best: dict[str, Run] = {}
    unquoted = "".join(re.sub(QUOTED, "", line) for line in lines)
    for delimiter in _DELIMITERS:
        if delimiter in unquoted and (found := runs(rows_of(lines, delimiter, comment), 2)):
            run = max(found, key=lambda run: run.rank)
            best[delimiter] = run._replace(wide=run.wide and (delimiter != WHITESPACE or len(run.rows) > 1))
    return best


def _less_numbers(line: str) -> str:
    return re.sub(NUMBER, "", line)


def _could_hold_decimal_commas(word: str) -> bool:
    return all(re.fullmatch(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?", number) for number in word.split("±"))
