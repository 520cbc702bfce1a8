"""The examples of groups, assays and counts, against SciPy."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit, minimize
from support import ROOT, pair

import symerr as se


def after(example):
    opened = se.Session(directory=ROOT / "examples")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", se.SymerrWarning)
        opened.run(f'run "{example}.symerr"')
    return opened


def test_two_treatments():
    rows = pd.read_csv(ROOT / "examples" / "puromycin.csv", comment="#")

    def rate(conc, gain, V, K):
        return np.where(rows.state == "treated", gain, 1) * V * conc / (K + conc)

    values, covariance = curve_fit(rate, rows.conc, rows.rate, (1, 200, 0.1), ftol=1e-14)
    assert pair(after("two-treatments")["gain"]) == pytest.approx((values[0], covariance[0, 0] ** 0.5), rel=1e-5)


def test_a_dose_response_assay():
    s = after("dose-response")

    def density(conc, EC_90, bottom, top, h):
        return bottom + (top - bottom) / (1 + (EC_90 / conc) ** h / 9)

    values, covariance = curve_fit(density, s["conc"].value, s["density"].value, (40, 0, 2, 1), ftol=1e-14)
    assert pair(s["EC_90"]) == pytest.approx((values[0], covariance[0, 0] ** 0.5), rel=1e-4)
    assert density(s["sample"].value, *values) == pytest.approx(0.9)


def test_a_counting_experiment():
    """The likelihood of all the counts, with and without the sample."""
    s = after("counting")

    def surprise(p):
        expected = p[1] * 2 ** (-s["t"].value / p[0]) + p[2]
        return -stats.poisson.logpmf(s["N"].value, expected).sum() - stats.poisson.logpmf(s["empty"].value, p[2]).sum()

    right = minimize(surprise, (150, 60, 3), method="Nelder-Mead")
    assert s["T_half"].value == pytest.approx(right.x[0], abs=0.01 * s["T_half"].u)
