"""The names of exported files, without their endings."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from lstm_ls.collection.table import printable
from lstm_ls.data.names import without_suffix
from lstm_ls.storage.digests import digest

STEM_BYTES = 200  # leaves room for the rest, in a file name of 255
# Where videos would share a name, each keeps its suffix or, if that is not enough, also gets a hash.
ADDITIONS: tuple[Callable[[str], str], ...] = (
    lambda video: Path(video).suffix,
    lambda video: f"-{digest(video, 8)}",
)


def distinct_stems(videos: Iterable[str], form: str) -> dict[str, str]:
    """Return a different stem for each video."""
    stems = {video: _stem(video, form) for video in videos}
    for more in ADDITIONS:
        counts = Counter(stem.casefold() for stem in stems.values())
        stems = {one: stem + more(one) * (counts[stem.casefold()] > 1) for one, stem in stems.items()}
    return stems


def possible_stems(video: str, form: str) -> list[str]:
    """Return every stem that `distinct_stems` may give this video, whatever the others are."""
    stems = [_stem(video, form)]
    for more in ADDITIONS:
        stems += [stem + more(video) for stem in stems]
    return stems


def _stem(video: str, form: str) -> str:
    """Return a video's stem. Subtitles mirror its folders; clips lie flat, since trainers look no deeper."""
    if form in ("vtt", "srt"):
        return without_suffix(video)
    text = "_".join(printable(without_suffix(video)).replace("/", " ").split())
    return text.encode()[-STEM_BYTES:].decode(errors="ignore").lstrip(".")
