"""What a column's header says: its name, its unit, and whether it holds another column's uncertainty."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symerr.errors import SymerrError
from symerr.syntax.nodes import normalised
from symerr.tables.parts import Part, read_part
from symerr.units.unit import PLAIN, Unit, parse_unit

_U_WORD = r"(?:u|err|error|unc|uncertainty|sigma|σ|sd|std|sem?)"
_U_OF = re.compile(rf"{_U_WORD}(?:\s*\((.+)\)|[_ ](.+))|(.+?)(?:[_ .-]{_U_WORD}|err)", re.IGNORECASE)
_COVERAGE = re.compile(r"[(\[,]?\s*\bk\s*=\s*([1-9][0-9]*(?:\.[0-9]+)?)\s*[)\]]?")
_FULL_WIDTH = str.maketrans("（）［］", "()[]")
_U_OF_PREVIOUS = ("±", "+/-", "+-", "uncertainty", "unc")
_UNIT_IN_HEADER = re.compile(r"(.+?)\s*(?:\[(.*)\]|\((.*)\))|(.+?)\s+(?:/|in)\s+(.+)|(\w+)/(.+)|(.+) (%)")
_NO_UNIT = ("", "-", "1", "a.u.", "au", "arb", "arb.", "counts", "Sequence", "Index", "index", "#")
_RELATIVE = ("rel", "rel.", "relative")
_CLOCK_FORMAT = re.compile(r"[hms]+(:[hms]+)+([.,][0s]+)?|h:min(:s)?|min:s(ec)?")
_TITLE = re.compile(r'^(?:\w+=)?"[^"]*"\s+(?=\w.* / )')  # as in: "Voltage" U / V
# After a bare slash only these are units, since V/I and dx/dt are ratios.
_AFTER_SLASH = re.compile(r"[kcmµμun]?(s|m|g|L|Hz|Pa|J|W|K|mol)|[kmµμun](V|A|N)|[kM]?eV|m?bar|°C|°|%|min")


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

    @property
    def positions(self) -> list[int]:
        others = [self.u and self.u.position, *(position for position, _ in self.parts)]
        return [self.position, *(position for position in others if isinstance(position, int))]


def distinct_headers(texts: Sequence[str]) -> list[str]:
    """For formats that need each column to have a name of its own."""
    first = {text: position for position, text in reversed(list(enumerate(texts)))}
    return [text if text and first[text] == at else f"{text or 'col'}{at + 1}" for at, text in enumerate(texts)]


def usable_name(text: str) -> str:
    name = "".join(char if f"_{char}".isidentifier() and char != "·" else " " for char in normalised(text))
    name = "_".join(name.split())
    return f"_{name}" if name[:1].isdigit() else f"{name}_" if name in ("pi", "π") else name


def _name_and_unit(text: str) -> tuple[str, str]:
    if re.fullmatch(rf"{_U_WORD}\s*\([^()]*\)", text, re.IGNORECASE) and not re.fullmatch(r"[uU] \(.*", text):
        return text, ""
    if inner := re.fullmatch(rf"({_U_WORD}\([^()]*\))\s*(?:/\s*)?(.+)", text, re.IGNORECASE):
        return inner[1], bare_unit(inner[2])
    match = _UNIT_IN_HEADER.fullmatch(text)
    if not match or (match[6] and not _AFTER_SLASH.fullmatch(match[7]) and text not in ("U/V", "V/V", "I/A", "F/N")):
        return text, ""
    if match[3] is not None and text[len(match[1])] == "(" and match[1].lower() in ("log", "ln", "exp", "sqrt", "f"):
        return text, ""
    name, unit = (part for part in match.groups() if part is not None)
    return name, unit


def bare_unit(text: str) -> str:
    """Without its brackets, or the word in `in mm`."""
    return text[1:-1].strip() if re.fullmatch(r"\[.*\]|\([^()]*\)", text) else re.sub(r"^in +(?!Hg|H2O)", "", text)


class HeaderParts(NamedTuple):
    stem: str
    unit: str
    coverage: str  # such as (k=2)


def header_parts(text: str) -> HeaderParts:
    spaced = _TITLE.sub("", " ".join(text.split()))
    coverage = _COVERAGE.search(spaced)
    stem, unit = _name_and_unit(_COVERAGE.sub("", spaced).translate(_FULL_WIDTH).strip())
    return HeaderParts(stem, unit.strip(), f"(k={coverage[1]})" if coverage else "")


def _unit(text: str) -> Unit:
    if text in _NO_UNIT or text.lower() in _RELATIVE or _CLOCK_FORMAT.fullmatch(text):
        return PLAIN
    return parse_unit(text if not re.match(r"1[^/]", text) else "?")


def require_unit(text: str) -> str:
    """For one that the user gives, which unlike a header's may not be unknown."""
    _unit(bare_unit(text))
    return bare_unit(text)


