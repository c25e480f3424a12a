"""Flatten JSON records that hold objects, such as events or a conversation."""

from typing import Any

from lstm_ls.config.datasets import Columns
from lstm_ls.data.columns import SPAN, UNNAMED, candidates, is_about_time, key
from lstm_ls.data.entries import quoted
from lstm_ls.data.formats.caption_ids import are_numbered, holds_captions
from lstm_ls.data.formats.cells import as_list
from lstm_ls.data.formats.document import Document, JsonObject
from lstm_ls.data.formats.timing import unit_in

Fields = list[tuple[str, Any]]

_ANSWERING = ("gpt", "assistant", "model")


def unnested(fields: Fields, where: str, document: Document) -> list[Fields]:
    """Return a flat record for each event, with the fields of its video.

    Raises ValueError if several fields could hold the captions.
    """
    columns = document.options.columns
    fields = [(name, _without_ids(name, found, columns)) for name, found in fields]
    inner = {name: rows for name, found in fields if (rows := _inner(found, where, document))}
    if not inner:
        return [fields]
    plain = [(name, found) for name, found in fields if name not in inner]
    texts = {}
    for name, rows in inner.items():
        is_named = bool(candidates([name], "caption", columns))
        found = [_role(row, "caption", UNNAMED if is_named else columns)[:1] for row in rows]
        if any(found) and is_named and not any(map(_is_timed, rows)):
            plain.append((name, [text for one in found for _, own in one for text in as_list(own)]))
        elif any(found):
            texts[name] = [
                [field for field in row if field not in one] + _as_caption(one, columns)
                for row, one in zip(rows, found, strict=True)
            ]
    own = [name for name, found in _role(plain, "caption", columns) if found != []]
    if own:
        # Beside the record's own caption, such as a model's candidates, only events are rivals.
        texts = {
            name: rows for name, rows in texts.items() if any(map(_is_timed, rows)) and not columns.caption
        }
    if texts and len(rivals := [*own[:1], *texts]) > 1:
        raise ValueError(
            f"the captions could be in {' or '.join(map(quoted, rivals))}. Set `columns.caption`."
        )
    for name in [name for name in inner if name not in texts and name not in dict(plain)]:
        plain += _lifted(name, inner[name], plain, columns)
    return [_joined(plain, row, columns) for rows in texts.values() for row in rows] or [plain]


def _without_ids(name: str, found: Any, columns: Columns) -> Any:
    """Turn {"0": "one", "1": "two"} under a caption's header into the list of its values."""
    if isinstance(found, JsonObject) and candidates([name], "caption", columns):
        return [one for _, one in found.pairs] if holds_captions(found) and are_numbered(found) else found
    return found


def _inner(found: Any, where: str, document: Document) -> list[Fields]:
    """Return the flat records within a field's value. A conversation gives its first answer."""
    objects = [item for item in as_list(found) if isinstance(item, JsonObject)]
    if not objects:
        return []
    roles = [str(turn.get("role") or turn.get("from") or turn.get("speaker")).lower() for turn in objects]
    answers = [turn for turn, role in zip(objects, roles, strict=True) if role in _ANSWERING]
    # A lone object with the role `user` is a record's author, and no conversation.
    is_question = isinstance(found, list) and set(roles) <= {"system", "user"}
    if not answers and not is_question:
        items = (item.pairs if isinstance(item, JsonObject) else [("text", item)] for item in as_list(found))
        return [row for fields in items for row in unnested(fields, where, document)]
    if len(answers) > 1:
        document.findings.tally("Conversations of which only the first answer is read", where)

    def parts(turn: JsonObject) -> list[Any]:
        return as_list(
            next((turn[name] for name in ("content", "value", "text", "parts") if name in turn), [])
        )

    said = (
        part.get("text") if isinstance(part, dict) else part for turn in answers[:1] for part in parts(turn)
    )
    caption = " ".join(text for text in said if isinstance(text, str))
    shown = [_video_of(part) for turn in objects for part in parts(turn) if isinstance(part, dict)]
    return [[("caption", caption), *(("video", video) for video in shown if video)]]


def _video_of(part: dict[str, Any]) -> Any:
    if part.get("type") not in ("video", "video_url"):
        return None
    found = next((part[name] for name in ("video", "path", "url", "video_url") if part.get(name)), None)
    return found.get("url") if isinstance(found, dict) else found


def _lifted(name: str, rows: list[Fields], outer: Fields, columns: Columns) -> Fields:
    """Return an object's fields as `name.field`. A list of objects gives only its times, as lists."""
    fields = rows[0]
    if len(rows) > 1:
        fields = [(own, [dict(row).get(own) for row in rows]) for own, _ in fields if is_about_time(own)]
    elif (clip := _role(fields, "clip", UNNAMED)) and candidates([name], "clip", columns):
        return [(name, clip[0][1])]
    # Where the object's name gives the unit, its fields keep that name.
    is_span = SPAN.search(key(name)) and not unit_in(name) and not _role(outer, "start", columns)
    clip = [] if _role(outer, "clip", columns) else _role(fields, "clip", columns)[:1]
    lifted = [(own if is_span and is_about_time(own) else f"{name}.{own}", one) for own, one in fields[:20]]
    return clip + lifted or [(name, None)]


def _joined(outer: Fields, inner: Fields, columns: Columns) -> Fields:
    """Merge an event's fields with its video's. The video names the clip; the event gives the times."""
    if [name for name, _ in _role(outer, "clip", columns) if key(name) != "id" or "video" not in dict(inner)]:
        inner = [field for field in inner if field not in _role(inner, "clip", columns)]
    is_timed, names = _is_timed(inner), {key(name) for name, _ in inner}
    kept = (field for field in outer if key(field[0]) not in names and not (is_timed and _is_timed([field])))
    return [*kept, *inner]


def _as_caption(found: Fields, columns: Columns) -> Fields:
    return [(columns.caption or "caption", text) for _, text in found]


def _role(fields: Fields, role: str, columns: Columns) -> Fields:
    return [fields[at] for at in candidates([name for name, _ in fields], role, columns)]


def _is_timed(fields: Fields) -> bool:
    return any(is_about_time(name) for name, _ in fields)
