"""Each public function of NumPy agrees with NumPy in value and with finite differences in covariance, or is refused."""

import warnings

import numpy as np
import pytest
from support import close

import symerr as se
from symerr.quantities.numpy_functions import handlers, name_of
from symerr.sampling.draws import AS_STATED
from symerr.sampling.replay import Replay

VALUES = np.random.default_rng(5).permutation(np.linspace(0.113, 0.937, 24) ** 1.1)
US = np.linspace(1e-6, 3e-6, 24)
MASK = np.array([True, False, True, True, False, True])
PUBLIC = {
    name_of(function): function
    for module in (np, np.linalg, np.fft, np.lib.stride_tricks, np.lib.scimath)
    for function in vars(module).values()
    if isinstance(function, np.ufunc | type(np.sum))
}
# In a call, x and y are columns of 6 and t a rising one, A and B are 3×3, M is 3×4, T is 2×3×4, and a and b scalars.
USUAL = ["x", "A", "x, y", "A, B", "a", "x, 2"]
REDUCING = ["x", "T, (0, 2)", "T, axis=-2, keepdims=True", "T, keepdims=True", "a", "T, ()"]
MASKED = [*REDUCING, "x, where=MASK", "T.reshape(4, 6), 1, where=MASK"]
EXTREMES = [*REDUCING, "x, initial=0.5", "x, where=MASK, initial=b", "T.reshape(4, 6), 1, where=MASK, initial=0.4"]
LISTS = ["[x, y]", "(A, B, np.eye(3))"]
CALLS = {
    "sum prod": [*MASKED, "x, initial=2", "x[:0]", "x[:5]"],
    "mean": MASKED,
    "std var": ["x", "T, (0, 2), ddof=1", "T, 1, keepdims=True", "x, where=MASK", "x, correction=1", "x, mean=a"],
    "min max amin amax": EXTREMES,
    "median ptp": REDUCING[:4],
    "nansum nanprod nanmean nanmin nanmax nanmedian": [*REDUCING[:4], "gap", "gaps, 1", "gaps, axis=0"],
    "nanstd nanvar": ["gap, ddof=1", "gaps, 1"],
    "nancumsum nancumprod nanargmin nanargmax": ["gap", "gaps, 1"],
    "quantile": ["x, 0.3", "T, [[0, 0.45], [0.5, 1]], (0, 2), keepdims=True", "x, q=0.3, method='hazen'"],
    "percentile": ["x, 30", "M, (10, 75), 1", "x, 33, method='nearest'", "x, 45, method='midpoint'"],
    "nanquantile nanpercentile": ["gap, 0.4", "gaps, [0.2, 0.9], 1"],
    "average": ["x", "x, weights=y", "x[:2], weights=(1, 3)", "M, 0, x[:3], True", "T, (2, 0), M[:2].T, keepdims=True"],
    "cov": ["x", "x, y", "M", "M, rowvar=False, bias=True", "M, fweights=[1, 2, 3, 1], aweights=y[:4]"],
    "corrcoef": ["x, y", "M", "M, rowvar=False"],
    "cumsum cumprod": ["x", "x[:5]", "T", "T, 1", "T, axis=-1"],
    "cumulative_sum cumulative_prod": ["x", "M, axis=1, include_initial=True"],
    "sort": ["x", "T, 1", "M, axis=None"],
    "partition argpartition": ["x[:3], 1"],
    "diff": ["x", "T, 2, 1", "x, prepend=0, append=a", "M, axis=0, append=M[:1]**2", "x, 0"],
    "ediff1d": ["M", "x, to_begin=a, to_end=[1, 2]"],
    "gradient": [
        "x", "x, t", "x, a, edge_order=2", "x, t, edge_order=2", "M", "M, t[:3], 2", "T, t[:3], axis=1", "x[:2]",
    ],
    "trapezoid": ["x", "x, t", "M, dx=a, axis=0", "T, t[:3], axis=1", "A, B"],
    "unwrap": ["20 * x", "9 * M, axis=0, period=2", "20 * x, 5"],
    "interp": ["x[:1] + 1, t, y", "a + 1, t, y", "M + 1, t, y", "9 * x - 2, t, y, a, 7", "9 * x, t, y, period=2.1"],
    "convolve correlate": [
        f"{pair}, '{mode}'" for pair in ("x, y[:4]", "x[:2], y", "x[:3], y") for mode in ("full", "same", "valid")
    ],
    "histogram": ["x", "x, 3, weights=y", "np.arange(6), [1, 2, 4], weights=y", "x, 2, (0.2, 0.8), True, y"],
    "histogram2d": ["x, y, 2, [(0, 1), (0, 1)], weights=t", "x, y, [0, 0.4, 1], density=True, weights=t"],
    "histogramdd": ["M.T, 2, [(0, 1)] * 3, weights=x[:4]", "[x, y], [[0, 0.5, 1], [0, 0.3, 1]]"],
    "bincount": ["[0, 2, 2, 1, 0, 4], x", "[0, 2, 2, 1, 0, 4], weights=x, minlength=7"],
    "einsum": [
        "'ij,jk', A, M", "'ii', A", "'ii->i', A", "'ij->', M", "'...j,j', T, x[:4]", "'i,j->ji', x, y", "'ba', M",
        "'bij,bkj->bik', T, T", "'i,ij,j', x[:3], M, y[:4]", "'ij,ij->i', A, B", "A, [0, 1], M, [1, 2], [2, 0]",
        "'...,...', a, M", "'ij,ij->ij', M, M[:1]", "'i...j,...->j...', T, x[:3]", "'ij,kl', A, M[:1]",
    ],
    "einsum_path": ["'ij,jk', A, M"],
    "matmul linalg.matmul": [
        "A, M", "x, y", "A, T", "T, M.T", "x[:3], T", "T, x[:4]", "T[:, None], T.mT", "x[:2], (1, 2)",
    ],
    "dot inner": ["x, y", "A, B", "a, M", "T, x[:4]", "T[..., :3], T[..., 1:]"],
    "tensordot": ["T, M", "A, M, 1", "x, y, 0", "T, T, ([0, 2], [0, 2])"],
    "linalg.tensordot": ["T, M"],
    "vdot outer kron": ["x, y", "A, B"],
    "linalg.outer polyadd polysub polymul polydiv": ["x, y[:3]", "x[:2], y"],
    "vecdot linalg.vecdot": ["T, M", "A, B, axis=0"],
    "matvec": ["T, x[:4]"],
    "vecmat": ["x[:3], T"],
    "cross linalg.cross": ["A, x[:3]", "A, B, axis=0"],
    "trace": ["A", "T, 1, 1, 2"],
    "linalg.multi_dot": ["[x[:3], A, M]"],
    "polyval": ["x, a", "x[:3], M", "[a, 2, b], y", "[1, 2, 3], x", "x[:1], y"],
    "polyfit": ["np.arange(6), y, 2", "t, y, 3", "t, y, 1, w=x", "t[:3], M, 1", "t, y, 0"],
    "polyder polyint": ["x", "x, 2"],
    "poly": ["x"],
    "vander": ["x", "x, 3, True"],
    "clip": ["x, 0.3, 0.7", "x, y, None", "x, 0.3, np.inf"],
    "round around": ["10 * x", "x, 2", "1000 * a, -1"],
    "rint trunc fix modf floor ceil sign absolute signbit angle": ["10 * x - 5"],
    "remainder fmod floor_divide divmod copysign heaviside": ["7 * x - 3, y - 0.5", "M, a", "3, x"],
    "arccosh": ["x + 1"],
    "fmin fmax": ["gap, y"],
    "nan_to_num isnan isfinite": ["gap"],
    "ldexp": ["x, 3"],
    "linspace logspace geomspace": ["a, b, 4", "x, 2, 3, False, axis=1"],
    "concatenate stack": [*LISTS, "[A, B], axis=1"],
    "hstack vstack dstack column_stack": LISTS,
    "block": ["[[A, B], [np.eye(3), A]]"],
    "append": ["x, (1, 2)", "A, values=B, axis=0"],
    "insert": ["x, 1, a"],
    "delete take repeat roll tile": ["x, 2", "M, 1"],
    "reshape resize": ["x, (2, 3)"],
    "broadcast_to": ["x, (2, 6)", "a, 3"],
    "swapaxes moveaxis": ["T, 0, 2"],
    "rollaxis expand_dims": ["T, 2"],
    "split array_split hsplit vsplit dsplit": ["T.reshape(2, 2, 6), 2"],
    "take_along_axis": ["M, np.array([[0], [2], [1]]), 1"],
    "compress extract": ["MASK, x"],
    "where": ["MASK, x, y", "x > 0.5, a, 0", "x"],
    "select": ["[MASK, x > 0.5], [x, y], a"],
    "choose": ["[0, 1, 1, 0, 1, 0], [x, y]"],
    "piecewise": ["x, [x < 0.3, x > 0.6], [np.sqrt, 2, lambda rest: -rest]", "x, [MASK], [np.exp]"],
    "pad": ["x, 2", "M, (1, 2), constant_values=(a, 3)", "x, 3, 'reflect'", "M, (2, 1), 'mean'", "x, 1, 'median'"],
    "trim_zeros": ["np.pad(x, 2)", "np.pad(x, 2), 'b'"],
    "apply_along_axis": ["np.diff, 1, T", "np.sum, 0, M"],
    "apply_over_axes": ["np.sum, T, [0, 2]"],
    "lib.stride_tricks.sliding_window_view": ["x, 3"],
    "full_like": ["x, a", "x, 1, bool", "x, 2, shape=3"],
    "zeros_like ones_like": ["M", "x, dtype=int"],
    "astype can_cast": ["x, float"],
    "searchsorted": ["t, x + 1"],
    "digitize": ["x + 1, t"],
    "common_type": ["x, y"],
    "lexsort": ["(x, y)"],
}  # fmt: skip
CALLS = {name: calls for names, calls in CALLS.items() for name in names.split()}
CHOSEN_ONCE = {  # edges and masks
    ("histogram", "x, 3, weights=y"),
    *((name, call) for name in ("where", "select", "piecewise") for call in CALLS[name] if "x > " in call),
}
UNLIKE_AN_ARRAY = (
    "array_repr",
    "array_str",
    "array2string",
    "empty_like",
    "may_share_memory",
    "shares_memory",
    "savetxt",
)


