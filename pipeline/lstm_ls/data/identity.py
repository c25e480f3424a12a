"""Resolve the name in each caption entry to a video file and a unique clip name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from lstm_ls.data.entries import CaptionEntry, Findings, quoted
from lstm_ls.data.names import clean_name, cut_name, same_tail, stem, without_suffix
from lstm_ls.data.sources import source_of
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import UserError

# What Label Studio puts before the name of a file.
_UPLOAD = re.compile(r"(.*/)?data/(upload/(\d+/)?[0-9a-f]{8}-|local-files/\?d=)")


def identify(
    entries: list[CaptionEntry], index: VideoIndex, findings: Findings, pattern: str | None = None
) -> list[tuple[str, str, CaptionEntry]]:
    """Return (clip, video, entry) for each entry whose name is not ambiguous.

    A clip is called by its file's bare name, or by as much of the path as tells it from other captioned
    files, and then by its times.
    """
    entries = _already_cut([_as_uploaded(entry, index) for entry in entries], index, findings, pattern)
    places: dict[str, str] = {}
    for entry in entries:
        places.setdefault(entry.name, entry.where)
    videos = _videos(places, index, findings)
    titles = _titles(set(videos.values()))
    local = {videos[entry.name] for entry in entries if entry.is_local and entry.name in videos}
    if any("/" in titles[video] for video in local):  # each folder counts its own files
        titles |= {video: without_suffix(clean_name(video)) for video in local if "/" not in titles[video]}
    meanings: dict[str, tuple[object, CaptionEntry]] = {}
    identified = []
    for entry in entries:
        if (video := videos.get(entry.name)) is None:
            continue
        clip = cut_name(titles[video], entry.start, entry.end)
        meaning, first = meanings.setdefault(clip, ((video, entry.start, entry.end), entry))
        if meaning == (video, entry.start, entry.end):
            identified.append((clip, video, entry))
        else:
            findings.problem(
                entry.where,
                f"{quoted(clip)} is also the name of another clip ({first.where}). Rename a file.",
            )
    return identified


def _already_cut(
    entries: list[CaptionEntry], index: VideoIndex, findings: Findings, pattern: str | None
) -> list[CaptionEntry]:
    """Point entries at files that are already cut to their times.

    If there is no `talk` to cut from 5 to 15, but there is a `talk_5_15`, that file is the clip.
    """
    if not index.paths:
        return entries
    kept = []
    for entry in entries:
        if entry.start is not None and not index.has(entry.name):
            piece = cut_name(without_suffix(entry.name), entry.start, entry.end)
            if index.has(piece):
                findings.tally("Captions matched to a file that is already cut to their times", piece)
                source = entry.source or source_of(clean_name(entry.name), pattern)
                entry = entry._replace(name=piece, start=None, end=None, source=source)
        kept.append(entry)
    return kept


def _as_uploaded(entry: CaptionEntry, index: VideoIndex) -> CaptionEntry:
    """Remove the prefix that Label Studio gives to an uploaded file's name."""
    match = _UPLOAD.match(entry.name)
    return (
        entry._replace(name=unquote(entry.name[match.end() :]))
        if match and not index.has(entry.name)
        else entry
    )


def _videos(places: dict[str, str], index: VideoIndex, findings: Findings) -> dict[str, str]:
    """Map each name to its file or, if it has none, to the fullest spelling of that name."""
    videos, missing = {}, []
    for name, where in places.items():
        try:
            found = index.find(name)
        except UserError as error:
            findings.problem(where, str(error))
            continue
        if found is None:
            missing.append(name)
        elif found.encode(errors="replace").decode() != found:
            findings.problem(where, f"the path {quoted(found)} is not UTF-8. Rename it.")
        else:
            videos[name] = found
    for video, names in _grouped((video, name) for name, video in videos.items()).items():
        longest = max(names, key=len)
        for name in names:
            if not same_tail(name.casefold(), longest.casefold()) and stem(name) == stem(longest):
                findings.problem(
                    places[name],
                    f"{quoted(name)} and {quoted(longest)} ({places[longest]}) both lead to {video}. "
                    "Name each by its path in the video folder.",
                )
    videos |= _unpadded(missing, index.paths - set(videos.values()), findings)
    return videos | _fullest([name for name in missing if name not in videos], places, findings)


def _unpadded(names: list[str], unclaimed: frozenset[str], findings: Findings) -> dict[str, str]:
    """Match ids to files with leading zeros, since a spreadsheet turns the id 007 into 7."""
    padded = _grouped((stem(path).lstrip("0") or "0", path) for path in unclaimed if stem(path).isdigit())
    found = {name: padded[name][0] for name in names if len(padded.get(name, ())) == 1}
    for name, path in found.items():
        findings.tally("Ids matched to a file with leading zeros", f"{name} is {path}")
    return found


def _fullest(names: list[str], places: dict[str, str], findings: Findings) -> dict[str, str]:
    """Map each name that has no file to its fullest spelling.

    `a`, `a.mp4` and `clips/a.mp4` are one clip, and `x/a` and `y/a` are two.
    """
    videos = {}
    for group in _grouped((stem(name), name) for name in names).values():
        if len(group) == 1:
            videos[group[0]] = group[0]
            continue
        spellings = {without_suffix(name): name for name in sorted(group, key=lambda name: (len(name), name))}
        tails = _grouped(
            (bare.split("/", depth)[-1], bare) for bare in spellings for depth in range(bare.count("/") + 1)
        )
        for name in group:
            fuller = [bare for bare in tails[without_suffix(name)] if len(tails[bare]) == 1]
            if len(fuller) == 1:
                videos[name] = spellings[fuller[0]]
            else:
                findings.problem(
                    places[name],
                    f"{quoted(name)} could be {quoted(fuller[0])} or {quoted(fuller[1])}. Give its path.",
                )
    return videos


def _titles(videos: set[str]) -> dict[str, str]:
    """Map each video to its shortest unique name: its stem, or else its path."""
    titles: dict[str, str] = {}
    used: set[str] = set()
    for shorten in (stem, without_suffix):
        groups = _grouped((shorten(clean_name(video)), video) for video in videos - titles.keys())
        titles |= {
            group[0]: title for title, group in groups.items() if len(group) == 1 and title not in used
        }
        used = set(titles.values())
    return {video: titles.get(video, video) for video in videos}


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
