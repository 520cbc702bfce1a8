import math

import numpy as np
import openpyxl
import polars as pl
import pytest
from support import close, last, refused, session

import symerr as se

DENSITY = "m = (10 ± 0.3) + rectangular(0, 0.6)  # Mass\nV = 5 ± 0.1  # =Volume\nrho = m/V  # Density\n"
METER = """
setting = [1, 1, 1, 10, 10] V; shown = [1.00001, 1.00002, 1.00006, 10.0004, 10.0006] V
V_n = mean(setting, by = setting)
V_x = readings(shown, by = setting)     # Indication
step = resolution(0*V_n, 10 [uV])
f = certificate(1, 4 [ppm], k = 2)
E = V_x + step - f*V_n -> uV
"""


def rows_of(budget):
    return {row.name: row for row in budget.rows}


def test_how_each_input_was_stated():
    text = "a = certificate(5, 0.2, k = 2); b = trapezoidal(0, 3, 1); c = readings([1, 2, 4]); d = counts(9); e = 1 ± 2"
    rows = rows_of(last(f"{text}; budget a + b + c + d + e"))
    assert [rows[name].type for name in "abcde"] == list("BBAAB")
    assert [(rows[name].half_width, rows[name].divisor) for name in "abe"] == [
        close((0.2, 2)),
        close((3, 3 / (10 / 6) ** 0.5)),
        (2, 1),
    ]
    assert rows["d"].half_width is None


@pytest.mark.parametrize("route", [lambda q: q, lambda q: se.loads(se.dumps({"q": q}))["q"]])
def test_inline_sources_have_names_and_descriptions(route):
    rows = rows_of(se.budget(route(session(DENSITY)["rho"])))
    described = {name: row.description for name, row in rows.items()}
    assert described == {"m (±)": "Mass", "m (rectangular)": "Mass", "V": "=Volume"}


def test_names_are_distinct():
    assert set(rows_of(last("y = (1 ± 0.1)*(2 ± 0.1); budget y"))) == {"y (± 1)", "y (± 2)"}
    unnamed = se.measured(1, 0.1) + se.measured(1, 0.1) + se.rectangular(0, 3**0.5) + se.measured([1, 2], 1).sum()
    assert set(rows_of(se.budget(unnamed))) == {"1 ± 0.1 (1)", "1 ± 0.1 (2)", "0 ± 1 (rectangular)", "column (±)"}


def test_a_description_lasts_through_a_correlation_and_spares_a_fit():
    text = "a = 1 ± 0.1  # First\nb = 2 ± 0.1\ncorr(a, b) = 0.5\nbudget a + b"
    assert rows_of(last(text))["a"].description == "First"
    text = "x = [1, 2, 3]; y = [2, 4, 7] ± 0.1\nfit y = k*x\nz = predict(x = 2)  # Predicted\nbudget z - y[0]"
    assert not any(row.description for row in last(text).rows)


def test_one_row_of_a_column():
    budget = last(f"{METER}budget E[1]")
    rows = rows_of(budget)
    means = rows["V_x (readings)"]
    assert set(rows) == {"V_x (readings)", "step", "f"} and "per row" not in budget.render().lower()
    assert (means.value, means.u, means.dof) == close((10.0005, 1e-4, 1))
    assert (rows["step"].half_width, rows["step"].index) == close((5e-6, 1))
    assert "Per row" in last(f"{METER}budget sum(E)").render()


@pytest.mark.parametrize(
    ("text", "right"),
    [
        (f"{METER}budget E[1]", {"step": (1, ""), "f": (-10, "V")}),
        ("a = 2 ± 0.1 V; budget -a -> uV", {"a": (-1, "")}),
        ("a = 2 ± 0.1 mm/s; budget a*3 [s] -> m", {"a": (3, "s")}),
        ("a = 2 ± 0.1 mA; budget a*3 [kohm] -> V", {"a": (3, "V/mA")}),
    ],
)
def test_sensitivities_are_in_natural_units(text, right):
    rows = rows_of(last(text))
    for name, (slope, unit) in right.items():
        assert (rows[name].sensitivity, rows[name].sensitivity_unit) == (close(slope), unit)


def test_by_intermediate_results():
    rows = rows_of(last(f"{DENSITY}z = rho*(2 ± 0.1)\nbudget z by rho"))
    assert (rows["rho"].sensitivity, rows["rho"].u, rows["z (±)"].contribution) == close((2, 0.01**0.5, 0.2))
    assert (rows["rho"].description, rows["rho"].type) == ("Density", "B")
    assert rows_of(last(f"{METER}budget E[1] by V_x"))["V_x"].contribution == close(100)


@pytest.mark.parametrize("by", ["m", "rho", "m, rho", "V, rho", "m, V"])
def test_intermediate_results_that_share_inputs_have_covariances(by):
    opened = session(f"{DENSITY}z = rho*m - V")
    (budget,) = opened.run(f"budget z by {by}")
    assert sum(row.share for row in budget.rows) == close(1)
    if by == "V, rho":
        assert rows_of(budget)["cov(V,rho)"].correlation == close(se.correlation(opened["V"], opened["rho"])[0, 1])


