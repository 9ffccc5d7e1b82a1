import os
import shutil
import subprocess

import matplotlib
import numpy as np
import pytest

from skbnswarm import BayesianNetwork
from skbnswarm._encoding.columns import Bins, Categories

matplotlib.use("Agg")

NAMES = "alarm andes asia child hailfinder hepar2 insurance link pigs sachs win95pts".split()  # noqa: SIM905


@pytest.fixture(scope="session", params=NAMES)
def shared(request, data):
    """Each reference network, with its file."""
    path = data / "networks" / f"{request.param}.bif"
    return BayesianNetwork.from_bif(path), path


@pytest.fixture(scope="session")
def alarm(data):
    return BayesianNetwork.from_bif(data / "networks" / "alarm.bif")


@pytest.fixture(scope="session")
def build():
    """Make a network with random tables, from columns or from names of binary nodes."""

    def make(columns, parents, seed=0, **options):
        rng = np.random.default_rng(seed)
        columns = [Categories(c, ("no", "yes")) if isinstance(c, str) else c for c in columns]
        tables = [
            rng.dirichlet(np.ones(column.n_states), [columns[p].n_states for p in own])
            for column, own in zip(columns, parents)
        ]
        return BayesianNetwork(columns, parents, tables, **options)

    return make


@pytest.fixture
def mixed(build):
    """Every kind of column, and a node with no edges."""
    day = 86400.0
    columns = [
        Categories("town", ("Oslo", "Orléans"), ("Ulm", "Ely"), gap=True),
        Bins("age", np.array([1.0, 20.0]), np.array([0.5, 9.0, 41.5]), gap=True),
        Categories("owner", (False, True)),
        Bins("rooms", np.array([1.5, 3.0]), np.array([1.0, 2.0, 4.0]), "integer", exact=True),
        Bins("since", np.array([10 * day]), np.array([day, 20 * day]), "date", timezone="UTC"),
        Categories("alone", (7, -1, 2.5)),
    ]
    return build(columns, [[], [0], [1, 0], [2], [3, 1], []])


@pytest.fixture(scope="session")
def run_r(absent):
    """Run R code with bnlearn loaded, and return what it prints."""
    program = os.environ.get("SKBNSWARM_RSCRIPT") or shutil.which("Rscript")
    if not program:
        absent("no Rscript; set SKBNSWARM_RSCRIPT")

    def run(code, *arguments):
        command = [program, "-e", "library(bnlearn)", "-e", code, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr
        return result.stdout

    return run
