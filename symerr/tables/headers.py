"""What a column's header says: its name, its unit, and whether it holds another column's uncertainty."""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field

from symerr.errors import SymerrError, listed
from symerr.syntax.nodes import normalised
from symerr.tables.cells import SHARES
from symerr.tables.header_text import (
    RELATIVE,
    U_WORD,
    bare_unit,
    header_parts,
    is_doubtful_unit,
    unit_in_header,
    with_degrees,
)
from symerr.tables.parts import Part, Variable, read_part
from symerr.units.kelvins import names_a_difference
from symerr.units.unit import PLAIN, Unit

_U_OF = re.compile(rf"{U_WORD}(?:\s*\((.+)\)|[_ ](.+))|(.+?)(?:[_ .-]{U_WORD}|err)", re.IGNORECASE)
_U_OF_PREVIOUS = ("±", "+/-", "+-", "uncertainty", "unc")
_EXPANDED = re.compile("U_|k_|dof_")  # the columns that symerr writes between a u and its parts
_COVERAGE_COLUMN = re.compile(r"k|(?i:k[ -]factor|coverage factor( k)?)")


@dataclass
class Header:
    """One column of values, with the positions of the columns that hold its uncertainty."""

    position: int
    text: str
    name: str
    unit: Unit = PLAIN
    u: "Header | None" = None
    k: float = 1.0  # of a column of expanded uncertainties
    is_relative: bool = False  # of a column of uncertainties
    parts: list[tuple[int, Part]] = field(default_factory=list)  # of its u, as symerr writes them, with positions
    strays: list[tuple[int, Part]] = field(default_factory=list)  # parts right after its u, under a name of no column
    width: tuple[float, Unit] | None = None  # an uncertainty for every row, as in x (mm) ± 0.5
    unknown_unit: str = ""
    doubt: str = ""  # why a column of uncertainties cannot be read
    cautions: list[str] = field(default_factory=list)  # how it may have been read against its writer's meaning

    @property
    def positions(self) -> list[int]:
        others = [self.u and self.u.position, *(position for position, _ in self.parts or self.strays)]
        return [self.position, *(position for position in others if isinstance(position, int))]


def distinct_headers(texts: Sequence[str]) -> list[str]:
    """For formats that need each column to have a name of its own."""
    first = {text: position for position, text in reversed(list(enumerate(texts)))}
    return [text if text and first[text] == at else f"{text or 'col'}{at + 1}" for at, text in enumerate(texts)]


def usable_name(text: str) -> str:
    name = "".join(char if f"_{char}".isidentifier() and char != "·" else " " for char in normalised(text))
    name = "_".join(name.split())
    return f"_{name}" if name[:1].isdigit() else f"{name}_" if name in ("pi", "π") else name


def _bracketed_names(texts: Sequence[str]) -> set[str]:
    """The headers whose brackets hold no unit: `V(t)` beside t, `Mass (A)` beside `Mass (B)`, and `d (min)`."""
    parts = {text: header_parts(text) for text in texts}
    given = {(each.stem, each.unit) for each in parts.values()}
    has_time = any(stem == "t" for stem, _ in given)
    return {
        text
        for text, (stem, unit, *_) in parts.items()
        if (has_time and text.startswith(f"{stem}(t)"))
        or (unit in ("min", "max") and {(stem, "min"), (stem, "max")} <= given)
        or (len(unit) == 1 and any({(stem, a), (stem, b)} <= given for a, b in ("AB", "ab")))
    }


