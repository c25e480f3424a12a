"""What a person has changed in a table of captions that lstm-ls wrote: captions.csv, or an export."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.table import Scene, open_table
from lstm_ls.data.entries import CaptionEntry, Findings, quoted
from lstm_ls.data.formats import clean_caption, read_file
from lstm_ls.data.formats.document import Options
from lstm_ls.data.names import clean_name
from lstm_ls.data.tokens import has_words
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import digest, file_digest
from lstm_ls.storage.spreadsheets import unescaped

RowKey = tuple[str, float, float | None]  # a video's name, a start and an end


@dataclass
class Edits:
    """A table's rows that differ from the project's captions. The lists hold lines for a message."""

    changed: dict[Scene, str] = field(default_factory=dict)  # an empty caption rejects its scene
    outdated: list[str] = field(default_factory=list)  # they have a caption that their scene had earlier
    unknown: list[str] = field(default_factory=list)  # they name no scene
    absent: int = 0  # scenes that have no row


def find_edits(
    file: Path,
    table: Path,
    history: Sequence[Decision],
    encoding: str | None = None,
    *,
    takes_earlier: bool = False,
) -> Edits:
    """Compare a spreadsheet with the table of scenes, and return the rows that a person has changed.

    A row counts as changed if lstm-ls never gave its scene that caption. So a file that was written before
    the last run, or before later decisions, undoes none of them. With `takes_earlier`, a row counts as
    changed if it differs from its scene's present caption.
    """
    findings = Findings()
    entries = read_file(file, Options(encoding=encoding, times="seconds"), findings)
    findings.raise_problems()
    with open_table(table) as opened:
        current, earlier = opened.all(), opened.earlier()
    by_id = {scene.scene_id: scene for scene in current}  # a video may have had another name
    scenes = {_key(scene): by_id.get(scene.scene_id, scene) for scene in earlier if scene.scene_id}
    scenes |= {_key(scene): scene for scene in current if scene.scene_id}
    decisions, given = {one.scene_id: one for one in history}, defaultdict[object, set[str]](set)
    for scene in (one for one in (*earlier, *current) if not one.error):
        given[_key(scene)].add(clean_caption(scene.caption or ""))
    for decision in (one for one in history if one.kind != "open"):
        given[decision.scene_id].add(decision.caption or "")

    edits, first_rows = Edits(), dict[str | None, CaptionEntry]()
    for entry in entries:
        # A workbook that was made from a CSV file still has the apostrophes that kept formulas out of that.
        key, caption = (entry.name, entry.start or 0, entry.end), unescaped(entry.caption or "")
        if key not in scenes:
            edits.unknown += [f"{entry.where}: {entry.name}"] if caption else []
            continue
        scene, readings = scenes[key], {caption, entry.caption}
        if clean_caption(scene.decided(decisions).caption or "") in readings:
            continue
        if readings & (given[key] | given[scene.scene_id]) and not takes_earlier:
            edits.outdated.append(f"{entry.where}: {entry.name}")
        elif caption and not has_words(caption):
            findings.problem(
                entry.where, f"{quoted(caption)} has no word. To reject a scene, empty its cell."
            )
        elif (first := first_rows.setdefault(scene.scene_id, entry)) is entry:
            edits.changed[scene] = caption
        elif first.caption != entry.caption:
            findings.problem(
                entry.where,
                f"{first.where} gives the same scene another caption. Keep only one of the two rows.",
            )
    if len(edits.changed) > 1 and not any(entry.caption for entry in entries):
        cause = (
            "no row has a caption, so every scene would be rejected. "
            "Put the captions in the column `caption`."
        )
        findings.problem(file, cause)
    findings.raise_problems()
    listed = {(entry.name, entry.start or 0, entry.end) for entry in entries}
    edits.absent = sum(bool(one.decided(decisions).caption) and _key(one) not in listed for one in current)
    return edits


def written_state(file: Path, history: Sequence[Decision]) -> dict[str, object]:
    """Return the checksums of a captions.csv that a run wrote, and of the decisions that went into it."""
    return {"sha256": file_digest(file), "decisions": len(history), "digest": digest(history)}


def keep_edited(file: Path, table: Path, history: Sequence[Decision]) -> Path | None:
    """Copy `file` aside if it holds anything that the project lacks, and return the copy."""
    if not file.exists() or not file.stat().st_size or _is_as_written(file, table, history):
        return None
    content = file_digest(file)
    for copy in file.parent.glob(f"{file.stem}.edited-*{file.suffix}"):
        if file_digest(copy) == content:
            return copy
    saved = datetime.fromtimestamp(file.stat().st_mtime)
    copy = file.with_stem(f"{file.stem}.edited-{saved:%Y-%m-%d}-{content[:6]}")
    with atomic(copy) as draft:
        shutil.copyfile(file, draft)
    return copy


def has_new_captions(file: Path, table: Path, history: Sequence[Decision]) -> bool:
    """Return whether importing a file may change anything. One that cannot be read may."""
    try:
        edits = find_edits(file, table, history)
    except UserError:
        return True
    return bool(edits.changed or edits.unknown)


def _is_as_written(file: Path, table: Path, history: Sequence[Decision]) -> bool:
    try:
        with open_table(table) as opened:
            written = opened.facts.get("written")
    except UserError:
        return False
    if not written:  # a table from before checksums were kept
        return not has_new_captions(file, table, history)
    return bool(written == written_state(file, history[: written["decisions"]]))


def _key(scene: Scene) -> RowKey:
    """Return a scene's video and times as the caption reader parses them from the row that we wrote."""
    return clean_name(scene.video.encode(errors="backslashreplace").decode()), scene.start or 0, scene.end
