"""A different percentage in each row: the numbers do not show that it follows y, but its statement does."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import assert_no_jump, close, last

import symerr as se

X = np.linspace(0, 10, 60)
MEAN = 10 + 4 * X
PERCENTS = np.random.default_rng(0).uniform(5, 20, 60)
Y = MEAN * np.random.default_rng(10).normal(1, PERCENTS / 100)
FRAME = pd.DataFrame({"x": X, "y": Y, "s": PERCENTS / 100, "run": np.resize([1, 2], 60)})


def in_percent(y, percents):
    return se.measured(y, se.measured(percents, unit="%"))


def middle(y, x=X, **options):
    return se.fit("y = a + b*x", {"x": x, "y": y}, **options).predict(x=5)


def test_the_fit_is_that_of_the_gamma_family():
    with pytest.warns(sm.tools.sm_exceptions.DomainWarning):
        family = sm.families.Gamma(sm.families.links.Identity())
        right = sm.GLM(Y, sm.add_constant(X), family, var_weights=PERCENTS**-2).fit().params @ [1, 5]
    found, classical = middle(in_percent(Y, PERCENTS)), sm.WLS(Y, sm.add_constant(X), (PERCENTS * Y) ** -2).fit()
    assert found.value == close(right, abs=0.2 * found.u)
    assert classical.params @ [1, 5] < right - found.u
    assert middle(in_percent(Y, PERCENTS), weights="observed").value == close(classical.params @ [1, 5])
    assert middle(se.measured(Y, PERCENTS * Y / 100)).value == close(classical.params @ [1, 5])


@pytest.mark.parametrize(
    "stated",
    [
        lambda: se.measured(Y, [f"{each}%" for each in PERCENTS]),
        lambda: se.measured([f"{y} ± {each}%" for y, each in zip(Y, PERCENTS)]),
        lambda: se.measured(y := se.measured(Y), abs(y) * PERCENTS / 100),
        lambda: se.formula("y ± (s*y)")(y=Y, s=PERCENTS / 100),
        lambda: se.loads(se.dumps({"y": in_percent(Y, PERCENTS)}))["y"],
        lambda: in_percent(Y / 3, PERCENTS) * 3,
        lambda: in_percent(Y[::-1], PERCENTS[::-1])[::-1],
    ],
)
def test_each_way_to_state_it_gives_the_same(stated):
    assert middle(stated()).value == close(middle(in_percent(Y, PERCENTS)).value, rel=1e-7)
    with pytest.warns(se.SymerrWarning, match="disagree"):
        assert se.weighted_mean(stated()).value == close(se.weighted_mean(in_percent(Y, PERCENTS)).value, rel=1e-7)


@pytest.mark.parametrize(
    ("header", "row"),
    [("y,u_y (%)", "{y},{p}"), ("y,u_y (rel)", "{y},{s}"), ("y,u_y", "{y},{p}%"), ("y", "{y} ± {p}%")],
)
def test_a_file_states_it_too(tmp_path, header, row):
    rows = [f"{x},{row.format(y=y, p=p, s=p / 100)}" for x, y, p in zip(X, Y, PERCENTS)]
    (path := tmp_path / "data.csv").write_text("\n".join([f"x,{header}", *rows]), encoding="utf-8")
    assert middle(se.load(path)["y"]).value == close(middle(in_percent(Y, PERCENTS)).value, rel=1e-7)
    assert "fitted value" in str(last(f'load "{path}"\nfit y = a + b*x'))


def test_groups_and_partitions_keep_the_statement():
    model, whole = "y ± (s*y) = a + b*x", middle(in_percent(Y, PERCENTS)).value
    assert se.fit(model, dd.from_pandas(FRAME, npartitions=4)).predict(x=5).value == close(whole, rel=1e-6)
    alone = [se.fit(model, FRAME, where=f"run == {run}") for run in (1, 2)]
    assert all("fitted value" in each.weighting for each in alone)
    assert se.fit(model, FRAME, by="run").params["b"].value == close([f.params["b"].value for f in alone], rel=1e-6)


@pytest.mark.parametrize("decimals", [1, 15])
def test_a_fixed_u_that_is_written_in_percent_is_taken_as_it_is(decimals):
    x = np.linspace(0, 10, 400)
    y = np.random.default_rng(0).normal(10 + 4 * x, 1.5)
    column = in_percent(y, np.round(150 / y, decimals))
    right = sm.WLS(y, sm.add_constant(x), column.u**-2).fit().params @ [1, 5]
    assert middle(column, x).value == close(right)
    assert middle(se.measured(y, column.u), x).value == close(right)


def test_the_statement_gives_way_with_no_jump():
    assert_no_jump(lambda power: middle(in_percent(Y, PERCENTS * (MEAN / Y) ** power)), 0, 3)


def test_a_statement_comes_in_with_no_jump():
    stated = se.formula("y ± ((1 - power)*u + power*s*y)")
    assert_no_jump(lambda power: middle(stated(y=Y, u=PERCENTS * Y / 100, s=PERCENTS / 100, power=power)), 0, 1)


@pytest.mark.parametrize("rows", [24, 60])
@pytest.mark.parametrize("follows", [True, False])
def test_intervals_hold_whether_the_u_followed_y_or_were_only_written_so(rows, follows):
    rng, x, held = np.random.default_rng(0), np.linspace(0, 10, rows), []
    for _ in range(600):
        percents = rng.uniform(5, 20, rows)
        ratios = rng.normal(1, percents / 100)
        low, high = middle(in_percent((10 + 4 * x) * ratios, percents if follows else percents / ratios), x).interval()
        held.append(low < 30 < high)
    assert 0.92 <= np.mean(held) <= 0.98


def test_a_saved_result_keeps_it_under_its_documented_key():
    (node,) = json.loads(se.dumps({"y": se.measured(50, "2%")}))["nodes"]
    assert node["power"] == 1
