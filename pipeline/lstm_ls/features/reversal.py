"""Clips as they would be if their videos were played backwards."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lstm_ls.config.settings import MOTION
from lstm_ls.features.clips import Clip
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.features.video_reader import VideoReader
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import lasting_decoder
from lstm_ls.video.requests import Frames, Span


def reversed_clips(
    clips: Iterable[Clip | Failure], spans: Iterable[Span], reader: VideoReader
) -> Iterator[Clip | Failure]:
    """Yield each clip backwards. Features of single frames are reordered, and others computed again."""
    stills = list(filter(_reads_single_frames, reader.backbones))
    reader = replace(reader, backbones=[one for one in reader.backbones if one not in stills])
    for clip, span in zip(clips, spans, strict=True):
        ask = lasting_decoder(reader.decode_timeout).ask
        moving = reader.clip(
            {request: _backwards(ask("decode", span, *request)) for request in reader.requests}
        )
        if isinstance(clip, Failure) or isinstance(moving, Failure):
            yield clip if isinstance(clip, Failure) else moving
            continue
        features = dict(moving.features)
        for spec in stills:
            rows = clip.features_of(spec)
            by_view = rows.reshape(-1, spec.frames, rows.shape[1])  # the views themselves have no order
            features[spec.identity] = by_view[:, ::-1].reshape(rows.shape).copy()
        yield replace(moving, features=features)


def _reads_single_frames(spec: BackboneSpec) -> bool:
    return spec.sampling.length == 1 and spec.family != MOTION


def _backwards(frames: Frames | Failure) -> Frames | Failure:
    return frames if isinstance(frames, Failure) else replace(frames, pixels=frames.pixels[::-1, ::-1].copy())
