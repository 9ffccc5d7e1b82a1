"""Fit a learner to resamples of its rows: what both bootstraps share."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.utils import check_random_state
from tqdm.auto import tqdm

from .._encoding.columns import Categories
from .._encoding.frames import as_table, node_names
from .._encoding.training import read_training
from .._estimators.classifier import Classifier
from .._estimators.continuous_nodes import find_continuous, with_continuous
from .._estimators.learner import Learner
from .._estimators.parameters import check_parameters
from .._estimators.slice_fitting import SliceFitting
from .._estimators.training import encoding_settings_of
from .._jit import Array
from .._network.network import BayesianNetwork, network_of

_T = TypeVar("_T")


@dataclass(frozen=True)
class Resampler:
    """Rows in an order that depends only on what they hold, with weights as a fit rescales them."""

    X: pd.DataFrame
    y: pd.Series | None
    weights: Array
    units: Array | None  # by row, the unit that it is drawn with; None if a weight is so many units
    continuous: list[int]

    @classmethod
    def of(cls, learner: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> "Resampler":
        """Categories and continuous columns are settled here, once: in a resample, an identifier
        would seem to repeat.
        """
        check_parameters(learner)
        table = as_table(X)
        settings = encoding_settings_of(learner, node_names(table))
        for_reading = replace(settings, binning="quantile", find_twins=True)
        training = read_training(table, y, sample_weight, for_reading, groups)
        raws = list(training.raws)
        chosen = learner.continuous_features if isinstance(learner, Learner) else None
        continuous = find_continuous(chosen, training.columns, raws, settings)
        with_continuous(training, raws, continuous)  # It refuses the columns that a fit would.

        labels = None if training.classes is None else training.classes[training.table.codes[-1]]
        frame = pd.DataFrame({
            column.name: column.decode(codes) if isinstance(column, Categories) else raw
            for column, codes, raw in zip(training.columns, training.table.codes, [*raws, labels])
        })  # fmt: skip
        hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
        weights = training.table.weights
        units = training.weighting.groups
        if units is not None or training.weighting.whole_rows:
            rows = np.lexsort((weights, hashes))
            units = np.arange(len(rows)) if units is None else pd.factorize(units[rows])[0]
            weights = weights[rows]
        else:
            _, rows, copies = np.unique(hashes, return_index=True, return_inverse=True)
            weights = np.bincount(copies, weights)
        classes = None if labels is None else pd.Series(labels[rows], name=training.names[-1])
        return cls(frame.iloc[rows, : len(raws)], classes, weights, units, continuous)

    def read_one(self, read: Callable[[Any], _T], learner: Any, seed: int) -> _T:
        """What `read` makes of the learner, fitted to one resample."""
        learner = clone(learner)
        weights = self._draw(np.random.default_rng(seed))
        learner.weighting = "counts"  # A resample's repeats are no copies to be merged.
        learner.verbose = False
        if getattr(learner, "random_state", 0) is None:
            learner.random_state = seed
        if isinstance(learner, Classifier):
            learner.class_prior = None  # It changes no edge, and a resample may lack a class.
        elif learner.continuous_features is not None:
            # A column may be constant in this resample, and is then left alone.
            varying = [n for n in self.continuous if self.X.iloc[weights > 0, n].nunique() > 1]
            learner.continuous_features = varying
        return read(learner.fit(self.X, self.y, sample_weight=weights))

    def _draw(self, rng: np.random.Generator) -> Array:
        if self.units is None:
            total = self.weights.sum()
            return rng.multinomial(max(round(total), 1), self.weights / total)
        n_units = self.units.max() + 1
        return self.weights * rng.multinomial(n_units, np.full(n_units, 1 / n_units))[self.units]


def for_each_seed(
    job: Callable[[int], _T],
    n_resamples: int,
    random_state: Any,
    n_jobs: int | None,
    verbose: bool | int,
) -> list[_T]:
    """Run a job for each resample."""
    seeds = check_random_state(random_state).randint(2**31 - 1, size=n_resamples).tolist()
    jobs = (delayed(job)(seed) for seed in seeds)
    with warnings.catch_warnings():
        # Each resample would repeat what a fit to all the rows says, in slightly other words.
        warnings.simplefilter("ignore", UserWarning)
        if not verbose:  # Not every backend can hand results over one by one.
            return Parallel(n_jobs, prefer="threads")(jobs)
        results = Parallel(n_jobs, prefer="threads", return_as="generator")(jobs)
        return list(tqdm(results, total=n_resamples, desc="Resamples"))


def over_time(read: Callable[[BayesianNetwork], _T], fitting: SliceFitting, seed: int) -> _T:
    """What `read` makes of the network of one resample of a long table."""
    return read(network_of(fitting.resampled(np.random.default_rng(seed)).network()))


def check_n_resamples(n_resamples: Any) -> None:
    if not isinstance(n_resamples, Integral) or n_resamples < 1:
        raise ValueError(f"n_resamples must be a whole number, 1 or more; got {n_resamples!r}.")
