"""Run a model's exports in the real engines."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import psycopg
from psycopg import sql

POSTGRES_TYPES = {"b": "boolean", "i": "bigint", "f": "float8", "m": "interval", "M": "timestamp"}


def find_initdb():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return debian[-1] if debian else shutil.which("initdb")


@contextmanager
def postgres_server(initdb):
    """A connection to a new server, which listens only on a socket in its own folder."""
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tester", "-E", "UTF8", "--no-locale", "--no-sync", "-A", "trust")
        run("pg_ctl", "-l", "log", "-o", f"-k {folder} -c listen_addresses=''", "start")
        try:
            with psycopg.connect(host=folder, user="tester", dbname="postgres") as connection:
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def in_sqlite(query, rows, table="rows"):
    rows = rows.copy()
    for name in rows.select_dtypes("timedelta"):
        rows[name] = rows[name].dt.total_seconds()
    for name in rows.select_dtypes(np.float32):  # SQLite has only doubles.
        rows[name] = rows[name].to_numpy().astype(str).astype(float)
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql(table, connection, index=False)
        return pd.read_sql(query, connection)


def in_duckdb(query, rows, table="rows"):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register(table, rows)
        return connection.execute(query).df()


def in_postgres(connection, query, rows, table="rows"):
    def declared(name, dtype):
        kind = "real" if dtype == np.float32 else POSTGRES_TYPES.get(dtype.kind, "text")
        kind += "tz" * isinstance(dtype, pd.DatetimeTZDtype)
        return sql.SQL("{} " + kind).format(sql.Identifier(name))

    columns = sql.SQL(", ").join(declared(*pair) for pair in rows.dtypes.items())
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(sql.SQL("CREATE TABLE {} ({})").format(sql.Identifier(table), columns))
        with cursor.copy(sql.SQL("COPY {} FROM STDIN").format(sql.Identifier(table))) as copy:
            for row in rows.astype(object).where(rows.notna(), None).to_numpy().tolist():
                copy.write_row(row)
        cursor.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[item.name for item in cursor.description])


def onnx_inputs(session, rows):
    inputs = {}
    for wanted in session.get_inputs():
        cells = rows[wanted.name]
        if wanted.type == "tensor(string)":
            inputs[wanted.name] = np.array(["" if pd.isna(c) else str(c) for c in cells], object)
            continue
        if cells.dtype.kind == "M":
            cells = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")
        if cells.dtype.kind == "m":
            cells = cells.to_numpy("timedelta64[us]") / np.timedelta64(1, "s")
        if cells.dtype == np.float32:
            cells = cells.to_numpy().astype(str)
        inputs[wanted.name] = np.asarray(cells, dtype=float)
    return inputs


def onnx_session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def in_onnx(graph, rows):
    session = onnx_session(graph)
    return session.run(None, onnx_inputs(session, rows))[0]


def on_the_cuts(model, X, **sides):
    """Rows of X whose numbers take every cut of the model, and the next double on either side."""
    effects = model.effects(**sides)
    cuts = effects[np.isfinite(effects["high"])].groupby("column")["high"]
    rows = X.sample(3 * max(cuts.size(), default=1), replace=True, random_state=0)
    rows = rows.reset_index(drop=True)
    rng = np.random.default_rng(0)
    for name, high in cuts:
        with np.errstate(over="ignore"):  # The cut below infinity is the largest double.
            near = np.concatenate([high, np.nextafter(high, np.inf), np.nextafter(high, -np.inf)])
        if X[name].dtype.kind in "mM":
            micros = np.round(high.to_numpy() * 1e6).astype(np.int64)
            near = np.concatenate([micros, micros + 1, micros - 1]).astype("timedelta64[us]")
        cells = pd.Series(rng.permutation(np.resize(near, len(rows))))
        if X[name].dtype.kind == "M":
            cells = (pd.Timestamp(0, tz="UTC").as_unit("us") + cells).dt.tz_convert(X[name].dt.tz)
        elif X[name].dtype == np.float32:
            cells = cells.astype(np.float32)
        rows[name] = cells
    return rows
