"""Symbolic and numeric propagation of uncertainty."""

from importlib import import_module
from typing import TYPE_CHECKING

from symerr.algebra.other_names import our_name_for
from symerr.errors import SymerrError, SymerrWarning
from symerr.exchange.arrays import from_pandas
from symerr.exchange.with_uncertainties import from_uncertainties, to_uncertainties
from symerr.inputs.constructors import (
    arcsine,
    asymmetric,
    certificate,
    curvilinear,
    disk,
    exponential,
    lognormal,
    measured,
    rectangular,
    resolution,
    ring,
    trapezoidal,
    triangular,
)
from symerr.inputs.counting import counts, proportion
from symerr.inputs.groups import correlated, readings
from symerr.quantities.complex import ComplexQuantity, polar
from symerr.quantities.quantity import Quantity

if TYPE_CHECKING:
    from symerr.codegen.code import export
    from symerr.exchange.with_pint import from_pint, to_pint
    from symerr.exchange.wrapping import wrap
    from symerr.inputs.constants import constant
    from symerr.laboratory.anova import anova
    from symerr.laboratory.budget import budget
    from symerr.laboratory.conformity import conformity
    from symerr.laboratory.consensus import consensus
    from symerr.laboratory.region import region
    from symerr.laboratory.risk import risk
    from symerr.laboratory.sobol import sobol
    from symerr.propagation.check import check
    from symerr.propagation.covariance import correlation, covariance
    from symerr.propagation.formula import Formula, formula
    from symerr.propagation.monte_carlo import monte_carlo
    from symerr.propagation.second_order import second_order
    from symerr.propagation.solve import solve
    from symerr.propagation.validation import validate
    from symerr.propagation.weighting import weighted_mean
    from symerr.regression.fit import Fit
    from symerr.regression.fitting import fit
    from symerr.regression.grouped import Fits
    from symerr.regression.inference.comparison import compare
    from symerr.regression.inference.fieller import fieller
    from symerr.regression.inference.hypotheses import test
    from symerr.regression.inference.significance import pearson
    from symerr.reports.derive import derive
    from symerr.reports.plot import plot
    from symerr.reports.show import show
    from symerr.saved.reading import loads
    from symerr.saved.writing import dumps
    from symerr.session.session import Session, report
    from symerr.session.table import table
    from symerr.tables.load import Table, load

# Imported on first use, so that a program waits only for what it uses.
_HOMES = {
    "export": "codegen.code",
    "from_pint": "exchange.with_pint",
    "to_pint": "exchange.with_pint",
    "wrap": "exchange.wrapping",
    "constant": "inputs.constants",
    "anova": "laboratory.anova",
    "budget": "laboratory.budget",
    "conformity": "laboratory.conformity",
    "consensus": "laboratory.consensus",
    "region": "laboratory.region",
    "risk": "laboratory.risk",
    "sobol": "laboratory.sobol",
    "check": "propagation.check",
    "correlation": "propagation.covariance",
    "covariance": "propagation.covariance",
    "Formula": "propagation.formula",
    "formula": "propagation.formula",
    "monte_carlo": "propagation.monte_carlo",
    "second_order": "propagation.second_order",
    "solve": "propagation.solve",
    "validate": "propagation.validation",
    "weighted_mean": "propagation.weighting",
    "Fit": "regression.fit",
    "fit": "regression.fitting",
    "Fits": "regression.grouped",
    "compare": "regression.inference.comparison",
    "fieller": "regression.inference.fieller",
    "test": "regression.inference.hypotheses",
    "pearson": "regression.inference.significance",
    "derive": "reports.derive",
    "plot": "reports.plot",
    "show": "reports.show",
    "loads": "saved.reading",
    "dumps": "saved.writing",
    "Session": "session.session",
    "report": "session.session",
    "table": "session.table",
    "Table": "tables.load",
    "load": "tables.load",
}

__all__ = [
    "ComplexQuantity",
    "Fit",
    "Fits",
    "Formula",
    "Quantity",
    "Session",
    "SymerrError",
    "SymerrWarning",
    "Table",
    "anova",
    "arcsine",
    "asymmetric",
    "budget",
    "certificate",
    "check",
    "compare",
    "conformity",
    "consensus",
    "constant",
    "correlated",
    "correlation",
    "counts",
    "covariance",
    "curvilinear",
    "derive",
    "disk",
    "dumps",
    "exponential",
    "export",
    "fieller",
    "fit",
    "formula",
    "from_pandas",
    "from_pint",
    "from_uncertainties",
    "load",
    "loads",
    "lognormal",
    "measured",
    "monte_carlo",
    "pearson",
    "plot",
    "polar",
    "proportion",
    "readings",
    "rectangular",
    "region",
    "report",
    "resolution",
    "ring",
    "risk",
    "second_order",
    "show",
    "sobol",
    "solve",
    "table",
    "test",
    "to_pint",
    "to_uncertainties",
    "trapezoidal",
    "triangular",
    "validate",
    "weighted_mean",
    "wrap",
]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext symerr` adds the `%%symerr` cell."""
    from symerr.notebook import register

    register(shell)


if not TYPE_CHECKING:  # a type checker would take it to allow any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError("; ".join(filter(None, [f"symerr has no {name}", our_name_for(name)])))
        globals()[name] = getattr(import_module(f"symerr.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
