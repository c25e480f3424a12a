"""COCO captions: `images` and `annotations`. (COCO results are a plain list of records.)"""

from collections.abc import Iterator

from lstm_ls.data.entries import CaptionEntry, quoted
from lstm_ls.data.formats.document import Document
from lstm_ls.data.formats.records import numbered


def recognises(document: Document) -> bool:
    if not document.is_json or not isinstance(document.json, dict):
        return False
    found = document.json.get("annotations")
    return isinstance(found, list) and any(
        isinstance(item, dict) and "image_id" in item for item in found[:10]
    )


def read(document: Document) -> Iterator[CaptionEntry]:
    findings = document.findings
    images = document.json.get("images", document.json.get("videos"))
    clips: dict[str, CaptionEntry] = {}
    for where, image in numbered(images if isinstance(images, list) else [], f"{document.path}, 'images'"):
        if not isinstance(image, dict) or not isinstance(number := image.get("id"), str):
            findings.problem(where, "there is no `id`.")
            continue
        name, split = str(image.get("file_name") or number), str(image.get("split") or "")
        entry = CaptionEntry(where, name, None, split, alias="" if name == number else number)
        if clips.setdefault(number, entry).name != name:
            findings.problem(where, f"the id {quoted(number)} is already {quoted(clips[number].name)}.")
        yield entry
    for where, item in numbered(document.json["annotations"], f"{document.path}, 'annotations'"):
        number = item.get("image_id") if isinstance(item, dict) else None
        if not isinstance(number, str) or not isinstance(item.get("caption", 0), str | None):
            findings.problem(where, "expected an `image_id` and a `caption` that is a string.")
        elif clips and number not in clips:
            findings.problem(where, f"the image_id {quoted(number)} is not among `images`.")
        else:
            clip = clips.get(number) or CaptionEntry(where, number, None)
            yield clip._replace(where=where, caption=item["caption"] or "")
