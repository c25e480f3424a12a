"""A folder with no captions: scenes, search, exports and review, through the real commands."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
import torch
from playwright.sync_api import expect, sync_playwright

from films import (
    awaited_candidates,
    decide,
    retag,
    review_api,
    rows_of,
    scenes_of,
    scenes_project,
    write_film,
)
from lstm_ls import Captioner
from lstm_ls.captioning.diversity import diverse_alternatives
from lstm_ls.cli import main
from lstm_ls.collection import decisions
from lstm_ls.collection.candidates import candidates_model
from lstm_ls.collection.table import open_table
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.data.formats import clean_caption
from lstm_ls.storage.tables import read_table
from projects import Project, stored_clips, write_colour
from weightfiles import write_tiny_siglip

SCENES = [
    ("<b>late.avi", "0.0", "1.0"),
    ("film.mp4", "0.0", "1.5"),
    ("film.mp4", "1.5", "2.5"),
    ("film.mp4", "3.5", "5.5"),
]
TABLE, REVIEWS = "results/custom/scenes.sqlite", "reviews/custom.sqlite"


@pytest.fixture(scope="module")
def captioned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    write_film(folder / "videos/film.mp4", [("red", 15), ("blue", 10), (0, 10), ("green", 20)])
    write_film(folder / "videos/<b>late.avi", [("white", 10)])
    write_film(folder / "videos/night.mp4", [(0, 10)])
    (folder / "videos/torn.mkv").write_bytes(b"no video")
    project = scenes_project(folder)
    assert (
        "There is no index yet. Make it with: lstm-ls run\n"
        in project.command("search", "a", fails=True).stderr
    )
    assert "no captions yet" in project.command("export", "--format", "vtt", fails=True).stderr
    project.run()
    return project


@pytest.fixture
def archive(captioned, tmp_path):
    return captioned.copy(tmp_path / "copy")


def times(rows):
    return [(row["video"], row["start"], row["end"]) for row in rows if not row["error"]]


def search(project, *words):
    done = project.command("search", *words, "--format", "json")
    return json.loads(done.stdout), done.stderr


def untrained_model(project):
    with open_table(project / TABLE) as table:
        facts = table.facts
    config = load_config(read_yaml(project / "config.yaml"))
    return candidates_model(facts, project / "results/custom", config.datasets["custom"], config)


def cached(project, kind):
    """Return the number of entries in a cache."""
    return sum(len(log.read_bytes().splitlines()) for log in project.find(f"cache/{kind}/*/*.log"))


def test_a_row_a_scene_and_one_for_each_file_that_has_none(captioned):
    rows = rows_of(captioned)
    assert list(rows[0]) == [
        "video",
        "start",
        "end",
        "caption",
        "error",
        "warning",
        "camera",
        "motion",
        "duplicate_of",
    ]
    assert times(rows) == SCENES and all(row["caption"] for row in rows[:4])
    assert [(row["video"], row["caption"]) for row in rows[4:]] == [("night.mp4", ""), ("torn.mkv", "")]
    assert "black throughout" in rows[4]["error"] and "not a video" in rows[5]["error"]
    assert captioned.plan() == {}


def test_one_file_has_the_same_scenes_and_captions_in_every_format(captioned, tmp_path, capsys):
    film = captioned / "videos/film.mp4"
    untrained_model(captioned).write(model := tmp_path / "model")
    found = Captioner.load(model).describe([film, captioned / "videos/night.mp4"], scenes=True)
    *scenes, night = found
    expected = [
        (float(row["start"]), float(row["end"]), row["caption"].lstrip("'"))
        for row in rows_of(captioned)[1:4]
    ]
    assert [(one.start, one.end, one.caption) for one in scenes] == expected and "black" in night.error
    assert main(["caption", "--model", str(model), str(film), "--scenes", "--format", "json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [(one["start"], one["end"], one["caption"]) for one in printed] == expected
    assert all(len(one["candidates"]) > 1 for one in printed)
    for form, part in {
        "text": "\t3.500\t5.500\t",
        "srt": "3\n00:00:03,500 -->",
        "vtt": "03.500 -->",
    }.items():
        assert main(["caption", "--model", str(model), str(film), "--scenes", "--format", form]) == 0
        assert part in capsys.readouterr().out


def test_a_killed_run_resumes_and_a_new_video_costs_only_itself(archive):
    write_film(archive / "videos/new.mp4", [("green", 8), ((200, 200, 0), 8)])
    found, said = search(archive, "a wall", "--top", "3")
    assert "older than the videos. Update with: lstm-ls run\n" in said
    assert [list(one) for one in found] == [["video", "start", "end", "caption", "score", "good"]] * 3
    assert [one["score"] for one in found] == sorted((one["score"] for one in found), reverse=True)

    def counts():
        entries = (cached(archive, kind) for kind in ("captions", "cuts", "durations"))
        return [*entries, sum(stored_clips(archive).values())]

    before = counts()
    archive.customise(
        "if stage == 'caption' and not os.path.exists('go'): open('here', 'w'); time.sleep(999)"
    )
    with archive.start() as run:
        archive.wait_until((archive / "here").exists, run)
    (archive / "go").touch()
    archive.run()
    assert "scenes" not in archive.finished()
    assert times(rows_of(archive)) == [*SCENES, ("new.mp4", "0.0", "0.8"), ("new.mp4", "0.8", "1.6")]
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [2, 1, 1, 2 + 2 + 2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([" "], "has no words"),
        (["a" * 100_000], "the limit is 1,000"),
        (["a", "--top", "0"], "--top must be"),
    ],
    ids=["empty", "long", "top"],
)
def test_a_bad_query_is_refused_at_once(words, message, capsys):
    assert main(["search", *words]) == 1
    assert message in capsys.readouterr().err


def test_an_empty_folder_makes_no_project(tmp_path, capsys):
    assert main(["init", str(tmp_path / "new"), "--videos", str(tmp_path)]) == 1
    assert "not a folder with video files" in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_decisions_outlast_a_new_name_new_scenes_and_cleaning(archive):
    decide(archive, scenes_of(archive)[3], "A green lawn")
    decide(archive, scenes_of(archive)[1], None)
    (best, *others), _ = search(archive, "lawns")  # with no run between
    assert len(others) == 2 and {"caption": "A green lawn", "by": "reviewer"} in [
        {name: one[name] for name in ("caption", "by")} for one in (best, *others)
    ]
    (archive / "videos/film.mp4").rename(archive / "videos/reel.mp4")
    archive.configure(scenes={"detector": None}, review={"learn": False})
    archive.run("results/custom/captions.csv")
    archive.command("clean", "--remove", "--cache")
    rows = [row for row in rows_of(archive) if row["video"] == "reel.mp4"]
    assert [(row["start"], row["end"], row["by"]) for row in rows] == [
        ("1.5", "3.5", "model"),
        ("3.5", "5.5", "reviewer"),
    ]
    assert rows[1]["caption"] == "A green lawn" and len(decisions.standing(archive / REVIEWS)) == 2


def test_the_page_shows_the_runs_candidates_with_no_model_and_the_least_agreed_first(archive):
    scenes, captioner = (
        scenes_of(archive)[:4],
        Captioner.from_package(untrained_model(archive), torch.device("cpu"), 60),
    )
    clips = captioner.reader.read([one.span(archive / "videos") for one in scenes])
    found = dict(zip(scenes, captioner.candidates(clips), strict=True))
    for name in ("vlm", "siglip", "work", "cache"):
        shutil.rmtree(archive / name)
    with review_api(archive) as get:
        order = [one["id"] for one in get("scenes")["scenes"]]
        assert order == [one.key for one in sorted(scenes, key=lambda one: round(found[one].consensus, 4))]
        assert order != [one.key for one in scenes]
        for scene in scenes:
            opened, others = (
                get(f"scenes/{scene.key}"),
                diverse_alternatives(scene.caption, found[scene].ranking),
            )
            assert others and opened["candidates"] == [scene.caption, *others]
            assert (opened["waiting"], opened["problem"]) == (False, None)


def test_a_run_never_replaces_the_reviewed_model_that_it_is_told_to_use(archive):
    decide(archive, scenes_of(archive)[3], "A green lawn")
    untrained_model(archive).write(archive / "results/custom/reviewed/model")
    archive.configure(datasets={"custom": {"model": "results/custom/reviewed/model"}})
    assert "a run would replace" in archive.command("run", fails=True).stderr


def test_a_project_with_captions_is_searched_and_its_own_model_learns(project):
    write_film(project / "new/red.mp4", [((230 - n, 20, 20), 10) for n in range(21)])
    project.configure(
        datasets={"new": {"videos": "new", "scenes": True, "model": "results/custom/model", "shards": 1}},
        scenes={"detector": None, "longest": 1},
        search={"features": write_tiny_siglip(project / "siglip")},
        review={"train": {"epochs": 4, "learning_rate": 0.02}},
    )
    refused = [("search", "red", "--dataset", "custom"), ("export", "--format", "csv", "--dataset", "new")]
    advice = [project.command(*words, fails=True).stderr.partition("lstm-ls run ")[2] for words in refused]
    project.run(*" ".join(advice).split())
    found, _ = search(project, "red", "--top", "99", "--dataset", "custom")
    assert len(found) == 20
    assert {one["caption"] for one in found if "red" in one["video"]} == {"A red wall in Paris."}

    *firsts, last = scenes_of(project, "new")
    with review_api(project, "--dataset", "new") as get:  # an LSTM with no reranker leaves none in the table
        own, *others = awaited_candidates(get, last)
    assert (last.alternatives, own) == (None, last.caption) and others
    made = [scene.decision(0, "Crimson bricks", None, [last.caption]) for scene in firsts]
    decisions.record_all(project / "reviews/new.sqlite", made)
    project.run("results/new/captions.csv")
    assert "red" in last.caption
    assert [(row["caption"], row["by"]) for row in rows_of(project, "results/new/captions.csv")] == [
        *[("Crimson bricks", "reviewer")] * 20,
        ("Crimson bricks", "model"),
    ]


@contextmanager
def reviewing(project, port=0):
    """It ends with a kill."""
    with project.start("--port", port, command="review") as server:
        yield project.wait_until(
            lambda: re.search(r"http://127\.0\.0\.1:(\d+)/#token=\w+", project.said()), server
        )


@pytest.fixture
def page():
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=browser).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        expect.set_options(timeout=120_000)
        yield page
        assert not errors


def test_from_no_captions_through_review_to_an_export(archive, page):
    before = {(row["video"], row["start"]): row["caption"] for row in rows_of(archive)}
    (archive / TABLE).rename(archive / "aside")
    with reviewing(archive) as address:
        page.goto(address[0])
        expect(page.locator("#empty")).to_contain_text("There are no captions yet")
        (archive / "aside").rename(archive / TABLE)
        expect(page.locator("#scenes li")).to_have_count(4)
        page.locator("#video").select_option("<b>late.avi")
        expect(page.locator("#scenes li")).to_have_count(1)
        page.locator("#scenes button").click()
        expect(page.locator("#title")).to_have_text("<b>late.avi · 0:00.0–0:01.0")
        expect(page.locator("#player")).to_have_js_property("videoWidth", 64)  # of a preview
        page.keyboard.press("x")
        expect(page.locator("#done")).to_have_text("1 of 4 done")
        expect(page.locator("#empty")).to_be_focused()

        page.locator("#video").select_option("")
        page.get_by_role("searchbox").fill("a green wall")
        page.keyboard.press("Enter")
        expect(page.locator("#count")).to_have_text("3 scenes, the best match first")
        page.get_by_role("button", name="Start reviewing").click()
        expect(page.locator(".pick").nth(1)).to_be_visible()
        first, second = page.locator("#title").inner_text(), page.locator(".pick span").nth(1).text_content()
        page.route("**/api/state?*", lambda _: None)  # no key is lost while the count is slow to come
        page.keyboard.press("1")
        expect(page.locator("#title")).not_to_have_text(first)
        page.keyboard.press("u")
        expect(page.locator("#title")).to_have_text(first)
        page.unroute("**/api/state?*")
        page.keyboard.press("2")
        expect(page.locator("#title")).not_to_have_text(first)
        expect(page.locator("#done")).to_have_text("2 of 4 done")
        typed = page.locator("#title").inner_text()
        page.keyboard.press("e")
        expect(page.locator("#text")).to_be_focused()
        page.locator("#text").fill("=A <img src=x> wall --> here")

    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile("may not be saved yet.*The server has stopped")
    )
    with reviewing(archive, address[1]) as address:
        page.goto(address[0])  # only the token differs, so the page is not loaded again
        expect(page.locator("#alert")).to_be_empty()
        page.keyboard.press("Enter")
        expect(page.locator("#saved")).to_have_text("Saved: =A <img src=x> wall --> here")
        expect(page.locator("#done")).to_have_text("3 of 4 done")
        expect(page.locator("#title")).not_to_have_text(typed)
        page.keyboard.press("u")  # what was typed is there to edit
        expect(page.locator("#title")).to_have_text(typed)
        expect(page.locator("#done")).to_have_text("2 of 4 done")
        expect(page.locator("#text")).to_have_value("=A <img src=x> wall --> here")
        page.keyboard.press("e")
        page.keyboard.press("Enter")
        expect(page.locator("#saved")).to_contain_text("Saved")

    made = list(decisions.standing(archive / REVIEWS).values())
    assert [one.kind for one in made] == ["rejected", "chosen", "corrected"]
    assert made[1].caption == made[1].candidates[1] == clean_caption(second)
    said = archive.command("run").stdout
    assert "no new model was trained" in " ".join(said.split()[-40:])
    rows = [row for row in rows_of(archive) if not row["error"]]
    (unreviewed,) = (row for row in rows if row["by"] == "model")
    assert len(rows) == 3 and unreviewed["caption"] == before[unreviewed["video"], unreviewed["start"]]
    assert "'=A <img src=x> wall --> here" in [row["caption"] for row in rows]
    assert Captioner.load(archive / "results/custom/reviewed/model").caption(archive / "videos/film.mp4")
    assert archive.plan() == {}

    folder = archive / archive.command("export", "--format", "jsonl").stdout.strip()
    records = [json.loads(line) for line in (folder / "metadata.jsonl").read_text().split("\n")[:-1]]
    assert sorted(one["by"] for one in records) == ["model", "reviewer", "reviewer"]
    assert [one["file_name"] for one in records] == sorted(path.name for path in folder.glob("*.mp4"))


def test_a_data_set_with_its_own_captions_is_reviewed_and_trained_on(captioned, tmp_path):
    for name, colour in {"a": "red", "c": "green", "d": "blue", "e": "white"}.items():
        write_colour(tmp_path / f"videos/{name}.mp4", colour)
    shutil.copy(tmp_path / "videos/a.mp4", tmp_path / "videos/b.mp4")
    lines = [
        "clip,caption,split",
        "a,A wall,train",
        "b,A door,train",
        "c,Grass,train",
        "d,Sky,test",
        "e,Snow,test",
    ]
    (file := tmp_path / "c.csv").write_text("\n".join(lines))
    project = Project(tmp_path).configure(
        datasets={"custom": {"videos": "videos", "captions": "c.csv", "shards": 1}},
        experiments=read_yaml(captioned / "config.yaml")["experiments"],
    )
    project.run("results/custom/captions.csv")
    assert [row["caption"] for row in rows_of(project)] == ["A wall", "A door", "Grass", "Sky", "Snow"]
    file.write_text(file.read_text().replace("door", "gate"))
    assert "older than the caption files" in project.command("export", "--format", "csv").stderr

    (tmp_path / "fixed.csv").write_text("video,caption\nc.mp4,A lawn\nd.mp4,The sea\n")
    project.command("import", "fixed.csv")
    retag(tmp_path / "videos/c.mp4")
    assert "c.mp4, reviewed as c.mp4" in project.run("results/custom/captions.csv")
    assert [(row["caption"], row["by"]) for row in rows_of(project)] == [
        *[("A wall", "captions file"), ("A gate", "captions file")],
        *[("A lawn", "reviewer"), ("The sea", "reviewer"), ("Snow", "captions file")],
    ]
    (sentences,) = project.find("work/custom/vocabulary/*/sentences.parquet")
    trained_on = read_table(sentences, "sentences")["caption"]
    assert sorted(trained_on) == ["A gate", "A lawn", "A wall"]  # of no test clip, even a reviewed one
