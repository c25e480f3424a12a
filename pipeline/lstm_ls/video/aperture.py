"""Read the margins that a container tells players to hide: MP4's clean aperture, Matroska's crop."""

import re

from av.container import InputContainer
from av.video.stream import VideoStream

from lstm_ls.video.container import description

Margins = tuple[int, ...]  # left, right, top and bottom; empty for none

_CROPPING = re.compile(r"^ +Frame Cropping: (\d+)/(\d+)/(\d+)/(\d+)$", re.MULTILINE)


def hidden_margins(container: InputContainer, stream: VideoStream) -> Margins:
    if not container.format.name.startswith(("mov", "matroska")):
        return ()
    own = re.split(rf"(?m)^ +Stream #0:{stream.index}\b", description(container))[-1].partition(
        "\n  Stream #"
    )[0]
    margins = tuple(map(int, match.groups())) if (match := _CROPPING.search(own)) else ()
    return margins if any(margins) else ()