def called(function, call, v):
    given = {"x": v[:6], "y": v[6:12], "t": np.cumsum(v[12:18]) + np.arange(6) / 2, "a": v[18], "b": v[19]}
    given |= {"A": v[:9].reshape(3, 3), "B": v[9:18].reshape(3, 3), "M": v[12:].reshape(3, 4), "T": v.reshape(2, 3, 4)}
    if "gap" in call:
        given |= {"gap": np.where(MASK, v[:6], np.nan), "gaps": np.where(np.eye(3, 4), np.nan, given["M"])}
    return leaves(eval(f"f({call})", {"f": function, "np": np, "MASK": MASK}, given))


def leaves(found):
    return [leaf for each in found for leaf in leaves(each)] if isinstance(found, list | tuple) else [found]


def check(name, call):
    function = PUBLIC[name]
    found, right = called(function, call, se.measured(VALUES, US)), called(function, call, VALUES)
    steps = np.diag(US)
    moved = [(called(function, call, VALUES + step), called(function, call, VALUES - step)) for step in steps]
    assert len(found) == len(right)
    for at, (ours, theirs) in enumerate(zip(found, right)):
        if np.asarray(theirs).dtype.kind != "f":
            assert np.iscomplexobj(theirs) or np.array_equal(getattr(ours, "value", ours), theirs), call
            continue
        assert np.shape(ours) == np.shape(theirs), call
        assert np.ravel(getattr(ours, "value", ours)) == close(np.ravel(theirs), abs=1e-12), call
        factor = np.array([np.ravel(up[at] - down[at]) / 2 for up, down in moved]).T
        if isinstance(ours, se.Quantity) and ours.size:
            covariance = factor @ factor.T
            assert np.allclose(se.covariance(ours), covariance, 1e-5, 1e-6 * covariance.max() + 1e-24), call
            assert np.allclose(np.ravel(ours.u) ** 2, covariance.diagonal(), 1e-5, 1e-24), call
        else:
            assert name.startswith("histogram") or not factor.any(), call  # edges are chosen once


