"""From a shard's videos to stored features, in two halves that may run on different machines.

`decode` leaves sampled frames in a temporary folder, and `extract` runs the backbone over them. Both skip the
clips whose features are stored already, and both resume after a kill.
"""

import logging
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lstm_ls.config.project import Config
from lstm_ls.config.settings import MOTION
from lstm_ls.features import store
from lstm_ls.features.extractors import load_extractor
from lstm_ls.features.scratch import CLAIM, ScratchSpace
from lstm_ls.features.spec import BackboneSpec, store_name, store_names
from lstm_ls.runtime.arithmetic import device_type
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.atomic import remove
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.clips import decode_clips
from lstm_ls.video.requests import Span, timed_out

logger = logging.getLogger(__name__)

LEAST_SEGMENTS = 8  # in the scratch space, so that a small one is used too
DECODED_BYTES = 256 << 20  # in memory at once
PROBLEMS = "problems.json"  # in a folder of frames


class Extracted(NamedTuple):
    """The store that has a shard's features, and by key the clips that failed or have a warning."""

    store: Path
    failures: dict[str, Failure]
    warnings: dict[str, str]


@dataclass(frozen=True)
class Shard:
    spec: BackboneSpec
    spans: Mapping[str, Span]  # by the key that each clip's features are stored under
    config: Config
    threads: int

    def decode(self, frames: Path, scratch: ScratchSpace) -> None:
        """Write the sampled frames to the folder `frames`, as many as fit in the scratch space."""
        partial = _partial_folder(frames, self.spec)
        # The device of the extraction is not known yet. It decodes what its own store lacks.
        done = store.index(partial, *(self.config.feature_stores / name for name in store_names(self.spec)))
        keys = [key for key in self.spans if key not in done]
        failures: dict[str, Failure] = {}
        with (
            closing(self._decoded(keys, failures)) as entries,
            progress_bar("decode", len(keys), "clip") as progress,
        ):
            for batch in store.batches(entries, scratch.limit / LEAST_SEGMENTS):
                if not scratch.claim(partial, sum(entry.rows.nbytes for entry in batch), len(batch)):
                    logger.info(
                        "scratch_gb is used up, so the rest of %s is decoded during feature extraction.",
                        frames.stem,
                    )
                    break
                store.write_segment(partial, batch)
                progress.update(len(batch))
        # Extraction tries the other transient failures again, but does not keep a GPU waiting for a timeout.
        late = [key for key, one in failures.items() if one.reason == timed_out(self.config.decode_timeout)]
        problems = {key: one.reason for key, one in failures.items() if key in late or not one.is_transient}
        write_document(partial / PROBLEMS, "problems", {"problems": problems, "timed_out": late})
        remove(frames)
        partial.replace(frames)

    def extract(self, frames: Path, model: Path | None = None) -> Extracted:
        """Store the missing features, and delete the frames. The folder `model` may hold the weights."""
        device = "cpu" if self.spec.family == MOTION else device_type(self.config.device)
        features = self.config.feature_stores / store_name(self.spec, device)
        decoded = read_document(frames / PROBLEMS, "problems")
        late = decoded["timed_out"]
        failures = {key: Failure(text, is_transient=key in late) for key, text in decoded["problems"].items()}
        stored = store.index(features)
        if keys := [key for key in self.spans if key not in stored and key not in failures]:
            entries = self._frames(frames, keys, failures)
            store.append(features, self._features(entries, len(keys), device, model))
            stored = store.index(features)
        # The folder is temporary, but a workflow that is killed now would leave it behind.
        for path in (*frames.glob("*.zarr"), frames / CLAIM):
            remove(path)
        keys = sorted(self.spans.keys() & stored.keys())
        return Extracted(features, failures, {key: text for key in keys if (text := stored[key].warning)})

    def _decoded(self, keys: list[str], failures: dict[str, Failure]) -> Generator[store.Entry, None, None]:
        """Yield these clips' sampled frames. A clip that fails is added to `failures`."""
        found = decode_clips(
            [self.spans[key] for key in keys],
            self.spec.sampling,
            self.spec.geometry,
            workers=self.threads,
            timeout=self.config.decode_timeout,
            scheduler=self.config.dask_scheduler,
        )
        with closing(found):
            for key, frames in zip(keys, found, strict=True):
                if isinstance(frames, Failure):
                    failures[key] = frames
                else:
                    yield store.Entry(key, frames.pixels, frames.warning)

    def _frames(self, folder: Path, keys: list[str], failures: dict[str, Failure]) -> Iterator[store.Entry]:
        """Yield these clips' frames from `folder`. Those that it lacks, or holds damaged, are decoded now."""
        lacking = dict.fromkeys(keys)
        for entry in store.read_keys(folder, set(keys)):
            del lacking[entry.key]
            yield entry
        keys, count = list(lacking), max(self.threads, DECODED_BYTES // self.spec.clip_bytes)
        for first in range(0, len(keys), count):
            # All at once, so that the decoders and the backbone take turns on the cores.
            yield from list(self._decoded(keys[first : first + count], failures))

    def _features(
        self, frames: Iterator[store.Entry], count: int, device: str, model: Path | None
    ) -> Iterator[store.Entry]:
        keep_freed_memory(store.SEGMENT_BYTES // 2)  # that of activations, but not of segments
        extractor = load_extractor(self.spec, model, device, self.config.allow_import)
        with progress_bar("extract", count, "clip") as progress:
            for entry in frames:
                yield store.Entry(entry.key, extractor(entry.rows), entry.warning)
                progress.update()


def _partial_folder(frames: Path, spec: BackboneSpec) -> Path:
    """Return the hidden folder that becomes `frames`, with what a killed decoding left of this backbone."""
    partial = frames.with_name(f".{frames.name}.{store_name(spec)}")
    for other in set(frames.parent.glob(f".{frames.name}.*")) - {partial}:
        remove(other)
    for draft in partial.glob(".*.part"):
        remove(draft)
    partial.mkdir(exist_ok=True)
    return partial
