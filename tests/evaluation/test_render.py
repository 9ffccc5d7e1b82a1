import csv
import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import skbnswarm
from skbnswarm import compare
from skbnswarm._evaluation.render import text

NAMES = ["<script>alert(1)</script>", 'a"b', "50%_x", "=1+1", "[x]|*y*\\$&{é}"]
X, y = load_iris(return_X_y=True, as_frame=True)


@pytest.fixture(scope="module")
def report():
    """Awkward names for models, columns, classes and the data set, and one failure."""
    models = [make_pipeline(skbnswarm.TANClassifier()), GaussianNB(), SVC(), DummyClassifier()]
    classes = y.map(dict(enumerate(NAMES))).rename("<b>kind")
    data = {"<i>iris": (X.set_axis(NAMES[:4], axis=1), classes)}
    return compare(dict(zip(NAMES, [*models, SVC(kernel="<img src=x>")])), data)


@pytest.fixture(scope="module")
def browser(absent):
    program = shutil.which("chromium") or absent("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def winners(report):
    best = report.summary.query("tied_for_best")
    assert 0 < len(best) < len(report.summary)
    return [f"{mean:.3f} ± {std:.3f}" for mean, std in zip(best["mean"], best["std"])]


def test_terminal(report):
    assert re.findall(r"(\S+ ± \S+) \*", str(report)) == winners(report)
    assert all(f"\n  {name} " in str(report) for name in NAMES)
    assert r"a\n\x1b[2J" in str(compare({"a\n\x1b[2J": GaussianNB()}, X, y))


def test_markdown_as_a_parser_reads_it(report):
    tokens = MarkdownIt().enable("table").parse(report.to_markdown())
    inline = [
        [t for t in token.children if t.type != "text" or t.content]
        for token in tokens
        if token.children
    ]
    assert {part.type for parts in inline for part in parts} == {
        "text",
        "strong_open",
        "strong_close",
    }
    assert set(NAMES) <= {parts[0].content for parts in inline}
    assert [p[1].content for p in inline if p[0].type == "strong_open"] == winners(report)


def test_latex(report):
    text = report.to_latex()
    bold = [cell.replace(r"$\pm$", "±") for cell in re.findall(r"\\textbf\{(.*?)\}", text)]
    assert bold == winners(report)
    for name in [r"\textless{}script\textgreater{}alert", r"a\texttt{\char34}b", r"50\%\_x"]:
        assert f"\n{name}" in text
    assert r"{[}x{]}\textbar{}{*}y{*}\textbackslash{}\$\&\{é\} & failed \\" in text


def test_csv(report, tmp_path):
    report.to_csv(tmp_path / "summary.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "summary.csv").read_text("utf-8"))))
    assert [row["model"] for row in rows] == [name.replace("=", "'=") for name in NAMES]
    assert [float(row["mean"]) for row in rows[:4]] == report.summary["mean"][:4].tolist()


@pytest.mark.parametrize("dtype", [object, "string", "category", "large_string[pyarrow]"])
def test_any_text_stays_one_cell_of_a_csv(dtype):
    cells = [f"hi{sign}=2+2" for sign in '\r\n,;\t"\v\f\x1c\x85\u2028'] + ["a\r\nb", text._BREAKS]
    frame = pd.DataFrame({"a\rb": pd.Series([*cells, "\r=1"], dtype=dtype), "n": -0.5})
    written = text.csv(frame)
    rows = list(csv.reader(io.StringIO(written, newline="")))
    assert rows == [["a\rb", "n"], *([cell, "-0.5"] for cell in [*cells, "'\r=1"])]
    assert re.sub(r'("[^"]*")+', "", written) == ",n\n" + ",-0.5\n" * len(frame)


@pytest.mark.parametrize(
    "form", ["__repr__", "_repr_html_", "to_html", "to_markdown", "to_latex", "to_csv"]
)
@pytest.mark.slow
def test_every_form_cautions_against_the_paired_t_test_and_names_the_positive_class(form):
    def shown(**options):
        report = compare([GaussianNB(), DummyClassifier()], X, y > 0, **options)
        return re.sub(r"^%.*|\\(?=_)", "", getattr(report, form)(), flags=re.M)

    caution = "The paired t-test rejects too often. For a result to publish, use the test "
    assert caution + "5x2cv_f." in shown(test="paired_t")
    assert caution + "corrected_t." in shown(test="paired_t", cv=2)
    assert not re.search("p, paired t|tied_by_paired_t", shown(test="paired_t"))
    corrected = shown(cv=2, positive=False)
    assert "Ties are decided by the test corrected_t." in corrected
    assert re.search("p, paired t|tied_by_paired_t", corrected)
    assert re.search("The positive class is .{1,20}False", corrected)


@pytest.mark.parametrize("form", ["__repr__", "to_html", "to_markdown", "to_latex"])
def test_a_small_difference_keeps_its_sign(form):
    models = {"a": DummyClassifier(), "b": GaussianNB()}
    report = compare(models, X, y, scoring=lambda model, X, y: 0.0002 * hasattr(model, "var_"))
    shown = getattr(report, form)().replace("$-$", "-").replace("\\-", "-")
    assert shown.count("-0.0002") == 3  # The difference, and both ends of its interval.
    assert "+0.000" not in shown


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.slow
def test_the_page(report, browser, tmp_path, width):
    path = tmp_path / "report.html"
    report.to_html(path)
    page = browser.new_context(offline=True, viewport={"width": width, "height": 800}).new_page()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []
    assert page.locator("script, img:not([src^='data:'])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".verdict").inner_text() == report.verdict
    assert page.locator("h2").all_inner_texts() == [
        "Fold scores",
        "Pairwise tests",
        "Calibration",
        "Confusion matrices",
        "Learned networks",
        "To reproduce this",
    ]
    assert page.locator("table").first.locator("tbody th").all_inner_texts() == NAMES
    assert page.locator("td strong").all_inner_texts() == winners(report)
    assert page.locator(".strip i").count() == 40
    assert page.locator(".matrix").first.locator("tbody th").all_inner_texts() == sorted(NAMES[:3])
    assert f"<b>kind → {NAMES[0]}" in page.locator(".network li").all_text_contents()
    assert page.locator(".network img").evaluate("image => image.naturalWidth") > 0
    picture = page.locator(".network img")
    assert picture.bounding_box()["width"] < width
    page.get_by_label("Full size").check()
    assert round(picture.bounding_box()["width"]) == pytest.approx(
        picture.evaluate("image => image.naturalWidth"), abs=1
    )
    assert "Seed 0; FiveByTwoCV(random_state=0" in page.inner_text("main")
    assert f"numpy {np.__version__}" in page.inner_text("main")


def test_the_notebook_form(report, browser):
    page = browser.new_page()
    page.set_content(report._repr_html_())
    assert page.locator("script, img, i, b, style").count() == 0
    assert page.locator("table").first.locator("tbody th").all_inner_texts() == NAMES


def test_confusion_and_calibration_are_those_of_the_held_out_predictions():
    cv, rows = StratifiedKFold(3), X.iloc[:, :2]
    page = compare([GaussianNB()], rows, y, cv=cv).to_html()
    probabilities = cross_val_predict(GaussianNB(), rows, y, cv=cv, method="predict_proba")
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    counts = re.findall(r'<td style="background[^>]*>(\d+)<', page)
    assert list(map(int, counts)) == confusion_matrix(y, predicted).ravel().tolist()
    gaps = (confidence - (predicted == y)).groupby(np.floor(confidence * 10)).sum()
    assert f"error {gaps.abs().sum() / len(y):.3f}" in page


def test_the_page_spells_out_a_long_model_without_memory_addresses():
    steps = [FunctionTransformer(lambda X: X, kw_args={}) for _ in range(10)]
    page = compare([make_pipeline(*steps, GaussianNB())], X, y, cv=2).to_html()
    assert page.count("FunctionTransformer(") == 10
    assert " at 0x" not in page


def test_many_classes_give_a_list_of_mistakes_in_place_of_a_matrix():
    page = compare([DummyClassifier()], X, np.arange(150) % 50, cv=3).to_html()
    assert "1 as 0" in page
    assert 'class="matrix"' not in page
