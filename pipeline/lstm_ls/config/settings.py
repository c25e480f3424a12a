"""The types of the settings' sections. Their defaults and meanings are in config.yaml, and nowhere else."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from lstm_ls.config.choices import one_of
from lstm_ls.config.fields import Section as Section
from lstm_ls.config.fields import Seed, Share, UserPath, added
from lstm_ls.config.fields import expand_home as expand_home
from lstm_ls.config.registry import BACKENDS, LIST_SOURCES, LSTM, LSTM_DECODERS, BackendEntry
from lstm_ls.config.servers import checked_url

Device = Literal["auto", "cpu", "cuda"]
Family = Annotated[
    str, one_of(("timm", "vgg19", "c3d", "siglip", "dinov2", "vlm", "motion"), or_import_path=True)
]
TEXT_ENCODER_FAMILY = "siglip"  # the family of backbones that have a text encoder
# The decoder PRETRAINED is the language model of a backbone of the family VLM.
PRETRAINED, VLM = "pretrained", "vlm"
MOTION = "motion"  # the backbone, and its family, that measures movement and has no weights
SELF_TAUGHT = "self_taught"  # the experiment whose training a collection's setting of that name uses
TRANSFORMERS, SERVER = "transformers", "server"  # the decoders whose model is `model.name`
PROMPT_CHARACTERS = 2000
LONGEST_LIST = 64  # sentences
SHORT_PROMPT = "Write a very short caption for this video: who is doing what?"  # where none is set
DETAILED_PROMPT = "Describe this video in one paragraph."
Metric = Literal["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider"]
Evidence = Literal["energy", "length", "candidates", "similar", "concepts", "text", "partners", "verb"]
Effort = Literal["quick", "careful"]
Precision = Literal["mixed", "float32", "int8"]


def stored_precision(precision: object) -> object:
    """Migrate a precision from a model folder, an index or a run's record: `fast` has become `int8`."""
    return "int8" if precision == "fast" else precision


class Backbone(Section):
    backbone: str
    family: Family
    hub: str | None
    revision: str | None
    url: str | None
    weights: UserPath | None
    frames: Annotated[PositiveInt, Field(le=1024)]
    precision: Precision
    channel_order: Literal["rgb", "bgr"] | None
    mean: tuple[float, float, float] | None

    @field_validator("precision", mode="before")
    @classmethod
    def _refuse_fast(cls, precision: object) -> object:
        if precision == "fast":
            raise ValueError("`fast` has been removed. Write `int8`, which is just as fast")
        return precision

    @model_validator(mode="after")
    def _have_two_frames(self) -> Self:
        if self.family == MOTION and self.frames < 2:
            raise ValueError("motion is measured between frames, so it needs at least 2 frames")
        return self


class ImportedFeatures(Section):
    file: UserPath


class Pool(Section):
    normalise: bool
    order: bool = added(False)


class Vocabulary(Section):
    min_count: PositiveInt


class Lists(Section):
    k: Annotated[int, Field(ge=2, le=LONGEST_LIST)]
    include_self: bool
    same_clip: bool
    order: Literal["binary", "tfidf", "consensus"]
    seed: Seed
    source: Annotated[str, one_of(LIST_SOURCES)] = added("captions")
    clips: PositiveInt | None = added(None)


