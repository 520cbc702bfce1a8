"""The notes and totals beneath a table's last row."""

import re
from collections.abc import Iterator
from dataclasses import replace

from symerr.tables.batches import Batch, Cells, joined
from symerr.tables.cells import is_numeric

_MOST_ROWS = 20
_TOTAL = re.compile(r"(grand |sub)?totals?|sum(me)?|mean|average|avg|mittelwert|st(d|andard)?\.? ?dev(iation)?")
# These may be the labels of data, unless a total stands above them.
_STATISTIC = re.compile(
    r"median|std|sd|sem?|rsd|cv|n|count|var(iance)?|min(imum)?|max(imum)?|st(d|andard)?\.? ?err(or)?"
)


def _texts(row: tuple[object, ...]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in row]


def without_footer(cells: Cells) -> Cells:
    def batches() -> Iterator[Batch]:
        held = next(cells.batches, None)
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
        yield held.head(kept)

    return replace(cells, batches=batches())


def _rows_above_footer(batch: Batch) -> int:
    cells, kept = batch.cells, batch.cells.height
    first = _texts(cells.row(0)) if kept else []
    for row in reversed(range(max(1, kept - _MOST_ROWS), kept)):
        texts = _texts(cells.row(row))
        label = next(filter(None, texts), "").lower().rstrip(":.= ")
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
