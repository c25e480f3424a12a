"""Label Studio's JSON export: tasks, each with its `data` and with `annotations` that hold text areas."""

from collections.abc import Iterator

from lstm_ls.data.columns import UNNAMED, candidates, key
from lstm_ls.data.entries import CaptionEntry
from lstm_ls.data.formats.document import Document, JsonObject
from lstm_ls.data.formats.records import numbered, read_records


def recognises(document: Document) -> bool:
    first = (
        document.json[0] if document.is_json and isinstance(document.json, list) and document.json else None
    )
    return (
        isinstance(first, dict)
        and isinstance(first.get("data"), dict)
        and isinstance(first.get("annotations"), list)
    )


def read(document: Document) -> Iterator[CaptionEntry]:
    answers = []
    for where, task in numbered(document.json, str(document.path)):
        try:
            for annotation in task["annotations"]:
                if annotation.get("was_cancelled"):
                    document.findings.tally("Ignored cancelled annotations", where)
                    continue
                texts = [result for result in annotation["result"] if result["type"] == "textarea"]
                answers += [
                    (where, {**task["data"]}, str(one["from_name"]), {**one["value"]}) for one in texts
                ]
        except (KeyError, TypeError, AttributeError):
            document.findings.problem(
                where, "expected a task with `data`, and `annotations` with a `result`."
            )
    # Several text areas are columns under their own names.
    only = len({key(name) for _, _, name, _ in answers}) == 1 and (
        document.options.columns.caption or "caption"
    )
    records = []
    for where, data, name, found in answers:
        # A caption that came with the task is the one that people were to correct.
        shown = {field: one for field, one in data.items() if not candidates([field], "caption", UNNAMED)}
        if isinstance(ranges := found.pop("ranges", None), list):  # on a video's timeline
            found["frames"] = [[one.get("start"), one.get("end")] for one in ranges if isinstance(one, dict)]
        records.append(
            (where, JsonObject([*(shown | {only or name: found.pop("text", None)} | found).items()]))
        )
    return read_records(records, document)