class Model(Section):
    decoder: Annotated[str, one_of(BACKENDS, or_import_path=True)]
    hidden_size: PositiveInt
    dropout: Share
    noise: NonNegativeFloat
    concepts: bool
    frames: Annotated[PositiveInt, Field(le=1024)]
    relevance_weight: NonNegativeFloat
    flow_weight: Annotated[float, Field(gt=0, lt=1)]
    prompt: str | None = added(None, min_length=1, max_length=PROMPT_CHARACTERS)
    adapter_rank: PositiveInt | None = added(None, le=1024)
    adapter_layers: PositiveInt | None = added(None)
    name: str | None = added(None, min_length=1)
    revision: str | None = added(None, min_length=1)
    server: Annotated[str, AfterValidator(checked_url)] | None = added(None)
    frame_size: Annotated[int, Field(ge=32, le=4096)] | None = added(None)

    @model_validator(mode="before")
    @classmethod
    def _choose_the_backend(cls, settings: Any) -> Any:
        """Let a `name`, with or without a `server`, replace the model of the decoder `pretrained`."""
        if isinstance(settings, dict) and settings.get("decoder") == PRETRAINED and settings.get("name"):
            return settings | {"decoder": SERVER if settings.get("server") else TRANSFORMERS}
        return settings

    @model_validator(mode="after")
    def _name_a_model(self) -> Self:
        if (self.server or self.decoder in (TRANSFORMERS, SERVER)) and not self.name:
            raise ValueError("set model.name: a hub id, a transformers folder, or one of the server's models")
        if self.name and self.decoder in (PRETRAINED, *LSTM_DECODERS):
            raise ValueError("model.name is for an experiment that extends `pretrained` or `tuned`")
        if bool(self.server) != (self.decoder == SERVER):
            raise ValueError("model.server needs the decoder `server`, and that decoder needs model.server")
        if self.server and self.adapter_rank:
            raise ValueError("a server's model cannot be trained here. Use the experiment `pretrained`")
        return self

    @property
    def is_lstm(self) -> bool:
        return self.backend == LSTM

    @property
    def local_folder(self) -> Path | None:
        """The transformers folder that `name` is the path of, if it is one."""
        if self.decoder == TRANSFORMERS and self.name and (path := expand_home(Path(self.name))).is_dir():
            return path
        return None

    @property
    def backend(self) -> BackendEntry:
        return BACKENDS.get(self.decoder, LSTM)  # a user's own decoder is an LSTM

    @property
    def is_trained(self) -> bool:
        training = self.backend.training
        return training == "required" or (training == "adapter" and self.adapter_rank is not None)

    @property
    def reads_frames(self) -> int | None:
        """How many steps of a clip the decoder is given, or None if it is given their mean."""
        return None if self.decoder in ("lstm", "mean_lstm", "lstm_e") else self.frames

    @property
    def is_short(self) -> bool:
        """Whether this is an untuned model that is asked for one short sentence."""
        return self.prompt == SHORT_PROMPT and not self.adapter_rank

    @property
    def states_camera(self) -> bool:
        """Whether its captions get the measured camera movement, which the model would only guess."""
        is_asked = self.decoder == PRETRAINED and "camera" in (self.prompt or "").lower()
        return self.prompt == DETAILED_PROMPT or (is_asked and not self.adapter_rank)


class Train(Section):
    likelihood_weight: NonNegativeFloat
    listwise_weight: NonNegativeFloat
    ranking: Literal["linear", "logistic", "hinge", "chance"]
    margin: NonNegativeFloat
    graded: bool
    per_word: bool
    listwise_from: PositiveInt
    neighbour_share: Share
    epochs: PositiveInt
    patience: PositiveInt | None
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    max_gradient_norm: PositiveFloat
    batch_size: PositiveInt
    captions_per_clip: PositiveInt
    min_batches: PositiveInt
    init_from: UserPath | None
    clips_per_batch: PositiveInt | None = added(None)

    @model_validator(mode="after")
    def _have_an_objective(self) -> Self:
        if self.likelihood_weight == self.listwise_weight == 0:
            raise ValueError("likelihood_weight and listwise_weight cannot both be 0")
        if self.needs_lists and self.listwise_from > self.epochs:
            raise ValueError("listwise_from is after the last epoch")
        return self

    def without_lists(self) -> Self:
        """Return these settings with the likelihood as the only objective, as before `listwise_from`."""
        weight = self.likelihood_weight or 1
        return self.model_copy(
            update={"likelihood_weight": weight, "listwise_weight": 0, "neighbour_share": 0}
        )

    @property
    def needs_lists(self) -> bool:
        return bool(self.listwise_weight or self.neighbour_share)


class WarmUp(Section):
    epochs: NonNegativeInt = 0
    learning_rate: PositiveFloat | None = None


class Subset(Section):
    clips: PositiveInt | None = None
    captions: PositiveInt | None = None


class Generate(Section):
    beam_size: PositiveInt
    max_words: PositiveInt | None  # None is the model's own `word_limit`
    length_penalty: NonNegativeFloat
    effort: Effort = added("careful")


class Rank(Section):
    folds: Annotated[int, Field(ge=2, le=100)] | None
    retrieved: NonNegativeInt
    shortlist: PositiveInt
    evidence: Annotated[tuple[Evidence, ...], Field(min_length=1)]
    weights: dict[Evidence, float] | None = added(None)
    samples: NonNegativeInt = added(0, le=64)
    views: PositiveInt = added(1, le=15)

    @field_validator("views")
    @classmethod
    def _have_a_middle(cls, views: int) -> int:
        if not views % 2:
            raise ValueError("should be odd, so that one view is the clip's middle")
        return views

    @field_validator("weights")
    @classmethod
    def _drop_zeros(cls, weights: dict[Evidence, float] | None) -> dict[Evidence, float] | None:
        return weights and {name: weight for name, weight in weights.items() if weight}

    @property
    def is_used(self) -> bool:
        return bool(self.folds or self.weights)

    @property
    def needs_captions(self) -> bool:
        """Whether the reranker reads the training captions while it captions, and so must store them."""
        return bool(self.retrieved) or "similar" in self.evidence


class Score(Section):
    meteor: bool
    split: Literal["test", "validation"] = added("test")
    reversed: bool = added(False)
