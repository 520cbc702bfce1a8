"""Files with no sure header that could be read in two ways. Each is refused, with the option that settles it."""

import re
import unicodedata
from collections.abc import Sequence

from symerr.errors import SymerrError, shorten
from symerr.tables.cells import ASYMMETRIC, has_number, is_missing
from symerr.tables.head import Head
from symerr.tables.records import WHITESPACE

_WITH_COMMA = r"[-+−]?(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_IN_THOUSANDS = r"[-+−]?(?:[1-9][0-9]{{0,2}}(?:{}[0-9]{{3}})+|[0-9]{{1,3}})(?:[{}][0-9]+)?"
_PAIR = r"[-+]?[0-9]+,[0-9]+"
_SPOILT_NUMBER = re.compile(
    r"(?i)([<>≤≥~≈]|about|approx\.?|ca\.) ?([-.]?[0-9].*|lo[dq])"
    r"|[-+]?[0-9ol]+([.,]+[0-9ol]+)+|ol|ovld|over(load|flow|range)?|n\.d\.|[-+]?inf"
)
_FAR = 10  # times the spread of a column


def has_decimal_commas(line: str) -> bool:
    """Whether each of its commas could be one, as in 1,5 ± 0,1 and 12:00 1,5."""
    words = re.split(r"[\s±()%]+", line)
    return all(re.fullmatch(_WITH_COMMA, word) for word in words if "," in word)


def refuse_doubtful_delimiter(lines: Sequence[str], first: int, delimiter: str, decimal: str | None) -> None:
    """`lines` are data from the index `first` on, and no names say how many cells they have."""
    data = [line.strip() for line in lines[first:] if re.search("[0-9]", line) and not line.startswith("#")]

    def are_all(pattern: str) -> bool:
        return all(re.fullmatch(pattern, line) for line in data)

    if not any(delimiter in line for line in data):
        return
    if delimiter == "," and are_all(_IN_THOUSANDS.format(",", ".")) and (decimal or not are_all(_WITH_COMMA)):
        other, option = "one number with its thousands set off", 'delimiter = "tab", decimal = "."'
    elif delimiter == "," and not decimal and all(map(has_decimal_commas, data)):
        other, option = "one number with a decimal comma", 'decimal = ","'
    elif delimiter == "," and not decimal and _are_pairs(data):
        other, option = "numbers with decimal commas", "the file another delimiter"
    elif delimiter == WHITESPACE and are_all(_IN_THOUSANDS.format(" ", ".,")):
        other, option = "one number with its thousands set off", 'delimiter = "tab"'
    elif delimiter == WHITESPACE and are_all(ASYMMETRIC):
        other, option = "a value with a different uncertainty on each side", 'delimiter = "tab"'
    else:
        return
    cells = "two cells" if data[0].count(delimiter) < 2 else "separate cells"
    message = f"line {first + 1}: {shorten(data[0])} could be {cells} or {other}"
    raise SymerrError(message, hint=f'for the first, give delimiter = "{delimiter}"; for the second, give {option}')


def _are_pairs(data: list[str]) -> bool:
    """As in 1,5, 2,5, or in 0,05,1,25, where only a fraction would start with a zero."""
    if all(re.fullmatch(rf"{_PAIR}(?:, {_PAIR})+", line) for line in data):
        return True
    if not all(re.fullmatch(rf"{_PAIR}(?:,{_PAIR})+", line) for line in data):
        return False
    padded = {at % 2 for line in data for at, cell in enumerate(line.split(",")) if re.match("0[0-9]", cell)}
    return padded == {1}


def refuse_doubtful_header(head: Head, header: int | None, first: int) -> None:
    """For the row that was taken for the header, or with none for the first row of data."""
    index = first if header is None else header
    if header is None:
        is_doubtful = _stands_apart(head, index)
    elif header == first:  # years, or pandas' positions
        is_doubtful = bool(head.rows[index][0]) and any(1900 <= each <= 2100 for each in _below(head, index, 1))
    else:
        is_doubtful = could_be_data(head, index)
    if is_doubtful:
        place, text = "line" if head.delimiter else "row", shorten(", ".join(filter(None, head.rows[index])))
        hint = f"if it holds names, give header = {index + 1}; if it holds data, give header = 0"
        raise SymerrError(f"{place} {index + 1}: {text} could be the header or the first row of data", hint=hint)


def could_be_data(head: Head, index: int) -> bool:
    """Of a row with gaps or words where the data have numbers, such as `a,NA`, `1,OVER` or `<0.1`."""
    if not (cells := [cell for at, cell in enumerate(head.rows[index]) if at in head.numeric]):
        return False
    words = [cell for cell in cells if cell and not has_number(cell)]
    if any(_SPOILT_NUMBER.fullmatch(word) or has_number(unicodedata.normalize("NFKC", word)) for word in words):
        return True
    has_fraction = any((_number(cell) or 0) % 1 for cell in cells)
    if has_fraction and (len(cells) == 2 or any(re.search("[0-9]", word) for word in words)):  # unlike t,0.5,1.0
        return True
    return (0 in head.numeric and has_number(cells[0])) or all(cell and is_missing(cell) for cell in cells)


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if re.fullmatch(r"[-+]?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?", cell) else None


def _below(head: Head, index: int, column: int) -> list[float]:
    cells = [cell for at in head.body if at > index for cell in head.rows[at][column : column + 1]]
    return [number for number in map(_number, cells) if number is not None]


def _stands_apart(head: Head, index: int) -> bool:
    """Whether whole numbers in rising order, such as wavelengths or years, are unlike all that is beneath them."""
    row = head.rows[index]
    given = {at: row[at] for at in sorted(head.numeric) if at < len(row) and row[at]}
    if len(given) < 2 or not all(re.fullmatch("[0-9]{1,9}", cell) for cell in given.values()):
        return False
    numbers, columns = list(map(int, given.values())), [_below(head, index, at) for at in given]
    if numbers != sorted(set(numbers)) or min(map(len, columns)) < 2:
        return False
    if numbers == list(range(len(numbers))):  # as pandas names columns
        return all(each % 1 for column in columns for each in column)
    return all(
        min(abs(number - each) for each in column) > _FAR * (max(column) - min(column)) > 0
        for number, column in zip(numbers, columns)
    )
