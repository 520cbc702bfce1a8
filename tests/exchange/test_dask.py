"""Work on Dask, against the same work in memory."""

import contextlib
import operator
import os
import pickle
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from support import close, pair, refused

import symerr as se
from symerr.graph.walk import rebuilt

GENERATOR = np.random.default_rng(0)
X = GENERATOR.uniform(1, 2, 4000)
FRAME = pd.DataFrame({"x": X, "u_x": X / 50, "y": 3 * X + GENERATOR.normal(0, 0.1, X.size), "lot": X.round(1)})
F, K = se.formula("z = k*x**2*(1 ± 0.01)"), se.measured(2, 0.02, name="k")
IN_MEMORY = F(k=K, x=(X, X / 50))
FEW = X[:60]


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as opened:
        yield opened


@pytest.fixture
def client(cluster):
    with Client(cluster) as opened:
        yield opened


def chunked(size):
    return lambda array: da.from_array(array, chunks=size)


def both(build, size=17):
    """What it builds on Dask, and in memory."""
    return build(chunked(size)), build(np.asarray)


def assert_same(ours, expected):
    for a, b in zip(ours, expected, strict=True):
        assert a.unit == b.unit
        for figure in ("value", "u", "dof"):
            assert getattr(a, figure) == pytest.approx(getattr(b, figure), rel=1e-8, abs=1e-13, nan_ok=True)
    assert se.covariance(*ours) == close(se.covariance(*expected), rel=1e-7, abs=1e-14)


def shared_inputs():
    line = se.fit("y = a + b*x", {"x": FEW, "y": FRAME.y.to_numpy()[:60]}).params
    column = se.measured(FEW, 0.02, dof=8)
    return [column[3], column.mean(), line["b"], *se.correlated([(1.5, 0.01), (2.0, 0.03)], corr=0.6)]


STEPS = [
    lambda a, b: a + b,
    lambda a, b: a * b,
    lambda a, b: a / b,
    lambda a, b: np.hypot(a, b),
    lambda a, b: np.sqrt(a) ** b,
    lambda a, b: 3 - np.tanh(a) * np.cos(b),
    lambda a, b: se.formula("(a*b) ± 1%")(a=a, b=b),
]


@pytest.mark.filterwarnings("ignore:the (sum|mean) leaves out")
@pytest.mark.parametrize("seed", range(12))
def test_random_programs(seed):
    shared = shared_inputs()

    def build(lazy):
        generator = np.random.default_rng(seed)
        x, y = generator.uniform(1, 2, (2, 60))
        x[generator.integers(60, size=seed % 3)] = np.nan
        other = np.asarray if lazy is np.asarray else chunked(25)
        columns = [
            se.measured(lazy(x), lazy(x / 200), dof=5),
            se.rectangular(other(y), 0.01),
            se.measured(lazy(y), "1%"),
        ]
        for step in generator.choice(STEPS, 4):
            others = [*columns, *shared, lazy(y), 1.5, columns[0].mean()]
            operands = [columns[generator.integers(len(columns))], others[generator.integers(len(others))]]
            columns.append(step(*operands[:: generator.choice([1, -1])]))
        labels = generator.integers(4, size=(2, 60))
        sums = [columns[-1].sum(), columns[-2].mean(), columns[-1].mean(by=lazy(labels[0]))]
        sums += [columns[0].sum(by=other(labels[1])), columns[1].sum()]
        return [*sums, sums[0] / sums[1], sums[2] - sums[3], np.cumsum(sums[2]), *shared], columns[-1]

    (ours, rows), (expected, expected_rows) = both(build, [7, 17, 60][seed % 3])
    assert_same(ours, expected)
    assert rows.value.compute() == pytest.approx(expected_rows.value, nan_ok=True)
    assert rows.u.compute() == pytest.approx(expected_rows.u, rel=1e-8, nan_ok=True)


def test_nothing_is_computed_until_a_sum():
    def never(*graph, **options):
        raise AssertionError("it computed")

    x = da.from_array(FEW, chunks=17)
    with dask.config.set(scheduler=never):
        w = se.measured(x, x / 10, unit="m", dof=4, name="w")
        made = [K * x, x * K, x**K, K**x, np.hypot(x, K), x * w, w / K, K / w, -w, w.to("cm"), F(k=K, x=w)]
        made += [se.certificate(x, 0.2, k=2), se.lognormal(x, 0.1), se.measured((x, 0.1)), se.measured(2.0, x)]
        assert all(isinstance(each, da.Array) for y in made for each in (y.value, y.u, y.dof, *y.interval()))
        assert isinstance(w > w / 2, da.Array)
    assert (w / K).to("cm").mean().unit == "cm"


