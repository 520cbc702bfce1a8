"""Each row of docs/validation.md: our figure is the one on the page, and is as near the published one as it says."""

import re
import warnings
from functools import cache

import pytest
from support import ROOT

import symerr as se

PAGE = (ROOT / "docs" / "validation.md").read_text(encoding="utf-8")


def script_of(section):
    example = re.search(r"`examples/(\S+)`", section)
    return f'run "{example[1]}"' if example else "\n".join(re.findall(r"^>>> (.+)", section, re.MULTILINE))


ROWS = [
    (script_of(section), *row)
    for section in PAGE.split("\n## ")
    for row in re.findall(r"\| `(.+)` \| (\S+) \| (\S+) \| (\S+) \|", section)
]


@cache
def names_after(script):
    opened = se.Session(directory=ROOT / "examples")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", se.SymerrWarning)
        opened.run(script)
    return {"se": se, **{name: opened[name] for name in opened}}


def test_the_page_has_rows():
    assert len(ROWS) == PAGE.count("\n| `") > 30


@pytest.mark.parametrize(("script", "figure", "published", "ours", "within"), ROWS)
def test_published_figure(script, figure, published, ours, within):
    found = eval(figure, names_after(script))
    assert f"{found:.{len(ours.partition('.')[2])}f}" == ours
    assert abs(found - float(published)) <= float(within)
