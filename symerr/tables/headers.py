"""What a column's header says: its name, its unit, and whether it holds another column's uncertainty."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symerr.errors import SymerrError
from symerr.syntax.nodes import normalised
from symerr.tables.cells import SHARES
from symerr.tables.parts import Part, read_part
from symerr.units.kelvins import names_a_difference
from symerr.units.unit import PLAIN, Unit, parse_unit

_U_WORD = r"(?:u|err|error|unc|uncertainty|sigma|σ|sd|std|sem?)"
_U_OF = re.compile(rf"{_U_WORD}(?:\s*\((.+)\)|[_ ](.+))|(.+?)(?:[_ .-]{_U_WORD}|err)", re.IGNORECASE)
_COVERAGE = re.compile(r"[(\[,]?\s*\bk\s*=\s*([1-9][0-9]*(?:[.,][0-9]+)?)\s*[)\]]?")
_SIGMAS = re.compile(r"[(\[]\s*([1-9](?:[.,][0-9]+)?)[ -]?(?:σ|s|(?i:sigma|sd))\s*[)\]]")
_WIDTH = re.compile(r"[,;]?\s*(?:±|\+/?-)\s*([0-9]*[.,]?[0-9]+(?:[eE]-?[0-9]+)?)\s*([^\s()\[\]]*)")
_FULL_WIDTH = str.maketrans("（）［］", "()[]")
_U_OF_PREVIOUS = ("±", "+/-", "+-", "uncertainty", "unc")
_UNIT_IN_HEADER = re.compile(r"(.+?)\s*(?:\[(.*)\]|\((.*)\))|(.+?)\s+(?:/|in)\s+(.+)|(\w+)/(.+)|(.+) (%)")
_NO_UNIT = ("", "-", "1", "a.u.", "au", "arb", "arb.", "counts", "Sequence", "Index", "index", "#")
_RELATIVE = ("rel", "rel.", "relative")
_OF_READING = re.compile(r"(%|ppm) ?(?:of )?(?:reading|rdg|value|rel)\.?|rel\.? ?(%)")
_FUNCTION = re.compile(r"(?i)l(og(10|2)?|n|g)|exp|sqrt|sin|cos|tan")
_SHOUTED = re.compile(r"[A-Z_ ]{4,} (M[AJLNTVW]|[GS])")  # in CURRENT (MA), the M may be an m
_COVERAGE_COLUMN = re.compile(r"k|(?i:k[ -]factor|coverage factor( k)?)")
_CLOCK_FORMAT = re.compile(r"[hms]+(:[hms]+)+([.,][0s]+)?|h:min(:s)?|min:s(ec)?")
_TITLE = re.compile(r'^(?:\w+=)?"[^"]*"\s+(?=\w.* / )')  # as in: "Voltage" U / V
# After a bare slash only these are units, since V/I and dx/dt are ratios.
_AFTER_SLASH = re.compile(
    r"[kcmµμun]?(s|m|g|L|Hz|Pa|J|W|K|mol)|[kmµμun](V|A|N)|[kM]?eV|m?bar|°C|°|%|min"
    r"|[mkM]?([Ω\u2126]|[Oo]hm)|[pnµμum]F|[µμum][TH]|[MG](Hz|Pa)|deg|rad"
)
# Time (t) gives a symbol, and not tonnes. These are the single letters that can be units after each word.
_LETTERS = {"time": "shda", "period": "shda", "force": "N", "volume": "Ll", "charge": "Ce", "area": "b", "current": "A"}
_LETTERS |= dict.fromkeys(["length", "height", "distance", "depth", "diameter", "width", "thickness"], "mÅµ")
_LETTERS |= {"mass": "gtu", "capacitance": "F", "inductance": "H", "power": "W", "pressure": "", "acceleration": ""}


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
    width: tuple[float, Unit] | None = None  # an uncertainty for every row, as in x (mm) ± 0.5
    unknown_unit: str = ""
    doubt: str = ""  # why a column of uncertainties cannot be read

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
    if match[3] is not None and (_FUNCTION.fullmatch(match[1]) or text[:2] == "f("):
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
    width: str  # such as ±0.5mm


def header_parts(text: str) -> HeaderParts:
    spaced = _TITLE.sub("", " ".join(text.split()))
    spaced = _SIGMAS.sub(r"(k=\1)", spaced.translate(_FULL_WIDTH))
    coverage, spaced = _COVERAGE.search(spaced), _COVERAGE.sub("", spaced)
    if width := _WIDTH.search(spaced, 1):
        spaced = re.sub(r"\(\s*\)|\[\s*\]|/\s*$", "", spaced[: width.start()] + spaced[width.end() :])
    stem, unit = _name_and_unit(spaced.strip())
    k = f"(k={coverage[1].replace(',', '.')})" if coverage else ""
    return HeaderParts(stem, unit.strip(), k, f"±{width[1].replace(',', '.')} {width[2]}".strip() if width else "")


def _unit(text: str) -> Unit:
    if text in _NO_UNIT or text.lower() in _RELATIVE or _CLOCK_FORMAT.fullmatch(text):
        return PLAIN
    text = _OF_READING.sub(r"\1\2", text)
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
        for text, (stem, unit, *_) in parts.items()
        if (has_time and text.startswith(f"{stem}(t)"))
        or (unit in ("min", "max") and {(stem, "min"), (stem, "max")} <= given)
        or (len(unit) == 1 and any({(stem, a), (stem, b)} <= given for a, b in ("AB", "ab")))
    }


def _header(position: int, text: str, unit_text: str, names: Collection[str]) -> tuple[Header, str, str | None]:
    """With the text of its name, and any caution."""
    spaced = re.sub(r"^(u) \((\w+)\)", lambda m: f"u({m[2]})" if m[2] in names else m[0], " ".join(text.split()))
    if (worded := re.fullmatch(rf"(?i)({_U_WORD}) \(([^()=]+)\)(.*)", spaced)) and worded[2] not in names:
        spaced = f"{worded[1]} [{worded[2]}]{worded[3]}" if worded[1].lower() in _U_OF_PREVIOUS else spaced
    stem, own_unit, coverage, width = header_parts(spaced)
    size, _, width_unit = width[1:].partition(" ")
    is_stated, unit_text = bool(unit_text), bare_unit(unit_text) or own_unit or width_unit * (width_unit not in SHARES)
    header = Header(position, text, usable_name(stem) or f"col{position + 1}", k=float(coverage[3:-1] or 1))
    header.is_relative = unit_text.lower() in _RELATIVE
    is_temperature = re.match(r"[Δd]?(T\b|T_?\d|T_)|t\b|[θϑ]|(?i:.*temp|theta|bath|ambient)", stem)
    unit_text, width_unit = (
        re.sub("^o?([CF])$" if is_temperature else "^o([CF])$", r"deg\1", each) for each in (unit_text, width_unit)
    )
    header.width = (float(size), _unit(width_unit if width_unit != unit_text else "")) if width else None
    if (
        not is_stated
        and len(unit_text) == 1
        and unit_text.isalpha()
        and unit_text not in _LETTERS.get(stem.lower(), unit_text)
    ):
        return header, stem, f"{unit_text} is no unit of {stem.lower()}, so {header.name} was read as plain numbers."
    try:
        header.unit = _unit(unit_text if is_stated or not _SHOUTED.fullmatch(f"{stem} {unit_text}") else "?")
    except SymerrError:
        header.unknown_unit = unit_text
        return header, stem, f"{unit_text} is not a known unit, so {header.name} was read as plain numbers."
    if header.unit.offset and names_a_difference(header.name):
        header.unit = header.unit.as_difference()
    return header, stem, None


def read_headers(texts: Sequence[str], units: Sequence[str] = ()) -> tuple[list[Header], list[str]]:
    """The columns of values, and cautions about how they were read."""
    parts = list(map(read_part, texts))
    names, units = {text.partition(" ")[0] for text in texts}, [*units, *[""] * len(texts)]
    unitless = _bracketed_names(texts)
    units = [(unit != "-" and unit) or "-" * (text in unitless) for text, unit in zip(texts, units)]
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
    if owner is None or (stem == f"U_{owner.name}" and owner.u and owner.u.name == f"u_{owner.name}"):
        return None  # the second is an expanded uncertainty beside the standard one, as symerr writes them
    if re.fullmatch(rf".*\)\s*/\s*{re.escape(owner.name)}", header.text) and not (
        "/" in owner.text and header.unit == owner.unit
    ):
        if header.unit and header.unit.dimension == owner.unit.dimension:  # u(V)/V
            header.doubt = f"it could be in {header.unit}, or a share of {owner.name}"
        header.is_relative, header.unit, header.unknown_unit = True, PLAIN, ""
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


def _doubt(header: Header, stem: str, owner: Header, following: str) -> str:
    if header.unknown_unit not in ("", owner.unknown_unit):
        return f"{header.unknown_unit} is not a known unit"
    if stem.lower() in _U_OF_PREVIOUS and header.k == 1 and _COVERAGE_COLUMN.fullmatch(following):
        return f"it could be expanded by the factor in the column {following}"
    return ""


def _with_uncertainties(found: list[tuple[Header, str]], notes: list[str]) -> list[Header]:
    headers = [header for header, _ in reversed(found)]
    candidates = {header.name.casefold(): header for header in headers} | {header.name: header for header in headers}
    kept: list[Header] = []
    for (header, stem), following in zip(found, [*(stem for _, stem in found[1:]), ""]):
        owner = kept[-1] if kept and stem.lower() in _U_OF_PREVIOUS else _owner(header, stem, candidates, notes)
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
