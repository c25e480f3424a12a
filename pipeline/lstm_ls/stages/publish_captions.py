"""Gather the shards' captions in results/<dataset>/captions.csv."""

import csv
import logging

from lstm_ls.errors import listing
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import results_folder
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import read_document

logger = logging.getLogger(__name__)

COLUMNS = ("video", "start", "end", "caption", "error", "warning")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def run(plan: Plan, dataset: str, _experiment: None) -> None:
    shards = plan.outputs(plan.caption_step(dataset))
    rows = [row for file in shards for row in read_document(file, "shard_captions")["rows"]]
    target = results_folder(dataset) / "captions.csv"
    # With the byte order mark, Excel reads it as UTF-8.
    with (
        atomic(target) as draft,
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        for row in sorted(rows, key=lambda row: (row["video"], row["start"] or 0)):
            writer.writerow(
                row | {"video": _as_text(row["video"], "./"), "caption": _as_text(row["caption"], "'")}
            )
    failed = [f"{row['video']}: {row['error']}" for row in rows if row["error"]]
    logger.info("%s: %d captions.", target, len(rows) - len(failed))
    if failed:
        logger.warning("%d videos have an error in place of a caption:\n%s", len(failed), listing(failed))


def _as_text(cell: str | None, guard: str) -> str | None:
    """So that no spreadsheet takes it for a formula."""
    return guard + cell if cell and cell.startswith(FORMULA_STARTS) else cell
