"""Exports in each format, and what protects the files in their folder."""

import csv
import shutil

import pytest

from films import write_film
from lstm_ls.cli import main
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.export_manifest import ExportManifest
from lstm_ls.collection.exports import Export
from lstm_ls.collection.table import REJECTED, Scene, write_scenes
from lstm_ls.config.load import dataset_settings
from lstm_ls.data.read import read_catalog
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import NAMED
from projects import Project
from videofiles import sample

SCENES = [
    Scene("=a.mkv", None, None, "k0", caption="=1+1"),
    Scene("day 1/b.avi", 0, 1, "k1", caption="1 --> 2, <b>red</b> & more"),
    Scene("day 1/b.avi", 1, 2, "k2", caption="Blue"),
    Scene("day 1/b.mp4", 0, 0.5, "k3", caption="Green"),
    Scene("torn.mp4", None, None, error="it is empty"),
]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    write_film(folder / "=a.mkv", [("white", 7)])
    write_film(folder / "day 1/b.avi", [("red", 10), ("blue", 10)])
    write_film(folder / "day 1/b.mp4", [("green", 5)])
    return folder


@pytest.fixture
def export(videos, tmp_path):
    shutil.copytree(videos, tmp_path / "videos")

    def write(form, scenes=SCENES, project="ours", **more):
        made = Export(
            tmp_path / "videos", scenes, [], ExportManifest(tmp_path / "out", project, form), 1, 60, **more
        )
        made.write(form)
        return made.problems

    return write


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.*"))


def test_subtitles_for_each_video_keep_text_as_text(export, tmp_path):
    assert not export("vtt") + export("srt")
    stems = ["=a", "day 1/b.avi", "day 1/b.mp4"]
    assert files(tmp_path / "out") == [f"{stem}.{form}" for stem in stems for form in ("srt", "vtt")]
    assert (tmp_path / "out/=a.srt").read_text() == "1\n00:00:00,000 --> 00:00:00,700\n=1+1\n\n"
    assert (
        "\n1 --&gt; 2, &lt;b&gt;red&lt;/b&gt; &amp; more\n" in (tmp_path / "out/day 1/b.avi.vtt").read_text()
    )
    srt = (tmp_path / "out/day 1/b.avi.srt").read_text()
    assert srt.count("-->") == 2 and "<b>" not in srt and SCENES[1].caption in srt.replace("\u2060", "")


def test_a_table_holds_no_formula(export, tmp_path):
    export("csv")
    with (tmp_path / "out/scenes.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert (
        rows[:2] == [["video", "start", "end", "caption"], ["./=a.mkv", "", "", "'=1+1"]] and len(rows) == 5
    )


def test_clips_are_made_once_and_a_rejected_one_goes(export, tmp_path):
    export("txt")
    stems = ["=a-Scene-001", "day_1_b.avi-Scene-001", "day_1_b.avi-Scene-002", "day_1_b.mp4-Scene-001"]
    assert files(tmp_path / "out") == [f"{stem}.{kind}" for stem in stems for kind in ("mp4", "txt")]
    clip = tmp_path / f"out/{stems[2]}.mp4"
    assert (sample(clip).pixels.argmax(-1) == 2).all() and clip.with_suffix(".txt").read_text() == "Blue\n"

    made = clip.stat().st_ino
    export("txt", [SCENES[0], SCENES[1]._replace(by=REJECTED), SCENES[2]._replace(caption="Sky"), SCENES[3]])
    assert clip.stat().st_ino == made and clip.with_suffix(".txt").read_text() == "Sky\n"
    assert len(files(tmp_path / "out")) == 6 and not (tmp_path / f"out/{stems[1]}.mp4").exists()
    export("txt", [], project="another")
    assert len(files(tmp_path / "out")) == 6


@pytest.mark.parametrize(
    ("form", "name"),
    [("csv", "scenes.csv"), ("txt", "=a-Scene-001.mp4"), ("jsonl", "metadata.jsonl")],
)
def test_a_file_of_the_users_is_never_replaced(export, tmp_path, form, name):
    (tmp_path / "out").mkdir()
    (mine := tmp_path / "out" / name).write_text("mine")
    with pytest.raises(UserError, match="Nothing was written"):
        export(form)
    assert files(tmp_path / "out") == [name] and mine.read_text() == "mine"


