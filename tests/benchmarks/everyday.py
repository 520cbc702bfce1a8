"""The smaller public functions, each beside the peers that have it."""

import pickle
import warnings

import GTC
import gvar
import numpy as np
import pint
import scipy.stats
import statsmodels.api as sm
import uncertainties as un
from scipy.optimize import curve_fit
from uncertainties import umath, unumpy

import symerr as se

from .timing import agree, best, duration, times

COVARIANCE = np.array([[0.04, 0.01, 0.0], [0.01, 0.09, 0.02], [0.0, 0.02, 0.16]])


def _table(title, cases):
    """A case is (name, ours, {peer: theirs}). Calls that give numbers must agree."""
    print(f"\n### {title}\n\n| case | symerr | peers |\n| --- | --- | --- |")
    for case, ours, peers in cases:
        seconds, cells = best(ours, 3), []
        for peer, theirs in peers.items():
            if isinstance(expected := theirs(), float | np.ndarray):
                agree(ours(), expected, rtol=1e-3)
            taken = best(theirs, 3)
            cells.append(f"{peer} {duration(taken)} ({times(taken / seconds)})")
        print(f"| {case} | {duration(seconds)} | {', '.join(cells)} |", flush=True)


def _scalars():
    a, b, c = se.measured(2.0, 0.1), se.measured(3.0, 0.2, dof=5), se.measured(4.0, 0.3)
    ua, ub, uc = un.ufloat(2, 0.1), un.ufloat(3, 0.2), un.ufloat(4, 0.3)
    ga, gb, gc = gvar.gvar(2, 0.1), gvar.gvar(3, 0.2), gvar.gvar(4, 0.3)
    ta, tb, tc = GTC.ureal(2, 0.1), GTC.ureal(3, 0.2, 5), GTC.ureal(4, 0.3)
    yield (
        "measured",
        lambda: se.measured(2, 0.1).u,
        {"uncertainties": lambda: un.ufloat(2, 0.1).s, "gvar": lambda: gvar.gvar(2, 0.1).sdev},
    )
    yield (
        "measured, from text",
        lambda: se.measured("9.81(5)").u,
        {"uncertainties": lambda: un.ufloat_fromstr("9.81(5)").s, "gvar": lambda: gvar.gvar("9.81(5)").sdev},
    )
    yield "str", lambda: str(a), {"uncertainties": lambda: str(ua), "gvar": lambda: str(ga)}
    yield (
        "sin(a)**2",
        lambda: (np.sin(a) ** 2).u,
        {"uncertainties": lambda: (umath.sin(ua) ** 2).s, "gvar": lambda: (np.sin(ga) ** 2).sdev},
    )
    yield (
        "correlated",
        lambda: se.correlated([1, 2, 3], cov=COVARIANCE)[1].u,
        {
            "uncertainties": lambda: un.correlated_values([1, 2, 3], COVARIANCE)[1].s,
            "gvar": lambda: gvar.gvar([1, 2, 3], COVARIANCE)[1].sdev,
        },
    )
    yield (
        "covariance",
        lambda: se.covariance(a * b, b * c),
        {
            "uncertainties": lambda: np.array(un.covariance_matrix([ua * ub, ub * uc])),
            "gvar": lambda: gvar.evalcov([ga * gb, gb * gc]),
        },
    )
    series = [5.1, 4.8, 5.3, 5.0, 4.9, 5.2]
    yield "readings", lambda: se.readings(series).u, {"GTC": lambda: GTC.type_a.estimate(series).u}
    long_series = np.random.default_rng(0).normal(size=1000).tolist()
    yield "readings, 1,000", lambda: se.readings(long_series).u, {"GTC": lambda: GTC.type_a.estimate(long_series).u}
    yield "dof", lambda: (a * b / c).dof, {"GTC": lambda: (ta * tb / tc).df}
    yield (
        "coverage_factor",
        lambda: b.coverage_factor(),
        {"GTC": lambda: float(GTC.reporting.k_factor(tb.df))},
    )
    yield (
        "budget",
        lambda: max(row.contribution for row in se.budget(a * b / c).rows),
        {"GTC": lambda: GTC.reporting.budget(ta * tb / tc)[0].u},
    )

    def archived():
        archive = GTC.persistence.Archive()
        archive.add(y=GTC.result(ta * tb / tc))
        return GTC.persistence.loads_json(GTC.persistence.dumps_json(archive))["y"].u

    yield "dumps and loads", lambda: se.loads(se.dumps({"y": a * b / c}))["y"].u, {"GTC": archived}
    yield (
        "pickle",
        lambda: pickle.loads(pickle.dumps(a * b / c)).u,
        {"uncertainties": lambda: pickle.loads(pickle.dumps(ua * ub / uc)).s},
    )
    units = pint.UnitRegistry()
    length, time = se.measured(2, 0.1, unit="km"), se.measured(3, 0.2, unit="min")
    their_length, their_time = units.Quantity(ua, "km"), units.Quantity(ub, "min")
    yield (
        "a quotient, converted",
        lambda: (length / time).to("m/s").u,
        {"pint with uncertainties": lambda: (their_length / their_time).to("m/s").m.s},
    )


