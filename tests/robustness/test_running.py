"""Interruptions, threads, processes and strangers' machines."""

import errno
import multiprocessing
import os
import pickle
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zoo
from numba.core.compiler_lock import global_compiler_lock
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import skbnswarm
from skbnswarm import BayesianNetwork, NaiveBayesClassifier, load, save
from skbnswarm._search.progress import Budget, Progress

every = pytest.mark.parametrize("estimator", zoo.ESTIMATORS, ids=zoo.name)
posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals or paths")


@pytest.fixture
def pickled(rows, tmp_path):
    """The path of some rows with gaps, for another process."""
    X, y = rows
    (tmp_path / "rows").write_bytes(pickle.dumps((X.mask(X == "fog"), y)))
    return tmp_path / "rows"


@every
def test_a_failed_fit_leaves_what_was_there_before(estimator, rows, monkeypatch):
    def out_of_memory(*arguments):
        raise MemoryError

    X, y = rows
    fresh, fitted = clone(estimator), clone(estimator).fit(X, y)
    before, other = fitted.predict_proba(X), X[["road", "wind"]].add_prefix("new ")
    with monkeypatch.context() as patch:
        patch.setattr(
            "skbnswarm._ensemble.predictor.probabilities", out_of_memory
        )  # The last step.
        for model in fresh, fitted:
            with pytest.raises(ValueError, match="continuous"):
                model.fit(other, X["wind"])
            with pytest.raises(MemoryError):
                model.fit(other, y == "bus")
    assert vars(fresh) == vars(clone(estimator))
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    assert fitted.classes_.tolist() == ["bus", "car", "walk"]
    assert_array_equal(fitted.predict_proba(X), before)


@every
def test_a_second_fit_forgets_the_first(estimator, rows):
    X, y = rows
    model, numbers = clone(estimator).fit(X, y), X[["wind"]].to_numpy()
    model.predict(X)
    expected = clone(estimator).fit(numbers, y == "bus").predict_proba(numbers)
    assert_array_equal(model.fit(numbers, y == "bus").predict_proba(numbers), expected)
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.slow
@posix
def test_ctrl_c_stops_every_endless_search_and_its_threads(start_python, output_of, pickled):
    script = """
        import itertools, os, pickle, signal, sys, threading
        import zoo
        from sklearn.base import clone
        from skbnswarm._search.progress import Progress

        def press_ctrl_c_once_under_way(progress, in_time=Progress.in_time):
            if progress.history and next(looks) == 0:
                os.kill(os.getpid(), signal.SIGINT)
            return in_time(progress)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        Progress.in_time = press_ctrl_c_once_under_way
        X, y = pickle.load(open(sys.argv[1], "rb"))
        for estimator in zoo.having("max_iter"):
            settings = {"max_iter": 10**9, "n_iter_no_change": None, "n_jobs": 2}
            settings = {k: v for k, v in settings.items() if k in estimator.get_params()}
            model, looks = clone(estimator).set_params(**settings), itertools.count()
            try:
                model.fit(X, y)
            except KeyboardInterrupt:
                for thread in set(threading.enumerate()) - {threading.main_thread()}:
                    thread.join(60)
                print(zoo.name(model), threading.active_count(), hasattr(model, "classes_"))
    """
    lines = output_of(start_python(script, pickled)).splitlines()
    assert lines == [f"{zoo.name(estimator)} 1 False" for estimator in zoo.having("max_iter")]


@pytest.mark.parametrize("estimator", zoo.having("n_iter_no_change"), ids=zoo.name)
def test_max_time_ends_an_endless_search_with_a_usable_model(estimator, rows):
    model = clone(estimator).set_params(max_iter=10**9, n_iter_no_change=None, max_time=0.1)
    model.fit(*rows)
    assert model.n_iter_ < 10**9
    np.testing.assert_allclose(model.predict_proba(rows[0]).sum(axis=1), 1)


@every
def test_threads_share_a_model_that_has_not_yet_predicted(estimator, rows):
    X, y = rows
    tables = [X.mask(np.random.default_rng(seed).random(X.shape) < seed / 9) for seed in range(6)]
    model, together = clone(estimator).fit(X, y), threading.Barrier(len(tables))
    expected = list(map(pickle.loads(pickle.dumps(model)).predict_proba, tables))

    def predict(table):
        together.wait(60)
        return [model.predict_proba(table) for _ in range(3)]

    with ThreadPoolExecutor(len(tables)) as pool:
        for answers, own in zip(pool.map(predict, tables), expected):
            assert_array_equal(answers, [own] * 3)


