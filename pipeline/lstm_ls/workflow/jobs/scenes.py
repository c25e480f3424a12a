"""Reading long videos through, for their cuts and their speech. Each window is read once, and kept."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lstm_ls.collection import speech
from lstm_ls.collection.scene_ids import place_of, times_of
from lstm_ls.config.settings import Scenes, Speech
from lstm_ls.data.inventory import Probed, read_probed, with_reviews
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.requests import Span
from lstm_ls.video.scenes import ALL_BLACK, WINDOW, Times, around, duration_of, scenes_of, windows
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.planning.steps import STAGES


def scenes(job: Job, settings: Scenes, videos: Path, probed: Path, matched: Path | None = None) -> None:
    items = with_reviews(read_probed(videos), [matched] if matched else [])
    durations = durations_of(job, items)
    detector = settings.detector, settings.threshold
    marks: Mapping[str, Any] = defaultdict(lambda: [(0.0, False)])
    if settings.detector:
        cache = Cache(job.config.cache_dir, "cuts", detector, STAGES["scenes"].version)
        marks = _by_windows(
            job, cache, items, durations, WINDOW, lambda some: job.ask("marks", some, *detector)
        )

    def divided(item: Probed) -> Iterator[Probed]:
        if not item.key:
            yield item
        elif isinstance(failure := durations[item.key], Failure) or isinstance(
            failure := marks[item.key], Failure
        ):
            yield item._replace(key=None, problem=failure.reason)
        else:
            content, duration = item.scene_id or item.key, durations[item.key]
            fixed = {times_of(place, duration): place for place in item.reviewed}
            found = around(scenes_of(marks[item.key], duration, settings), list(fixed), settings.shortest)
            for times in found:
                yield _scene(item, fixed.get(times) or place_of(content, times, duration), times, duration)
            if not found:
                yield item._replace(key=None, problem=ALL_BLACK)

    write_document(probed, "probe", {"items": [scene._asdict() for item in items for scene in divided(item)]})


def whisper(job: Job, settings: Speech, converted: Path) -> None:
    folder = speech.prepare(settings, job.config.cache_dir / "whisper")
    speech.Listener(folder, settings.language, 1)  # for its errors
    write_document(converted, "whisper", {"name": folder.name})


def transcribe(job: Job, converted: Path, probed: Path, words: Path) -> None:
    settings, name = job.step.one("whisper").settings["settings"], read_document(converted, "whisper")["name"]

    @functools.cache
    def listener() -> speech.Listener:
        folder = job.config.cache_dir / "whisper"
        model = folder / name if (folder / name).exists() else speech.prepare(settings, folder)
        return speech.Listener(model, settings.language, job.threads)

    def heard(spans: Sequence[Span]) -> Iterator[list[speech.Word] | Failure]:
        wider = [
            Span(one.path, max(0, (one.start or 0) - speech.MARGIN), (one.end or 0) + speech.MARGIN)
            for one in spans
        ]
        sounds = job.ask("sound", wider, speech.RATE, workers=1)
        for span, wide, samples in zip(spans, wider, sounds, strict=True):
            if isinstance(samples, Failure):
                yield samples
            else:
                found = ((round(time + (wide.start or 0), 3), text) for time, text in listener()(samples))
                yield [word for word in found if (span.start or 0) <= word[0] < (span.end or 0)]

    items = read_probed(probed)
    cache = Cache(job.config.cache_dir, "speech", name, settings.language, STAGES["transcribe"].version)
    found = _by_windows(job, cache, items, durations_of(job, items), speech.WINDOW, heard)
    records = [
        {"video": one.video, "start": one.start, "end": one.end}
        | ({"problem": own.reason, "words": []} if isinstance(own, Failure) else {"words": own})
        for one in items
        if (own := found.get(one.key or ""))
    ]
    write_document(words, "words", {"items": records})


def _scene(video: Probed, place: str, times: Times, duration: float) -> Probed:
    """A video that is one scene keeps its key, and so shares its features with other data sets."""
    key = video.key if times == (0, duration) else digest([video.key, *times], 32)
    return video._replace(start=times[0], end=times[1], key=key, scene_id=place, reviewed=())


def duration_cache(job: Job) -> Cache:
    return Cache(job.config.cache_dir, "durations", STAGES["probe"].version)


def durations_of(job: Job, items: Sequence[Probed]) -> dict[str, Any]:
    """By key: seconds, or a `Failure`."""
    spans = {item.key: job.span(item) for item in items if item.key}
    return duration_cache(job).get_or_compute(
        spans, lambda new: map(duration_of, job.ask("probe", [spans[key] for key in new]))
    )


def _by_windows(
    job: Job,
    cache: Cache,
    items: Sequence[Probed],
    durations: Mapping[str, Any],
    length: float,
    read: Callable[[Sequence[Span]], Iterable[Any]],
) -> dict[str, Any]:
    """By key: the lists that `read` gives for its windows, joined, or the first `Failure`."""
    spans = {
        f"{item.key} {start}": Span(job.span(item).path, start, end)
        for item in items
        if item.key and not isinstance(duration := durations[item.key], Failure)
        for start, end in windows(item.start or 0, (item.start or 0) + duration, length)
    }

    def make(new: list[str]) -> Iterator[Any]:
        with progress_bar(job.step.stage, len(new), "window") as progress:
            for found in read([spans[name] for name in new]):
                progress.update()
                yield found

    found, joined = cache.get_or_compute(spans, make), dict[str, Any]()
    for name in spans:
        if not isinstance(before := joined.setdefault(key := name.partition(" ")[0], []), Failure):
            joined[key] = found[name] if isinstance(found[name], Failure) else before + found[name]
    return joined
