"""`derive`, for whatever has a derivation."""

from collections.abc import Mapping
from typing import Any

from symerr.document.result import Document
from symerr.errors import SymerrError
from symerr.propagation.budget import Budget
from symerr.propagation.formula import Formula
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit


class Derivation(Document):
    """`render` gives it as text in a format, and `save` writes it to a file."""


def derive(subject: Any, *, short: bool = False, symbols: Mapping[str, str] | None = None) -> Derivation:
    """The derivation of a formula, a quantity, a fit or a budget. `symbols` gives LaTeX for some of its names."""
    from symerr.reports.derivation import Steps
    from symerr.reports.fits import fit_derivation
    from symerr.reports.outline import of_formula, of_quantity

    if isinstance(subject, str):
        subject = Formula(subject)
    if isinstance(subject, Formula) and not subject.inputs:
        subject = subject()
    match subject:
        case Formula():
            blocks = list(Steps(of_formula(subject), short).blocks())
        case Quantity():
            blocks = list(Steps(of_quantity(subject), short).blocks())
        case Fit():
            blocks = list(fit_derivation(subject, short))
        case Budget():
            blocks = [*Steps(of_quantity(subject.result), short).blocks(), *subject.blocks()]
        case _:
            raise SymerrError(f"derive takes a formula, a quantity, a fit or a budget, not {type(subject).__name__}")
    return Derivation(*blocks, symbols=dict(symbols or {}))
