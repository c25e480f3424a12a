"""A user's own captions: one file, a folder of files, or a file beside each video."""

from functools import cache
from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats import checked, read_file
from lstm_ls.data.formats.document import Options
from lstm_ls.data.layouts.aligned import read_aligned
from lstm_ls.data.layouts.caption_detection import find_transcript
from lstm_ls.data.layouts.selection import TITLED, Selection, select
from lstm_ls.data.layouts.sidecars import read_sidecars
from lstm_ls.data.mapping import apply_mapping
from lstm_ls.data.names import SUBTITLE_SUFFIXES, clean_name, without_suffix
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.files import find_videos


def files(dataset: Dataset) -> list[Path]:
    chosen = select(dataset.captions, dataset.videos, dataset.mapping, dataset.subtitles)
    return [*chosen.tables, *chosen.lists.values(), *chosen.sidecars, *filter(None, [chosen.mapping])]


def read(dataset: Dataset, findings: Findings) -> list[CaptionEntry]:
    chosen = select(dataset.captions, dataset.videos, dataset.mapping, dataset.subtitles)
    if chosen.subtitles and not dataset.subtitles:
        has_others = chosen.tables or chosen.sidecars
        if speech := find_transcript(chosen) if has_others else next(iter(chosen.subtitles)):
            raise UserError(
                f"{dataset.captions or dataset.videos} holds subtitles, such as {speech}, and no captions. "
                "If they describe what is seen, set `subtitles: true`. "
                "To caption the videos without them, set `scenes: true`, and no `captions`."
            )
    if not chosen.tables and not chosen.sidecars:
        raise UserError(
            f"{dataset.captions or dataset.videos} holds no captions. "
            "Set `captions` to a caption file, or put a .txt file of the same name beside each video. "
            "If you have no captions, set `scenes: true`."
        )
    for path in chosen.passed_over if chosen.sidecars else ():
        if path.suffix.lower() not in (".txt", *SUBTITLE_SUFFIXES) and TITLED.search(path.stem):
            findings.problem(
                path,
                "the captions could be in this file, or in .txt files such as "
                f"{next(iter(chosen.sidecars))}. Name this file as the captions, or move it away.",
            )
    index = cache(lambda: VideoIndex(find_videos(dataset.videos) if dataset.videos else ()))
    options = Options(
        dataset.encoding,
        dataset.columns,
        dataset.times,
        dataset.text_files,
        has_video=lambda name: index().has(name),
    )
    return read_selection(chosen, options, findings)


def read_selection(chosen: Selection, options: Options, findings: Findings) -> list[CaptionEntry]:
    for path in chosen.passed_over:
        findings.tally("Ignored files that are not the captions of any video", path)
    for path in chosen.subtitles:
        findings.tally("Ignored subtitles, since there are other caption files", path)
    entries = []
    for path, split in chosen.tables.items():
        if path in chosen.lists:
            found = list(checked(read_aligned(chosen.lists[path], path, options, findings), findings, split))
        else:
            found = read_file(path, options, findings, split)
        entries += _from_its_folder(found, path.parent, chosen.base)
    entries += read_sidecars(chosen.sidecars, options, findings)
    if chosen.mapping is None:
        return entries
    return list(apply_mapping(entries, chosen.mapping, options.encoding, findings))


def _from_its_folder(entries: list[CaptionEntry], folder: Path, base: Path | None) -> list[CaptionEntry]:
    """Resolve the names in a subfolder's table against the videos beside it, as in a videofolder."""
    if base is None or base.resolve() not in folder.resolve().parents:
        return entries
    below = folder.resolve().relative_to(base.resolve()).as_posix()
    beside = {
        spelling for name in map(clean_name, find_videos(folder)) for spelling in (name, without_suffix(name))
    }
    return [
        one._replace(name=clean_name(f"{below}/{one.name}"), is_local=True) if one.name in beside else one
        for one in entries
    ]
