"""The rules for u, intervals and the check, against closed forms, quadrature and plain draws."""

import math

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from support import close, pair, refused, session

import symerr as se
from symerr.sampling.replay import Replay
from symerr.sampling.row_models import FormulaModel, row_models

DOUBLING = 6**-0.5  # x**2 at this x ± 1 has twice its first-order u


def deviation(function, centre, u):
    moments = [
        integrate.quad(lambda z, k=k: function(centre + u * z) ** k * stats.norm.pdf(z), -9, 9, limit=400)[0]
        for k in (1, 2)
    ]
    return math.sqrt(moments[1] - moments[0] ** 2)


@pytest.mark.parametrize(
    ("x", "is_replaced"), [(0, True), (1e-9, True), (DOUBLING - 1e-3, True), (DOUBLING + 1e-3, False)]
)
def test_the_second_order_term_takes_over_where_it_doubles_u(x, is_replaced):
    expected = math.sqrt(2 + 4 * x * x) if is_replaced else 2 * x
    square, column = se.formula("x**2"), se.measured(np.array([3, x]), 1)
    found = [square(x=(x, 1)), se.measured(x, 1) ** 2, (column**2)[1], column[1] ** 2, (column[::-1] ** 2)[:1].sum()]
    assert [each.u for each in found] == close([expected] * 5)
    assert {each.method for each in found} == {"second order" if is_replaced else "linear"}
    assert square.evaluate(x=(column.value, 1))[1] == close([6, expected])


@pytest.mark.parametrize(
    ("text", "function", "x", "u"),
    [
        ("x**3", lambda x: x**3, 0.01, 1),
        ("sin(x) - x", lambda x: np.sin(x) - x, 0, 0.5),
        ("max(x, 0)", lambda x: max(x, 0), -0.5, 1),
        ("floor(x)", math.floor, 2.5, 0.3),
        ("floor(x)", math.floor, 2, 0.3),
        ("tanh(x)", math.tanh, 20, 15),
        ("abs(x)", abs, 0, 2),
    ],
)
def test_a_small_ordinary_term_hides_no_blindness(text, function, x, u):
    formula, expected = se.formula(f"{text} + z"), deviation(function, x, u)
    assert formula(x=(x, u), z=(5, 1e-5)).u == close(expected, rel=0.01)
    assert formula.evaluate(x=(np.full(3, float(x)), u), z=(5, 1e-5))[1] == close([expected] * 3, rel=0.01)


@pytest.mark.parametrize(
    ("text", "x", "u", "slope"),
    [("exp(x)", 0, 2, 1), ("1/x", 1, 0.9, 1), ("abs(x)", 0.01, 1, 1), ("sqrt(x)", 1, 0.9, 0.5)],
)
def test_first_order_stands_until_it_is_doubled(text, x, u, slope):
    result = se.formula(text)(x=(x, u))
    assert (result.u, result.method) == (close(slope * u), "linear") and not se.check(result).ok


@pytest.mark.parametrize("rows", [10, 64, 65, 2000])
def test_a_sum_is_judged_alike_whether_it_is_written_out_or_replayed(rows):
    zeros = se.measured(np.zeros(rows), 1)
    assert (zeros**2).sum().u == close(math.sqrt(2 * rows), rel=0.02)
    beside = se.measured(np.linspace(0.002, 1, rows), 1)
    assert abs(beside).sum().u == close(math.sqrt(rows)) and ((beside + 1) ** 2).sum().method == "linear"
    assert (zeros**2).sum().interval() == close(stats.chi2.ppf([0.025, 0.975], rows), abs=0.08 * math.sqrt(2 * rows))


@pytest.mark.parametrize("rows", [50_000, 150_000])
def test_a_dear_sum_gets_the_same_verdict_from_fewer_probes(rows):
    k = se.measured(1, 1e-6)
    assert (k * se.measured(np.ones(rows), 0.1) ** 2).sum().u == close(np.hypot(0.2 * rows**0.5, 1e-6 * rows))
    assert (k * se.measured(np.zeros(rows), 1) ** 2).sum().u == close(math.sqrt(2 * rows), rel=0.12)


