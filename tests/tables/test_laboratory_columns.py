"""U, k and dof beside each result, and distributions that last from one table to the next."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import close, last, refused

import symerr as se

MODEL = "RHO = x + measured(0, 0.1, dof = 4)"


def test_expanded_uncertainties():
    frame = pd.DataFrame({"x": [1.0, 2.0], "u_x": [0.0, 0.1]})
    found = se.table(frame, f"{MODEL}; z = 2*x", expanded=True)
    assert list(found["dof_RHO"]) == close([4, 16]) and found["dof_z"].isna().all()
    assert list(found["k_RHO"]) == close(stats.t.ppf(0.975, [4, 16]))
    assert list(found["U_RHO"]) == close(list(found["k_RHO"] * found["u_RHO"]))
    assert list(se.table(frame, MODEL, p=0.99)["k_RHO"]) == close(stats.t.ppf(0.995, [4, 16]))
    assert list(se.table(frame, MODEL, k=2)["U_RHO"]) == close([0.2, 0.2 * 2**0.5])
    assert "either p or k" in refused(se.table, frame, MODEL, p=0.9, k=2)


def test_a_table_with_them_opens_as_one_without(tmp_path):
    (tmp_path / "in.csv").write_text("x (V),u_x (V)\n1,0.1\n2,0.1\n")
    se.table(tmp_path / "in.csv", "y = 2*x; RHO = 3*x", tmp_path / "out.csv", k=2)
    with warnings.catch_warnings(action="error"):
        found = se.load(tmp_path / "out.csv")
    assert found["y"].u == close([0.2, 0.2]) and found["U_RHO"].value == close([0.6, 0.6])


def test_readings_in_groups():
    frame = pd.DataFrame({"g": list("aaabb"), "x": [1.0, 2, 3, 10, 14]})
    found = se.table(frame, "m = readings(x)", by="g", expanded=True)
    assert found[["m", "u_m", "dof_m"]].to_numpy().T.ravel() == close([2, 12, 3**-0.5, 2, 2, 1])
    assert list(se.table(frame, 'm = readings(x, s = "pooled")', by="g", k=2)["dof_m"]) == close([3, 3])
    with pytest.warns(se.SymerrWarning, match="cannot keep"):
        assert list(se.table(frame, "m = readings(x, by = g)")["m"]) == [2, 2, 2, 12, 12]


def twice_tabled(tmp_path, text, definitions):
    (tmp_path / "in.csv").write_text(text)
    se.table(tmp_path / "in.csv", definitions, tmp_path / "once.csv")
    se.table(tmp_path / "once.csv", "z = 2*y", tmp_path / "twice.csv")
    return se.load(tmp_path / "twice.csv")


def quantiles(x):
    return np.quantile(se.monte_carlo(x, 100_000).samples, [0.025, 0.3, 0.975])


@pytest.mark.parametrize(
    "given",
    [
        "x + trapezoidal(0, 3, 1)",
        "x + lognormal(1, 1)",
        "x + re(ring(1)*(1 + 2j))",
        "curvilinear(x, 3, x/2)",
        "asymmetric(x, 3*x, 1)",
        "exponential(x)",
        "counts(x)",
        "proportion(x, 5)",
    ],
)
def test_a_distribution_is_kept(tmp_path, given):
    found, right = twice_tabled(tmp_path, "x\n1\n\n2\n", f"y = {given}")["z"], last(f"x = 2; 2*({given})")
    assert quantiles(found[-1]) == close(quantiles(right), abs=0.08 * right.u)


def test_asymmetric_cells(tmp_path):
    found = twice_tabled(tmp_path, "t;x (mm)\n1;5 +0,2 -0,1\n2;7 ± 1\n3;\n4;0,9 -0,3 +0,1 cm\n5;10 +2% -1%\n", "y = x")
    for name, scale in (("x", 1), ("z", 2)):
        ends = [se.monte_carlo(found[name][row] / scale, 100_000).interval(0.6827) for row in (0, 1, 3, 4)]
        assert np.ravel(ends) == close([4.9, 5.2, 6, 8, 6, 10, 9.9, 10.2], rel=0.01)
    assert se.monte_carlo(found["z"][3] - 2 * found["x"][3], 1000).u < 1e-3


@pytest.mark.parametrize(("shape", "median"), [("ring", 1), ("disk", 0.5**0.5)])
def test_the_parts_of_a_column_of_unknown_phase_are_drawn_together(tmp_path, shape, median):
    (tmp_path / "in.csv").write_text("r\n1\n\n2\n")
    twice = f"both(z) = re(z) + im(z); y = both({shape}(r)); w = both({shape}(r))"
    se.table(tmp_path / "in.csv", twice, tmp_path / "once.csv")
    assert se.correlation(*(se.load(tmp_path / "once.csv")[name][-1] for name in "yw"))[0, 1] == 0
    z = getattr(se, shape)([1.0, 2.0])
    frame = se.table(pd.DataFrame({"a": z.real.to_pandas(), "b": z.imag.to_pandas()}), "x = 2*a; y = 2*b")
    frame.drop(columns=["a", "b"]).to_csv(tmp_path / "a.csv", index=False)
    se.table(tmp_path / "a.csv", "q = y/2; p = x/2", tmp_path / "b.csv")
    found = se.load(tmp_path / "b.csv")
    lengths = se.monte_carlo(np.hypot(found["p"], found["q"])[1], 20_000).samples
    assert np.median(lengths) == close(2 * median, rel=0.02) and lengths.max() < 2 + 1e-9
