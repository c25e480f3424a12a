"""The files that Snakemake's rules name: how it sees a plan."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lstm_ls.config.load import load_config
from lstm_ls.launching.preflight import check_experiment, check_videos, is_a_result
from lstm_ls.planning.changes import redo_path, refresh_stamp, stamp_path
from lstm_ls.planning.frozen import FROZEN_CONFIG, freeze, read_frozen
from lstm_ls.planning.graph import extract_step
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import STAGES, WORK, Step, results_folder
from lstm_ls.runtime.errors import UserError, plain_errors
from lstm_ls.storage.atomic import remove, write_text
from lstm_ls.storage.digests import digest


class Launch:
    def __init__(self, user_config: Mapping[str, Any], is_main: bool) -> None:
        self.user_config, self.is_main = user_config, is_main
        with plain_errors():
            if is_main:
                config = load_config(user_config)
                os.environ[FROZEN_CONFIG] = str(freeze(config))
            elif FROZEN_CONFIG in os.environ:
                config = read_frozen(Path(os.environ[FROZEN_CONFIG]))
            else:
                raise UserError("This job lacks the environment of its launch. Have the scheduler export it.")
        self.plan = Plan(config)
        self.frozen = Path(os.environ[FROZEN_CONFIG])
        self._stamped: set[Path] = set()
        self._reads_a_result = False

    def outputs(self, stage: str) -> list[str]:
        return [f"{WORK}/{{dataset}}/{stage}/{{key}}/{name}" for name in STAGES[stage].outputs]

    def log(self, stage: str) -> str:
        return f"{WORK}/{{dataset}}/{stage}/{{key}}/{'{shard}' if STAGES[stage].sharded else stage}.log"

    def inputs(self, wildcards: Any) -> list[str]:
        with plain_errors():
            step, shard = self.plan.step(wildcards.dataset, wildcards.key), wildcards.get("shard")
            also = STAGES[step.stage].also_reads
            read = [*step.parents, *(one for one in (step.lineage() if also else ()) if one.stage in also)]
            paths = [path for parent in read for path in self.plan.outputs(parent, shard)]
            if self._is_first_sight(redo := redo_path(step.outputs(shard)[0])) and redo.exists():
                remove(step.outputs(shard)[0])
                redo.unlink()
            if fetch := self.plan.pending_fetch(step):
                if self._is_first_sight(fetch.outputs()[0]):
                    fetch.outputs()[0].unlink(missing_ok=True)  # the data was deleted since
                paths += fetch.outputs()
            return [str(path) for path in [*paths, *self._stamps(step, shard)]]

    def gate(self, wildcards: Any) -> list[str]:
        """What decoding waits for, as an `ancient` input: the check that no captioned clip is missing."""
        decode = self.plan.step(wildcards.dataset, wildcards.key)
        if decode.after is None:
            return []
        gate = decode.after.outputs()[0]
        # Snakemake reruns a job whose ancient input has yet to be made, so a finished shard names none.
        return [str(gate)] if gate.exists() or not self.is_extracted(decode, wildcards.shard) else []

    def results(self, wildcards: Any) -> list[str]:
        """What an experiment's published files are made of."""
        dataset, run = wildcards.dataset, wildcards.get("experiment")
        name = run or self.plan.config.experiment
        with plain_errors():
            score = self.plan.score_step(dataset, name)
            if self.is_main:
                check_experiment(
                    self.plan, dataset, self.plan.config.experiments[name], results_folder(dataset, run)
                )
        choice = f"{name} {score.key} {digest(self.plan.settings_of(dataset, name))}"
        return self._selected(
            [score, *score.all("train"), *score.all("generate"), *score.parent("generate").all("rank")],
            f"runs/{name}" if run else "experiment",
            choice,
        )

    def comparison(self, wildcards: Any) -> list[str]:
        """What a table or a report is made of: a study's rows, or the selected experiment."""
        dataset, name = wildcards.dataset, wildcards.get("study")
        with plain_errors():
            study, rows = self.plan.study(name), self.plan.study_steps(dataset, name)
            for experiment in study.rows.values() if self.is_main else ():
                check_experiment(self.plan, dataset, experiment, results_folder(dataset, study=name))
        read = ("catalog", "vocabulary", "neighbours", "triplets", "train", "generate", "score")
        steps = [step for score in rows.values() for step in score.lineage() if step.stage in read]
        choice = digest(
            [[(row, score.key) for row, score in rows.items()], study.model_dump(exclude={"rows"})]
        )
        return self._selected(steps, f"studies/{name}" if name else "report", choice)

    def captions(self, wildcards: Any) -> list[str]:
        with plain_errors():
            step = self.plan.caption_step(wildcards.dataset)
            if self.is_main:
                check_videos(self.plan, step)
        self._reads_a_result |= is_a_result(step.watch)
        return self._selected([step], "captions", f"{step.key} {len(self.plan.shards(step.dataset))}")

    def is_extracted(self, decode: Step, shard: str) -> bool:
        """Whether the shard's manifest is newer than all that it was made from."""
        sources = [*decode.parents, decode.parent("probe").parent("inventory")]
        with plain_errors():
            files = [file for step in sources for file in (*step.outputs(shard), *self._stamps(step, shard))]
        manifest = extract_step(decode).outputs(shard)[0]
        try:
            return all(file.stat().st_mtime <= manifest.stat().st_mtime for file in files)
        except FileNotFoundError:
            return False

    def check_rules(self, names: set[str]) -> None:
        """Those that are about to run."""
        if self._reads_a_result and names & {"publish", "publish_run"}:
            raise UserError(
                "This run could replace the model that it captions with. Ask for captions.csv after it."
            )

    def _selected(self, steps: list[Step], name: str, choice: str) -> list[str]:
        """A short target has one path for every choice, so it also depends on a file that names it."""
        selection = WORK / steps[0].dataset / "selected" / f"{name}.txt"
        if self.is_main and (not selection.exists() or selection.read_text().partition("\n")[0] != choice):
            # Snakemake overlooks a file that is as the last finished job saw it, whatever a killed one did.
            write_text(selection, f"{choice}\n{uuid.uuid4().hex}")
        return [str(selection), *(str(path) for step in steps for path in self.plan.outputs(step))]

    def _stamps(self, step: Step, shard: str | None) -> list[Path]:
        """The stamp of a step that reads the user's files."""
        if not self.plan.reads_users_files(step):
            return []
        output = step.outputs(shard)[0]
        if self._is_first_sight(output):
            refresh_stamp(output, str(self.plan.signature(step, shard)))
        return [stamp_path(output)]

    def _is_first_sight(self, output: Path) -> bool:
        """Snakemake asks for a job's inputs many times, also while jobs run. Files are compared only once."""
        is_first = self.is_main and output not in self._stamped
        self._stamped.add(output)
        return is_first
