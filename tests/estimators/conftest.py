import pandas as pd
import pytest
import twins


@pytest.fixture(scope="session")
def make_frame():
    """Make a table of codes, and the same as text columns named a, b, c and so on."""

    def make(n_states, n_rows, seed=0):
        table = twins.random_table(n_states, n_rows, seed)
        names = [chr(ord("a") + node) for node in range(len(n_states))]
        return table, pd.DataFrame(table.codes.T, columns=names).map("s{}".format)

    return make


@pytest.fixture(scope="session")
def rows(make_frame):
    """Six dependent columns, and a class that depends on them."""
    X = make_frame([3, 2, 3, 2, 4, 3, 2], 500)[1]
    return X, X.pop("g")
