"""People's captions outlast what happens to their files, and a model is replaced only by a better one."""

import shutil

import pytest

from films import decide, retag, rows_of, scenes_of, scenes_project, write_film
from lstm_ls.captioning.card import read_card
from lstm_ls.collection import decisions
from lstm_ls.storage.tables import read_table

CAPTIONS, REVIEWS = "results/custom/captions.csv", "reviews/custom.sqlite"
EVALUATION = "results/custom/reviewed/verdict.json"
FILM = [("red", 15), ("blue", 10), ("green", 20)]


@pytest.fixture(scope="module")
def captioned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviews")
    write_film(folder / "videos/film.mp4", FILM)
    write_film(folder / "videos/wall.mp4", [("white", 10)])
    project = scenes_project(folder)
    project.configure(
        datasets={"custom": {"search": False, "effort": "quick"}}, review={"learn": False}
    ).run()
    return project


@pytest.fixture
def archive(captioned, tmp_path):
    return captioned.copy(tmp_path / "copy")


def people(project):
    rows = (row for row in rows_of(project) if row.get("by") == "reviewer")
    return {(row["video"], row["start"]): row["caption"] for row in rows}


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
        assert "footage returns:\n  wall.mp4: 1\n" in text
    assert archive.plan() == {} and len(archive.find("results/custom/captions.edited-*")) == 1


def test_a_review_file_without_fingerprints_gets_them_and_a_lost_one_stops_everything(archive):
    first, *_, wall = scenes_of(archive)
    decide(archive, first, "A red door")
    backup = (archive / REVIEWS).read_bytes()
    decide(archive, wall, "A white wall")
    retag(archive / "videos/wall.mp4")  # before any run has seen the decision
    archive.run()
    assert people(archive) == {("film.mp4", "0.0"): "A red door", ("wall.mp4", "0.0"): "A white wall"}
    assert first.scene_id.partition("@")[0] in decisions.fingerprinted(archive / REVIEWS)

    table = (archive / CAPTIONS).read_bytes()
    (archive / REVIEWS).write_bytes(b"")
    for words in (["run"], ["export", "--format", "csv"], ["review"], ["clean", "--remove"]):
        assert "Restore that file" in archive.command(*words, fails=True).stderr
    assert (archive / CAPTIONS).read_bytes() == table

    (archive / REVIEWS).write_bytes(backup)  # which lacks the second decision
    archive.command("import", archive.run().partition("lstm-ls import ")[2].split()[0])
    assert [one.caption for one in decisions.history(archive / REVIEWS)] == ["A red door", "A white wall"]


def test_a_run_goes_on_when_every_reviewed_video_is_absent(archive):
    *of_film, wall = scenes_of(archive)
    for scene in of_film[:2]:
        decide(archive, scene, "Mine")
    (archive / "videos/film.mp4").unlink()
    assert "footage returns:\n  film.mp4: 2\n" in archive.configure(review={"learn": True}).run()
    assert [(row["video"], row["caption"]) for row in rows_of(archive)] == [("wall.mp4", wall.caption)]
    assert archive.read(EVALUATION)["model"] == 0 and len(decisions.standing(archive / REVIEWS)) == 2


def test_reviews_are_learnt_again_when_their_video_returns_and_with_it_the_number_of_shards(archive):
    def learnt(shards):
        archive.configure(datasets={"custom": {"shards": shards}}, review={"learn": True}).run()
        (table,) = archive.find("work/custom/reviews/*/clips.parquet")
        return len(read_table(table, "clips"))

    for scene in scenes_of(archive):
        decide(archive, scene, "Mine")
    assert learnt(2) == 4
    (archive / "videos/wall.mp4").rename(archive / "wall.mp4")
    assert learnt(1) == 3
    (archive / "wall.mp4").rename(archive / "videos/wall.mp4")
    assert learnt(2) == 4


def test_a_model_that_held_out_decisions_favour_replaces_the_current_one_and_can_be_reverted(archive):
    shutil.rmtree(archive / "videos")
    write_film(archive / "videos/long.mp4", [((10 * n + 30, 20, 200), 10) for n in range(22)])
    archive.configure(scenes={"detector": None, "longest": 1}, review={"learn": True, "train": {"epochs": 2}})
    archive.run()

    def unreviewed():
        return [row["caption"] for row in rows_of(archive)[20:]]

    before = unreviewed()
    for scene in scenes_of(archive)[:20]:
        decide(archive, scene, "A wall")
    said, evaluation = archive.run(), archive.read(EVALUATION)
    assert (evaluation["model"], evaluation["held_out"], evaluation["trained"]) == (1, 20, 20)
    assert "2 of the model's 2 captions have changed" in said and unreviewed() != before
    assert read_card(archive / "results/custom/reviewed/model").generate.beam_size == 1
    weights = archive / "results/custom/reviewed/model/weights.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:20])
    archive.run()
    assert (
        archive.finished().keys() == {"publish_review", "publish_captions"} and weights.read_bytes() == whole
    )

    archive.command("revert")
    archive.run()
    assert unreviewed() == before and len(people(archive)) == 20
    assert "not captioned by a model that was trained" in archive.command("revert", fails=True).stderr
