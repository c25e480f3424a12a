"""`lstm-ls export`: subtitles, a table, or clips for a video trainer."""

import argparse
import sys
from pathlib import Path

from lstm_ls.cli.collection import Collection, add_collection_arguments
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import UserError, listing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=["vtt", "srt", "txt", "csv", "jsonl"],
        required=True,
        help="vtt, srt: subtitles for each video; txt: a clip for each scene, with its caption beside it; "
        "jsonl: those clips as Hugging Face's videofolder; csv: one table",
    )
    parser.add_argument(
        "--to", type=Path, metavar="FOLDER", help="default: results/<dataset>/export/<format>"
    )
    parser.add_argument(
        "--prune", action="store_true", help="also remove the exports of videos that are absent or unreadable"
    )
    add_collection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.collection.decisions import standing
    from lstm_ls.collection.export_manifest import ExportManifest, exclusive
    from lstm_ls.collection.exports import Export
    from lstm_ls.collection.ownership import owner_ids
    from lstm_ls.collection.table import extra_fields, open_table
    from lstm_ls.config.settings import expand_home

    chosen = arguments.to and expand_home(arguments.to).absolute()  # before the folder changes
    collection, form = Collection.enter(arguments), arguments.format
    default = collection.table.with_name("export") / form
    folder = chosen or default
    collection.require_table()
    if folder.exists() and not folder.is_dir():
        raise UserError(f"--to: {folder} is a file. Name a folder.")
    if form in ("txt", "jsonl") and folder.resolve().is_relative_to(collection.videos.resolve()):
        raise UserError(
            f"Clips in {folder} would be taken for new videos of this project. "
            f"Choose a folder outside {collection.videos.absolute()} with --to."
        )
    collection.warn_if_stale(of_index=False)
    decisions = standing(collection.reviews)
    with open_table(collection.table) as table:
        scenes = [scene.decided(decisions) for scene in table.all()]
        extras = extra_fields(table.facts["has_speech"], bool(decisions))
    # Several projects may export to one folder, and none replaces or removes another's files.
    owner, *former = owner_ids(collection.name, folder, is_default=folder.resolve() == default.resolve())
    cores, timeout = usable_cores(), collection.plan.config.decode_timeout
    with exclusive(folder):
        manifest = ExportManifest(folder, owner, form, former)
        export = Export(
            collection.videos, scenes, extras, manifest, cores, timeout, decisions, arguments.prune
        )
        names = export.write(form)
    count = len(export.written) + len(export.retained)
    print(f"Exported {count:,} scenes, as {len(names):,} files.", file=sys.stderr)
    if export.displaced:
        print(
            f"Your own subtitles stay as they are, and ours are beside them:\n{listing(export.displaced)}",
            file=sys.stderr,
        )
    if export.retained:
        videos = sorted({scene.video for scene in export.retained})
        print(
            f"Kept {len(export.retained):,} of them from an earlier export, since these videos are absent or "
            f"cannot be read:\n{listing(videos)}\nTo remove those scenes, repeat the command with --prune.",
            file=sys.stderr,
        )
    print(folder)
    if export.problems:
        raise UserError(f"These could not be exported now:\n{listing(export.problems)}")
    return 0