def test_a_result_with_no_variance_says_what_its_u_is():
    result = 1 / se.measured(1, 2)
    expected = np.ptp(np.quantile(1 / np.random.default_rng(0).normal(1, 2, 10**6), [0.158655, 0.841345])) / 2
    assert (result.u, result.method) == (close(expected, rel=0.01), "the central 68%")
    assert "variance is infinite" in result.render("text")


def test_rows_beyond_first_order_keep_their_correlations():
    x = se.measured(np.zeros(3), 1)
    assert se.correlation(x**2, 1 - x**2, x, by_row=True)[1] == close(
        np.array([[1, -1, 0], [-1, 1, 0], [0, 0, 1]]), abs=0.01
    )
    assert se.correlation((x[0] * np.ones(2)) ** 2, x[1] ** 2)[0] == close([1, 1, 0], abs=0.01)
    assert ((x[0] * np.ones(300)) ** 2).mean().u == close(math.sqrt(2), rel=0.02)


@pytest.mark.parametrize("p", [0.68, 0.95, 0.99])
@pytest.mark.parametrize(
    ("made", "distribution"),
    [
        (lambda v: se.rectangular(v, 1), stats.uniform(4, 2)),
        (lambda v: se.arcsine(v, 1), stats.arcsine(4, 2)),
        (lambda v: np.exp(se.measured(v - 5, 0.6)), stats.lognorm(0.6)),
        (lambda v: se.measured(v - 5, 1) ** 2 + se.measured(v - 5, 1) ** 2, stats.chi2(2)),
        (lambda v: se.measured(v, 2, dof=3), stats.t(3, 5, 2)),
    ],
)
def test_an_interval_holds_its_probability_in_scalars_and_in_columns(made, distribution, p):
    low, high = distribution.interval(p)
    for result in (made(5.0), made(np.full(3, 5.0))):
        ends = np.array([np.ravel(end)[-1] for end in result.interval(p)])
        assert np.ptp(ends) == close(high - low, rel=0.11) and ends == close(
            (low, high), rel=0, abs=0.13 * (high - low)
        )
        assert np.ravel(result.expanded(p))[-1] == close(np.ptp(ends) / 2)
        assert np.ravel(result.coverage_factor(p) * result.u)[-1] == close(np.ptp(ends) / 2)


@pytest.mark.parametrize(("share", "is_replaced"), [(0.3, False), (0.6, False), (0.97, True)])
def test_the_interval_is_replaced_only_where_it_is_off(share, is_replaced):
    result = se.rectangular(0, math.sqrt(3 * share)) + se.measured(0, math.sqrt(1 - share))
    assert (result.coverage_factor() != close(stats.norm.ppf(0.975))) == is_replaced != se.check(result).ok


def test_finite_dof_alone_never_replace_an_interval():
    total = se.readings([1.0, 2]) + se.readings([3.0, 4])  # Welch–Satterthwaite is far from the draws here
    assert total.coverage_factor() == close(stats.t.ppf(0.975, 2)) and se.check(total).ok
    assert se.check(total * se.measured(1, 0.001)).ok


def test_a_failed_check_prints_the_interval_that_is_given():
    ratio = se.measured(1, 0.1) / se.measured(1, 0.3)
    assert se.check(ratio).monte_carlo.interval() == close(ratio.interval())
    shown = se.Session().run("a = 1 ± 0.1; b = 1 ± 0.3; interval a/b")[-1]
    assert (shown.low, shown.high) == close(ratio.interval(), rel=0.01)


def test_an_angle_is_not_torn_apart():
    angle = np.arctan2(se.measured([0, 1e-3], 0.005), se.measured(-0.1, 0.005))
    assert pair(se.monte_carlo(angle[0])) == close((math.pi, 0.05), rel=0.01)
    assert angle.expanded() == close([0.098] * 2, rel=0.02) and se.check(np.degrees(angle[1])).ok


@pytest.mark.parametrize("count", [4, 5, 8])
def test_routine_results_get_no_warning_of_an_unsettled_variance(count):
    mean = se.readings(np.linspace(9, 11, count)) * se.measured(2, 0.01)
    assert "settle" not in str(se.monte_carlo(mean))
    assert "settle" in str(se.monte_carlo(1 / se.measured(1, 0.5)))