def test_a_file_of_ours_that_the_user_edited_is_never_replaced(export, tmp_path):
    export("srt")
    (tmp_path / "out/=a.srt").write_text("mended")
    export("srt")
    (tmp_path / "out/=a.qad.srt").write_text("mended again")
    with pytest.raises(UserError, match=r"=a\.qad\.srt"):
        export("srt")
    export("srt", SCENES[1:])
    assert (tmp_path / "out/=a.srt").read_text() == "mended"
    assert (tmp_path / "out/=a.qad.srt").read_text() == "mended again"


@pytest.mark.parametrize("form", ["srt", "vtt"])
def test_a_films_dialogue_stays_and_ours_get_a_language_of_their_own(export, tmp_path, form):
    scenes = [SCENES[0], SCENES[2]]
    (tmp_path / "out/day 1").mkdir(parents=True)
    (dialogue := tmp_path / f"out/day 1/b.{form}").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello.\n")
    before, ours = dialogue.read_bytes(), tmp_path / f"out/day 1/b.qad.{form}"
    for table in (scenes, scenes, scenes[:1]):  # the last has lost the video
        assert not export(form, table)
        assert files(tmp_path / "out") == [f"=a.{form}", f"day 1/b.qad.{form}", f"day 1/b.{form}"]
        assert dialogue.read_bytes() == before
    assert read_catalog(dataset_settings(captions=ours)).captions["caption"].tolist() == ["Blue"]
    assert read_catalog(dataset_settings(captions=ours)).clips["clip"].tolist() == ["b_1_2"]
    dialogue.unlink()
    export(form, scenes)
    assert files(tmp_path / "out") == [f"=a.{form}", f"day 1/b.{form}"]


def test_displaced_subtitles_do_not_take_another_videos_name(export, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/b.srt").write_text("dialogue")
    with pytest.raises(UserError, match=r"b\.srt"):
        export("srt", [Scene(name, 0, 1, name, caption=name) for name in ("b.mp4", "b.qad.mp4")])


def test_a_video_that_has_gone_is_named_and_the_rest_are_written(export, tmp_path):
    (tmp_path / "videos/=a.mkv").unlink()
    assert export("jsonl") == ["=a-Scene-001.mp4, of =a.mkv: it does not exist"]
    assert (tmp_path / "out/metadata.jsonl").read_text().count("file_name") == 3


@pytest.mark.parametrize("form", ["csv", "vtt"])
def test_another_projects_file_is_never_replaced(export, form):
    export(form, SCENES[1:3])
    with pytest.raises(UserError, match="that this project did not export"):
        export(form, SCENES[1:2], project="another")


def test_other_footage_under_a_videos_name_is_left_out_and_a_rejected_clip_still_goes(export, tmp_path):
    export("txt", SCENES[1:3])
    (problem,) = export("txt", [SCENES[1]._replace(by=REJECTED), SCENES[2], SCENES[0]._replace(size=1)])
    assert "=a.mkv: it has changed" in problem
    assert files(tmp_path / "out") == ["day_1_b-Scene-002.mp4", "day_1_b-Scene-002.txt"]


def test_a_disk_that_is_not_mounted_empties_no_export(export, tmp_path):
    export("vtt", SCENES[:1])
    (tmp_path / "videos/=a.mkv").unlink()
    assert export("vtt", SCENES[:1]) and files(tmp_path / "out") == ["=a.vtt"]


def test_the_longest_of_names_and_a_killed_exports_draft(export, tmp_path):
    (tmp_path / "out").mkdir()
    (draft := tmp_path / f"out/.{'犬' * NAMED}.0123abcd.part").touch()
    export("srt", [Scene(f"{'犬' * 83}.mp4", 0, 1, "k", caption="A dog")])
    assert files(tmp_path / "out") == [f"{'犬' * 83}.srt"] and not draft.exists()


@pytest.mark.parametrize("form", ["srt", "vtt"])
@pytest.mark.parametrize("caption", ["12:30 --> lunch", "12:30 -> lunch", "00:01 -->00:02"])
def test_a_caption_with_an_arrow_is_read_back(export, tmp_path, form, caption):
    export(form, [Scene("b.avi", 0, 1, "k", caption=caption)])
    assert list(read_catalog(dataset_settings(captions=tmp_path / "out")).captions["caption"]) == [caption]


FORMS = ["vtt", "srt", "txt", "jsonl", "csv"]
WITH_IDS = [scene._replace(scene_id=f"{scene.video[-5:]}@{scene.start}") for scene in SCENES[:4]]


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files(folder)}


