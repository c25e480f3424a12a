"""A model's card, model.json: all that describes it but its weights. Reading it needs no torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, ValidationInfo, field_validator

from lstm_ls.captioning.word_limit import PARAGRAPH_WORDS, SENTENCE_WORDS, SHORT_WORDS, word_limit
from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import PRETRAINED, Effort, Generate, Model, Pool, Rank, Section, added
from lstm_ls.features.spec import BackboneSpec, FeatureSpec, backbones_among, text_backbone, with_views
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import read_document, write_document

CARD = "model.json"
WEIGHTS = "weights.safetensors"
# What a pretrained model was asked where its card, of version 3, names no prompt. It must never change.
VERSION_3_PROMPT = "Write a very short caption for this video: who is doing what?"


class Card(Section):
    """A model's settings, features and checksums.

    A field that is added later, here or in a section, must be `added`, or migrated in `_migrated`.
    """

    model: Model
    features: tuple[FeatureSpec, ...]
    pool: Pool
    word_limit: PositiveInt  # where `generate` sets no max_words
    weights_sha256: str  # empty for a model that is not trained
    weights_file: str = added(WEIGHTS, pattern=r"^[\w-]+\.safetensors$")  # a partner has its own
    pinned: dict[str, str] = added({})  # what identifies the files of `model.name`: see `Backend.pin`
    untimed_frames: bool = added(False)  # an adapter whose training prompt gave no frame's time

    # `ModelPackage` sets these when it writes a model folder.
    generate: Generate | None = None
    ranker_sha256: str | None = None
    partners: tuple["Card", ...] = added(())  # the reranker's other models
    rank: Rank | None = added(None)  # the reranker's settings. With given weights, it needs no file
    judge: BackboneSpec | None = added(None)  # where that is none of the models' own backbones
    probe_sha256: str | None = added(None)  # of the motion probe

    # These are the LSTM's.
    feature_size: NonNegativeInt = 0
    flow_size: NonNegativeInt = 0  # how many of those, at the end, are of optical flow
    capitalise: bool = False  # a caption's first word
    casing: dict[str, str] = Field(default_factory=dict)
    words: tuple[str, ...] = ()

    @field_validator("rank")
    @classmethod
    def _have_its_parts(cls, rank: Rank | None, others: ValidationInfo) -> Rank | None:
        if rank and not others.data.get("ranker_sha256") and (rank.needs_captions or not rank.weights):
            raise ValueError(
                "should set `weights` and use no training captions, since the folder has no reranker file"
            )
        if rank and "partners" in rank.evidence and not others.data.get("partners"):
            raise ValueError("should not use the feature `partners`, since the model has no partners")
        return rank

    @field_validator("judge")
    @classmethod
    def _read_text(cls, judge: BackboneSpec | None) -> BackboneSpec | None:
        if judge and not text_backbone([judge]):
            raise ValueError("should be a backbone with a text encoder")
        return judge

    @classmethod
    def new(
        cls,
        model: Model,
        features: Sequence[FeatureSpec],
        pool: Pool,
        pinned: Mapping[str, str] | None = None,
    ) -> Self:
        """Return the card of a model that has no weights of its own so far."""
        return cls(
            model=model,
            features=tuple(features),
            pool=pool,
            word_limit=word_limit(model),
            weights_sha256="",
            pinned=dict(pinned or {}),
        )

    @property
    def code_names(self) -> list[str]:
        """The decoder and the backbones' families: the only fields that can name outside code."""
        return [self.model.decoder, *(one.family for one in backbones_among(self.features))]

    def with_effort(self, effort: Effort | None) -> Self:
        """Return a model folder's card with this effort, or its own, and only the views which that reads."""
        if self.generate is None:
            return self
        generate = self.generate.model_copy(update={"effort": effort or self.generate.effort})
        reads_views = generate.effort == "careful" and self.model.decoder == PRETRAINED
        views = self.rank.views if self.rank and self.rank.samples and reads_views else 1
        features = tuple(with_views(one, views) for one in self.features)
        return self.model_copy(update={"generate": generate, "features": features})

    def with_present_code(self) -> Self:
        """Return the card with the digest that each outside backbone's source has now."""
        features = tuple(
            one.model_copy(update=code_key(one.family)) if isinstance(one, BackboneSpec) else one
            for one in self.features
        )
        return self.model_copy(update={"features": features})


def write_card(folder: Path, card: Card) -> None:
    write_document(folder / CARD, "model", card.model_dump(mode="json"))


def read_card(folder: Path) -> Card:
    if not (folder / CARD).is_file():
        raise UserError(
            f"{folder} is not a model folder: it has no {CARD}. Training makes results/<dataset>/model."
        )
    try:
        return Card.model_validate(_migrated(read_document(folder / CARD, "model")))
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(
            f"{folder / CARD} is damaged ({'.'.join(map(str, problem['loc']))}: {problem['msg']}). "
            "Copy the model folder again."
        ) from None


def _migrated(card: Any) -> Any:
    """Return a card of any version as one of the present. A damaged one is left for validation to report."""
    if not isinstance(card, dict) or not isinstance(card.get("model"), dict):
        return card
    if "ranker_sha256" not in card:  # version 1 had no concept scores, noise or ranker
        model = {"noise": 0.0, "concepts": False, **card["model"]}
        card = card | {"model": model}
    if isinstance(card.get("partners"), list):  # version 3 only added to version 2
        card = card | {"partners": list(map(_migrated, card["partners"]))}
    if "word_limit" in card:
        return card
    return _with_untimed_frames(_with_prompt_and_word_limit(_with_feature_specs(card)))


def _with_untimed_frames(card: dict[str, Any]) -> dict[str, Any]:
    """Migrate to version 4, which tells a model its frames' times. An earlier adapter keeps its prompt."""
    return card | {"untimed_frames": bool(card["model"].get("adapter_rank"))}


def _with_feature_specs(card: dict[str, Any]) -> dict[str, Any]:
    """Migrate to version 4, in which imported features are not null, and `tower_offset` is gone."""
    if isinstance(features := card.get("features"), list):
        features = [one or {"imported": str(number)} for number, one in enumerate(features)]
    return {name: value for name, value in card.items() if name != "tower_offset"} | {"features": features}


def _with_prompt_and_word_limit(card: dict[str, Any]) -> dict[str, Any]:
    """Migrate to version 4, which records the default prompt and the model's own word limit."""
    model, generate = card["model"], card.get("generate")
    max_words = generate.get("max_words") if isinstance(generate, dict) else None
    limit, is_pretrained = max_words or SENTENCE_WORDS, model.get("decoder") == PRETRAINED
    is_untuned = is_pretrained and not model.get("adapter_rank")
    if is_untuned:
        limit = PARAGRAPH_WORDS if model.get("prompt") else SHORT_WORDS
    # An untuned model's 16 was the default, whatever its prompt. A trained one's number becomes its own
    # limit, which further training may raise.
    if max_words and (not is_untuned or max_words == SHORT_WORDS):
        generate = card["generate"] | {"max_words": None}
    if is_pretrained:
        model = model | {"prompt": model.get("prompt") or VERSION_3_PROMPT}
    return card | {"model": model, "generate": generate, "word_limit": limit}
