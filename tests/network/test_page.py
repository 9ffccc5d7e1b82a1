"""The network's page, used in Chromium as a reader would."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import sync_playwright

from skbnswarm import BayesianNetwork, ParameterLearner, read_network
from skbnswarm._cli import main

pytestmark = pytest.mark.slow

SHOWN = """n => [...Array(n).keys()].flatMap(node =>
    [...document.querySelectorAll(`#node-${node} .state`)].map(bar => +bar.dataset.probability))"""


@pytest.fixture(scope="module")
def browser(absent):
    program = shutil.which("chromium") or absent("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, tmp_path):
    """Each page must fetch nothing, and raise nothing."""
    trouble = []
    pages = []

    def open_it(net, address="", **options):
        net.to_html(tmp_path / "net.html")
        page = browser.new_page(**options)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))
        page.goto(address or (tmp_path / "net.html").as_uri())
        pages.append(page)
        return page

    yield open_it
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture
def asia(data):
    return read_network(data / "networks" / "asia.bif")


def bar(page, net, node, state):
    return page.locator(f"#node-{net.nodes.index(node)} .state").nth(net.states(node).index(state))


def assert_shows(page, net, evidence=None, atol=1e-9):
    assert_allclose(
        page.evaluate(SHOWN, len(net.nodes)), net.marginals(evidence), atol=atol, rtol=0
    )


def test_the_script_passes_its_own_tests(absent):
    node = shutil.which("node") or absent("node is not on PATH")
    script = Path(__file__).with_name("inference.test.js")
    result = subprocess.run([node, "--test", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("name", ["alarm", "hepar2", "win95pts"])
def test_clicks_give_the_marginals(open_page, data, name):
    net = read_network(data / "networks" / f"{name}.bif")
    page = open_page(net)
    assert_shows(page, net)
    evidence = {}
    for node, state in net.sample(1, random_state=0).iloc[0].sample(4, random_state=0).items():
        bar(page, net, node, state).click()
        evidence[node] = state
        assert_shows(page, net, evidence)
    page.get_by_label("Doing").click()
    assert_shows(page, net.do(evidence))
    page.get_by_role("button", name="Set", exact=True).last.click()
    del evidence[node]
    assert_shows(page, net.do(evidence), {node: state})
    bar(page, net, node, state).click()
    assert_shows(page, net.do(evidence))
    assert page.inner_text("footer").strip() == ""


def test_changes_clashes_and_links(open_page, asia):
    page = open_page(asia)
    bar(page, asia, "lung", "yes").click()
    assert bar(page, asia, "smoke", "yes").inner_text().split() == ["yes", "90.9%", "+40.9"]
    bar(page, asia, "xray", "no").click()
    bar(page, asia, "either", "no").click()
    assert "“either: no” never happens together with “lung: yes”." in page.inner_text("#problem")
    page.click("#take-back")
    assert not page.is_visible("#problem")
    page.click("#share")
    again = open_page(asia, page.input_value("#link"))
    assert_shows(again, asia, {"lung": "yes", "xray": "no"})
    again.goto(page.url.replace("xray", "gone"))
    assert "does not fit" in again.inner_text("#notice")
    assert_shows(again, asia, {"lung": "yes"})
    page.click("#clear")
    assert_shows(page, asia)


def test_the_keyboard_alone(open_page, alarm):
    page = open_page(alarm)
    page.keyboard.press("/")
    page.keyboard.type("hypovol")
    for key in "Enter", "Tab", "Space":
        page.keyboard.press(key)
    assert_shows(page, alarm, {"HYPOVOLEMIA": "FALSE"})
    chosen = bar(page, alarm, "HYPOVOLEMIA", "FALSE")
    before = chosen.bounding_box()
    assert before["height"] > 20 and 0 < before["x"] < 1280
    page.keyboard.press("ArrowLeft")
    assert chosen.bounding_box()["x"] > before["x"]
    page.keyboard.press("+")
    assert chosen.bounding_box()["height"] > before["height"]
    for key in "Control+z", "Shift+Tab", "Shift+Tab", "Enter":
        page.keyboard.press(key)
    assert_shows(page, alarm)
    assert page.inner_text("#details-table").split() == ["TRUE", "FALSE", "20.0%", "80.0%"]


def test_a_drag_pans_and_chooses_nothing(open_page, asia):
    page = open_page(asia)
    before = bar(page, asia, "tub", "yes").bounding_box()
    page.mouse.move(before["x"] + 9, before["y"] + 9)
    page.mouse.down()
    page.mouse.move(before["x"] + 69, before["y"] + 9, steps=3)
    page.mouse.up()
    assert bar(page, asia, "tub", "yes").bounding_box()["x"] == pytest.approx(
        before["x"] + 60, abs=1
    )
    assert_shows(page, asia)
    page.mouse.wheel(0, 300)
    page.wait_for_function(
        f"document.querySelector('.state').getBoundingClientRect().width < {before['width'] - 9}"
    )
    bar(page, asia, "tub", "yes").click()
    assert_shows(page, asia, {"tub": "yes"})


def test_on_a_phone(open_page, alarm):
    page = open_page(alarm, viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True)
    target = bar(page, alarm, "BP", "LOW")
    target.tap()
    assert_shows(page, alarm, {"BP": "LOW"})
    assert target.bounding_box()["height"] >= 40
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.tap("#view")
    before = target.bounding_box()["width"]
    touch = page.context.new_cdp_session(page)
    for kind, spread in ("touchStart", 30), ("touchMove", 60), ("touchMove", 90):
        points = [{"x": 180 + side * spread, "y": 450} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert target.bounding_box()["width"] == pytest.approx(3 * before, rel=0.05)


def test_names_stay_text(open_page):
    names = ["</script><img src=x>", "{{ 1 }} & \"q\" '<b>'", "__proto__", "table"]
    net = BayesianNetwork.from_tables({name: dict.fromkeys(names, 0.25) for name in names})
    page = open_page(net)
    bar(page, net, names[0], names[1]).click()
    page.click("#node-0 .name")
    assert page.locator("img, .node b, #status li b, #details b").count() == 0
    assert sorted(page.locator(".name").all_inner_texts()) == sorted(names)
    assert page.locator("#details th").all_inner_texts() == names
    assert_shows(open_page(net, page.url), net, {names[0]: names[1]})


def test_regressions_are_exact_and_continuous_nodes_are_cut(open_page):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(3000, 3)), columns=[*"abc"]).assign(
        z=rng.normal(size=3000)
    )
    X["ill"] = rng.logistic(size=3000) < X["a"] - X["b"] + (X["a"] == X["c"])
    X["cost"] = X["z"] + X["ill"] + rng.normal(size=3000)
    edges = [("a", "ill"), ("b", "ill"), ("c", "ill"), ("ill", "cost"), ("z", "cost")]
    net = (
        ParameterLearner(edges=edges, families="additive", continuous_features="auto")
        .fit(X)
        .network_
    )
    page = open_page(net)
    cut = net.discretized()
    evidence = {"cost": cut.states("cost")[-1], "b": 2}
    for node, state in evidence.items():
        bar(page, cut, node, state).click()
    assert_shows(page, cut, evidence)
    assert "approximate" in page.inner_text("footer")
    page.click("#node-4 .name")
    assert f"{net.coefficients('ill').loc['b=2', 'coefficient']:.4g}" in page.inner_text("#details")


def test_it_says_when_it_samples(open_page, build):
    pairs = [[a, b] for a in range(25) for b in range(a)]
    net = build([f"n{node}" for node in range(25 + len(pairs))], [[]] * 25 + pairs)
    page = open_page(net)
    assert "come from sampling" in page.inner_text("footer")
    assert float(
        page.locator("#node-30 .state").first.get_attribute("data-probability")
    ) == pytest.approx(net.query("n30").iloc[0], abs=0.02)


def test_learn_writes_the_page(asia, tmp_path):
    asia.sample(300, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    assert main(["learn", str(tmp_path / "t.csv"), "-o", str(tmp_path / "t.html")]) == 0
    assert (tmp_path / "t.html").read_text(encoding="utf-8").count('class="node"') == 8


def test_long_labels_fit_and_only_changed_nodes_are_tinted(open_page):
    races = ["Non-Hispanic Black", "Non-Hispanic White"]
    ill = pd.DataFrame({"no": [0.2, 0.9], "yes": [0.8, 0.1]}, pd.Index(races, name="race"))
    tables = {"race": dict.fromkeys(races, 0.5), "ill": ill, "coin": {"heads": 0.5, "tails": 0.5}}
    net = BayesianNetwork.from_tables(tables)
    page = open_page(net)
    label = bar(page, net, "race", races[1]).locator("span").first
    assert label.evaluate("label => label.scrollWidth <= label.clientWidth")
    names = page.locator("#node-0 .name, #node-2 .name")
    colours = "names => new Set(names.map(name => getComputedStyle(name).backgroundColor)).size"
    assert names.evaluate_all(colours) == 1
    bar(page, net, "ill", "yes").click()
    assert names.evaluate_all(colours) == 2
    page.click("#node-1 .name")
    assert page.locator("#details th").all_inner_texts() == ["race", "ill: no", "ill: yes"]


def test_finding_a_node_at_the_edge_keeps_the_window_full(open_page, alarm):
    page = open_page(alarm)
    page.fill("#find", "BP")
    page.keyboard.press("Enter")
    canvas = page.locator("#canvas").bounding_box()
    assert canvas["x"] < 0 and canvas["x"] + canvas["width"] == pytest.approx(1280, abs=1)
