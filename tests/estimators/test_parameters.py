import math

import numpy as np
import pytest
import zoo
from sklearn.base import clone

from skbnswarm._search.progress import Progress

every = pytest.mark.parametrize("estimator", zoo.ESTIMATORS, ids=zoo.name)
OUT_OF_RANGE = {
    "n_particles": 0,
    "n_networks": 0,
    "n_jobs": 0,
    "n_bins": 1,
    "max_time": 0,
    "max_iter": 2.5,
    "max_parents": True,
    "bit_threshold": 1.0,
    "vaccine_share": 1.1,
    "required_edges": ("a", "b"),
    "crossover_rate": 1.1,
    "population_size": 1,
    "cooling": 1.5,
    "temperature": 0,
    "n_ants": 0,
    "n_islands": 0,
    "migration_interval": 0,
    "order": {"a", "b"},
}


@every
def test_a_bad_value_of_any_parameter_is_named_before_the_data_are_read(estimator):
    for name in estimator.get_params():
        values = [object(), math.nan, math.inf, -1.5, *["nonsense"] * (name != "root")]
        if name == "smoothing" and estimator in zoo.CLASSIFIERS:
            values += [0, 1e301]
        for value in values + ([OUT_OF_RANGE[name]] if name in OUT_OF_RANGE else []):
            model = clone(estimator).set_params(**{name: value})
            with pytest.raises(
                ValueError, match=f"'{name}' parameter of {type(model).__name__} must"
            ):
                model.fit(None, None)


@every
def test_every_parameter_is_documented_and_takes_numpys_numbers(estimator, rows):
    values = estimator.get_params()
    assert all(f"\n{name} : " in type(estimator).__doc__ for name in values)
    kinds = {int: np.int32, float: np.float64, bool: np.bool_}
    values = {name: kinds[type(v)](v) for name, v in values.items() if type(v) in kinds}
    model = clone(estimator).set_params(**values).fit(*rows)
    assert model.network_.edges == clone(estimator).fit(*rows).network_.edges


@pytest.mark.parametrize("estimator", zoo.having("max_iter"), ids=zoo.name)
@pytest.mark.parametrize("max_iter", [0, 2])
def test_max_iter_bounds_the_history(estimator, max_iter, rows):
    model = clone(estimator).set_params(max_iter=max_iter).fit(*rows)
    assert model.n_iter_ == max_iter
    assert model.history_.query("member == 0")["iteration"].tolist() == list(range(max_iter + 1))


@pytest.mark.parametrize(
    "learner", [m for m in zoo.having("n_iter_no_change") if m in zoo.LEARNERS], ids=zoo.name
)
def test_a_learner_stops_after_so_many_iterations_without_a_gain(learner, rows):
    model = clone(learner).set_params(max_iter=1000, n_iter_no_change=3).fit(rows[0])
    gains = np.diff(model.history_["fitness"])
    assert (gains >= 0).all()
    assert not gains[-3:].any()
    assert len(gains) == 3 or gains[-4] > 0


@pytest.mark.filterwarnings("ignore:AStar reached max_time")
@pytest.mark.parametrize("estimator", zoo.having("max_time"), ids=zoo.name)
@pytest.mark.parametrize("n_looks", [0, 3, 8, 20, 50])
def test_time_may_run_out_at_any_point(estimator, n_looks, rows, monkeypatch):
    """The clock is replaced by a count of how often the search has looked at it."""
    looks = iter(range(n_looks))
    monkeypatch.setattr(Progress, "in_time", lambda self: next(looks, None) is not None)
    model = clone(estimator).set_params(max_time=60, required_edges=[("f", "a")])
    if "max_iter" in model.get_params():
        model.set_params(max_iter=10**9)
    model.fit(*rows)
    assert ("f", "a") in model.network_.edges
    assert np.isfinite(model.history_["fitness"]).all()
    np.testing.assert_allclose(model.predict_proba(rows[0]).sum(axis=1), 1)


@pytest.mark.parametrize("estimator", zoo.having("verbose"), ids=zoo.name)
def test_only_a_verbose_fit_prints(estimator, rows, capsys):
    clone(estimator).fit(*rows)
    assert capsys.readouterr() == ("", "")
    clone(estimator).set_params(verbose=True).fit(*rows)
    assert "100%" in capsys.readouterr().err.rpartition("\r")[2]


@pytest.mark.parametrize("estimator", zoo.having("overlap"), ids=zoo.name)
def test_overlap_reaches_the_swarms(estimator, rows):
    models = [clone(estimator).set_params(overlap=o).fit(*rows) for o in ("none", "neighbours")]
    apart, wide = (model.history_["n_evaluations"].tolist() for model in models)
    assert apart != wide
