"""A launch: one reading of the Snakefile, with its frozen settings and the jobs that are out of date."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any

from lstm_ls.captioning.folder import PROBE, RERANKER
from lstm_ls.collection.decisions import reviews_file
from lstm_ls.collection.versions import last_number
from lstm_ls.config.files import workflow_folder
from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import UserError, listing, plain_errors
from lstm_ls.storage.atomic import write_text
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.planning import changes, published, retries
from lstm_ls.workflow.planning.graph.features import extract_step
from lstm_ls.workflow.planning.plan import COLLECTION_RESULTS, FROZEN_CONFIG, Plan
from lstm_ls.workflow.planning.steps import LAUNCHES, STAGES, Step

Wildcards = Any


class Launch:
    """One reading of the Snakefile: by the user's command, or, if not `is_main`, by a job on a cluster."""

    @plain_errors()
    def __init__(self, user_config: Mapping[str, Any], rules: Any, is_main: bool) -> None:
        self.user_config, self.rules, self.is_main = user_config, rules, is_main
        if is_main:
            self.plan = Plan(load_config(user_config))
            text = self.plan.freeze()
            write_text(frozen := LAUNCHES / f"{digest(text)}.json", text)
            os.environ[FROZEN_CONFIG] = str(frozen)
        elif FROZEN_CONFIG in os.environ:
            self.plan = Plan.thaw(os.environ[FROZEN_CONFIG])
        else:
            raise UserError(
                "This job did not receive the environment variables of the run that submitted it. "
                "Configure the scheduler to export them to its jobs."
            )
        self.asked: list[Step] = []  # the results that the targets lead to
        self.wanted: list[Step] = []  # those that are targets themselves
        # Snakemake asks for a job's inputs many times, also while jobs run. The first answer stands.
        self.result = cache(self._result)
        self.staleness: dict[tuple[Step, str | None], bool] = {}

    def files(self, step: Step, shard: str | None = None, name: str | None = None) -> list[str]:
        """Return a step's output files: that of one `name` or all, of one `shard` or all."""
        output = getattr(self.rules, step.stage).output
        return [
            str(pattern).format(dataset=step.dataset, key=step.key, shard=one)
            for one in ([shard] if shard and STAGES[step.stage].sharded else self.plan.shards(step))
            for pattern in ([getattr(output, name)] if name else output)
        ]

    def is_stale(self, step: Step, shard: str | None) -> bool:
        if (step, shard) not in self.staleness:
            self.staleness[step, shard] = self._is_stale(step, shard)
        return self.staleness[step, shard]

    def accept_changes(self) -> None:
        """Record the signatures of stale jobs. This is for `--touch`, under which no job runs."""
        for step, shard in (job for job, is_stale in self.staleness.items() if is_stale):
            shard = shard if step.stage in STAGES and STAGES[step.stage].sharded else None
            if signature := self.plan.signature(step, shard):
                changes.record(step, shard, signature)

    def is_extracted(self, decode: Step, shard: str | None) -> bool:
        """Return whether the shard's manifest is newer than all that it was made from."""
        if any(self.is_stale(step, shard) for step in (*decode.before, extract_step(decode))):
            return False
        (manifest,) = self.files(extract_step(decode), shard)
        sources = [file for step in decode.before for file in self.files(step, shard)]
        try:
            return all(Path(file).stat().st_mtime <= Path(manifest).stat().st_mtime for file in sources)
        except FileNotFoundError:
            return False

    @cached_property
    def novelty(self) -> IO[bytes]:
        """A file that is newer than every output, and that ends with this launch."""
        return tempfile.NamedTemporaryFile(prefix="changed-", dir=LAUNCHES)

    def name_of(self, result: Step) -> str:
        own = "captions" if result.stage in COLLECTION_RESULTS else self.plan.config.experiment
        return f"{result.dataset}/{next(iter(result.settings.values()), own)}"

    def notes_on_edits(self) -> Iterator[str]:
        """Yield a note for each stage whose source was edited in a checkout since it ran.

        Keys hold a stage's version, not its source, so that an upgrade keeps what is done.
        """
        if workflow_folder().is_relative_to(changes.PACKAGE):
            return  # installed, and so changed only by releases
        steps = {step.key: step for result in self.asked for step in result.before}.values()
        for stage in (name for name, stage in STAGES.items() if stage.code):
            jobs = [(step, one) for step in steps if step.stage == stage for one in self.plan.shards(step)]
            if files := sorted({file for job in jobs for file in changes.edited_source(*job)}):
                stored = ", and set a new cache_dir" if STAGES[stage].sharded else ""
                yield (
                    f"Note: the source code has been edited since {stage} ran:\n{listing(files, 3)}\n"
                    f"To redo that stage, add --forcerun {stage}{stored}."
                )

    def _result(self, stage: str, **wildcards: str) -> Step:
        self.asked.append(step := self.plan.result(stage, **wildcards))
        return step

    def _is_stale(self, step: Step, shard: str | None) -> bool:
        if not self.is_main:
            return False
        if step.stage not in STAGES:
            is_selected = changes.recorded(step, None) == self.plan.signature(step, None)
            return not (is_selected and published.is_intact(step))
        shard = shard if STAGES[step.stage].sharded else None
        return (
            step.stage == "fetch"  # it is asked for only while the data is absent
            or changes.mark(step, shard, "redo").exists()
            or changes.recorded(step, shard) not in (None, self.plan.signature(step, shard))
            or (shard is not None and retries.is_due(step, shard, self.plan.config.decode_timeout))
            or self._is_damaged(step)
        )

    def _is_damaged(self, step: Step) -> bool:
        if step.stage in ("rank", "motion_probe"):
            return changes.has_broken_seal(step.folder / (RERANKER if step.stage == "rank" else PROBE))
        if step.stage == "finetune" and (verdict := step.folder / "verdict.json").exists():
            with suppress(UserError):  # a run with other settings may have added a model since
                if read_document(verdict, "verdict")["models"] < last_number(reviews_file(step.dataset)):
                    return True
        return step.stage in ("train", "finetune") and changes.is_damaged_model(step.folder / "model")


class Survey(Launch):
    """A launch with no rules, by which `lstm-ls doctor` finds the results that targets lead to."""

    def __init__(self, user_config: Mapping[str, Any]) -> None:
        self.user_config, self.is_main, self.plan = user_config, True, Plan(load_config(user_config))
        self.asked, self.result = [], cache(self._result)

    def files(self, step: Step, shard: str | None = None, name: str | None = None) -> list[str]:
        return [str(step.folder)]
