import itertools
import pickle
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon, Rectangle
from matplotlib.path import Path
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB

from skbnswarm import load, plot_convergence, read_network, save
from skbnswarm._encoding.columns import Categories
from skbnswarm._network.strength import edge_strengths
from skbnswarm.baselines import HillClimbing

NAMES = ["$x$", r"$\nonsense{$", "<b>&amp;--", 'say "a" \\', "node", "alone"]
PARENTS = [[], [0], [0, 1], [2], [0, 3], []]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(params=["alarm", "naive", "augmented"])
def crowded(request, build):
    if request.param == "alarm":
        return request.getfixturevalue("alarm")
    extra = [[v // 2] * (v > 0 and request.param == "augmented") for v in range(30)]
    return build([*(f"measurement {v}" for v in range(30)), "y"], [*([30, *e] for e in extra), []])


def patches(ax, kind):
    return [patch for patch in ax.patches if type(patch) is kind]


def test_the_picture_is_layered_and_nothing_overlaps(crowded):
    ax = crowded.plot()
    ax.figure.canvas.draw()
    assert max(ax.figure.get_size_inches()) < 12
    boxes = [patch.get_window_extent() for patch in patches(ax, FancyBboxPatch)]
    assert [text.get_text() for text in ax.texts] == crowded.nodes
    for text, box in zip(ax.texts, boxes, strict=True):
        assert text.get_fontsize() > 9.9
        assert box.count_contains(text.get_window_extent().corners()) == 4
        assert ax.figure.bbox.count_contains(box.corners()) == 4
    assert not any(one.overlaps(two) for one, two in itertools.combinations(boxes, 2))
    box_of = dict(zip(crowded.nodes, boxes))
    for (parent, child), line in zip(crowded.edges, patches(ax, PathPatch), strict=True):
        assert box_of[parent].y0 > box_of[child].y1
        path = line.get_path().transformed(ax.transData).cleaned(curves=False)
        path.vertices, path.codes = path.vertices[:-1], path.codes[:-1]
        crossed = {node for node, box in box_of.items() if path.intersects_bbox(box, filled=False)}
        assert crossed <= {parent, child}


def test_states_are_listed_inside_their_boxes(mixed, build):
    ax = mixed.plot(states=True)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts[2:4]] == [
        "age",
        "(-inf, 1]\n(1, 20]\n(20, inf)\n(missing)",
    ]
    for patch, *texts in zip(
        patches(ax, FancyBboxPatch), ax.texts[::2], ax.texts[1::2], strict=True
    ):
        name, note = (text.get_window_extent() for text in texts)
        assert not name.overlaps(note)
        assert patch.get_window_extent().count_contains([*name.corners(), *note.corners()]) == 8
    many = build([Categories("n", tuple(range(50)))], [[]]).plot(states=True)
    assert many.texts[1].get_text().endswith("6\nand 43 more")


def test_stronger_edges_are_wider(alarm):
    widths = [line.get_linewidth() for line in patches(alarm.plot(), PathPatch)]
    assert np.argsort(widths).tolist() == np.argsort(edge_strengths(alarm._coded)).tolist()
    assert max(widths) > 3 * min(widths)


def legend_of(ax):
    legend = ax.get_legend()
    return dict(zip((text.get_text() for text in legend.get_texts()), legend.legend_handles))


def edges_in(ax, names):
    """Each line by the boxes at its ends, and whether it has an arrowhead at the second."""
    boxes = dict(zip(names, patches(ax, FancyBboxPatch), strict=True))
    tips = [head.get_xy()[0] for head in patches(ax, Polygon)]

    def at(point):
        (name,) = (name for name, box in boxes.items() if box.get_bbox().padded(8).contains(*point))
        return name

    lines = {}
    for line in patches(ax, PathPatch):
        start, *_, end = line.get_path().vertices
        has_head = any(tip[0] == end[0] and abs(tip[1] - end[1]) < 8 for tip in tips)
        lines[at(start) + ("->" if has_head else "--") + at(end)] = line
    return lines


def test_a_childs_parents_can_be_told_apart_and_no_word_breaks(data):
    net = read_network(data / "networks" / "hepar2.bif")
    ax = net.plot()
    assert [text.get_text().replace("\n", "") for text in ax.texts] == net.nodes
    assert not any("\n" in text.get_text().replace("_\n", "") for text in ax.texts)
    outlines = {n: box.get_edgecolor() for n, box in zip(net.nodes, patches(ax, FancyBboxPatch))}
    lines = dict(zip(net.edges, patches(ax, PathPatch)))
    assert all(line.get_edgecolor() == outlines[parent] for (parent, _), line in lines.items())
    for node, n_parents in [("ESR", 4), ("ggtp", 6)]:
        own = [line for (_, child), line in lines.items() if child == node]
        assert len({line.get_edgecolor() for line in own}) == n_parents
        assert np.diff(sorted(line.get_path().vertices[-1, 0] for line in own)).min() > 9


def test_bars_in_a_part_show_the_whole_networks_posterior(mixed):
    evidence = {"town": "Oslo", "rooms": 4}
    ax = mixed.plot(evidence=evidence, nodes=["rooms", "owner"])
    ax.figure.canvas.draw()
    shares = mixed.marginals(evidence).loc[["owner", "rooms"]].tolist()
    lengths = np.array([bar.get_width() for bar in patches(ax, Rectangle)])
    assert lengths[1::2] / lengths[::2] == pytest.approx(shares)
    texts = [text.get_text() for text in ax.texts]
    assert texts[:3] == ["owner", "False", f"{shares[0]:.0%}"] and texts[-2:] == ["4", "100%"]
    extents = [text.get_window_extent() for text in ax.texts]
    assert not any(one.overlaps(two) for one, two in itertools.combinations(extents, 2))
    assert list(edges_in(ax, ["owner", "rooms"])) == ["owner->rooms"]
    (owner, rooms), legend = patches(ax, FancyBboxPatch), legend_of(ax)
    assert owner.get_linestyle() == "dashed" and "has parents that are not shown" in legend
    assert owner.get_facecolor() != rooms.get_facecolor() == legend["evidence"].get_facecolor()
    assert "2 of 6 nodes" in ax.get_legend().get_title().get_text()


def test_of_many_states_the_likeliest_get_bars(build):
    ax = build([Categories("n", tuple(range(50)))], [[]]).plot(evidence={"n": 49})
    assert [text.get_text() for text in ax.texts[-4:]] == ["49", "100%", "and 43 more", "0%"]


def test_differences_from_a_reference(build):
    net = build("abcde", [[], [0], [1], [2], [3]])
    ax = net.plot(reference=[("a", "b"), ("c", "b"), ("d", "e"), ("e", "d"), ("d", "a")])
    labels = {to_rgba(line.get_color()): label for label, line in legend_of(ax).items()}
    assert {key: labels[line.get_edgecolor()] for key, line in edges_in(ax, "abcde").items()} == {
        "a->b": "in both",
        "b->c": "reversed in the reference",
        "c->d": "only in this network",
        "d->e": "in both",
        "d->a": "only in the reference",
    }


def test_bootstrap_strengths(build):
    rows = [(*"ab", 1, 1), (*"cb", 0.75, 0.5), (*"dc", 0.5, 0.9), (*"ad", 0.8, 1), (*"ac", 0.2, 1)]
    strengths = pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])
    net = build("abcde", [[], [0], [1], [2], [3]])
    ax = net.plot(strengths=strengths.set_index(["parent", "child"]))
    lines, legend = edges_in(ax, "abcde"), legend_of(ax)
    assert list(lines) == ["a->b", "b--c", "c->d", "d->e", "a->d"]
    for line, percent in zip(lines.values(), (100, 75, 50, 0)):
        assert line.get_linewidth() == legend[f"in {percent}% of resamples"].get_linewidth()
    assert lines["b--c"].get_linestyle() == "dashed" and "direction undecided" in legend
    for key, label in [
        ("c->d", "resamples point the other way"),
        ("a->d", "in most resamples, but not here"),
    ]:
        assert lines[key].get_edgecolor() == to_rgba(legend[label].get_color())
    both = net.plot(strengths=strengths, reference=[("a", "b")])
    assert list(edges_in(both, "abcde")) == list(lines)[:4]


