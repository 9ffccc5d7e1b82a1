import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from persistence.fixtures.write import ESTIMATORS, answers, make, make_rows, read_rows
from sklearn.base import clone

from skbnswarm import FiveByTwoCV, OSIBayesClassifier, TANClassifier, __version__

FIXTURES = Path(__file__).parent / "fixtures"
PICKLES = sorted((FIXTURES / "pickles").glob("*.pickle"))
X, y = make_rows(200, seed=0)


class NoPrivateNames(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("skbnswarm"), "ours are found by their public paths"
        return super().find_class(module, name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", PICKLES, ids=lambda path: path.stem)
def test_every_releases_pickles_load_and_can_be_pickled_again(path):
    old, rows = pickle.loads(path.read_bytes()), read_rows(FIXTURES / "v1")
    for models in old, pickle.loads(pickle.dumps(old)):
        for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
            assert_allclose(answers(models[name], rows), expected, rtol=1e-9, err_msg=name)
        assert type(models["unfitted"]) is OSIBayesClassifier
        assert clone(models["unfitted"]).fit(X, y).n_networks == 3
        assert models["cv"].random_state == 7
        assert models["OSIBayesClassifier"].partial_fit(X, y).score(X, y) > 0.7
        assert models["K2"].fit(X).network_.edges


def test_there_are_fixtures_of_the_first_release_and_of_this_one():
    assert {"0.1.0", __version__} <= {path.stem for path in PICKLES}


@pytest.mark.slow
def test_an_old_pickle_loads_before_the_package_is_imported():
    script = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))['unfitted'])"
    output = subprocess.check_output([sys.executable, "-c", script, PICKLES[0]], text=True)
    settings = "max_samples=50000, n_bins=5, n_iter_no_change=None, n_networks=3"
    settings += ", n_rounds=0, weighting='counts'"  # These keep the old algorithm.
    assert " ".join(output.split()) == f"OSIBayesClassifier({settings})"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_pickle_names_nothing_private(name, tmp_path):
    model = make(ESTIMATORS[name], n_networks=2, max_iter=2).fit(X, y)
    data = pickle.dumps([model, model.network_, FiveByTwoCV()])
    assert b"skbnswarm._" not in data and b"baselines._" not in data
    (tmp_path / "pickle").write_bytes(data)
    with (tmp_path / "pickle").open("rb") as file:
        twin, network, _ = NoPrivateNames(file).load()
    assert type(twin) is type(model) and network.edges == model.network_.edges
    assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


def test_copies_and_joblib(tmp_path):
    model = TANClassifier().fit(X, y)
    joblib.dump(model, tmp_path / "model")
    for twin in copy.copy(model), copy.deepcopy(model), joblib.load(tmp_path / "model"):
        assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
        assert (twin.partial_fit(X, y).predict_proba(X) != model.predict_proba(X)).any()


def test_a_newer_releases_pickle_says_so():
    data = pickle.dumps(TANClassifier().fit(X, y))
    at = data.index(b"skbnswarm\r\n") + 11
    with pytest.raises(ValueError, match=r"newer release.*format version 99"):
        pickle.loads(data[:at] + b"\x63" + data[at + 1 :])
