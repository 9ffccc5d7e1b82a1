"""The manual's examples run, and its links lead somewhere."""

import gzip
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import skbnswarm
from skbnswarm import baselines, datasets, metrics

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
EXAMPLES = {name: re.findall(r"```python\n(.*?)```", text, re.S) for name, text in TEXTS.items()}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PAGES if EXAMPLES[name]])
def test_examples_run(name, tmp_path, monkeypatch, request):
    if name == "study.md":
        survey = request.getfixturevalue("data") / "surveys" / "nhefs.csv.gz"
        (tmp_path / "nhefs.csv").write_bytes(gzip.decompress(survey.read_bytes()))
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for number, example in enumerate(EXAMPLES[name], 1):
        exec(compile(example, f"{name}, example {number}", "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    for path, heading in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", TEXTS[name]):
        target = PAGES[name].parent / (path or name)
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


@pytest.mark.parametrize("module", [skbnswarm, baselines, datasets, metrics])
def test_every_public_name_is_listed_and_has_an_example(module):
    for name in module.__all__:
        assert re.search(rf"\b{name}\b", TEXTS["api.md"]), name
        if callable(thing := getattr(module, name)):
            assert ">>>" in thing.__doc__, name


def test_the_readme_lists_every_page():
    """Its tables are also the built manual's table of contents."""
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", TEXTS["README.md"], re.M)
    assert sorted(listed) == sorted(set(PAGES) - {"README.md", "index.md"})
