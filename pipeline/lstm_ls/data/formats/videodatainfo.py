"""MSR-VTT's own form: `videos`, each with its split, and `sentences`."""

from collections.abc import Iterator

from lstm_ls.data.entries import CaptionEntry
from lstm_ls.data.formats.document import Document
from lstm_ls.data.formats.records import numbered


def recognises(document: Document) -> bool:
    return (
        document.is_json
        and isinstance(document.json, dict)
        and all(isinstance(document.json.get(part), list) for part in ("videos", "sentences"))
    )


def read(document: Document) -> Iterator[CaptionEntry]:
    # A video's `start time` and `end time` are those of the original on YouTube: the files are already cut.
    for part in ("videos", "sentences"):
        for where, item in numbered(document.json[part], f"{document.path}, '{part}'"):
            if not isinstance(item, dict) or not isinstance(item.get("video_id"), str):
                document.findings.problem(where, "there is no `video_id`.")
            elif part == "videos":
                url = str(item.get("url") or "")
                yield CaptionEntry(where, item["video_id"], None, str(item.get("split") or ""), source=url)
            elif isinstance(item.get("caption", 0), str | None):
                yield CaptionEntry(where, item["video_id"], item["caption"] or "")
            else:
                document.findings.problem(where, "there is no `caption` that is a string.")
