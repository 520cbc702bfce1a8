import math
import statistics

import numpy as np
import pandas as pd
import pytest
from support import close, last, pair, refused, session

import symerr as se
from symerr.session.tabulator import Tabulator

VALUES = [3.0, 1.0, 4.0, 1.5, 9.0]
DATA = f'x = {VALUES} ± 0.01; t = [0, 1, 2, 4, 5]; kind = ["b", "a", "b", "a", "b"]; '


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("x[x > 2]", [0, 2, 4]),
        ("x [x>2 and not t==2]", [0, 4]),
        ("good = t < 2; x[good]", [0, 1]),
        ("good = t < 2; x[1:][good[1:]]", [1]),
        ("good = t < 2; big = x > 5; x[good or big]", [0, 1, 4]),
        ("x[[0, -2]]", [0, 3]),
        ("x[::2]", [0, 2, 4]),
        ("x[3:0:-1]", [3, 2, 1]),
        ("x[:]", [0, 1, 2, 3, 4]),
        ("x[x > 99]", []),
        ("x[kind == 'a']", [1, 3]),
        ('which = ["b"]; x[kind != which]', [1, 3]),
        ("x[kind == kind[::-1]]", [0, 1, 2, 3, 4]),
        ("x[kind == kind[argmax(x)]]", [0, 2, 4]),
    ],
)
def test_rows(text, rows):
    s = session(DATA)
    found = s.run(text)[-1]
    assert list(found.value) == [VALUES[row] for row in rows] and not np.any((found - s["x"][rows]).u)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x[[1, 0, 1, 0, 0]]", "flag == 1"),
        ("x[t[1:] > 1]", "4 rows"),
        ("x[x[0] > 1]", "single value"),
        ("x[[0.5, 1]]", "whole"),
        ("x[[0, 9]]", "9"),
        ("x[x]", "exact"),
        ("x[::0]", "zero"),
        ("x[0, 1]", "one index"),
        ('x["a"]', "no labels"),
        ('mean(x, by = kind)["c"]', "no group"),
        ("x[kind = 1]", "=="),
        ("kind == 1", "with a number"),
        ("kind + 1", "text"),
        ('s = "5"', "text"),
        ("!x", "write not"),
        ("kind[7]", "7"),
        ('["a", 1]', "either"),
        ("sd(kind)", "text"),
        ("sd(x[:1])", "at least 2"),
        ("sd(x, by = t)", '"0" has 1'),
        ("median(x[x > 99])", "at least 1"),
        ("trapezoid(x, t[1:])", "one length"),
        ("corr(t, 0*t)", "does not vary"),
        ("[[1, 2], [3]]", "equally long"),
        ("det([[1, 2, 3], [4, 5, 6]])", "square"),
        ("inv(x)", "needs a matrix"),
        ("inv([[1, 2], [2, 4]])", "singular"),
        ("x @ t[1:]", "shapes"),
    ],
)
def test_bad_input(text, words):
    assert words in refused(last, DATA + text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("count(x) + 10*count(x > 2) + 100*count(kind)", (535, 0)),
        ("sd(x)", (statistics.stdev(VALUES), 0.01 / 2)),
        ("var(x)", (statistics.variance(VALUES), statistics.stdev(VALUES) * 0.01)),
        ("median(x)", (3, 0.01)),
        ("max(x) - min(x)", (8, 0.01 * math.sqrt(2))),
        ("max(x, 5)[0]", (5, 0)),
        ("t[argmax(x)] + argmin(x)", (6, 0)),
        ("cumsum(x)[2]", (8, 0.01 * math.sqrt(3))),
        ("sum(diff(x))", (6, 0.01 * math.sqrt(2))),
        ("trapezoid(x, t)", (15.25, 0.01 * math.hypot(0.5, 1, 1.5, 1.5, 0.5))),
        ("cov(t, value(x))", (statistics.covariance([0, 1, 2, 4, 5], VALUES), 0)),
        ("corr(t, value(x))", (statistics.correlation([0, 1, 2, 4, 5], VALUES), 0)),
        ('sd(x, by = kind)["b"]', (statistics.stdev(VALUES[::2]), 0.01 / math.sqrt(2))),
        ("count(x, by = kind)[1]", (3, 0)),
        ("det([[4 ± 0.05, 1], [2, 5 ± 0.05]])", (18, 0.05 * math.sqrt(41))),
        ("A = [[4 ± 0.01, 1], [2, 5]]; (inv(A) @ [1, 0])[0]", (5 / 18, 0.01 * 25 / 18**2)),
        ("transpose([x, t])[2, 0] + [x, t][:, 3][1]", (8, 0.01)),
    ],
)
def test_statistics_and_matrices(text, expected):
    assert pair(last(DATA + text)) == close(expected)


