"""Conditions, levels, joint equations and a fit for each group, against statsmodels and SciPy."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import curve_fit, least_squares

import symerr as se

DECAY = "y = A*exp(-k*t) + B"
seeds = pytest.mark.parametrize("seed", range(3))


def pairs(fit):
    return np.array([(each.value, each.u) for each in fit.estimates.values()])


def decays(seed, groups=6, shuffled=True):
    rng = np.random.default_rng(seed)
    parts = []
    for group in range(groups):
        t = np.linspace(0, 8, rng.integers(10, 20))
        y = rng.uniform(3, 30) * np.exp(-rng.uniform(0.4, 1.2) * t) + rng.uniform(1, 2)
        parts.append(pd.DataFrame({"t": t, "y": rng.normal(y, 0.05), "N": rng.poisson(20 * y), "g": f"s{group:02}"}))
    frame = pd.concat(parts, ignore_index=True)
    return frame.sample(frac=1, random_state=seed).reset_index(drop=True) if shuffled else frame


def by_scipy(rows):
    values, covariance = curve_fit(lambda t, A, k, B: A * np.exp(-k * t) + B, rows.t, rows.y, (10, 1, 1), ftol=1e-14)
    return np.transpose([values, np.sqrt(np.diag(covariance))])


# Conditions


@pytest.mark.parametrize("form", [lambda f: f, pl.from_pandas, lambda f: f.to_dict("list"), lambda f: dict(f.items())])
def test_where_chooses_rows_of_any_kind_of_data(form):
    frame = decays(0)
    found = se.fit(DECAY, form(frame), where='g == "s02" and t < 7')
    assert pairs(found) == pytest.approx(by_scipy(frame[(frame.g == "s02") & (frame.t < 7)]), rel=1e-5)
    assert found.where == 'g == "s02" and t < 7'


def test_fits_of_overlapping_rows_are_correlated():
    x = np.linspace(0, 1, 50)
    data = {"x": x, "y": np.random.default_rng(0).normal(x, 0.1)}
    whole, part = se.fit("y = a + b*x", data), se.fit("y = a + b*x", data, where="x > 0.1")
    gains = [np.linalg.pinv(np.vander(x, 2) * (x > least)[:, None])[0] for least in (-1, 0.1)]
    right = np.linalg.norm(gains[0] * whole.s - gains[1] * part.s)
    assert (whole.params["b"] - part.params["b"]).u == pytest.approx(right)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "t > 100"}, "no row has t > 100"),
        ({"where": 'g = "s01"'}, "compares with =="),
        ({"where": "t + 1"}, "a condition on columns"),
        ({"where": "tt > 1"}, "tt is not in the data"),
        ({"where": np.ones(3, bool)}, "where is text"),
        ({"by": "group"}, "group is not in the data"),
        ({"by": "g", "where": "t < 0.1"}, "no group could be fitted; in g s00, fitting"),
    ],
)
def test_bad_conditions(options, cause):
    with pytest.raises(se.SymerrError, match=cause):
        se.fit(DECAY, decays(0), **options)


@pytest.mark.parametrize("rows", [8, 200, 20_000])
@pytest.mark.parametrize("left", ["y", "log(y)", "counts(N)"])
@pytest.mark.parametrize("form", [lambda f: f, lambda f: dd.from_pandas(f, 3), lambda f: f.to_dict("list")])
def test_copies_that_were_filtered_elsewhere_cannot_be_combined(rows, left, form):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, rows)
    first, second = (
        pd.DataFrame({"x": x, "y": rng.normal(9 + x).round(1), "N": rng.poisson(50 + x)}) for _ in range(2)
    )

    def slope(frame):
        return se.fit(f"{left} = a + b*x", form(frame)).params["b"]

    early, late = slope(first[first.x < 0.8]), slope(first[first.x > 0.2])
    with pytest.raises(se.SymerrError, match="overlapping copies"):
        _ = (early - late).u
    for other in (slope(second), slope(first[first.x >= 0.6].assign(x=lambda f: f.x + 1))):
        assert (early - other).u == pytest.approx(np.hypot(early.u, other.u))


def test_a_slice_is_its_column():
    s = se.Session()
    s.run("x = [0, 1, 2, 3, 4]; y = [9, 2.1, 3.9, 6.1, 7.9]; fit y[1:] = a + b*x[1:]")
    slope, intercept = np.polyfit([1, 2, 3, 4], [2.1, 3.9, 6.1, 7.9], 1)
    assert s.run("predict(x = 2)")[0].value == pytest.approx(intercept + 2 * slope)
    assert s.run("calibrate([5])")[0].value == pytest.approx((5 - intercept) / slope)


# Levels


@seeds
def test_levels_against_statsmodels(seed):
    frame = decays(seed)
    found, right = se.fit("y = a[g] + b[g]*t + c*t**2", frame), smf.ols("y ~ 0 + g + g:t + I(t**2)", frame).fit()
    assert pairs(found) == pytest.approx(np.transpose([right.params, right.bse]))
    new = right.get_prediction(pd.DataFrame({"g": ["s01", "s04"], "t": [2.0, 3.0]}))
    predicted = found.predict(t=[2, 3], g=["s01", "s04"])
    assert [predicted.value, predicted.u] == pytest.approx(np.array([new.predicted_mean, new.se_mean]))
    reading = found.predict(t=1.5, g="s03").value
    assert se.fit("y = a[g] + b*t", frame).calibrate([reading], g="s03").u > 0


@seeds
def test_nonlinear_levels_need_no_start(seed):
    frame = decays(seed)
    found = se.fit("y = A[g]*exp(-k[g]*t) + B[g]", frame)
    right = np.array([by_scipy(rows)[:, 0] for _, rows in frame.groupby("g")])
    assert np.transpose([each.value for each in found.params.values()]) == pytest.approx(right, rel=1e-5)


def test_levels_keep_their_units_and_their_own_order():
    x = se.measured([1, 2, 3, 1, 2, 3, 4], unit="s")
    y = se.measured([2.1, 4, 6.1, 3, 6.1, 8.9, 5], unit="m")
    found = se.fit("y = v[run]*x", {"x": x, "y": y, "run": [10, 10, 10, 9, 9, 9, None]})
    assert (found.levels, found.params["v"].unit, found.left_out) == ({"v": [9, 10]}, "m/s", 1)
    assert found.params["v"].value == pytest.approx([41.9 / 14, 28.4 / 14])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("y = a[g] + b[g]*x", r"a\[lone\] and b\[lone\]"),
        ("y = a[g] + a*x", r"must always stand as a\[g\]"),
        ("y = a + b*g", "holds text"),
    ],
)
def test_bad_levels(model, cause):
    with pytest.raises(se.SymerrError, match=cause):
        se.fit(model, {"x": [1, 2, 3, 4, 2.0], "y": [1, 2, 3.1, 4, 5], "g": np.array(["all"] * 4 + ["lone"])})


@pytest.mark.parametrize(
    "labels",
    [
        ["01", "1"],
        [2**60, 2**60 + 1],
        [False, True],
        pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
        pd.to_datetime(["1999-12-01", "2020-01-02"]),
    ],
)
def test_labels_keep_their_own_type_and_order(labels):
    frame = pd.DataFrame({"x": [1.0, 2, 1, 2], "y": [3, 6.1, 2, 4.1], "g": pd.Series(labels).iloc[[1, 1, 0, 0]].values})
    for data in (frame, dict(frame.items())):
        found = se.fit("y = b[g]*x", data)
        assert (found.levels["b"], list(found.params["b"].value)) == (list(labels), pytest.approx([2.04, 3.04]))
    for data in (frame, dd.from_pandas(frame, 2)):
        assert se.fit("y = b*x", data, by="g").labels == list(labels)


def test_a_comparison_of_text_is_a_column_of_ones_and_zeros():
    frame = decays(0)
    found, right = se.fit('y = a + b*t + c*(g == "s01")', frame), smf.ols('y ~ t + I(1*(g == "s01"))', frame).fit()
    assert pairs(found) == pytest.approx(np.transpose([right.params, right.bse]))
    assert found.predict(t=1, g="s01").value == pytest.approx(right.params.sum())
    assert found.calibrate([right.params.iloc[:2].sum()], g="s00").value == pytest.approx(1)


@pytest.mark.parametrize("scale", [1e-170, 1e-130, 1e200])
def test_groups_of_any_size_of_number(scale):
    frame = decays(0)
    found, right = (se.fit("y = a + b*t", frame.assign(y=frame.y * each), by="g").params["b"] for each in (scale, 1))
    assert np.array([found.value, found.u]) / scale == pytest.approx(np.array([right.value, right.u]))


def test_levels_and_groups_at_the_prompt():
    s = se.Session()
    s.run("""x = [1, 2, 3, 1, 2, 3]; y = [2.1, 4, 6.1, 3, 6.1, 8.9]; g = ["p", "p", "p", "q", "q", "q"]
        m = fit y = b[g]*x start b["q"] = 1; each = fit y = b*x by g
        gap = m.b["q"] - m.b["p"]; apart = each.b["q"] - each.b["p"]; at2 = each.predict(x = 2)""")
    assert (s["gap"].value, s["apart"].value) == pytest.approx((13.5 / 14,) * 2)
    assert s["at2"].value == pytest.approx([56.8 / 14, 83.8 / 14])
    s.run("n = [1, 1, 1, 2, 2, 2]; fit y = k[n]*x")
    assert 'k["2"]' in str(s.run("fit y = k[n]*x where u(y) == 0")[0])
    assert s.run('k["2"]; fit y = b*x by g')[0].value == pytest.approx(41.9 / 14)
    with pytest.raises(se.SymerrError, match="one for each g"):
        s.run("diagnostics")


# Joint equations


@seeds
def test_joint_equations_against_scipy(seed):
    rng, w = np.random.default_rng(seed), np.geomspace(0.1, 10, 12)

    def both(A, w0):
        return np.concatenate([A / np.hypot(1, w / w0), -np.arctan(w / w0)])

    us = np.repeat([0.05, 0.01], 12)
    observed = rng.normal(both(4, 1.3), us)
    data = {"w": w, "G": se.measured(observed[:12], 0.05, unit="V"), "phi": se.measured(observed[12:], 0.01)}
    found = se.fit(["G = A/sqrt(1 + (w/w0)**2)", "phi = -atan(w/w0)"], data)
    right = least_squares(lambda p: (both(*p) - observed) / us, (4, 1), xtol=1e-14, ftol=1e-14)
    assert pairs(found) == pytest.approx(
        np.transpose([right.x, np.diag(np.linalg.inv(right.jac.T @ right.jac)) ** 0.5]), rel=1e-5
    )
    assert found.predict(w=1, of="phi").value == pytest.approx(-np.arctan(1 / right.x[1]))
    assert (found.params["A"].unit, found.equations[0].predict(w=1).unit) == ("V", "V")
    assert se.monte_carlo(found.params["w0"], 2000).u == pytest.approx(found.params["w0"].u, rel=0.06)


def test_each_equation_has_a_scatter_of_its_own():
    """So the result does not depend on the unit of one of them, and the rows may differ in number."""
    rng, x, t = np.random.default_rng(0), np.linspace(1, 5, 30), np.linspace(0, 2, 20)
    y, z = rng.normal(2 * x, 1), rng.normal(2 * t + 1, 0.05)
    fits = [se.fit(["y = k*x", f"z = {f}*(k*t + c)"], {"x": x, "y": y, "t": t, "z": f * z}) for f in (1, 1000)]
    assert pairs(fits[1]) == pytest.approx(pairs(fits[0]))
    assert [part.s for part in fits[0].equations] == pytest.approx([1, 0.05], rel=0.3)
    assert (2 * fits[0].params["k"]).u == pytest.approx(2 * fits[0].params["k"].u)


def test_equations_that_disagree_still_settle():
    x, y = np.tile(np.arange(1.0, 6), 2), np.array([2.1, 3.9, 6.2, 7.8, 10.1, 4.2, 4.9, 6.1, 6.8, 8.2])
    fit = se.fit(["y = b*x", "z = b*x**2"], {"x": x, "y": y, "z": x * y[::-1]})
    first, second = (part.s**-2 for part in fit.equations)
    right = (first * x @ y + second * x**3 @ y[::-1]) / (first * x @ x + second * x**2 @ x**2)
    assert fit.params["b"].value == pytest.approx(right)


# A fit for each group


@seeds
@pytest.mark.parametrize("start", [None, {"k": 1}, {"A": 10, "k": 1, "B": 1}])
def test_groups_against_scipy(seed, start):
    frame = decays(seed)
    fits = se.fit(DECAY, frame, by="g", start=start)
    right = np.array([by_scipy(rows) for _, rows in frame.groupby("g")])
    assert np.transpose([(each.value, each.u) for each in fits.params.values()], (2, 0, 1)) == pytest.approx(
        right, rel=1e-5
    )
    assert pairs(fits["s03"]) == pytest.approx(right[3], rel=1e-5)
    assert fits.params["k"].dof == pytest.approx(frame.groupby("g").size().to_numpy() - 3)


ROUTES = [
    ("y = A*exp(-k*t) + B", {}),
    ("y = a + b*t", {"weights": "1/(1 + t)"}),
    ("y = A*exp(-k*t) + B", {"weights": "1/fitted**2"}),
    ("y = A*exp(-k*t) + B", {"bounds": {"k": (0, 0.8)}}),
    ("y = A*exp(-k*t) + B", {"robust": True}),
    ("counts(N) = A*exp(-k*t) + B", {}),
    ("counts(N) = A*exp(-k*t) + B", {"rescale": True}),
    ("y ± 0.05 = A*exp(-k*t) + B", {}),
    ("y ± 2% = A*exp(-k*t) + B", {}),
    ("y ± 0.05 = A*exp(-k*(t ± 0.01)) + B", {}),
    ("y ± 0.05 = A*exp(-k*t) + B + drift*t", {}),
    ("log(y) = a + b*t**h", {}),
]


@pytest.mark.parametrize(("model", "options"), ROUTES)
def test_a_group_has_the_fit_of_its_rows(model, options):
    frame = dict(decays(5, 8).items()) | {"drift": se.measured(0, 0.1)}
    fits = se.fit(model, frame, by="g", **options)
    first, second, *_ = fits.params.values()
    ratios = first / second
    for group, label in enumerate(fits.labels):
        alone = se.fit(model, frame, where=f'g == "{label}"', **options)
        own = np.array([(each.value[group], each.u[group]) for each in fits.params.values()])
        assert own == pytest.approx(pairs(alone), rel=1e-4)
        one, two, *_ = alone.params.values()
        assert (ratios.u[group], ratios.dof[group]) == pytest.approx(((one / two).u, (one / two).dof), rel=1e-3)
        assert se.correlation(first[group], one)[0, 1] == pytest.approx(1, abs=1e-4)


def test_one_bad_group_spoils_no_other():
    frame = decays(1)
    frame.loc[frame.g == "s01", "y"] = np.nan
    frame.loc[frame.g == "s02", "t"] = 1.0
    frame = frame.drop(frame.index[frame.g == "s04"][2:])
    for model in (DECAY, "log(y) = log(A*exp(-k*t) + B)"):
        frame.loc[frame.index[frame.g == "s05"][0], "y"] *= -1 if "log" in model else 1
        fits = se.fit(model, frame, by="g")
        assert list(fits.failed) == ["s01", "s02", "s04", *["s05"] * ("log" in model)]
        assert np.isnan(fits.params["k"].value).tolist() == [label in fits.failed for label in fits.labels]
        assert (2 * fits.params["k"])[3].u == pytest.approx(2 * fits["s03"].params["k"].u, rel=1e-4)
        assert "s04 could not be fitted: fitting A, k and B needs" in str(fits)
    with pytest.raises(se.SymerrError, match="s04 could not be fitted"):
        fits["s04"]


@pytest.mark.parametrize("form", [dict, lambda data: dd.from_pandas(pd.DataFrame(data), 2)])
def test_a_count_that_cannot_be_spoils_only_its_own_rows(form):
    data = form({"N": [1, 2, 3, 4, -999, 2], "g": list("aabbcc")})
    assert se.fit("counts(N) = a", data, where='N >= 0 and g != "b"').params["a"].value == pytest.approx(5 / 3)
    fits = se.fit("counts(N) = a", data, by="g")
    assert fits.params["a"].value == pytest.approx([1.5, 3.5, np.nan], nan_ok=True) and "-999" in fits.failed["c"]


def test_groups_are_sampled_saved_and_pickled():
    fits = se.fit(DECAY, decays(2, 3), by="g", start={"k": 1})
    life, alone = 1 / fits.params["k"], 1 / fits["s01"].params["k"]
    assert se.monte_carlo(life[1], 4000).interval() == pytest.approx(
        se.monte_carlo(alone, 4000).interval(), abs=0.2 * alone.u
    )
    assert pickle.loads(pickle.dumps(fits))["s01"].n == fits.n[1]
    for copy in (se.loads(se.dumps({"life": life}))["life"], pickle.loads(pickle.dumps(life))):
        assert np.array([copy.u, copy.dof]) == pytest.approx(np.array([life.u, life.dof]))
        assert (copy - life).u == pytest.approx([0] * 3, abs=1e-12)


def test_every_group_takes_the_same_mirror_solution():
    rng, t = np.random.default_rng(0), np.tile(np.geomspace(0.1, 24, 14), 30)
    ka, ke = (np.repeat(rng.uniform(*ends, 30), 14) for ends in ((0.8, 3), (0.05, 0.3)))
    y = rng.normal(10 * ka / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t)), 0.1)
    fits = se.fit("y = ka/(V*(ka - ke))*(exp(-ke*t) - exp(-ka*t))", {"t": t, "y": y, "g": np.arange(420) // 14}, by="g")
    assert fits.params["ke"].value == pytest.approx(ke[::14], rel=0.15)


# Dask


@pytest.mark.parametrize(
    ("model", "options"), [ROUTES[at] for at in (0, 1, 2, 3, 5, 6, 7, 8)] + [("y = a + b*t", {"where": "t > 2"})]
)
def test_dask_gives_the_same_fit(model, options):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 8, 12_000)
    frame = pd.DataFrame({"t": t, "y": rng.normal(5 * np.exp(-t) + 1, 0.05), "N": rng.poisson(50 * np.exp(-t) + 2)})
    lazy, right = se.fit(model, dd.from_pandas(frame, 5), **options), se.fit(model, frame, **options)
    assert (pairs(lazy)[:, 0] - pairs(right)[:, 0]) / pairs(right)[:, 1] == pytest.approx(0, abs=1e-2)
    assert (*pairs(lazy)[:, 1], lazy.sse, lazy.r2, lazy.n) == pytest.approx(
        (*pairs(right)[:, 1], right.sse, right.r2, right.n), rel=1e-3
    )
    assert lazy.predict(t=3).u == pytest.approx(right.predict(t=3).u, rel=1e-3)
    assert "fit of" in str(lazy)


@pytest.mark.parametrize(("rows", "can_be_sampled"), [(4000, True), (12, False)])
def test_a_fit_on_dask_is_sampled_where_it_is_straight(rows, can_be_sampled):
    t = np.linspace(0, 4, rows)
    frame = pd.DataFrame({"t": t, "y": np.random.default_rng(0).normal(np.exp(-t) + 1, 0.1)})
    lazy, whole = (
        {m: se.fit(m, each).params for m in (DECAY, "y = A + k*t")} for each in (dd.from_pandas(frame, 3), frame)
    )
    for model in [DECAY] * can_be_sampled + ["y = A + k*t"]:
        found, right = (se.monte_carlo(each[model]["A"] / each[model]["k"], 3000) for each in (lazy, whole))
        assert found.interval(0.8) == pytest.approx(right.interval(0.8), abs=0.15 * right.quantity.u)
    with pytest.raises(se.SymerrError, match="cannot be sampled"):
        se.monte_carlo(lazy[DECAY]["k"] * (lazy["y = A + k*t"]["k"] if can_be_sampled else 2))


def test_groups_of_a_dask_frame():
    frame = decays(3, 9)
    frame = frame.drop(frame.index[frame.g == "s04"][2:])
    lazy, right = (se.fit(DECAY, each, by="g") for each in (dd.from_pandas(frame, 4), frame))
    assert (lazy.labels, list(lazy.failed)) == (right.labels, ["s04"])
    for found, wanted in ((lazy.params["k"], right.params["k"]), (lazy.predict(t=1), right.predict(t=1))):
        assert np.array([found.value, found.u]) == pytest.approx(
            np.array([wanted.value, wanted.u]), rel=1e-4, nan_ok=True
        )


def two_levels():
    frame = decays(0, groups=2)
    session = se.Session()
    for name in ("t", "y"):
        session[name] = frame[name].to_numpy()
    session.run(f"g = {frame.g.tolist()}")
    session.run('own = fit y = A[g]*exp(-k[g]*t) + B; r = own.k["s00"]/own.k["s01"]')
    return session, se.fit("y = A[g]*exp(-k[g]*t) + B", frame)


def test_a_budget_lists_the_parameters_of_levels():
    session, fit = two_levels()
    (a, b), (u_a, u_b) = fit.params["k"].value, fit.params["k"].u
    for ratio in (session["r"], fit.params["k"][0] / fit.params["k"][1]):
        found = sorted(row.contribution for row in se.budget(ratio).rows if row.contribution)
        assert found == pytest.approx(sorted([u_a / b, a * u_b / b**2]))


def test_a_profile_finds_the_fit_behind_a_name():
    session, fit = two_levels()
    found = session.run("later = fit y = A*exp(-k*t) + B; profile r")[-1]
    assert found["r"] == pytest.approx(fit.profile(fit.params["k"][0] / fit.params["k"][1]))


def test_a_comma_may_stand_before_a_clause():
    session, _ = two_levels()
    plain, with_commas = (session.run(f"each = fit {DECAY}{c} where t > 1{c} by g")[-1] for c in ("", ","))
    assert with_commas.params["k"].value == pytest.approx(plain.params["k"].value)
    with pytest.raises(se.SymerrError, match="by is not an equation"):
        session.run(f"fit {DECAY}, by = g")
