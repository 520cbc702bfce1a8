"""Each row of docs/validation.md: our figure is the one on the page, and is as near the published one as it says."""

import re
import warnings
from functools import cache

import pytest
from support import ROOT

import symerr as se

PAGE = (ROOT / "docs" / "validation.md").read_text(encoding="utf-8")
ROWS = [
    (example, *row)
    for example, table in re.findall(r"`examples/(\S+)\.symerr`.*?\n\n(\|.*?)\n(?:\n|\Z)", PAGE, re.DOTALL)
    for row in re.findall(r"\| `(.+)` \| (\S+) \| (\S+) \| (\S+) \|", table)
]


@cache
def names_after(example):
    opened = se.Session(directory=ROOT / "examples")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", se.SymerrWarning)
        opened.run(f'run "{example}.symerr"')
    return {"se": se, **{name: opened[name] for name in opened}}


def test_the_page_has_rows():
    assert len(ROWS) == PAGE.count("\n| `") > 30


@pytest.mark.parametrize(("example", "figure", "published", "ours", "within"), ROWS)
def test_published_figure(example, figure, published, ours, within):
    found = eval(figure, names_after(example))
    assert f"{found:.{len(ours.partition('.')[2])}f}" == ours
    assert abs(found - float(published)) <= float(within)
