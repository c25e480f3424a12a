"""A step is one stage with its settings and the steps that it needs. Its key names its folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from lstm_ls.config.settings import MOTION, Effort, Generate, Model, Pool, Rank
from lstm_ls.features.spec import DECODING_VERSION, EXTRACTION_VERSION
from lstm_ls.storage.digests import digest

WORK = Path("work")
# All that planning writes lies here, and none of it decides what a later run does.
LAUNCHES = Path(".snakemake/lstm-ls")
# Paths for `Step.all`, where a job reads whichever of two stages its data set has.
FEATURES, CLIPS = "extract|import_features", "scenes|probe"


@dataclass(frozen=True)
class Stage:
    """What the steps of one rule have in common.

    Raise `version` when the stage's code gives other results: it and all after it then run again.
    """

    version: int = 1
    code: tuple[str, ...] = ()  # the source whose edits a run mentions, as patterns below the package
    gpu: bool = False  # whether its jobs get one
    sharded: bool = False


# By the name of its rule.
STAGES = {
    "weights": Stage(2),
    "base_model": Stage(),
    "text_encoder": Stage(),
    "fetch": Stage(),
    "inventory": Stage(2, sharded=True),
    "probe": Stage(2, sharded=True),
    "catalog": Stage(2, code=("data/*.py", "data/formats/*.py", "data/layouts/*.py")),
    "check": Stage(),
    "decode": Stage(DECODING_VERSION, code=("video/*.py",), sharded=True),
    "extract": Stage(
        EXTRACTION_VERSION,
        code=("features/extraction.py", "features/motion.py", "features/backbones/*.py"),
        gpu=True,
        sharded=True,
    ),
    "import_features": Stage(),
    "usable": Stage(),
    "split": Stage(),
    "vocabulary": Stage(code=("data/tokens.py",)),
    "embed": Stage(gpu=True),
    "lists": Stage(code=("lists/*.py", "lists/sources/*.py")),
    "triplets": Stage(),
    "train": Stage(code=("captioning/backends/*/*.py", "training/*.py"), gpu=True),
    "retrieve": Stage(),
    "rank": Stage(code=("captioning/reranking/*.py",), gpu=True),
    "motion_probe": Stage(code=("training/motion.py",)),
    "generate": Stage(code=("captioning/captioner.py", "captioning/backends/*/*.py"), gpu=True),
    "score": Stage(code=("scoring/*.py",)),
    "match": Stage(sharded=True),
    "scenes": Stage(2, sharded=True),
    "whisper": Stage(),
    "transcribe": Stage(2, sharded=True),
    "reviews": Stage(),
    "finetune": Stage(gpu=True),
    "caption": Stage(2, gpu=True, sharded=True),
    "sample": Stage(),
    "judged": Stage(),
}


@dataclass(frozen=True, eq=False)
class Step:
    """A node of the graph: a stage with its settings, and the steps that it needs.

    `settings` and `needs` make its key, and `settings` are arguments of the stage's function.
    `watch` names the user's files that the step reads. `after` orders it behind a step without making it
    run again when that one does. A step whose stage is not in STAGES writes to results/, and has no key.
    """

    dataset: str
    stage: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple["Step", ...] = ()
    watch: Path | None = None
    after: "Step | None" = None

    @cached_property
    def record(self) -> dict[str, Any]:
        """All that its key covers, as its folder's settings.json shows it."""
        own = {"stage": self.stage, "version": STAGES[self.stage].version}
        return own | {"settings": _as_json(self.settings), "needs": _as_json(self.needs)}

    @cached_property
    def key(self) -> str:
        return digest(self.record)

    @property
    def folder(self) -> Path:
        if self.stage in STAGES:
            return WORK / self.dataset / self.stage / self.key
        return results_folder(self.dataset, **self.settings)

    @property
    def uses_gpu(self) -> bool:
        """Whether its jobs get one. Those of `lists` do where a model writes the candidates."""
        if self.stage == "lists":
            return bool(self.all("train"))
        if self.stage == "extract":
            return bool(self.one("weights").settings["backbone"].family != MOTION)
        return self.stage in STAGES and STAGES[self.stage].gpu and not self.server

    @property
    def server(self) -> str | None:
        """The URL that its jobs send frames to, if they do."""
        plan: CaptionerPlan | None = self.settings.get("captioner")
        return plan.ensemble[0].model.server if plan else None

    @cached_property
    def before(self) -> list["Step"]:
        """All the steps that it depends on, each once."""
        return list({step.key: step for need in self.needs for step in (*need.before, need)}.values())

    def all(self, path: str) -> list["Step"]:
        """Return its needs of the stage `a`, or of either in `a|b`. `a/b` are their needs of stage b."""
        stages, _, rest = path.partition("/")
        found = [step for step in self.needs if step.stage in stages.split("|")]
        return [further for step in found for further in step.all(rest)] if rest else found

    def one(self, path: str) -> "Step":
        return self.all(path)[0]

    def upstream(self, stage: str) -> "Step":
        """Return the first step of that stage among all that it depends on."""
        return next(step for step in self.before if step.stage == stage)


Steps = tuple[Step, ...]


@dataclass(frozen=True)
class ModelPlan:
    """Where a job finds a model: in a `training` step, in the user's `folder`, or, untrained, in neither."""

    model: Model
    pool: Pool
    sources: Steps  # of its features
    training: Step | None = None
    folder: Path | None = None
    base_model: Step | None = None  # for a backend that downloads a model of its own

    @property
    def needs(self) -> Steps:
        return (*self.sources, *filter(None, [self.base_model, self.training]))

    @property
    def version(self) -> int:
        return self.model.backend.version

    @property
    def views(self) -> int:
        """How many views of a clip its features hold."""
        return max((step.settings["views"] for one in self.sources for step in one.all("weights")), default=1)


@dataclass(frozen=True)
class CaptionerPlan:
    """What a job makes its `ModelPackage` from. For the user's folder, only `effort` may be set as well."""

    ensemble: tuple[ModelPlan, ...]
    generate: Generate | None = None
    rank: Rank | None = None
    judge: Step | None = None  # the `text_encoder` of a backbone that is none of the ensemble's
    effort: Effort | None = None


def _as_json(value: object) -> Any:
    if isinstance(value, Step):
        return f"{value.stage}/{value.key}"
    if isinstance(value, ModelPlan):
        return _as_json(vars(value) | {"version": value.version})
    if isinstance(value, CaptionerPlan):
        return _as_json(vars(value))
    if isinstance(value, Mapping):
        return {name: _as_json(item) for name, item in value.items()}
    return list(map(_as_json, value)) if isinstance(value, list | tuple) else to_jsonable_python(value)


def shard_names(count: int) -> list[str]:
    return [f"{number:03}-of-{count:03}" for number in range(1, count + 1)]


def results_folder(dataset: str, experiment: str | None = None, study: str | None = None) -> Path:
    below = ("studies", study) if study else ("runs", experiment) if experiment else ()
    return Path("results", dataset, *below)


def is_a_result(model: Path | None) -> bool:
    """Return whether a model folder lies under results/, where the workflow itself may replace it."""
    return model is not None and model.resolve().is_relative_to(Path("results").resolve())
