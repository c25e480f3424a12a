"""`lstm-ls export`: subtitles, a table, clips for a video trainer, or a timeline for an editor."""

import argparse
import sys
from pathlib import Path

from lstm_ls.cli.collection import add_collection_arguments, enter_collection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    switch = argparse.BooleanOptionalAction
    parser.add_argument(
        "--format",
        choices=["vtt", "srt", "txt", "csv", "jsonl", "otio", "edl"],
        help="vtt, srt: subtitles for each video; txt: a clip for each scene, with its caption beside it; "
        "jsonl: those clips as Hugging Face's videofolder; csv: one table; otio, edl: an editor's timeline",
    )
    parser.add_argument(
        "--to", type=Path, metavar="FOLDER", help="default: results/<dataset>/export/<format>"
    )
    parser.add_argument(
        "--prune", action="store_true", help="also remove the exports of videos that are absent or unreadable"
    )
    add = parser.add_argument_group("which scenes").add_argument
    add("--query", metavar="TEXT", help="those that match this text well")
    add("--image", type=Path, metavar="FILE", help="those that look like this picture")
    add("--top", type=int, metavar="N", help="at most N: the best matches, or else the first")
    add("--weak", action=switch, help="fill up --top with scenes that do not match well")
    add("--video", action="append", metavar="PATH", help="of this video, folder or pattern; may be repeated")
    add("--reviewed", action=switch, help="those that a person has reviewed, or has not")
    add("--seconds", metavar="MIN-MAX", help="of this length, as in 2-6; a longer clip is trimmed")
    add("--skip", metavar="RULES", help="any of duplicates,static,text")
    add = parser.add_argument_group("clips, for txt and jsonl").add_argument
    add("--size", metavar="WxH", help="scale and crop to this size, as in 832x480")
    add("--fps", metavar="RATE", help="drop or repeat frames for this rate, and trim to 4n+1 frames")
    add("--prefix", metavar="TEXT", help="put this before each caption, such as a trigger word")
    add("--keep-bars", action=switch, help="do not remove black bars")
    add_collection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.api.exporting import export
    from lstm_ls.config.export import ExportSettings
    from lstm_ls.config.fields import expand_home

    options = {name: getattr(arguments, name) for name in ExportSettings.model_fields}
    for name in ("to", "image"):  # before the folder changes
        options[name] = options[name] and expand_home(options[name]).absolute()
    done = export(enter_collection(arguments), options, prune=arguments.prune)
    print(*done.messages(), sep="\n", file=sys.stderr)
    print(done.folder)
    done.raise_problems()
    return 0
