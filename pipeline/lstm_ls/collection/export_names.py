"""The names of exported files, without their endings."""

import re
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
# In a file's name, Hugging Face's `datasets` takes such a word for a split, and then loads only those files.
SPLIT_WORD = re.compile(
    r"(?<![^-._ 0-9])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?)(?![^-._ 0-9])"
)
# Players load `film.<language>.srt`, and mpv takes only two or three letters for a language. This code is
# one of those that ISO 639-2 leaves for private use.
OWN_LANGUAGE = "qad"


def distinct_stems(videos: Iterable[str], form: str) -> dict[str, str]:
    """Return a different stem for each video."""
    stems = {video: _stem(video, form) for video in videos}
    if form == "jsonl":
        stems = {video: loadable_name(stem) for video, stem in stems.items()}
    for more in ADDITIONS:
        counts = Counter(stem.casefold() for stem in stems.values())
        stems = {one: stem + more(one) * (counts[stem.casefold()] > 1) for one, stem in stems.items()}
    return stems


def possible_stems(video: str, form: str) -> list[str]:
    """Return every stem that earlier releases may have given this video, whatever the others were."""
    stems = [_stem(video, form)]
    for more in ADDITIONS:
        stems += [stem + more(video) for stem in stems]
    return stems


def loadable_name(name: str) -> str:
    """Return a name that `datasets` does not misread: `steam_train` gives `steam_train~`.

    It also takes `::` for a chain of URLs, and a backslash for a slash.
    """
    return re.sub(r":(?=:)|\\", "~", SPLIT_WORD.sub(r"\g<0>~", name))


def _stem(video: str, form: str) -> str:
    """Return a video's stem. Subtitles mirror its folders; clips lie flat, since trainers look no deeper."""
    if form in ("vtt", "srt"):
        return without_suffix(video)
    text = "_".join(printable(without_suffix(video)).replace("/", " ").split())
    return text.encode()[-STEM_BYTES:].decode(errors="ignore").lstrip(".")
