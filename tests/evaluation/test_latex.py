"""The LaTeX compiles with no package, and stays on the page."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from skbnswarm import compare
from skbnswarm._evaluation.render import latex_text

pytestmark = pytest.mark.slow

X, y = np.random.default_rng(0).normal(size=(12, 2)), np.array(["no", "yes"] * 6)


@pytest.fixture
def compiled(absent, tmp_path):
    """Compile at the smallest and the largest standard size, and fail on any complaint."""
    program = shutil.which("pdflatex") or absent("pdflatex is not on PATH")

    def run(text, preamble=""):
        (tmp_path / "tables.tex").write_text(text, encoding="utf-8")
        for size in (10, 12):
            (tmp_path / "paper.tex").write_text(
                rf"\documentclass[{size}pt]{{article}}{preamble}\begin{{document}}"
                r"\listoftables Text.\par\input{tables}\end{document}"
            )
            command = [program, "-interaction=nonstopmode", "-halt-on-error", "paper"]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
            log = (tmp_path / "paper.log").read_text(errors="replace")
            assert done.returncode == 0, log[-1500:]
            assert re.findall("Overfull.*|Float too large.*|Missing character.*", log) == []
            (tmp_path / "paper.lot").unlink()
        return text

    return run


def guesses(names):
    return {n: DummyClassifier(strategy="uniform", random_state=s) for s, n in enumerate(names)}


def test_a_greek_letter(compiled):
    text = compiled(compare({"NB α=1": GaussianNB()}, X, y, cv=2).to_latex())
    assert r"NB $\alpha$=1 &" in text
    assert "noglyph" not in text


def test_every_letter_that_is_spelled_or_left_alone(compiled):
    letters = [*map(chr, range(0x250)), *latex_text._SPELLINGS, *latex_text._AS_THEY_ARE]
    words = "\n\n".join(map(latex_text.escaped, letters))
    compiled(f"{latex_text.NO_GLYPH_PREAMBLE}\n{words}")


def test_no_letter_is_wider_than_its_estimate(compiled):
    letters = [*map(chr, range(33, 127)), *latex_text._SPELLINGS, *latex_text._AS_THEY_ARE, "中"]
    boxes = [
        rf"\hbox to {latex_text.printed_width(c) + 0.001}em{{{latex_text.escaped(c)}\hfil}}"
        for c in letters
    ]
    compiled("\n".join([latex_text.NO_GLYPH_PREAMBLE, r"\small", *boxes]))


def test_letters_that_the_fonts_lack_are_explained_and_can_be_restored(compiled):
    report = compare(guesses(["лес", "森🌲"]), {"dąb": (X, y)}, cv=2)
    text = compiled(report.to_latex())
    assert r"\noglyph{68EE}{森}" in text
    assert r"\newcommand{\noglyph}[2]{#2}" in text
    compiled(text, r"\newcommand{\noglyph}[2]{?}")


@pytest.mark.parametrize(("n_sets", "n_metrics", "n_models"), [(14, 4, 6), (1, 1, 11), (35, 1, 2)])
def test_large_comparisons_keep_every_cell(compiled, n_sets, n_metrics, n_models):
    sets = {f"data set {number}.csv": (X, y) for number in range(n_sets)}
    scoring = {
        f"metric {n}": lambda model, X, y: np.mean(model.predict(X) == y) for n in range(n_metrics)
    }
    report = compare(guesses(f"model {n}" for n in range(n_models)), sets, cv=2, scoring=scoring)
    text = compiled(report.to_latex())
    assert len(re.findall(r"\d \$\\pm\$ \d", text)) == len(report.summary)
    assert text.count(" vs ") == len(report.p_values) + len(report.wilcoxon)


def test_long_and_awkward_names(compiled):
    names = ["HistGradientBoostingClassifier(max_depth=3)", "W" * 60, "a long name " * 9]
    names += ['[x]*<&%$#_{}~^|"`\\ a---b\n', "ŻÓŁĆ é ñ ≤ 10⁻³"]
    models = guesses(names) | {"fails": GaussianNB(priors="/a/long/path" * 20)}
    sets = {name: (X, np.where(y == "yes", "z" + name, y)) for name in names[:4]}
    scoring = {names[0]: "neg_log_loss", "wide": lambda *_: -1234567.0}
    compiled(compare(models, sets, cv=2, scoring=scoring).to_latex())
    compiled(compare(models, X, y, cv=2, scoring=dict.fromkeys(names, "f1")).to_latex())
