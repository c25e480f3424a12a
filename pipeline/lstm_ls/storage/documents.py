"""JSON documents that say what they are, and the versions of every stored format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import write_text

# Every format is at version 1 unless it is listed here. Raising one takes a migration in its reader:
# what a release has stored must open in every later release.
FORMAT_VERSIONS: dict[str, int] = {"model": 4, "ranker": 2}


def header(kind: str) -> dict[str, Any]:
    return {"format": f"lstm-ls/{kind}", "format_version": FORMAT_VERSIONS.get(kind, 1)}


def check_header(found: object, kind: str, path: Path) -> None:
    expected = header(kind)
    if (
        not isinstance(found, Mapping)
        or found.get("format") != expected["format"]
        or not isinstance(found.get("format_version"), int)
    ):
        raise UserError(f"{path} is not an lstm-ls {kind} file.")
    if found["format_version"] > expected["format_version"]:
        raise UserError(
            f"{path} has format version {found['format_version']}, and this release reads up to "
            f"{expected['format_version']}. Upgrade lstm-ls."
        )


def write_json(path: Path, value: object) -> None:
    text = json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False)
    # A file name that is not UTF-8 holds lone surrogates, which JSON can keep only as escapes.
    write_text(path, text.encode(errors="backslashreplace").decode() + "\n")


def write_document(path: Path, kind: str, body: Mapping[str, Any]) -> None:
    write_json(path, {**body, **header(kind)})


def read_document(path: Path, kind: str) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"{path} cannot be read: {error}") from error
    check_header(document, kind, path)
    return {key: value for key, value in document.items() if key not in header(kind)}
