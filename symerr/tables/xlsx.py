"""An xlsx workbook's cells, each with what its own format says of it."""

import datetime
import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import fromstring

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.datetime import from_excel
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.constants import SHARED_STRINGS

from symerr.errors import SymerrError
from symerr.tables.sheet_xml import Sheet, SheetReader, text_of
from symerr.units.unit import parse_unit

_DAY = 86_400  # seconds
_LITERAL = r'"([^"]*)"|\\(.)|[_*].'


class Shown(NamedTuple):
    """A number that its format shows in a unit, such as a percentage or a duration."""

    number: float
    unit: str
    is_label: bool = False  # whether the unit is mere text in the format, which changes no number


Value = float | str | Shown | datetime.datetime


class Workbook:
    """openpyxl reads the list of sheets and the styles. Of a sheet, it would show formulas or results, not both."""

    def __init__(self, data: bytes) -> None:
        reader = ExcelReader(io.BytesIO(data), read_only=True, keep_links=False)
        with warnings.catch_warnings(action="ignore"):  # of features that it could not write back
            reader.read_manifest()
            reader.read_workbook()
            apply_stylesheet(reader.archive, reader.wb)
        self._archive, self._book = reader.archive, reader.wb
        found = [(sheet, link) for sheet, link in reader.parser.find_sheets() if link.Type.endswith("worksheet")]
        self._parts = {sheet.name: link.target for sheet, link in found}
        self.names = list(self._parts)
        self.hidden = [sheet.name for sheet, _ in found if sheet.state != "visible"]
        strings = reader.package.find(SHARED_STRINGS)
        self._strings = list(map(text_of, fromstring(self._archive.read(strings.PartName[1:])))) if strings else []
        # A program that cannot calculate writes 0 for each result, and asks the spreadsheet to do so on opening.
        main_part = self._archive.read(reader.parser.workbook_part_name)
        self._awaits_calculation = bool(re.search(rb"fullCalcOnLoad=.(1|true)", main_part))

    def sheet(self, name: str) -> Sheet[Value]:
        with self._archive.open(self._parts[name]) as source:
            return SheetReader(self._reader_of, self._awaits_calculation).read(source)

    def _reader_of(self, kind: str, style: str) -> Callable[[str], Value]:
        match kind:
            case "n":
                shown = self._format_of(style)
                return partial(self._formatted, shown) if shown else float
            case "s":
                return lambda text: self._strings[int(text)]
            case "b":
                return lambda text: "true" if text == "1" else "false"
        return str.strip

    def _format_of(self, style: str) -> str:
        """What a style makes of a number: "<date>", "<clock>", "<duration>", "<percent>", a unit, or nothing."""
        code = ReadOnlyCell(Worksheet(self._book), 1, 1, None, style_id=int(style)).number_format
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

    def _formatted(self, format: str, text: str) -> Value:
        number = float(text)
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