@pytest.mark.parametrize("size", [None, (3, 2), (9, 9)])
def test_the_caveat_is_written_clear_of_the_boxes(build, size):
    net = build("ab", [[], [0]], caveat="Not the whole model.")
    ax = net.plot(plt.subplots(figsize=size)[1] if size else None, evidence={})
    ax.figure.canvas.draw()
    legend = ax.get_legend()
    assert "only a part of its model" in legend.get_title().get_text()
    assert ax.figure.bbox.count_contains(legend.get_window_extent().corners()) == 4
    assert all(legend.get_window_extent().y1 < p.get_window_extent().y0 for p in ax.patches)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": []}, "one node or more"),
        ({"nodes": ["z"]}, "no node 'z'"),
        ({"reference": [("a", "z")]}, "reference must join .* no node 'z'"),
        ({"reference": [("a", "a")]}, "to itself"),
        ({"tiers": ["a", "b"]}, "list of lists"),
        ({"tiers": [["a"], ["a"]]}, "two groups"),
        ({"labels": {"z": "Z"}}, "labels must name .* no node 'z'"),
        ({"positions": {"a": (0, 0)}}, "lacks 'b'"),
        ({"positions": {"a": (0, 0), "b": (0, 0)}}, "one place"),
        ({"positions": {"a": (0, 0), "b": "up"}}, "two numbers"),
        ({"direction": "up"}, "direction must"),
    ],
)
def test_a_bad_picture_opens_no_figure(build, options, message):
    with pytest.raises(ValueError, match=message):
        build("ab", [[], [0]]).plot(**options)
    assert plt.get_fignums() == []