def test_a_sum_made_twice_is_the_same_sum():
    w = se.measured(da.from_array(X, chunks=700), 0.1)
    assert pair(w.sum() - np.sum(w)) == (0, 0)
    assert (w - w.mean()).sum().u < 1e-13
    assert ((w * (1 + 1e-9 * da.from_array(X, chunks=700))).sum() - w.sum()).u == close(1e-10 * np.linalg.norm(X), 1e-5)


def test_many_labels_and_two_dimensions():
    def build(lazy):
        w, labels = se.measured(lazy(X[:600].reshape(12, 50)), 0.1, dof=6), lazy(np.arange(600).reshape(12, 50) % 150)
        ratios = (w * w).sum(by=labels) / w.sum(by=labels)
        return [ratios - ratios.mean(), np.cumsum(ratios)]

    assert_same(*both(build, 30))


@pytest.mark.parametrize("kind", ["string", "Int64", pd.CategoricalDtype([3, 1, 2], ordered=True)])
def test_labels_of_a_frame(kind):
    frame = pd.DataFrame({"x": FEW, "lot": pd.Series([3, 3, 1, None, 2, 1] * 10, dtype=object).astype(kind)})
    lazy = dd.from_pandas(frame.assign(row=range(60)), npartitions=4)
    lazy, frame = lazy[lazy.row >= 16], frame[16:]  # the first partition is empty

    def build(data):
        w = se.measured(data.x, 0.1, dof=3)
        return [w.mean(by=data.lot), w.sum(by=data.x > 1.5), (w * data.x).mean()]

    assert_same(build(lazy), build(frame))


def test_missing_rows_are_counted():
    w = se.measured(da.from_array(np.array([1.0, np.nan, 3, -1]), chunks=2), 0.01)
    with pytest.warns(se.SymerrWarning, match="leaves out 2 rows"):
        assert np.log(w).sum().value == close(np.log(3))
    assert "no values" in refused(np.log(-abs(w)).mean)


def test_rows_follow_the_rules_for_u_and_intervals():
    def build(lazy):
        w = se.measured(lazy(FEW), 0.05)
        flat = se.rectangular(lazy(FEW), 1)
        return [
            se.measured(lazy(FEW * 1e-9), 1) ** 2,
            flat,
            w - w.mean(),
            w / (w * w).mean(),
            se.measured(lazy(FEW), 1, dof=3) * K,
        ]

    for ours, expected in zip(*both(build)):
        assert ours.u.compute() == close(expected.u)
        assert ours.dof.compute() == close(expected.dof)
        assert ours.interval()[1].compute() == close(expected.interval()[1], rel=0.01)


SAMPLED = {
    "a sum of squares": lambda lazy: (se.measured(lazy(np.zeros(250)), 1) ** 2).sum(),
    "a shared divisor": lambda lazy: (lazy(FEW) / se.measured(1, 0.25)).mean(),
    "bounded rows": lambda lazy: se.rectangular(lazy(FEW[:2]), lazy(np.array([1, 0.01]))).sum(),
    "few dof": lambda lazy: np.exp(se.measured(lazy(FEW[:3]), 0.3, dof=9)).sum(),
    "lognormal rows": lambda lazy: se.lognormal(lazy(FEW[:3]), 1).mean(),
    "a variance": lambda lazy: (((w := se.measured(lazy(np.ones(30)), 1)) - w.mean()) ** 2).sum(),
    "by label": lambda lazy: (se.measured(lazy(np.zeros(30)), 1) ** 2).mean(by=lazy(np.arange(30) % 3))[1],
}


@pytest.mark.parametrize("name", SAMPLED)
def test_sampled_figures(name):
    ours, expected = both(SAMPLED[name], 100 if "squares" in name else 17)
    assert (ours.method == "linear", se.check(ours).ok) == (expected.method == "linear", se.check(expected).ok)
    assert ours.u == close(expected.u, rel=0.02)
    assert ours.interval() == close(expected.interval(), abs=0.1 * expected.u)
    sampled, again, wanted = (
        se.monte_carlo(each, 40_000)
        for each in (ours, SAMPLED[name](chunked(100 if "squares" in name else 17)), expected)
    )
    assert sampled.median == close(wanted.median, abs=0.03 * expected.u)
    assert np.array_equal(sampled.samples, again.samples)


