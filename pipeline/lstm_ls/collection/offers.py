"""A reviewer's candidates: a model's sentences for a scene, and for another part of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lstm_ls.collection.memo import recall, remembered
from lstm_ls.collection.table import Scene
from lstm_ls.collection.variety import varied
from lstm_ls.config.settings import Config
from lstm_ls.features.description import Description
from lstm_ls.features.pooling import mean_pool
from lstm_ls.features.store import read_keys
from lstm_ls.model.folder import read_card, require_backbones
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import digest
from lstm_ls.video.requests import Failure, Sampling
from lstm_ls.video.workers import Decoder

if TYPE_CHECKING:
    from lstm_ls.features.extraction import Extractor
    from lstm_ls.model.interface import CaptionModel

VERSION = 1  # of the stored candidates


class Offers:
    """They are kept in cache_dir. The model loads when one is first lacking."""

    def __init__(
        self, model: Path, videos: Path, config: Config, store_name: Callable[[Description, str], str]
    ) -> None:
        self.folder, self.videos, self.config, self.store_name = model, videos, config, store_name
        self.card = read_card(model)
        self.backbones = require_backbones(self.card, model, config.allow_import)
        self.store = config.cache_dir / "offers" / digest([self.card.model_dump(mode="json"), VERSION])
        self._decoder = Decoder(config.decode_timeout)

    def stored(self, scenes: Sequence[Scene]) -> dict[str, list[str]]:
        return recall(self.store, [str(scene.key) for scene in scenes])

    def of(self, scenes: Sequence[Scene]) -> dict[str, list[str] | Failure]:
        """By key: alternatives to the scene's own caption."""
        by_key = {str(scene.key): scene for scene in scenes}

        def make(keys: list[str]) -> Iterator[list[str] | Failure]:
            with progress_bar("candidates", len(keys), "scene") as progress:
                for key in keys:
                    yield self._alternatives(by_key[key])
                    progress.update()

        return remembered(self.store, by_key, make)

    def _alternatives(self, scene: Scene) -> list[str] | Failure:
        model, _ = self._loaded
        views, side = [], None
        for number, backbone in enumerate(self.backbones):
            sampling = Sampling(3 * backbone.sampling.count, backbone.sampling.length)
            if isinstance(frames := self._decoded(scene, sampling, backbone), Failure):
                return frames
            thirds = [part if len(part) else frames for part in np.array_split(frames, 3)]
            if side is None:  # the end that is least like the middle
                side = max((0, 2), key=lambda n: np.abs(thirds[n][0].astype(np.int16) - thirds[1][0]).mean())
            if isinstance(whole := self._features(scene, number), Failure):
                return whole
            both = whole, self._loaded[1][number](thirds[side])
            views.append([mean_pool(rows, self.card.pool, self.card.model.reads_frames) for rows in both])
        assert self.card.generate
        pools = model.variety(model.tensor(np.concatenate(views, axis=-1)), self.card.generate.max_words)
        return varied(
            scene.caption or "", [[(model.for_people(text), p) for text, p in pool] for pool in pools]
        )

    def _features(self, scene: Scene, number: int) -> np.ndarray | Failure:
        backbone = self.backbones[number]
        name = self.store_name(backbone, self._loaded[1][number].device.type)
        for entry in read_keys(self.config.feature_stores / name, {str(scene.key)}):
            return entry.rows
        frames = self._decoded(scene, backbone.sampling, backbone)
        return frames if isinstance(frames, Failure) else self._loaded[1][number](frames)

    def _decoded(self, scene: Scene, sampling: Sampling, backbone: Description) -> Any:
        if isinstance(span := scene.span(self.videos), Failure):
            return span
        found = self._decoder.ask("decode", span, sampling, backbone.geometry)
        return found if isinstance(found, Failure) else found.pixels

    @cached_property
    def _loaded(self) -> tuple["CaptionModel", list["Extractor"]]:
        from lstm_ls.features.extraction import Extractor, described_weights
        from lstm_ls.model.families import load_model
        from lstm_ls.runtime.devices import choose_device

        device, allowed = choose_device(self.config.device), self.config.allow_import
        return load_model(self.folder, self.card, device, allowed), [
            Extractor(one, described_weights(one, self.folder), device, allowed) for one in self.backbones
        ]
