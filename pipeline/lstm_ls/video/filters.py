"""Run frames through FFmpeg's filters."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import av
from av.filter import Graph

LEAST_SIDE = 8  # pixels; the deinterlacer refuses less


def deinterlaced(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Yield each frame, and in place of one that is flagged as interlaced, the picture of its first field.

    The missing lines come from the neighbouring frames where nothing moves, and are otherwise interpolated.
    """
    for (is_interlaced, width, height, _), run in groupby(frames, _form):
        if not is_interlaced or min(width, height) < LEAST_SIDE:
            yield from run
            continue
        graph = filter_graph("bwdif", "mode=send_frame", frame := next(run))
        graph.vpush(frame)
        # Each frame brings out the one before it. Ending the stream instead would leave a lone frame combed.
        for following in chain(run, [None]):
            graph.vpush(frame := following or frame)
            yield graph.vpull()


def filter_graph(name: str, options: str, *inputs: av.VideoFrame) -> Graph:
    """Return a graph of one filter, whose inputs take frames like these."""
    graph = Graph()
    graph.threads = 1
    node = graph.add(name, options)
    for number, frame in enumerate(inputs):
        form = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
        source = graph.add("buffer", f"{form}:colorspace={frame.colorspace}:range={frame.color_range}")
        source.link_to(node, 0, number)
    node.link_to(graph.add("buffersink"))
    graph.configure()
    return graph


def _form(frame: av.VideoFrame) -> tuple[bool, int, int, str]:
    return frame.interlaced_frame, frame.width, frame.height, frame.format.name
