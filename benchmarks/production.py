"""The exports against Python in the real engines, their speed, and the scorecard against its peer.

It needs PostgreSQL's programs. SKBNSWARM_OPTBINNING names a Python that has optbinning.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.base import is_regressor

import skbnswarm
from common import classification_sets, parser, show, target, timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import engines

N_CHECKED = 500  # rows of each table, besides those on the cuts
N_CALLS = 2000


def fitted_models(data, only):
    """Each field and regression table's name, its model of half the rows, and the other half."""
    tables = {
        name: (skbnswarm.OSIBayesClassifier, X, y)
        for name, (X, y) in classification_sets(data, "field").items()
    }
    for path in sorted((data / "regression").glob("*.csv*")):
        X = pd.read_csv(path, keep_default_na=False, na_values=[""])
        y = X.pop("target")
        tables[path.name.partition(".")[0]] = skbnswarm.OSIBayesRegressor, X, y
    for name, (kind, X, y) in tables.items():
        if not only or name in only:
            yield name, kind(random_state=0).fit(X[::2], y[::2]), X[1::2]


def largest_error(model, X, answer):
    """Over the rows that get an answer; a regressor's relative to its typical prediction."""
    expected = model.predict(X) if is_regressor(model) else model.predict_proba(X)
    errors = np.abs(np.asarray(answer, dtype=float).reshape(expected.shape) - expected)
    unanswered = np.isnan(errors).reshape(len(X), -1).any(axis=1)
    # Only a row with a gap or an unseen value may go unanswered.
    if unanswered.any():
        assert model.drift(X[unanswered])[["missing", "unseen"]].sum(axis=None) >= 1 - 1e-9
    scale = np.abs(expected).mean() if is_regressor(model) else 1
    return errors[~unanswered].max() / scale, unanswered.sum()


def agreement(data, only):
    rows = {}
    with engines.postgres_server(engines.find_initdb()) as connection:
        runners = {
            "sqlite": engines.in_sqlite,
            "duckdb": engines.in_duckdb,
            "postgresql": partial(engines.in_postgres, connection),
        }
        for name, model, X in fitted_models(data, only):
            sides = {} if is_regressor(model) else {"label": model.classes_[0]}
            X = pd.concat([X.head(N_CHECKED), engines.on_the_cuts(model, X, **sides)])
            row = {"rows": len(X)}
            for dialect, run in runners.items():
                query = model.to_sql("rows", dialect, keep=["row id"])
                answer = run(query, X.assign(**{"row id": np.arange(len(X))}))
                answer = answer.set_index("row id").sort_index()
                row[dialect], _ = largest_error(model, X, answer)
            row["ONNX"], row["unanswered"] = largest_error(
                model, X, engines.in_onnx(model.to_onnx(), X)
            )
            row["SQL, kB"] = len(query) // 1000
            rows[name] = row
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="table"))
    errors = [*runners, "ONNX"]
    shown = table.assign(**{engine: table[engine].map("{:.0e}".format) for engine in errors})
    show("The largest difference from Python", shown)
    worst = table[list(runners)].max(axis=None)
    target("SQL within 1e-9", worst, worst <= 1e-9)
    target("ONNX within 1e-6", table["ONNX"].max(), table["ONNX"].max() <= 1e-6)


def microseconds(call):
    return 1e6 * timed(lambda: [call() for _ in range(N_CALLS)], 5)[1] / N_CALLS


