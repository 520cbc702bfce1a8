"""What a named table or fit holds, as in bg.t and treated.Vm."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from symerr.errors import SymerrError, did_you_mean, listed
from symerr.inputs.given import as_quantity

if TYPE_CHECKING:  # regression loads with the first command
    from symerr.regression.fit import Fit
    from symerr.regression.grouped import Fits

Holder: TypeAlias = "Mapping[str, Any] | Fit | Fits"  # a table, or a fit

_FIGURES_OF_A_FIT = ("sigma", "n", "dof", "sse", "r2", "chi2", "deviance", "aic", "aicc", "bic")


def members_of(holder: Holder) -> Iterable[str]:
    """A table's columns, or a fit's parameters."""
    return holder if isinstance(holder, Mapping) else holder.params


def member(holder: Holder, name: str) -> Any:
    own, _, part = name.partition(".")
    known = list(members_of(holder))
    if part in known:
        found = holder[part] if isinstance(holder, Mapping) else holder.params[part]
        return found.named(name) if hasattr(found, "named") else found
    if (
        not isinstance(holder, Mapping)
        and part in _FIGURES_OF_A_FIT
        and (found := getattr(holder, part, None)) is not None
    ):
        return as_quantity(found).named(name)
    raise SymerrError(f"{own} has no {part}", hint=did_you_mean(part, known) or f"it holds {listed(known)}")