@pytest.mark.slow
def test_hash_seeds_back_ends_and_workers_give_the_same_bits(start_python, output_of, pickled):
    script = """
        import hashlib, multiprocessing, pickle, sys
        import joblib, zoo
        from sklearn.base import clone

        X, y = pickle.load(open(sys.argv[1], "rb"))
        X["copy"] = X["sky"]  # It makes ties, which the order of a set would break.

        def digest(estimator, n_jobs=1):
            settings = {"n_jobs": n_jobs, "n_networks": 3, "random_state": 0}
            settings["forbidden_edges"] = {("sky", "late"), ("late", "road"), ("wind", "copy")}
            settings = {k: v for k, v in settings.items() if k in estimator.get_params()}
            model = clone(estimator).set_params(**settings).fit(X, y)
            found = [network.edges for network in model.networks_], model.predict_proba(X).tolist()
            return zoo.name(model), hashlib.sha256(repr(found).encode()).hexdigest()

        if __name__ == "__main__":
            expected = dict(map(digest, zoo.ESTIMATORS))
            for way in sys.argv[2:]:
                if way in multiprocessing.get_all_start_methods():
                    with multiprocessing.get_context(way).Pool(1) as pool:
                        found = pool.starmap(digest, [(model, 2) for model in zoo.ESTIMATORS])
                else:
                    with joblib.parallel_config(way, max_nbytes=0):  # Arrays arrive read-only.
                        found = [digest(model, 2) for model in zoo.having("n_jobs")]
                assert found and not set(found) - set(expected.items()), (way, found)
            print(expected)
    """
    methods = {"fork", "spawn"} & set(multiprocessing.get_all_start_methods())
    back_ends = "threading", "loky", "multiprocessing"
    one = output_of(start_python(script, pickled, *methods, PYTHONHASHSEED=1))
    other = output_of(start_python(script, pickled, *back_ends, PYTHONHASHSEED=2))
    assert one == other and "K2ACO" in one


FIRST_FIT = """
    import pathlib, sys, time
    import skbnswarm
    from skbnswarm._counts.smoothing import _back_off

    if len(sys.argv) > 1:  # Wait for the other process.
        pathlib.Path(sys.argv[1]).touch()
        while not pathlib.Path(sys.argv[2]).exists():
            time.sleep(0.01)
    model = skbnswarm.NaiveBayesClassifier().fit([["a"], ["b"]], ["yes", "no"])
    source = "cached" if _back_off.stats.cache_hits else "compiled"
    print(*model.predict([["b"], ["a"]]), source, skbnswarm.__file__, _back_off.stats.cache_path)
"""


@pytest.mark.slow
@posix
def test_a_read_only_install_with_no_home(start_python, output_of, tmp_path):
    """Permissions do not bind root, so a file stands wherever a cache folder could be made."""
    package = tmp_path / "site" / "skbnswarm"
    source = Path(skbnswarm.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    unset = {"NUMBA_CACHE_DIR": None, "XDG_CACHE_HOME": None}
    process = start_python(FIRST_FIT, PYTHONPATH=package.parent, HOME=tmp_path / "home", **unset)
    assert output_of(process) == f"no yes compiled {package / '__init__.py'} None\n"


@pytest.mark.slow
def test_two_processes_compile_at_once_and_a_third_uses_that(start_python, output_of, tmp_path):
    flags, cache = [tmp_path / "one", tmp_path / "other"], tmp_path / "cache"
    pair = [start_python(FIRST_FIT, *flags[::step], NUMBA_CACHE_DIR=cache) for step in (1, -1)]
    outputs = list(map(output_of, pair))
    assert all(output.startswith("no yes") for output in outputs)
    assert any(output.startswith("no yes compiled") for output in outputs)
    assert output_of(start_python(FIRST_FIT, NUMBA_CACHE_DIR=cache)).startswith("no yes cached")


def test_a_failed_export_leaves_the_old_file_whole(rows, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "network.bif"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*network\.bif"):
        NaiveBayesClassifier().fit(*rows).network_.to_bif(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@posix
def test_a_path_in_the_home_folder_is_read_where_it_was_written(rows, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    network = NaiveBayesClassifier().fit(*rows).network_
    save(network, "~/network.skbn")
    network.to_bif("~/network.bif")
    assert len(list(tmp_path.iterdir())) == 2
    assert load("~/network.skbn").edges == BayesianNetwork.from_bif("~/network.bif").edges


def test_compiling_uses_up_none_of_max_time():
    started = time.time()
    progress = Progress(Budget(started=started, deadline=started + 0.5))
    with global_compiler_lock:
        time.sleep(0.6)
    assert progress.in_time()
    time.sleep(0.55)
    assert not progress.in_time()
