"""The built-in data set: short videos of a coloured shape in motion, and captions for them."""

import csv
import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import av
from PIL import Image, ImageDraw

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic

SEED = 0
SPLITS = {"train": 210, "validation": 30, "test": 60}
CAPTIONS_PER_CLIP = 6
SIDE = 160
FRAMES = 16
RATE = 8
# Pillow draws jagged edges, so frames are drawn this many times larger and then shrunk.
OVERSAMPLING = 2

Point = tuple[float, float]
Colour = tuple[int, int, int]

COLOURS: dict[str, Colour] = {
    "red": (230, 35, 35),
    "green": (35, 195, 60),
    "blue": (45, 95, 250),
    "yellow": (250, 225, 40),
}
# The distances of a shape's corners from its centre, at equal angles.
SHAPES: dict[str, list[float]] = {
    "ball": [0.85] * 40,
    "square": [1.1] * 4,
    "triangle": [1.2] * 3,
    "star": [1.25, 0.5] * 5,
}
SENTENCES = (
    "A {thing} is {doing}.",
    "A {thing} {does}.",
    "The {thing} is {doing}.",
    "There is a {thing} {doing}.",
    "A {thing} is {doing} on a dark background.",
)


@dataclass(frozen=True)
class Motion:
    """A way in which a shape moves, and the words for it, the commonest first.

    `path` maps time, from 0 to 1, to a place in the unit square.
    Each motion has an opposite that is its reverse, so no single frame tells them apart.
    """

    path: Callable[[float], Point]
    wordings: tuple[tuple[str, str], ...]


def _both_ways(path: Callable[[float], Point], verbs: tuple[str, ...], ways: tuple[str, str]) -> list[Motion]:
    """Return a motion and its reverse. `verbs` are each wording's two forms, as "sliding slides"."""
    return [
        Motion(own, tuple((f"{doing} {way}", f"{does} {way}") for doing, does in map(str.split, verbs)))
        for own, way in zip((path, lambda t: path(1 - t)), ways, strict=True)
    ]


SIDEWAYS = ("to the right", "to the left")
MOTIONS = (
    *_both_ways(lambda t: (0.2 + 0.6 * t, 0.5), ("sliding slides", "gliding glides"), SIDEWAYS),
    *_both_ways(lambda t: (0.5, 0.2 + 0.6 * t), ("moving moves", "going goes"), ("down", "up")),
    *_both_ways(
        lambda t: (0.2 + 0.6 * t, 0.75 - 0.5 * abs(math.sin(2 * math.pi * t))),
        ("bouncing bounces", "hopping hops"),
        SIDEWAYS,
    ),
)


@dataclass(frozen=True)
class Scene:
    name: str
    split: str
    colour: str
    shape: str
    motion: Motion


def render(root: Path) -> None:
    """Write `root`/videos and `root`/captions.csv, the same each time. An earlier demo is replaced."""
    if root.exists() and not _holds_only_a_demo(root):
        raise UserError(
            f"{root} holds other files than the demo's. Move them, or give the demo another root."
        )
    with atomic(root.resolve()) as draft:
        (draft / "videos").mkdir(parents=True)
        with (draft / "captions.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(("clip", "split", "caption"))
            for scene in scenes():
                rng = random.Random(f"{SEED} {scene.name}")
                table.writerows((scene.name, scene.split, caption) for caption in _captions(scene, rng))
                _write_video(draft / "videos" / f"{scene.name}.mp4", _draw(scene, rng))


def scenes() -> list[Scene]:
    """Return the demo's clips. Each split has every colour, shape and motion before it repeats one."""
    rng = random.Random(SEED)
    combinations = list(itertools.product(COLOURS, SHAPES, MOTIONS))
    found: list[Scene] = []
    for split, count in SPLITS.items():
        rng.shuffle(combinations)
        for combination in itertools.islice(itertools.cycle(combinations), count):
            found.append(Scene(f"clip{len(found):03d}", split, *combination))
    return found


def _holds_only_a_demo(root: Path) -> bool:
    ours = {"captions.csv", "videos", *(f"videos/{scene.name}.mp4" for scene in scenes())}
    return root.is_dir() and all(
        path.relative_to(root).as_posix() in ours or path.name in (".DS_Store", ".snakemake_timestamp")
        for path in root.rglob("*")
    )


def _captions(scene: Scene, rng: random.Random) -> list[str]:
    usual, other = (
        [text.format(thing=f"{scene.colour} {scene.shape}", doing=doing, does=does) for text in SENTENCES]
        for doing, does in scene.motion.wordings
    )
    # As with real captions, the writers of a clip mostly agree on its plainest description.
    return [usual[0], *rng.sample(usual[1:], CAPTIONS_PER_CLIP - 3), *rng.sample(other, 2)]


def _draw(scene: Scene, rng: random.Random) -> list[Image.Image]:
    side = SIDE * OVERSAMPLING
    grey = rng.randint(15, 45)
    background = tuple(grey + rng.randint(-5, 5) for _ in range(3))
    colour = tuple(min(255, value + rng.randint(-15, 15)) for value in COLOURS[scene.colour])
    radius = side * rng.uniform(0.14, 0.18)
    angle = rng.uniform(0, math.tau)
    shift_x, shift_y = rng.uniform(-0.06, 0.06), rng.uniform(-0.06, 0.06)
    corners = SHAPES[scene.shape]

    def place(time: float) -> Point:
        x, y = scene.motion.path(time)
        return side * (x + shift_x), side * (y + shift_y)

    frames = []
    for number in range(FRAMES):
        now = number / (FRAMES - 1)
        image = Image.new("RGB", (side, side), background)
        canvas = ImageDraw.Draw(image)
        x, y = place(now)
        turns = (angle + math.tau * corner / len(corners) for corner in range(len(corners)))
        outline = [
            (x + radius * reach * math.cos(turn), y + radius * reach * math.sin(turn))
            for reach, turn in zip(corners, turns, strict=True)
        ]
        canvas.polygon(outline, colour)
        frames.append(image.reduce(OVERSAMPLING))
    return frames


def _write_video(path: Path, frames: list[Image.Image]) -> None:
    with av.open(str(path), "w") as container:
        # With AVX-512, x264's own routines give other bytes from one run to the next.
        options = {"preset": "veryfast", "crf": "20", "x264-params": "cpu-independent=1"}
        stream = container.add_stream("libx264", RATE, options=options)
        stream.width = stream.height = SIDE
        stream.pix_fmt = "yuv420p"
        # The bytes would otherwise depend on the number of cores.
        stream.codec_context.thread_count = 1
        for image in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
