"""Six sampled frames of each video at 224 x 224, against the libraries that are installed."""

import math
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import Inputs, Run, apart, race, require, summary
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.files import find_videos
from lstm_ls.video.requests import Geometry, Sampling, Span

FRAMES, SIZE = 6, (224, 224)
# A job decodes a shard, so a few videos are repeated: starting and ending would otherwise weigh too much.
LEAST_CLIPS, MOST_CLIPS = 100, 200
# On a scale of 255. Libraries convert colours a little differently.
MOST_DIFFERENCE = 2


def measure(inputs: Inputs) -> dict[str, Any]:
    if not (files := videos(inputs)):
        raise UserError(f"There are no videos in {inputs.originals}.")
    peers = {name: partial(baseline, name) for name in READERS if apart(_works, name, files[0])}
    runs = race(inputs, {"ours": ours, **peers})
    for name in peers:
        differences = np.abs(runs[name].result.astype(np.int16) - runs["ours"].result).mean((1, 2, 3, 4))
        runs[name].notes["videos_that_differ"] = len(set(compress(files, differences > MOST_DIFFERENCE)))
    # One that seeks to the wrong frames still counts as a baseline.
    require(not all(runs[name].notes["videos_that_differ"] for name in peers), "no library gives our frames")
    return summary(runs, min(peers, key=lambda name: runs[name].seconds)) | {
        "work": f"{len(files)} clips, of {len(set(files))} videos"
    }


def videos(inputs: Inputs) -> list[Path]:
    files = [inputs.originals / name for name in find_videos(inputs.originals)][:MOST_CLIPS]
    return files * math.ceil(LEAST_CLIPS / max(1, len(files)))


def ours(inputs: Inputs, run: Run) -> np.ndarray:
    """Starting the decoding processes is timed too."""
    from lstm_ls.video.clips import Frames, decode_clips

    spans, geometry = list(map(Span, videos(inputs))), Geometry(SIZE, SIZE, "bilinear")
    with run.timed():
        found = list(decode_clips(spans, Sampling(FRAMES, 1), geometry, workers=inputs.threads, timeout=600))
    require(all(isinstance(one, Frames) for one in found), "a video does not decode")
    return np.stack([one.pixels[:, 0] for one in found if isinstance(one, Frames)])


def baseline(name: str, inputs: Inputs, run: Run) -> np.ndarray:
    """A video for each core at a time, which is quicker than threads within one. Imports are not timed."""
    files = videos(inputs)
    keep_freed_memory(32 << 20)  # as our decoders do
    READERS[name](files[0])
    with run.timed(), ThreadPoolExecutor(inputs.threads) as threads:
        found = list(threads.map(READERS[name], files))
    return np.stack(found)


def _sampled(count: int) -> list[int]:
    return [(2 * item + 1) * count // (2 * FRAMES) for item in range(FRAMES)]


def _resized(frames: Any) -> np.ndarray:
    """As the backbones were trained: by Pillow, which filters where it shrinks."""
    return np.array([Image.fromarray(frame).resize(SIZE, Image.Resampling.BILINEAR) for frame in frames])


def _opencv(path: Path) -> np.ndarray:
    import cv2

    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    wanted, frames = _sampled(int(capture.get(cv2.CAP_PROP_FRAME_COUNT))), []
    for number in range(wanted[-1] + 1):
        capture.grab()
        if number in wanted:
            frames += [cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)] * wanted.count(number)
    return _resized(frames)


def _decord(path: Path) -> np.ndarray:
    from decord import VideoReader

    reader = VideoReader(str(path), num_threads=1)
    return _resized(reader.get_batch(_sampled(len(reader))).asnumpy())


def _torchcodec(path: Path) -> np.ndarray:
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(path, dimension_order="NHWC", num_ffmpeg_threads=1)
    return _resized(decoder.get_frames_at(_sampled(len(decoder))).data.numpy())


def _works(name: str, path: Path) -> bool:
    try:
        READERS[name](path)
    except (ImportError, OSError, RuntimeError) as error:
        print(f"  {name} is left out: {str(error).splitlines()[0]}", file=sys.stderr)
        return False
    return True


READERS: dict[str, Callable[[Path], np.ndarray]] = {
    "opencv": _opencv,
    "decord": _decord,
    "torchcodec": _torchcodec,
}
