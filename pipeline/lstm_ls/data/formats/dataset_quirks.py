"""Special cases for public data sets whose records or rows no general rule can read."""

import re
from itertools import zip_longest
from statistics import mode
from typing import Any

from lstm_ls.data.columns import Roles
from lstm_ls.data.entries import Findings
from lstm_ls.data.formats.cells import Row, as_list, cell
from lstm_ls.data.formats.document import JsonObject, Options
from lstm_ls.data.formats.rows import SPREADSHEET_ERROR
from lstm_ls.data.names import stem

_DIDEMO = re.compile(r"\['([0-5])', '([0-5])'\]")
_GROUPING = re.compile(r"[,.\s](?=\d{3}$)")


def standard_fields(record: JsonObject, options: Options) -> list[list[tuple[str, Any]]]:
    """Return the fields of each ordinary record that this one stands for. Most stand for themselves."""
    if "whole_caption" in record and "video_names" in record and not options.columns.caption:
        # Shot2Story: `captions` are of the shots, which few users have cut.
        video = str(record.get("video") or "")
        shots = zip(*(as_list(record.get(name) or []) for name in ("video_names", "captions")), strict=False)
        found = [(video, record["whole_caption"]), *(one for one in shots if options.has_video(str(one[0])))]
        return [[("video", name), ("caption", text), ("source_video", stem(video))] for name, text in found]
    if whole := [part for part in _objects(record, "captions") if part.get("idx") == "-1"]:
        # ShareGPT4Video: the others describe key frames, and the file is already cut to `timestamp`.
        kept = [field for field in record.pairs if field[0] not in ("captions", "timestamp")]
        return [[*kept, ("captions", [part.get("content") for part in whole])]]
    if {"num_segments", "annotation_id"} <= record.keys() and (
        votes := _DIDEMO.findall(str(record.get("times")))
    ):
        # DiDeMo: each of several people chose a first and a last part of five seconds.
        first, last = map(int, mode(votes))
        kept = [field for field in record.pairs if field[0] != "times"]
        return [[*kept, ("start", str(5 * first)), ("end", str(5 * last + 5))]]
    if "caption" in record and _objects(record, "candidates") and not options.columns.caption:
        # `lstm-ls caption --format json`: `caption` is the one that was chosen.
        return [[field for field in record.pairs if field[0] != "candidates"]]
    parts = _objects(record, "annotations")
    if parts and all(
        part.keys() == {"timestamp", "tag"} and str(part["timestamp"]).isdecimal() for part in parts
    ):
        # ViTT: each part starts at so many milliseconds, and lasts until the next.
        starts = [f"{part['timestamp']}ms" for part in parts]
        kept = [field for field in record.pairs if field[0] != "annotations"]
        return [
            [*kept, ("start", start), ("end", end), ("tag", part["tag"])]
            for part, start, end in zip_longest(parts, starts, starts[1:])
        ]
    return [record.pairs]


def _objects(record: JsonObject, name: str) -> list[JsonObject]:
    found = record.get(name)
    return [item for item in found if isinstance(item, JsonObject)] if isinstance(found, list) else []


def microsoft_rows(rows: list[Row], keys: dict[str, int], roles: Roles, findings: Findings) -> list[Row]:
    """Convert rows of MSVD's original corpus to (clip, caption, split).

    The times are part of a clip's name, and the benchmark uses only the English rows.
    """
    languages = [cell(row, keys["language"]) for row in rows]
    english = "English" in languages
    kept = []
    for row, language in zip(rows, languages, strict=True):
        if english and language != "English":
            findings.tally("Ignored rows of MSVD's corpus that are not in English", row.where)
            continue
        name = cell(row, keys["videoid"])
        # They are whole seconds, so any mark within them groups thousands.
        times = [_GROUPING.sub("", cell(row, keys[part]).removesuffix(".0")) for part in ("start", "end")]
        if not all(time.isdecimal() and len(time) < 9 for time in times):
            findings.problem(row.where, "Start and End must be whole seconds, since they name the clip.")
            continue
        if name and not SPREADSHEET_ERROR.fullmatch(name):
            name = f"{name}_{int(times[0])}_{int(times[1])}"
        kept.append(Row(row.where, (name, cell(row, roles.captions[0]), cell(row, roles.split))))
    return kept
