"""math.isnan and its like are answered, while a float that could be calculated with is still refused."""

import math
from math import isnan
from math import sqrt as isinf

import pytest

import symerr as se

LENGTH = se.measured(2, 0.1, unit="m")


def test_the_questions_are_answered():
    rows, finite = se.measured([1, math.nan], 0.1), math.isfinite
    for _ in range(100):  # Python rewrites a call that it makes often
        answers = [math.isnan(LENGTH), math.isinf(abs(LENGTH) * 2), finite(rows[0]), isnan(rows[0] + rows[1])]
        assert answers == [False, False, True, True]
    assert not math.isnan(LENGTH)
    assert [isnan(row) for row in rows] == [False, True]
    assert eval("m.isfinite(x)", {"m": math}, {"x": LENGTH})


@pytest.mark.parametrize(
    "call",
    [
        lambda x: float(x),
        lambda x: math.sqrt(x),
        lambda x: isinf(x),
        lambda x: math.isnan(float(x)),
        lambda x: math.isnan(math.sin(x)),
        lambda x: math.isnan(int(x)),
        lambda x: math.isnan(x) or math.exp(x),
        lambda x: math.pow(math.isnan(x), x),
        lambda x: [(math.sin if x else math.isnan)(x), 1, 2, 3],
        lambda x: (math.sin or math.isnan)(x),
        lambda x, isnan=math.cos: isnan(x),
        lambda x: math.isnan(x * [1, 2]),
    ],
)
def test_no_other_call_gets_a_float(call):
    with pytest.raises(TypeError, match="would lose its uncertainty"):
        call(LENGTH)