def test_by_the_parameters_of_a_fit_and_by_a_mean():
    text = "x = [1, 2, 3, 4]; y = [2, 4, 7, 8] ± 0.1; fit y = a + b*x; m = mean(y); z = a + 2*b - m/2"
    for by in ("a, b", "m", "a", "y"):
        assert sum(row.share for row in last(f"{text}; budget z by {by}").rows) == close(1)


def test_a_result_has_one_expanded_uncertainty():
    y = se.readings([1, 2, 4, 3]) * 10
    assert se.budget(y).render(k=2).count("13") == 1 and "3.18" not in se.budget(y).render(k=2)
    assert "k = 2" not in se.budget(y, k=3).render(k=2) and "3.18" not in se.budget(y, p=0.99).render(expanded=True)
    for command in ("budget x", "interval x", "conformity x, high = 9"):
        assert last(f"style k = 2.5; x = 1 ± 0.1; {command}").U == 0.25


def test_frames_and_files(tmp_path):
    opened = session(DENSITY, directory=tmp_path)
    budget = se.budget(opened["rho"], k=2)
    assert budget.to_frame()["share"].sum() == close(1) and budget.to_frame("polars").height == 3
    opened.run('budget rho, k = 2 to "b.csv"; budget rho, k = 2 to "b.xlsx"; budget rho to "b.tex"')
    saved = pl.read_csv(tmp_path / "b.csv")
    assert saved["description"].to_list() == ["Mass", "Mass", "'=Volume", "combined", "expanded"]
    assert (saved["u"][3], saved["half_width"][4]) == close((0.1, 0.2))
    cells = list(openpyxl.load_workbook(tmp_path / "b.xlsx").active.iter_rows())
    assert (cells[3][1].value, cells[3][1].data_type) == ("=Volume", "s")
    assert "tabular" in (tmp_path / "b.tex").read_text()


def test_many_inputs_and_long_columns():
    total = sum(se.measured(1, 0.1) for _ in range(300)) + se.measured(np.ones(100_000), 0.1)[7]
    assert len(se.budget(total).rows) == 301 and "261 more" in se.budget(total).render()
    assert se.budget(total).to_json()["U"] == close(1.959964 * math.sqrt(3.01), rel=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("budget m by V", "m is not computed from V"),
        ("budget rho, of = m", "no option of"),
        ("budget rho, k = -1", "positive"),
        ("budget rho, m", "too many"),
        ("budget m*[1, 2]", "column"),
    ],
)
def test_refusals(text, cause):
    assert cause in refused(last, DENSITY + text)


def test_a_sensitivity_is_per_the_unit_of_its_input():
    (row,) = se.budget(se.measured(2, unit="mg") / se.measured(100, 0.1, unit="mL").to("L")).rows
    assert row.sensitivity == pytest.approx(-0.2) and "mL" in row.sensitivity_unit


def test_a_level_goes_by_its_label():
    K = se.fit("y = K[run]*x", {"x": [1, 2, 1, 2], "y": [1, 2.1, 2, 4.3], "run": list("aabb")}).params["K"]
    assert {row.name for row in se.budget(K[0] - K[1]).rows} == {'K["a"]', 'K["b"]'}


def test_a_loaded_result_shows_no_made_up_figures_for_its_inputs(tmp_path):
    (tmp_path / "in.csv").write_text("a,u_a,b,u_b\n2,0.02,3,0.05\n4,0.1,5,0.1\n")
    se.table(tmp_path / "in.csv", "y = a*b", tmp_path / "out.csv")
    found = se.load(tmp_path / "out.csv")
    for result in (found["y"][0], se.loads(se.dumps({"y": found["y"][0]}))["y"]):
        assert [(row.name, row.value, row.u) for row in se.budget(result).rows] == [
            ("b", None, None),
            ("a", None, None),
        ]
    b, a = se.budget((found["y"] * found["b"])[0]).rows
    assert (b.value, b.u, b.sensitivity, a.contribution) == close((3, 0.05, 12, 0.18))


def test_a_scatter_that_differs_from_row_to_row_has_no_one_u():
    data = {"x": [1, 2, 3, 4.0], "y": [2.1, 3.9, 6.3, 7.7]}
    whole, part = (se.fit("y = b*x", data, weights="1/x**2", where=rows).params["b"] for rows in ("x > 0", "x > 1"))
    assert {row.u for row in se.budget(whole - part).rows} == {None}


def test_an_input_that_is_named_by_keeps_how_it_was_stated():
    row = last("a = certificate(5, 0.6, k = 3); b = 1 ± 0.1; budget a*b by a").rows[1]
    assert (row.name, row.distribution, row.half_width, row.divisor) == ("a", "normal", close(0.6), 3)


def test_a_budget_by_one_row_of_a_column():
    found = last("x = [1, 2, 3] ± 0.1; y = x**2; budget 3*y[1] + y[2] by y[1]")
    assert [(row.name, row.contribution) for row in found.rows] == [("y[1]", close(1.2)), ("x", close(0.6))]
