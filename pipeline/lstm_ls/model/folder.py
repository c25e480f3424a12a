"""A model folder's description, model.json. Reading it needs no torch."""

from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt, PositiveInt, ValidationError

from lstm_ls.config.settings import Generate, Model, Pool, Section
from lstm_ls.features.description import Description, tower_place
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import read_document, write_document

CARD = "model.json"
WEIGHTS = "weights.safetensors"
RANKER = "ranker.safetensors"


class Card(Section):
    """A setting that is added later, here or in a section, needs a migration in `_migrated`."""

    model: Model
    features: tuple[Description | None, ...]  # None stands for imported features
    feature_size: PositiveInt
    flow_size: NonNegativeInt  # how many of those, at the end, are of optical flow
    tower_offset: NonNegativeInt | None  # where those of the backbone with a text tower start
    pool: Pool
    generate: Generate | None  # None until the model is published
    weights_sha256: str
    ranker_sha256: str | None  # likewise, and None without a ranker
    capitalise: bool  # a caption's first word
    casing: dict[str, str]
    words: tuple[str, ...]

    @property
    def tower(self) -> Description | None:
        return None if (place := tower_place(self.features)) is None else self.features[place]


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


def _migrated(card: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no concept scores, noise or ranker."""
    if "ranker_sha256" in card or not isinstance(card.get("model"), dict):
        return card
    model = {"noise": 0.0, "concepts": False, **card["model"]}
    return {"tower_offset": None, "ranker_sha256": None, **card, "model": model}


def require_backbones(card: Card, folder: Path) -> list[Description]:
    if None in card.features:
        raise UserError(
            f"The model in {folder} was trained on imported features, so it cannot read videos. "
            "Train one whose `features` name backbones only."
        )
    return [description for description in card.features if description]
