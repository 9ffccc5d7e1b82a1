"""Classifiers that are an ensemble of independently learned networks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from .._counts.table import distinct
from .._encoding.columns import Column
from .._encoding.learning import Recipe
from .._ensemble.ensembles import ProductModel
from .._ensemble.member import Member
from .._ensemble.predictor import Model
from .._jit import Array
from .base import History
from .classifier import Classifier
from .factor_fitting import with_gaussian_factors
from .member_fitting import Blueprint, fit_member
from .monotonic import check_edges, read_directions
from .running import Run, RunSettings
from .training import Training


class EnsembleClassifier(Classifier):
    n_networks: int
    node_weights: bool
    gaussian: bool
    monotonic_cst: Any
    random_state: Any
    n_jobs: int | None

    def _run_settings(self) -> RunSettings:
        return RunSettings(random_state=self.random_state)

    def _blueprint(self, training: Training) -> Blueprint:
        raise NotImplementedError

    def _n_encodings(self) -> int:
        return self.n_networks + self._has_gaussians()

    def _recipe(self, names: Sequence[str]) -> Recipe:
        return replace(super()._recipe(names), fine_last=self._has_gaussians())

    def _has_gaussians(self) -> bool:
        return bool(self.gaussian and self.node_weights)

    def _directions(self, columns: Sequence[Column]) -> dict[int, int]:
        return read_directions(self.monotonic_cst, columns)

    def _learn(
        self, training: Training, run: Run, prior: Array | None
    ) -> tuple[Model, list[History]]:
        directions, size = self._directions(training.columns[0]), self.n_networks
        blueprint = replace(self._blueprint(training), directions=directions)
        check_edges(directions, blueprint.constraints, training.names)
        if (
            blueprint.make_swarm is not None
            or blueprint.needs_held_out
            or training.table.weights.min() < 1
        ):
            training = replace(training, table=distinct(training.table))
        if size == 1:
            results = [fit_member(blueprint, training, run, 0, 1.0)]
        else:
            # Under max_time, each round of members gets an equal share of the time.
            width = effective_n_jobs(self.n_jobs)
            shares = [(index // width + 1) / -(-size // width) for index in range(size)]
            results = Parallel(self.n_jobs, prefer="threads")(
                delayed(fit_member)(blueprint, training, run, index, share)
                for index, share in enumerate(shares)
            )
        # Another process sends back copies of the columns, which members should share.
        members, losses, histories = zip(*(
            (replace(result[0], columns=columns), *result[1:])
            for result, columns in zip(results, training.columns)
            if result is not None
        ))  # fmt: skip
        best = losses.index(min(losses))
        networks: Sequence[Member] = members
        gaussian = None
        if self._has_gaussians():
            networks, gaussian = with_gaussian_factors(members, blueprint, training, run.rngs[-1])
        model = ProductModel(
            networks, self.smoothing, best, prior, directions=directions, gaussian=gaussian
        )
        return model, list(histories)
