"""Publishing a study: its tables, and what each row and seed wrote."""

from pathlib import Path

from lstm_ls.config.saved import UNSCORED
from lstm_ls.report import tables
from lstm_ls.report.history import METRICS
from lstm_ls.report.history_entry import write_seeds
from lstm_ls.report.latex import latex_table
from lstm_ls.report.study_rows import folder_name
from lstm_ls.storage.atomic import atomic, write_text
from lstm_ls.storage.documents import read_document, write_document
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
    rows, data = job.plan.study(study).rows, job.dataset.model_dump(mode="json", exclude=UNSCORED)
    with atomic(row_folders) as draft:
        for number, (row, score) in enumerate(zip(rows, job.step.needs, strict=True), 1):
            folder = draft / folder_name(number, row)
            seeds = read_seeds(score, compared["predictions"], compared["clip_scores"].of(score), captions)
            write_seeds(folder, seeds)
            names = {"dataset": job.step.dataset, "study": study, "experiment": f"{study}/{row}"}
            scores = read_document(compared["scores"].of(score), "scores")
            settings = {"dataset": data, "experiment": rows[row].model_dump(mode="json")}
            write_document(folder / METRICS, "metrics", names | scores | {"settings": settings})
    write_text(markdown, tables.markdown(comparison))
    write_text(latex, latex_table(comparison))
    write_csv(csv, tables.csv_rows(comparison))
