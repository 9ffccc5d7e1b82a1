"""Cross-validate models on your files, and test their differences."""

import argparse
from pathlib import Path
from typing import Any

from .._evaluation import Report, compare
from .._evaluation.inputs import check_dataset
from .._evaluation.scorers import check_scorers
from .._evaluation.significance import TESTS
from .._reading import find_column
from ..datasets import make_tictactoe
from . import console, models, options
from .outputs import Outputs

_DEFAULT_MODELS = ["osi", "tan", "nb", "forest"]
_DEFAULT_REGRESSORS = ["osi", "ridge", "forest", "boosting"]
_REGRESSION_METRICS = ["neg_root_mean_squared_error", "r2"]
_REPORTS = Outputs(
    {
        ".html": Report.to_html,
        ".md": Report.to_markdown,
        ".tex": Report.to_latex,
        ".csv": Report.to_csv,
    }
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="tables (default: tic-tac-toe)")
    options.add_target_option(parser)
    add(
        "--models",
        nargs="+",
        metavar="NAME",
        help=f"among {', '.join(models.NAMES)} (default: {' '.join(_DEFAULT_MODELS)}); "
        f"for a number, among {', '.join(models.REGRESSOR_NAMES)} (default: all)",
    )
    add(
        "--metrics",
        nargs="+",
        metavar="NAME",
        help="scikit-learn scorers, such as neg_log_loss (default: accuracy; "
        f"for a number, {' '.join(_REGRESSION_METRICS)})",
    )
    add(
        "--positive",
        metavar="CLASS",
        help="of two classes, the one that recall, precision and the curves are about "
        "(default: 1, or else the later in sorted order)",
    )
    add("--folds", type=int, metavar="K", help="K-fold cross-validation in place of 5x2")
    add("--groups", metavar="COLUMN", help="rows that share its value stay on one side of a split")
    add(
        "--test",
        choices=["auto", *TESTS],
        default="auto",
        help="the test that decides the verdict (default: 5x2cv_f, or corrected_t with --folds)",
    )
    add("--holm", action="store_true", help="adjust the p-values for the number of pairs")
    _REPORTS.add_option(parser, "--report")
    add("--cache", type=Path, metavar="FOLDER", help="keep finished folds here, and resume")
    options.add_run_options(parser)
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    """Compare, write the reports and print the table."""
    for metric in _listed(args.metrics or []):
        try:
            check_scorers(metric)
        except ValueError as error:
            raise ValueError(f"--metrics: {error}") from error
    if args.folds is not None and args.folds < 2:
        raise ValueError("--folds must be at least 2.")
    _REPORTS.check(args.report, args.files)
    datasets, is_regression = _datasets(args)
    names = _listed(args.models or (_DEFAULT_REGRESSORS if is_regression else _DEFAULT_MODELS))
    metrics = _listed(args.metrics or (_REGRESSION_METRICS if is_regression else ["accuracy"]))
    choices = models.REGRESSOR_NAMES if is_regression else models.NAMES
    for name in names:
        if name not in choices:
            task = "a numeric target" if is_regression else "classes"
            raise ValueError(
                f"--models has no {name!r} for {task}. Choose among {', '.join(choices)}."
            )

    if any(name in models.OURS for name in names):
        console.announce_compiling()
        if args.jobs != 1:  # Workers compile unheard, so what every fit needs is compiled here.
            models.make_model("nb").fit([[0.0], [1.0]], [0, 1])
    report = compare(
        {name: models.make_model(name, is_regression) for name in names},
        datasets,
        cv=args.folds,
        scoring=metrics,
        positive=args.positive,
        test=args.test,
        correction="holm" if args.holm else None,
        cache=args.cache,
        n_jobs=args.jobs,
        random_state=args.seed,
        verbose=console.shows_progress(),
    )
    if report.scores["value"].isna().all():
        print(report)
        raise ValueError(f"Every model failed. The first error: {report.errors['error'].iloc[0]}")
    _REPORTS.write(report, args.report, [str(report)])


def _listed(words: list[str]) -> list[str]:
    """Names given with spaces or commas between them, each once."""
    return list(dict.fromkeys(" ".join(words).replace(",", " ").split()))


def _datasets(args: argparse.Namespace) -> tuple[dict[str, tuple[Any, ...]], bool]:
    """The data sets by name, and whether their targets are numbers."""
    if not args.files:
        if args.target or args.groups or args.drop or args.task:
            raise ValueError(
                "--target, --task, --groups and --drop need a FILE. Name it before them."
            )
        return {"tic-tac-toe": make_tictactoe(return_X_y=True, as_frame=True)}, False
    distinct = len({path.name for path in args.files}) == len(args.files)
    datasets = {}
    by_task = {}
    for path in args.files:
        name = path.name if distinct else str(path)
        datasets[name], is_regression = _dataset(path, args)
        by_task[is_regression] = name
    if len(by_task) > 1:
        raise ValueError(
            f"The target of {by_task[True]} is a number, and that of {by_task[False]} looks like "
            "classes. Compare them apart, or pass --task."
        )
    return datasets, is_regression


def _dataset(path: Path, args: argparse.Namespace) -> tuple[tuple[Any, ...], bool]:
    table = options.read(path, args)
    groups = None
    try:
        if args.groups is not None:
            groups = table.pop(find_column(args.groups, list(table.columns)))
        X, y = options.split_target(table, args.target, args.task)
        is_regression = options.is_regression(y, args.task)
        check_dataset(X, y, groups, is_regression)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error
    return (X, y, groups), is_regression