def _header(position: int, text: str, given_unit: str, names: Collection[str]) -> tuple[Header, str]:
    """With the text of its name."""
    stem, own_unit, coverage, width = header_parts(_respelt(" ".join(text.split()), names))
    size, _, width_unit = width[1:].partition(" ")
    width_unit = with_degrees(width_unit, stem)
    unit = with_degrees(bare_unit(given_unit) or own_unit, stem) or width_unit * (width_unit not in SHARES)
    header = Header(position, text, usable_name(stem) or f"col{position + 1}", k=float(coverage[3:-1] or 1))
    header.is_relative = unit.lower() in RELATIVE
    header.width = (float(size), unit_in_header(width_unit if width_unit != unit else "")) if width else None
    cause = "may not mean a unit here" if not given_unit and is_doubtful_unit(unit, stem) else ""
    try:
        header.unit = PLAIN if cause else unit_in_header(unit)
    except SymerrError:
        cause = "is not a known unit"
    if cause:
        header.unknown_unit = unit
        header.cautions.append(f"{unit} {cause}, so {header.name} was read as plain numbers.")
    elif header.unit.offset and names_a_difference(header.name):
        header.unit = header.unit.as_difference()
    return header, stem


def _respelt(text: str, names: Collection[str]) -> str:
    """The brackets of u (x) hold the name of another column, and those of Uncertainty (mg) a unit."""
    text = re.sub(r"^(u) \((\w+)\)", lambda m: f"u({m[2]})" if m[2] in names else m[0], text)
    match = re.fullmatch(rf"(?i)(?!u\b)({U_WORD}) ?[(（]([^()=σ]+)[)）](.*)", text)
    if not match or match[2] in names:
        return text
    is_named_loosely = usable_name(match[2]).casefold() in {usable_name(name).casefold() for name in names}
    return text if is_named_loosely and match[1].lower() not in _U_OF_PREVIOUS else f"{match[1]} [{match[2]}]{match[3]}"


def _as_we_wrote_it(text: str, texts: Container[str]) -> str:
    """The unit of one of our results, or of its u, which is beyond doubt. Release 0.1.0 wrote ms⁻¹ for 1/msec."""
    result = text.removeprefix("u_")
    is_ours = text.endswith("]") and result in texts and f"u_{result}" in texts
    return header_parts(text).unit.replace("ms⁻", "msec⁻") if is_ours else ""


def read_headers(texts: Sequence[str], units: Sequence[str] = ()) -> tuple[list[Header], list[str]]:
    """The columns of values, and cautions about how they were read."""
    parts = list(map(read_part, texts))
    names, units = {text.partition(" ")[0] for text in texts}, [*units, *[""] * len(texts)]
    names |= {header_parts(text).stem for text in texts}
    unitless, distinct = _bracketed_names(texts), set(texts)
    units = [(unit != "-" and unit) or "-" * (text in unitless) for text, unit in zip(texts, units)]
    units = [unit or _as_we_wrote_it(text, distinct) for text, unit in zip(texts, units)]
    found = [
        _header(position, text, units[position], names) for position, text in enumerate(texts) if not parts[position]
    ]
    headers = _with_uncertainties(found)
    _make_distinct(headers)
    by_name = {header.name: header for header in headers}
    by_u, last = {header.u.position: header for header in headers if header.u}, None
    for position, part in enumerate(parts):
        if not part:
            last = by_u.get(position, last if _EXPANDED.match(texts[position]) else None)
        elif owner := by_name.get(part[0]):
            owner.parts.append((position, part[1]))
        elif last:
            last.strays.append((position, part[1]))
    return headers, cautions_of(headers)


def cautions_of(headers: Iterable[Header]) -> list[str]:
    return [caution for header in headers for each in (header, header.u) if each for caution in each.cautions]


def caution_of_renamed_inputs(headers: Sequence[Header], unread: Collection[str] = ()) -> None:
    """A result names the columns that it came from. If one is gone and a stranger is there, it may have a new name."""
    behind = {
        header.name: {part.name for _, part in header.parts if isinstance(part, Variable) and part.key is None}
        for header in headers
    }
    known = set[str]().union(*behind.values())
    strangers = [header for header in headers if (header.u or header.width) and not header.parts]
    strangers = [header for header in strangers if header.name not in known]
    for header in headers:
        gone = sorted(name for name in behind[header.name] if name.isidentifier() and name not in (*behind, *unread))
        if gone and (before := [each.name for each in strangers if each.position < header.position]):
            cause = f"{header.name} was computed from {listed(gone)}, which this table lacks"
            mend = f"If that is now called {listed(before).replace(' and ', ' or ')}, rename it in the @ headers too"
            header.cautions.append(f"{cause}. {mend}, or their correlation is lost.")