def all_text(folder):
    return "".join(text.decode() for name, text in contents(folder).items() if not name.endswith(".mp4"))


@pytest.mark.parametrize("form", FORMS)
def test_a_video_that_is_absent_unreadable_or_changed_keeps_its_exports(export, tmp_path, form):
    export(form, WITH_IDS)
    before = contents(tmp_path / "out")
    (tmp_path / "videos/day 1").rename(tmp_path / "unplugged")
    for table in (
        WITH_IDS,
        WITH_IDS[:1],  # after a run
        [WITH_IDS[0], Scene("day 1/b.avi", None, None, error="it cannot be read"), WITH_IDS[3]],
        [*WITH_IDS[:2], Scene("day 1/b.avi", 1, 2, error="it took too long"), WITH_IDS[3]],
        [WITH_IDS[0]._replace(size=1), *WITH_IDS[1:]],
        [],
    ):
        export(form, table)
        assert contents(tmp_path / "out") == before, table


@pytest.mark.parametrize("form", ["txt", "jsonl"])
def test_a_clip_that_cannot_be_made_again_stays_with_its_own_caption(export, tmp_path, form):
    export(form, WITH_IDS[1:3])
    before = contents(tmp_path / "out")
    (tmp_path / "videos/day 1/b.avi").unlink()
    assert export(form, [Scene("day 1/b.avi", 0, 2, "other", "b.avi", "Red, then blue")])
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("form", FORMS)
def test_decisions_reach_the_exports_of_an_absent_video_and_pruning_removes_them(export, tmp_path, form):
    export(form, WITH_IDS)
    decisions = {
        WITH_IDS[1].scene_id: Decision(1, WITH_IDS[1].scene_id, "", "rejected"),
        WITH_IDS[2].scene_id: Decision(2, WITH_IDS[2].scene_id, "", "written", "Sky"),
    }
    export(form, WITH_IDS[:1], decisions=decisions)
    text = all_text(tmp_path / "out")
    assert "Sky" in text and "Green" in text and "red" not in text and "Blue" not in text
    assert not list((tmp_path / "out").glob("*avi-Scene-001*"))
    assert "red" not in (tmp_path / "out/.lstm-ls-export.jsonl").read_text()
    export(form, WITH_IDS[:1], prune=True)
    assert "Sky" not in all_text(tmp_path / "out") and all("day" not in n for n in files(tmp_path / "out"))


@pytest.mark.parametrize("form", FORMS)
def test_the_exports_of_a_renamed_or_newly_divided_video_go(export, tmp_path, form):
    export(form, WITH_IDS[1:3])
    (tmp_path / "videos/day 1/b.avi").rename(tmp_path / "videos/c.avi")
    export(form, [scene._replace(video="c.avi") for scene in WITH_IDS[1:3]])
    assert "day" not in str(files(tmp_path / "out")) + all_text(tmp_path / "out")
    export(form, [Scene("c.avi", 0, 2, "whole", "b.avi", "One take")])
    assert "Blue" not in all_text(tmp_path / "out") and not list((tmp_path / "out").glob("*-002*"))


def test_a_converted_video_takes_over_its_subtitles(export, tmp_path):
    export("vtt", WITH_IDS[1:3])
    converted = [
        one._replace(video="day 1/b.mkv", key=None, scene_id=None, caption="Mine") for one in WITH_IDS[1:3]
    ]
    export("vtt", converted)
    assert files(tmp_path / "out") == ["day 1/b.vtt"] and "Blue" not in all_text(tmp_path / "out")


@pytest.mark.parametrize("form", ["srt", "txt"])
def test_a_format_without_speech_has_none_in_its_manifest(export, tmp_path, form):
    export(form, [WITH_IDS[3]._replace(speech="In confidence")])
    assert "confidence" not in (tmp_path / "out/.lstm-ls-export.jsonl").read_text()


def test_an_absent_copy_of_another_video_was_not_renamed(export, tmp_path):
    export("srt", [WITH_IDS[1]._replace(video="copy.avi"), WITH_IDS[1]])
    export("srt", [WITH_IDS[1]])
    assert files(tmp_path / "out") == ["copy.srt", "day 1/b.srt"]