@pytest.mark.parametrize("rows", [256, 257])
def test_drawing_the_sums_of_normal_rows_is_the_same_as_drawing_the_rows(rows):
    x = se.measured(np.ones(rows + 1), 0.5)
    found = se.monte_carlo((np.diff(x) ** 2).mean(), 20_000)
    plain = (np.diff(np.random.default_rng(1).normal(1, 0.5, (20_000, rows + 1))) ** 2).mean(axis=1)
    assert pair(found) == close((plain.mean(), plain.std()), rel=0.025)


def test_a_dear_model_runs_fewer_trials_and_says_so():
    total = (se.rectangular(np.ones(300_000), 0.5) ** 2).mean()
    verdict = se.check(total)
    assert not verdict.ok and f"({verdict.monte_carlo.trials:,} trials)" in str(verdict)
    assert verdict.monte_carlo.value == close(1 + 0.25 / 3, abs=3e-4)
    assert "the limit is" in refused(se.monte_carlo, total, 10**7)


def test_the_draws_are_normal():
    samples = se.monte_carlo(se.measured(0, 1), 4_000_000).samples
    assert stats.kstest(samples[:300_000], "norm").pvalue > 0.01
    assert np.mean(abs(samples) > 4) == close(2 * stats.norm.sf(4), rel=0.2)
    assert abs(np.corrcoef(samples[:-16_384] ** 2, samples[16_384:] ** 2)[0, 1]) < 0.002


def test_the_prompt_does_not_question_an_input_as_it_was_stated():
    assert "fails" not in str(session("x = 1").run("a = rectangular(0, 1)")[-1])


def test_a_solver_costs_its_effort_in_every_row_by_either_route():
    formula = se.formula("integral(exp(-k*t**2), t, 0, 1)")
    one, many = (formula(k=se.measured(np.ones(rows), 0.1)) for rows in (1, 50))
    ((_, written_out),) = row_models(many, np.arange(50), with_dof=False)
    assert Replay([many]).cost == close(50 * Replay([one]).cost, rel=0.01) == written_out.cost


@pytest.mark.parametrize(
    "staircase",
    [np.floor, np.ceil, np.sign, np.round, lambda x: np.round(x, 1), lambda x: np.exp(np.floor(x / 0.7) / 9)],
)
@pytest.mark.parametrize("u", [0.08, 0.5, 6.3, 6.6])  # a row that reaches over 64 steps is drawn
def test_a_staircase_has_the_spread_of_its_draws(staircase, u):
    centres, draws = np.array([0.0, 0.05, -0.1, 2.5]), stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    expected = staircase(centres[:, None] + u * draws).std(axis=1)
    a, b = se.correlated([se.measured(centres, u), se.measured(0 * centres, u)], corr=0.5)
    for x in (se.measured(centres, u), a - b):
        assert staircase(x).u == close(expected, rel=0.01, abs=1e-3)
        assert staircase(x[1]).u == close(expected[1], rel=0.01, abs=1e-3)


def test_a_long_staircase_is_as_exact_as_a_short_one_and_takes_no_draws(monkeypatch):
    monkeypatch.setattr(FormulaModel, "changes", None)
    x = np.linspace(0.5, 0.999, 50_000)
    above = stats.norm.sf((1 - x) / 0.05)
    assert np.floor(se.measured(x, 0.05)).u == close(np.sqrt(above * (1 - above)), abs=0.006)


def test_a_tie_that_is_exact_rounds_to_even_in_every_trial():
    found = np.round(se.measured([2.5, 3.5, 2.5], [0, 0, 0.1])) * se.rectangular(1, 0.1)
    assert np.array(found.interval())[:, :2] == close(np.outer([0.905, 1.095], [2, 4]), rel=1e-3)


@pytest.mark.parametrize("spread", [0.5, 1, 10])
def test_the_variance_of_many_rows_needs_no_trials(spread, monkeypatch):
    monkeypatch.setattr(Replay, "outcomes", None)
    x = np.random.default_rng(0).normal(5, spread, 10_000)
    assert np.var(se.measured(x, 1)).u == close(2 * x.std() / 100)
    assert np.std(se.measured(x, 1)).u == close(1 / 100)


