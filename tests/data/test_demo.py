import csv
from collections import Counter

import numpy as np
import pytest

from lstm_ls.data import demo
from lstm_ls.runtime.errors import UserError
from videofiles import sample


@pytest.fixture
def few(monkeypatch):
    monkeypatch.setattr(demo, "SPLITS", {"train": 6, "validation": 1, "test": 1})


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}


def test_training_has_every_combination():
    scenes = demo.scenes()
    assert Counter(scene.split for scene in scenes) == {"train": 210, "validation": 30, "test": 60}
    seen = Counter((scene.colour, scene.shape, scene.motion) for scene in scenes if scene.split == "train")
    assert len(seen) == 96
    assert min(seen.values()) >= 2


def test_captions_describe_their_videos(tmp_path, few):
    demo.render(tmp_path / "demo")
    with (tmp_path / "demo/captions.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["clip", "split", "caption"]
    for scene in demo.scenes():
        captions = {row["caption"] for row in rows if row["clip"] == scene.name}
        pixels = sample(tmp_path / f"demo/videos/{scene.name}.mp4").pixels.reshape(-1, 3)
        shown = np.median(pixels[np.ptp(pixels, axis=1) > 100], axis=0)
        colour = min(demo.COLOURS, key=lambda name: np.abs(demo.COLOURS[name] - shown).sum())
        assert len(captions) == 6
        assert all(f"{colour} {scene.shape}" in caption for caption in captions)


def test_rendering_again_restores_the_same_bytes(tmp_path, few):
    demo.render(tmp_path / "demo")
    first = contents(tmp_path)
    (tmp_path / "demo/captions.csv").unlink()
    demo.render(tmp_path / "demo")
    assert contents(tmp_path) == first


def test_other_files_are_never_replaced(tmp_path, few):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/wedding.mp4").write_text("precious")
    with pytest.raises(UserError, match="holds other files"):
        demo.render(tmp_path)
    assert (tmp_path / "videos/wedding.mp4").read_text() == "precious"
