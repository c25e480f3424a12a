"""A study's rows, as results/<dataset>/studies/<study>/rows/<number>-<row>/ keeps them."""

import re
from collections.abc import Sequence

from lstm_ls.report.history import METRICS, RESULTS, Run, date_of, experiment_of, require_one_dataset
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import read_document


def folder_name(number: int, row: str) -> str:
    """Return the name of a row's folder. Its number tells apart the names that end up alike."""
    return "-".join([str(number), *re.findall(r"\w+", row.lower()[:50])])


def finished_rows() -> tuple[list[Run], list[str]]:
    """Return the rows of the project's studies, and a message for each that cannot be read."""
    rows, problems = [], []
    for folder in sorted(RESULTS.glob("*/studies/*/rows/[0-9]*")):
        file, table = folder / METRICS, folder.parents[1] / "table.md"
        if not file.exists():
            remedy = f"lstm-ls run {table} --forcerun tabulate"
            problems.append(f"{folder.parent} has no {METRICS} for its rows. Write them: {remedy}")
            continue
        try:
            metrics = read_document(file, "metrics")
            rows.append(Run(folder, metrics, experiment_of(metrics, file), {}, date_of(file), True))
        except UserError as error:
            problems.append(str(error))
    return rows, list(dict.fromkeys(problems))


def rows_named(name: str, rows: Sequence[Run]) -> list[Run]:
    """Return the rows that `[dataset/]study/row` names, by the row's name or else by its folder's."""
    wanted = [(row, name.removeprefix(f"{row.dataset}/")) for row in rows]
    found = [row for row, own in wanted if row.name in (name, own)] or [
        row for row, own in wanted if f"{row.study}/{row.folder.name}" in (name, own)
    ]
    require_one_dataset(name, found)
    return found


def comparisons_in_study(row: Run, rows: Sequence[Run]) -> int:
    """Return how many rows the study of this one compares with its control."""
    return sum(other.folder.parent == row.folder.parent for other in rows) - 1
