"""Publishing a study: its tables, and what each row and seed wrote."""

import re
from pathlib import Path

from lstm_ls.report import tables
from lstm_ls.report.history_entry import write_seeds
from lstm_ls.report.latex import latex_table
from lstm_ls.storage.atomic import atomic, write_text
from lstm_ls.storage.spreadsheets import write_csv
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.comparisons import read_comparison
from lstm_ls.workflow.jobs.records import read_seeds


def tabulate(
    job: Job,
    study: str,
    *,
    captions: Path,
    markdown: Path,
    csv: Path,
    latex: Path,
    row_folders: Path,
    **compared: Files,
) -> None:
    comparison = read_comparison(job, study, None, **compared)
    with atomic(row_folders) as draft:
        for number, (system, score) in enumerate(zip(comparison.systems, job.step.needs, strict=True), 1):
            seeds = read_seeds(score, compared["predictions"], compared["clip_scores"].of(score), captions)
            # A row's name may hold anything, and its number tells apart those that end up alike.
            write_seeds(draft / "-".join([str(number), *re.findall(r"\w+", system.name.lower()[:50])]), seeds)
    write_text(markdown, tables.markdown(comparison))
    write_text(latex, latex_table(comparison))
    write_csv(csv, tables.csv_rows(comparison))
