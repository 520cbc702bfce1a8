"""Where uncertainty comes from."""

import hashlib
import itertools
import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple, Protocol, Self

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.errors import SymerrError
from symerr.units.unit import PLAIN, Unit

_ALONE = np.ones(1)


def _restart_keys() -> None:
    """Each process counts from its own random start, so that keys never collide between processes."""
    global _keys
    _keys = itertools.count(int.from_bytes(os.urandom(15)) | 1 << 120)


_keys: "itertools.count[int]"
_restart_keys()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_keys)


def new_key() -> int:
    return next(_keys)


def key_for(*identity: bytes | str | float) -> int:
    """The same key in every process, for a source that is known by what it is."""
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:15]) | 1 << 120


@dataclass(unsafe_hash=True, slots=True)  # a frozen one is slower to make
class Group:
    """Sources that are correlated, row by row if they are arrays. Their correlation matrix is factor·factorᵀ.

    Each column of the factor is an independent variable. A source with no group is the first variable of its own key,
    so a group with that key can move with it.
    """

    factor: Array = field(compare=False)
    key: int = field(default_factory=new_key)


class Batches(NamedTuple):
    """The rows of an array that share an estimate of scatter, as those of one group do in a fit by groups."""

    labels: Index  # flat, counted from 0
    dof: Array  # for each label


class Extract(NamedTuple):
    """What a variable from a table stands for: a combination of some rows of an array, whose weights were not kept."""

    of: int  # the owner of that array
    first: int
    last: int
    beside: frozenset[int] = frozenset()  # the owners of other extracts, of which it is known to be independent


class Observed(Protocol):
    """The data whose errors a source is."""

    def refuse_overlap(self, others: Sequence[Self]) -> None: ...


class Source(int):
    """One input, scalar or array; the rows of an array are independent. Treat it as immutable.

    It is an int, its key, so that copies made by pickle or JSON are equal to it and hash as quickly as it does.
    """

    value: Numbers
    u: Numbers  # a float, or an array shaped like the value
    name: str | None = None
    unit: Unit = PLAIN
    distribution: str = "normal"  # with finite dof, Student's t scaled by u
    form: tuple[Numbers, ...] = ()  # the parameters of that shape, each a float or shaped like the value
    divisor: float | None = None  # the coverage factor, if it was stated by an expanded uncertainty
    power: float = 0.0  # of its value, that its u was stated to follow; 1 for a percentage
    evaluation: str = ""  # "A" or "B" (GUM 4.2, 4.3), where its dof and its shape do not tell
    description: str = ""
    is_bare: bool = False  # it is only the chance in an input, whose value, size and unit are applied elsewhere
    dof: float = math.inf
    pool: int | None = None  # a key shared by sources whose u rest on one estimate of scatter, and so share their dof
    row_pool: int | None = None  # the same for arrays that share one estimate in each row, and none across rows
    batches: Batches | None = None  # with these, a row pool has one estimate in each batch; `dof` is then the least
    extract: Extract | None = None
    observed: Observed | None = None
    group: Group | None = None
    member: int = 0  # its row in the group's factor
    column: str | None = None  # the name under which a table holds it
    links: Sequence[object] = ()  # to the variables of the uncertainties package that it came from

    @property
    def is_exact(self) -> bool:
        return type(self.u) is float and self.u == 0

    @property
    def owner(self) -> int:
        """A key that it shares with just those sources that it may be correlated with."""
        return self.group.key if self.group else self

    @property
    def estimate(self) -> int:
        """A key that it shares with just those sources whose u rest on the same estimate of scatter."""
        return self.pool or self.row_pool or self

    @property
    def loadings(self) -> Array:
        """Its row of its group's factor."""
        return self.group.factor[self.member] if self.group else _ALONE

    @property
    def size(self) -> int:
        return 1 if isinstance(self.value, float) else self.value.size

    def twin(self, key: int, **changes: object) -> "Source":
        """Another source, fully correlated with this one."""
        return self.replaced(key, group=self.group or Group(np.ones((1, 1)), int(self)), **changes)

    def replaced(self, key: int | None = None, **changes: object) -> "Source":
        """The same source, or with a `key` another one, with some attributes changed."""
        copy = Source(key or self)
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def __repr__(self) -> str:
        return f"Source({self.name!r}, {self.value!r}, {self.u!r})"


def require_known_correlations(sources: Collection[Source]) -> None:
    """Refuse sources that rest on the same data in a way that is not known.

    An extract may meet neither its own array, nor another extract of those rows that was made apart from it.
    """
    observed: dict[type, dict[int, Observed]] = {}
    for source in sources:
        if source.observed is not None:
            observed.setdefault(type(source.observed), {})[source.owner] = source.observed
    for first, *others in map(dict.values, observed.values()):
        if others:
            first.refuse_overlap(others)
    extracts = {s.owner: (s.name, s.extract) for s in sources if s.extract and s.extract.of != s.owner}
    if not extracts:
        return
    owners = {source.owner for source in sources}
    lost = [name for name, extract in extracts.values() if extract.of in owners]
    for (key, (name, a)), (other, (_, b)) in combinations(extracts.items(), 2):
        if a.of == b.of and a.first <= b.last and b.first <= a.last and key not in b.beside and other not in a.beside:
            lost.append(name)
    if lost:
        message = f"a table's column rests on the same rows as another of these inputs, through {lost[0] or 'a source'}"
        hint = "do this in a table step, with the same constants as before, or save the results with dumps"
        raise SymerrError(f"{message}, and the table could not keep that correlation", hint=hint)


def new_source(value: Numbers, u: Numbers, **attributes: object) -> Source:
    source = Source(next(_keys))
    attributes["value"], attributes["u"] = value, u
    source.__dict__ = attributes
    return source
