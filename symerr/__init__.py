"""Symbolic and numeric propagation of uncertainty."""

from symerr.errors import SymerrError, SymerrWarning
from symerr.propagation.budget import budget
from symerr.propagation.check import check
from symerr.propagation.formula import Formula, formula
from symerr.propagation.monte_carlo import monte_carlo
from symerr.propagation.second_order import second_order
from symerr.propagation.solve import solve
from symerr.quantities.constants import constant
from symerr.quantities.covariance import correlation, covariance, weighted_mean
from symerr.quantities.groups import correlated, readings
from symerr.quantities.inputs import arcsine, certificate, lognormal, measured, rectangular, resolution, triangular
from symerr.quantities.quantity import Quantity
from symerr.regression.fieller import fieller
from symerr.regression.fit import Fit, compare
from symerr.regression.fitting import fit
from symerr.regression.significance import pearson
from symerr.reports.derive import derive
from symerr.reports.plot import plot
from symerr.session.session import Session
from symerr.tables.load import Table, load

__all__ = [
    "Fit",
    "Formula",
    "Quantity",
    "Session",
    "SymerrError",
    "SymerrWarning",
    "Table",
    "arcsine",
    "budget",
    "certificate",
    "check",
    "compare",
    "constant",
    "correlated",
    "correlation",
    "covariance",
    "derive",
    "fieller",
    "fit",
    "formula",
    "load",
    "lognormal",
    "measured",
    "monte_carlo",
    "pearson",
    "plot",
    "readings",
    "rectangular",
    "resolution",
    "second_order",
    "solve",
    "triangular",
    "weighted_mean",
]
