"""Normalise, shorten and compare the names of clips."""

import re
import unicodedata

from lstm_ls.video.files import VIDEO_SUFFIXES

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u202a-\u202e\u2060]")
_LANGUAGE = re.compile(r"\.([a-z]{2}|q[a-t][a-z])([-_][A-Za-z]{2,4})?$")  # qaa to qtz are for private use
SUBTITLE_SUFFIXES = (".srt", ".vtt")


def clean_name(name: str) -> str:
    """Normalise a name across systems: macOS decomposes accents, and Windows writes `\\`."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", _INVISIBLE.sub("", name))
    name = " ".join(name.split())
    if name.startswith('"') and name.endswith('"') and "\\" in name:
        name = name[1:-1]  # Explorer's "Copy as path"
    if "/" in name or "\\" in name:
        name = "/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))
    return name


def without_suffix(name: str) -> str:
    """Remove a video suffix, such as `.mp4`. Any other stays, since ids may hold full stops."""
    base, _, suffix = name.rpartition(".")
    is_suffix = f".{suffix.lower()}" in VIDEO_SUFFIXES and not suffix.isdigit()  # talk_3.264 is a time
    return base if base and is_suffix else name


def stem(name: str) -> str:
    return path_parts(without_suffix(name))[-1]


def path_parts(name: str) -> list[str]:
    """Split a name at its slashes. The id `N/A` stays whole."""
    return [name] if name.upper() == "N/A" else name.split("/")


def same_tail(first: str, second: str) -> bool:
    """Whether one path is the end of the other, suffixes aside."""
    first, second = f"/{without_suffix(first)}", f"/{without_suffix(second)}"
    return first.endswith(second) or second.endswith(first)


def without_language(name: str) -> str:
    """Remove the language code from a subtitle file's stem: `talk.en` and `talk.pt-BR` give `talk`."""
    return name if without_suffix(name) != name else _LANGUAGE.sub("", name)


def cut_name(name: str, start: float | None, end: float | None) -> str:
    """Name a part of a video as MSVD does: `talk_12.5_20`, or `talk_12.5_end` if it has no end."""
    if start is None and end is None:
        return name
    return f"{name}_{_seconds(start or 0)}_{'end' if end is None else _seconds(end)}"


def _seconds(time: float) -> str:
    return f"{time:.3f}".rstrip("0").rstrip(".")
