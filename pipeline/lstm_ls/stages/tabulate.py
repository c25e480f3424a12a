"""Write a study's table as Markdown, CSV and LaTeX."""

import logging

from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import results_folder
from lstm_ls.report import tables
from lstm_ls.stages.comparisons import read_comparison
from lstm_ls.storage.atomic import write_text
from lstm_ls.storage.spreadsheets import write_csv

logger = logging.getLogger(__name__)


def run(plan: Plan, dataset: str, study: str, **_: object) -> None:
    comparison, folder = read_comparison(plan, dataset, study), results_folder(dataset, study=study)
    write_text(folder / "table.md", text := tables.markdown(comparison))
    write_text(folder / "table.tex", tables.latex(comparison))
    write_csv(folder / "table.csv", tables.csv_rows(comparison))
    logger.info("%s:\n\n%s", folder / "table.md", text)
