"""The `@` columns beside a result's u, from which its correlations are restored. Their format is in docs/tables.md."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.graph.sources import Extract, Source
from symerr.sampling.shapes import SHAPES

SHAPES_KEPT = tuple(name for name in SHAPES if name != "normal")
_SHORT_KEY = 2**48  # the first release wrote keys below this, which stand for no source in memory
_PARAMETER = re.compile(r"u_(?P<of>[^@]+)@shape(?P<position>[1-9]):(?P<variable>.+)")
_KEY = "[0-9a-f]{31}"
_DOF = r"(?=[0.]*[1-9])[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]{2})?"
_LOADING = r"-?[0-9](?:\.[0-9]+)?(?:e-[0-9]+)?"
_HEADER = re.compile(
    r"u_(?P<of>[^@]+)@(?:(?P<whole>row|entangled|curved)|(?:row:(?P<column>[^~^#]+)|(?P<source>[^~^#]*))"
    rf"(?:\^(?P<shape>{'|'.join(SHAPES_KEPT)}))?"
    rf"(?:~(?P<dof>{_DOF})(?:/(?P<by_row>row:)?(?P<pool>{_KEY}|[0-9a-f]{{8}}))?)?"
    rf"(?(column)|#(?P<key>{_KEY}|[0-9a-f]{{12}})(?:\.(?P<member>[0-9]{{1,4}}))?)"
    rf"(?:#(?P<array>{_KEY}):(?P<first>[0-9]{{1,18}})-(?P<last>[0-9]{{1,18}}))?"
    rf"(?:#(?P<place>[0-9]{{1,4}})=(?P<loadings>{_LOADING}(?:\|{_LOADING})*))?)"
)


class Variable(NamedTuple):
    """A variable of unit variance: one that all rows share if it has a key, and else one in each row.

    It is independent of the others, unless it has loadings. Then it is a correlated input that is kept whole, since
    independent variables could not give it its shape, and its key or else its name is that of its group.
    """

    name: str
    key: int | None = None
    member: int = 0  # which column of a group's factor or, with loadings, which row
    dof: float = math.inf
    pool: int | None = None
    distribution: str = "normal"
    row_pool: int | None = None
    extract: Extract | None = None
    loadings: tuple[float, ...] = ()

    @staticmethod
    def of(source: Source, name: str, key: int | None = None, member: int = 0) -> "Variable":
        """The source itself, or one of the variables of its group."""
        distribution = source.distribution if source.loadings.size == 1 else "normal"
        extract = source.extract and source.extract._replace(beside=frozenset())
        return Variable(name, key, member, source.dof, source.pool, distribution, source.row_pool, extract)

    def __str__(self) -> str:
        shape = f"^{self.distribution}" * (self.distribution in SHAPES_KEPT)
        pool = f"/{self.pool:031x}" if self.pool else f"/row:{self.row_pool:031x}" if self.row_pool else ""
        dof = f"~{self.dof:.12g}{pool}" * (self.dof < math.inf)
        extract = "#{:031x}:{}-{}".format(*self.extract) if self.extract else ""
        whole = f"#{self.member}={'|'.join(map(repr, self.loadings))}" * bool(self.loadings)
        if self.key is None:
            return f"row:{self.name}{shape}{dof}{extract}{whole}"
        key = f"{self.key - 1:012x}" if self.key <= _SHORT_KEY else f"{self.key:031x}"
        return f"{self.name}{shape}{dof}#{key}" + f".{self.member}" * bool(self.member and not whole) + extract + whole

    @property
    def is_mark(self) -> bool:
        """Whether it is one of `marks_of`, and so no part of any u."""
        return self.extract is not None and self.name.startswith("rows.")

    def parameters(self) -> list["Parameter"]:
        label = (self.name if self.key is None else f"{self.key:x}") + f"#{self.member}" * bool(self.loadings)
        return [Parameter(label, at) for at in range(1, SHAPES[self.distribution].parameters + 1)]


class Parameter(NamedTuple):
    """One of the numbers that give a variable its shape, such as a trapezoid's top."""

    variable: str  # its name or, if it is shared, its key
    position: int

    def __str__(self) -> str:
        return f"shape{self.position}:{self.variable}"


PER_ROW, ENTANGLED, CURVED = "row", "entangled", "curved"
Part = Variable | Parameter | str  # or one of those three
Parts = dict[Part, Numbers]


def part_header(of: str, part: Part) -> str:
    return f"u_{of}@{part}"


def read_part(header: str) -> tuple[str, Part] | None:
    """The name of the result, and which part of its u this is; None for any other header."""
    if match := _PARAMETER.fullmatch(header):
        return match["of"], Parameter(match["variable"], int(match["position"]))
    if not (match := _HEADER.fullmatch(header)):
        return None
    key = match["key"] and int(match["key"], 16) + (len(match["key"]) == 12)
    pool = int(match["pool"] or "0", 16) or None
    pool, row_pool = (None, pool) if match["by_row"] else (pool, None)
    extract = Extract(int(match["array"], 16), int(match["first"]), int(match["last"])) if match["array"] else None
    stated = float(match["dof"] or "inf"), pool, match["shape"] or "normal", row_pool, extract
    name = match["column"] or match["source"]
    member = int(match["member"] or match["place"] or 0)
    loadings = tuple(map(float, match["loadings"].split("|"))) if match["loadings"] else ()
    return match["of"], match["whole"] or Variable(name, key or None, member, *stated, loadings)


def with_columns_renamed(header: str, names: Mapping[str, str]) -> str:
    """The header of a part, after its result and the column that it comes from have taken these new names."""
    if not read_part(header):
        return header
    of, _, part = header.removeprefix("u_").partition("@")
    part = re.sub(r"^(row:|shape[1-9]:)([^~^#]+)", lambda match: match[1] + names.get(match[2], match[2]), part)
    return part_header(names.get(of, of), part)


def add_up_to(parts: Mapping[Part, Array], u: Numbers) -> bool:
    """Whether these are the parts of this u."""
    variables = {part: column for part, column in parts.items() if PER_ROW not in parts or getattr(part, "key", None)}
    total = parts[ENTANGLED] if ENTANGLED in parts else np.hypot(u_from(variables), parts.get(PER_ROW, 0.0))
    return bool(np.any(u)) and np.allclose(total, u, rtol=1e-6, atol=0, equal_nan=True)


def u_from(parts: Mapping[Part, Numbers]) -> Numbers:
    """The u that the variables among these parts give."""
    weights: dict[Hashable, Numbers] = {}
    for part, weight in parts.items():
        if isinstance(part, Variable) and not part.loadings:
            weights[part] = weight
        elif isinstance(part, Variable):
            for column, loading in enumerate(part.loadings):
                independent = part.key or part.name, column
                weights[independent] = weights.get(independent, 0.0) + loading * weight
    total: Numbers = np.hypot.reduce(np.broadcast_arrays(0.0, *weights.values()))
    return total


def marks_of(sources: Iterable[Source]) -> dict[Part, Numbers]:
    """For a summary, whose rows are gone: parts of zero that name the arrays in memory on which it rests."""
    extracts = [source.extract._replace(beside=frozenset()) for source in sources if source.extract]
    return {Variable(f"rows.{extract.of % 2**32:x}", extract=extract): 0.0 for extract in extracts}
