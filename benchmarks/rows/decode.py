"""Six sampled frames of each video at 224 x 224, against the libraries that are installed.

Each library reads the videos once, and the quickest then races us on them all. The others' times are scaled.
TorchCodec runs as its docs advise, with approximate seeking and its own resizing, whose pixels are close to
ours. As `torchcodec+` it seeks exactly and leaves the resizing to Pillow, which gives the very same.
"""

import math
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import Inputs, Run, race, require, summary
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.files import find_videos
from lstm_ls.video.requests import Frames, Geometry, Sampling, Span

FRAMES, SIZE = 6, (224, 224)
# A job decodes a shard, so a few videos are repeated: starting and ending would otherwise weigh too much.
LEAST_CLIPS, MOST_CLIPS = 75, 200
# On a scale of 255. Libraries convert colours a little differently.
MOST_DIFFERENCE = 2


def measure(inputs: Inputs) -> dict[str, Any]:
    if not (files := [inputs.originals / name for name in find_videos(inputs.originals)][:MOST_CLIPS]):
        raise UserError(f"There are no videos in {inputs.originals}.")
    repeats = math.ceil(LEAST_CLIPS / len(files))
    heats = race(inputs, {name: partial(baseline, name, files, repeats) for name in READERS}, rounds=1)
    if not (peers := {name: run for name, run in heats.items() if run.result is not None}):
        raise UserError("None of the libraries reads these videos.")
    best = min(peers, key=lambda name: peers[name].seconds)
    clips = files * repeats
    runs = race(inputs, {"ours": partial(ours, clips), best: partial(baseline, best, clips, 1)})
    runs |= {name: run for name, run in peers.items() if name != best}
    for name in peers:
        theirs, own = (runs[one].result[: len(files)].astype(np.int16) for one in (name, "ours"))
        differences = np.abs(theirs - own).mean((1, 2, 3, 4))
        runs[name].notes["videos_that_differ"] = int((differences > MOST_DIFFERENCE).sum())
    # One that seeks to the wrong frames still counts as a baseline.
    require(not all(runs[name].notes["videos_that_differ"] for name in peers), "no library gives our frames")
    return summary(runs, min(peers, key=lambda name: runs[name].seconds)) | {
        "work": f"{len(clips)} clips, of {len(files)} videos"
    }


def ours(files: list[Path], inputs: Inputs, run: Run) -> np.ndarray:
    """Starting the decoding processes is timed too."""
    from lstm_ls.video.clips import decode_clips

    spans, geometry = list(map(Span, files)), Geometry(SIZE, SIZE, "bilinear")
    with run.timed():
        found = list(decode_clips(spans, Sampling(FRAMES, 1), geometry, workers=inputs.threads, timeout=600))
    require(all(isinstance(one, Frames) for one in found), "a video does not decode")
    return np.stack([one.pixels[:, 0] for one in found if isinstance(one, Frames)])


def baseline(name: str, files: list[Path], scale: int, inputs: Inputs, run: Run) -> np.ndarray | None:
    """A video for each core at a time, which is quicker than threads within one. Imports are not timed."""
    keep_freed_memory(32 << 20)  # as our decoders do
    try:
        READERS[name](files[0])
    except (ImportError, OSError, RuntimeError) as error:
        print(f"  {name} is left out: {str(error).splitlines()[0]}", file=sys.stderr)
        return None
    with run.timed(scale), ThreadPoolExecutor(inputs.threads) as threads:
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
    from torchcodec.transforms import Resize

    decoder = VideoDecoder(path, dimension_order="NHWC", seek_mode="approximate", transforms=[Resize(SIZE)])
    return np.asarray(decoder.get_frames_at(_sampled(len(decoder))).data)


def _torchcodec_with_pillow(path: Path) -> np.ndarray:
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(path, dimension_order="NHWC")
    return _resized(decoder.get_frames_at(_sampled(len(decoder))).data.numpy())


READERS: dict[str, Callable[[Path], np.ndarray]] = {
    "opencv": _opencv,
    "decord": _decord,
    "torchcodec": _torchcodec,
    "torchcodec+": _torchcodec_with_pillow,
}