def test_text_stays_text_on_given_axes(build):
    figure, ax = plt.subplots(figsize=(2, 2))
    assert build(NAMES, PARENTS).plot(ax) is ax
    figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == NAMES
    assert figure.get_size_inches().tolist() == [2, 2]


@pytest.mark.parametrize("names", [["a"], ["", "\0\n", "x" * 500]])
def test_no_edges(build, names):
    net = build(names, [[]] * len(names))
    assert len(patches(net.plot(), FancyBboxPatch)) == len(names)
    assert list(net.to_networkx()) == names


def test_notebook_display(build, monkeypatch):
    net = build(NAMES, PARENTS)
    root = ElementTree.fromstring(net._repr_svg_())
    assert plt.get_fignums() == []
    assert float(root.get("width")[:-2]) == pytest.approx(net.plot().figure.get_figwidth() * 72)
    for module in ("matplotlib.figure", "matplotlib.pyplot"):
        monkeypatch.setitem(sys.modules, module, None)
    assert net._repr_svg_() is None
    with pytest.raises(ImportError, match=r"\[plot\]"):
        net.plot()


def test_dot_quotes_every_name(build):
    text = build(NAMES, PARENTS).to_dot()
    assert r'"say \"a\" \\" -> "node" [penwidth=' in text
    assert '"<b>&amp;--" [label="<b>&amp;amp;--"];' in text
    assert '"alone" [label="alone"];' in text and text.count(" -> ") == 6


def test_networkx(mixed):
    graph = mixed.to_networkx()
    assert list(graph) == mixed.nodes and set(graph.edges) == set(mixed.edges)
    assert graph.nodes["rooms"]["states"] == [1, 2, 4]
    assert [graph.edges[edge]["strength"] for edge in mixed.edges] == list(
        edge_strengths(mixed._coded)
    )


def test_exports_give_the_caveat(build, tmp_path):
    net = build("ab", [[], [0]], caveat="Not the whole model.")
    for export in (net.to_dot, net.to_networkx, lambda: net.to_bif(tmp_path / "net.bif")):
        with pytest.warns(UserWarning, match="Not the whole model") as caught:
            export()
        assert caught[0].filename == __file__


def test_convergence():
    history = pd.DataFrame({"member": [0, 0, 1], "iteration": [0, 1, 0], "fitness": [-3, -2, -4]})
    model = SimpleNamespace(history_=history)
    ax = plot_convergence({"_first": model, NAMES[1]: model})
    ax.figure.canvas.draw()
    assert [line.get_ydata().tolist() for line in ax.lines] == [[-3, -2], [-4]] * 2
    colours = [line.get_color() for line in ax.lines]
    assert colours[0] == colours[1] != colours[2]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_first", NAMES[1]]
    assert len(plot_convergence(model).lines) == 2 and len(plot_convergence([model] * 3).lines) == 6
    with pytest.raises(NotFittedError):
        plot_convergence(GaussianNB())
    with pytest.raises(ValueError, match="GaussianNB has no history_"):
        plot_convergence(GaussianNB().fit([[0], [1]], [0, 1]))


def boxes_of(ax, names):
    return dict(zip(names, (box.get_bbox() for box in patches(ax, FancyBboxPatch)), strict=True))


