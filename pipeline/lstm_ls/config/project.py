"""The types of a project's settings as a whole: its studies, collections and cluster, and `Config`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from lstm_ls.config.choices import one_of
from lstm_ls.config.datasets import Dataset
from lstm_ls.config.experiment import Experiment
from lstm_ls.config.export import ExportSettings
from lstm_ls.config.fields import Section, UserPath, added
from lstm_ls.config.settings import TEXT_ENCODER_FAMILY, Backbone, Device, Metric, Score, Train


class StudyPlan(Section):
    """A study as it is written in the settings, before its rows are made into experiments."""

    base: str | None
    features: Any
    seeds: Any
    folds: Annotated[int, Field(ge=2, le=100)] | None
    rows: dict[str, dict[str, Any] | None]
    skip: tuple[str, ...]
    control: str | None
    published: dict[str, dict[Metric, float]]
    published_on: str | None


class Study(Section):
    """A study with each of its rows made into an experiment."""

    rows: dict[str, Experiment]
    control: str | None = None
    folds: int | None = None
    published: dict[str, dict[str, float]] = Field(default_factory=dict)
    published_on: str | None = None


class Scenes(Section):
    detector: Literal["adaptive", "content"] | None
    threshold: PositiveFloat | None
    shortest: NonNegativeFloat
    longest: Annotated[float, Field(ge=1)] | None


class Speech(Section):
    model: str
    language: str | None

    @field_validator("language", mode="before")
    @classmethod
    def _keep_norwegian(cls, language: object) -> object:
        return "no" if language is False else language  # as YAML reads that code


class Search(Section):
    features: Backbone

    @field_validator("features")
    @classmethod
    def _read_text(cls, features: Backbone) -> Backbone:
        if features.family != TEXT_ENCODER_FAMILY:
            raise ValueError("search needs a backbone with a text encoder, such as siglip2")
        return features


class GenerateChanges(Section):
    """Overrides of a model's generation settings. None keeps the model's own."""

    beam_size: PositiveInt | None
    max_words: PositiveInt | None
    length_penalty: NonNegativeFloat | None


class Review(Section):
    ready: NonNegativeInt
    learn: bool
    adapter_rank: Annotated[PositiveInt, Field(le=1024)]
    adapter_layers: PositiveInt | None
    generate: GenerateChanges
    train: Train


class Cluster(Section):
    account: str | None
    partition: str | None
    gpu_partition: str | None
    gpu_type: str | None
    options: tuple[str, ...]
    scheduler: Literal["pbs", "sge", "lsf"] | None
    parallel_environment: str

    def partition_for(self, has_gpu: bool) -> str | None:
        return (has_gpu and self.gpu_partition) or self.partition


class Requests(Section):
    """How a captioning server is asked."""

    in_flight: Annotated[PositiveInt, Field(le=256)]
    timeout: PositiveFloat
    retries: NonNegativeInt


class Config(Section):
    """All the settings, with defaults filled in and `extends` followed."""

    experiment: str
    cache_dir: UserPath
    device: Device
    decode_timeout: PositiveFloat
    checkpoint_minutes: NonNegativeFloat
    scratch_gb: NonNegativeFloat
    dask_scheduler: str | None
    tensorboard: bool = added(False)
    requests: Requests
    # It includes every import path that the other settings name.
    allow_import: tuple[Annotated[str, one_of(or_import_path=True)], ...]
    cluster: Cluster
    score: Score
    scenes: Scenes
    speech: Speech
    search: Search
    export: ExportSettings = ExportSettings()
    review: Review
    datasets: dict[str, Dataset]
    experiments: dict[str, Experiment]
    studies: dict[str, Study]

    @property
    def servers(self) -> set[str]:
        """The captioning servers that these settings name."""
        rows = (row for study in self.studies.values() for row in study.rows.values())
        return {one.model.server for one in (*self.experiments.values(), *rows) if one.model.server}

    @property
    def feature_stores(self) -> Path:
        return self.cache_dir / "features"
