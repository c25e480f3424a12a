"""Read the margins that a container tells players to hide: MP4's clean aperture, Matroska's crop."""

import re

import av.logging
from av.container import InputContainer
from av.video.stream import VideoStream

Margins = tuple[int, ...]  # left, right, top and bottom; empty for none

_CROPPING = re.compile(r"^ +Frame Cropping: (\d+)/(\d+)/(\d+)/(\d+)$", re.MULTILINE)


def hidden_margins(container: InputContainer, stream: VideoStream) -> Margins:
    if not container.format.name.startswith(("mov", "matroska")):
        return ()
    # PyAV shows a stream's side data only in FFmpeg's description of the file, which goes through its log.
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        description = container.dumps_format()  # type: ignore[attr-defined]
    finally:
        av.logging.set_level(level)
    own = re.split(rf"(?m)^ +Stream #0:{stream.index}\b", description)[-1].partition("\n  Stream #")[0]
    margins = tuple(map(int, match.groups())) if (match := _CROPPING.search(own)) else ()
    return margins if any(margins) else ()
