"""The candidates that a reviewer chooses from: diverse captions of a scene, and of one of its ends."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lstm_ls.captioning.card import Card
from lstm_ls.captioning.diversity import diverse_alternatives
from lstm_ls.captioning.folder import Member, ModelPackage, require_backbones
from lstm_ls.collection.table import Scene
from lstm_ls.config.datasets import Dataset
from lstm_ls.config.project import Config
from lstm_ls.config.settings import PRETRAINED
from lstm_ls.features.clips import Clip, FrameRequest
from lstm_ls.features.spec import store_name
from lstm_ls.features.store import StoreReader
from lstm_ls.runtime.errors import Failure, LostFeatures, UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.cache import Cache
from lstm_ls.video.clips import lasting_decoder
from lstm_ls.video.requests import Frames, Sampling, Span

if TYPE_CHECKING:
    from lstm_ls.captioning.captioner import Captioner
    from lstm_ls.features.video_reader import VideoReader

VERSION = 1  # of the cached candidates
SERVER_AHEAD = 3  # scenes that the review page asks a server about before they are opened


def model_facts(package: ModelPackage, finetuned: Path | None) -> dict[str, Any]:
    """Return what a table of scenes records of the model that captioned it, for `candidates_model`."""
    return {
        "model": finetuned and str(finetuned),
        "card": None if package.folder else package.card.model_dump(mode="json"),  # an untrained model
    }


def candidates_model(
    facts: Mapping[str, Any], results: Path, dataset: Dataset, config: Config
) -> ModelPackage:
    """Return the model that wrote the captions of the table in `results`, which has these facts.

    A table of the data set's own captions names none, and gets the model that was trained on them.
    """
    if facts.get("card"):
        card = Card.model_validate(facts["card"])
        assert card.generate
        return ModelPackage([Member(card)], card.generate)
    folders = [dataset.model or results / "model"]
    if facts["model"]:  # it is under work/, which may have been deleted
        folders = [Path(facts["model"]), results / "reviewed/model", *filter(None, [dataset.model])]
    if folder := next(filter(Path.is_dir, folders), None):
        return ModelPackage.read(folder)
    if not facts["model"] or dataset.model:
        raise UserError("There is no model to write candidates. Make it with: lstm-ls run")
    from lstm_ls.captioning.default_model import untrained_model

    return untrained_model(config.experiments[PRETRAINED])


class ReviewCandidates:
    """Generates and caches scenes' candidates. The model is loaded only when one is not in the cache."""

    def __init__(self, package: ModelPackage, videos: Path, config: Config) -> None:
        require_backbones(package.cards[0], package.folder, config.allow_import)
        self._package = replace(package, members=package.members[:1], reranker=None)
        self._videos, self._config = videos, config
        self.most_ahead = SERVER_AHEAD if package.cards[0].model.server else None  # each request may cost
        # They are only suggestions, so those that a cluster's GPU wrote serve a page on any machine.
        self._cache = Cache(config.cache_dir, "candidates", package.key, VERSION)

    def stored(self, scenes: Sequence[Scene]) -> dict[str, list[str]]:
        """Return, by key, the alternatives that are cached."""
        return self._cache.get(str(scene.key) for scene in scenes)

    def of(self, scenes: Sequence[Scene]) -> dict[str, list[str] | Failure]:
        """Return, by key, alternatives to each scene's own caption."""
        by_key = {str(scene.key): scene for scene in scenes}

        def compute(keys: list[str]) -> Iterator[list[str] | Failure]:
            for key in progress_bar("candidates", len(keys), "scene", iterable=keys):
                yield self._alternatives(by_key[key])

        return self._cache.get_or_compute(by_key, compute)

    def _alternatives(self, scene: Scene) -> list[str] | Failure:
        reader = self._captioner.reader
        assert reader
        if isinstance(span := scene.span(self._videos), Failure):
            return span
        if isinstance(end := self._end(reader, span), Failure):
            return end
        if isinstance(whole := self._whole(reader, span, str(scene.key)), Failure):
            return whole
        return diverse_alternatives(scene.caption or "", self._captioner.diverse_candidates([whole, end]))

    def _whole(self, reader: "VideoReader", span: Span, key: str) -> Clip | Failure:
        """Return a scene's clip, from the feature store where that suffices."""
        if not reader.frames:
            names = {one.identity: store_name(one, reader.device.type) for one in reader.backbones}
            with suppress(LostFeatures):
                stores = self._config.feature_stores
                return Clip(
                    {one: StoreReader([stores / name], [key]).rows(key) for one, name in names.items()}
                )
        return reader.clip({request: self._decode(span, request) for request in reader.requests})

    def _end(self, reader: "VideoReader", span: Span) -> Clip | Failure:
        """Return the clip of a scene's first or last third, whichever is less like its middle."""
        decoded, side = {}, None
        for request in reader.requests:
            sampling = Sampling(3 * request.sampling.count, request.sampling.length)
            if isinstance(frames := self._decode(span, request._replace(sampling=sampling)), Failure):
                return frames
            every = np.arange(len(frames.pixels))
            thirds = [part if len(part) else every for part in np.array_split(every, 3)]
            if side is None:
                first, middle, last = (frames.pixels[part[0]].astype(np.int16) for part in thirds)
                side = 0 if np.abs(first - middle).mean() >= np.abs(last - middle).mean() else 2
            decoded[request] = Frames(
                frames.pixels[thirds[side]], times=tuple(frames.times[n] for n in thirds[side])
            )
        return reader.clip(decoded)

    def _decode(self, span: Span, request: FrameRequest) -> Frames | Failure:
        found: Frames | Failure = lasting_decoder(self._config.decode_timeout).ask("decode", span, *request)
        return found

    @cached_property
    def _captioner(self) -> "Captioner":
        from lstm_ls.captioning.captioner import Captioner

        return Captioner.from_config(self._package, self._config)
