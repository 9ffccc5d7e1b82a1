"""Classifiers that are an ensemble of independently learned networks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._encoding.columns import Column
from .._encoding.learning import EncodingSettings
from .._encoding.training import Training
from .._ensemble.fitting import fit_ensemble
from .._ensemble.member_fitting import MemberSettings
from .._ensemble.predictor import Model
from .._rounds.networks import RoundSettings
from .._search.progress import History, Run
from .classifier import Classifier
from .monotonic import check_edges, read_directions, warn_of_wrong_signs
from .running import RunSettings


class EnsembleClassifier(Classifier):
    n_networks: int
    node_weights: bool
    gaussian: bool
    monotonic_cst: Any
    random_state: Any
    n_jobs: int | None

    def _run_settings(self) -> RunSettings:
        return RunSettings(random_state=self.random_state)

    def _member_settings(self, training: Training) -> MemberSettings:
        raise NotImplementedError

    def _round_settings(self, settings: MemberSettings) -> RoundSettings | None:
        return None

    def _n_generators(self) -> int:
        return self.n_networks + 1

    def _encoding_settings(self, names: Sequence[str]) -> EncodingSettings:
        settings = super()._encoding_settings(names)
        has_gaussians = bool(self.gaussian and self.node_weights)
        return replace(
            settings,
            keep_grids=has_gaussians or settings.binning != "quantile",
            find_twins=bool(self.node_weights),
        )

    def _directions(self, columns: Sequence[Column]) -> dict[int, int]:
        return read_directions(self.monotonic_cst, columns)

    def _learn(self, training: Training, run: Run) -> tuple[Model, list[History]]:
        directions = self._directions(training.columns)
        settings = replace(self._member_settings(training), directions=directions)
        check_edges(directions, settings.constraints, training.names)
        warn_of_wrong_signs(directions, training)
        return fit_ensemble(
            training,
            settings,
            run,
            bool(self.gaussian),
            self._round_settings(settings),
            self.n_jobs,
        )
