"""`lstm-ls runs`: every finished run, with its scores and the settings in which it differs."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lstm_ls.cli.printing import add_format_flag, aligned, assignments, print_json
from lstm_ls.runtime.errors import UserError, visible

if TYPE_CHECKING:
    from lstm_ls.report.history import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-d", "--directory", type=Path, metavar="DIR", help="the project folder (default: the current folder)"
    )
    add_format_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.report.history import finished_runs

    os.chdir(arguments.directory or ".")
    runs, problems = finished_runs()
    for problem in problems:
        print(f"Warning: a run is left out. {visible(problem)}", file=sys.stderr)
    if not runs:
        raise UserError("No run has been scored here. Go to your project, or name it with --directory.")
    records = [_record(one, runs[:number]) for number, one in enumerate(runs)]
    if arguments.format == "json":
        print_json(records)
        return 0
    for dataset, group in groupby(records, lambda record: record["dataset"]):
        print(f"{dataset}:", *_lines(list(group)), "", sep="\n")
    print(
        "* marks a run whose scores are in a current metrics.json. "
        "Each run, NAME@HASH, is kept in results/<dataset>/history/.",
        file=sys.stderr,
    )
    return 0


def _record(run: "Run", earlier: Sequence["Run"]) -> dict[str, Any]:
    """Return a run's row, with how its settings differ from those of the most similar earlier run."""
    others = (one for one in reversed(earlier) if one.dataset == run.dataset)
    like = min(others, key=lambda one: len(run.changes_from(one)), default=None)
    return {
        "dataset": run.dataset,
        "run": run.name,
        "date": run.date,
        "current": run.is_current,
        **{key: run.metrics[key] for key in ("split", "clips", "scores")},
        "seeds": len(run.metrics["seeds"]),
        "like": like and like.name,
        "differs": run.changes_from(like) if like else {},
        "folder": str(run.folder),
    }


def _lines(records: Sequence[dict[str, Any]]) -> Iterator[str]:
    shown = [
        metric
        for metric in ("bleu4", "meteor", "rouge_l", "cider")
        if any(metric in record["scores"] for record in records)
    ]
    rows = [
        [
            f"{'*' if one['current'] else ' '} {one['run']}",
            datetime.fromisoformat(one["date"]).astimezone().strftime("%Y-%m-%d %H:%M"),
            f"{one['clips']:,} {one['split']}",
            str(one["seeds"]),
            *(f"{one['scores'][metric]:.1f}" if metric in one["scores"] else "" for metric in shown),
        ]
        for one in records
    ]
    header, *lines = aligned([["  run", "date", "clips", "seeds", *shown], *rows])
    yield header
    for line, one in zip(lines, records, strict=True):
        yield line
        if one["like"]:
            yield assignments(f"as {one['like']}", one["differs"], indent=6)
