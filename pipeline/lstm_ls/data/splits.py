"""Recognise the names of splits, and draw a split where the captions give none."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Mapping

from lstm_ls.config.datasets import Split

_SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "val", "valid", "validate", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_COUNTED = re.compile(r"(\D*)([0-9]{1,4})")
_GOLDEN = (5**0.5 - 1) / 2
# A split that lacks less than this part of its clips is full, if the next source is too large for it.
_TOLERANCE = 0.05


def split_named(word: str) -> str | None:
    return _SPELLINGS.get(unicodedata.normalize("NFKC", word).strip().rstrip(".").casefold())


def split_in_title(title: str) -> str:
    """Return the one split that a file's or sheet's name mentions, as `msvd_val` does, or ""."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", title)
    found = {split for word in words if (split := split_named(word))}
    return found.pop() if len(found) == 1 else ""


def draw_splits(sizes: Mapping[str, int], shares: Split, required: Collection[str]) -> dict[str, str]:
    """Give each source a split, so that the numbers of clips come close to the shares.

    `sizes` has each source's number of clips. The sources are taken in order of `rank`: first for test, then
    for validation, and the rest for training. New clips only shift those two borders, and validation lies
    between the clips that are trained on and those that are tested. A `required` split gets a source
    however small its share is, as long as one is left for training.
    """
    waiting = sorted(sizes, key=lambda source: (rank(source, shares), source))
    total, splits = sum(sizes.values()), dict.fromkeys(sizes, "train")
    for split, share in (("test", shares.test), ("validation", shares.validation)):
        spared = 2 if split == "test" and shares.validation and len(waiting) > 2 else 1
        queue = {source: sizes[source] for source in waiting}
        taken = _take(queue, share * total, len(waiting) - spared, is_required=split in required)
        splits |= dict.fromkeys(taken, split)
        waiting = [source for source in waiting if splits[source] == "train"]
    return splits


def rank(source: str, shares: Split) -> float:
    """Return a number from 0 to 1 that depends only on the source's name and the settings."""
    # Where names count up, steps of the golden ratio from a hashed origin spread any run of them evenly.
    counted = _COUNTED.fullmatch(source)
    text, steps = (counted[1], int(counted[2])) if counted else (source, 0)
    hashed = hashlib.sha256(f"{shares.seed}:{text}".encode(errors="surrogatepass")).digest()
    position = (int.from_bytes(hashed[:6]) / 2**48 + steps * _GOLDEN) % 1
    # Test takes the lowest positions and validation the highest. Users' splits depend on this order.
    return position if position < shares.test else 1 + shares.test - position


def _take(sizes: Mapping[str, int], wanted: float, most: int, is_required: bool) -> list[str]:
    """Return the first sources, `most` at most, that have about `wanted` clips together."""
    taken, missing = list[str](), wanted
    for source, size in sizes.items():
        if len(taken) >= most:
            return taken
        if size <= missing + 0.5:
            taken.append(source)
            missing -= size
        elif taken and missing <= max(0.5, _TOLERANCE * wanted):
            return taken
    # Every source that is left is too large. The smallest may still bring the split closer to its share.
    passed = sizes.keys() - taken
    smallest = min((source for source in sizes if source in passed), key=sizes.__getitem__, default=None)
    if (
        smallest is not None
        and len(taken) < most
        and (sizes[smallest] < 2 * missing or (is_required and not taken))
    ):
        taken.append(smallest)
    return taken
