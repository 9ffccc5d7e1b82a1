from functools import partial

import engines
import numpy as np
import pandas as pd
import pytest

from skbnswarm import OSIBayesClassifier


@pytest.fixture(scope="session")
def postgres(absent):
    with engines.postgres_server(engines.find_initdb() or absent("no PostgreSQL")) as connection:
        yield connection


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def engine(request):
    """A dialect's name, and a function that runs a query on some rows in its database."""
    if request.param == "postgresql":
        return request.param, partial(engines.in_postgres, request.getfixturevalue("postgres"))
    return request.param, getattr(engines, f"in_{request.param}")


@pytest.fixture(scope="session")
def loans():
    """Rows in which income and the job matter, and age and the region matter together."""
    rng = np.random.default_rng(0)
    n = 1500
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10, 0.5, n),
            "age": rng.integers(18, 80, n),
            "debt": rng.normal(size=n),
            "job": rng.choice(["fixed", "freelance", "none", None], n),
            "region": rng.choice(["north", "south"], n),
            "noise": rng.normal(size=n),
        }
    )
    risk = 2 * (10 - np.log(X["income"])) + X["debt"] + 1.5 * X["job"].isna() - 1
    risk += np.where((X["age"] > 45) == (X["region"] == "north"), 1.2, -1.2)
    X.loc[::10, "debt"] = np.nan
    return X, pd.Series(np.where(risk + rng.logistic(size=n) > 0, "late", "good"), name="status")


@pytest.fixture(scope="session")
def model(loans):
    return OSIBayesClassifier(n_networks=3, random_state=0).fit(*loans)


@pytest.fixture(scope="session")
def with_unknowns(loans):
    """Rows with values that the model sums out: it saw no gap in these columns."""
    rows = loans[0].head(120).astype({"age": float})
    rows.loc[::2, "age"] = np.nan
    rows.loc[::3, "income"] = np.nan
    rows.loc[::5, "region"] = None
    return rows
