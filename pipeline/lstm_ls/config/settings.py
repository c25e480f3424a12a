"""The types of an experiment's settings. Their defaults and meanings are in config.yaml, and nowhere else."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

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
Family = Annotated[str, one_of(("timm", "vgg19", "c3d", "siglip", "dinov2", "vlm"), or_import_path=True)]
TEXT_ENCODER_FAMILY = "siglip"  # the family of backbones that have a text encoder
# The decoder PRETRAINED is the language model of a backbone of the family VLM.
PRETRAINED, VLM = "pretrained", "vlm"
SELF_TAUGHT = "self_taught"  # the experiment whose training a collection's setting of that name uses
TRANSFORMERS, SERVER = "transformers", "server"  # the decoders whose model is `model.name`
PROMPT_CHARACTERS = 2000
LONGEST_LIST = 64  # sentences
SHORT_PROMPT = "Write a very short caption for this video: who is doing what?"  # where none is set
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
            raise ValueError("`fast` has been removed. Write `int8`, which is as quick")
        return precision


class ImportedFeatures(Section):
    file: UserPath


class Pool(Section):
    normalise: bool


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
            raise ValueError("model.server and the decoder `server` go together")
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


class Experiment(Section):
    features: Annotated[tuple[Backbone | ImportedFeatures, ...], Field(min_length=1)]
    flow: Backbone | None
    unpaired: UserPath | None
    pool: Pool
    vocabulary: Vocabulary
    lists: Lists
    model: Model
    train: Train
    generate: Generate
    rank: Rank
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1)]
    warm_up: WarmUp = added(WarmUp())
    subset: Subset = added(Subset())
    partners: tuple["Experiment", ...] = added(())
    judge: Backbone | None = added(None)

    @field_validator("judge")
    @classmethod
    def _read_text(cls, judge: Backbone | None) -> Backbone | None:
        if judge and judge.family != TEXT_ENCODER_FAMILY:
            raise ValueError("should be a backbone with a text encoder, such as siglip2")
        return judge

    @field_validator("seeds")
    @classmethod
    def _differ(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice")
        return seeds

    @field_validator("flow")
    @classmethod
    def _read_images(cls, flow: Backbone | None) -> Backbone | None:
        if flow and flow.family == "c3d":
            raise ValueError("flow images need a 2-D backbone, not c3d")
        return flow

    @property
    def sources(self) -> tuple[Backbone | ImportedFeatures, ...]:
        """The sources of the features that the experiment's backend reads, in order."""
        if not self.model.backend.reads_features:
            return ()
        return (*self.features, self.flow) if self.flow else self.features

    @property
    def text_encoder(self) -> int | None:
        """The position among the features of the first backbone that has a text encoder."""
        families = [source.family if isinstance(source, Backbone) else None for source in self.sources]
        return families.index(TEXT_ENCODER_FAMILY) if TEXT_ENCODER_FAMILY in families else None

    @property
    def reads_videos(self) -> bool:
        """Whether the experiment needs video files. One whose features are all imported does not."""
        return not self.sources or any(isinstance(source, Backbone) for source in self.sources)

    @property
    def is_pretrained(self) -> bool:
        return self.model.decoder == PRETRAINED

    @property
    def is_trained(self) -> bool:
        return self.model.is_trained

    @property
    def is_self_taught(self) -> bool:
        return self.is_trained and self.lists.source == "judge"

    @property
    def reads_captions(self) -> bool:
        """Whether it learns from the data set's captions, and so has any to retrieve."""
        return self.is_trained and not self.is_self_taught

    @property
    def has_reranker(self) -> bool:
        """Whether its model folder has one. A model that is not trained uses it only for short captions."""
        if not self.rank.is_used or self.model.backend.training == "none":  # it cannot score a sentence
            return False
        return self.is_trained or (self.usable_model.is_short and self.generate.effort == "careful")

    @property
    def views(self) -> int:
        """How many views of a clip are extracted. Training on captions uses them, whatever the effort."""
        is_careful = self.has_reranker and self.generate.effort == "careful" and self.rank.samples
        reads_views = is_careful or self.reads_captions
        return self.rank.views if self.is_pretrained and reads_views else 1

    @property
    def usable_judge(self) -> Backbone | None:
        """The backbone that is there only for the reranker's feature `text`."""
        return self.judge if self.has_reranker and "text" in self.usable_rank.evidence else None

    @property
    def teacher(self) -> "Experiment":
        """The experiment whose ranked lists a self-taught model learns: the same, careful and not trained."""
        model = self.model.model_copy(update={"adapter_rank": None, "adapter_layers": None})
        return self.model_copy(update={"model": model, "partners": ()}).with_effort("careful")

    def with_effort(self, effort: Effort | None) -> Self:
        generate = self.generate.model_copy(update={"effort": effort or self.generate.effort})
        return self.model_copy(update={"generate": generate})

    @property
    def members(self) -> tuple["Experiment", ...]:
        """The ensemble: the experiments whose models propose candidates, this one first."""
        return (self, *self.partners) if self.has_reranker else (self,)

    @property
    def retrieval_member(self) -> int:
        """The position of the member whose features the reranker uses for retrieval and text scores."""
        return next((place for place, one in enumerate(self.members) if one.text_encoder is not None), 0)

    @property
    def usable_model(self) -> Model:
        """The model's settings as it is built, and as its card and the steps' keys record them.

        Without a text encoder there are no concept scores. Any model but an LSTM has a prompt, and the
        decoder `pretrained` reads every frame of its backbone.
        """
        changes: dict[str, object] = {"concepts": self.model.concepts and self.text_encoder is not None}
        if not self.model.is_lstm:
            changes["prompt"] = self.model.prompt or SHORT_PROMPT
        if self.is_pretrained and isinstance(base := self.features[0], Backbone):
            changes["frames"] = base.frames
        return self.model.model_copy(update=changes)

    @property
    def usable_rank(self) -> Rank:
        """The reranker's settings, with only those of its features that this experiment can compute."""
        member = self.members[self.retrieval_member]
        lacking = {
            "concepts": not member.usable_model.concepts,
            "text": member.text_encoder is None and not self.judge,
            "partners": not self.partners,
            "similar": not self.reads_captions,
        }
        weights = None if self.rank.folds else self.rank.weights
        asked = weights or self.rank.evidence
        evidence = tuple(name for name in get_args(Evidence) if name in asked and not lacking.get(name))
        retrieved = self.rank.retrieved if self.reads_captions else 0
        return self.rank.model_copy(
            update={"evidence": evidence or ("energy",), "weights": weights, "retrieved": retrieved}
        )

    @model_validator(mode="after")
    def _suit_the_backend(self) -> Self:
        if not self.is_pretrained:
            if self.model.is_lstm and (self.model.prompt or self.model.adapter_rank):
                name = "prompt" if self.model.prompt else "adapter_rank"
                raise ValueError(f"model.{name} is for the decoder `pretrained`")
        elif [getattr(source, "family", None) for source in self.sources] != [VLM]:
            raise ValueError("the decoder `pretrained` needs one backbone, of the family vlm, and no other")
        elif self.pool.normalise:
            raise ValueError("the decoder `pretrained` takes no pool.normalise")
        if not self.is_trained and (self.rank.folds or self.train.init_from):
            raise ValueError("rank.folds and train.init_from need training: set model.adapter_rank")
        return self

    @model_validator(mode="after")
    def _suit_the_reranker(self) -> Self:
        if any(one.model.backend.training == "none" for one in self.members[1:]):
            raise ValueError("a partner must score sentences, which a server's model cannot")
        if (
            self.rank.is_used
            and self.usable_rank.needs_captions
            and not self.members[self.retrieval_member].sources
        ):
            raise ValueError(
                "rank.retrieved and `similar` compare clips' features: add a partner, such as best"
            )
        return self

    @model_validator(mode="after")
    def _suit_the_source_of_lists(self) -> Self:
        if self.lists.source == "reviews":
            raise ValueError("lists.source `reviews` is for a collection, which learns from them by itself")
        if self.is_self_taught:
            if self.model.is_lstm or self.rank.folds or self.partners:
                raise ValueError(
                    "lists.source `judge` is for a pretrained model whose reranker reads no captions: "
                    "one with no rank.folds or partners"
                )
            if not self.teacher.has_reranker:
                raise ValueError("lists.source `judge` needs rank.weights, and takes no model.prompt")
        if LIST_SOURCES[self.lists.source].needs_model and self.train.needs_lists and not self.warm_up.epochs:
            raise ValueError("lists of its own candidates need a model to write them: set warm_up.epochs")
        return self

    @model_validator(mode="after")
    def _embed_unpaired_captions(self) -> Self:
        if self.unpaired and (self.text_encoder is None or not self.model.is_lstm):
            raise ValueError(
                "`unpaired` needs a backbone with a text encoder among the features, such as siglip2"
            )
        return self
