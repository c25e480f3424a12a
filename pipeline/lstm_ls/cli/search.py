"""`lstm-ls search`: the moments that match a text."""

import argparse
import json
from contextlib import suppress
from pathlib import Path

from lstm_ls.cli.caption import ESCAPES
from lstm_ls.cli.collection import Collection, add_collection_arguments
from lstm_ls.runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="TEXT", help='such as "a dog on a beach"')
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many moments (default: 10)")
    parser.add_argument("--format", choices=["text", "json"], default="text")
    add_collection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.collection.decisions import standing
    from lstm_ls.collection.search import MOST_RESULTS, Index, check_query
    from lstm_ls.collection.table import extra_fields, open_table

    query = check_query(" ".join(arguments.query))
    if not 1 <= arguments.top <= MOST_RESULTS:
        raise UserError(f"--top must be from 1 to {MOST_RESULTS:,}.")
    collection = Collection.enter(arguments)
    collection.require_index()
    collection.warn_if_stale(of_index=True)
    index = Index(collection.index, collection.plan.config.device, _sha256)
    decisions = standing(collection.reviews)
    with open_table(collection.table) as table:
        found = index.search(table, decisions, query, arguments.top)
        extras = extra_fields(table.facts["has_speech"], bool(decisions))
    records = [
        {name: getattr(scene, name) for name in ("video", "start", "end", "caption")}
        | {"score": round(score, 4)}
        | {name: getattr(scene, name) for name in extras}
        for scene, score in found
    ]
    if arguments.format == "json":
        print(json.dumps(records, indent=1, ensure_ascii=False).encode(errors="backslashreplace").decode())
    else:
        for record in records:
            print("\t".join(map(_cell, record.values())))
    return 0


def _sha256(weights: Path) -> str:
    """Return a weight file's checksum, which is cached where the project can be written to."""
    from lstm_ls.workflow.planning.changes import remembered_digests

    found = ""
    with suppress(OSError), remembered_digests(weights.parent) as sha256:
        found = sha256(weights)
    return found


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value or "").translate(ESCAPES)
