import pytest
from support import close, pair, refused

import symerr as se

FITTED = "x = [1, 2, 3]; y = [2, 4.1, 5.9]; z = 3*y; fit y = b*x; "


@pytest.fixture
def opened(tmp_path):
    (tmp_path / "one.csv").write_text("x,w\n1,5\n3,7\n")
    (tmp_path / "two.csv").write_text("x\n10\n30\n")
    return se.Session(directory=tmp_path)


def test_a_second_file_freezes_what_came_from_the_first(opened):
    opened.run('load "one.csv"; x = x ± 0.1; k = 2 ± 0.1; f(v) = v*x; r = f(k); first = mean(r); other = k*w')
    before = opened["first"]
    (echo,) = opened.run('load "two.csv"')
    assert "frozen: r, first and f()." in " ".join(str(echo).split()) and "(frozen)" in str(opened.run("list")[0])
    assert pair(opened["first"] - before) == (0, 0)
    assert opened.run("f(v) = v*x; r = f(k); mean(r) - first")[-1].value == 36
    assert se.correlation(opened["first"], opened["k"])[0, 1] == close(0.2 / 0.06**0.5)
    assert list(opened.run("k = 3; other")[-1].value) == [15, 21] and opened["first"].value == 4


def test_the_same_file_again_stays_live(opened, tmp_path):
    opened.run('load "one.csv"; x = x ± 0.1; m = mean(x)')
    (tmp_path / "one.csv").write_text("x,w\n5,1\n7,1\n")
    echo, mean = opened.run('load "./one.csv", decimal = "."; m')
    assert mean.value == 6 and "frozen" not in str(echo)


def test_another_part_of_the_same_file_is_other_data(opened):
    text = 'load "one.csv", columns = [1], names = [v]; m = mean(v); load "one.csv", columns = [2], names = [v]; m'
    assert opened.run(text)[-1].value == 2


def test_what_has_no_value_yet_stays_live(opened):
    assert opened.run('m = mean(x); load "one.csv"; n = k*m; load "two.csv"; k = 2; n')[-1].value == 4
    assert opened.run('m = mean(x); delete x; load "one.csv"; m')[-1].value == 2


def test_a_typed_name_that_a_file_replaces_keeps_its_correlations(opened):
    opened.run('x = 1 ± 0.1; v = 2 ± 0.1; corr(x, v) = 0.5; old = x; twice = 2*v; load "two.csv"')
    assert opened["old"].value == 1
    assert se.correlation(opened["old"], opened["v"], opened["twice"])[0] == close([1, 0.5, 0.5])


def test_saved_results_replace_names_in_the_same_way(opened):
    *_, echo, y = opened.run('a = 1 ± 0.1; save "a.json"; a = 5 ± 0.1; y = 2*a; load "a.json"; y')
    assert y.value == 10 and "frozen: y." in str(echo)


def test_a_second_fit(opened):
    *_, echo, ratio = opened.run(FITTED + "first = b; fit z = b*x; b/first")
    assert ratio.value == close(3) and "frozen: first." in str(echo)


def test_residuals_can_be_fitted_with_the_same_names(opened):
    opened.run(FITTED + "rest = y - value(b)*x")
    before = list(opened["rest"].value)
    opened.run("fit rest = b*x**2")
    assert list(opened["rest"].value) == before


def test_a_command_that_fails_freezes_nothing(opened):
    opened.run(FITTED + "first = b")
    assert refused(opened.run, "fit z = b*c*x")
    assert opened.run("b = 7; first")[-1].value == 7


SLOPE = 27.9 / 14  # of y against x, through the origin


def test_a_function_keeps_the_parameters_of_its_fit():
    opened = se.Session()
    opened.run(FITTED + "first(v) = v/b; twice(v) = 2*first(v); before = first(1); late = first(k)")
    assert "first()" in str(opened.run("fit z = b*x")[0])
    opened.run("second(v) = v/b; w = 5*y; fit w = b*x; k = 1")
    assert pair(opened.run("first(1) - before")[0]) == (0, 0) and opened["late"].value == close(1 / SLOPE)
    assert opened.run("twice(1)/second(1)")[0].value == close(6)
    assert "r = k/b" in str(opened.run("r = first(k); derive r")[-1])
    assert opened.run("first(v) = v/b; first(1)")[-1].value == close(1 / (5 * SLOPE))


def test_a_function_keeps_the_fit_that_it_predicts_by():
    text = FITTED + "line(v) = predict(x = v); fit z = b*x; predict(x = 1)/line(1)"
    assert se.Session().run(text)[-1].value == close(3)


def test_a_frozen_function_is_data_to_a_later_fit():
    text = FITTED + "first(v) = b*v; fit z = b*x; fit z = c*first(x); c"
    assert se.Session().run(text)[-1].value == close(3)


def test_a_fits_own_model_stays_live():
    text = FITTED + "line(v) = b*v; model(v) = line(v); fit z = model(x); model(1)"
    assert se.Session().run(text)[-1].value == close(3 * SLOPE)


