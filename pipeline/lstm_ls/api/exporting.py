"""Exporting a selection of a collection of the current project."""

import logging
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lstm_ls.api.collection import Collection
from lstm_ls.api.searching import open_index, read_query, search
from lstm_ls.collection.cutting import require_a_frame_count
from lstm_ls.collection.decisions import standing
from lstm_ls.collection.export_manifest import ExportManifest, exclusive
from lstm_ls.collection.exports import Export
from lstm_ls.collection.ownership import owner_ids
from lstm_ls.collection.search import Hit
from lstm_ls.collection.selection import Selection, Selector
from lstm_ls.collection.table import Scene, Where, as_rows, extra_fields, open_table
from lstm_ls.config.export import CLIP_FORMS, ExportSettings
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import UserError, counted, listing
from lstm_ls.storage.spreadsheets import write_csv
from lstm_ls.video.requests import ClipFormat

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    """What an export did."""

    export: Export
    selection: Selection
    folder: Path
    names: list[str]  # of its files
    left_out_file: Path | None

    def messages(self) -> list[str]:
        export, left_out = self.export, self.selection.left_out
        scenes = counted(len(export.written) + len(export.retained), "scene")
        lines = [f"Exported {scenes}, as {counted(len(self.names), 'file')}."]
        if export.displaced:
            lines.append(
                "Your own subtitles stay as they are. The exported subtitles are beside them:\n"
                f"{listing(export.displaced)}"
            )
        if export.retained:
            videos = sorted({scene.video for scene in export.retained})
            lines.append(
                f"Kept {len(export.retained):,} of these scenes from an earlier export, "
                f"since their videos are absent or cannot be read:\n{listing(videos)}\n"
                "To remove those scenes, repeat the command with --prune."
            )
        if export.spared:
            lines.append(f"Left {counted(len(export.spared), 'other scene')} of an earlier export unchanged.")
        if export.removed:
            files = counted(len(export.removed), "file")
            lines.append(f"Removed {files} of an earlier export that the new export does not include.")
        if left_out:
            where = f" They are listed in {self.left_out_file}" if self.left_out_file else ""
            lines.append(f"Left out {len(left_out):,}: {self.selection.summary()}.{where}")
        return lines

    def raise_problems(self) -> None:
        if self.export.problems:
            raise UserError(f"These could not be exported now:\n{listing(self.export.problems)}")


def export(
    collection: Collection,
    options: Mapping[str, object],
    *,
    only: Container[Where] | None = None,
    prune: bool = False,
) -> Exported:
    """Export the scenes that `options`, over the project's `export` settings, select.

    `only` limits that to the scenes with these videos, starts and ends.
    """
    settings = _settings(collection.plan.config.export, options)
    form, cores, timeout = str(settings.format), usable_cores(), collection.plan.config.decode_timeout
    clip_format = ClipFormat(settings.size, settings.fps, remove_bars=not settings.keep_bars)
    default = collection.table.with_name("export") / form
    folder = settings.to.absolute() if settings.to else default
    selector = _selector(collection, settings, cores)
    collection.require_table()
    _require_folder(folder, form, collection.videos)
    uses_index = settings.query is not None or settings.image is not None or "text" in settings.skip
    if uses_index:
        collection.require_index()
    collection.warn_if_stale(of_index=uses_index)
    decisions = standing(collection.reviews)
    with open_table(collection.table) as table:
        scenes, facts = [scene.decided(decisions) for scene in table.all()], table.facts
    _require_columns(collection, settings, scenes, facts)
    selection = selector.select(scenes, only)

    extras = extra_fields(facts["has_speech"], bool(decisions))
    # Several projects may export to one folder, and none replaces or removes another's files.
    is_own = folder.resolve() in (default.resolve(), default.with_name(f"listed-{form}").resolve())
    owner, *former = owner_ids(collection.name, folder, is_default=is_own)
    with exclusive(folder):
        manifest = ExportManifest(folder, owner, form, former)
        made = Export(
            *(collection.videos, scenes, extras, manifest, cores, timeout, decisions, prune),
            chosen=selection.chosen,
            clip_format=clip_format,
            prefix=settings.prefix,
            only_videos=selection.videos,
        )
        names = made.write(form)
    # Not among the clips, where a trainer would take it for data.
    listed = _list_left_out(default.with_name(f"left-out-{folder.name if is_own else form}.csv"), selection)
    return Exported(made, selection, folder, names, listed)


def _settings(section: ExportSettings, options: Mapping[str, object]) -> ExportSettings:
    """Return a command's settings. In its own folder, the section holds for both formats of clips."""
    settings = section.with_options(options)
    is_same_folder = section.to and settings.to and section.to.resolve() == settings.to.resolve()
    if is_same_folder and section.format in CLIP_FORMS and settings.format in CLIP_FORMS:
        return section.model_copy(update={"format": settings.format}).with_options(options)
    return settings


def _selector(collection: Collection, settings: ExportSettings, cores: int) -> Selector:
    """Return the selector of these settings, once they are checked."""
    has_query = settings.query is not None or settings.image is not None
    query = read_query(settings.query, settings.image) if has_query else ""
    if settings.weak and not (has_query and settings.top):
        raise UserError("--weak needs --top N, and --query or --image.")

    def ranked(scenes: Iterable[Scene]) -> list[Hit]:
        if not (settings.top or open_index(collection).is_calibrated):
            raise UserError(
                "lstm-ls can tell good matches from weak ones only with the default search.features. "
                "Add --top N to export the N nearest scenes."
            )
        among = {scene.vector_id or 0 for scene in scenes}
        return search(collection, query, len(among), among).hits

    timeout = collection.plan.config.decode_timeout
    selector = Selector(settings, collection.videos, cores, timeout, ranked, lambda: open_index(collection))
    if settings.fps and settings.format in CLIP_FORMS:
        require_a_frame_count(*selector.lengths, settings.fps)
    return selector


def _require_folder(folder: Path, form: str, videos: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"--to: {folder} is a file. Name a folder.")
    if form in CLIP_FORMS and folder.resolve().is_relative_to(videos.resolve()):
        raise UserError(
            f"Clips in {folder} would be taken for new videos of this project. "
            f"Choose a folder outside {videos.absolute()} with --to."
        )


def _require_columns(
    collection: Collection, settings: ExportSettings, scenes: Iterable[Scene], facts: Mapping[str, Any]
) -> None:
    """Refuse a rule that would pass every scene, since the run did not measure what it needs."""
    update = f"Update the table with: {collection.command(collection.table)}"
    if "duplicates" in settings.skip and not facts.get("has_duplicates"):
        setting = "" if collection.dataset.search else f"Set datasets.{collection.name}.search to true. "
        raise UserError(
            "--skip duplicates needs a comparison of the scenes' pictures, "
            f"which the last run did not make. {setting}{update}"
        )
    if "static" in settings.skip and all(scene.motion is None for scene in scenes):
        raise UserError(
            f"--skip static needs the scenes' motion, which the last run did not measure. {update}"
        )


def _list_left_out(file: Path, selection: Selection) -> Path | None:
    """Write each scene that was left out with its rule, and return the file if there is one."""
    rules = ["rule", *selection.left_out.values()]
    rows = as_rows(selection.left_out, ["video", "start", "end", "caption", "motion", "duplicate_of"])
    try:
        if not selection.left_out:
            file.unlink(missing_ok=True)
            return None
        write_csv(file, ([*row, rule] for row, rule in zip(rows, rules, strict=True)))
    except OSError as error:  # the project may be read-only
        logger.warning("%s cannot be written: %s.", file, error.strerror)
        return None
    return file
