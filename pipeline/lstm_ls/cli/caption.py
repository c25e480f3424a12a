"""`lstm-ls caption`: caption files and folders."""

import argparse
import json
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lstm_ls.api.collection import PROJECT_CONFIG
from lstm_ls.cli.model_arguments import add_model_arguments, model_choice
from lstm_ls.collection.subtitles import VTT_HEADER, srt_cue, vtt_cue
from lstm_ls.runtime.cores import keep_freed_memory, wait_briefly
from lstm_ls.runtime.errors import UserError, visible

if TYPE_CHECKING:
    from lstm_ls.captioning.segments import Result

# A tab or line break in a file's name must not look like the next field or line.
ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "videos", nargs="+", metavar="VIDEO", help="a video file, or a folder to search for videos"
    )
    add_model_arguments(parser)
    parser.add_argument(
        "--format",
        choices=["text", "json", "vtt", "srt"],
        default="text",
        help="print tab-separated text (the default), JSON, or the subtitles of one video (vtt, srt)",
    )
    parts = parser.add_mutually_exclusive_group()
    parts.add_argument(
        "--scenes",
        action="store_true",
        help="split each video at its cuts, with the default scene settings, and caption each scene",
    )
    parts.add_argument(
        "--every",
        type=float,
        metavar="SECONDS",
        help="divide each video into parts of this length, and caption each part",
    )
    parser.add_argument(
        "--precision",
        choices=["int8", "float32"],
        help="the number format in which the default model runs; int8 is faster on many CPUs (default: int8)",
    )
    parser.add_argument(
        "--frames",
        type=int,
        metavar="N",
        help="how many frames of each clip to show to a transformers model or a server (default: 4)",
    )
    parser.add_argument(
        "--frame-size",
        type=int,
        metavar="PIXELS",
        help="the maximum length of the longer side of the frames that are shown to a transformers model or "
        "a server (default: 512)",
    )
    parser.add_argument(
        "--requests",
        type=int,
        metavar="N",
        help="how many requests to send to the server at once (default: 4)",
    )
    parser.add_argument(
        "--device",
        choices=["auto", "cpu", "cuda"],
        default="auto",
        help="where to run the model; auto (the default) uses a GPU if it can, and otherwise the CPU",
    )
    parser.add_argument(
        "--decode-timeout",
        type=float,
        metavar="SECONDS",
        help="give up on a clip if decoding it takes longer than this "
        f"(default: decode_timeout in ./{PROJECT_CONFIG}, or 600)",
    )
    parser.add_argument(
        "--allow-import",
        action="append",
        default=[],
        metavar="MODULE:NAME",
        help="let the model import and run your own decoder or backbone, such as my_module:MyDecoder; may "
        "be repeated",
    )


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.captioning.card import read_card
    from lstm_ls.captioning.folder import require_backbones
    from lstm_ls.video.files import left_out_note

    every = arguments.every
    if arguments.format in ("vtt", "srt"):
        if len(arguments.videos) > 1 or Path(arguments.videos[0]).is_dir():
            raise UserError(
                f"--format {arguments.format} describes one video. Name one file, or use --format json."
            )
        every = math.inf if every is None and not arguments.scenes else every
    # A wrong folder is reported before torch has been waited for.
    if folder := model_choice(arguments).folder:
        require_backbones(read_card(folder), folder, arguments.allow_import)
    elif not any(map(os.path.exists, arguments.videos)):  # and a wrong name before a download
        raise UserError(f"{visible(arguments.videos[0])}: there is no such file or folder.")
    for note in filter(None, map(left_out_note, map(Path, filter(os.path.isdir, arguments.videos)))):
        print(f"Note: {visible(note)}", file=sys.stderr)

    wait_briefly()
    keep_freed_memory(32 << 20)  # that of activations
    from lstm_ls.captioning.captioner import Captioner

    captioner = Captioner.load(
        arguments.model,
        server=arguments.server,
        frames=arguments.frames,
        frame_size=arguments.frame_size,
        requests=arguments.requests,
        style=arguments.style,
        prompt=arguments.prompt,
        effort=arguments.effort,
        precision=arguments.precision,
        device=arguments.device,
        decode_timeout=_projects_timeout() if arguments.decode_timeout is None else arguments.decode_timeout,
        allow_import=arguments.allow_import,
    )
    results = captioner.describe(arguments.videos, every=every, scenes=arguments.scenes)
    records, captioned, failed = [], 0, 0
    for result in results:
        label = result.path if result.start is None else f"{result.path} ({result.start:g}-{result.end:g} s)"
        if result.warning:
            print(visible(f"Warning: {label}: {result.warning}."), file=sys.stderr)
        if result.error:
            print(visible(f"Error: {label}: {result.error}."), file=sys.stderr)
            failed += 1
        if arguments.format == "json":
            records.append(_record(result))
        elif not result.error:
            captioned += 1
            print(_text(result, arguments.format, captioned), end="", flush=True)
    if arguments.format == "json":
        print(json.dumps(records, indent=1, ensure_ascii=False).encode(errors="backslashreplace").decode())
    return 1 if failed else 0


def _projects_timeout() -> float | None:
    """Return `decode_timeout` from the config file in the current folder, if it has a valid one.

    The file may be another program's, or have come with the model, so nothing else in it is read.
    """
    from lstm_ls.config.files import read_yaml
    from lstm_ls.config.load import load_config

    try:
        found = (
            read_yaml(Path(PROJECT_CONFIG)).get("decode_timeout") if Path(PROJECT_CONFIG).is_file() else None
        )
    except (UserError, ValueError):  # YAML raises the second for a date that does not exist
        return None
    try:
        return None if found is None else load_config({"decode_timeout": found}).decode_timeout
    except UserError:
        print(
            f"Warning: {PROJECT_CONFIG}: decode_timeout is not a number of seconds, and is ignored.",
            file=sys.stderr,
        )
        return None


def _record(result: "Result") -> dict[str, Any]:
    return vars(result) | {"candidates": [candidate._asdict() for candidate in result.candidates]}


def _text(result: "Result", form: str, number: int) -> str:
    caption = str(result.caption)
    if result.start is None or result.end is None:
        return f"{result.path.translate(ESCAPES)}\t{caption}\n"
    if form == "vtt":
        return (VTT_HEADER if number == 1 else "") + vtt_cue(result.start, result.end, caption)
    if form == "srt":
        return srt_cue(number, result.start, result.end, caption)
    return f"{result.path.translate(ESCAPES)}\t{result.start:.3f}\t{result.end:.3f}\t{caption}\n"