def test_every_sum_sees_the_same_draws_however_it_is_split():
    w = se.measured(da.from_array(X[:1500], chunks=700), 0.5, dof=7)
    ones = da.ones(1500, chunks=400)
    gap = ((ones * w + 1) ** 2).sum() - (w**2).sum() - 2 * w.sum()
    assert se.monte_carlo(gap, 1000).samples == close(np.full(1000, 1500.0))


def test_pickling_keeps_the_column():
    w = se.measured(da.from_array(FEW, chunks=17).map_blocks(lambda block: block + 0), 0.1, dof=4)
    total, copy = pickle.loads(pickle.dumps(w.sum())), pickle.loads(pickle.dumps(w))
    rows = se.measured(FEW, 0.1, dof=4)
    assert_same(
        [total, (copy**2).mean(), total / w.mean() ** 2], [rows.sum(), (rows**2).mean(), rows.sum() / rows.mean() ** 2]
    )


def test_saved_sums():
    def build(lazy):
        w = se.measured(lazy(FEW), 0.01, unit="m")
        sums = [w.sum(), (K * w).mean(by=lazy(np.arange(60) % 3)), se.measured(lazy(FEW), 0.1, dof=4).mean()]
        return [*sums, sums[0] / sums[1], K]

    ours, expected = both(build)
    saved = se.loads(se.dumps(se.loads(se.dumps(dict(zip("abcde", ours))))))
    assert_same(saved.values(), expected)
    assert saved["d"][0].interval() == close(expected[3][0].interval())
    assert se.monte_carlo(saved["a"], 40_000).u == close(ours[0].u, rel=0.02)
    assert (saved["a"] - ours[0]).u == 0
    assert "not at hand" in refused(se.monte_carlo, saved["b"][0])
    alone = se.loads(se.dumps({"a": ours[0]}))["a"]
    assert "saved without them" in refused(se.covariance, alone, ours[1])


def test_refusals():
    x = da.from_array(FEW, chunks=17)
    w = se.measured(x, 0.1, dof=4)
    assert "in memory" in refused(lambda: w * FEW)
    assert "in memory" in refused(lambda: se.measured(FEW, 0.1) * w)
    assert "stay in Dask" in refused(se.check, w)
    assert "lengths" in refused(lambda: w * x[1:])
    assert "cannot be indexed" in refused(lambda: w[1:])
    assert "labels" in refused(w.sum, by=FEW)
    assert "axis" in refused(se.measured(x.reshape(6, 10), 0.1).sum, 0)
    assert "finite dof" in refused((w - w.mean()).interval)
    assert "negative" in refused(se.measured(x, -x).sum)
    assert "°C" in refused(se.measured(x, 0.1, unit="°C").sum)
    assert "column" in refused(se.formula("x*[1, 2]"), x=x)


def test_memory_is_that_of_a_partition():
    x = da.arange(2e6, chunks=50_000) / 2e6 + 1
    w = se.measured(x, 0.5, dof=9)
    assert (w.mean() + w.sum()).dof  # this loads SciPy
    tracemalloc.start()
    try:
        with dask.config.set(scheduler="synchronous"):
            ratio = (w * x).sum() / w.sum()
            assert ratio.u > 0 and ratio.dof > 1e6
        assert tracemalloc.get_traced_memory()[1] < 14e6  # a column takes 16 MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("model", ["k*(x ± 0.5)", "(k*x) ± 0.5", "exp(k*(x ± 0.5)/2000)"])
@pytest.mark.filterwarnings("ignore:these results disagree")
def test_a_fit_to_sums(model):
    def build(lazy):
        means = se.formula(model)(k=K, x=lazy(X / 1e-2)).mean(by=lazy(X.round(1)))
        return [
            *se.fit("y = a + b*x", {"x": np.arange(11.0), "y": means}).params.values(),
            means,
            se.weighted_mean(means),
        ]

    assert_same(*both(build, 700))