def suits_numpy(name, call):
    try:
        with warnings.catch_warnings(action="error"):
            return all(np.isfinite(leaf).all() for leaf in called(PUBLIC[name], call, VALUES.copy()) if np.ndim(leaf))
    except (TypeError, ValueError, IndexError, Warning):
        return False


@pytest.mark.parametrize("name", sorted(set(PUBLIC) - set(UNLIKE_AN_ARRAY)))
def test_it_is_right_or_refused_by_name(name, tmp_path):
    if name not in handlers():
        assert name not in CALLS
        x = se.measured(VALUES, US)
        messages = []
        for args in ([x], [x, x], [x, x, x], [x, x, x, x], [tmp_path / "never written", x]):
            with pytest.raises(TypeError) as caught:
                PUBLIC[name](*args)
            if isinstance(caught.value, se.SymerrError):
                assert f"numpy.{name} " in str(caught.value)
                return
            messages.append(caught.value)
        pytest.fail(f"no call reached symerr: {messages}")
    elif name in CALLS:
        for call in CALLS[name]:
            check(name, call)
    elif not name.startswith(("linalg.", "fft.")):  # those have tests of their own
        calls = [call for call in USUAL if suits_numpy(name, call)]
        assert calls
        for call in calls[:2]:
            check(name, call)


@pytest.mark.parametrize("name", sorted(CALLS.keys() & PUBLIC.keys()))
def test_a_saved_result_gives_numpy_s_answer_in_each_trial(name, monkeypatch):
    monkeypatch.setattr("symerr.sampling.straight.MOST_ROWS", 0)
    x = se.measured(VALUES, 0.03)
    for call in CALLS[name]:
        found = called(PUBLIC[name], call, x)[0]
        if isinstance(found, se.Quantity) and (name, call) not in CHOSEN_ONCE:
            saved = se.loads(se.dumps({"y": found}))["y"]
            for trial in Replay([x, saved]).outcomes(4, AS_STATED).T:
                assert trial[24:] == close(np.ravel(called(PUBLIC[name], call, trial[:24])[0]), abs=1e-9), call
