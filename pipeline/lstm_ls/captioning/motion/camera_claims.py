"""Putting the measured camera movement in an English caption, in place of a model's guesses."""

import re

from lstm_ls.config.settings import DETAILED_PROMPT, Model
from lstm_ls.features.camera import HANDHELD, LABELS, STATIC

SENTENCES = {one: f"The camera {'is ' * (one in (STATIC, HANDHELD))}{one}." for one in LABELS}
_VERB = r"pan(?:s|ning)?|(?:tilt|zoom|follow|track)(?:s|ing)?|mov(?:es?|ing)|static|stationary|handheld|fixed"
# A clause whose subject is the camera, up to its sentence's end or to what the camera shows.
CLAIM = re.compile(
    r"(?:(?P<start>^|(?<=[.!?])\s+)|,? (?:as|while|and|with) |, )"
    rf"the camera(?: (?:is|remains|stays|then|appears|seems|to|be|not|\w+ly)){{0,4}} (?:{_VERB})\b"
    r"[^.!?]*?(?:,? (?:to |and )?(?:reveal|show|captur)(?:e?s?|ing) (?P<shown>[^.!?]+))?(?P<stop>[.!?]+|$)",
    re.IGNORECASE,
)


def with_camera(caption: str, camera: str | None, model: Model) -> str:
    """Return a caption that ends with the measured movement, if it guessed one or is a detailed one.

    A tuned model writes as its captions do, so only a last sentence that it has learnt from us is replaced.
    """
    if model.adapter_rank:
        rest = next(
            (caption.removesuffix(one) for one in SENTENCES.values() if caption.endswith(one)), caption
        )
    else:
        rest = CLAIM.sub(_without_claim, caption)
    if not camera or (rest == caption and (model.adapter_rank or model.prompt != DETAILED_PROMPT)):
        return caption
    rest = rest.strip()
    return f"{rest}{'.' * rest[-1:].isalnum()} {SENTENCES[camera]}".lstrip()


def _without_claim(claim: re.Match[str]) -> str:
    ending = claim["stop"] if claim["start"] is None else ""
    return ending + (f" The video shows {claim['shown']}." if claim["shown"] else "")
