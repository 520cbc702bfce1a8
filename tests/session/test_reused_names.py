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
    assert "frozen: r and first." in " ".join(str(echo).split()) and "(frozen)" in str(opened.run("list")[0])
    assert pair(opened["first"] - before) == (0, 0)
    assert opened.run("r = f(k); mean(r) - first")[-1].value == 36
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
