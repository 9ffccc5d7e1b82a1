"""All that exists only to open what earlier releases stored: their files and their pickles.

Nothing here may be deleted while users can have such files. When you move or rename a class that
`PICKLED_CLASSES` lists, change the right-hand side of its row. When you add a field to a record,
add to `ADDED_FIELDS` the value that older files are read with.
"""

import importlib
import pkgutil
import sys
from types import ModuleType
from typing import Any

# By record: the fields that older formats lack, with the values that keep those files' meaning.
ADDED_FIELDS: dict[str, dict[str, Any]] = {
    "model": {
        **{"n_latent": 0, "rising": [], "falling": [], "gaussian": None},  # since format 2
        **{"weighting": "counts", "class_weights": None, "rounds": None},  # since format 3
    },
    "network": {"forms": None, "appearance": None},  # since format 3
    "categories": {"ordered": False},  # since format 3
    "member": {"rare_rows": 0.0, "naive_weights": None},  # since format 3
}
# Likewise for the estimators that have these parameters, so that a refit runs the same algorithm.
_ADDED_PARAMETERS = {
    "swarm_samples": None,
    "weighting": "counts",
    "families": "table",
    "n_rounds": 0,
    "overlap": "endpoints",
}

# The private names in released pickles, and where each class is now. Both are within skbnswarm.
PICKLED_CLASSES = {
    # Estimators and networks of release 0.1.
    "_classifiers.aode:AODEClassifier": ":AODEClassifier",
    "_classifiers.swarms:OSIBayesClassifier": ":OSIBayesClassifier",
    "_classifiers.swarms:PSOBayesClassifier": ":PSOBayesClassifier",
    "_classifiers.trees:NaiveBayesClassifier": ":NaiveBayesClassifier",
    "_classifiers.trees:TANClassifier": ":TANClassifier",
    "_learners.swarms:IBPSOStructureLearner": ":IBPSOStructureLearner",
    "_learners.swarms:OSIStructureLearner": ":OSIStructureLearner",
    "baselines._annealing:SimulatedAnnealing": "baselines:SimulatedAnnealing",
    "baselines._ants:K2ACO": "baselines:K2ACO",
    "baselines._astar:AStar": "baselines:AStar",
    "baselines._binary_pso:BinaryPSO": "baselines:BinaryPSO",
    "baselines._genetic:GeneticAlgorithm": "baselines:GeneticAlgorithm",
    "baselines._hill_climbing:HillClimbing": "baselines:HillClimbing",
    "baselines._islands:IslandGA": "baselines:IslandGA",
    "baselines._k2:K2": "baselines:K2",
    "baselines._thick_thinning:GreedyThickThinning": "baselines:GreedyThickThinning",
    "_network.network:BayesianNetwork": ":BayesianNetwork",
    # Their parts.
    "_encoding.columns:Bins": "_encoding.columns:Bins",
    "_encoding.columns:Categories": "_encoding.columns:Categories",
    "_model.member:Member": "_ensemble.member:Member",
    "_model.model:Model": "_saving.old_releases:PickledModel",
    # Comparisons.
    "_evaluation.analysis:Analysis": "_evaluation.analysis:Analysis",
    "_evaluation.analysis:DatasetFacts": "_evaluation.analysis:DatasetFacts",
    "_evaluation.analysis:Experiment": "_evaluation.analysis:Experiment",
    "_evaluation.events:Division": "_evaluation.events:Division",
    "_evaluation.fold_curves:Curves": "_evaluation.fold_curves:Curves",
    "_evaluation.folds:Outcome": "_evaluation.folds:Outcome",
    "_evaluation.report:Report": ":Report",
    "_evaluation.splits:FiveByTwoCV": ":FiveByTwoCV",
    "_evaluation.summary:Best": "_evaluation.summary:Best",
    "_evaluation.summary:Summary": "_evaluation.summary:Summary",
    "_evaluation.summary:Table": "_evaluation.summary:Section",
}


class PickledModel:
    """Holds the fields of a model of release 0.1, which pickled the object and not its bytes."""

    def rebuilt(self, kinds: dict[str, Any]) -> Any:
        """The model, as the class that `kinds` gives for its kind."""
        fields = dict(vars(self))
        return kinds[fields.pop("kind")](**fields)


def with_added_parameters(kind: type, parameters: dict[str, Any]) -> dict[str, Any]:
    """A stored estimator's parameters, and those that its release did not have."""
    added = {name: value for name, value in _ADDED_PARAMETERS.items() if hasattr(kind, name)}
    return added | parameters


def pickled_network_parts(state: dict[str, Any]) -> tuple[Any, ...]:
    """The parts of a network of release 0.1, which pickled its attributes."""
    return tuple(state[f"_{part}"] for part in ("columns", "parents", "tables", "counts", "caveat"))


def register_pickled_classes() -> None:
    """Let `pickle` find each class under its old name."""
    for old_path, new_path in PICKLED_CLASSES.items():
        module_name, class_name = old_path.split(":")
        current = pkgutil.resolve_name(f"skbnswarm.{new_path}".replace(".:", ":"))
        vars(_module(f"skbnswarm.{module_name}")).setdefault(class_name, current)


def _module(name: str) -> ModuleType:
    """The module of this name, or an empty stand-in if it is gone."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        _module(name.rpartition(".")[0])  # Python imports a module's package first.
        sys.modules[name] = ModuleType(name)
        return sys.modules[name]