def test_fits_of_one_frame_are_correlated():
    data = FRAME[["x", "y"]].assign(x=FRAME.x.where((X < 1.9) & (FRAME.index >= 1000)))

    def build(frame):
        fits = [se.fit(model, frame) for model in ("y = a + b*x", "y = c*x", "1/y = d/x", "y = a + b*x")]
        return [*(each for fit in fits for each in fit.params.values()), fits[0].params["b"] - fits[1].params["c"]]

    ours = build(dd.from_pandas(data, npartitions=5))
    assert_same(ours, build(data))
    assert pair(ours[1] - ours[5]) == (0, 0)
    assert_same(se.loads(se.dumps(dict(zip("abcdefg", ours)))).values(), ours)
    assert "partitions" in refused(se.covariance, ours[0], build(dd.from_pandas(data, npartitions=2))[2])


def test_a_fit_calibrates_lazy_rows():
    def build(frame, lazy):
        fit = se.fit("y = a + b*x", frame)
        return (se.measured(lazy(FEW), 0.1) - fit.params["a"]) / fit.params["b"]

    data = FRAME[["x", "y"]][:12]
    ours, expected = build(dd.from_pandas(data, npartitions=2), chunked(17)), build(data, np.asarray)
    assert ours.u.compute() == close(expected.u)
    assert ours.dof.compute() == close(expected.dof)
    assert_same([ours.mean()], [expected.mean()])
    assert se.monte_carlo(ours.mean(), 20_000).u == close(se.monte_carlo(expected.mean(), 20_000).u, rel=0.05)


def u_of_mean(table):
    return se.table(table.assign(all=1), "m = mean(z)", by="all")["u_m"].item()


def test_a_table_has_one_source_for_each_constant(client):
    def build(frame, lazy):
        w = se.measured(lazy(FEW), 0.1, dof=3)
        constants = {
            "k": K,
            "c": w.mean(),
            "d": (w * w).sum(by=lazy(FEW > 1.5))[1],
            **se.fit("y = a + b*x", frame).params,
        }
        first = dask.compute(se.table(frame, "g = 3 ± 0.1\nz = k*x*g + c*d/x + a + b*x", constants=constants))[0]
        second = se.table(first, "t = z - c*d/x - a", constants=constants)
        return [u_of_mean(first), *first["u_z"], *second["u_t"]]

    data = FRAME[["x", "y"]][:40]
    assert build(dd.from_pandas(data, npartitions=3), chunked(17)) == close(build(data, np.asarray))


def test_sums_on_a_cluster(client):
    def build(lazy):
        w = se.measured(lazy(FEW), 0.1, dof=5)
        return w, [(K * w).sum(), (w * w).mean(by=lazy(FEW > 1.5)), K]

    (w, ours), (rows, expected) = both(build)
    made_there = client.submit(lambda pickled: pickle.loads(pickled).mean(), pickle.dumps(w)).result()
    assert_same([*ours, made_there], [*expected, rows.mean()])
    assert (w / ours[0]).u.compute() == close((rows / expected[0]).u)
    sampled = se.monte_carlo(ours[0], 500).samples
    with dask.config.set(scheduler="synchronous"):
        assert np.array_equal(sampled, se.monte_carlo(ours[0], 500).samples)


def test_arrays(client):
    x = da.from_array(X, chunks=700)
    lazy = F(k=K, x=(x, x / 50))
    assert lazy.u.compute() == close(IN_MEMORY.u)
    assert pair(lazy.mean() / K) == close(pair(IN_MEMORY.mean() / K))
    assert "row by row" in refused(se.formula("x - mean(x)"), x=x)


def test_frames(client):
    frame = dd.from_pandas(FRAME, npartitions=5)
    sums = F(k=K, x=(frame.x, frame.u_x)).sum(by=frame.lot)
    assert se.covariance(sums) == close(se.covariance(IN_MEMORY.sum(by=FRAME.lot)))
    table = se.table(frame, F.text, constants={"k": K}).compute()
    assert u_of_mean(table) == close(IN_MEMORY.mean().u)


def test_a_linear_fit(client):
    data = FRAME[["x", "y"]].assign(y=FRAME.y.where(X < 1.9))
    ours, whole = (se.fit("y = a + b*x", each) for each in (dd.from_pandas(data, npartitions=7), data))
    assert (ours.left_out, ours.r2, *pair(ours.predict(x=1.5))) == close(
        (whole.left_out, whole.r2, *pair(whole.predict(x=1.5)))
    )
    assert str(ours).splitlines()[:6] == str(whole).splitlines()[:6]


def test_sources_made_on_workers_are_distinct(client):
    made = list(client.run(se.measured, 1.0, 0.1).values())
    assert se.correlation(*made)[0, 1] == 0


