"""Reading a collection's videos in decoder processes: their durations, and long ones in cached windows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lstm_ls.data.inventory import Probed
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.cache import Cache
from lstm_ls.video.clips import ask_of_clips
from lstm_ls.video.requests import Span
from lstm_ls.video.scenes import duration_of, windows


@dataclass(frozen=True)
class VideoFolder:
    path: Path
    duration_cache: Cache
    workers: int
    timeout: float  # for each request
    on_failure: Callable[[Span, Failure], None]

    def span(self, item: Probed) -> Span:
        return Span(self.path / item.video, item.start, item.end)

    def ask(self, action: str, spans: Sequence[Span], *arguments: object) -> Iterator[Any]:
        """Yield what a decoder's action returns for each span, or a `Failure`."""
        answers = ask_of_clips(action, spans, *arguments, workers=self.workers, timeout=self.timeout)
        return self.reporting(spans, answers)

    def reporting(self, spans: Sequence[Span], answers: Iterable[Any]) -> Iterator[Any]:
        """Yield the answers for these spans, and pass each `Failure` to `on_failure`."""
        for span, answer in zip(spans, answers, strict=True):
            if isinstance(answer, Failure):
                self.on_failure(span, answer)
            yield answer

    def durations(self, items: Sequence[Probed]) -> dict[str, Any]:
        """Return, by key, each item's seconds or a `Failure`."""
        spans = {item.key: self.span(item) for item in items if item.key}
        return self.duration_cache.get_or_compute(
            spans, lambda new: map(duration_of, self.ask("probe", [spans[key] for key in new]))
        )

    def read_windows(
        self,
        items: Sequence[Probed],
        seconds: float,
        read: Callable[[Sequence[Span]], Iterable[Any]],
        cache: Cache,
        label: str,
    ) -> dict[str, Any]:
        """Return, by key, the lists that `read` yields for an item's windows, joined, or a `Failure`."""
        durations, joined = self.durations(items), dict[str, Any]()
        spans = {
            f"{item.key} {start}": Span(self.span(item).path, start, end)
            for item in items
            if item.key and not isinstance(duration := durations[item.key], Failure)
            for start, end in windows(item.start or 0, (item.start or 0) + duration, seconds)
        }
        found = cache.get_or_compute(
            spans, lambda new: progress_bar(label, len(new), "window", iterable=read([spans[n] for n in new]))
        )
        for name in spans:
            if not isinstance(before := joined.setdefault(key := name.partition(" ")[0], []), Failure):
                joined[key] = found[name] if isinstance(found[name], Failure) else before + found[name]
        return joined
