"""`lstm-ls import`: captions that were edited in a spreadsheet become a reviewer's decisions."""

import argparse
import sys
from pathlib import Path

from lstm_ls.cli.collection import add_collection_arguments, enter_collection
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import UserError, listing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="your edited captions.csv or scenes.csv, saved as CSV, TSV or xlsx",
    )
    parser.add_argument(
        "--encoding", metavar="NAME", help="the file's encoding if it is not Unicode, such as cp1252"
    )
    parser.add_argument(
        "--all",
        action="store_true",
        help="also import rows that give a scene one of its earlier captions; these are normally skipped, "
        "so that an old spreadsheet cannot undo later work",
    )
    add_collection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.collection.decisions import Outdated, history, record_all
    from lstm_ls.collection.edits import find_edits
    from lstm_ls.collection.fingerprints import store_fingerprints
    from lstm_ls.collection.table import fingerprint_spans
    from lstm_ls.config.settings import expand_home

    file = expand_home(arguments.file).absolute()  # before the folder changes
    collection = enter_collection(arguments)
    collection.require_table()
    before = history(collection.reviews)
    edits = find_edits(file, collection.table, before, arguments.encoding, takes_earlier=arguments.all)
    last_ids, decisions = {one.scene_id: one.id for one in before}, []
    for scene, caption in edits.changed.items():
        candidates = [scene.caption] if scene.caption else []
        decisions.append(
            scene.decision(last_ids.get(str(scene.scene_id), 0), caption, scene.caption, candidates)
        )
    if decisions:
        try:
            record_all(collection.reviews, decisions)
        except Outdated:
            raise UserError(
                "A scene was reviewed while the import was running, so nothing was imported. Try again."
            ) from None

    rejected = sum(one.kind == "rejected" for one in decisions)
    lines = [f"Captions corrected: {len(decisions) - rejected:,}. Scenes rejected: {rejected:,}."]
    if edits.outdated:
        lines.append(
            f"Not imported: {len(edits.outdated):,} rows whose caption is an earlier caption of their "
            "scene. The file may be older than your last run or review. To import them, add --all.\n"
            + listing(edits.outdated, 5)
        )
    if edits.absent:
        lines.append(
            f"Scenes with no row stay as they are: {edits.absent:,}. "
            "To reject a scene, keep its row and empty its caption."
        )
    if decisions:
        lines.append(f"Search and export now use your changes. Next: {collection.command(collection.table)}")
    print(*lines, sep="\n", file=sys.stderr)
    footage, timeout = (
        fingerprint_spans(edits.changed, collection.videos),
        collection.plan.config.decode_timeout,
    )
    store_fingerprints(collection.reviews, footage, usable_cores(), timeout)
    if edits.unknown:
        raise UserError(
            "These rows were not imported, since no scene has their video, start and end. Change only the "
            f"column `caption`, and keep the times as they were written:\n{listing(edits.unknown)}"
        )
    return 0