@pytest.mark.parametrize(("clause", "column"), [("", "x"), (" as d", "d.x")])
def test_a_function_keeps_the_column_of_its_file(opened, clause, column):
    opened.run(f'load "one.csv"{clause}; k = 1; net(v) = v - k*mean({column}); load "two.csv"{clause}')
    assert opened.run("net(10)")[0].value == 8 and opened.run("k = 2; net(10)")[-1].value == 6
    assert "′" not in str(opened.run("list")[0])


def test_inputs_made_of_two_loaded_columns_can_be_correlated(tmp_path):
    (tmp_path / "d.csv").write_text("x,y\n1,1\n2,2\n")
    s = se.Session(directory=tmp_path)
    s.run('load "d.csv"; a = measured(x, 0.1); b = measured(y, 0.3); corr(a, b) = 0.6; z = a + b')
    assert s["z"].u == pytest.approx([0.136**0.5] * 2)


def test_named_tables_and_fits(tmp_path):
    (tmp_path / "d.csv").write_text("x,y\n1,2.1\n2,3.9\n3,6.1\n")
    s = se.Session(directory=tmp_path)
    s.run('load "d.csv" as d; m = fit d.y = b*d.x; twice = 2*m.b; at = m.predict(x = 2); hide total = sum(d.y)')
    assert (s["twice"].value, s["at"].value, s["m"].n) == pytest.approx((56.4 / 14, 56.4 / 14, 3))
    assert "b" not in s and "x" not in s and "m.b" in s
    (echo,) = s.run("m = fit d.y = a + b*d.x")
    assert "frozen: twice" in str(echo) and s["twice"].value == pytest.approx(56.4 / 14)
    (tmp_path / "d.csv").write_text("x,y\n1,2\n")
    s.run('load "d.csv" as d; save "all.json"')
    assert s["total"].value == 2 and "m.a" in se.loads((tmp_path / "all.json").read_text())
    for text, cause in [("m.c", "m has no c"), ("b", "write m.b"), ("m = 1", "name of a table"), ("q.x", "no table")]:
        with pytest.raises(se.SymerrError, match=cause):
            s.run(text)
    with pytest.raises(se.SymerrError, match="not a name"):
        se.formula("x.real")


def test_the_same_file_again_keeps_what_was_stated_of_its_columns(opened, tmp_path):
    opened.run('load "one.csv"; x = x ± 0.3; w = w ± 0.4; corr(x, w) = 0.5; total = (x + w)[0]')
    (tmp_path / "one.csv").write_text("x,w\n2,5\n3,7\n")
    echo, total = opened.run('load "one.csv"; total')
    assert pair(total) == close((7, (0.09 + 0.16 + 0.12) ** 0.5))
    assert "still applies: x = x ± 0.3, corr(x, w) = 0.5 and w = w ± 0.4." in " ".join(str(echo).split())


def test_a_file_that_has_gained_its_uncertainties_does_not_get_them_twice(opened, tmp_path):
    opened.run('load "one.csv"; x = x ± 0.3')
    (tmp_path / "one.csv").write_text("x,u_x\n2,0.3\n3,0.3\n")
    echo, first = opened.run('load "one.csv"; x[0]')
    assert pair(first) == (2, 0.3) and "no longer applies: x = x ± 0.3." in " ".join(str(echo).split())


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("x = x - 0.5", "x = x ± 0.1", (0.5, 0.1, "")),
        ("x = x ± 0.1", "x = x [m]", (1, 0.1, "m")),
        ("x = x [m]", "x = x ± 0.1", (1, 0.1, "m")),
        ("x = x ± 0.1", "x = 2*x", (2, 0.2, "")),
    ],
)
def test_a_column_restated_twice_loses_nothing_unseen(opened, first, second, expected):
    opened.run(f'load "one.csv"; {first}')
    message = refused(opened.run, second)
    assert f"would undo {first}" in message
    opened.run(message.partition("for both, write ")[2].partition(";")[0])
    assert (*pair(opened["x"][0]), opened["x"].unit) == expected
    assert pair(opened.run("x = x; x[0]")[-1]) == (1, 0)


def test_saved_expressions_keep_apart_when_they_are_loaded(opened):
    opened.run('a = 6 ± 0.1; b = 3; save "r.json", a*b, a/b, -a')
    assert "a/b as a_b_2" in str(opened.run('load "r.json"')[0])
    assert [opened[name].value for name in ("a", "a_b", "a_b_2", "a_2")] == [6, 18, 2, -6]


def test_a_measurement_from_python_keeps_the_correlations_of_its_name(opened):
    opened.run("a = 1 ± 0.1; b = 1 ± 0.1; corr(a, b) = 0.5; d = a - b")
    opened["a"] = (3, 0.1)
    assert pair(opened["d"]) == close((2, 0.1))
    with pytest.warns(se.SymerrWarning, match="withdrawn"):
        opened["a"] = 2 * se.measured(3, 0.1, name="half")
    assert pair(opened["d"]) == close((5, 0.05**0.5))
