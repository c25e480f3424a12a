"""`lstm-ls check`: show what is read from a set of captions, and everything that is wrong with it."""

import argparse
import math
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from lstm_ls.cli.reading import add_file_flags, add_table_flags
from lstm_ls.runtime.errors import UserError, visible

if TYPE_CHECKING:
    from lstm_ls.config.datasets import Dataset
    from lstm_ls.data.catalog import Catalog
    from lstm_ls.data.entries import Findings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "captions",
        type=Path,
        metavar="CAPTIONS",
        help="a caption file, a folder of them, or the folder of the data set MSVD, M-VAD, LSMDC or MSR-VTT",
    )
    parser.add_argument(
        "--videos",
        type=Path,
        metavar="FOLDER",
        help="also check that each clip has a video in this folder, and that it opens",
    )
    parser.add_argument(
        "--print", action="store_true", help="print each caption with its clip and split, separated by tabs"
    )
    add_file_flags(parser)
    add_table_flags(parser)
    parser.add_argument(
        "--source-pattern",
        metavar="REGEX",
        help="a regular expression whose group captures, from a file's name, the video that the file was "
        "cut from; clips from one video stay in one split",
    )
    parser.add_argument(
        "--missing-clips",
        choices=["error", "skip"],
        default="error",
        help="what to do about clips that have bad times or no usable video: count them as problems (error, "
        "the default), or only list them (skip)",
    )


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.data.entries import Findings, abridged
    from lstm_ls.data.flags import with_flags
    from lstm_ls.data.read import read_partial_catalog
    from lstm_ls.data.twins import TwinSearch
    from lstm_ls.data.video_check import SECONDS_A_CLIP, SECONDS_IN_ALL, check_videos
    from lstm_ls.runtime.cores import usable_cores

    if arguments.videos and not arguments.videos.is_dir():
        raise UserError(
            f"{arguments.videos} is not a folder. Give --videos the folder that holds the videos."
        )
    dataset = _dataset(arguments)
    findings = Findings()
    # A printed split must be that of a run, however long that takes.
    seconds = math.inf if arguments.print else SECONDS_IN_ALL
    twins = TwinSearch(min(8, usable_cores()), SECONDS_A_CLIP, seconds=seconds)
    catalog = read_partial_catalog(dataset, findings, twins)
    summary = _summary(catalog, findings)
    if arguments.videos and len(catalog.clips):
        summary.append(check_videos(catalog.clips, arguments.videos, findings, dataset.times))

    _say(summary, to_error=arguments.print)
    problems = list(dict.fromkeys(findings.problems))
    shown = abridged(problems)
    _say([with_flags(f"Note: {note}") for note in findings.notes])
    _say([with_flags(f"Problem: {cause}") for cause in shown])
    if problems:
        rest = f" All are listed in {_in_a_file(problems)}." if shown != problems else ""
        _say([f"Found {_count(len(problems), 'problem')}.{rest}"])
        return 1
    if arguments.print:
        splits = dict(zip(catalog.clips["clip"], catalog.clips["split"], strict=True))
        rows = zip(catalog.captions["clip"].tolist(), catalog.captions["caption"].tolist(), strict=True)
        table = "".join(f"{clip}\t{splits[clip]}\t{caption}\n" for clip, caption in rows)
        # Data, so UTF-8 whatever the locale.
        sys.stdout.buffer.write(f"clip\tsplit\tcaption\n{table}".encode())
        sys.stdout.buffer.flush()
    _say(["No problems found."], to_error=arguments.print)
    return 0


def _in_a_file(problems: list[str]) -> str:
    with tempfile.NamedTemporaryFile("wb", prefix="lstm-ls-problems-", suffix=".txt", delete=False) as file:
        file.write("".join(f"{visible(line)}\n" for line in problems).encode(errors="backslashreplace"))
    return file.name


def _dataset(arguments: argparse.Namespace) -> "Dataset":
    from lstm_ls.config.load import dataset_settings
    from lstm_ls.data.locate import caption_files

    custom = dataset_settings(
        captions=arguments.captions,
        videos=arguments.videos,
        subtitles=True,  # the user has named their folder
        mapping=arguments.mapping,
        encoding=arguments.encoding,
        columns=dict(arguments.column),
        **{
            name: getattr(arguments, name)
            for name in ("times", "text_files", "source_pattern", "missing_clips")
        },
    )
    if arguments.captions.is_dir() and not arguments.mapping and not arguments.column:
        for layout in ("msvd", "mvad", "lsmdc", "msrvtt"):
            known = custom.model_copy(update={"layout": layout, "root": custom.captions, "captions": None})
            if caption_files(known):
                return known
    return custom


def _summary(catalog: "Catalog", findings: "Findings") -> list[str]:
    from lstm_ls.data.catalog import SPLITS

    lines = []
    for form in dict.fromkeys(findings.formats.values()):
        paths = [str(path) for path, found in findings.formats.items() if found == form]
        more = f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
        lines.append(f"Read {', '.join(paths[:3])}{more} ({form})")
    clips, captions = catalog.clips, catalog.captions
    if not len(clips):
        return lines
    lines.append(f"{_count(len(clips), 'clip')}, {_count(len(captions), 'caption')}")
    counts = captions["clip"].value_counts()
    for split in SPLITS:
        names = clips.loc[clips["split"] == split, "clip"]
        lines.append(f"  {split}: {_count(len(names), 'clip')}, {_count(counts.loc[names].sum(), 'caption')}")
    lines.append(_grouping(catalog))
    lines.append(f"For example, {captions['clip'].iloc[0]}: {captions['caption'].iloc[0]}")
    return lines


def _grouping(catalog: "Catalog") -> str:
    sizes = catalog.clips["source"].value_counts()
    if sizes.iloc[0] == 1:
        return (
            "Each clip is its own source video. If several clips were cut from one video, "
            "give --source-pattern or --column source=HEADER, so that they stay in the same split."
        )
    largest = []
    for source in sizes[sizes > 1].index[:3]:
        names = catalog.clips.loc[catalog.clips["source"] == source, "clip"].tolist()
        largest.append(f"{source} has {len(names):,} ({', '.join(names[:2])}{', ...' * (len(names) > 2)})")
    return f"The clips are pieces of {_count(len(sizes), 'source video')}: {'; '.join(largest)}"


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def _say(lines: list[str], *, to_error: bool = True) -> None:
    stream = sys.stderr if to_error else sys.stdout
    # The terminal's encoding may lack a caption's letters, and a file's name may not be text at all.
    encoding = stream.encoding or "utf-8"
    text = "".join(f"{visible(line)}\n" for line in lines)
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()
