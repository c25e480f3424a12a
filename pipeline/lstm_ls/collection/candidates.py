"""Candidates for a reviewer, for scenes that were captioned in one pass and so have none in the table."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lstm_ls.captioning.card import Card
from lstm_ls.captioning.diversity import diverse_alternatives
from lstm_ls.captioning.folder import ModelPackage, require_backbones
from lstm_ls.collection.table import Scene
from lstm_ls.config.datasets import Dataset
from lstm_ls.config.project import Config
from lstm_ls.config.settings import PRETRAINED
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.storage.cache import Cache
from lstm_ls.video.clips import lasting_decoder

if TYPE_CHECKING:
    from lstm_ls.captioning.captioner import Captioner

VERSION = 2  # of the cached candidates
LSTM_BEAM, SERVER_ANSWERS = 32, 4
SERVER_AHEAD = 3  # scenes that the review page asks a server about before they are opened


def model_facts(package: ModelPackage, trained: Path | None) -> dict[str, Any]:
    """Return what a table of scenes records of the model that captioned it, for `candidates_model`."""
    return {
        "model": trained and str(trained),
        "card": None if package.folder else package.card.model_dump(mode="json"),  # that of a run
    }


def candidates_model(
    facts: Mapping[str, Any], results: Path, dataset: Dataset, config: Config
) -> ModelPackage:
    """Return the model that wrote the captions of the table in `results`, which has these facts.

    A table of the data set's own captions names none, and gets the model that was trained on them.
    """
    trained = facts["model"] and Path(facts["model"])
    if facts.get("card") and (not trained or trained.is_dir()):
        return ModelPackage.of_card(Card.model_validate(facts["card"]), trained)
    folders = [dataset.model or results / "model"]
    if trained:  # it is under work/, which may have been deleted
        folders = [trained, results / "reviewed/model", *filter(None, [dataset.model])]
    if folder := next(filter(Path.is_dir, folders), None):
        return ModelPackage.read(folder)
    if not trained or dataset.model:
        raise UserError("There is no model yet to suggest captions. Make it with: lstm-ls run")
    from lstm_ls.captioning.default_model import untrained_model

    return untrained_model(config.experiments[PRETRAINED].with_effort("quick"))


def with_many_candidates(package: ModelPackage, config: Config) -> ModelPackage:
    """Return the model, careful. A language model with no reranker gets `pretrained`'s, with no judge."""
    card, rank = package.card, config.experiments[PRETRAINED].rank
    if not (card.rank or card.ranker_sha256):
        if card.model.backend.training == "adapter" and rank.weights and rank.samples:
            evidence = tuple(sorted(rank.weights.keys() - {"text", "partners", "concepts"}))
            card = card.model_copy(update={"rank": rank.model_copy(update={"evidence": evidence})})
        else:
            size = SERVER_ANSWERS if card.model.server else LSTM_BEAM
            card = card.model_copy(
                update={"generate": package.generate.model_copy(update={"beam_size": size})}
            )
    return ModelPackage.of_card(card.with_effort("careful"), package.folder)


class ReviewCandidates:
    """Generates and caches scenes' candidates. The model is loaded only when one is not in the cache."""

    def __init__(self, package: ModelPackage, videos: Path, config: Config) -> None:
        require_backbones(package.cards[0], package.folder, config.allow_import)
        self._package, self._videos, self._config = with_many_candidates(package, config), videos, config
        self.most_ahead = max(1, config.review.ready)
        if package.cards[0].model.server:  # each request may cost
            self.most_ahead = min(self.most_ahead, SERVER_AHEAD)
        # They are only suggestions, so those that another processor wrote serve too.
        self._cache = Cache(config.cache_dir, "candidates", self._package.key, VERSION)

    def stored(self, scenes: Sequence[Scene]) -> dict[str, list[str]]:
        """Return, by key, the alternatives that are cached."""
        return self._cache.get(str(scene.key) for scene in scenes)

    def of(self, scenes: Sequence[Scene]) -> dict[str, list[str] | Failure]:
        """Return, by key, alternatives to each scene's own caption."""
        by_key = {str(scene.key): scene for scene in scenes}

        def compute(keys: list[str]) -> Iterator[list[str] | Failure]:
            return (self._alternatives(by_key[key]) for key in keys)

        return self._cache.get_or_compute(by_key, compute)

    def _alternatives(self, scene: Scene) -> list[str] | Failure:
        reader, decoder = self._captioner.reader, lasting_decoder(self._config.decode_timeout)
        assert reader
        if isinstance(span := scene.span(self._videos), Failure):
            return span
        clip = reader.clip({request: decoder.ask("decode", span, *request) for request in reader.requests})
        if isinstance(clip, Failure):
            return clip
        (found,) = self._captioner.candidates([clip])
        if found.error:
            return Failure(found.error)
        return diverse_alternatives(scene.caption, found.ranking or [one.caption for one in found])

    @cached_property
    def _captioner(self) -> "Captioner":
        from lstm_ls.captioning.captioner import Captioner

        return Captioner.from_config(self._package, self._config)
