"""Gather the shards' captions in results/<dataset>/captions.csv."""

import logging

from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import results_folder
from lstm_ls.runtime.errors import listing
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.spreadsheets import FORMULA_STARTS, write_csv

logger = logging.getLogger(__name__)

COLUMNS = ("video", "start", "end", "caption", "error", "warning")


def run(plan: Plan, dataset: str, **_: object) -> None:
    shards = plan.outputs(plan.caption_step(dataset))
    rows = [row for file in shards for row in read_document(file, "shard_captions")["rows"]]
    rows.sort(key=lambda row: (row["video"], row["start"] or 0))
    for row in rows:
        if row["video"].startswith(FORMULA_STARTS):
            row["video"] = f"./{row['video']}"  # unlike an apostrophe, this leaves it a path
    target = results_folder(dataset) / "captions.csv"
    write_csv(target, [COLUMNS, *([row[column] for column in COLUMNS] for row in rows)])
    failed = [f"{row['video']}: {row['error']}" for row in rows if row["error"]]
    logger.info("%s: %d captions.", target, len(rows) - len(failed))
    if failed:
        logger.warning("%d videos have an error in place of a caption:\n%s", len(failed), listing(failed))