def test_the_variance_of_nearly_equal_rows_is_second_order():
    x = np.random.default_rng(0).normal(5, 0.3, 1000)
    assert np.var(se.measured(x, 1)).u == close(np.sqrt((2 + 4 * x.var()) / 1000), rel=0.02)


def test_a_shared_source_behind_a_kink_is_not_averaged_away():
    x, k, z = se.measured(np.full(20_000, -0.5), 1), se.measured(0, 0.1), se.measured(0, 0.005)
    expected = np.hypot.reduce([0.1 * stats.norm.sf(0.5), 0.005, 0.413 / 20_000**0.5])
    assert (np.maximum(x + k, 0).mean() + z).u == close(expected, rel=0.05)


def test_a_step_out_of_the_domain_is_not_taken_for_no_uncertainty():
    assert "outside the domain" in refused(lambda: (1 / np.floor(se.measured(1, 0.1))).u)


@pytest.mark.parametrize(("a", "is_blind"), [(0.9, False), (1.1, True)])
def test_the_interval_holds_on_both_sides_of_being_blind(a, is_blind):
    x = se.measured(0, 1)
    y = x + x**2 + a * x**3
    assert y.u == pytest.approx(math.sqrt(3 + 6 * a + 15 * a * a) if is_blind else 1, rel=0.02)
    low, high = (optimize.brentq(lambda z, end=end: z + z * z + a * z**3 - end, -9, 9) for end in y.interval())
    assert stats.norm.cdf(high) - stats.norm.cdf(low) == pytest.approx(0.95, abs=0.003)


@pytest.mark.parametrize("rows", [9, 3001])
@pytest.mark.parametrize(
    ("job", "quantile"),
    [
        (np.linalg.norm, lambda p, n: stats.chi(n).ppf(p)),
        (np.std, lambda p, n: stats.chi(n - 1).ppf(p) / n**0.5),
        (np.max, lambda p, n: stats.norm.ppf(p ** (1 / n))),
        (np.median, lambda p, n: stats.norm.ppf(stats.beta((n + 1) / 2, (n + 1) / 2).ppf(p))),
    ],
)
def test_a_model_that_looks_the_same_at_every_scale_is_not_taken_for_a_straight_one(job, quantile, rows):
    expected = quantile(np.array([0.025, 0.975]), rows)
    assert job(se.measured(np.zeros(rows), 1)).interval() == close(expected, rel=0, abs=0.03 * np.ptp(expected))


@pytest.mark.parametrize("x", [0, 1e-9, 1e-3])
def test_nor_is_it_where_its_inputs_have_finite_dof(x):
    assert abs(se.measured(x, 1, dof=4)).interval() == close(stats.t(4).ppf([0.5125, 0.9875]), rel=0, abs=0.05)
    pair = se.measured([x, 0], 1, dof=4)
    for result in (np.hypot(pair[0], pair[1]), np.median(se.measured(np.full(9, x), 1, dof=4))):
        assert result.interval() == close(se.monte_carlo(result, 200_000).interval(), rel=0, abs=0.06)


@pytest.mark.parametrize("rows", [1, 400, 4000])
@pytest.mark.parametrize(("centre", "reach"), [(1, 0.3), (-0.6, 0.05), (2, 0.2)])
def test_a_narrow_bump_in_a_shared_input_counts_at_any_size(rows, centre, reach):
    bumped = se.formula(f"x + if(abs(k - {centre}) < {reach}, 1, 0)")
    found = bumped(x=se.measured(np.ones(rows), 0.02 * rows**0.5), k=se.measured(0, 1)).mean()
    chance = np.diff(stats.norm.cdf([centre - reach, centre + reach])).item()
    assert found.u == close(math.sqrt(0.02**2 + chance * (1 - chance)), rel=0.05)


@pytest.mark.parametrize("sums", [lambda x: x.mean(axis=0), lambda x: np.convolve(x[0], x[1])])
def test_one_part_of_a_joined_column_is_sampled_without_the_sums_beside_it(sums):
    squares = se.measured(np.ones((2, 3)), 0.5) ** 2
    joined = np.concatenate([squares[0], sums(squares)])
    assert se.monte_carlo(joined[0], 100_000).u == close(stats.ncx2(1, 4, scale=0.25).std(), rel=0.02)
