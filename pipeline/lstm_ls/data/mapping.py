"""Read MSVD's `name vidN` files, for captions that are keyed by number."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lstm_ls.data.entries import CaptionEntry, Findings, quoted
from lstm_ls.data.formats.document import Options, open_document
from lstm_ls.data.names import clean_name, stem
from lstm_ls.runtime.errors import UserError

USUAL_NAME = "youtube_mapping.txt"
_KEY = re.compile(r"(vid|video|)([0-9]{1,9})")
_PAIR = re.compile(r"(.*[^\s,;])[\s,;]+([^\s,;]+)[\s,;]*")


def _read_mapping(path: Path, options: Options, findings: Findings) -> dict[str, str]:
    """Return the clip name of each key, such as `vid1`."""
    names: dict[str, str] = {}
    try:
        lines = open_document(path, options, findings).content_lines()
    except UserError as error:
        findings.problems.append(str(error))
        return names
    for where, line in lines:
        pair = _PAIR.fullmatch(" ".join(line[:2000].split()))
        name, key = (clean_name(pair[1]), pair[2]) if pair else ("", "")
        if _KEY.fullmatch(name) and not _KEY.fullmatch(key):
            name, key = clean_name(key), name
        if not _KEY.fullmatch(key):
            findings.problem(
                where, f"expected a clip's name and its number (`name vid1`), not {quoted(line)}."
            )
        elif names.setdefault(key, name) != name:
            findings.problem(where, f"{key} is already {quoted(names[key])}. Keep one of the two lines.")
    if not lines:
        findings.problem(path, "the mapping is empty.")
    findings.formats[path] = "mapping"
    return names


def apply_mapping(
    entries: Iterable[CaptionEntry], path: Path, encoding: str | None, findings: Findings
) -> Iterator[CaptionEntry]:
    """Name the numbered clips, and give every clip its key as an alias.

    MSVD's first clip circulates as `vid1`, as `video0` and as COCO's `0`, so a key that is spelt
    otherwise than the mapping's is matched by its position.
    """
    names = _read_mapping(path, Options(encoding), findings)
    keys = {stem(name): key for key, name in names.items()}
    positions = {_position(key): key for key in names}
    unknown = set()
    for entry in entries:
        key = entry.name if entry.name in names else keys.get(stem(entry.name))
        if key is None and _KEY.fullmatch(entry.name):
            key = positions.get(_position(entry.name))
            if key is None:
                if names and entry.name not in unknown:
                    unknown.add(entry.name)
                    findings.problem(entry.where, f"{quoted(entry.name)} is not in the mapping {path}.")
                continue
            findings.tally(
                "Entries matched to the mapping by position (vidN counts from 1; videoN and N from 0)",
                f"{entry.name} is {key}",
            )
        if key is None:
            yield entry
        else:
            yield entry._replace(name=entry.name if stem(entry.name) in keys else names[key], alias=key)


def _position(key: str) -> int:
    """Return a key's position, counted from 0: `vid1`, `video0` and `0` all give 0."""
    return int(key.lstrip("video")) - (key.rstrip("0123456789") == "vid")
