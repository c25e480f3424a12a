"""Putting the measured camera movement in an untuned model's English caption, in place of its guesses."""

import re

from lstm_ls.features.camera import HANDHELD, STATIC

SENTENCE = re.compile(r"(?s).+?(?:[.!?]+\s+|$)")
CLAIM = re.compile(
    r"\bthe camera(?: (?:is|remains|stays|then|appears|seems|to|be|not|\w+ly)){0,4} "
    r"(?:pan(?:s|ning)?|(?:tilt|zoom)(?:s|ing)?|mov(?:e|es|ing)|static|stationary|handheld)\b",
    re.IGNORECASE,
)


def with_camera(caption: str, camera: str, *, always: bool) -> str:
    """Replace a caption's sentences on the camera's movement by one that states `camera`, at the end.

    A caption that has none is left as it is, unless `always`.
    """
    if not (always or CLAIM.search(caption)):
        return caption
    others = "".join(one for one in SENTENCE.findall(caption) if not CLAIM.search(one)).rstrip()
    stop, verb = (
        "." if others[-1:].isalnum() else "",
        f"is {camera}" if camera in (STATIC, HANDHELD) else camera,
    )
    return f"{others}{stop} The camera {verb}.".lstrip()
