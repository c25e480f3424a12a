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
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.preflight import check_experiment
from lstm_ls.planning.steps import STAGES, WORK, Step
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
        if is_main:
            write_if_changed(self.frozen, config.model_dump_json(indent=1, ensure_ascii=True))
            os.environ[FROZEN_CONFIG] = str(self.frozen)

    def default_targets(self, _: object) -> list[str]:
        """For the data sets that the user configured; with none, for MSVD."""
        built_in = load_config({}).datasets
        datasets = self.plan.config.datasets
        names = [name for name in datasets if datasets[name] != built_in.get(name)] or ["msvd"]
        return [
            f"results/{name}/{'captions.csv' if datasets[name].model else 'metrics.json'}" for name in names
        ]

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
            if step.watch or step.stage in ("inventory", "check", "catalog"):
                output = step.outputs(shard)[0]
                if self._is_first_sight(output):
                    refresh_stamp(output, str(self.plan.signature(step, shard)))
                paths.append(stamp_path(output))
        return [str(path) for path in paths]

    def gate(self, wildcards: Any) -> list[str]:
        """What decoding waits for, as an `ancient` input: the check that no captioned clip is missing."""
        decode = self.plan.step(wildcards.dataset, wildcards.key)
        if decode.after is None:
            return []
        gate = decode.after.outputs()[0]
        # Snakemake reruns a job whose ancient input has yet to be made, so a finished shard names none.
        is_finished = (decode.folder / f"{wildcards.shard}.log").exists()
        return [] if is_finished and not gate.exists() else [str(gate)]

    def results(self, wildcards: Any) -> list[str]:
        """What an experiment's published files are made of."""
        with plain_errors():
            name = wildcards.get("experiment", self.plan.config.experiment)
            score = self.plan.score_step(wildcards.dataset, name)
            if self.is_main:
                check_experiment(self.plan, wildcards.dataset, name)
        kept = [step for step in score.parents if step.stage in ("train", "generate")]
        selection = f"runs/{name}" if wildcards.get("experiment") else "experiment"
        return self._selected([score, *kept], selection, f"{name} {score.key}")

    def captions(self, wildcards: Any) -> list[str]:
        with plain_errors():
            step = self.plan.caption_step(wildcards.dataset)
        return self._selected([step], "captions", f"{step.key} {len(self.plan.shards(step.dataset))}")

    def on_start(self, rule_names: set[str]) -> None:
        failures_file(self.frozen).unlink(missing_ok=True)
        if "score" in rule_names and self.plan.config.score.meteor:
            with plain_errors():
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

    def _is_first_sight(self, output: Path) -> bool:
        """Snakemake asks for a job's inputs many times, also while jobs run. Files are compared only once."""
        is_first = self.is_main and output not in self._stamped
        self._stamped.add(output)
        return is_first
