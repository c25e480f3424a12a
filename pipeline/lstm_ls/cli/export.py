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
        help="what to write: subtitles for each video (vtt, srt); a clip and a caption file for each scene "
        "(txt); a clip for each scene in Hugging Face's videofolder layout (jsonl); one table of "
        "scenes (csv); or a timeline for a video editor (otio, edl)",
    )
    parser.add_argument(
        "--to",
        type=Path,
        metavar="FOLDER",
        help="the folder to write to (default: results/<dataset>/export/<format>)",
    )
    parser.add_argument(
        "--prune",
        action="store_true",
        help="also remove the earlier exports of videos that are now missing or unreadable",
    )
    add = parser.add_argument_group("choosing scenes").add_argument
    add("--query", metavar="TEXT", help="export only the scenes that match this text well")
    add("--image", type=Path, metavar="FILE", help="export only the scenes that look like this picture")
    add(
        "--top",
        type=int,
        metavar="N",
        help="export at most N scenes: the best matches of a search, or without a search the first N",
    )
    add(
        "--weak",
        action=switch,
        help="if a search has fewer good matches than --top asks for, add the next best scenes",
    )
    add(
        "--video",
        action="append",
        metavar="PATH",
        help="export only the scenes of this video, folder or pattern, such as '2024/*.mov', within the "
        "video folder; may be repeated",
    )
    add(
        "--reviewed",
        action=switch,
        help="export only the scenes that have been reviewed, or with --no-reviewed only the others",
    )
    add(
        "--seconds",
        metavar="MIN-MAX",
        help="export only the scenes of this length, as in 2-6; the formats txt and jsonl trim a longer "
        "scene instead of leaving it out",
    )
    add(
        "--skip",
        metavar="RULES",
        help="leave out copies of other scenes (duplicates), scenes in which nothing moves (static), or "
        "title cards and slides (text); separate several with commas",
    )
    add = parser.add_argument_group("changing the clips (formats txt and jsonl only)").add_argument
    add("--size", metavar="WxH", help="scale and crop each clip to this size in pixels, as in 832x480")
    add(
        "--fps",
        metavar="RATE",
        help="drop or repeat frames to reach this frame rate, and trim each clip to 4n+1 frames, as video "
        "generators such as Wan expect",
    )
    add("--prefix", metavar="TEXT", help="put this text, such as a trigger word, before each caption")
    add(
        "--keep-bars",
        action=switch,
        help="keep any black bars around the picture, which are otherwise removed",
    )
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
