"""A step is one stage with its settings and the steps that it needs. Its hash names its folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from lstm_ls.storage.digests import digest

WORK = Path("work")
LAUNCHES = WORK / "_launches"


@dataclass(frozen=True)
class Stage:
    """Raise `version` when the stage's code gives other results: it and all after it then run again.

    `neutral` holds each setting that was added after a release, with the value that changes nothing. That
    value is left out of the hash, so that an upgrade finds the work that is done.
    """

    version: int
    outputs: tuple[str, ...]
    neutral: Mapping[str, object] = field(default_factory=dict)
    gpu: bool = False  # whether its jobs get one
    also_reads: tuple[str, ...] = ()  # stages before its parents

    @property
    def sharded(self) -> bool:
        return "{shard}" in self.outputs[0]


STAGES = {
    "weights": Stage(1, ("backbone.json",)),
    "tower": Stage(1, ("backbone.json",)),
    "fetch": Stage(1, ("fetched.json",)),
    "inventory": Stage(1, ("{shard}.json",)),
    "probe": Stage(1, ("{shard}.json",)),
    "catalog": Stage(1, ("clips.parquet", "captions.parquet", "notes.json")),
    "check": Stage(1, ("clips.parquet",)),
    "decode": Stage(1, ("{shard}.frames",)),
    "extract": Stage(1, ("{shard}.json",), gpu=True),
    "import_features": Stage(1, ("features",)),
    "usable": Stage(1, ("clips.parquet", "left_out.json")),
    "fold": Stage(1, ("clips.parquet", "left_out.json")),
    "pool": Stage(1, ("pooled.zarr",)),
    "vocabulary": Stage(1, ("vocabulary.json", "sentences.parquet"), {"unpaired": None}),
    "embed": Stage(1, ("embeddings.zarr",), gpu=True),
    "neighbours": Stage(1, ("lists.zarr",), {"order": "binary"}),
    "triplets": Stage(
        1, ("triplets.zarr",), {"order": "binary", "graded": False}, also_reads=("vocabulary",)
    ),
    "train": Stage(
        1,
        ("model", "training.json"),
        {"graded": False, "per_word": False, "listwise_from": 1, "noise": 0.0, "concepts": False},
        gpu=True,
    ),
    "retrieve": Stage(1, ("similar.parquet",)),
    "rank": Stage(1, ("ranker.safetensors",), gpu=True, also_reads=("usable", "fold", "pool")),
    "generate": Stage(1, ("predictions.json",), gpu=True),
    "score": Stage(1, ("scores.json", "clips.zarr")),
    "caption": Stage(1, ("{shard}.json",), gpu=True),
}


@dataclass(frozen=True, eq=False)
class Step:
    """`settings` and `needs` are hashed, and are the keyword arguments of the stage's function.

    `watch` names the user's files that the step reads. `after` orders it behind a step without making it
    run again when that one does.
    """

    dataset: str
    stage: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    needs: Mapping[str, "Step | tuple[Step, ...]"] = field(default_factory=dict)
    watch: Path | None = None
    after: "Step | None" = None

    @cached_property
    def record(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "version": STAGES[self.stage].version,
            "settings": _without(to_jsonable_python(self.settings), STAGES[self.stage].neutral),
            "needs": [f"{step.stage}/{step.key}" for step in self.parents],
        }

    @cached_property
    def key(self) -> str:
        return digest(self.record)

    @property
    def parents(self) -> list["Step"]:
        return [
            step for need in self.needs.values() for step in (need if isinstance(need, tuple) else [need])
        ]

    def parent(self, stage: str) -> "Step":
        return self.all(stage)[0]

    def all(self, stage: str) -> list["Step"]:
        """The parents of that stage."""
        return [step for step in self.parents if step.stage == stage]

    def lineage(self) -> list["Step"]:
        """This step and all before it, each once."""
        before = {step.key: step for parent in self.parents for step in parent.lineage()}
        return [*before.values(), self]

    @property
    def folder(self) -> Path:
        return WORK / self.dataset / self.stage / self.key

    def outputs(self, shard: str | None = None) -> list[Path]:
        return [self.folder / name.format(shard=shard) for name in STAGES[self.stage].outputs]


def _without(settings: dict[str, Any], neutral: Mapping[str, object]) -> dict[str, Any]:
    return {
        name: _without(value, neutral) if isinstance(value, dict) else value
        for name, value in settings.items()
        if (name, value) not in neutral.items()
    }


def shard_names(count: int) -> list[str]:
    return [f"{number:03}-of-{count:03}" for number in range(1, count + 1)]


def seconds_path(output: Path) -> Path:
    """Where a job notes how long it took."""
    return output.with_name(f".{output.stem}.seconds")


def results_folder(dataset: str, experiment: str | None = None, study: str | None = None) -> Path:
    below = ("studies", study) if study else ("runs", experiment) if experiment else ()
    return Path("results", dataset, *below)
