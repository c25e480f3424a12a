"""Find which column of a table, or which key of a record, holds the clip, the caption or the times."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from lstm_ls.config.datasets import Columns
from lstm_ls.data import limits
from lstm_ls.data.entries import quoted

# As `key` spells them. Where a table has several, the earlier wins.
_FILES = "videopath filepath relativepath path videofile videofilename clipfile clippath filename file"
_VIDEOS = "video videoid videoname vid vidid youtubeid vidname"
_CLIPS = "clip clipid clipname"
_OTHERS = "imageid datei dateiname fichier archivo 视频 文件名 動画 видео id name key videos videourl"
_CAPTIONS = "caption description sentence text captiontext videocaption videodescription desc encap"
_OTHER_CAPTIONS = "annotation beschreibung legende descripcion descricao 描述 説明 описание"
# These often hold something else, so they are captions only where nothing above is.
_LAST_RESORT = ("reference", "prediction", "label", "response", "narration", "narrationtext")
_WITH_TIMES = ("query", "tag")  # and these only where they describe a part of a video
_STARTS = "start starttime timestart begin begintime from clipstart starttimestamp"
_ENDS = "end endtime timeend stop stoptime to clipend endtimestamp stoptimestamp"
VIDEOS = _VIDEOS.split()
USUAL = {
    "clip": f"{_FILES} {_CLIPS} {_VIDEOS} {_OTHERS}".split(),
    "caption": [*f"{_CAPTIONS} {_OTHER_CAPTIONS}".split(), *_LAST_RESORT],
    "split": ["split", "subset", "partition", "set", "datasplit"],
    "start": _STARTS.split(),
    "end": _ENDS.split(),
    "source": ["sourcevideo"],
}
# With times, the file to cut from is the video, and a clip id is only a row's label.
_CUT_FROM = f"{_FILES} {_VIDEOS} {_CLIPS} {_OTHERS}".split()
_NUMBERED = re.compile(r"s?\d*$")
UNNAMED = Columns(**dict.fromkeys(Columns.model_fields))
# Keys that may hold times: a length, a pair, one of two, or one alone.
LENGTH = re.compile("duration|length")
SPAN = re.compile(
    "time|segment|window|span(?!ish)|interval|moment|framerange|^(ts|frames|cuts?|period|(clip|video)?ranges?)$"
)
EDGE = re.compile(
    "(?<!^re)start(?!year)|begin|onset|anfang|debut|inicio|inizio|开始|開始|시작|начало|"
    "^((tc|mark|src|source)in|inpoint|firstframe|from(sec|ms|time|frame).*)$"
)
MOMENT = re.compile("(time|timestamp|timecode|ts|t|moment|offset)s?(in)?(s|secs?|seconds|ms|frames?)?")
_SECONDS = re.compile(r"((?<!beg)in)?(s|secs?|seconds?|h?hmmss|mmss)$")


@dataclass(frozen=True)
class Roles:
    """The number of the column that plays each role. A table may have several caption columns."""

    clip: int
    captions: tuple[int, ...]
    split: int | None = None
    start: int | None = None
    end: int | None = None
    source: int | None = None

    @property
    def used(self) -> set[int | None]:
        return {self.clip, *self.captions, self.split, self.start, self.end, self.source}


@lru_cache(maxsize=1024)
def key(header: str) -> str:
    """Return a header without its case, spaces, punctuation and accents."""
    letters = unicodedata.normalize("NFKD", header[:200].casefold())
    return "".join(letter for letter in letters if letter.isalnum())


def words(header: str) -> list[str]:
    """Split a header into lower-case words: `startMs` and `Start (ms)` both give start, ms."""
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", header[:200])]


@lru_cache(maxsize=1024)
def is_about_time(header: str) -> bool:
    name = key(header)
    is_edge = name in ("from", "to", "in", "out", "s", "e", "t0", "t1") or name.startswith(("end", "stop"))
    return bool(is_edge or EDGE.search(name) or MOMENT.fullmatch(name) or SPAN.search(name))


def candidates(header: Sequence[str], role: str, columns: Columns) -> list[int]:
    """Return the columns that could play `role`, the likeliest first."""
    keys = [key(cell) for cell in header]
    if (named := getattr(columns, role, None)) is not None:
        exact = [at for at, cell in enumerate(header) if cell.strip() == named]
        return exact or [at for at, cell in enumerate(keys) if cell and cell == key(named)]
    taken = {key(name) for name in columns.model_dump().values() if name}
    usual = USUAL[role]
    if role == "clip" and candidates(header, "start", columns):
        usual = _CUT_FROM
    if role == "caption" and any(map(is_about_time, header)):
        usual = [*usual, *_WITH_TIMES]
    ending = {"caption": _NUMBERED, "start": _SECONDS, "end": _SECONDS}.get(role)
    ranks = {}
    for at, cell in enumerate(keys):
        bare = ending.sub("", cell, count=1) if ending else cell
        if bare in usual and cell not in taken:
            ranks[at] = usual.index(bare)
    return sorted(ranks, key=ranks.__getitem__)


def is_header(row: Sequence[str], columns: Columns) -> bool:
    return bool(candidates(row, "clip", columns) and candidates(row, "caption", columns))


def find_roles(header: Sequence[str], columns: Columns) -> Roles:
    """Return the role of each column, judged by the headers.

    Raises ValueError, with a message for the user, where a column is missing or could be either of two.
    """
    found = {role: candidates(header, role, columns) for role in USUAL}
    shown = ", ".join(quoted(cell) for cell in header[:20] if cell.strip()) or "none"
    for role, matches in found.items():
        if not matches and (named := getattr(columns, role, None)) is not None:
            raise ValueError(f"there is no column {quoted(named)} (`columns.{role}`) among {shown}.")
    if missing := [role for role in ("clip", "caption") if not found[role]]:
        raise ValueError(
            f"there is no {' and no '.join(missing)} column among {shown}. Head the columns `clip` and "
            f"`caption`, within the first {limits.TITLE_ROWS + 1} rows, or set "
            f"{' and '.join(f'`columns.{role}`' for role in missing)}."
        )
    captions = _caption_columns(header, found.pop("caption"))
    for role, matches in found.items():
        if len(matches) > 1 and key(header[matches[0]]) == key(header[matches[1]]):
            raise ValueError(f"two columns are headed {quoted(header[matches[0]])}. Keep one for the {role}.")
    optional = {role: matches[0] for role, matches in found.items() if matches}
    return Roles(optional.pop("clip"), captions, **optional)


def caption_columns(header: Sequence[str], columns: Columns) -> list[int]:
    """Return the columns that hold captions, judged by their headers, or none if that is ambiguous."""
    try:
        return (
            list(_caption_columns(header, found)) if (found := candidates(header, "caption", columns)) else []
        )
    except ValueError:
        return []


def _caption_columns(header: Sequence[str], matches: list[int]) -> tuple[int, ...]:
    """Choose the caption columns among `matches`. Raises ValueError if they are of different kinds.

    `caption 1` and `caption 2` are both captions, but of `text` and `description`, either could be.
    """
    kinds = {at: _NUMBERED.sub("", key(header[at]), count=1) for at in matches}
    best = kinds[matches[0]]
    rivals = [at for at in matches if kinds[at] not in (best, *_LAST_RESORT, *_WITH_TIMES)]
    # Beside a `response`, the `text` is often the question.
    rivals += [at for at in matches if (best, kinds[at]) == ("text", "response")]
    if rivals and best != "caption":
        raise ValueError(
            f"the captions could be in {quoted(header[matches[0]])} or {quoted(header[rivals[0]])}. "
            "Set `columns.caption`."
        )
    return tuple(at for at in matches if kinds[at] == best)
