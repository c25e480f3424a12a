"""The `jsonl` export, as Hugging Face's `datasets` loads it."""

import json
import shutil
from pathlib import Path

import datasets
import pytest

from films import write_film
from lstm_ls.collection.export_manifest import MANIFEST, ExportManifest
from lstm_ls.collection.export_names import SPLIT_WORD, loadable_name
from lstm_ls.collection.exports import Export
from lstm_ls.collection.table import Scene
from lstm_ls.runtime.errors import UserError


@pytest.fixture
def out(tmp_path):
    return tmp_path / "test/my train set"


@pytest.fixture
def export(tmp_path, out):
    write_film(film := tmp_path / "film.mp4", [("red", 2)])

    def write(form, videos):
        for name in videos:
            (tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(film, tmp_path / "videos" / name)
        scenes = [Scene(name, None, None, name, caption=f"Of {name}") for name in sorted(videos)]
        made = Export(tmp_path / "videos", scenes, [], ExportManifest(out, "ours", form), 1, 60)
        made.write(form)
        assert not made.problems

    return write


@pytest.fixture
def load(tmp_path, out, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def captions():
        splits = datasets.load_dataset("videofolder", data_dir=str(out), cache_dir=str(tmp_path / "cache"))
        assert list(splits) == ["train"]
        rows = splits["train"].cast_column("video", datasets.Video(decode=False))
        assert sorted(Path(row["video"]["path"]) for row in rows) == sorted(out.glob("*.mp4"))
        return {row["source"]: row["caption"] for row in rows}

    return captions


def test_every_clip_is_loaded_with_its_caption_whatever_its_name(export, load):
    videos = ["steam train.mp4", "steam train~.mp4", "test/a.mp4", "val2.mp4", "4dev.eval.mp4", "trainer.mp4"]
    videos += ["data/train-00000-of-00001.mp4", "talk [x*1].mp4", "a::b.mp4", "a\\b.mp4", "__été.zip.mp4"]
    export("jsonl", videos)
    assert load() == {name: f"Of {name}" for name in videos}


def test_every_split_word_of_the_library_is_known_and_other_names_stay():
    for words in datasets.data_files.SPLIT_KEYWORDS.values():
        assert all(SPLIT_WORD.fullmatch(word) for word in words)
    assert loadable_name("Train_contest_trainer") == "Train_contest_trainer"


def as_bc22167_left_it(out):
    """Turn a `txt` export into the `jsonl` one of that commit, whose manifest lists no scenes."""
    manifest = ExportManifest(out, "ours", "jsonl")
    clips = {name: manifest.scenes(name)[0] for name in manifest.names if name.endswith(".mp4")}
    for name in set(manifest.names) - clips.keys():
        manifest.remove(name)
    with manifest.writing("metadata.jsonl", "", []) as draft:
        rows = ({"file_name": n, "caption": one.caption, "source": one.video} for n, one in clips.items())
        draft.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    manifest.save()
    records = [json.loads(line) | {"form": "jsonl"} for line in (out / MANIFEST).read_text().splitlines()]
    lines = (json.dumps({key: one[key] for key in one if key != "scenes"}) for one in records)
    (out / MANIFEST).write_text("\n".join(lines))


def test_an_earlier_releases_clips_are_renamed_also_those_of_an_absent_video(export, load, out):
    export("txt", videos := ["boat.mp4", "steam train.mp4", "test drive.mp4"])
    as_bc22167_left_it(out)
    (out / "notes.md").write_text("mine")
    clips = {file.stat().st_ino for file in out.glob("*.mp4")}
    for form in ("txt", "jsonl", "jsonl"):
        export(form, videos[:2])
        assert {file.stat().st_ino for file in out.glob("*.mp4")} == clips
    assert load() == {name: f"Of {name}" for name in videos}
    assert (out / "boat-Scene-001.mp4").exists() and (out / "notes.md").read_text() == "mine"


def test_txt_keeps_its_names_until_it_shares_a_folder_and_an_edited_caption_stays(export, load, out):
    export("txt", videos := ["boat.mp4", "steam train.mp4"])
    before = (caption := out / "steam_train-Scene-001.txt").read_text()
    caption.write_text("mended")
    with pytest.raises(UserError, match=caption.name):
        export("jsonl", videos)
    assert caption.read_text() == "mended" and caption.with_suffix(".mp4").exists()
    caption.write_text(before)
    for form in ("jsonl", "txt"):
        export(form, videos)
        assert (out / "steam_train~-Scene-001.txt").read_text() == before and not caption.exists()
    assert load() == {name: f"Of {name}" for name in videos}
