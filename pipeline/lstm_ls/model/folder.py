"""A model folder's description, model.json. Reading it needs no torch."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import NonNegativeInt, PositiveInt, ValidationError

from lstm_ls.config.outside import code_key, require_allowed
from lstm_ls.config.settings import PRETRAINED, Generate, Model, Pool, Section, added
from lstm_ls.features.description import Description, tower_place
from lstm_ls.model.word_limit import PARAGRAPH_WORDS, SENTENCE_WORDS, SHORT_WORDS, word_limit
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest
from lstm_ls.storage.documents import read_document, write_document

CARD = "model.json"
WEIGHTS = "weights.safetensors"
RANKER = "ranker.safetensors"
NO_FILES = {"weights_sha256": "", "capitalise": False, "casing": {}, "words": ()}
# What a pretrained model was asked where its card, of version 3, names no prompt. It must never change.
VERSION_3_PROMPT = "Write a very short caption for this video: who is doing what?"


@dataclass(frozen=True)
class Features:
    """What is concatenated in a pooled video."""

    sources: tuple[Description | None, ...]  # None stands for imported features
    sizes: Sequence[int]
    pool: Pool

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def flow_size(self) -> int:
        return self.sizes[-1] if any(one and one.flow for one in self.sources) else 0

    @property
    def tower_offset(self) -> int | None:
        return None if (place := tower_place(self.sources)) is None else sum(self.sizes[:place])


class Card(Section):
    """A setting that is added later, here or in a section, needs a migration in `_migrated`."""

    model: Model
    features: tuple[Description | None, ...]  # None stands for imported features
    feature_size: PositiveInt
    flow_size: NonNegativeInt  # how many of those, at the end, are of optical flow
    tower_offset: NonNegativeInt | None  # where those of the backbone with a text tower start
    pool: Pool
    generate: Generate | None  # None until the model is published
    word_limit: PositiveInt  # where `generate` sets no max_words
    weights_sha256: str
    ranker_sha256: str | None  # None until the model is published, and without a ranker
    capitalise: bool  # a caption's first word
    casing: dict[str, str]
    words: tuple[str, ...]
    partners: tuple["Card", ...] = added(())  # the ranker's other models
    weights_file: str = added(WEIGHTS, pattern=r"^[\w-]+\.safetensors$")  # a partner has its own

    @classmethod
    def of(cls, model: Model, features: Features, saved: Mapping[str, Any]) -> Self:
        """Of a model that is not yet published. `saved` is what its `save` returned."""
        return cls(
            model=model,
            features=features.sources,
            feature_size=features.size,
            flow_size=features.flow_size,
            tower_offset=features.tower_offset,
            pool=features.pool,
            generate=None,
            ranker_sha256=None,
            **saved,
        )

    @classmethod
    def untrained(cls, model: Model, features: Features) -> Self:
        """Of a pretrained model as it comes. It has no files: its backbone's weights are its own."""
        return cls.of(model, features, NO_FILES | {"word_limit": word_limit(model)})

    @property
    def tower(self) -> Description | None:
        return None if (place := tower_place(self.features)) is None else self.features[place]

    def members(self, folder: Path | None) -> list["Member"]:
        return [Member(folder, one) for one in (self, *self.partners)]


class Member(NamedTuple):
    """One of a ranker's models. The pretrained one that captions by default has no folder."""

    folder: Path | None
    card: Card


def guide_of(members: Sequence[Member]) -> int:
    """The one by whose features the ranker finds similar clips and reads texts."""
    return next((place for place, one in enumerate(members) if one.card.tower), 0)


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
    """A card of any version as one of the present version. A damaged one is left for validation to report."""
    if not isinstance(card, dict) or not isinstance(card.get("model"), dict):
        return card
    if "ranker_sha256" not in card:  # version 1 had no concept scores, noise or ranker
        model = {"noise": 0.0, "concepts": False, **card["model"]}
        card = {"tower_offset": None, "ranker_sha256": None, **card, "model": model}
    if isinstance(card.get("partners"), list):  # version 3 only added to version 2
        card = card | {"partners": list(map(_migrated, card["partners"]))}
    return card if "word_limit" in card else _with_prompt_and_word_limit(card)


def _with_prompt_and_word_limit(card: dict[str, Any]) -> dict[str, Any]:
    """Before version 4, the default prompt was left out, and `generate.max_words` was always a number."""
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


def checked(path: Path, sha256: str) -> Path:
    if not path.is_file() or file_digest(path) != sha256:
        raise UserError(f"{path} is missing, damaged or another model's. Copy the whole model folder again.")
    return path


def require_named(card: Card, folder: Path | None, allow_import: Collection[str]) -> None:
    """These are the only fields that can name code."""
    cards = card, *card.partners
    names = [one.model.decoder for one in cards]
    names += [source.family for one in cards for source in one.features if source]
    require_allowed(names, allow_import, f"The model in {folder}")


def require_backbones(
    card: Card, folder: Path | None, allow_import: Collection[str] = ()
) -> list[Description]:
    """As they are here and now: one from outside is described with its present source."""
    require_named(card, folder, allow_import)
    if None in card.features:
        raise UserError(
            f"The model in {folder} was trained on imported features, so it cannot read videos. "
            "Train one whose `features` name backbones only."
        )
    return [one.model_copy(update=code_key(one.family)) for one in card.features if one]
