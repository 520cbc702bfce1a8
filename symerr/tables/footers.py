"""The notes and totals beneath a table's last row."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from symerr.errors import SymerrError
from symerr.tables.batches import Batch, Cells, joined
from symerr.tables.cells import is_missing, is_numeric

_MOST_ROWS = 20
_MOST_DOUBTFUL, _FEWEST_ABOVE = 4, 3  # rows
_TOTAL = re.compile(
    r"(grand |sub)?totals?|sum(me)?|[σ∑]|(mean|average)( value)?|avg|mittelwert|moyenne|st(d|andard)?\.? ?dev(iation)?"
)
# These may be the labels of data, unless a total stands above them.
_STATISTIC = re.compile(
    r"median|std|sd|sem?|rsd|cv|n|count|var(iance)?|min(imum)?|max(imum)?|st(d|andard)?\.? ?err(or)?"
    r"|range|(standard )?uncertainty|error"
)
_SAMPLE = re.compile(r"(?i)blank|control|ctrl|unknown|sample|standard|ref|qc|background|probe")


def _texts(row: tuple[object, ...]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in row]


def without_footer(cells: Cells, is_counted: bool) -> Cells:
    """If the user has said how many rows there are, no last row is in doubt."""

    def batches() -> Iterator[Batch]:
        held = first = next(cells.batches, None)
        if held is None:
            return
        for batch in cells.batches:
            if batch.cells.height <= _MOST_ROWS:  # a footer is judged with the rows above it
                tail = Batch(held.cells[-_MOST_ROWS:], held.lines[-_MOST_ROWS:], held.done)
                held, batch = held.head(max(held.cells.height - _MOST_ROWS, 0)), joined([tail, batch])
            if held.cells.height:
                yield held
            held = batch
        if (kept := _rows_above_footer(held)) < held.cells.height:
            cells.cautions.append(f"From {cells.place} {held.lines[kept]} on, notes or totals were left out.")
        if not is_counted and held is first:
            _refuse_doubtful_end(held.head(kept), cells.place)
        yield held.head(kept)

    return replace(cells, batches=batches())


def _rows_above_footer(batch: Batch) -> int:
    cells, kept = batch.cells, batch.cells.height
    first = _texts(cells.row(0)) if kept else []
    for row in reversed(range(max(1, kept - _MOST_ROWS), kept)):
        texts = _texts(cells.row(row))
        label = next(filter(None, texts), "").lower().partition(" (")[0].rstrip(":.= ")
        is_apart = batch.lines[row] > batch.lines[row - 1] + 1
        is_note = (len(label.split()) > 2 or label == "```") and not any(texts[1:])
        is_out_of_place = is_note or (is_numeric(first[0]) and len(texts) > 1)
        if _TOTAL.fullmatch(label) and not _TOTAL.fullmatch(first[0].lower()):
            kept = row
        elif not any(map(is_numeric, texts)):
            kept = (
                row
                if is_apart or (is_out_of_place and kept == row + 1 and re.search(r"[^\W\d]{3}|```", label))
                else kept
            )
        elif not _STATISTIC.fullmatch(label):
            break
    return kept


def _refuse_doubtful_end(batch: Batch, place: str) -> None:
    """Last rows that have words in place of a row's number, or that hold the sums or means of those above."""
    cells = batch.cells
    if cells.height <= _FEWEST_ABOVE:
        return
    for row in range(max(_FEWEST_ABOVE, cells.height - _MOST_DOUBTFUL), cells.height):
        label, above = _texts(cells.row(row))[0], _texts(cells.row(row - 1))[0]
        is_apart = batch.lines[row] > batch.lines[row - 1] + 1 or (not label and above)
        is_worded = (
            cells.width > 1 and re.match(r"[^\W\d]{3}", label) and not (_SAMPLE.match(label) or is_missing(label))
        )
        if (is_worded and _ends_the_numbers(cells.to_series(), row)) or (is_apart and _sums_up(cells, row)):
            hint = f"to stop before it, give rows = {batch.lines[row - 1] - batch.lines[0] + 1}"
            hint += f"; if it is data, give rows = {batch.lines[-1] - batch.lines[0] + 1}"
            raise SymerrError(f"{place} {batch.lines[row]} could be data, or a summary of the rows above", hint=hint)


def _ends_the_numbers(labels: pl.Series, row: int) -> bool:
    if labels.dtype != pl.String:
        return False
    is_number = labels.str.contains(r"^\s*[0-9]+\s*$")
    return bool(is_number[:row].all() and not is_number[row:].any())


def _sums_up(cells: pl.DataFrame, row: int) -> bool:
    """Whether each number in the row is its column's sum or mean, to the digits that it shows."""
    found = []
    for column, text in zip(cells, _texts(cells.row(row))):
        if shown := re.fullmatch(r"-?[0-9]+(?:[.,]([0-9]+))?", text.removesuffix(".0")):
            above = column[:row].str.strip_chars().str.replace(",", ".") if column.dtype == pl.String else column[:row]
            numbers = above.cast(float, strict=False)
            total, rounding = float(numbers.sum()), 0.51 * 10.0 ** -min(len(shown[1] or ""), 10)
            misses = [abs(each - float(shown[0].replace(",", "."))) for each in (total, total / (numbers.count() or 1))]
            found.append(min(misses) <= rounding)
    return bool(found) and all(found)
