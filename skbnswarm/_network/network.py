"""The network that users hold: named nodes and labelled states over the integer machinery."""

import copy
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from .._encoding.columns import Column
from .._encoding.continuous import numbers_of
from .._encoding.frames import as_table, encode, row_index
from .._encoding.panels import Clock, read_panel
from .._export.dot import dot_text
from .._export.network_files import read_network_file, write_network_file
from .._extras import require
from .._files import write_or_return
from .._graph.separation import blanket, connected_nodes
from .._inference.choice import posterior_of, row_posteriors_of
from .._inference.posterior import Findings, Posterior, warn_if_sampled
from .._jit import Array
from .._nodes.additive import Additive
from .._nodes.appearance import Appearance
from .._nodes.coded import CodedNetwork
from .._nodes.conditional import Conditional, Random
from .._plot import drawing
from .._saving.container import pack
from .._saving.network_records import to_network_record, unpack_network
from .._saving.pickles import PickledByPublicName
from . import forecasting
from .coefficients import coefficients_of
from .discretizing import check_sizes, with_bins
from .editing import frame_of, from_frames, intervened, with_frame
from .effects import comparison, doubts_about, outcomes_under, probability_of
from .explanations import explain
from .filling import complete, imputed, probabilities_of
from .findings import read_evidence, with_likelihoods
from .indexes import frame_of_cells, joint_index, level_of, stacked_index
from .page import page_of
from .pictures import diagram_of, edge_widths_of
from .placing import read_tiers
from .positions import match_columns, position_of, raws_at
from .slices import Slices
from .strength import edge_strengths, information

Node = str | int
Nodes: TypeAlias = Node | Iterable[Node]
Evidence: TypeAlias = Mapping[Any, Any] | pd.Series | None
Likelihoods: TypeAlias = Mapping[Any, Mapping[Any, float] | pd.Series] | None

_MAX_NODES_IN_NOTEBOOK = 300