def _owner(header: Header, stem: str, candidates: dict[str, Header]) -> Header | None:
    """The column whose uncertainty this one holds."""
    if not (match := _U_OF.fullmatch(stem)):
        return None
    name = usable_name(next(filter(None, match.groups())))
    owner = candidates.get(name) or candidates.get(name.casefold())
    if owner is None or (stem == f"U_{owner.name}" and owner.u and owner.u.name == f"u_{owner.name}"):
        return None  # the second is an expanded uncertainty beside the standard one, as symerr writes them
    if owner.unknown_unit and header_parts(header.text).unit == owner.unknown_unit:
        header.unit = PLAIN  # whatever that unit is, they share it
    is_over_its_value = re.fullmatch(rf".*\)\s*/\s*{re.escape(owner.name)}", header.text)
    if is_over_its_value and not ("/" in owner.text and header.unit == owner.unit):
        if header.unit and header.unit.dimension == owner.unit.dimension:  # u(V)/V
            header.doubt = f"it could be in {header.unit}, or a share of {owner.name}"
        header.is_relative, header.unit, header.unknown_unit = True, PLAIN, ""
    differs_in_case_alone = str(header.unit).casefold() == str(owner.unit).casefold()
    if header.unit.dimension not in (PLAIN.dimension, owner.unit.dimension) and not differs_in_case_alone:
        cause = f"it is in {header.unit} and {owner.name} is not"  # u_x in m/s beside x in m is a velocity
        owner.cautions.append(f"{stem} is a column of its own, since {cause}.")
        return None
    if re.match(r"U[_( ]", stem) and header.k == 1 and (len(name) < 3 or not name.isupper()):
        cause = "a capital U may be a voltage or an expanded uncertainty"
        mend = f"a standard uncertainty is called u_{owner.name}"
        owner.cautions.append(f"{stem} is a column of its own, since {cause}; {mend}.")
        return None
    return owner


def _doubt(header: Header, stem: str, owner: Header, following: str) -> str:
    if header.unknown_unit not in ("", owner.unknown_unit):
        return f"{header.unknown_unit} is not a known unit"
    if stem.lower() in _U_OF_PREVIOUS and header.k == 1 and _COVERAGE_COLUMN.fullmatch(following):
        return f"it could be expanded by the factor in the column {following}"
    return ""


def _with_uncertainties(found: list[tuple[Header, str]]) -> list[Header]:
    headers = [header for header, _ in reversed(found)]
    candidates = {header.name.casefold(): header for header in headers} | {header.name: header for header in headers}
    kept: list[Header] = []
    for (header, stem), following in zip(found, [*(stem for _, stem in found[1:]), ""]):
        owner = kept[-1] if kept and stem.lower() in _U_OF_PREVIOUS else _owner(header, stem, candidates)
        if owner and owner.u:
            raise SymerrError(f"both {owner.u.text} and {header.text} give the uncertainty of {owner.name}")
        if owner:
            owner.u = header
            header.doubt = header.doubt or _doubt(header, stem, owner, following)
        else:
            kept.append(header)
            candidates[header.name] = header
    return kept


def _make_distinct(headers: list[Header]) -> None:
    taken: set[str] = set()
    given = {header.name for header in headers}
    for header in headers:
        base, count = header.name, 1
        while header.name in taken or (count > 1 and header.name in given):
            count += 1
            header.name = f"{base}_{count}"
        taken.add(header.name)
