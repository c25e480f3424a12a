"""JSON in which each of a video's captions stands under an id of its own: {video: {id: caption}}."""

import re
from collections.abc import Sequence
from typing import Any

from lstm_ls.data.columns import UNNAMED, USUAL, candidates, is_about_time
from lstm_ls.data.entries import quoted
from lstm_ls.data.formats.document import Document, JsonObject, Options
from lstm_ls.data.names import stem, without_suffix
from lstm_ls.data.times import RANGE
from lstm_ls.runtime.errors import UserError

AS_LISTS = 'write each video\'s captions as a list: {"video": ["one", "two"]}'
_NUMBERED_CLIP = re.compile(r"(?i)(vid|video|clip|segment|scene|shot)[\W_]?\d+")
_TIME = re.compile(r"\d+[:.][\d:.]+|\d+m?s|_[\d.]+_[\d.]+")  # the last follows the video's name


def holds_captions(found: Any) -> bool:
    """Whether this is an object of captions, or of records with captions, under keys that are no headers."""
    if not isinstance(found, JsonObject) or not found:
        return False
    if any(candidates(list(found), role, UNNAMED) for role in USUAL):
        return False
    if any(map(is_about_time, found)) and not are_numbered(found):
        return False
    if all(isinstance(one, JsonObject) for one in found.values()):
        return all(candidates(list(one), "caption", UNNAMED) for one in found.values())
    return holds_texts(found)


def holds_texts(found: JsonObject) -> bool:
    """Whether an object's values are all text. The JSON reader gives numbers as strings too."""
    are_strings = all(isinstance(one, str | None) for one in found.values())
    return are_strings and any(letter.isalpha() for one in found.values() for letter in one or "")


def are_numbered(found: JsonObject) -> bool:
    """Whether an object's keys differ only in a number, as `0` and `1` do, or `a#0` and `a#1`."""
    return len({re.sub(r"\d+", "0", name) for name in found}) == 1 and any(
        map(str.isdigit, next(iter(found)))
    )


def is_video(name: str, options: Options) -> bool:
    """Whether a key has a video's suffix, or names one of the data set's files."""
    return without_suffix(name) != name or options.has_video(name)


def are_ids_of(video: str, found: JsonObject) -> bool:
    """Whether each key is the video's name and a number, as `rex#0` is under `rex`."""
    numbered = re.compile(rf"({re.escape(video)}|{re.escape(stem(video))})[\W_][a-z]*\d+")
    return all(map(numbered.fullmatch, found))


def without_ids(pairs: Sequence[Any], where: str, document: Document) -> Sequence[Any]:
    """Replace each video's {id: caption} object by a list. Other pairs are returned unchanged.

    Raises UserError where the inner keys may be columns, clips or times.
    """
    objects = [(str(name), found) for name, found in pairs if isinstance(found, JsonObject) and found]
    if document.options.columns.caption or not objects or not all(holds_captions(one) for _, one in objects):
        return pairs
    keys = [name for _, found in objects for name in found]
    # Words that come back for each video, such as `en` and `de`, are the headers of columns.
    are_unique = len(objects) > 1 and len(set(keys)) == len(keys)
    if not are_unique and not all(are_numbered(found) for _, found in objects):
        if document.options.predictions or not all(holds_texts(found) for _, found in objects):
            return pairs  # references are then chosen by their language
        raise UserError(
            f"{where}: each video's captions stand under keys such as "
            f"{', '.join(map(quoted, list(dict.fromkeys(keys))[:5]))}, which could be kinds of captions or "
            f"their ids. To read one kind, set `columns.caption`. To read all, {AS_LISTS}."
        )
    for video, found in objects:
        if holds_texts(found) and not are_ids_of(video, found):
            _refuse_clips_and_times(video, found, where, document.options)
    document.findings.note(
        f"{document.path}: keys such as {quoted(keys[0])} are taken to be the ids of a video's captions."
    )
    return [
        (name, [one for _, one in found.pairs] if isinstance(found, JsonObject) else found)
        for name, found in pairs
    ]


def _refuse_clips_and_times(video: str, found: JsonObject, where: str, options: Options) -> None:
    for name in found:
        place = f"{where}, {quoted(video)}: {quoted(name)} could be the id of a caption, or"
        if RANGE.fullmatch(name) or _TIME.fullmatch(name.removeprefix(stem(video))):
            raise UserError(
                f"{place} its time. For times, write records with `clip`, `start`, `end` and `caption`. "
                f"For ids, {AS_LISTS}."
            )
        if _NUMBERED_CLIP.fullmatch(name) or (is_video(name, options) and not is_video(video, options)):
            raise UserError(f"{place} a clip. For clips, remove the outer keys. For ids, {AS_LISTS}.")
