"""Recognising a camera movement in an English query, as in "the camera pans left over a beach"."""

import re

from lstm_ls.features.camera import HANDHELD, STATIC

# Without the word "camera", a movement must start the query: "a car zooms out of a garage" names none.
_CAMERA = r"(?:(?:the |a )?camera (?:is )?(?:\w+ly )?)"
_PAN, _TILT, _ZOOM = r"pan(?:s|ning)?", r"tilt(?:s|ing)?", r"zoom(?:s|ing)?"
_STILL, _SHAKY = r"(?:static|still|stationary|fixed)", r"(?:hand-?held|shaky)"


def _state(word: str) -> str:
    return rf"{_CAMERA}{word}(?! \w+ing)|^(?:a )?{word} camera|{word} (?:shot|footage)|^{word}$"


PATTERNS = {
    **{
        f"pans {side}": rf"(?:{_CAMERA}(?:{_PAN}|moves|moving)|^{_PAN}) (?:(?:from )?(?:the )?{other} )?"
        rf"(?:to (?:the )?)?{side}(?! to (?:the )?{other})|^{side} pan$"
        for side, other in (("left", "right"), ("right", "left"))
    },
    **{
        f"tilts {side}": rf"(?:{_CAMERA}(?:{_TILT}|{_PAN}|moves|moving)|^{_TILT}) {side}(?:wards?)?"
        for side in ("up", "down")
    },
    **{
        f"zooms {side}": rf"(?:{_CAMERA}|^(?:\w+ly |slow )?){_ZOOM}[ -]{side}(?: on)?"
        for side in ("in", "out")
    },
    STATIC: _state(_STILL),
    HANDHELD: _state(_SHAKY),
}


def split_camera(query: str) -> tuple[str | None, str]:
    """Return the camera movement that a query names, if any, and the rest of the query."""
    for camera, pattern in PATTERNS.items():
        if match := re.search(rf"\b(?:{pattern})\b", query, re.IGNORECASE):
            return camera, " ".join(f"{query[: match.start()]} {query[match.end() :]}".split())
    return None, query
