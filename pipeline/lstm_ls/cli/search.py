"""`lstm-ls search`: the moments that match a text or a picture."""

import argparse
import sys
from pathlib import Path

from lstm_ls.cli.caption import ESCAPES
from lstm_ls.cli.collection import add_collection_arguments, enter_collection
from lstm_ls.cli.printing import add_format_flag, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query", nargs="*", metavar="TEXT", help='what to look for, such as "a dog on a beach"'
    )
    parser.add_argument(
        "--image", type=Path, metavar="FILE", help="find the scenes that look like this picture"
    )
    parser.add_argument(
        "--top", type=int, default=10, metavar="N", help="how many scenes to list (default: 10)"
    )
    add_format_flag(parser)
    add_collection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.api.searching import check_top, read_query, search
    from lstm_ls.collection.subtitles import timestamp

    query = read_query(" ".join(arguments.query) if arguments.query else None, arguments.image)
    check_top(arguments.top)
    collection = enter_collection(arguments)
    collection.require_index()
    collection.warn_if_stale(of_index=True)
    records = search(collection, query, arguments.top).records()
    good = sum(record["good"] for record in records)
    if arguments.format == "json":
        print_json(records)
        _say_where_good_hits_end(good, len(records))
        return 0
    lines = []
    for record in records:
        record |= {name: timestamp(record[name]) for name in ("start", "end") if record[name] is not None}
        lines.append("\t".join(_cell(value) for name, value in record.items() if name != "good") + "\n")
    print(*lines[:good], sep="", end="", flush=True)
    _say_where_good_hits_end(good, len(records))
    print(*lines[good:], sep="", end="")
    return 0


def _say_where_good_hits_end(good: int, count: int) -> None:
    if not good:
        print("Nothing matches well." + " These are only the nearest scenes." * bool(count), file=sys.stderr)
    elif good < count:
        print(f"The good matches end after {good:,}. The rest are only the nearest scenes.", file=sys.stderr)


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value or "").translate(ESCAPES)
