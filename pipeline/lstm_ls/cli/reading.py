"""The options that tell `check`, `score` and `compare` how to read captions."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lstm_ls.data.formats.document import Options

ROLES = ("clip", "caption", "split", "start", "end", "source")


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mapping",
        type=Path,
        metavar="FILE",
        help="for captions that call their clips vid1, vid2 and so on, as MSVD's do: a file in which each "
        "line has a video's name and then its number, such as vid1",
    )
    parser.add_argument(
        "--encoding", metavar="NAME", help="the encoding of caption files that are not UTF-8, such as cp1252"
    )
    parser.add_argument(
        "--text-files",
        choices=["lines", "whole"],
        help="how to read a .txt file of captions for one video: each line is a caption (lines), or the "
        "whole file is one caption (whole)",
    )


def add_table_flags(parser: argparse.ArgumentParser, prefix: str = "", whose: str = "") -> None:
    parser.add_argument(
        f"--{prefix}column",
        type=_column,
        action="append",
        default=[],
        metavar="ROLE=HEADER",
        help=f"say what a column{whose} holds if its header is not recognised, as in caption=Notes; "
        f"ROLE is one of {', '.join(ROLES)}; may be repeated",
    )
    parser.add_argument(
        f"--{prefix}times",
        metavar="UNIT",
        help=f"the unit of the start and end times{whose}: seconds, milliseconds, frames (with an fps "
        "column), or a frame rate such as 25; use ignore if the video files are already cut",
    )


def add_scoring_flags(parser: argparse.ArgumentParser) -> None:
    add_file_flags(parser)
    add_table_flags(parser, whose=" of the predictions")
    add_table_flags(parser, "reference-", " of the references")
    parser.add_argument(
        "--no-meteor",
        dest="meteor",
        action="store_false",
        help="do not compute the METEOR score, so that Java is not needed",
    )
    parser.add_argument(
        "--no-language-check",
        dest="check_language",
        action="store_false",
        help="score predictions even if they share almost no words with the references",
    )


def scoring_options(arguments: argparse.Namespace) -> tuple["Options", "Options"]:
    """Return the reading options of the predictions, and those of the references."""
    return (
        _options(arguments, "predictions", arguments.column, arguments.times),
        _options(arguments, "references", arguments.reference_column, arguments.reference_times),
    )


def _options(
    arguments: argparse.Namespace, side: str, columns: list[tuple[str, str]], times: str | None
) -> "Options":
    from lstm_ls.config.load import dataset_settings
    from lstm_ls.data.columns import UNNAMED
    from lstm_ls.data.formats.document import Options

    unit = dataset_settings(captions=side, times=times).times if times else None
    named = UNNAMED.model_copy(update=dict(columns))
    return Options(arguments.encoding, named, unit, arguments.text_files, side)


def _column(text: str) -> tuple[str, str]:
    role, _, header = text.partition("=")
    if role not in ROLES or not header:
        raise argparse.ArgumentTypeError(f"expected ROLE=HEADER, where ROLE is one of {', '.join(ROLES)}")
    return role, header
