"""JSON: a list of records, or an object from clip name to captions."""

from collections.abc import Iterable, Iterator
from typing import Any

from lstm_ls.data import limits
from lstm_ls.data.columns import candidates, is_header, key
from lstm_ls.data.entries import Entry, quoted
from lstm_ls.data.formats.document import Document, JsonObject
from lstm_ls.data.formats.table import Row, read_headed
from lstm_ls.data.splits import split_named
from lstm_ls.runtime.errors import UserError

_ABOUT_THE_FILE = {"info", "version", "licenses", "license", "meta", "metadata", "schema", "externaldata"}


def recognises(document: Document) -> bool:
    return document.is_json


def read(document: Document) -> Iterator[Entry]:
    return _value(document.json, str(document.path), document, depth=0)


def numbered(items: list[Any], where: str) -> list[tuple[str, Any]]:
    return [(f"{where}, entry {number}", item) for number, item in enumerate(items, 1)]


def read_records(records: Iterable[tuple[str, Any]], document: Document) -> Iterator[Entry]:
    """Each record is a place and an object. Together they make a table whose columns are their keys."""
    objects = []
    header: dict[str, str] = {}
    for where, record in records:
        if isinstance(record, JsonObject):
            objects.append((where, record))
            for name in record:
                header.setdefault(key(name), name)
        else:
            document.findings.problem(where, 'expected an object such as {"clip": ..., "caption": ...}.')
    if not objects:
        return
    if len(header) > 1_000:
        document.findings.problem(document.path, "the records have more than 1,000 different keys.")
        return
    names, position = list(header.values()), {name: at for at, name in enumerate(header)}
    columns = document.options.columns
    captions = set(candidates(names, "caption", columns))
    others = {at for role in ("clip", "split", "start", "end") for at in candidates(names, role, columns)[:1]}
    rows: list[Row] = []
    for where, record in objects:
        cells = [""] * len(names)
        texts: dict[int, list[str]] = {}
        for name, value in record.pairs:
            at = position[key(name)]
            if at in captions:
                texts.setdefault(at, []).extend(_captions(value, where, document))
            elif at in others and (cells[at] not in ("", value) or not isinstance(value, str | None)):
                document.findings.problem(where, f"{quoted(name)} must be one string or number.")
                break
            elif isinstance(value, str):
                cells[at] = value
        else:
            count = max([1, *map(len, texts.values())])
            if len(rows) + count > limits.ROWS:
                raise UserError(
                    f"{document.path} has more than {limits.ROWS:,} captions, which is the limit."
                )
            for number in range(count):
                for at, found in texts.items():
                    cells[at] = found[number] if number < len(found) else ""
                rows.append(Row(where, tuple(cells)))
    yield from read_headed(Row(objects[0][0], names), rows, document)


def _value(value: Any, where: str, document: Document, depth: int) -> Iterator[Entry]:
    if isinstance(value, list):
        if value and all(isinstance(item, list) and len(item) == 2 for item in value):
            yield from _by_name(value, where, document)
        else:
            yield from read_records(numbered(value, where), document)
    elif _is_record(value, document):
        yield from read_records([(where, value)], document)
    elif depth < 2 and (parts := _parts(value, document)):
        for name, part in value.pairs:
            if name not in parts:
                document.findings.tally("Keys that hold no captions passed over", f"{where}, {quoted(name)}")
                continue
            for entry in _value(part, f"{where}, {quoted(name)}", document, depth + 1):
                yield entry._replace(split=entry.split or split_named(name) or "")
    else:
        yield from _by_name(value.pairs, where, document)


def _is_record(value: Any, document: Document) -> bool:
    if not isinstance(value, JsonObject) or len(value) > 100:
        return False
    names, columns = list(value), document.options.columns
    return is_header(names, columns) and isinstance(value[names[candidates(names, "clip", columns)[0]]], str)


def _parts(value: JsonObject, document: Document) -> set[str]:
    """The keys of a wrapper, such as `data`, or `train` and `test`. Empty if the keys are clips."""
    if len(value) > 10:
        return set()

    def holds_clips(name: str, part: Any) -> bool:
        if isinstance(part, list):
            return bool(part) and _is_record(part[0], document)
        if not isinstance(part, JsonObject) or not part or key(name) in _ABOUT_THE_FILE:
            return False
        return not candidates(list(part)[:100], "caption", document.options.columns)

    parts = {name for name, part in value.items() if holds_clips(name, part)}
    # COCO's tools keep {clip: [{"image_id": clip, "caption": ...}]}, which is as well read as parts.
    return parts if all(split_named(name) for name in parts) or len(parts) == 1 else set()


def _by_name(pairs: Iterable[Any], where: str, document: Document) -> Iterator[Entry]:
    records = []
    for name, value in pairs:
        place = f"{where}, {quoted(str(name))}"
        several = isinstance(value, list) and any(isinstance(item, JsonObject) for item in value)
        for item in value if several else [value]:
            fields = item.pairs if isinstance(item, JsonObject) else [(_caption_key(document), item)]
            own = candidates([field for field, _ in fields], "clip", document.options.columns)
            fields = [field for at, field in enumerate(fields) if at not in own]
            clip = (document.options.columns.clip or "clip", name)
            records += [(place, JsonObject([clip, *part])) for part in _events(fields, place, document)]
    return read_records(records, document)


def _events(fields: list[tuple[str, Any]], where: str, document: Document) -> list[list[tuple[str, Any]]]:
    """ActivityNet Captions gives a video parallel lists of `timestamps` and `sentences`."""
    given = dict(fields)
    if "timestamps" not in given:
        return [fields]
    times, sentences = given.pop("timestamps"), given.pop("sentences", None)
    if not (
        isinstance(times, list)
        and isinstance(sentences, list)
        and len(times) == len(sentences)
        and all(isinstance(span, list) and len(span) == 2 for span in times)
    ):
        document.findings.problem(where, "`timestamps` must hold a [start, end] for each of `sentences`.")
        return []
    return [
        [*given.items(), ("start", start), ("end", end), ("sentences", sentence)]
        for (start, end), sentence in zip(times, sentences, strict=True)
    ]


def _caption_key(document: Document) -> str:
    return document.options.columns.caption or "caption"


def _captions(value: Any, where: str, document: Document) -> list[str]:
    texts = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, JsonObject):
            names = list(item)
            found = candidates(names, "caption", document.options.columns)
            if found and not candidates(names, "start", document.options.columns):
                item = item[names[found[0]]]
        if isinstance(item, str | None):
            texts.append(item or "")
        else:
            document.findings.problem(where, "a caption must be a string, and several a list of strings.")
    return texts