def test_missing_rows():
    s = se.Session()
    s["x"] = se.measured([2.0, np.nan, 4, 9], 0.01, unit="m")
    assert [each.value for each in s.run("count(x); count(x[x > 0]); argmax(x)")] == [3, 3, 3]
    with pytest.warns(se.SymerrWarning, match="leaves out 1 row"):
        assert [(each.value, each.unit) for each in s.run("median(x); var(x)")] == [(4, "m"), (close(13), "m²")]
    assert "index 1" in refused(s.run, "trapezoid(x, [1, 2, 3, 4])")
    assert s.run("t = [1, 2, 3, 4]; trapezoid(x[x == x], t[x == x])")[0].value == 12.5


def test_groups_show_their_labels():
    s = session(DATA + "k = 2; m = k*mean(x ± 0.1, by = kind)")
    for _ in range(2):
        assert [line.split()[0] for line in s["m"].render().splitlines()[-2:]] == ["a", "b"]
        s.run("k = 3")


def test_text_is_shown_listed_and_reported():
    assert str(last(DATA + "kind[:2]")) == 'kind[:2] = ["b", "a"]'
    assert "text" in str(last(DATA + "list"))
    assert "kind" in se.report(DATA + 'y = mean(x[kind == "a"]); z = if(kind == "a", x, 0); y; kind').render("latex")


def test_a_table_takes_statistics_of_whole_groups():
    frame = pd.DataFrame({"x": VALUES, "kind": list("babab")})
    found = se.table(frame, 'z = (x - median(x))/sd(x); w = if(kind == "a", max(x, 1.2), max(x))', by="kind")
    groups = frame.groupby("kind")["x"]
    assert list(found["z"]) == close(list((frame.x - groups.transform("median")) / groups.transform("std")))
    assert list(found["w"]) == [9, 1.2, 9, 1.5, 9]
    assert "group by group" in refused(se.table, frame, "z = cumsum(x)", by="kind")


@pytest.mark.parametrize(
    "text", ["sd(x)*x", "cumsum(x)", "x - max(x)", "x[argmax(x)]*x", "count(x > 1)*x", "interp(1, x, x)*x"]
)
def test_a_table_does_not_take_statistics_batch_by_batch(text):
    assert not Tabulator(f"y = {text}", ["x"], [], None, None).is_row_by_row
    assert Tabulator("y = if(x > 1, max(x, 2), 0)", ["x"], [], None, None).is_row_by_row


@pytest.mark.parametrize("call", ["mean(2 ± 0.1, 3 ± 0.1)", "sum(x, x)", "median(x, x)", "count(x, x)", "sd(x, x)"])
def test_a_second_argument_is_not_taken_for_labels(call):
    assert "by = ..." in refused(se.Session().run, f"x = [1, 2, 2, 1]; {call}")


@pytest.mark.parametrize("shown", ["r", "[[r[0], r[1]], [1, 2]]", "r[0] + 1j*r[1]", "fit y = b*x by g"])
def test_an_expanded_style_gives_each_row_the_factor_of_its_dof(shown):
    given = "x = [1, 2, 3, 1, 2, 3]; y = [2.1, 4, 6.1, 3, 6.1, 8.9]; g = [1, 1, 1, 2, 2, 2]; r = readings(y, by = g)"
    text = se.Session().run(f"{given}; {shown}")[-1].render(expanded=True)
    assert text.count("k = 4.30") == 2  # Student's t with 2 dof
