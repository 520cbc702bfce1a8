"""The cells in a sheet's XML.

An XML parser takes microseconds for each element. So the cells that are written in the usual form are cut out of each
block first, by one pattern, and the parser gets what is left.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Generic, NamedTuple, TypeVar
from xml.etree.ElementTree import Element, XMLPullParser

from openpyxl.utils.cell import column_index_from_string, range_boundaries

from symerr.tables.cells import UNCALCULATED

T = TypeVar("T")

BLOCK_BYTES = 2**20

# Neither is cut out unless the next has an address of its own, since one with none is counted on from it.
_USUAL_CELL = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"((?: s="[0-9]+")?(?: t="(?:n|s|inlineStr)")?)>'
    rb"(?:(?:<f[^<>]*(?:/>|>(?![^<]*:)[^<]*</f>)(?!<v>0<))?<v>|<is><t>)([!-%'-;=-~][ -%'-;=-~]*)(?:</v>|</t></is>)</c>"
    rb'(?=<c r="|</row>)'
)
_STATISTIC = re.compile(
    r"(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|STDEV|VAR|COUNT|MIN|MAX)[A-Z.]*\((?:[0-9]+,)?"
    r"(?:\$?([A-Z]+)\$?([0-9]+):\$?\1\$?([0-9]+)|\w+\[[^@#\[\]]+\])\)"
)
_EMPTY_ROW = re.compile(rb'<row r="[0-9]+"(?![^>]*hidden=.[1t])[^<>]*></row>(?=<row r=")')


class Merged(NamedTuple):
    """Its first cell holds the value. Positions count from 0."""

    column: int
    rows: range


@dataclass
class Sheet(Generic[T]):
    columns: dict[int, dict[int, T | str]] = field(default_factory=dict)  # the filled cells, by column and then by row
    merged: list[Merged] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    summaries: list[tuple[int, int]] = field(default_factory=list)  # cells that sum up those above, by column and row


def text_of(element: Element) -> str:
    """Of a string, which may come in runs. Its guide to pronunciation is left out."""
    return "".join(run.text or "" for run in (*element.findall("{*}t"), *element.findall("{*}r/{*}t"))).strip()


def _sums_up(formula: str, column: int, row: int) -> bool:
    """Whether it takes a statistic of cells above itself, or is the total of a table's column."""
    return any(
        column_index_from_string(found[1]) - 1 == column and int(found[2]) < int(found[3]) <= row
        if found[1]
        else found[0].startswith("SUBTOTAL")
        for found in _STATISTIC.finditer(formula)
    )


class SheetReader(Generic[T]):
    """`reader_of` a cell's type and style gives the function that makes a value of its text."""

    def __init__(self, reader_of: Callable[[str, str], Callable[[str], T]], awaits_calculation: bool) -> None:
        self._reader_of, self._awaits_calculation = cache(reader_of), awaits_calculation
        self._cells = defaultdict[int, dict[int, T | str]](dict)
        self._sheet, self._row = Sheet[T](), -1

    def read(self, source: IO[bytes]) -> Sheet[T]:
        for element in self._elements(source):
            if element.tag.endswith("}row") and "/drawingml/" not in element.tag:
                self._read_row(element)
                element.clear()
            elif element.tag.endswith("}mergeCell"):
                left, top, _, bottom = range_boundaries(element.attrib["ref"])
                self._sheet.merged += [Merged(left - 1, range(top - 1, bottom))] if left and top else []
        self._sheet.columns = {at: cells for at, cells in self._cells.items() if cells}
        return self._sheet

    def _elements(self, source: IO[bytes]) -> Iterator[Element]:
        parser: XMLPullParser[Element] = XMLPullParser()
        while True:
            if block := source.read(BLOCK_BYTES):
                parser.feed(_EMPTY_ROW.sub(b"", self._without_usual_cells(block)))
            else:
                parser.close()
            yield from (event[-1] for event in parser.read_events() if isinstance(event[-1], Element))
            if not block:
                return

    def _without_usual_cells(self, block: bytes) -> bytes:
        parts = _USUAL_CELL.split(block)
        letters, rows, settings, texts = (parts[at::5] for at in range(1, 5))
        columns = {each: self._cells[column_index_from_string(each.decode()) - 1] for each in set(letters)}
        readers = {each: self._reader_of_settings(each.decode()) for each in set(settings)}
        for column, row, setting, text in zip(letters, map(int, rows), settings, map(bytes.decode, texts)):
            if (value := readers[setting](text)) != "":
                columns[column][row - 1] = value
        return b"".join(parts[::5])

    def _reader_of_settings(self, text: str) -> Callable[[str], T]:
        settings = dict(re.findall(r'(\w)="(\w+)"', text))
        return self._reader_of(settings.get("t", "n"), settings.get("s", "0"))

    def _read_row(self, element: Element) -> None:
        self._row, column = int(element.get("r", self._row + 2)) - 1, -1
        self._sheet.hidden_rows += [self._row] * (element.get("hidden") in ("1", "true"))
        for cell in element:
            address = cell.get("r")
            column = column_index_from_string(address.rstrip("0123456789")) - 1 if address else column + 1
            if len(cell) and (value := self._value(cell, element.tag.removesuffix("row"))) != "":
                self._cells[column][self._row] = value
                if _sums_up(cell.findtext(element.tag.removesuffix("row") + "f") or "", column, self._row):
                    self._sheet.summaries.append((column, self._row))

    def _value(self, cell: Element, space: str) -> T | str:
        kind, text = cell.get("t", "n"), cell.findtext(space + "v")
        is_blank = text is None or (not text and kind != "str") or (text == "0" and self._awaits_calculation)
        if is_blank and cell.find(space + "f") is not None:
            return UNCALCULATED
        if kind == "inlineStr":
            text = "".join(map(text_of, cell.findall(space + "is")))
        return self._reader_of(kind, cell.get("s", "0"))(text) if text else ""
