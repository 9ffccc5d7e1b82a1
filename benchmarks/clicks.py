"""How soon the network's page answers a click in Chromium, and how far it is from `marginals`."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import skbnswarm as bn
from common import NHANES_TIERS, parser, show, target

N_CLICKS = 5  # for each of four sampled rows
# From the click until the page has been styled and laid out again.
STOPWATCH = """() => {
    addEventListener("click", () => { window.began = performance.now(); }, true);
    addEventListener("click", () => {
        document.body.offsetHeight;
        window.took = performance.now() - window.began;
    });
}"""
WORK = ("ScriptDuration", "RecalcStyleDuration", "LayoutDuration")
SHOWN = """n => [...Array(n).keys()].flatMap(node =>
    [...document.querySelectorAll(`#node-${node} .state`)].map(bar => +bar.dataset.probability))"""


def measure(page: Any, network: bn.BayesianNetwork, path: Path) -> dict[str, float]:
    network.to_html(path)
    page.goto(path.as_uri())
    page.evaluate(STOPWATCH)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        """The processor time so far, in ms, of the page's scripts, styles and layout."""
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * sum(metric["value"] for metric in metrics if metric["name"] in WORK)

    times = []
    costs = []
    errors = []
    for seed, row in network.sample(4, random_state=0).iterrows():
        evidence = {}
        for node, state in row.sample(N_CLICKS, random_state=seed).items():
            bars = page.locator(f"#node-{network.nodes.index(node)} .state")
            bar = bars.nth(network.states(node).index(state))
            bar.hover()
            before = busy()
            page.mouse.down()
            page.mouse.up()
            costs.append(busy() - before)
            times.append(page.evaluate("took"))
            evidence[node] = state
            shown = page.evaluate(SHOWN, len(network.nodes))
            errors.append((network.marginals(evidence) - shown).abs().max())
        page.click("#clear")
    return {
        "median ms": float(np.median(times)),
        "slowest ms": float(max(times)),
        "median processor ms": float(np.median(costs)),
        "most processor ms": max(costs),
        "error (1e-12)": 1e12 * max(errors),
        "kB": path.stat().st_size / 1000,
    }


def main() -> None:
    data = parser(__doc__).parse_args().data
    names = ("alarm", "hepar2", "win95pts")
    networks = {name: bn.read_network(data / "networks" / f"{name}.bif") for name in names}
    learner = bn.IBPSOStructureLearner(tiers=NHANES_TIERS, random_state=0)
    networks["nhanes"] = learner.fit(pd.read_csv(data / "surveys" / "nhanes.csv.gz")).network_
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        rows = {
            name: measure(page, net, Path(folder, f"{name}.html")) for name, net in networks.items()
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("network")
    show("Twenty clicks on each page", table, 1)
    for name, row in rows.items():
        most = 1000 if name == "nhanes" else 100
        target(
            f"{name}: the slowest click, in ms, <= {most}",
            row["slowest ms"],
            row["slowest ms"] <= most,
        )
    error = table.loc[list(names), "error (1e-12)"].max() / 1e12
    target("the reference networks' bars within 1e-6 of marginals", error, error <= 1e-6)


if __name__ == "__main__":
    main()
