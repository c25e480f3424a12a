"""An experiment's settings: which of its sections go together, and what follows from them."""

from typing import Annotated, Self, get_args

from pydantic import Field, field_validator, model_validator

from lstm_ls.config.fields import Section, Seed, UserPath, added
from lstm_ls.config.registry import LIST_SOURCES
from lstm_ls.config.settings import (
    MOTION,
    PRETRAINED,
    SHORT_PROMPT,
    TEXT_ENCODER_FAMILY,
    VLM,
    Backbone,
    Effort,
    Evidence,
    Generate,
    ImportedFeatures,
    Lists,
    Model,
    Pool,
    Rank,
    Subset,
    Train,
    Vocabulary,
    WarmUp,
)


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
    motion_probe: bool = added(False)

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
        if flow and flow.family in ("c3d", MOTION):
            raise ValueError(f"flow images need a 2-D backbone, not {flow.family}")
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
    def has_motion_probe(self) -> bool:
        """Whether its model folder has one. That is learnt from captions and videos."""
        return self.motion_probe and self.reads_captions and self.reads_videos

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
        elif self.pool.normalise or self.pool.order:
            raise ValueError("the decoder `pretrained` takes no pool.normalise or pool.order")
        if not self.is_trained and (self.rank.folds or self.train.init_from):
            raise ValueError("rank.folds and train.init_from need training: set model.adapter_rank")
        return self

    @model_validator(mode="after")
    def _suit_the_reranker(self) -> Self:
        if any(one.model.backend.training == "none" for one in self.members[1:]):
            raise ValueError("every model in `partners` must score sentences, which a server's model cannot")
        if (
            self.rank.is_used
            and self.usable_rank.needs_captions
            and not self.members[self.retrieval_member].sources
        ):
            raise ValueError(
                "rank.retrieved and `similar` compare clips' features, and this model has none: "
                "add an experiment that has features, such as best, to `partners`"
            )
        return self

    @model_validator(mode="after")
    def _suit_the_source_of_lists(self) -> Self:
        if self.lists.source == "reviews":
            raise ValueError(
                "lists.source `reviews` cannot be set in an experiment: "
                "a collection learns from its reviews automatically"
            )
        if self.is_self_taught:
            if self.model.is_lstm or self.rank.folds or self.partners:
                raise ValueError(
                    "lists.source `judge` is for a pretrained model whose reranker reads no captions, "
                    "so it cannot be used with an LSTM, rank.folds or partners"
                )
            if not self.teacher.has_reranker:
                raise ValueError("lists.source `judge` needs rank.weights, and takes no model.prompt")
        if LIST_SOURCES[self.lists.source].needs_model and self.train.needs_lists and not self.warm_up.epochs:
            raise ValueError(
                "lists of the model's own candidates need a warm-up, "
                "which trains the model that writes them: set warm_up.epochs"
            )
        return self

    @model_validator(mode="after")
    def _embed_unpaired_captions(self) -> Self:
        if self.unpaired and (self.text_encoder is None or not self.model.is_lstm):
            raise ValueError(
                "`unpaired` needs a backbone with a text encoder among the features, such as siglip2"
            )
        return self