class BayesianNetwork(PickledByPublicName):
    """A Bayesian network, in which each node is a table or a regression on its parents.

    Get one from a fitted estimator's ``network_``, from `read_network` or from `from_tables`; the
    constructor is private. A node is given by its name or its position. Values are in the units of
    the training table, and a state's label also stands for that state. Unknown values are summed
    out. A network never changes.

    Inference is exact where that is affordable. Otherwise unknown values are sampled from a fixed
    seed: the answer's ``attrs`` then hold its error, and a warning states one that is large.

    Attributes
    ----------
    nodes : list of str
        The nodes' names.
    edges : list of tuple
        The edges, as ``(parent, child)``.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbnswarm import NaiveBayesClassifier
    >>> X = pd.DataFrame({"grass": ["wet", "wet", "dry", "dry", "dry", "wet"]})
    >>> y = pd.Series(["yes", "yes", "no", "no", "no", "no"], name="rain")
    >>> net = NaiveBayesClassifier().fit(X, y).network_
    >>> net.edges
    [('rain', 'grass')]
    >>> net.query("grass", evidence={"rain": "yes"}).idxmax()
    'wet'
    """

    def __init__(
        self,
        columns: Sequence[Column],
        parents: Sequence[Sequence[int]],
        tables: Sequence[Array | Conditional],
        counts: Sequence[Array] | None = None,
        caveat: str | None = None,
        appearance: Appearance | None = None,
    ) -> None:
        self._appearance = appearance or Appearance()
        self._coded = CodedNetwork.of(columns, parents, tables, counts, caveat)

    @classmethod
    def from_tables(cls, tables: Mapping[str, Any]) -> "BayesianNetwork":
        """Make a network from tables like those that `table` gives.

        Parameters
        ----------
        tables : dict of DataFrame
            By node. The columns are the node's states, and the index names its parents and holds
            their states, in any order. A node with no parents may have a dict by state instead.
            Each row must sum to 1, but for rounding. A table with the columns ``intercept`` and
            ``sd`` is a continuous node's, and its other columns name its continuous parents.

        Returns
        -------
        BayesianNetwork

        Examples
        --------
        >>> import pandas as pd
        >>> from skbnswarm import BayesianNetwork
        >>> rain = pd.Index(["no", "yes"], name="rain")
        >>> grass = pd.DataFrame({"dry": [0.9, 0.2], "wet": [0.1, 0.8]}, index=rain)
        >>> net = BayesianNetwork.from_tables({"rain": {"no": 0.8, "yes": 0.2}, "grass": grass})
        >>> net.query("rain", {"grass": "wet"}).round(2).to_dict()
        {'no': 0.33, 'yes': 0.67}
        >>> net.do({"grass": "wet"}).query("rain").round(2).to_dict()
        {'no': 0.8, 'yes': 0.2}
        """
        return cls._of(from_frames(tables))

    @property
    def nodes(self) -> list[str]:
        """The nodes' names."""
        return [column.name for column in self._coded.columns]

    @property
    def edges(self) -> list[tuple[str, str]]:
        """The edges, as ``(parent, child)``."""
        nodes = self.nodes
        return [
            (nodes[parent], node)
            for node, above in zip(nodes, self._coded.parents)
            for parent in above
        ]

    @property
    def families(self) -> pd.Series:
        """By node, whether it is a ``"table"`` or ``"additive"``: one regression on its parents."""
        kinds = [
            "additive" if isinstance(c, Additive) else "table" for c in self._coded.conditionals
        ]
        return pd.Series(kinds, pd.Index(self.nodes, name="node"), name="family")

    def states(self, node: Node) -> list[Any]:
        """List a node's states.

        Parameters
        ----------
        node : str or int

        Returns
        -------
        list
            Categories, or ranges such as ``"(1, 20]"``. The gap state, if any, comes last. A
            continuous node has none.
        """
        return list(self._coded.columns[self._position(node)].states)

    def table(self, node: Node) -> pd.DataFrame:
        """Give a node's probabilities under each combination of its parents' states.

        Parameters
        ----------
        node : str or int

        Returns
        -------
        DataFrame
            A column per state and a row per combination, or one row if there are no parents. A
            continuous node has a row per combination of its discrete parents, and the columns
            ``intercept``, a slope under the name of each continuous parent, and ``sd``.

        Raises
        ------
        ValueError
            If the node is a regression that no such table describes. See `coefficients`.
        """
        return frame_of(self._coded, self._position(node))

    def coefficients(self, node: Node) -> pd.DataFrame:
        """Give the coefficients of an additive or a continuous node, with their standard errors.

        The errors take the graph and the terms as given, and the rows as independent. They count
        only the rows in which the node and its parents are all known. `bootstrap_query` needs
        none of that.

        Parameters
        ----------
        node : str or int

        Returns
        -------
        DataFrame
            ``coefficient`` and ``standard_error`` by term: ``"intercept"``, ``"age"`` for a slope,
            ``"sex=male"`` for a state against the first, and any curves and interactions. A
            discrete node's are log-odds against its first state, and with more than two states the
            index has a level for the state. ``attrs["response"]`` says what the terms add up to.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from skbnswarm import ParameterLearner
        >>> rng = np.random.default_rng(0)
        >>> age = rng.normal(50, 10, 5000)
        >>> X = pd.DataFrame({"age": age, "ill": rng.logistic(size=5000) < 0.1 * age - 6})
        >>> learner = ParameterLearner(edges=[("age", "ill")], continuous_features="auto")
        >>> learner.fit(X).network_.coefficients("ill").loc["age"].round(2).tolist()
        [0.1, 0.0]
        """
        return coefficients_of(self._coded, self._position(node))

    def with_table(self, node: Node, frame: Any) -> "BayesianNetwork":
        """Give a copy in which one node has another table.

        Parameters
        ----------
        node : str or int
        frame : DataFrame
            As in `from_tables`. The node keeps its states, and gets the parents that are named.

        Returns
        -------
        BayesianNetwork
        """
        edited = with_frame(self._coded, self._position(node), frame)
        return self._of(edited, self._appearance.after_edit())

    def do(self, values: Mapping[Any, Any] | pd.Series) -> "BayesianNetwork":
        """Give a copy in which some nodes are set from outside, and so lose their parents.

        It predicts a real intervention only if the edges run from causes to effects and no common
        cause is left out. Data alone seldom show that.

        Parameters
        ----------
        values : dict or Series
            Values by node. Each must stand for one of its node's states, or be a number for a
            continuous node. A dict sets a distribution instead: ``{state: probability}``, or
            ``{"mean": ..., "sd": ...}`` for a normal one.

        Returns
        -------
        BayesianNetwork
        """
        after = intervened(self._coded, values)
        return self._of(after, self._appearance.after_do(self._coded, after))

    def effect(
        self,
        treatment: Node,
        outcome: Node,
        values: Any,
        state: Any = None,
        evidence: Evidence = None,
    ) -> pd.Series:
        """Compare an outcome under two interventions on a treatment. See `do` for what it assumes.

        A warning says if the graph allows no effect, or if the training rows hardly hold some of
        the combinations that it rests on.

        Parameters
        ----------
        treatment, outcome : str or int
        values : pair
            Two values or distributions of the treatment, as in `do`.
        state : optional
            The outcome's state whose probability is compared, or a list or ``pd.Interval`` as in
            evidence. By default its last state, or its mean if it is continuous.
        evidence : dict or Series, optional
            Restricts the population, as in `query`.

        Returns
        -------
        Series
            The outcome under the ``first`` value and the ``second``; their ``difference``, the
            second less the first; and their ``ratio``, the second over the first. For a number
            that was cut into bins, its name says which bin's probability these are.

        Examples
        --------
        >>> import pandas as pd
        >>> from skbnswarm import BayesianNetwork
        >>> rain = pd.Index(["no", "yes"], name="rain")
        >>> grass = pd.DataFrame({"dry": [0.9, 0.2], "wet": [0.1, 0.8]}, index=rain)
        >>> net = BayesianNetwork.from_tables({"rain": {"no": 0.8, "yes": 0.2}, "grass": grass})
        >>> net.effect("rain", "grass", ("no", "yes")).round(2).to_dict()
        {'first': 0.1, 'second': 0.8, 'difference': 0.7, 'ratio': 8.0}
        """
        cause = self._position(treatment)
        target = self._position(outcome)
        given = self._read(evidence)
        outcomes, error = outcomes_under(self._coded, cause, target, values, state, given)
        for doubt in doubts_about(self._coded, cause, target, values, given):
            warnings.warn(doubt, stacklevel=2)
        self._warn_of_caveat([target])
        return _with_error(comparison(self._coded, target, state, *outcomes), error)

    def markov_blanket(self, node: Node) -> list[str]:
        """List the nodes that, once known, make all the others irrelevant to this one.

        Parameters
        ----------
        node : str or int

        Returns
        -------
        list of str
            Its parents, its children and their other parents, in the order of `nodes`.
        """
        members = blanket(self._coded.parents, self._position(node))
        return [self._coded.columns[member].name for member in members]

    def is_independent(self, a: Nodes, b: Nodes, given: Nodes = ()) -> bool:
        """Tell whether the graph makes nodes independent, whatever the tables (d-separation).

        Parameters
        ----------
        a, b : str, int, or list of them
        given : str, int, or list of them, optional
            The nodes whose values are known.

        Returns
        -------
        bool
        """
        first, second, known = (set(self._positions(nodes)) for nodes in (a, b, given))
        twice = first & second | known & (first | second)
        if twice:
            name = self.nodes[min(twice)]
            raise ValueError(
                f"a, b and given must name different nodes; two of them have {name!r}."
            )
        return second.isdisjoint(connected_nodes(self._coded.parents, first, known))

    def sample(
        self,
        n: int,
        *,
        evidence: Evidence = None,
        likelihoods: Likelihoods = None,
        random_state: Any = None,
    ) -> pd.DataFrame:
        """Draw independent rows.

        Parameters
        ----------
        n : int
            How many.
        evidence, likelihoods : dict, optional
            As in `query`. Where inference is exact, so are the draws, however rare the evidence.
        random_state : int, RandomState or Generator, optional

        Returns
        -------
        DataFrame
            A ``category`` column of states per node. The gap state is drawn as a gap. A
            continuous node's column holds floats.
        """
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number, 0 or more; got {n!r}.")
        posterior = self._given(self._read(evidence), likelihoods)
        cells = posterior.sample(_generator(random_state), n)
        warn_if_sampled(posterior.error)
        return frame_of_cells(self._coded.columns, cells, name_gaps=False)

    def log_likelihood(self, X: Any) -> Array:
        """Give the natural logarithm of each row's probability, or density.

        Parameters
        ----------
        X : DataFrame or array-like
            Columns are matched to nodes by name, and a node without one is summed out. An array
            needs one column per node.

        Returns
        -------
        ndarray of shape (n_rows,)
            ``-inf`` for an impossible row.
        """
        table = as_table(X)
        rows = self._encode(table, match_columns(table, self.nodes), every_unknown=True)
        posteriors = row_posteriors_of(self._coded, *rows)
        logs = posteriors.log_likelihood()
        warn_if_sampled(posteriors.error)
        return logs

    def query(
        self, target: Nodes, evidence: Evidence = None, *, likelihoods: Likelihoods = None
    ) -> pd.Series:
        """Give the distribution of one or several nodes.

        Parameters
        ----------
        target : str, int, or list of them
        evidence : dict or Series, optional
            Values by node. A list of states, or a ``pd.Interval``, says that the node is within it.
        likelihoods : dict, optional
            Soft evidence, as ``{node: {state: weight}}``: how likely what you saw is under each of
            the node's states. Only the ratios matter.

        Returns
        -------
        Series
            Probabilities by state, with one index level per target. A continuous node must be
            the only target, and gives its ``mean`` and ``sd``.

        Raises
        ------
        ValueError
            If the evidence is impossible, or the query too large for memory.

        Notes
        -----
        A gap in the evidence is the node's gap state if it has one, and otherwise unknown. A bin
        that an interval cuts counts in part, by interpolation through its median. A sampled
        answer's ``attrs`` hold ``n_draws``, the independent draws that it is worth, and
        ``standard_error``, which is for a probability near one half.
        """
        targets = self._positions(target)
        if not targets or len(set(targets)) < len(targets):
            raise ValueError(f"target must name one node or more, each once; got {target!r}.")
        continuous = [self.nodes[node] for node in targets if node in self._coded.continuous]
        if continuous and len(targets) > 1:
            raise ValueError(
                f"{continuous[0]!r} is continuous, so it cannot be one of several targets. Query "
                "it alone, or use marginals or sample."
            )
        posterior = self._given(self._read(evidence), likelihoods, targets)
        joint = posterior.joint(targets)
        self._warn_of_caveat(targets)
        name = "value" if continuous else "probability"
        answer = pd.Series(joint.ravel(), self._index(targets), name=name, copy=False)
        return _with_error(answer, posterior.error)

    def probability(self, event: Evidence, evidence: Evidence = None) -> float:
        """Give the probability of an event.

        Parameters
        ----------
        event, evidence : dict or Series
            Both are written like `query`'s evidence. The event holds if all its parts do.

        Returns
        -------
        float

        Examples
        --------
        >>> import pandas as pd
        >>> from skbnswarm import BayesianNetwork
        >>> net = BayesianNetwork.from_tables({"height": {"intercept": 170, "sd": 10}})
        >>> round(net.probability({"height": pd.Interval(160, 180)}), 3)
        0.683
        """
        wanted = read_evidence(event, self._coded, "event")
        found, error = probability_of(self._coded, wanted, self._read(evidence))
        self._warn_of_caveat(self._positions([] if event is None else event.keys()))
        warn_if_sampled(error)
        return found

    def marginals(self, evidence: Evidence = None, *, likelihoods: Likelihoods = None) -> pd.Series:
        """Give every node's distribution.

        Parameters
        ----------
        evidence, likelihoods : dict, optional
            As in `query`.

        Returns
        -------
        Series
            Probabilities by ``node`` and ``state``, for the nodes in the evidence too. A
            continuous node has its ``mean`` and ``sd`` instead.
        """
        posterior = self._given(self._read(evidence), likelihoods)
        marginals = posterior.marginals()
        self._warn_of_caveat(posterior.unknown)
        name = "value" if self._coded.continuous else "probability"
        answer = pd.Series(np.concatenate(marginals), stacked_index(self._coded.columns), name=name)
        return _with_error(answer, posterior.error)

    def sensitivity(self, target: Node, evidence: Evidence = None) -> pd.Series:
        """Tell how much observing each other node would say about a target.

        Parameters
        ----------
        target : str or int
        evidence : dict or Series, optional
            What is known already, as in `query`.

        Returns
        -------
        Series
            Mutual information in nats, by node, the largest first. With continuous nodes it is
            estimated from a fixed sample, in which they are cut at their deciles.
        """
        position = self._position(target)
        posterior = self._given(self._read(evidence))
        nats = information(posterior, position)
        warn_if_sampled(posterior.error)
        self._warn_of_caveat([position])
        result = pd.Series(nats, pd.Index(self.nodes, name="node"), name="mutual information")
        return result.drop(self.nodes[position]).sort_values(ascending=False, kind="stable")

    def most_probable(
        self,
        evidence: Evidence = None,
        n: int | None = None,
        search: str = "exact",
        *,
        random_state: Any = None,
    ) -> pd.Series | pd.DataFrame:
        """Give the most probable joint state of all the nodes, or the ``n`` most probable.

        Parameters
        ----------
        evidence : dict or Series, optional
            As in `query`.
        n : int, optional
            How many assignments to list. There are fewer if fewer are possible.
        search : {"exact", "osi"}, default="exact"
            "osi" searches with overlapping swarms, for discrete networks that are too dense for
            the exact search. It may miss the best.
        random_state : int, RandomState or Generator, optional
            Fixes the result of "osi".

        Returns
        -------
        Series or DataFrame
            A state by node, for the nodes in the evidence too. Unknown continuous nodes are
            integrated out, and then get their means given those states. With ``n``, a row for each
            assignment, best first, and the column ``log_probability``: that of its states together
            with the evidence.

        Examples
        --------
        >>> import pandas as pd
        >>> from skbnswarm import BayesianNetwork
        >>> rain = pd.Index(["no", "yes"], name="rain")
        >>> grass = pd.DataFrame({"dry": [0.9, 0.2], "wet": [0.1, 0.8]}, index=rain)
        >>> net = BayesianNetwork.from_tables({"rain": {"no": 0.8, "yes": 0.2}, "grass": grass})
        >>> net.most_probable({"grass": "wet"}, n=2).round(2)
          rain grass  log_probability
        0  yes   wet            -1.83
        1   no   wet            -2.53
        """
        findings = self._read(evidence)
        answer, error = explain(self._coded, findings, n, search, _generator(random_state))
        self._warn_of_caveat(np.flatnonzero(findings.codes >= self._coded.n_states).tolist())
        return _with_error(answer, error)

    def predict(self, X: Any, target: Node) -> pd.Series:
        """Give one node's most probable value in each row.

        Parameters
        ----------
        X : DataFrame or array-like
            As in `log_likelihood`. The target's own column is ignored, and may be left out.
        target : str or int

        Returns
        -------
        Series
            A category, a bin's training median or a continuous node's mean; never the gap state.
        """
        position = self._position(target)
        table = as_table(X)
        places = match_columns(table, self.nodes, position)
        column = self._coded.columns[position]
        rows = row_index(table)
        everywhere = {position: np.ones(len(rows), bool)}
        best, error = complete(self._coded, *self._encode(table, places), everywhere, rows)
        warn_if_sampled(error)
        self._warn_of_caveat([position])
        return pd.Series(best[position], rows, name=column.name)

    def predict_proba(self, X: Any, target: Node) -> pd.DataFrame:
        """Give one discrete node's distribution in each row.

        Parameters
        ----------
        X : DataFrame or array-like
            As in `predict`.
        target : str or int

        Returns
        -------
        DataFrame
            Indexed like X, with a column per state.
        """
        position = self._position(target)
        if position in self._coded.continuous:
            raise ValueError(
                f"{self.nodes[position]!r} is continuous, so it has no states. Use predict, or "
                "probability with an interval."
            )
        table = as_table(X)
        places = match_columns(table, self.nodes, position)
        rows = row_index(table)
        found, error = probabilities_of(self._coded, position, *self._encode(table, places), rows)
        self._warn_of_caveat([position])
        return _with_error(pd.DataFrame(found, rows, self._index([position])), error)

    def impute(self, X: Any) -> pd.DataFrame:
        """Fill each gap with what `predict` gives for it from the rest of its row.

        Where those values are impossible together, the gaps are filled in turn instead, each given
        those before it.

        Parameters
        ----------
        X : DataFrame or array-like
            As in `log_likelihood`.

        Returns
        -------
        DataFrame
            A copy of ``X``, in which only the gaps in the nodes' columns have changed.
        """
        table = as_table(X)
        places = match_columns(table, self.nodes)
        filled, error = imputed(self._coded, table, places, *self._encode(table, places))
        warn_if_sampled(error)
        return filled

    def discretized(self, n_bins: int = 10) -> "BayesianNetwork":
        """Give a network of tables only, which every file format can hold.

        Each continuous node is cut into bins that are about equally likely, so answers become
        approximate. Regressions on discrete parents are written out exactly.

        Parameters
        ----------
        n_bins : int, default=10

        Returns
        -------
        BayesianNetwork

        Examples
        --------
        >>> from skbnswarm import BayesianNetwork
        >>> net = BayesianNetwork.from_tables({"height": {"intercept": 170, "sd": 10}})
        >>> net.discretized(4).states("height")
        ['(-inf, 163.4]', '(163.4, 170]', '(170, 176.8]', '(176.8, inf)']
        """
        if not isinstance(n_bins, Integral) or not 2 <= n_bins <= 1000:
            raise ValueError(f"n_bins must be a whole number from 2 to 1,000; got {n_bins!r}.")
        check_sizes(self._coded, n_bins)
        binned = with_bins(self._coded, n_bins)
        tables = CodedNetwork.of(binned.columns, binned.parents, binned.tables, None, binned.caveat)
        return self._of(tables, self._appearance.after_edit())

    def unroll(self, n_steps: int) -> "BayesianNetwork":
        """Write out the first steps of a network over time, as an ordinary network.

        A network over time has nodes named like ``"x[t-1]"`` and ``"x[t]"``. It comes from a
        `DynamicLearner`, from a temporal GeNIe file, or from `from_tables`.

        Parameters
        ----------
        n_steps : int

        Returns
        -------
        BayesianNetwork
            With the nodes that never change, and ``"x[0]"``, ``"x[1]"`` and so on.

        Examples
        --------
        >>> import pandas as pd
        >>> from skbnswarm import BayesianNetwork
        >>> before = pd.Index(["no", "yes"], name="rain[t-1]")
        >>> after = pd.DataFrame({"no": [0.8, 0.3], "yes": [0.2, 0.7]}, index=before)
        >>> net = BayesianNetwork.from_tables({"rain[t-1]": {"no": 1, "yes": 0}, "rain[t]": after})
        >>> net.unroll(3).query("rain[2]").round(2).to_dict()
        {'no': 0.7, 'yes': 0.3}
        """
        forecasting.check_steps(n_steps)
        slices = Slices.of(self._coded)
        slices.check_size(n_steps)
        return self._of(slices.unrolled(n_steps), Appearance(slices.tiers(n_steps), in_time=True))

    def forecast(
        self, history: Any, n_steps: int = 1, *, unit: str | None = None, time: str | None = None
    ) -> pd.DataFrame:
        """Predict the next steps with a network over time, as `DynamicLearner.forecast` does.

        Parameters
        ----------
        history : DataFrame
            A row for each unit and step, with the columns ``"x"`` for the nodes ``"x[t]"``.
        n_steps : int, default=1
        unit : str, optional
            The column that says whose row it is. Without it, the rows are one series.
        time : str, optional
            The column that counts the steps. Without it, they are consecutive.

        Returns
        -------
        DataFrame
        """
        panel = read_panel(history, unit, time, Clock())
        return forecasting.forecast(Slices.of(self._coded), panel, n_steps)

    def forecast_proba(
        self,
        history: Any,
        column: str,
        n_steps: int = 1,
        *,
        unit: str | None = None,
        time: str | None = None,
    ) -> pd.DataFrame:
        """Give the probabilities behind one column of `forecast`.

        Parameters
        ----------
        history : DataFrame
        column : str
        n_steps : int, default=1
        unit, time : str, optional
            As in `forecast`.

        Returns
        -------
        DataFrame
            With the index of `forecast`, and a column for each state.
        """
        panel = read_panel(history, unit, time, Clock())
        return forecasting.forecast(Slices.of(self._coded), panel, n_steps, column)

    def plot(
        self,
        ax: Any = None,
        *,
        states: bool = False,
        evidence: Evidence = None,
        nodes: Nodes | None = None,
        strengths: pd.DataFrame | None = None,
        reference: Any = None,
        tiers: Any = None,
        labels: Mapping[Any, str] | None = None,
        positions: Mapping[Any, tuple[float, float]] | None = None,
        direction: str | None = None,
    ) -> Any:
        """Draw the network in layers, with stronger edges wider. Needs matplotlib.

        An edge's strength is the mutual information of its ends given the child's other parents.
        After `do`, the nodes keep their places and the edges their widths.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure of the size that the network needs.
        states : bool, default=False
            Whether to list each node's states under its name, with bins as their ranges.
        evidence : dict or Series, optional
            Show each node's posterior as bars, or as a mean and an sd. ``{}`` shows the priors.
        nodes : list, optional
            Draw only these, and the edges among them. The bars still use the whole network.
        strengths : DataFrame, optional
            The result of `bootstrap_edges`. It gives the widths, and marks undecided directions.
        reference : BayesianNetwork, list of (parent, child) or DataFrame, optional
            Another graph of these nodes. The edges that differ are coloured.
        tiers : list of lists of nodes, optional
            A row for each. By default, the learner's tiers, or the steps of a network over time.
            ``[]`` leaves the rows to the edges.
        labels : dict, optional
            The text to show, by node. Over time, ``"x"`` stands for ``"x[t]"`` at every step.
        positions : dict, optional
            ``(x, y)`` for every node that is drawn, on any scale, with y upwards.
        direction : {"down", "right"}, optional
            Whether the rows run down the page, or stand as columns, as steps in time do by default.

        Returns
        -------
        matplotlib Axes
        """
        shown = None if nodes is None else self._positions(nodes)
        given = None if evidence is None else self._given(self._read(evidence))
        diagram = diagram_of(
            self._coded,
            self._appearance,
            shown,
            states,
            given,
            strengths,
            reference,
            tiers=tiers,
            labels=labels,
            positions=positions,
            direction=direction,
        )
        warn_if_sampled(given.error if given else 0)
        return drawing.draw(diagram, ax)

    def to_html(self, path: str | PathLike[str] | None = None) -> str | None:
        """Make a page on which a reader clicks evidence, and sees every node's bars follow.

        It is one file that fetches nothing, and it holds the network's tables. Continuous nodes are
        shown as by `discretized`.

        Parameters
        ----------
        path : str or path, optional
            Where to write it.

        Returns
        -------
        str or None
            The page, if there is no ``path``.

        Examples
        --------
        >>> from skbnswarm import BayesianNetwork
        >>> BayesianNetwork.from_tables({"rain": {"no": 0.8, "yes": 0.2}}).to_html()[:15]
        '<!DOCTYPE html>'
        """
        page = page_of(self._coded, self._appearance)
        return write_or_return(page, path)

    def to_dot(self) -> str:
        """Describe the graph in Graphviz's DOT language, with stronger edges wider.

        Returns
        -------
        str
        """
        self._warn_of_caveat()
        return dot_text(self.nodes, self.edges, edge_widths_of(self._coded, self._appearance))

    def to_networkx(self) -> Any:
        """Convert the graph for networkx.

        Returns
        -------
        networkx.DiGraph
            Each node has its ``states``, and each edge its ``strength`` in nats.
        """
        graph = require("networkx", "plot").DiGraph()
        self._warn_of_caveat()
        for column in self._coded.columns:
            graph.add_node(column.name, states=list(column.states))
        for edge, strength in zip(self.edges, edge_strengths(self._coded).tolist()):
            graph.add_edge(*edge, strength=strength)
        return graph

    def to_file(self, path: str | PathLike[str]) -> None:
        """Write a file for another program, from which `read_network` restores names and bins.

        Parameters
        ----------
        path : str or path
            Its extension gives the format: ``.bif``, ``.xml`` or ``.bifxml`` (XMLBIF), ``.net``
            (Hugin) or ``.xdsl`` (GeNIe), each also with ``.gz``.
        """
        self._warn_of_caveat()
        write_network_file(path, (self._coded.columns, self._coded.parents, self._coded.tables))

    def to_bif(self, path: str | PathLike[str]) -> None:
        """Write a BIF file, which pgmpy, pyAgrum and bnlearn can read.

        Names and states are written as plain identifiers. The real labels and the bins go into
        properties, from which `from_bif` restores them.

        Parameters
        ----------
        path : str or path
            Any name. One that ends in ``.gz`` gives a compressed file.
        """
        self._warn_of_caveat()
        parts = (self._coded.columns, self._coded.parents, self._coded.tables)
        write_network_file(path, parts, ".bif")

    @classmethod
    def from_bif(cls, path: str | PathLike[str], encoding: str | None = None) -> "BayesianNetwork":
        """Read a BIF file.

        Parameters
        ----------
        path : str or path
            Any name. One that ends in ``.gz`` is a compressed file.
        encoding : str, optional
            By default UTF-8.

        Returns
        -------
        BayesianNetwork

        Raises
        ------
        ValueError
            If the file is not a valid network, or is past a limit. The message says where.
        """
        return cls(*read_network_file(path, encoding, ".bif"))

    def __repr__(self) -> str:
        return f"<BayesianNetwork: {len(self._coded.columns)} nodes, {len(self.edges)} edges>"

    def _repr_svg_(self) -> str | None:
        if len(self._coded.columns) > _MAX_NODES_IN_NOTEBOOK:
            return None
        try:
            return drawing.svg(diagram_of(self._coded, self._appearance))
        except ImportError:
            return None

    def __getstate__(self) -> bytes:
        return pack(*record_of(self))

    def __setstate__(self, state: bytes) -> None:
        BayesianNetwork.__init__(self, *unpack_network(state))

    @classmethod
    def _of(cls, coded: CodedNetwork, appearance: Appearance | None = None) -> "BayesianNetwork":
        return cls(
            coded.columns, coded.parents, coded.conditionals, coded.counts, coded.caveat, appearance
        )

    def _read(self, evidence: Evidence) -> Findings:
        return read_evidence(evidence, self._coded)

    def _given(
        self,
        findings: Findings,
        likelihoods: Likelihoods = None,
        targets: Sequence[int] | None = None,
    ) -> Posterior:
        findings = with_likelihoods(findings, likelihoods, self._coded)
        return posterior_of(self._coded, findings, targets)

    @cached_property
    def _levels(self) -> list[pd.Index]:
        """Each node's states. Building such an index takes longer than a small query."""
        return [level_of(column) for column in self._coded.columns]

    def _position(self, node: Node) -> int:
        return position_of(node, self._coded.positions)

    def _positions(self, nodes: Any) -> list[int]:
        return [*map(self._position, nodes if pd.api.types.is_list_like(nodes) else [nodes])]

    def _index(self, positions: Sequence[int]) -> pd.Index:
        return joint_index([self._levels[position] for position in positions])

    def _encode(
        self, table: Any, places: Sequence[int | None], every_unknown: bool = False
    ) -> tuple[Array, Array]:
        """The codes, and the values of any continuous nodes."""
        rows = self._coded.columns, raws_at(table, places), table.shape[0]
        return encode(*rows, every_unknown), numbers_of(*rows)

    def _warn_of_caveat(self, asked: Sequence[int] | None = None) -> None:
        """Warn on an export, or if the nodes asked about include the class, which is the last."""
        if self._coded.caveat and (asked is None or len(self._coded.columns) - 1 in asked):
            warnings.warn(self._coded.caveat, stacklevel=3)


def _generator(random_state: Any) -> Random:
    is_generator = isinstance(random_state, np.random.Generator)
    return random_state if is_generator else check_random_state(random_state)


def _with_error(answer: Any, error: float) -> Any:
    """A sampled answer says how many independent draws it is worth, and a probability's error."""
    if error:
        answer.attrs.update(n_draws=round(error**-2), standard_error=error / 2)
        warn_if_sampled(error, stacklevel=4)
    return answer


def coded_of(network: BayesianNetwork) -> CodedNetwork:
    return network._coded


def network_of(coded: CodedNetwork) -> BayesianNetwork:
    return BayesianNetwork._of(coded)


def with_tiers(network: BayesianNetwork, tiers: Any) -> BayesianNetwork:
    """The same network, whose pictures have a row for each of these tiers."""
    tiered = copy.copy(network)
    tiered._appearance = Appearance(read_tiers(tiers, network._coded))
    return tiered


def record_of(network: BayesianNetwork) -> tuple[dict[str, Any], list[Array]]:
    """The network as a saved file holds it."""
    return to_network_record(network._coded, network._appearance)
