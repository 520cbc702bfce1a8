import pytest
from support import close, last, pair, refused

import symerr as se

GIVEN = "x = [1, 2, 3] ± 0.1 m; a = -4 ± 0.1 m; A = [[1, 2], [2, 4]]; "


@pytest.mark.parametrize(
    "untaken",
    [
        "mean(x[x > 9 m])",
        "2*max(x[x > 9 m]) + 1 [cm]",
        "sd(x[:1])",
        "x[7]",
        "mean(sqrt(-x*x))",
        "inv(A)[0, 0]*a",
        "inv([[1, 2], [2, 4]])[0, 0]*a",
        "(1 ± (a/1 [m]))*a",
        "if(a < 0, x[7], x[8])",
    ],
)
def test_a_call_in_the_branch_not_taken_raises_no_error(untaken):
    for text in (f"if(a > 0, {untaken}, 2*a)", f"if(a < 0, 2*a, {untaken})", f"if(a > 0 and {untaken} > 0, a, 2*a)"):
        assert pair(last(GIVEN + text)) == close((-8, 0.2))


def test_the_usual_guard():
    text = "if(count(x > {0}) > 0, mean(x[x > {0}]), 0)"
    assert [last(GIVEN + text.format(least)).value for least in ("9 m", "1.5 m")] == close([0, 2.5])


def test_it_does_where_it_is_needed():
    for text in ("if(a < 0, x[7], a)", "if(x > 2 m, x[7], a)", "if(a < 0, inv([[1, 2], [2, 4]])[0, 0], 1)"):
        refused(last, GIVEN + text)


def test_trials_still_take_a_branch_that_has_a_value():
    assert se.monte_carlo(last("x = [9, 11]; a = -1 ± 1; if(a > 0, mean(x), 0)"), 20_000).value == close(
        1.587, rel=0.05
    )
