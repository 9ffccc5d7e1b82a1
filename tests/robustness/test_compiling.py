"""The compiled code after an upgrade, under a changed numba, and in a debugger."""

import ast
import errno
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numba
import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder
from numpy.testing import assert_allclose

from skbnswarm import _jit
from skbnswarm._random import mix

ROOT = Path(__file__).parents[2]

HASH_A_ROW = """
    import numpy as np
    from skbnswarm import __version__
    from skbnswarm._counts.table import _hash_rows  # It calls mix, which is in another file.

    _hash_rows(np.zeros((1, 1), dtype=np.uint8), hashes := np.zeros(1, dtype=np.uint64))
    print(__version__, hex(hashes[0]), "cached" if _hash_rows.stats.cache_hits else "compiled")
"""


@pytest.mark.slow
def test_an_upgrade_replaces_the_old_wheels_machine_code(start_python, output_of, tmp_path):
    source, site = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(
        ROOT / "skbnswarm", source / "skbnswarm", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    venv.create(site)

    def install(version):
        (source / "skbnswarm" / "_version.py").write_text(f'__version__ = "{version}"\n')
        (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
        pip = [sys.executable, "-m", "pip", "--python", site, "install", "--no-compile"]
        subprocess.run([*pip, "-qU", "--no-deps", "--no-index", wheel], check=True)

    def run():
        (packages,) = site.rglob("site-packages")
        process = start_python(HASH_A_ROW, PYTHONPATH=packages, NUMBA_CACHE_DIR=tmp_path / "cache")
        return output_of(process).split()

    install("1.0")
    assert run() == ["1.0", "0xe220a8397b1dcdaf", "compiled"]
    assert run() == ["1.0", "0xe220a8397b1dcdaf", "cached"]
    callee = source / "skbnswarm" / "_random.py"
    callee.write_text(callee.read_text().replace("bits ^ (bits >> np.uint64(31))", "np.uint64(7)"))
    install("2.0")
    assert run() == ["2.0", "0x7", "compiled"]


def test_the_package_imports_itself_in_the_form_that_the_caches_key_reads():
    for path in (ROOT / "skbnswarm").rglob("*.py"):
        absolute = re.search(r"^ *(from|import) skbnswarm", path.read_text("utf-8"), re.M)
        assert not absolute or path.parent.name == "_cli", path  # No kernel imports a command.


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"], ids=["index", "code"])
@pytest.mark.parametrize("kept", [0, 0.5], ids=["empty", "cut"])
def test_a_damaged_cache_file_is_compiled_again(pattern, kept, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert run_a_fresh_kernel() == "compiled"
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [run_a_fresh_kernel(), run_a_fresh_kernel()] == ["compiled", "cached"]


def test_a_full_disk_only_costs_the_cache(tmp_path, monkeypatch):
    def full_disk(*paths):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(os, "replace", full_disk)
    assert [run_a_fresh_kernel(), run_a_fresh_kernel()] == ["compiled", "compiled"]


def run_a_fresh_kernel():
    """As a new process would, with nothing compiled in memory."""
    if _jit.INTERPRETED:
        pytest.skip("nothing is compiled")
    fresh = _jit.kernel(mix.py_func)
    assert fresh(np.uint64(1)) == mix(np.uint64(1))
    return "cached" if fresh.stats.cache_hits else "compiled"


ON_A_NUMBA_VERSION = """
    import sys

    import numba

    numba.__version__ = sys.argv[1]
    from skbnswarm import OSIBayesClassifier
    from skbnswarm.datasets import make_tictactoe

    X, y = make_tictactoe(return_X_y=True)
    model = OSIBayesClassifier(n_networks=1, max_iter=2, random_state=0).fit(X, y)
    patches = {f"skbnswarm._jit.{name}" for name in ("shortcuts", "tuples", "twins")}
    patches = sorted(patches.intersection(sys.modules))
    print(repr((patches, model.network_.edges, model.predict_proba(X[:20]).tolist())))
"""


@pytest.mark.slow
def test_an_untested_numba_compiles_plainly_to_the_same_model(start_python, output_of, tmp_path):
    plain = start_python(ON_A_NUMBA_VERSION, "0.999.0", NUMBA_CACHE_DIR=tmp_path)
    patches, edges, probabilities = ast.literal_eval(output_of(plain))
    usual = ast.literal_eval(output_of(start_python(ON_A_NUMBA_VERSION, numba.__version__)))
    assert patches == []
    assert len(usual[0]) == (3 if _jit.PATCHED else 0)
    assert edges == usual[1]
    assert_allclose(probabilities, usual[2], atol=1e-6)


EVERY_ESTIMATOR = """
    import warnings

    import numpy as np
    import zoo
    from persistence.fixtures.write import make_rows
    from sklearn.base import clone

    import skbnswarm as bn

    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", "No exact answer")
    X, y = make_rows(80, seed=0)
    others = [
        bn.IBPSOStructureLearner.as_published(max_iter=2, n_particles=4, random_state=0),
        bn.OSIBayesClassifier.as_published(max_iter=1, fitness="bic", random_state=0),
        bn.baselines.HillClimbing(fitness=lambda counts: (counts**2).sum() - 99 * counts.size),
    ]
    for estimator in [*zoo.ESTIMATORS, *others]:
        for rows, weights in (X.drop(columns="age").fillna("?"), None), (X, 1 + np.arange(80) % 2):
            model = clone(estimator).fit(rows, y, sample_weight=weights)
            chances = model.predict_proba(rows.mask(np.eye(*rows.shape, dtype=bool))[:6])
            print(repr((model.network_.edges, chances.tolist())))
"""


@pytest.mark.slow
def test_every_estimator_gives_the_same_model_without_compiling(start_python, output_of):
    plain = output_of(start_python(EVERY_ESTIMATOR, NUMBA_DISABLE_JIT=1)).splitlines()
    compiled = output_of(start_python(EVERY_ESTIMATOR)).splitlines()
    assert len(plain) > 30
    for one, other in zip(
        map(ast.literal_eval, plain), map(ast.literal_eval, compiled), strict=True
    ):
        assert one[0] == other[0]
        assert_allclose(one[1], other[1], atol=0.01)
