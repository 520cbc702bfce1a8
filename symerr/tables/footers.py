"""The notes and totals beneath a table's last row."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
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


def without_footer(read: Callable[[], Cells], is_counted: bool) -> Cells:
    """If the user has said how many rows there are, no last row is in doubt. One that is may take a second reading."""
    cells = read()

    def batches() -> Iterator[Batch]:
        held = first = next(cells.batches, None)
        if held is None:
            return
        top = held.lines[0] if len(held.lines) else 0
        for batch in cells.batches:
            if batch.cells.height <= _MOST_ROWS:  # a footer is judged with the rows above it
                tail = Batch(held.cells[-_MOST_ROWS:], held.lines[-_MOST_ROWS:], held.done)
                held, batch = held.head(max(held.cells.height - _MOST_ROWS, 0)), joined([tail, batch])
            if held.cells.height:
                yield held
            held = batch
        if (kept := _rows_above_footer(held)) < held.cells.height:
            cells.cautions.append(f"From {cells.place} {held.lines[kept]} on, notes or totals were left out.")
        last, is_whole = held.head(kept), held is first
        if not is_counted and (line := _subtotal(held, kept)):
            hint = f"delete such rows; if it is data, give rows = {last.lines[-1] - top + 1}"
            raise SymerrError(f"{cells.place} {line} seems to be a summary of the rows above it", hint=hint)
        if not is_counted and (line := _doubtful_row(last, lambda: [last] if is_whole else read().batches)):
            hint = f"to stop before it, give rows = {last.lines[bisect_left(last.lines, line) - 1] - top + 1}"
            hint += f"; if it is data, give rows = {last.lines[-1] - top + 1}"
            raise SymerrError(f"{cells.place} {line} could be data, or a summary of the rows above", hint=hint)
        yield last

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


def _subtotal(batch: Batch, kept: int) -> int | None:
    """The line of a row among the data that has the label of a total in the footer."""
    if kept == batch.cells.height:
        return None
    for labels in (column.str.strip_chars() for column in batch.cells if column.dtype == pl.String):
        totals = [label for label in labels[kept:].drop_nulls() if _TOTAL.fullmatch(label.lower().rstrip(":.= "))]
        for row in labels[:kept].is_in(totals).arg_true().head(1):
            return int(batch.lines[row])
    return None


def _doubtful_row(last: Batch, all_batches: Callable[[], Iterable[Batch]]) -> int | None:
    """The line of a last row that has a word in place of its number, or holds the sums or means of those above."""
    cells, lines, _ = last
    for row in range(max(_FEWEST_ABOVE, cells.height - _MOST_DOUBTFUL), cells.height):
        texts, above = _texts(cells.row(row)), _texts(cells.row(row - 1))[0]
        is_apart = lines[row] > lines[row - 1] + 1 or (above and not texts[0])
        if (cells.width > 1 and _ends_the_numbers(cells.to_series(), row)) or (
            is_apart and _sums_up(texts, all_batches(), lines[row])
        ):
            return int(lines[row])
    return None


def _ends_the_numbers(labels: pl.Series, row: int) -> bool:
    (label,) = _texts((labels[row],))
    if labels.dtype != pl.String or not re.match(r"[^\W\d]{3}", label) or _SAMPLE.match(label) or is_missing(label):
        return False
    is_number = labels.str.contains(r"^\s*[0-9]+\s*$")
    return bool(is_number[:row].all() and not is_number[row:].any())


def _sums_up(texts: list[str], batches: Iterable[Batch], line: int) -> bool:
    """Whether each number on this line is the sum or the mean of those above it, to the digits that it shows."""
    numbers = (re.fullmatch(r"-?[0-9]+(?:[.,]([0-9]+))?", text.removesuffix(".0")) for text in texts)
    if not (shown := {at: number for at, number in enumerate(numbers) if number}):
        return False
    sums, counts = dict.fromkeys(shown, 0.0), dict.fromkeys(shown, 0)
    for batch in batches:
        for at in shown:
            cells = batch.cells.to_series(at).head(bisect_left(batch.lines, line))
            cells = cells.str.strip_chars().str.replace(",", ".") if cells.dtype == pl.String else cells
            cells = cells.cast(pl.Float64, strict=False)
            sums[at], counts[at] = sums[at] + float(cells.sum()), counts[at] + cells.count()

    def fits(at: int) -> bool:
        number, rounding = float(shown[at][0].replace(",", ".")), 0.51 * 10.0 ** -len(shown[at][1] or "")
        found = sums[at], sums[at] / (counts[at] or 1)
        return any(math.isclose(number, each, rel_tol=1e-12, abs_tol=rounding) for each in found)

    return all(map(fits, shown))
