"""An xlsx workbook's cells, each with what its own format says of it."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import from_excel

from symerr.errors import SymerrError
from symerr.tables.cells import UNCALCULATED
from symerr.units.unit import parse_unit

_DAY = 86_400  # seconds
_LITERAL = r'"([^"]*)"|\\(.)|[_*].'


class Shown(NamedTuple):
    """A number that its format shows in a unit, such as a percentage or a duration."""

    number: float
    unit: str
    is_label: bool = False  # whether the unit is mere text in the format, which changes no number


Value = float | str | Shown | datetime.datetime


class Merged(NamedTuple):
    """Its first cell holds the value. Positions count from 0."""

    column: int
    rows: range


@dataclass
class Sheet:
    columns: dict[int, dict[int, Value]] = field(default_factory=dict)  # the filled cells, by column and then by row
    merged: list[Merged] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)


class Workbook:
    """openpyxl reads all but the sheets, of which it would show either the formulas or their results, and slowly."""

    def __init__(self, data: bytes) -> None:
        self._reader = ExcelReader(io.BytesIO(data), read_only=True, keep_links=False)
        with warnings.catch_warnings(action="ignore"):  # of features that it could not write back
            self._reader.read()
        self._book = self._reader.wb
        self._parts = {sheet.name: link.target for sheet, link in self._reader.parser.find_sheets()}
        self.names = [sheet.title for sheet in self._book.worksheets]
        self.hidden = [sheet.title for sheet in self._book.worksheets if sheet.sheet_state != "visible"]
        # A program that cannot calculate writes 0 for each result, and asks the spreadsheet to do so on opening.
        main_part = self._reader.archive.read(self._reader.parser.workbook_part_name)
        self._awaits_calculation = bool(re.search(rb"fullCalcOnLoad=.(1|true)", main_part))
        self._format = cache(self._format_of)

    def sheet(self, name: str) -> Sheet:
        sheet, row = Sheet(), -1
        for tag, space, element in self._elements(name):
            if tag == "row":
                row, column = int(element.get("r", row + 2)) - 1, -1
                sheet.hidden_rows += [row] * (element.get("hidden") in ("1", "true"))
                for cell in element:
                    address = cell.get("r")
                    column = column_index_from_string(address.rstrip("0123456789")) - 1 if address else column + 1
                    if len(cell) and (value := self._value(cell, space)) != "":
                        sheet.columns.setdefault(column, {})[row] = value
                element.clear()
            else:
                left, top, _, bottom = range_boundaries(element.attrib["ref"])
                sheet.merged += [Merged(left - 1, range(top - 1, bottom))] if left and top else []
        return sheet

    def _elements(self, name: str) -> Iterator[tuple[str, str, Element]]:
        """The rows and the merged cells, each with its tag and its namespace."""
        with self._reader.archive.open(self._parts[name]) as source:
            for _, element in iterparse(source):
                if element.tag.endswith(("}row", "}mergeCell")) and "/drawingml/" not in element.tag:
                    space, _, tag = element.tag.partition("}")
                    yield tag, space + "}", element

    def _value(self, cell: Element, space: str) -> Value:
        kind, text = cell.get("t", "n"), cell.findtext(space + "v")
        is_blank = text is None or (not text and kind != "str") or (text == "0" and self._awaits_calculation)
        if is_blank and cell.find(space + "f") is not None:
            return UNCALCULATED
        if kind == "inlineStr":
            runs = [*cell.findall(f"{space}is/{space}t"), *cell.findall(f"{space}is/{space}r/{space}t")]
            return "".join(run.text or "" for run in runs).strip()
        if not text:
            return ""
        if kind == "n":
            return self._formatted(float(text), self._format(cell.get("s", "0")))
        if kind == "s":
            return self._reader.shared_strings[int(text)].strip()
        return ("true" if text == "1" else "false") if kind == "b" else text.strip()

    def _format_of(self, style: str) -> str:
        """What a style makes of a number: "<date>", "<clock>", "<duration>", "<percent>", a unit, or nothing."""
        code = ReadOnlyCell(self._book.worksheets[0], 1, 1, None, style_id=int(style)).number_format
        code = re.split(r';(?=(?:[^"]*"[^"]*")*[^"]*$)', code)[0]
        bare = re.sub(rf"{_LITERAL}|\[(?![hms]+\])[^\]]*\]|General|E[-+]", "", code, flags=re.IGNORECASE).lower()
        if "%" in bare:
            return "<percent>"
        if re.search(r"\[[hms]+\]", bare) or re.fullmatch(r"(m+:?)?s+([.,]0+)?", bare):
            return "<duration>"
        if is_date_format(bare):
            return "<clock>" if "h" in bare and not re.search("[dy]", bare) else "<date>"
        after_number = re.sub(r'^(?:"[^"]*"|\\.|[^0#G])*', "", code)
        label = "".join(quoted + escaped for quoted, escaped in re.findall(_LITERAL, after_number)).strip()
        return label if _is_unit(label) and not bare.rstrip().endswith(",") else ""  # a last comma shows thousands

    def _formatted(self, number: float, format: str) -> Value:
        if not format:
            return number
        if format == "<percent>":
            return Shown(float(f"{100 * number:.15g}"), "%")
        if format == "<duration>":
            return Shown(float(f"{_DAY * number:.14g}"), "s")
        if format == "<clock>" and 0 <= number < 1000:
            minutes, seconds = divmod(round(_DAY * number, 3), 60)
            return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        if format in ("<date>", "<clock>"):
            return from_excel(number, self._book.epoch) if 1 <= number < 2_900_000 else "#######"
        return Shown(number, format, is_label=True)


def _is_unit(text: str) -> bool:
    try:
        return bool(text and parse_unit(text))
    except SymerrError:
        return False
