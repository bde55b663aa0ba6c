"""The README, the manual, its examples and the docstrings run as they stand."""

import doctest
import re
import runpy
import typing
from pathlib import Path

import matplotlib
import pytest

import fairk
from fairk import estimators

matplotlib.use("Agg")

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]
PUBLIC = [getattr(module, name) for module in (fairk, estimators) for name in module.__all__]
PUBLIC = [thing for thing in PUBLIC if not typing.get_origin(thing)]  # a type alias has no docstring


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


def check_examples(text, names, title):
    test = doctest.DocTestParser().get_doctest(text, names, title, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False).failed == 0
    names.update(test.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    names = {}
    for block in BLOCK.findall(page.read_text("utf-8")):
        if block.startswith(">>>"):
            check_examples(block, names, page.name)
        else:
            exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_docstring(thing):
    assert thing.__doc__
    check_examples(thing.__doc__, {}, thing.__name__)


@pytest.mark.parametrize("script", sorted(ROOT.glob("docs/examples/*.py")), ids=lambda script: script.name)
def test_example(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
