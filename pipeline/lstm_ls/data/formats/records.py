"""JSON: a list of records, or an object from clip name to captions."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lstm_ls.data.columns import UNNAMED, USUAL, candidates, is_about_time, is_header, key
from lstm_ls.data.entries import CaptionEntry, quoted
from lstm_ls.data.formats import caption_ids
from lstm_ls.data.formats.cells import Listed, Row, as_list
from lstm_ls.data.formats.dataset_quirks import standard_fields
from lstm_ls.data.formats.document import Document, JsonObject
from lstm_ls.data.formats.nested import Fields, unnested
from lstm_ls.data.formats.table import read_headed
from lstm_ls.data.formats.timing import refuse_other_unit
from lstm_ls.data.names import stem, without_suffix
from lstm_ls.data.splits import split_named
from lstm_ls.runtime.errors import UserError

_ABOUT_THE_FILE = {"info", "version", "licenses", "license", "meta", "metadata", "schema", "externaldata"}
_LABELS = {"id", "name", "key"}  # of anything, and not only of a clip
_EVENTS = re.compile("(event|segment|sub|subtitle|cue|shot|narration|conversation|message)s?$")
_WRAPPER = re.compile("data|result|annot|caption|sentence|item|record|row|clip|video|segment|event|sample")


def recognises(document: Document) -> bool:
    return document.is_json


def read(document: Document) -> Iterator[CaptionEntry]:
    return _value(document.json, str(document.path), document, depth=0)


def numbered(items: list[Any], where: str) -> list[tuple[str, Any]]:
    return [(f"{where}, entry {number}", item) for number, item in enumerate(items, 1)]


def read_records(records: Iterable[tuple[str, Any]], document: Document) -> Iterator[CaptionEntry]:
    """Read (location, object) pairs as a table whose columns are the objects' keys."""
    flat: list[tuple[str, Fields]] = []
    for where, record in records:
        try:
            if not isinstance(record, JsonObject):
                raise ValueError('expected an object such as {"clip": ..., "caption": ...}.')
            for fields in standard_fields(record, document.options):
                flat += [(where, own) for own in unnested(fields, where, document)]
        except ValueError as error:
            document.findings.problem(where, str(error))
        except RecursionError:
            document.findings.problem(where, "the JSON is nested too deeply to be captions.")
    header: dict[str, str] = {}
    for name in dict.fromkeys(name for _, fields in flat for name, _ in fields):
        header.setdefault(key(name), name)
    if len(header) > 1_000:
        document.findings.problem(document.path, "the records have more than 1,000 different keys.")
    if not flat or len(header) > 1_000:
        return
    names, position = list(header.values()), {name: at for at, name in enumerate(header)}
    rows = []
    for where, fields in flat:
        values: dict[int, Any] = {}
        for name, value in fields:
            at = position[key(name)]
            # A repeated key loses nothing.
            is_repeat = at in values and (values[at] != value or candidates([name], "caption", UNNAMED))
            values[at] = [*as_list(values[at]), *as_list(value)] if is_repeat else value
        cells = [values.get(at) for at in range(len(names))]
        rows.append(
            Row(where, [one or "" if isinstance(one, str | None) else Listed(as_list(one)) for one in cells])
        )
    yield from read_headed(Row(flat[0][0], names), rows, document)


def _value(value: Any, where: str, document: Document, depth: int) -> Iterator[CaptionEntry]:
    if isinstance(value, list):
        if value and all(isinstance(item, list) and len(item) == 2 for item in value):
            has_header = is_header(list(map(str, value[0])), document.options.columns)
            yield from _by_name(value[has_header:], where, document)
        else:
            yield from read_records(numbered(value, where), document)
    elif records := _by_column(value, document):
        yield from read_records(numbered(records, where), document)
    elif _is_record(value, document):
        yield from read_records([(where, value)], document)
    elif depth < 2 and (parts := _parts(value, where, document)):
        for name, part in value.pairs:
            if name not in parts:
                document.findings.tally("Ignored keys that hold no captions", f"{where}, {quoted(name)}")
                continue
            entries = list(_value(part, f"{where}, {quoted(name)}", document, depth + 1))
            if document.options.times is None and any(entry.end for entry in entries):
                _check_unit([pair for pair in value.pairs if pair[0] not in parts], where, document)
            yield from (entry._replace(split=entry.split or split_named(name) or "") for entry in entries)
    else:
        yield from _by_name(value.pairs, where, document)


def _check_unit(others: list[tuple[str, Any]], where: str, document: Document) -> None:
    """Report a problem if a key beside the records says that their times are not seconds."""
    inner = (pair for _, one in others if isinstance(one, JsonObject) for pair in one.pairs)
    try:
        refuse_other_unit([*others, *inner], of_file=True)
    except ValueError as error:
        document.findings.problem(where, str(error))


def _by_column(value: JsonObject, document: Document) -> list[JsonObject]:
    """Return the records of a table that is stored column by column, as pandas does, or else none."""
    if len(value) > 100 or not is_header(list(value), document.options.columns):
        return []
    columns = [list(one.values()) if isinstance(one, dict) else one for one in value.values()]
    labels = {tuple(one) for one in value.values() if isinstance(one, dict)}
    if len(labels) > 1 or not all(isinstance(one, list) and len(one) == len(columns[0]) for one in columns):
        return []
    clips = columns[candidates(list(value), "clip", document.options.columns)[0]]
    rows = zip(*columns, strict=True) if all(isinstance(name, str) for name in clips) else ()
    return [JsonObject(list(zip(value, row, strict=True))) for row in rows]


