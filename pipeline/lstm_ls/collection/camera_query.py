"""Recognising a camera movement in an English query, as in "the camera pans left over a beach"."""

import re

from lstm_ls.features.camera import HANDHELD, STATIC

# Without the word "camera", a pan or a tilt must start the query: "a frying pan left on a stove" has none.
_CAMERA = r"(?:(?:the |a )?camera (?:is )?(?:\w+ly )?)"
_SHOT = r"(?:camera|shot|footage)"
_STILL = r"(?:static|still|stationary|fixed)"
_PAN, _TILT, _ZOOM = r"pan(?:s|ning)?", r"tilt(?:s|ing)?", r"zoom(?:s|ing)?"
PATTERNS = {
    **{
        f"pans {side}": rf"(?:{_CAMERA}(?:{_PAN}|moves|moving)|^{_PAN}) (?:to the )?{side}|^{side} pan$"
        for side in ("left", "right")
    },
    **{
        f"tilts {side}": rf"(?:{_CAMERA}(?:{_TILT}|{_PAN}|moves|moving)|^{_TILT}) {side}(?:wards?)?"
        for side in ("up", "down")
    },
    **{f"zooms {side}": rf"{_CAMERA}?{_ZOOM}[ -]{side}(?: on)?" for side in ("in", "out")},
    STATIC: rf"{_CAMERA}{_STILL}$|{_STILL} {_SHOT}|^static$",
    HANDHELD: rf"{_CAMERA}(?:hand-?held|shaky|shakes)|(?:hand-?held|shaky) {_SHOT}|^hand-?held$",
}


def split_camera(query: str) -> tuple[str | None, str]:
    """Return the camera movement that a query names, if any, and the rest of the query."""
    for camera, pattern in PATTERNS.items():
        if match := re.search(rf"\b(?:{pattern})\b", query, re.IGNORECASE):
            return camera, " ".join(f"{query[: match.start()]} {query[match.end() :]}".split())
    return None, query