def test_the_loss_of_a_worker(client, tmp_path):
    def crash_once(block, marker=tmp_path / "crashed"):
        if block.size and block[0] == X[2100] and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    x = da.from_array(X, chunks=700).map_blocks(crash_once, dtype=float)
    assert pair(F(k=K, x=(x, x / 50)).mean()) == close(pair(IN_MEMORY.mean()))
    assert (tmp_path / "crashed").exists()


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow])
def test_a_series_on_the_left_of_an_operator(operation):
    frame = dd.from_pandas(FRAME[:60], npartitions=3)
    for lazy, plain in ((K, K), (se.measured(frame.x, 0.01), se.measured(FEW, 0.01))):
        found, expected = operation(frame.x + 1, lazy), operation(FEW + 1, plain)
        assert found.u.compute() == close(expected.u) and pair(found.mean()) == close(pair(expected.mean()))
    assert "one column" in refused(operation, frame[["x"]], K)


@pytest.mark.parametrize(("wrap", "tolerance"), [(chunked(17), 1e-7), (np.asarray, 1e-9)])
@pytest.mark.parametrize(("gap", "count"), [(0.5, 2), (2, 3)])
def test_constants_that_differ_only_by_rounding_are_one_variable_of_a_table(wrap, tolerance, gap, count):
    column, signs = se.measured(wrap(FEW), 0.1), np.resize([1.0, -1.0], FEW.size)
    weights = {"c": 1 + 0 * signs, "d": 1 + gap * tolerance * signs, "e": signs * FEW}
    constants = {name: (column * wrap(each)).sum() for name, each in weights.items()}
    out = se.table(pd.DataFrame({"x": [2.0]}), "y = c*x + d + e", constants=constants)
    parts = out.filter(like="#").to_numpy()[0]
    expected = 0.1 * np.linalg.norm(2 * weights["c"] + weights["d"] + weights["e"])
    assert parts.size == count and np.linalg.norm(parts) == close(expected, rel=1e-6)


@pytest.mark.parametrize(("growth", "passes"), [(1e-10, 0), (1e-8, 1)])
def test_a_sum_is_read_again_only_for_an_input_that_is_more_uncertain(growth, passes):
    k, w = se.measured(2, 0.02), se.measured(da.from_array(FEW, chunks=17), 0.01)
    total, wider = np.exp(k * w).sum(), se.Quantity.of(k.origin.replaced(u=0.02 * (1 + growth)))
    (restated,) = rebuilt([total], lambda node: wider if node is k else None)
    started = []
    with Callback(start=started.append):
        u = restated.u
    assert len(started) == passes and u == close(np.exp(wider * se.measured(FEW, 0.01)).sum().u, rel=1e-12)


def test_other_dask_objects_on_the_left():
    series = dd.from_pandas(FRAME[:60], npartitions=3).x
    assert pair((series.sum() * K).compute()) == close(pair(FEW.sum() * K))
    assert "an operator" in refused(series.mul, K) and "a real one" in refused(lambda: series * (K * 1j))
    for job in (lambda: series % K, lambda: np.rint(se.measured(series, 0.1))):
        assert "on Dask" in refused(job)


@pytest.mark.filterwarnings("ignore")
def test_every_ufunc_gives_what_it_does_in_memory_or_is_refused():
    a, b = np.array([-1.7, -0.4, 0.3, 0.8, 1.6, np.nan]), np.array([0.6, -1.3, 0.9, np.nan, 2.2, 1.1])
    for ufunc in {each for each in vars(np).values() if isinstance(each, np.ufunc) and not each.signature}:
        given = [
            [se.measured(wrap(each), 0.001) * 1 for each in (a, b)[: ufunc.nin]] for wrap in (chunked(6), np.array)
        ]
        with contextlib.suppress(se.SymerrError):
            found, expected = (ufunc(*inputs) for inputs in given)
            found, expected = (getattr(each, "value", each) for each in (found, expected))
            np.testing.assert_allclose(found.compute(), expected, err_msg=ufunc.__name__)


def test_equality_goes_row_by_row():
    x = se.measured(da.arange(4.0, chunks=2), 0.1)
    assert (x == 1).compute().tolist() == [False, True, False, False]
    assert ((x != 1) * x).sum().value == 5
    assert "neither true nor false" in refused(bool, x)
