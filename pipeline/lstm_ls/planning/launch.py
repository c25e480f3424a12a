"""What the Snakefile calls. This is the only module that knows how Snakemake sees a plan."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lstm_ls.config.load import load_config
from lstm_ls.config.settings import Config
from lstm_ls.errors import UserError
from lstm_ls.planning.changes import refresh_stamp, stamp_path, write_if_changed
from lstm_ls.planning.graph import extract_step
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.preflight import check_experiment, check_videos, is_a_result
from lstm_ls.planning.steps import STAGES, WORK, Step, results_folder
from lstm_ls.scoring.java import check_java
from lstm_ls.storage.digests import digest

# A cluster job reads the Snakefile again, perhaps after the config was edited. This names the frozen one.
FROZEN_CONFIG = "LSTM_LS_FROZEN_CONFIG"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Leave Snakemake with one message, in place of its traceback."""
    try:
        yield
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(1) from None


def failures_file(frozen_config: Path) -> Path:
    """Where failed jobs leave their causes, for the end of the run."""
    return frozen_config.with_suffix(".failures")


class Launch:
    def __init__(self, user_config: Mapping[str, Any], is_main: bool) -> None:
        self.is_main = is_main
        if not is_main and FROZEN_CONFIG in os.environ:
            config = Config.model_validate_json(Path(os.environ[FROZEN_CONFIG]).read_bytes())
        else:
            with plain_errors():
                config = load_config(user_config)
        self.plan = Plan(config)
        self.frozen = WORK / "_launches" / f"{digest(config.model_dump(mode='json'))}.json"
        self._stamped: set[Path] = set()
        self._reads_a_result = False
        if is_main:
            write_if_changed(self.frozen, config.model_dump_json(indent=1, ensure_ascii=True))
            os.environ[FROZEN_CONFIG] = str(self.frozen)

    def default_targets(self, _: object) -> list[str]:
        """For the data sets that the user configured; with none, for MSVD."""
        built_in = load_config({}).datasets
        datasets = self.plan.config.datasets
        names = [name for name in datasets if datasets[name] != built_in.get(name)] or ["msvd"]
        labelled = [name for name in names if not datasets[name].is_unlabelled]
        targets = [f"results/{name}/{file}" for name in labelled for file in ("metrics.json", "report.html")]
        for name in (name for name in names if datasets[name].model):
            if labelled and is_a_result(datasets[name].model):
                print(
                    f"Ask for results/{name}/captions.csv by name, once its model is trained.",
                    file=sys.stderr,
                )
            else:
                targets.append(f"results/{name}/captions.csv")
        return targets

    def outputs(self, stage: str) -> list[str]:
        return [f"{WORK}/{{dataset}}/{stage}/{{key}}/{name}" for name in STAGES[stage].outputs]

    def log(self, stage: str) -> str:
        return f"{WORK}/{{dataset}}/{stage}/{{key}}/{'{shard}' if STAGES[stage].sharded else stage}.log"

    def command(self, *arguments: str) -> Callable[[Any], list[str]]:
        """The words of a job's command line, to which its wildcards are added."""
        # With -P, a file in the user's folder cannot take the place of a library.
        program = [sys.executable, "-P", "-m", "lstm_ls.stages", str(self.frozen), *arguments]
        return lambda wildcards: [*program, *(f"--{name}={value}" for name, value in wildcards.items())]

    def inputs(self, wildcards: Any) -> list[str]:
        with plain_errors():
            step, shard = self.plan.step(wildcards.dataset, wildcards.key), wildcards.get("shard")
            paths = [path for parent in step.parents for path in self.plan.outputs(parent, shard)]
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
        return [str(gate)] if gate.exists() or not self._is_extracted(decode, wildcards.shard) else []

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

    def on_start(self, rule_names: set[str]) -> None:
        failures_file(self.frozen).unlink(missing_ok=True)
        with plain_errors():
            if self._reads_a_result and rule_names & {"publish", "publish_run"}:
                raise UserError(
                    "This run could replace the model that it captions with. Ask for captions.csv after it."
                )
            if "score" in rule_names and self.plan.config.score.meteor:
                check_java()

    def on_error(self) -> None:
        if (failures := failures_file(self.frozen)).exists():
            causes = dict.fromkeys(failures.read_text(encoding="utf-8").split("\0"))
            print("\n" + "\n".join(causes), file=sys.stderr)

    def _selected(self, steps: list[Step], name: str, choice: str) -> list[str]:
        """A short target has one path for every choice, so it also depends on a file that names it."""
        selection = WORK / steps[0].dataset / "selected" / f"{name}.txt"
        if self.is_main:
            write_if_changed(selection, choice)
        return [str(selection), *(str(path) for step in steps for path in self.plan.outputs(step))]

    def _stamps(self, step: Step, shard: str | None) -> list[Path]:
        """The stamp of a step that reads the user's files."""
        if not (step.watch or step.stage in ("inventory", "check", "catalog")):
            return []
        output = step.outputs(shard)[0]
        if self._is_first_sight(output):
            refresh_stamp(output, str(self.plan.signature(step, shard)))
        return [stamp_path(output)]

    def _is_extracted(self, decode: Step, shard: str) -> bool:
        """Whether the shard's manifest is newer than all that it was made from."""
        sources = [*decode.parents, decode.parent("probe").parent("inventory")]
        with plain_errors():
            files = [file for step in sources for file in (*step.outputs(shard), *self._stamps(step, shard))]
        manifest = extract_step(decode).outputs(shard)[0]
        try:
            return all(file.stat().st_mtime <= manifest.stat().st_mtime for file in files)
        except FileNotFoundError:
            return False

    def _is_first_sight(self, output: Path) -> bool:
        """Snakemake asks for a job's inputs many times, also while jobs run. Files are compared only once."""
        is_first = self.is_main and output not in self._stamped
        self._stamped.add(output)
        return is_first