def _is_record(value: Any, document: Document) -> bool:
    if not isinstance(value, JsonObject) or len(value) > 100:
        return False
    names, columns = list(value), document.options.columns
    clip = next((names[at] for at in candidates(names, "clip", columns)), None)
    if clip is None or not (isinstance(value[clip], str) or _is_one_file(value[clip])):
        return False
    # Without a caption of its own, it may hold events. But a whole file may have a `name`, and hold records.
    lists = [one for one in value.values() if isinstance(one, list) and one and isinstance(one[0], dict)]
    return is_header(names, columns) or bool(lists and (key(clip) not in _LABELS or _has_events(value)))


def _is_one_file(found: Any) -> bool:
    return isinstance(found, list) and len(found) == 1 and without_suffix(str(found[0])) != str(found[0])


def _has_events(value: JsonObject) -> bool:
    """Whether an object has a list of the parts of one video, which name no video of their own."""
    firsts = (one[0] for name, one in value.items() if isinstance(one, list) and one and _EVENTS.match(name))
    return any(
        isinstance(first, dict) and {key(name) for name in first}.isdisjoint({*USUAL["clip"]} - _LABELS)
        for first in firsts
    )


def _parts(value: JsonObject, where: str, document: Document) -> set[str]:
    """Return a wrapper's keys, such as `data`, or `train` and `test`. Empty if the keys are clips."""
    if len(value) > 10:
        return set()

    def holds_clips(name: str, part: Any) -> bool:
        if isinstance(part, list):
            if not part or not _is_record(first := part[0], document):
                return False
            # Under a video's name, events count from 0 or 1.
            is_event = first.get("id") in ("0", "1") and any(map(is_about_time, first))
            is_event = is_event and len(candidates(list(first), "clip", UNNAMED)) == 1
            return not is_event or bool(split_named(name) or _WRAPPER.search(key(name)))
        if not isinstance(part, JsonObject) or not part or key(name) in _ABOUT_THE_FILE or _has_events(part):
            return False
        return not candidates(list(part)[:100], "caption", document.options.columns)

    parts = {name for name, part in value.items() if holds_clips(name, part)}
    if len(parts) == 1 and _is_a_video(name := next(iter(parts)), value[name], where, document):
        return set()
    # COCO's tools keep {clip: [{"image_id": clip, "caption": ...}]}, which is as well read as parts.
    return parts if all(split_named(name) for name in parts) or len(parts) == 1 else set()


def _is_a_video(name: str, part: Any, where: str, document: Document) -> bool:
    """Whether a lone key names a video whose captions have ids, and not a wrapper around clips.

    Raises UserError where it could be either.
    """
    options = document.options
    if not caption_ids.holds_captions(part) or any(caption_ids.is_video(own, options) for own in part):
        return False
    if caption_ids.is_video(name, options) or caption_ids.are_ids_of(name, part):
        return True
    is_wrapper = split_named(name) or _WRAPPER.search(key(name)) or candidates([name], "caption", UNNAMED)
    if is_wrapper and not re.search(r"\d", name):
        return False
    if caption_ids.holds_texts(part) and caption_ids.are_numbered(part):
        raise UserError(
            f"{where}: {quoted(next(iter(part)))} could be a clip, or the id of a caption of the video "
            f"{quoted(name)}. For clips, remove the key {quoted(name)}. For ids, {caption_ids.AS_LISTS}."
        )
    return False


def _by_name(pairs: list[Any], where: str, document: Document) -> Iterator[CaptionEntry]:
    records = []
    for name, value in caption_ids.without_ids(pairs, where, document):
        place = f"{where}, {quoted(str(name))}"
        several = isinstance(value, list) and any(isinstance(item, JsonObject) for item in value)
        for item in value if several else [value]:
            fields = item.pairs if isinstance(item, JsonObject) else [(_caption_key(document), item)]
            own = candidates([field for field, _ in fields], "clip", document.options.columns)
            if not own or not _is_only_a_label(str(name), fields[own[0]], document):
                clip = (document.options.columns.clip or "clip", name)
                fields = [clip, *(field for at, field in enumerate(fields) if at not in own)]
            records.append((place, JsonObject(fields)))
    return read_records(records, document)


def _is_only_a_label(name: str, own: tuple[str, Any], document: Document) -> bool:
    """Whether a record's key is only a label, so that the video that it names itself is the clip."""
    options, (header, video) = document.options, own
    if not isinstance(video, str) or "://" in video or options.has_video(name):
        return False
    is_file = without_suffix(video) != video and stem(video) != stem(name)
    is_counted = name.isdecimal() and key(header) not in {*_LABELS, "imageid"} and stem(video) != name
    return bool(options.columns.clip) or is_counted or (is_file and options.has_video(video))


def _caption_key(document: Document) -> str:
    return document.options.columns.caption or "caption"
