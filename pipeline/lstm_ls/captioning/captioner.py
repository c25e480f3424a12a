"""The one way from clips to captions. The command, the jobs, validation and the review page all use it."""

import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Self

import torch

from lstm_ls.captioning.backends.interface import (
    Backend,
    Candidate,
    Candidates,
    ServerAccess,
    TrainableBackend,
)
from lstm_ls.captioning.backends.loading import device_for, frame_requests, load_backend, with_log_prob
from lstm_ls.captioning.choices import choose_model
from lstm_ls.captioning.default_model import chosen_model
from lstm_ls.captioning.folder import ModelPackage, require_backbones, retrieval_member
from lstm_ls.captioning.motion.camera_claims import with_camera
from lstm_ls.captioning.motion.probe import MotionProbe, read_probe
from lstm_ls.captioning.motion.revision import revised
from lstm_ls.captioning.reranking.reranker import Reranker, reranker_of
from lstm_ls.captioning.segments import (
    SHORTEST_PART,
    Result,
    Segment,
    StrPath,
    equal_parts,
    scenes_of_file,
    whole_files,
)
from lstm_ls.config.load import load_config
from lstm_ls.config.project import Config
from lstm_ls.config.settings import Generate
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.camera import measure_movement
from lstm_ls.features.clips import Clip, FrameRequest
from lstm_ls.features.spec import MOTION_SPEC, backbones_among, text_backbone
from lstm_ls.features.text_encoder import TextEncoder
from lstm_ls.features.video_reader import VideoReader
from lstm_ls.features.weights import download_cache
from lstm_ls.runtime.devices import choose_device
from lstm_ls.runtime.errors import Failure, UserError, visible
from lstm_ls.video.requests import Span

# Clips from video files wait for their backbones, so a larger batch would hold back its captions for minutes.
FILE_BATCH_SIZE = 16
NO_CAPTION = "the model gives no caption for it"


