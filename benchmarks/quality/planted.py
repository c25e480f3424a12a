"""python -m benchmarks.quality planted: does one export turn footage with planted faults into a clean set?

The good scenes are three seconds of test clips, in three sizes and at two rates. A plain caption stands in
for a model's, since no rule reads it. The set's contact sheet is left in the project's folder.
"""

import json
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import lstm_ls
from benchmarks.quality.clips import clips_of, run
from lstm_ls.video.bars import WHOLE, inside_bars

GOOD, SECONDS = 24, 3
REELS = {"a": ((480, 270), 25), "b": ((320, 240), 30), "c": ((384, 216), 25)}  # size and rate
OPTIONS: dict[str, Any] = {"seconds": "2-6", "size": "416x240", "fps": 16, "skip": "duplicates,static,text"}

Shot = tuple[str, Sequence[Image.Image], float]  # what it is, its pictures, and its seconds


def measure(msvd: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    folder = scratch / "planted"
    kinds = _write_footage(msvd, folder / "videos")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Captioner) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        model = {"server": f"http://127.0.0.1:{server.server_port}/v1", "name": "plain", "frames": 1}
        dataset = {"videos": "videos", "scenes": True, "search": True, "effort": "quick", "shards": 1}
        settings = {"datasets": {"custom": dataset}, "experiments": {"pretrained": {"model": model}}}
        run(folder, settings | {"scenes": {"shortest": 2}})
        server.shutdown()
    exported = lstm_ls.Project(folder).export("txt", prefix="ohwx", **OPTIONS)
    kept = Counter(
        next(kind for end, kind in kinds[video] if (start + stop) / 2 < end)
        for video, start, stop in exported[["video", "start", "end"]].itertuples(index=False)
    )
    clips = [_pictures(Path(file)) for file in exported["file"]]
    _contact_sheet(clips).save(folder / "sheet.png")
    yield {
        "planted": Counter(kind for reel in kinds.values() for _, kind in reel),
        "exported": kept,
        "sizes and frames": sorted({(*clip[0].size, len(clip)) for clip in clips}),
        "with bars": sum(inside_bars(np.array(clip[::4])) != WHOLE for clip in clips),
    }


def _write_footage(msvd: Path, folder: Path) -> dict[str, list[tuple[float, str]]]:
    """Write the reels, and return the end and the kind of each of their shots."""
    *takes, frozen, noisy = islice(_takes(msvd), GOOD + 2)
    reels: dict[str, list[Shot]] = {
        name: [("good", take, SECONDS) for take in takes[number :: len(REELS)]]
        for number, name in enumerate(REELS)
    }
    noise = np.random.default_rng(0).normal(0, 2, (30, *np.asarray(noisy[0]).shape))
    grainy = [Image.fromarray(one) for one in (np.asarray(noisy[0]) + noise).clip(0, 255).astype(np.uint8)]
    for name, at, shape in (("a", 1, (480, 200)), ("c", 2, (288, 216))):
        barred = [ImageOps.pad(ImageOps.fit(one, shape), REELS[name][0]) for one in reels[name][at][1]]
        reels[name][at] = "good, with bars", barred, SECONDS
    reels["a"].insert(0, ("short title card", [_card("Our Summer", "black", "white")], 1))
    reels["a"].insert(4, ("title card", [_card("Episode Four\nThe Journey Home", "#203050", "white")], 3))
    reels["b"].insert(2, ("title card", [_card("Key points\n- Plan\n- Build\n- Ship", "white", "black")], 3))
    reels["b"].insert(5, ("still", frozen[:1], 3))
    reels["c"].insert(4, ("still", grainy, 3))
    reels["c"] += [("copy", takes[9], SECONDS), ("copy", takes[12], SECONDS)]
    reels["d"] = [("copy", takes[9], SECONDS)]
    folder.mkdir(parents=True, exist_ok=True)
    for name, shots in reels.items():
        if not (file := folder / f"{name}.mp4").exists():
            _write_reel(file, shots, *REELS.get(name, ((256, 144), 30)))
    return {
        f"{name}.mp4": list(zip(np.cumsum([one[2] for one in shots]), [one[0] for one in shots], strict=True))
        for name, shots in reels.items()
    }


def _takes(msvd: Path) -> Iterator[list[Image.Image]]:
    """Yield the first seconds of test clips of different videos, if they have no sudden change."""
    for clip in {clip.name[:11]: clip for clip in clips_of(msvd, "test")}.values():
        with av.open(str(clip.path)) as file:
            count = round(SECONDS * (file.streams.video[0].average_rate or 25))
            pictures = [frame.to_image() for frame in islice(file.decode(video=0), count)]
        small = np.stack([np.asarray(one.resize((16, 9)), float) for one in pictures])
        if len(pictures) == count and np.abs(np.diff(small, axis=0)).mean((1, 2, 3)).max() < 12:
            yield pictures


def _card(text: str, background: str, ink: str) -> Image.Image:
    card = Image.new("RGB", (480, 270), background)
    ImageDraw.Draw(card).multiline_text((240, 135), text, ink, ImageFont.load_default(32), "mm")
    return card


def _write_reel(path: Path, shots: Sequence[Shot], size: tuple[int, int], rate: int) -> None:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate, options={"preset": "ultrafast"})
        stream.width, stream.height = size
        for _, pictures, seconds in shots:
            for number in range(count := round(seconds * rate)):
                picture = ImageOps.fit(
                    pictures[number * len(pictures) // count], size, Image.Resampling.BILINEAR
                )
                file.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture))))
        file.mux(stream.encode())


def _pictures(path: Path) -> list[Image.Image]:
    with av.open(str(path)) as file:
        return [frame.to_image() for frame in file.decode(video=0)]


def _contact_sheet(clips: Sequence[Sequence[Image.Image]]) -> Image.Image:
    """Return each clip's first, middle and last frame, three clips a row."""
    sheet = Image.new("RGB", (9 * 170, -(-len(clips) // 3) * 100), "magenta")
    for at, picture in enumerate(one for clip in clips for one in (clip[0], clip[len(clip) // 2], clip[-1])):
        sheet.paste(picture.resize((166, 96)), (at % 9 * 170 + 2, at // 9 * 100 + 2))
    return sheet


class _Captioner(BaseHTTPRequestHandler):
    """An OpenAI-compatible server that gives every clip one caption."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": "A scene."},
        }
        body = json.dumps({"choices": [choice], "data": [{"id": "plain"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_: object) -> None:
        pass