def test_a_new_video_does_not_take_the_name_of_an_absent_ones_files(export, tmp_path):
    export("srt", WITH_IDS[1:3])
    for _ in range(2):
        export("srt", WITH_IDS[3:])
        assert files(tmp_path / "out") == ["day 1/b.mp4.srt", "day 1/b.srt"]
        assert "Blue" in (tmp_path / "out/day 1/b.srt").read_text()


def test_subtitles_beside_their_videos_are_ours_again_when_their_disk_is_back(export, tmp_path):
    (tmp_path / "out").symlink_to("videos")
    export("srt", WITH_IDS)
    (tmp_path / "videos/day 1").rename(tmp_path / "unplugged")
    assert export("srt", WITH_IDS) and not (tmp_path / "videos/day 1").exists()
    export("srt", WITH_IDS[:1])
    (tmp_path / "unplugged").rename(tmp_path / "videos/day 1")
    assert not export("srt", [*WITH_IDS[:3], WITH_IDS[3]._replace(caption="Lawn")])
    assert "Lawn" in (tmp_path / "videos/day 1/b.mp4.srt").read_text()


def test_an_edited_table_is_left_for_import_and_moving_it_loses_no_row(export, tmp_path):
    export("csv", WITH_IDS)
    before = (table := tmp_path / "out/scenes.csv").read_bytes()
    table.write_bytes(edited := before.replace(b"Blue", b"Sky"))
    with pytest.raises(UserError, match=f"lstm-ls import {table}\n"):
        export("csv", WITH_IDS[:1])
    assert table.rename(tmp_path / "edited.csv").read_bytes() == edited
    export("csv", WITH_IDS[:1])
    assert table.read_bytes() == before


def test_what_an_earlier_releases_killed_export_left_is_removed(export, tmp_path):
    for name in (".k3_x9q2a/b-Scene-001.mp4", ".obsidian/notes.md", ".b-Scene-009.mp4.0123abcd.part"):
        (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "out" / name).write_text("torn")
    export("txt", SCENES[3:])
    assert sorted(path.name for path in (tmp_path / "out").glob(".*")) == [
        ".lstm-ls-export.jsonl",
        ".obsidian",
    ]


def project_of(folder, scenes):
    project = Project(folder).configure(datasets={"custom": {"videos": "videos", "scenes": True}})
    facts = {"model": None, "has_speech": False, "videos": "", "scenes": ""}
    write_scenes(project / "results/custom/scenes.sqlite", scenes, {}, facts)
    return project


def test_a_killed_export_leaves_no_torn_clip_and_the_next_cleans_up(tmp_path):
    write_film(tmp_path / "videos/a.mp4", [("red", 20)])
    project = project_of(tmp_path, [Scene("a.mp4", n, n + 1, f"{n}", caption="Red") for n in range(2)])
    project.customise("""
        if "lstm_ls.video.child" in sys.orig_argv and not os.path.exists("go"):
            from lstm_ls.video import excerpts
            def torn(span, target, *options, whole=excerpts.excerpt):
                if not span.start:
                    return whole(span, target, *options)
                target.write_bytes(b"torn")
                open("here", "w")
                time.sleep(999)
            excerpts.excerpt = torn
    """)
    out = project / "out"
    with project.start("--format", "txt", "--to", out, command="export") as run:
        project.wait_until(lambda: (project / "here").exists() and any(out.glob("*.mp4")), run)
    assert [path.name for path in out.rglob("*.mp4")] == ["a-Scene-001.mp4"]
    assert (out / "a-Scene-001.txt").read_text() == "Red\n"
    (project / "go").touch()
    project.command("export", "--format", "txt", "--to", out)
    assert len(files(out)) == 4 and not any(path.is_dir() for path in out.iterdir())


def test_a_moved_project_owns_its_exports_and_no_copy_or_successor_does(tmp_path, monkeypatch):
    def exports(name):
        monkeypatch.chdir(tmp_path / name)
        return main(["export", "--format", "srt", "--to", str(tmp_path / "out")]) == 0

    scenes = [Scene("a.mp4", 0, 1, "1", caption="Red")]
    project_of(tmp_path / "first", scenes)
    assert exports("first")
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    assert not exports("copy")
    (tmp_path / "first").rename(tmp_path / "moved")
    project_of(tmp_path / "first", scenes)
    assert not exports("first")
    assert exports("moved")
    assert not exports("copy") and not exports("first")
    (tmp_path / "moved").rename(tmp_path / "again")
    (tmp_path / "moved").symlink_to("again")
    assert exports("again")