class Captioner:
    """A captioning model, with its reranker and its backbones. Make one with `Captioner.load`."""

    def __init__(
        self,
        backends: Sequence[Backend],
        settings: Generate,
        reranker: Reranker | None = None,
        text_encoder: TextEncoder | None = None,
        reader: VideoReader | None = None,
        probe: MotionProbe | None = None,
    ) -> None:
        """Combine loaded parts. Only a reranker uses more than one backend; video files need a `reader`."""
        self.backends, self.settings, self.reader = backends, settings, reader
        self._reranker, self._text_encoder, self._probe = reranker, text_encoder, probe

    @classmethod
    def load(
        cls,
        folder: StrPath | None = None,
        *,
        server: str | None = None,
        style: str | None = None,
        prompt: str | None = None,
        effort: str | None = None,
        precision: str | None = None,
        frames: int | None = None,
        frame_size: int | None = None,
        requests: int | None = None,
        device: str = "auto",
        decode_timeout: float | None = None,
        allow_import: str | Iterable[str] = (),
    ) -> Self:
        """Open a model: a folder of ours, a transformers folder, a hub id or, with none, the default model.

        With `server`, the URL of an OpenAI-compatible endpoint, the first argument names one of its models,
        and `requests` are in flight at once. A transformers model or a server's sees so many `frames`, of at
        most `frame_size` pixels a side. A model that is not trained takes a `style`, "short" or "detailed",
        or a `prompt`. With the `effort` "careful", a reranker chooses among candidates; "quick" is one pass.
        The default is careful, or a model folder's own. The default model's `precision` is "int8" or
        "float32".
        `device` is "auto", "cpu" or "cuda". A clip that takes over `decode_timeout` seconds to decode counts
        as unreadable. `allow_import` names the decoder and the backbones from outside lstm-ls that a folder
        may import, as "my_module:Mine".
        """
        settings: dict[str, object] = {} if decode_timeout is None else {"decode_timeout": decode_timeout}
        config = load_config(settings | ({} if requests is None else {"requests": {"in_flight": requests}}))
        allowed = [allow_import] if isinstance(allow_import, str) else list(allow_import)
        choice = choose_model(None if folder is None else os.fspath(folder), server, style, prompt, effort)
        choose_device(device)  # for its error, before any download
        package = chosen_model(choice, precision, device, frames=frames, frame_size=frame_size).in_use()
        access = ServerAccess(
            [choice.server] if choice.server else [], config.requests, download_cache().parent
        )
        for card in package.cards:
            for edited in set(require_backbones(card, package.folder, allowed)) - set(card.features):
                warnings.warn(
                    f"The source of {edited.family} has changed since {folder} was trained.", stacklevel=2
                )
        captioner = cls.from_package(
            package, device_for(package.cards, device), config.decode_timeout, allowed, access=access
        )
        # These load lazily. Loading them here reports a missing weight file before any video is decoded.
        _ = captioner._text_encoder and captioner._text_encoder.loaded
        _ = captioner.reader and captioner.reader.extractors
        return captioner

    @classmethod
    def from_package(
        cls,
        package: ModelPackage,
        device: torch.device,
        decode_timeout: float,
        allow_import: Collection[str] = (),
        cache_dir: Path | None = None,
        access: ServerAccess | None = None,
    ) -> Self:
        """Load a model's backends and its reranker. With a `cache_dir`, text embeddings are kept there."""
        package = package.in_use()
        backends = [load_backend(member, device, allow_import, access) for member in package.members]
        cards = [backend.card for backend in backends]
        reranker, text_encoder = reranker_of(package), None
        judge = package.judge or text_backbone(cards[retrieval_member(cards)].features)
        specs = [one for card in cards for one in backbones_among(card.features)]
        if judge and reranker and reranker.final_weights:
            text_encoder = TextEncoder(judge, device, package.folder, cache_dir)
            specs.append(judge)
        probe = read_probe(package.probe, judge) if package.probe else None
        if probe and not probe.terms:  # no word of the training captions depends on motion
            probe = None
        if probe or cards[0].model.states_camera:
            specs += [MOTION_SPEC, *([probe.appearance] if probe and probe.appearance else [])]
        backbones = {one.identity: one for one in specs}
        reader = VideoReader(
            list(backbones.values()),
            frame_requests(cards),
            package.folder,
            device,
            decode_timeout,
            allow_import,
        )
        return cls(backends, package.generate, reranker, text_encoder, reader, probe)

    @classmethod
    def from_config(cls, package: ModelPackage, config: Config) -> Self:
        """Load a model as a project's settings say: on its device, and with its cache and servers."""
        device, access = device_for(package.cards, config.device), ServerAccess.of(config)
        return cls.from_package(
            package, device, config.decode_timeout, config.allow_import, config.cache_dir, access
        )

    @property
    def frame_requests(self) -> list[FrameRequest]:
        """The frames that a clip must bring for its backends."""
        return frame_requests(backend.card for backend in self.backends)

    @property
    def read_ahead(self) -> int:
        """How many clips to decode in advance: a batch for a server, which would otherwise stand idle."""
        return self.backends[0].batch_size if self.backends[0].card.model.server else 0

    def caption(self, video: StrPath) -> str:
        """Return one file's best caption. Raises `UserError` if it cannot be read."""
        (result,) = self._results([[Segment(Result(os.fspath(video)), Span(Path(video)))]])
        if result.caption is None:
            raise UserError(visible(f"{result.path}: {result.error}."))
        if result.warning:
            warnings.warn(f"{result.path}: {result.warning}.", stacklevel=2)
        return result.caption

    def describe(
        self, videos: StrPath | Iterable[StrPath], *, every: float | None = None, scenes: bool = False
    ) -> Iterator[Result]:
        """Yield a result for each file, folders searched recursively; with `every`, for each so many seconds.

        With `scenes`, for each scene. A file that cannot be read gives a result with an `error`, and the
        others go on.
        """
        if scenes and every is not None:
            raise UserError("Give `every` or `scenes`, and not both.")
        if every is not None and not every >= SHORTEST_PART:
            raise UserError(f"`every` must be at least {SHORTEST_PART} seconds, not {every}.")
        assert self.reader
        decoding = self.reader.workers, self.reader.decode_timeout
        files = list(whole_files([videos] if isinstance(videos, str | os.PathLike) else videos))
        if scenes:
            return self._results(scenes_of_file(file, *decoding) for file in files)
        return self._results([files if every is None else list(equal_parts(files, every, *decoding))])

    def candidates(
        self, clips: Iterable[Clip | Failure], batch_size: int | None = None
    ) -> Iterator[Candidates]:
        """Yield each clip's captions, best first. Where there are none, their `error` says why.

        Equal clips are captioned once, within a batch and the batch before it. No batch is larger than
        `batch_size`, or than any backend's own, unless the backend's `first_batch_size` is.
        """
        sizes = [backend.batch_size for backend in self.backends] + ([batch_size] if batch_size else [])
        if self._reranker and self._reranker.settings.samples:
            sizes.append(1)  # it samples one clip at a time, so a batch would only hold its captions back
        known: dict[str, Candidates] = {}
        for batch in _growing_batches(clips, self.backends[0].first_batch_size, min(sizes)):
            distinct = {clip.digest: clip for clip in batch if isinstance(clip, Clip)}
            known = {key: known[key] for key in distinct if key in known}
            if new := {key: clip for key, clip in distinct.items() if key not in known}:
                known |= zip(new, self._generate(list(new.values())), strict=True)
            for clip in batch:
                if isinstance(clip, Failure):
                    yield Candidates(error=clip.reason)
                else:
                    found = known[clip.digest]
                    warning = "; ".join(filter(None, [clip.warning, found.warning])) or None
                    yield Candidates(found, found.error, warning, found.ranking, found.consensus)

    def certainty(self, clip: Clip, found: Candidates) -> float:
        """Return how sure a clip's caption is: its candidates' consensus, or its log probability per word."""
        if found.consensus is not None:
            return found.consensus
        backend, (caption, log_prob) = self.backends[0], found[0]
        if isinstance(backend, TrainableBackend) and self.settings.length_penalty:
            with torch.no_grad():
                log_prob = backend.log_prob([clip], [caption])[0].item()
        return log_prob / (len(tokenize(caption)) + 1)

    def _generate(self, clips: Sequence[Clip]) -> list[Candidates]:
        settings = self.settings
        if self._reranker:
            ensemble = list(map(with_log_prob, self.backends))
            found = self._formatted(self._reranker.rerank(ensemble, clips, settings, self._text_encoder))
        else:
            search = settings.beam_size, settings.max_words, settings.length_penalty
            found = self._formatted(self.backends[0].generate(clips, *search))
        return list(map(self._with_motion, found, clips))

    def _with_motion(self, found: Candidates, clip: Clip) -> Candidates:
        model = self.backends[0].card.model
        if found and self._probe:
            return revised(found, clip, with_log_prob(self.backends[0]), self._probe)
        if found and model.states_camera:
            camera = measure_movement(clip.features_of(MOTION_SPEC)).camera
            found[:] = [Candidate(with_camera(text, camera, model), score) for text, score in found]
        return found

    def _formatted(self, found: Iterable[list[Candidate]]) -> list[Candidates]:
        format_caption, formatted = self.backends[0].format_caption, []
        for some in (one if isinstance(one, Candidates) else Candidates(one) for one in found):
            captions = (Candidate(format_caption(text), score) for text, score in some)
            error, ranking = (
                None if some else some.error or NO_CAPTION,
                list(map(format_caption, some.ranking)),
            )
            formatted.append(Candidates(captions, error, some.warning, ranking, some.consensus))
        return formatted

    def _results(self, groups: Iterable[Sequence[Segment]]) -> Iterator[Result]:
        """Caption segments. They come in groups, so that a file's scenes need not wait for the next's."""
        first, second = tee(pair for segments in groups for pair in self._read(segments))
        found = self.candidates((clip for _, clip in first), FILE_BATCH_SIZE)
        for candidates, (result, _) in zip(found, second, strict=True):
            yield replace(
                result,
                caption=candidates[0].caption if candidates else None,
                candidates=tuple(candidates),
                warning=candidates.warning,
                error=candidates.error,
            )

    def _read(self, segments: Sequence[Segment]) -> Iterator[tuple[Result, Clip | Failure]]:
        assert self.reader
        spans = [span for result, span in segments if not result.error]
        with closing(self.reader.read(spans, self.read_ahead)) as clips:
            for result, _ in segments:
                yield result, Failure(result.error) if result.error else next(clips)


def _growing_batches(
    clips: Iterable[Clip | Failure], first: int, most: int
) -> Iterator[list[Clip | Failure]]:
    """Yield batches that grow from `first` clips to `most`, so that the first caption comes soon."""
    size, batch = first, []
    try:
        for clip in clips:
            batch.append(clip)
            if len(batch) == size:
                yield batch
                size, batch = max(first, min(4 * size, most)), []
    except Exception:
        yield batch  # the clips that were read before a backbone failed
        raise
    yield batch
