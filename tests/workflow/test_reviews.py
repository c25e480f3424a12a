"""People's captions outlast what happens to their files, and a model is replaced only by a better one."""

import shutil

import av
import pytest

from films import rows_of, scenes_project, write_film
from lstm_ls.captioning.card import read_card
from lstm_ls.collection import decisions
from lstm_ls.collection.table import open_table

CAPTIONS, TABLE = "results/custom/captions.csv", "results/custom/scenes.sqlite"
REVIEWS, VERDICT = "reviews/custom.sqlite", "results/custom/reviewed/verdict.json"
FILM = [("red", 15), ("blue", 10), ("green", 20)]


@pytest.fixture(scope="module")
def captioned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviews")
    write_film(folder / "videos/film.mp4", FILM)
    write_film(folder / "videos/wall.mp4", [("white", 10)])
    project = scenes_project(folder)
    project.configure(datasets={"custom": {"search": False}}, review={"ready": 0, "learn": False}).run()
    return project


@pytest.fixture
def archive(captioned, tmp_path):
    return captioned.copy(tmp_path / "copy")


def scenes_of(project):
    with open_table(project / TABLE) as table:
        return table.all()


def decide(project, scene, caption):
    decisions.record(project / REVIEWS, scene.decision(0, caption, None, [scene.caption]))


def people(project):
    rows = (row for row in rows_of(project) if row.get("by") == "reviewer")
    return {(row["video"], row["start"]): row["caption"] for row in rows}


def retag(path):
    with av.open(path) as source, av.open(draft := path.with_name(f".{path.name}"), "w") as copy:
        copy.metadata["title"] = "X"
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (one for one in source.demux(video=0) if one.dts is not None):
            packet.stream = stream
            copy.mux(packet)
    draft.replace(path)


def test_an_edit_is_kept_and_imported_and_then_outlasts_the_videos_encoding(archive):
    rows = [[row["video"], row["start"], row["end"], row["caption"]] for row in rows_of(archive)]
    rows[0][3], rows[1][3], rows[2][3], rows[3][3] = "A red door", "", "A lawn", "A white wall"
    text = "".join(f"{';'.join(row)}\n" for row in [["video", "start", "end", "caption"], *rows])
    (archive / CAPTIONS).write_text(text)
    write_film(archive / "videos/new.mp4", [("green", 8)])
    copy = archive.run().partition("lstm-ls import ")[2].split()[0]
    assert (archive / copy).read_text() == text and len(rows_of(archive)) == 5
    assert "corrected: 3. Scenes rejected: 1" in archive.command("import", copy).stderr

    (archive / "videos/film.mp4").unlink()
    write_film(archive / "videos/converted/reel.webm", FILM)
    write_film(archive / "videos/wall.mp4", [("blue", 10)])  # other footage, under the same name
    said = archive.run()
    assert people(archive) == {
        ("converted/reel.webm", "0.0"): "A red door",
        ("converted/reel.webm", "2.5"): "A lawn",
    }
    assert [row["start"] for row in rows_of(archive) if "reel" in row["video"]] == ["0.0", "2.5"]
    for text in (said, archive.command("export", "--format", "csv").stderr):
        assert "footage is back:\n  wall.mp4: 1\n" in text
    assert archive.plan() == {} and len(archive.find("results/custom/captions.edited-*")) == 1


def test_a_review_file_without_fingerprints_gets_them_and_a_lost_one_stops_everything(archive):
    first, *_, wall = scenes_of(archive)
    decide(archive, first, "A red door")
    backup = (archive / REVIEWS).read_bytes()
    decide(archive, wall, "A white wall")
    retag(archive / "videos/wall.mp4")  # before any run has seen the decision
    archive.run()
    assert people(archive) == {("film.mp4", "0.0"): "A red door", ("wall.mp4", "0.0"): "A white wall"}
    assert first.place.partition("@")[0] in decisions.fingerprinted(archive / REVIEWS)

    table = (archive / CAPTIONS).read_bytes()
    (archive / REVIEWS).write_bytes(b"")
    for words in (["run"], ["export", "--format", "csv"], ["review"], ["clean", "--remove"]):
        assert "Restore that file" in archive.command(*words, fails=True).stderr
    assert (archive / CAPTIONS).read_bytes() == table

    (archive / REVIEWS).write_bytes(backup)  # which lacks the second decision
    archive.command("import", archive.run().partition("lstm-ls import ")[2].split()[0])
    assert [one.caption for one in decisions.history(archive / REVIEWS)] == ["A red door", "A white wall"]


def test_only_the_scenes_that_are_unchanged_keep_their_decisions_and_absent_ones_stop_nothing(archive):
    write_film(archive / "videos/film.mp4", shots := [*FILM, *FILM, ("white", 10), *FILM])
    archive.configure(review={"learn": True}).run()
    for scene in (scenes := scenes_of(archive))[0], scenes[6]:
        decide(archive, scene, "Mine")
    archive.run()
    shots[6] = ((200, 200, 200), 10)
    write_film(archive / "videos/film.mp4", shots)
    assert "footage is back:\n  film.mp4: 1\n" in archive.run()
    assert people(archive) == {("film.mp4", "0.0"): "Mine"}

    (archive / "videos/film.mp4").unlink()
    assert "film.mp4: 2\n" in archive.run() and [row["video"] for row in rows_of(archive)] == ["wall.mp4"]


def test_the_model_stays_until_held_out_decisions_favour_a_new_one_and_can_be_reverted(archive):
    shutil.rmtree(archive / "videos")
    write_film(archive / "videos/long.mp4", [((10 * n + 30, 20, 200), 10) for n in range(22)])
    archive.configure(scenes={"detector": None, "longest": 1}, review={"learn": True, "train": {"epochs": 2}})
    archive.run()
    scenes, before = scenes_of(archive), [row["caption"] for row in rows_of(archive)]

    def unreviewed():
        return [row["caption"] for row in rows_of(archive)[20:]]

    for scene in scenes[:19]:
        decide(archive, scene, "A wall")
    assert "you have given 19" in " ".join(archive.run().split()) and unreviewed() == before[20:]
    assert not archive.find("results/custom/reviewed/models/*")

    decide(archive, scenes[19], "A wall")
    said, verdict = archive.run(), archive.read(VERDICT)
    assert (verdict["model"], verdict["held_out"], verdict["trained"]) == (1, 20, 20)
    assert "2 of the model's 2 captions have changed" in said and unreviewed() != before[20:]
    assert read_card(archive / "results/custom/reviewed/model").generate.beam_size == 1
    weights = archive / "results/custom/reviewed/model/weights.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:20])
    assert archive.jobs().keys() == {"publish_review", "publish_captions"} and weights.read_bytes() == whole

    archive.command("revert")
    archive.run()
    assert unreviewed() == before[20:] and len(people(archive)) == 20
    assert "not captioned by a model that was learnt" in archive.command("revert", fails=True).stderr
