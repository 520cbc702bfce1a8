"""A loaded column keeps its correlation with what is in memory, or the two refuse to meet."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support import close, refused

import symerr as se

X = np.array([1.0, 2, 3])
BLANKS = se.measured(np.linspace(1, 2, 8), 0.1)
LINE = se.fit("y = a + b*x", {"x": [1, 2, 3, 4.0], "y": [2, 4.1, 5.9, 8]}).params
LOST = "could not keep that correlation"


@pytest.fixture
def loaded(tmp_path):
    def through_a_file(text, **constants):
        se.table(pd.DataFrame({"x": X}), text, constants=constants).to_csv(tmp_path / "out.csv", index=False)
        return se.load(tmp_path / "out.csv")["y"]

    return through_a_file


@pytest.mark.parametrize(
    "made",
    [
        lambda: se.correlated([2, 3], cov=[[0.04, 0.01], [0.01, 0.09]])[1],
        lambda: se.readings([1, 2, 3.5]),
        lambda: se.readings([1, 2, 3.5], [2, 3, 3.1])[1],
        lambda: se.rectangular(2, 0.1),
        lambda: se.lognormal(2, 0.5),
        lambda: se.constant("G"),
    ],
)
@pytest.mark.parametrize("again", [lambda k: k, lambda k: se.loads(se.dumps({"k": k}))["k"]])
def test_single_inputs_are_the_same_after_a_table(loaded, made, again):
    k = made()
    found, expected = loaded("y = k*x", k=k) + again(k), k * X + k
    assert (found.u, found.dof) == (close(expected.u), close(expected.dof))
    assert se.monte_carlo((found - expected)[0], 1000).u < 1e-6 * k.u


@pytest.mark.parametrize("k", [BLANKS[1], BLANKS.mean(), LINE["b"]], ids=["row", "mean", "parameter"])
@pytest.mark.parametrize(
    "stored", [lambda y: y, lambda y: se.loads(se.dumps({"y": y}))["y"], lambda y: pickle.loads(pickle.dumps(y))]
)
def test_a_combination_of_rows_refuses_to_meet_them(loaded, k, stored):
    y = stored(loaded("y = k*x", k=k))
    assert y.mean().u == close(2 * k.u)
    assert LOST in refused(lambda: (y / k).u) and LOST in refused(lambda: (y[0] - k).u)
    assert LOST in refused(se.covariance, y, k) and LOST in refused(se.covariance, y, k * X, by_row=True)
    assert LOST in refused(se.monte_carlo, y[0] / k, 1000) and LOST in refused(se.monte_carlo, [y[0], k], 1000)


def test_two_tables_meet_only_where_their_correlation_is_known(loaded):
    first, second, both = BLANKS[:4].mean(), BLANKS[4:].mean(), BLANKS[3:].mean()
    y = loaded("y = x - c", c=first)
    assert (y - loaded("y = x - c", c=first)).u.max() < 1e-12
    assert (y - loaded("y = x - c", c=second)).u == close(np.full(3, (first - second).u))
    assert (y - loaded("y = c - d*x", c=first, d=both)).u == close((-2 * first + both * X).u)
    assert LOST in refused(lambda: (y - loaded("y = x - c", c=both)).u)
    line = loaded("y = a + b*x", **LINE) - loaded("y = b*x", b=LINE["b"])
    assert line.u == close(np.full(3, LINE["a"].u))


def test_a_later_step_with_the_same_constant_keeps_it():
    first = se.table(pd.DataFrame({"x": X}), "y = b*x", constants={"b": LINE["b"]})
    assert se.table(first, "z = y/b", constants={"b": LINE["b"]})["u_z"].max() < 1e-12


def test_a_frame_of_quantities_refuses_to_meet_what_was_made_of_it():
    first = se.table(pd.DataFrame({"x": BLANKS.to_pandas()}), "y = 2*x; w = 3*x")
    assert se.table(first, "z = y/w")["u_z"].max() < 1e-12
    assert LOST in refused(se.table, first, "z = y/x")
    assert LOST in refused(se.table, se.table(first, "v = x**2"), "z = v/y")


def test_a_shared_error_beyond_first_order_is_not_averaged_away(loaded):
    with pytest.warns(se.SymerrWarning, match="cannot keep"):
        y = loaded("y = x*(1 + k**2)", k=se.measured(0, 1))
    assert y.u == close(2**0.5 * X) and "did not keep" in refused(lambda: y.mean().u)


@pytest.mark.parametrize("u_k", [0.01, 0.3])
def test_so_is_a_small_share_of_that_kind(u_k):
    with pytest.warns(se.SymerrWarning, match="cannot keep"):
        first = se.table(pd.DataFrame({"x": [0.0, 5], "u_x": 1.0}), "y = x**2 + k**2", constants={"k": (0, u_k)})
    assert "did not keep" in refused(se.table, first, "m = mean(y)")


def through_a_table(path, text, x, u_x, **constants):
    se.table(pd.DataFrame({"x": x, "u_x": u_x}), text, constants=constants).to_csv(path / "out.csv", index=False)
    return se.load(path / "out.csv")


@pytest.mark.parametrize(
    ("formula", "k", "u_x"),
    [
        ("x + k**2", (0, 0.3), 1),
        ("x*cos(k)", (0, 0.1), 0.05),
        ("x + k**3", (0, 0.4), 1),
        ("(x - k)**2", (1.5, 1e-4), 0),
    ],
)
def test_curvature_that_only_a_mean_brings_out_is_refused_there(tmp_path, formula, k, u_x):
    x = np.linspace(1, 2, 400)
    y = through_a_table(tmp_path, f"y = {formula}", x, u_x, k=k)["y"]
    expected = se.formula(formula)(x=se.measured(x, u_x), k=k)
    assert expected.mean().method != "linear" and (2 * y).u == close(2 * expected.u)
    assert y[:3].mean().u == close(expected[:3].mean().u)
    assert LOST in refused(lambda: y.mean().u) and LOST in refused(se.monte_carlo, y.mean(), 1000)
    assert LOST in refused(lambda: se.loads(se.dumps({"y": y}))["y"].mean().u)
    assert LOST in refused(se.table, se.table(tmp_path / "out.csv", "z = -2*y"), "m = mean(z)")


@pytest.mark.parametrize(("rows", "is_kept"), [(150, True), (250, False)])
def test_a_mean_is_refused_from_where_that_curvature_could_double_its_u(tmp_path, rows, is_kept):
    mean = through_a_table(tmp_path, "y = x + k**2", np.zeros(rows), 1.0, k=(0, 0.3))["y"].mean()
    assert ((3 / rows) ** 0.5 > 2**0.5 * 0.3**2) == is_kept
    assert mean.u == close(rows**-0.5) if is_kept else LOST in refused(lambda: mean.u)


def test_the_slope_of_a_line_feels_the_sign_of_that_curvature(tmp_path):
    x = np.linspace(-2, 2, 400)
    y = through_a_table(tmp_path, "y = x*cos(k)", x, 0.05, k=(0, 0.1))["y"]
    assert y.mean().u == close(0.05 / 20) and LOST in refused(lambda: (x * y).sum().u)


def test_curvature_that_cancels_is_not_refused(tmp_path):
    k = se.measured(2, 0.02)
    table = through_a_table(tmp_path, "y = x/k; w = (x + 3)/k", [-1, 2, 3.0], 0.0, k=k)
    assert (table["y"] / table["y"][0]).u.max() < 1e-12 and (table["y"] / table["w"]).u.max() < 1e-12
    assert LOST in refused(lambda: (table["y"] * k).u)  # which is 0, but not for a straight line


@pytest.mark.parametrize(("u_k", "is_kept"), [(1e-4, True), (0.05, False)])
def test_a_u_from_draws_is_given_only_if_that_curvature_is_within_their_scatter(tmp_path, u_k, is_kept):
    y = through_a_table(tmp_path, "y = x*cos(k)", [1, 2.0], 0.01, k=(0, u_k))["y"]
    found = y[0] + se.measured(0, 0.2) ** 2
    assert found.u == close(np.hypot(0.01, 0.04 * 2**0.5), rel=0.01) if is_kept else LOST in refused(lambda: found.u)


def copula_draws(result):
    return se.monte_carlo(result, 40_000).interval()


@pytest.mark.parametrize("other", [se.measured(1, 0.3), se.trapezoidal(1, 0.5, 0.2), se.exponential(1)])
def test_correlated_constants_keep_their_shapes(tmp_path, other):
    a, b = se.correlated([se.rectangular(0, 1), other], corr=0.6)
    table = through_a_table(tmp_path, "y = x + a; w = x*b", X, 0.0, a=a, b=b)
    assert table["y"][0].interval() == close((0.05, 1.95), abs=0.02)
    assert se.covariance(table["y"][0], table["w"][0], a) == close(se.covariance(a, b, a))
    assert copula_draws(table["y"][0] + table["w"][0] - 1) == close(copula_draws(a + b), abs=0.06)
    assert se.monte_carlo(table["y"][0] - a, 1000).u < 1e-3


@pytest.mark.parametrize(
    "first",
    ["p = rectangular(x, 1); q = trapezoidal(x, 0.5, 0.2); corr(p, q) = 0.6", "p = 1*s; q = 1*t; corr(s, t) = 0.6"],
)
def test_correlated_columns_keep_their_shapes(tmp_path, first):
    frame = pd.DataFrame({"x": X, "s": ["1 +0.9 -0.2"] * 3, "t": ["2 +0.1 -0.4"] * 3})
    frame.to_csv(tmp_path / "in.csv", index=False)
    texts = first, "y = p + q", "z = y - q"
    for count, text in enumerate(texts):
        se.table(tmp_path / (f"{count - 1}.csv" if count else "in.csv"), text, tmp_path / f"{count}.csv")
    found, expected = se.load(tmp_path / "2.csv"), se.Session(files=True)
    expected.run(f'load "{(tmp_path / "in.csv").as_posix()}"; ' + "; ".join(texts))
    names = ["p", "q", "y", "z", "s", "t"]
    assert se.covariance(*map(found.get, names)) == close(se.covariance(*(expected[n] for n in names)), abs=1e-12)
    for name in names:
        assert found[name][1].interval() == close(expected[name][1].interval(), abs=0.03)


@pytest.mark.parametrize("rows", [4, 90])
def test_correlated_columns_have_their_dof_row_by_row(rows):
    def pair_of(value):
        return se.correlated([se.measured(value, 0.1, dof=4), se.measured(2 * value, 0.3, dof=4)], corr=0.6)

    x, y = pair_of(np.linspace(1, 2, rows))
    singles = np.stack([a + 2 * b for a, b in map(pair_of, x.value)])
    for z in (x + 2 * y, se.loads(se.dumps({"z": x + 2 * y}))["z"]):
        assert (z.dof, z.mean().dof) == (close(np.full(rows, 4)), close(4 * rows))
        for job in (np.cumsum, np.diff, lambda z: z - z.mean()):
            assert job(z).dof == close(job(singles).dof)
        sampled = se.monte_carlo(z.mean(), 20_000)
        expected = singles[0].u * np.random.default_rng(0).standard_t(4, (20_000, rows)).mean(axis=1)
        assert np.ptp(sampled.interval()) == close(np.ptp(np.quantile(expected, [0.025, 0.975])), rel=0.04)


def test_a_correlated_column_with_dof_beside_one_without():
    x, y = se.correlated([se.measured(X, 0.1, dof=4), se.measured(X, 0.3)], corr=0.6)
    a, b = se.correlated([se.measured(1, 0.1, dof=4), se.measured(1, 0.3)], corr=0.6)
    assert (x + y).dof == close(np.full(3, (a + b).dof)) and (x + y).sum().dof == close(3 * (a + b).dof)


def test_a_table_keeps_the_dof_of_correlated_columns(tmp_path):
    x, y = se.correlated([se.measured(X, 0.1, dof=4), se.measured(X, 0.3, dof=4)], corr=0.6)
    frame = se.table(pd.DataFrame({"x": x.to_pandas(), "y": y.to_pandas()}), "z = x + y")
    frame.drop(columns=["x", "y"]).to_csv(tmp_path / "out.csv", index=False)
    z = se.load(tmp_path / "out.csv")["z"]
    assert (z.dof, z.sum().dof) == (close(np.full(3, 4)), close(12))


def test_complex_columns_have_their_dof_row_by_row():
    def made(value):
        x, y = se.correlated([se.measured(value, 0.1, dof=4), se.measured(value, 0.3, dof=4)], corr=0.6)
        return (x + 1j * y) * (1 + 2j) + se.measured(value, 0.2, dof=7)

    assert made(X).dof == close(np.full(3, made(1.0).dof)) and made(X).sum().dof == close(3 * made(1.0).dof)


def test_a_summary_of_a_frame_of_quantities_refuses_to_meet_its_rows(tmp_path):
    frame = pd.DataFrame({"x": BLANKS.to_pandas(), "lot": list("aaaabbbb")})
    se.table(frame, "m = mean(x); s = sum(x)", by="lot").to_csv(tmp_path / "out.csv", index=False)
    table = se.load(tmp_path / "out.csv")
    assert table["m"].u == close([0.05] * 2) and (table["s"] - 4 * table["m"]).u.max() < 1e-9
    assert LOST in refused(lambda: (table["m"][0] - BLANKS[0]).u)


def test_two_results_beyond_first_order_in_one_row_refuse_to_meet():
    frame = pd.DataFrame({"t": [1, 0.0, 2], "u_t": 0.1, "s": [1, 0.0, 2], "u_s": 0.1})
    first = se.table(frame, "y = cos(t); z = 2*cos(t); v = cos(s); w = cos(t - 1)")
    assert "row 2" in refused(se.table, first, "r = z/y")
    assert se.table(first, "a = y + v")["u_a"][1] == close(np.hypot(first["u_y"][1], first["u_v"][1]))


@pytest.mark.parametrize("later", ["z = y - x**2", "z = y - v**2/4", "z = y*x"])
def test_a_stationary_row_cannot_meet_what_it_came_from(later):
    first = se.table(pd.DataFrame({"x": [0.0, 5], "u_x": [1, 0.1]}), "y = x**2; v = 2*x")
    with pytest.raises(se.SymerrError, match=LOST):
        se.table(first, later)
    assert list(se.table(first, "z = v - 2*x").u_z) == [0, 0]


def test_two_outputs_of_one_file_do_not_count_as_independent(tmp_path):
    def tabled(name, readings, definition):
        (tmp_path / "in.csv").write_text(f"T,u_T,R,u_R\n10,0.1,{readings[0]},0.2\n20,0.1,{readings[1]},0.2\n")
        se.table(tmp_path / "in.csv", definition, tmp_path / name)
        return se.load(tmp_path / name)

    other_run = tabled("c.csv", (5, 8), "a = R/T")["a"]
    first, b = tabled("a.csv", (5, 7), "a = R/T"), tabled("b.csv", (5, 7), "b = 2*R")["b"]
    a, reloaded = first["a"], se.loads(se.dumps({"a": first["a"]}))["a"]
    for pair in ((a, b), (reloaded, b), (a, se.load(tmp_path / "in.csv")["R"])):
        assert "very same readings" in refused(lambda pair=pair: (pair[0] / pair[1]).u)
    assert (a - other_run).u == close(np.hypot(a.u, other_run.u))
    assert (a * first["T"]).u == close([0.2, 0.2])


def test_a_loaded_result_cancels_against_its_own_formula(tmp_path):
    (tmp_path / "in.csv").write_text("a,u_a,b,u_b\n2,0.02,3,0.05\n4,0.1,1,0.1\n")
    se.table(tmp_path / "in.csv", "y = a*b", tmp_path / "out.csv")
    a, b, y = map(se.load(tmp_path / "out.csv").get, "aby")
    assert [*(y - a * b).u, (y / (a * b))[0].u, (y - a * b).mean().u] == close([0, 0, 0, 0], abs=1e-15)
    assert (y - a * b + se.measured(0, 1e-6)).u == close([1e-6, 1e-6])
    assert ((y - 3 * a) ** 2).u[0] == close(2**0.5 * 0.1**2, rel=1e-3)


@pytest.mark.parametrize("near_zero", [0, 0.001])
def test_but_not_against_another_that_only_has_its_slope_in_some_rows(tmp_path, near_zero):
    table = through_a_table(tmp_path, "y = sin(x)", [near_zero, 1.0], 0.1)
    gap = table["y"] - np.tan(table["x"]) - table["x"] ** 2
    assert LOST in refused(lambda: gap.u) and LOST in refused(lambda: gap[0].u)
    assert gap[1].u == close(0.1 * (2 + np.cos(1) ** -2 - np.cos(1)))


BENDS = ["3*max(k - 2.3, 0)", "3*max(-k - 2.3, 0) + x*k/1000", "0.2*tanh(k)**3", "30*max(k - 3.2, 0)"]


@pytest.mark.parametrize("bend", BENDS)
def test_a_shared_bend_is_seen_whichever_way_the_probes_go(tmp_path, bend):
    """By quadrature these have a u of 0.15, 0.15, 0.09 and 0.3, where first order gives the rows' mean 0.025."""
    frame = pd.DataFrame({"x": np.linspace(1, 2, 400), "u_x": 0.5})
    for _ in range(6):  # each k has a new key, which sets the probes' directions
        se.table(frame, f"k = 0 ± 1; y = x + {bend}").to_csv(tmp_path / "out.csv", index=False)
        assert LOST in refused(lambda: se.load(tmp_path / "out.csv")["y"].mean().u)


NET = se.table(
    pd.DataFrame({"gross": X, "u_gross": 0.3, "tare": 0.5, "u_tare": 0.4, "T": X, "u_T": 1}), "net = gross - tare"
)


def test_columns_that_are_read_one_by_one_keep_their_correlation(tmp_path):
    NET.to_csv(path := tmp_path / "out.csv", index=False)
    net, gross = (se.load(path, columns=["T", name])[name] for name in ("net", "gross"))
    assert (gross - net).u == close([0.4] * 3)


def test_a_renamed_input_is_noticed():
    with pytest.warns(se.SymerrWarning, match="net was computed from gross, .* now called G or T"):
        se.table(NET.rename(columns={"gross": "G", "u_gross": "u_G"}), "share = net/G")


def test_the_first_rows_of_a_file_refuse_to_meet_another_reading_of_them(tmp_path):
    NET.to_csv(path := tmp_path / "out.csv", index=False)
    first, whole = se.load(path, rows=2), se.load(path)
    assert (first["gross"] - first["net"]).u == close([0.4] * 2)
    assert (first["gross"] - whole["T"][:2]).u == close([1.09**0.5] * 2)
    for name in ("gross", "net"):
        assert LOST in refused(se.covariance, first[name].mean(), whole["gross"].mean())