def one_row(X, y):
    """The time for one row in onnxruntime, and in each of CatBoost's ways to take one."""
    from catboost import CatBoostClassifier, FeaturesData, Pool

    model = skbnswarm.OSIBayesClassifier(random_state=0).fit(X, y)
    session = engines.onnx_session(model.to_onnx())
    inputs = engines.onnx_inputs(session, X.head(1))
    text = list(X.select_dtypes(exclude="number"))
    numbers = [name for name in X if name not in text]
    plain = X[numbers + text].astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, ""))
    peer = CatBoostClassifier(verbose=False, allow_writing_files=False, thread_count=1)
    peer.fit(plain, y, cat_features=text)
    first = plain.head(1)
    features = FeaturesData(
        first[numbers].to_numpy(np.float32), first[text].to_numpy(object), numbers, text
    )
    forms = [first.iloc[0].tolist(), first.to_numpy(), features, Pool(features)]
    calls = [
        partial(peer.predict, form, kind, thread_count=1)
        for form in forms
        for kind in ("Probability", "RawFormulaVal")
    ]
    return microseconds(partial(session.run, None, inputs)), min(map(microseconds, calls))


def speed(data):
    sets = classification_sets(data, "field")
    times = {name: one_row(*sets[name]) for name in ("credit-data", "hmda", "mlc-churn")}
    table = pd.DataFrame(times, ["onnxruntime", "CatBoost"]).T
    show("Microseconds for one row", table, digits=0)
    ratio = (table["onnxruntime"] / table["CatBoost"]).max()
    target("one row's time over CatBoost's <= 1", ratio, ratio <= 1)

    X, y = sets["credit-data"]
    model = skbnswarm.OSIBayesClassifier(random_state=0).fit(X, y)
    many = X.sample(1_000_000, replace=True, random_state=0)
    ours = timed(lambda: model.predict_proba(many), 3)[1]
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("frame", many.astype(dict.fromkeys(X.select_dtypes("category"), "str")))
        connection.execute("CREATE TABLE applicants AS SELECT * FROM frame")
        query = model.to_sql("applicants", "duckdb")
        theirs = timed(lambda: connection.execute(query).fetchnumpy(), 3)[1]
    print(f"\nA million rows on one core: predict_proba {ours:.2f} s, DuckDB {theirs:.2f} s")
    target("DuckDB's time over predict_proba's <= 10", theirs / ours, theirs <= 10 * ours)


def optbinning(X, y, splits):
    python = os.environ.get("SKBNSWARM_OPTBINNING", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        X.assign(**{"class": (y == y.min()).astype(int)}).to_csv(path, index=False)
        printed = subprocess.check_output(
            [python, Path(__file__).with_name("optbinning_scorecard.py"), path],
            input=json.dumps([[part.tolist() for part in split] for split in splits]).encode(),
        )
    return np.array(json.loads(printed.splitlines()[-1]))


def scorecards(data):
    sets = classification_sets(data, "field")
    rows = {}
    for name in "credit-data", "hmda":
        X, y = sets[name]
        splits = list(skbnswarm.FiveByTwoCV(random_state=0).split(X, y))
        cards = []
        for train, test in splits:
            model = skbnswarm.OSIBayesClassifier(random_state=0).fit(X.iloc[train], y.iloc[train])
            cards.append(model.scorecard(X.iloc[test], y.iloc[test]))
        peer = optbinning(X, y, splits)
        rows[name] = {
            "the model's AUC": np.mean([card.attrs["model_auc"] for card in cards]),
            "the scorecard's": np.mean([card.attrs["auc"] for card in cards]),
            "optbinning's": peer[:, 0].mean(),
            "most rows": max(map(len, cards)),
            "optbinning's rows": int(peer[:, 1].max()),
        }
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="table"))
    show("Scorecards, 5×2", table, digits=4)
    target("rows <= 120", table["most rows"].max(), table["most rows"].max() <= 120)
    lead = (table["the scorecard's"] - table["optbinning's"]).min()
    target("AUC over optbinning's >= 0", lead, lead >= 0)


def main():
    options = parser(__doc__)
    parts = ["agreement", "speed", "scorecards"]
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--tables", nargs="+", help="check the agreement on only these")
    args = options.parse_args()
    if "agreement" in args.parts:
        agreement(args.data, args.tables)
    if "speed" in args.parts:
        speed(args.data)
    if "scorecards" in args.parts:
        scorecards(args.data)


if __name__ == "__main__":
    main()
