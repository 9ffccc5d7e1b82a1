"""Write a saved model as SQL or ONNX."""

import argparse
from pathlib import Path
from typing import Any

from .._export.sql_dialects import DIALECTS
from .._files import extension_of
from . import console, decisions, models, options
from .outputs import Outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a .skbn file from fit or save")
    _outputs(argparse.Namespace(), {}).add_option(parser, "-o", "--output")
    add(
        "--unknown",
        choices=["null", "average"],
        default="null",
        help="what a row gets if the model would sum out one of its values (default: null)",
    )
    add = parser.add_argument_group("SQL, which is printed if there is no -o").add_argument
    add("--table", metavar="NAME", help="the table or view to score")
    add("--schema", metavar="NAME", help="the schema that holds it")
    add("--dialect", choices=list(DIALECTS), default="ansi", help="(default: ansi)")
    add("--keep", metavar="COLUMN", help="columns to copy, such as a key", **options.SEVERAL)
    add("--reasons", action="store_true", help="add each row's reasons")
    decisions.add_class_options(add, "the reasons are about")


def run(args: argparse.Namespace) -> None:
    """Write the files, or print the SQL."""
    _outputs(args, {}).check(args.output, [args.model])
    writes_sql = not args.output or ".sql" in map(extension_of, args.output)
    if writes_sql and args.table is None:
        raise ValueError("SQL needs the name of the table to score. Give it with --table.")
    if not writes_sql and (args.table or args.keep or args.reasons):
        raise ValueError("--table, --keep and --reasons are for SQL, such as -o model.sql.")
    console.announce_compiling()
    model = models.open_predictor(args.model)
    sides = decisions.named_sides(args, getattr(model, "classes_", None))
    if args.reasons and len(getattr(model, "classes_", ())) > 2 and "label" not in sides:
        raise ValueError("Reasons are about one class. Name it with --positive.")
    if args.output:
        _outputs(args, sides).write(model, args.output)
    else:
        console.write_data(_query(model, args, sides))


def _query(model: Any, args: argparse.Namespace, sides: dict[str, Any]) -> str:
    table = args.table if args.schema is None else (args.schema, args.table)
    query = model.to_sql(table, args.dialect, args.reasons, args.unknown, keep=args.keep, **sides)
    return query + "\n"


def _outputs(args: argparse.Namespace, sides: dict[str, Any]) -> Outputs:
    return Outputs(
        {
            ".sql": lambda model, path: path.write_bytes(_query(model, args, sides).encode()),
            ".onnx": lambda model, path: model.to_onnx(path, args.unknown),
        }
    )