def middles(ax, names):
    return {name: box.corners().mean(axis=0).round(6) for name, box in boxes_of(ax, names).items()}


def assert_clear(ax, net):
    boxes = boxes_of(ax, net.nodes)
    assert not any(one.overlaps(two) for one, two in itertools.combinations(boxes.values(), 2))
    for edge, line in zip(net.edges, patches(ax, PathPatch), strict=True):
        path = line.get_path().cleaned(curves=False)
        points = Path(path.vertices[:-1]).interpolated(20).vertices
        assert {node for node, box in boxes.items() if box.count_contains(points)} <= set(edge)


@pytest.mark.parametrize(("direction", "axis", "sign"), [("down", 1, -1), ("right", 0, 1)])
def test_tiers_are_rows(build, direction, axis, sign):
    net = build("abcdefg", [[], [0], [0], [0, 2], [3], [4, 1], [5]])
    ax = net.plot(tiers=[["a", "b", "c"], ["d", "g"], ["f"]], direction=direction)
    at = {name: sign * middle[axis] for name, middle in middles(ax, net.nodes).items()}
    assert at["a"] == at["b"] == at["c"] < at["d"] == at["g"] < at["e"] < at["f"]
    assert_clear(ax, net)
    assert len(patches(ax, Polygon)) == len(net.edges)


def test_a_learners_tiers_and_steps_in_time_are_the_default(data, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).random((50, 3)) < 0.5, columns=[*"abc"])
    save(
        HillClimbing(max_parents=0, tiers=[["c"], [0, "b"]]).fit(rows).network_, tmp_path / "n.skbn"
    )
    net = load(tmp_path / "n.skbn")
    a, b, c = middles(net.plot(), "abc").values()
    assert c[1] > a[1] == b[1]
    assert len({y for _, y in middles(net.plot(tiers=[]), "abc").values()}) == 1
    umbrella = read_network(data / "formats" / "temporal-umbrella.xdsl")
    for net in umbrella, umbrella.unroll(2):
        ax = net.plot(labels={"Rain": "$R$", "Location": "Where"})
        x = [middle[0] for middle in middles(ax, net.nodes).values()]
        assert x[0] < x[1] == x[2] < x[3] == x[4]
        assert [text.get_text() for text in ax.texts[:2]] == ["Where", "$R$" + net.nodes[1][4:]]


def test_fixed_places_keep_their_shape_and_edges_go_round_boxes(build):
    net = build("abcd", [[], [0], [0, 1], [2]])
    positions = {"a": (0, 0), "b": (0.001, 0), "c": (0.002, 0), "d": (0, 0.003)}
    ax = net.plot(positions=positions)
    found = np.array(list(middles(ax, "abcd").values()))
    found -= found[0]
    assert found / found[1, 0] == pytest.approx(np.array(list(positions.values())) * 1000, abs=1e-6)
    assert_clear(ax, net)


def test_after_do_nothing_moves(alarm):
    done = alarm.do({"VENTLUNG": "LOW"}).do({"HR": "HIGH"})
    before = alarm.plot()
    widths = dict(zip(alarm.edges, (line.get_linewidth() for line in patches(before, PathPatch))))
    for net in done, pickle.loads(pickle.dumps(done)):
        after = net.plot()
        assert np.allclose(*([*middles(ax, alarm.nodes).values()] for ax in (before, after)))
        kept = [line.get_linewidth() for line in patches(after, PathPatch)]
        assert kept == pytest.approx([widths[edge] for edge in net.edges])
        mark = legend_of(after)["set by do"].get_facecolor()
        boxes = zip(alarm.nodes, patches(after, FancyBboxPatch))
        assert {node for node, box in boxes if box.get_facecolor() == mark} == {"VENTLUNG", "HR"}
        assert set(net.to_dot().splitlines()) < set(alarm.to_dot().splitlines())


def test_the_legend_lists_only_what_is_drawn(build):
    net = build("abc", [[], [0], [1]])
    assert list(legend_of(net.plot(reference=net))) == ["in both"]
    strengths = pd.DataFrame(
        [(*"ab", 1, 1), (*"bc", 0.98, 1)], columns=["parent", "child", "strength", "direction"]
    )
    assert list(legend_of(net.plot(strengths=strengths))) == ["in 100% of resamples"]
    assert list(legend_of(net.do({"b": net.states("b")[0]}).plot(nodes=["a", "b"]))) == [
        "set by do"
    ]
