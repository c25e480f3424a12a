"""A project's table of scenes and its index, as `search`, `export` and `review` find them."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lstm_ls.runtime.errors import UserError

if TYPE_CHECKING:
    from lstm_ls.config.datasets import Dataset
    from lstm_ls.workflow.planning.plan import Plan

PROJECT_CONFIG = "config.yaml"


@dataclass(frozen=True)
class Collection:
    """One data set of the current project, with the paths of its results and its reviews."""

    plan: "Plan"
    name: str

    @classmethod
    def open(cls, settings: Mapping[str, Any], dataset: str | None) -> "Collection":
        """Return the named data set of the project in the working directory, or else its only one."""
        from lstm_ls.collection.decisions import last_id, mark_reviewed
        from lstm_ls.config.load import load_config
        from lstm_ls.workflow.planning.plan import Plan

        plan, names = Plan(load_config(settings)), list(map(str, settings.get("datasets") or ()))
        made = [name for name in plan.config.datasets if cls(plan, name).table.exists()]
        if not (names := [dataset] if dataset else made or names):
            raise UserError(
                f"No {PROJECT_CONFIG} in {Path.cwd()} names a data set. Go to your project, or make one: "
                "lstm-ls init DIR --videos V"
            )
        if len(names) > 1:
            raise UserError(f"This project has several data sets. Choose with --dataset: {', '.join(names)}.")
        plan.dataset(names[0])  # for its error
        if last_id((found := cls(plan, names[0])).reviews):
            with suppress(OSError):  # the project may be read-only
                mark_reviewed(found.reviews)
        return found

    @property
    def dataset(self) -> "Dataset":
        return self.plan.dataset(self.name)

    @property
    def videos(self) -> Path:
        return Path(self.dataset.video_folder or "")

    @property
    def table(self) -> Path:
        from lstm_ls.collection.table import TABLE

        return Path("results", self.name, TABLE)

    @property
    def index(self) -> Path:
        return self.table.with_name("index")

    @property
    def evaluation(self) -> Path:
        return self.table.with_name("reviewed") / "verdict.json"

    @property
    def reviews(self) -> Path:
        from lstm_ls.collection.decisions import reviews_file

        return reviews_file(self.name)

    def command(self, *needed: Path) -> str:
        """Return the shell command that makes these files."""
        from lstm_ls.workflow.planning.steps import is_a_result

        dataset = self.dataset
        is_default = (
            dataset.search or self.evaluation in needed or (dataset.scenes and self.index not in needed)
        )
        if is_default and not is_a_result(dataset.model):  # which a run with no target may be replacing
            return "lstm-ls run"
        return f"lstm-ls run {' '.join(map(str, needed))}"

    def require_table(self) -> None:
        if not self.table.exists():
            raise UserError(f"There are no captions yet. Make them with: {self.command(self.table)}")

    def require_index(self) -> None:
        from lstm_ls.collection.search import RECORD

        if not (self.table.exists() and (self.index / RECORD).exists()):
            raise UserError(f"There is no index yet. Make it with: {self.command(self.table, self.index)}")

    def staleness(self, *, of_index: bool) -> str | None:
        """Return a warning if the table, or with `of_index` the index too, is out of date."""
        from lstm_ls.collection.search import RECORD
        from lstm_ls.collection.table import open_table
        from lstm_ls.data.locate import caption_files
        from lstm_ls.storage.documents import read_document
        from lstm_ls.workflow.planning.changes import files_signature

        with open_table(self.table) as table:
            records = [table.facts, *([read_document(self.index / RECORD, "index")] if of_index else ())]
        what, needed = (
            ("The index is", (self.table, self.index)) if of_index else ("The captions are", (self.table,))
        )
        if any(record["videos"] != self.plan.videos_signature(self.name) for record in records):
            return f"{what} older than the videos. Update with: {self.command(*needed)}"
        if (read := records[0].get("captions")) and read != files_signature(caption_files(self.dataset)):
            return f"{what} older than the caption files. Update with: {self.command(*needed)}"
        if len({record["scenes"] for record in records}) > 1:
            return (
                "The search index and the captions cover different scenes. "
                f"Update with: {self.command(*needed)}"
            )
        return None

    def warn_if_stale(self, *, of_index: bool) -> None:
        from lstm_ls.collection.table import open_table

        if text := self.staleness(of_index=of_index):
            print(f"Warning: {text}", file=sys.stderr)
        with open_table(self.table) as table:
            if not of_index and (text := table.unmatched(self.plan.decisions(self.name))):
                print(f"Warning: {text}", file=sys.stderr)
