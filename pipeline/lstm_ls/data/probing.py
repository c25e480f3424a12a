"""Probing video files: hashing each, which gives its clips their keys, and decoding a first frame."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from lstm_ls.data.inventory import Item, Probed, clip_key
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import digest, file_digest, file_state
from lstm_ls.video.clips import probe_clips
from lstm_ls.video.requests import Probe, Span, lies_beyond, unreadable

SAVE_SECONDS = 60


def probe_items(
    folder: Path,
    items: Sequence[Item],
    known: Iterable[Probed],
    *,
    workers: int,
    timeout: float,
    on_failure: Callable[[Span, Failure], None],
    save: Callable[[list[Probed]], None],
) -> list[Probed]:
    """Return each item with its key or its problem. One that has a key among `known` is not read again.

    `save` gets the items that are done, every SAVE_SECONDS and at the end, so that a kill loses little.
    """
    found = {one.item: one for one in known if one.key}
    new = [item for item in items if item not in found]
    spans = [Span(folder / item.video, item.start, item.end) for item in new]
    outcomes = probe_clips(spans, workers=workers, timeout=timeout)
    content, saved = cache(_content), time.monotonic()
    with progress_bar("probe", len(new), "clip") as progress:
        for item, span, outcome in zip(new, spans, outcomes, strict=True):
            if isinstance(outcome, Failure):
                on_failure(span, outcome)
            try:
                found[item] = _probed(item, span, outcome, *content(span.path))
            except OSError as error:
                on_failure(span, Failure(unreadable(error), is_transient=True))
                found[item] = Probed(*item, None, unreadable(error))
            progress.update()
            if time.monotonic() - saved >= SAVE_SECONDS:
                save([found[item] for item in items if item in found])
                saved = time.monotonic()
    save(done := [found[item] for item in items])
    return done


def _content(file: Path) -> tuple[str, str]:
    """Return the file's state and SHA-256. The state is taken first, so that an edit meanwhile changes it."""
    return file_state(file), file_digest(file)


def _probed(item: Item, span: Span, outcome: Probe | Failure, state: str, sha256: str) -> Probed:
    """Return the item with its key, or with its problem."""
    content = clip_key(sha256, item.start, item.end)
    found = Probed(*item, content, None, is_beyond=lies_beyond(span, outcome), state=state)
    if isinstance(outcome, Failure):
        return found._replace(key=None, problem=outcome.reason, failed_key=content)
    # A feature store may hold what was decoded without these corrections, under the plain key.
    corrections = [*outcome.corrections, *["late picture"] * (span != Span(span.path) and outcome.first > 0)]
    return found._replace(key=digest([content, corrections], 32), scene_id=content) if corrections else found