def _bracketed_names(texts: Sequence[str]) -> set[str]:
    """The headers whose brackets hold no unit: `V(t)` beside t, `Mass (A)` beside `Mass (B)`, and `d (min)`."""
    parts = {text: header_parts(text) for text in texts}
    given = {(each.stem, each.unit) for each in parts.values()}
    has_time = any(stem == "t" for stem, _ in given)
    return {
        text
        for text, (stem, unit, _) in parts.items()
        if (has_time and text.startswith(f"{stem}(t)"))
        or (unit in ("min", "max") and {(stem, "min"), (stem, "max")} <= given)
        or (len(unit) == 1 and unit.isupper() and {(stem, "A"), (stem, "B")} <= given)
    }


def _header(position: int, text: str, unit_text: str, names: Collection[str]) -> tuple[Header, str, str | None]:
    """With the text of its name, and any caution."""
    spaced = re.sub(r"^(u) \((\w+)\)", lambda m: f"u({m[2]})" if m[2] in names else m[0], " ".join(text.split()))
    stem, own_unit, coverage = header_parts(spaced)
    unit_text = bare_unit(unit_text) or own_unit
    header = Header(position, text, usable_name(stem) or f"col{position + 1}", k=float(coverage[3:-1] or 1))
    header.is_relative = unit_text.lower() in _RELATIVE
    if unit_text in ("C", "F") and re.match(r"T\b|T_?\d|T_|(?i:.*temp|theta)", stem):
        unit_text = f"deg{unit_text}"
    try:
        header.unit = _unit(unit_text)
    except SymerrError:
        return header, stem, f"{unit_text} is not a known unit, so {header.name} was read as plain numbers."
    return header, stem, None


def read_headers(texts: Sequence[str], units: Sequence[str] = ()) -> tuple[list[Header], list[str]]:
    """The columns of values, and cautions about how they were read."""
    parts = list(map(read_part, texts))
    names, units = {text.partition(" ")[0] for text in texts}, [*units, *[""] * len(texts)]
    unitless = _bracketed_names(texts)
    units = [unit or "-" * (text in unitless) for text, unit in zip(texts, units)]
    found = [
        _header(position, text, units[position], names) for position, text in enumerate(texts) if not parts[position]
    ]
    notes = [caution for _, _, caution in found if caution]
    headers = _with_uncertainties([(header, stem) for header, stem, _ in found], notes)
    _make_distinct(headers)
    by_name = {header.name: header for header in headers}
    for position, part in enumerate(parts):
        if part and (owner := by_name.get(part[0])):
            owner.parts.append((position, part[1]))
    return headers, notes


def _owner(header: Header, stem: str, candidates: dict[str, Header], notes: list[str]) -> Header | None:
    """The column whose uncertainty this one holds."""
    if not (match := _U_OF.fullmatch(stem)):
        return None
    name = usable_name(next(filter(None, match.groups())))
    owner = candidates.get(name) or candidates.get(name.casefold())
    if owner is None:
        return None
    differs_in_case_alone = str(header.unit).casefold() == str(owner.unit).casefold()
    if header.unit.dimension not in (PLAIN.dimension, owner.unit.dimension) and not differs_in_case_alone:
        cause = f"it is in {header.unit} and {owner.name} is not"  # u_x in m/s beside x in m is a velocity
        notes.append(f"{stem} is a column of its own, since {cause}.")
        return None
    if re.match(r"U[_( ]", stem) and header.k == 1 and (len(name) < 3 or not name.isupper()):
        cause = "a capital U may be a voltage or an expanded uncertainty"
        notes.append(f"{stem} is a column of its own, since {cause}; a standard uncertainty is called u_{owner.name}.")
        return None
    return owner


def _with_uncertainties(found: list[tuple[Header, str]], notes: list[str]) -> list[Header]:
    headers = [header for header, _ in reversed(found)]
    candidates = {header.name.casefold(): header for header in headers} | {header.name: header for header in headers}
    kept: list[Header] = []
    for header, stem in found:
        owner = kept[-1] if kept and stem.lower() in _U_OF_PREVIOUS else _owner(header, stem, candidates, notes)
        if owner and owner.u:
            raise SymerrError(f"both {owner.u.text} and {header.text} give the uncertainty of {owner.name}")
        if owner:
            owner.u = header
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
