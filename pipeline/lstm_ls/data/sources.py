"""Infer a clip's source video from its file name alone, so that no other file can change its split."""

import re

from lstm_ls.data.names import stem

_NAMED = (
    re.compile(r"([A-Za-z0-9_-]{11})_\d+_\d+"),  # a YouTube id, a start and an end: MSVD, VATEX
    re.compile(r"([A-Za-z0-9_-]{11})_\d+_\d+to\d+"),  # OpenVid
    re.compile(r"(.+)-Scene-\d+"),  # PySceneDetect
    re.compile(r"(.+)_DVS\d+"),  # M-VAD
    re.compile(r"(.+)_\d\d\.\d\d\.\d\d\.\d+-\d\d\.\d\d\.\d\d\.\d+"),  # LSMDC
    re.compile(r"(.+_g\d\d)_c\d\d"),  # UCF101
)
_PIECE = "(?i:scene|(?:sub)?clip|part|seg(?:ment)?|shot|chunk|cut|split|event)"
# After a UUID, a hash or a YouTube id, anything with a number.
_AFTER_AN_ID = re.compile(
    r"((?:[a-z]+_)??(?:(?:[0-9a-f]{4,12}-){4}[0-9a-f]{12}|[0-9a-f]{16,}|(?P<youtube>[A-Za-z0-9_-]{11})))[_.-].*\d.*"
)
# After a long number that is no date, nothing but numbers.
_AFTER_A_NUMBER = re.compile(rf"((?!(?:19|20)\d\d[01]\d[0-3]\d)\d{{6,}})[_.-](?:[\d_.:-]|to|{_PIECE})*\d")
_RANDOM = re.compile(r"(?=[a-z][A-Z]|[A-Z]{2}[a-z]|[A-Za-z]\d|\d[A-Za-z])")
_NUMBERED_PIECE = re.compile(rf"(.*?[^\s_.-])[\s_.-]+{_PIECE}[\s_.-]?\d[\d_.-]*")
_CLOCK = r"\d\d[.:_-]\d\d[.:_-]\d\d(?:\.\d+)?"
_CLOCKS = re.compile(rf"(.+)[_-]{_CLOCK}(?:[_-]|_?to_?){_CLOCK}(?:-seg\d+)?")
_RANGE = re.compile(r"(.+)[_-](\d+(?:\.\d+)?)s?(?:[_-]|_?to_?)(\d+(?:\.\d+)?)s?")
_LABELLED = re.compile(
    r"(.+?)[_-](?:(?:start|from)_?[\d.]+[_-](?:end|to)_?[\d.]+|f\d+[_-]f\d+|\d+m\d+s[_-]\d+m\d+s)"
)
_GENERIC = re.compile(r"(video|clip|movie|output|scene|take)?[ _-]?\d*", re.IGNORECASE)
# What a whole collection is called, and so no one video.
_COLLECTION = re.compile(
    r"(video|vid|clip|img|cam|my|sample|train|val|valid|validation|test|data)s?", re.IGNORECASE
)


def source_of(video: str, pattern: str | None = None) -> str:
    """Return the name of the video that a file was cut from.

    If the user's `pattern` matches the name, or else the path, its group or whole match is the source.
    A generic name, such as `001`, includes its folder, so its split can change if `videos` names another.
    """
    folder, name = video.rpartition("/")[0], stem(video)
    if pattern and (match := re.search(pattern, name) or re.search(pattern, video)):
        return match[1 if match.re.groups else 0] or name
    for known in _NAMED:
        if match := known.fullmatch(name):
            return match[1]
    match = _AFTER_AN_ID.fullmatch(name)
    if match and (not match["youtube"] or len(_RANDOM.findall(match["youtube"])) > 1):
        return match[1]
    if match := _AFTER_A_NUMBER.fullmatch(name):
        return match[1]
    whole = folder.rpartition("/")[2]
    # As talk/part1 and talk/150_300. But dogs/clip1 is more often a video of its own.
    is_piece = _whole_of(f"of_{name}") == "of" and not is_generic(name)
    if is_piece and whole and not _COLLECTION.fullmatch(whole):
        return whole
    name = _whole_of(name) or name
    return f"{whole}/{name}" if folder and is_generic(name) else name


def is_generic(name: str) -> bool:
    """Whether other folders are likely to hold a file of this name."""
    return bool(_GENERIC.fullmatch(name))


def _whole_of(name: str) -> str | None:
    """Return a name without its time range or piece number, or None if it has neither."""
    match = _CLOCKS.fullmatch(name) or _LABELLED.fullmatch(name) or _NUMBERED_PIECE.fullmatch(name)
    if not match and (match := _RANGE.fullmatch(name)):
        # Not dates, nor counters such as `cam_1_2` and `dog_03_12`.
        start, end = float(match[2]), float(match[3])
        is_small = (end < 10 or re.fullmatch(r"0\d\d?", match[2])) and (start % 5 or end % 5)
        is_counter = is_small or re.search(r"(^|[\s_.-])\d{2,4}$", match[1])
        if end < start + 2 or (is_counter and not re.search(r"\.|to", name[match.end(1) :])):
            return None
    return match[1] if match and not _COLLECTION.fullmatch(match[1]) else None