def _columns(rows):
    values, us = np.linspace(1, 2, rows), np.full(rows, 0.01)
    ours = se.measured(values, us), se.measured(2.0, 0.1)
    peers = {
        "uncertainties": (unumpy.uarray(values, us), un.ufloat(2, 0.1), unumpy.std_devs),
        "gvar": (gvar.gvar(values, us), gvar.gvar(2, 0.1), gvar.sdev),
    }
    jobs = {"k*x/(k + x)": lambda x, k: k * x / (k + x), "mean(k*x)": lambda x, k: (k * x).mean()}
    jobs["cumsum(x)"] = lambda x, k: np.cumsum(x)
    jobs["diff(x)"] = lambda x, k: np.diff(x)
    jobs["sum(x), row by row"] = lambda x, k: sum(x)
    for case, job in jobs.items():
        theirs = {peer: lambda job=job, x=x, k=k, u=u: np.array(u(job(x, k))) for peer, (x, k, u) in peers.items()}
        yield f"{case}, {rows:,} rows", lambda job=job: job(*ours).u, theirs


def _fits(rows):
    generator = np.random.default_rng(5)
    x, us = np.linspace(1, 10, rows), generator.uniform(0.05, 0.15, rows)
    y, design = 1 + 2 * x + generator.normal(0, us), np.column_stack([np.ones(rows), x])
    fit, theirs = se.fit("y = a + b*x", {"x": x, "y": y}), sm.OLS(y, design).fit()
    cases = {
        "weighted fit": (
            lambda: se.fit("y = a + b*x", {"x": x, "y": (y, us)}, rescale=True).params["b"].u,
            {"statsmodels": lambda: sm.WLS(y, np.column_stack([np.ones(rows), x]), us**-2).fit().bse[1]},
        ),
        "predict": (
            lambda: fit.predict(x=x).u,
            {"statsmodels": lambda: theirs.get_prediction(np.column_stack([np.ones(rows), x])).se_mean},
        ),
        "test": (lambda: fit.test("b", 2).p, {"statsmodels": lambda: float(theirs.t_test(([0, 1], 2)).pvalue)}),
        "rows": (lambda: fit.rows().cooks_distance, {"statsmodels": lambda: theirs.get_influence().cooks_distance[0]}),
        "summary": (lambda: str(fit), {"statsmodels": lambda: str(theirs.summary())}),
        "pearson": (lambda: se.pearson(x, y).r, {"SciPy": lambda: scipy.stats.pearsonr(x, y).statistic}),
    }

    def decay(x, A, k):
        return A * np.exp(-k * x)

    counts = decay(x, 5, 0.3) + generator.normal(0, 0.05, rows)
    for case, start in (("nonlinear fit", [4, 0.4]), ("nonlinear fit, no start", None)):
        named = start and dict(zip("Ak", start))
        cases[case] = (
            lambda named=named: se.fit("y = A*exp(-k*x)", {"x": x, "y": counts}, start=named).params["k"].u,
            {"curve_fit": lambda start=start: curve_fit(decay, x, counts, start)[1][1, 1] ** 0.5},
        )

    def orthogonal():
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            from scipy import odr

        return odr.ODR(odr.RealData(x, y, 0.02, us), odr.unilinear, [1, 1]).run().cov_beta[0, 0] ** 0.5

    cases["errors in variables"] = (
        lambda: se.fit("y = a + b*x", {"x": (x, 0.02), "y": (y, us)}).params["b"].u,
        {"scipy.odr": orthogonal},
    )
    return [(f"{case}, {rows:,} rows", *calls) for case, calls in cases.items()]


def everyday():
    _table("Single quantities", _scalars())
    _table("Columns", [*_columns(10), *_columns(1000)])


def inference():
    _table("Fits and their inference", [*_fits(20), *_fits(100_000)])


SECTIONS = [everyday, inference]
