import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import close, pair, refused

import symerr as se

GENERATOR = np.random.default_rng(0)
X = GENERATOR.uniform(1, 2, 4000)
FRAME = pd.DataFrame({"x": X, "u_x": X / 50, "y": 3 * X + GENERATOR.normal(0, 0.1, X.size), "lot": X.round(1)})
F, K = se.formula("z = k*x**2*(1 ± 0.01)"), se.measured(2, 0.02, name="k")
IN_MEMORY = F(k=K, x=(X, X / 50))


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as opened:
        yield opened


def test_arrays():
    x = da.from_array(X, chunks=700)
    lazy = F(k=K, x=(x, x / 50))
    assert lazy.u.compute() == close(IN_MEMORY.u)
    assert pair(lazy.mean() / K) == close(pair(IN_MEMORY.mean() / K))
    assert "row by row" in refused(se.formula("x - mean(x)"), x=x)


def test_frames():
    frame = dd.from_pandas(FRAME, npartitions=5)
    sums = F(k=K, x=(frame.x, frame.u_x)).sum(by=frame.lot)
    assert se.covariance(sums) == close(se.covariance(IN_MEMORY.sum(by=FRAME.lot)))
    table = se.table(frame, F.text, constants={"k": K}).compute()
    assert se.table(table, "m = mean(z)")["u_m"].iloc[0] == close(IN_MEMORY.mean().u)


def test_a_linear_fit():
    data = FRAME[["x", "y"]].assign(y=FRAME.y.where(X < 1.9))
    ours, whole = (se.fit("y = a + b*x", each) for each in (dd.from_pandas(data, npartitions=7), data))
    assert (ours.left_out, ours.r2, *pair(ours.predict(x=1.5))) == close(
        (whole.left_out, whole.r2, *pair(whole.predict(x=1.5)))
    )
    assert str(ours).splitlines()[:6] == str(whole).splitlines()[:6]


def test_sources_made_on_workers_are_distinct(client):
    made = list(client.run(se.measured, 1.0, 0.1).values())
    assert se.correlation(*made)[0, 1] == 0


def test_the_loss_of_a_worker(tmp_path):
    def crash_once(block, marker=tmp_path / "crashed"):
        if block.size and block[0] == X[2100] and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    x = da.from_array(X, chunks=700).map_blocks(crash_once, dtype=float)
    assert pair(F(k=K, x=(x, x / 50)).mean()) == close(pair(IN_MEMORY.mean()))
    assert (tmp_path / "crashed").exists()
