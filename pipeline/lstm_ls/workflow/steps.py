"""A step is one stage with its settings and the steps that it needs. Its hash names its folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from lstm_ls.storage.digests import digest

WORK = Path("work")
# All that planning writes lies here, and none of it decides what a later run does.
LAUNCHES = Path(".snakemake/lstm-ls")


@dataclass(frozen=True)
class Stage:
    """Raise `version` when the stage's code gives other results: it and all after it then run again.

    A fix to the caption readers or the decoder touches few data sets, and raises an edition in `mended.py`.

    `neutral` holds each setting that was added after a release, with the value that changes nothing. That
    value is left out of the hash, so that an upgrade finds the work that is done.
    """

    version: int = 1
    neutral: Mapping[str, object] = field(default_factory=dict)
    code: tuple[str, ...] = ()  # the source whose edits a run mentions, as patterns below the package
    gpu: bool = False  # whether its jobs get one
    sharded: bool = False
    stands_for: tuple[str, ...] = ()  # stages whose outputs have the same names, and are read alike


STAGES = {
    "weights": Stage(),
    "tower": Stage(),
    "fetch": Stage(),
    "inventory": Stage(sharded=True),
    "probe": Stage(sharded=True),
    "catalog": Stage(code=("data/*.py", "data/formats/*.py", "data/layouts/*.py")),
    "check": Stage(),
    "decode": Stage(code=("video/*.py",), sharded=True),
    "extract": Stage(code=("features/extraction.py", "features/backbones/*.py"), gpu=True, sharded=True),
    "import_features": Stage(stands_for=("extract",)),
    "usable": Stage(),
    "fold": Stage(stands_for=("usable",)),
    "subset": Stage(stands_for=("usable",)),
    "pool": Stage(code=("features/pooling.py",)),
    "vocabulary": Stage(neutral={"unpaired": None}, code=("data/tokens.py",)),
    "embed": Stage(gpu=True),
    "neighbours": Stage(neutral={"order": "binary"}, code=("lists/*.py",)),
    "propose": Stage(gpu=True, stands_for=("neighbours",)),
    "triplets": Stage(neutral={"order": "binary", "graded": False}),
    "train": Stage(
        version=2,
        neutral={"graded": False, "per_word": False, "listwise_from": 1, "noise": 0.0, "concepts": False},
        code=("model/lstm/*.py", "model/pretrained/*.py", "training/*.py"),
        gpu=True,
    ),
    "adopt": Stage(stands_for=("train",)),
    "retrieve": Stage(),
    "rank": Stage(version=2, code=("model/ranker/*.py",), gpu=True),
    "generate": Stage(neutral={"split": "test"}, code=("model/writer.py", "model/pretrained/*.py"), gpu=True),
    "score": Stage(code=("scoring/*.py",)),
    "match": Stage(sharded=True, stands_for=("probe",)),
    "scenes": Stage(sharded=True, stands_for=("probe",)),
    "whisper": Stage(),
    "listen": Stage(sharded=True),
    "choices": Stage(stands_for=("catalog", "usable")),
    "rankings": Stage(stands_for=("neighbours", "propose")),
    "assemble": Stage(),
    "learn": Stage(gpu=True, stands_for=("assemble",)),
    "caption": Stage(version=2, gpu=True, sharded=True),
    "offer": Stage(gpu=True),
}


@dataclass(frozen=True, eq=False)
class Step:
    """`settings` and `needs` are hashed, and `settings` are arguments of the stage's function.

    `watch` names the user's files that the step reads. `after` orders it behind a step without making it
    run again when that one does. A step whose stage is not in STAGES writes to results/, and has no hash.
    """

    dataset: str
    stage: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple["Step", ...] = ()
    watch: Path | None = None
    after: "Step | None" = None

    @cached_property
    def record(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "version": STAGES[self.stage].version,
            "settings": _without(to_jsonable_python(self.settings), STAGES[self.stage].neutral),
            "needs": [f"{step.stage}/{step.key}" for step in self.needs],
        }

    @cached_property
    def key(self) -> str:
        return digest(self.record)

    @property
    def folder(self) -> Path:
        if self.stage in STAGES:
            return WORK / self.dataset / self.stage / self.key
        return results_folder(self.dataset, **self.settings)

    @cached_property
    def before(self) -> list["Step"]:
        """All that it depends on, each once."""
        return list({step.key: step for need in self.needs for step in (*need.before, need)}.values())

    def all(self, path: str) -> list["Step"]:
        """`a` is its needs of that stage; `a/b` is theirs of stage b; `**/b` is every b before it."""
        stage, _, rest = path.partition("/")
        if stage == "**":
            return [step for step in self.before if step.stage == rest]
        found = [step for step in self.needs if stage in (step.stage, *STAGES[step.stage].stands_for)]
        return [further for step in found for further in step.all(rest)] if rest else found

    def one(self, path: str) -> "Step":
        return self.all(path)[0]


def _without(settings: dict[str, Any], neutral: Mapping[str, object]) -> dict[str, Any]:
    return {
        name: _without(value, neutral) if isinstance(value, dict) else value
        for name, value in settings.items()
        if (name, value) not in neutral.items()
    }


def shard_names(count: int) -> list[str]:
    return [f"{number:03}-of-{count:03}" for number in range(1, count + 1)]


def results_folder(dataset: str, experiment: str | None = None, study: str | None = None) -> Path:
    below = ("studies", study) if study else ("runs", experiment) if experiment else ()
    return Path("results", dataset, *below)
