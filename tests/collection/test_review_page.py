"""The review page in a browser, on a real server. tests/workflow/test_collection.py uses it after a run."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from defaults import backbone
from films import rows_of, write_film
from firefox import firefox, needs_firefox
from lstm_ls.collection import decisions
from lstm_ls.collection.search import RECORD, Index
from lstm_ls.collection.table import Scene, write_scenes
from lstm_ls.features.pinning import describe
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import write_document
from projects import Project
from servers import wait_for
from weightfiles import write_tiny_siglip

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")

REVIEWS = "reviews/custom.sqlite"
OTHERS = ["A painted door", "An empty room"]


def scene(video, second, caption, certainty):
    key = digest([video, second], 32)
    return Scene(
        video, second, second + 1, key, key, caption, "model", certainty, alternatives=json.dumps(OTHERS)
    )


# The list has them in this order. The video of the last 50 has been moved away.
GREEN, BLUE, RED = FILM = [
    scene("film.mp4", 1, "A panda eats", -9)._replace(camera="pans left"),
    scene("film.mp4", 2, "A cat sits", -8),
    scene("film.mp4", 0, "A bear sleeps", -7),
]
MOVED = [scene("moved.mp4", n, f"Take {n}", -1 + n / 100) for n in range(50)]
TITLES = {one: f"film.mp4 · 0:0{one.start}.0–0:0{one.end}.0" for one in FILM}
WRITE_INDEX = """
import pathlib, numpy as np
from lstm_ls.collection.nearest import write_index
ids, vectors = np.load("made.npz").values()
write_index(pathlib.Path("results/custom/index"), zip(ids.tolist(), vectors), len(ids))
"""
# Records the strongest colour of each picture that the player shows.
WATCH = """() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const isShown = (one) => one.checkVisibility({ opacityProperty: true }) && (one.readyState ?? 2) >= 2;
  window.seen = new Set();
  (function watch() {
    for (const one of [...document.querySelectorAll("video, canvas")].filter(isShown)) {
      context.drawImage(one, 0, 0, 1, 1);
      const levels = [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
      if (Math.max(...levels) > 99) seen.add(["red", "green", "blue"][levels.indexOf(Math.max(...levels))]);
    }
    requestAnimationFrame(watch);
  })();
}"""


def write_index(project):
    """Only the panda's picture matches "panda", the bear's is like it, and none matches "giraffe"."""
    spec = describe(
        backbone("siglip2", weights=write_tiny_siglip(project / "siglip", ["panda"], 64)["weights"])
    )
    facts = {"backbone": spec.model_dump(mode="json"), "videos": "", "scenes": ""}
    write_document(project / "results/custom/index" / RECORD, "index", facts)
    queries = Index(project / "results/custom/index", "cpu").text_encoder(["panda", "giraffe"])
    vectors = np.linalg.svd(queries)[2][2 : 2 + len(FILM + MOVED)]  # at right angles to both, and each other
    vectors[2] = 0.9 * vectors[0] + 0.4 * vectors[2]
    vectors[0] += 0.2 * np.linalg.pinv(queries)[:, 0]
    np.savez(project / "made.npz", ids=[one.vector_id for one in FILM + MOVED], vectors=vectors.astype("f4"))
    subprocess.run([sys.executable, "-c", WRITE_INDEX], cwd=project.folder, check=True)  # apart from torch
    project.customise(f"import lstm_ls.collection.relevance as r; r.CALIBRATED = {spec.sha256!r}")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("page") / "zoo").configure(
        datasets={"custom": {"videos": "videos", "scenes": True}},
        export={"to": "elsewhere", "video": "moved.mp4", "top": 1},  # these are for the command
    )
    film = write_film(project / "videos/film.mp4", [("red", 25), ("green", 25), ("blue", 25)], rate=25)
    shutil.copy(film, project / "videos/extra.mp4")
    copies = [
        one._replace(video="extra.mp4", duplicate_of=f"film.mp4#t={one.start},{one.end}") for one in FILM
    ]
    scenes = [*FILM, *MOVED, *copies, Scene("torn.mkv", None, None, error="it is not a video")]
    facts = {"model": None, "has_speech": False, "videos": "", "scenes": ""}
    write_scenes(project / "results/custom/scenes.sqlite", sorted(scenes, key=lambda one: one[:2]), {}, facts)
    write_index(project)
    return project


@pytest.fixture(scope="module")
def server(project):
    with project.start("--port", 0, command="review") as process:
        printed = project.wait_until(lambda: re.search(r"(http://127\S+)\n", project.said()), process)
        yield SimpleNamespace(pid=process.pid, address=printed[1])


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=120_000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def saved(project):
    """Withdraws all decisions, and returns a function that lists the later ones."""
    file = project / REVIEWS
    for one in decisions.standing(file).values():
        decisions.record(file, decisions.Decision(one.id, one.scene_id, one.label, "open"))
    before, scenes = len(decisions.history(file)), {one.scene_id: one for one in FILM + MOVED}
    return lambda: [(scenes[one.scene_id], one.kind, one.caption) for one in decisions.history(file)[before:]]


@pytest.fixture
def page(browser, server, saved):
    with browser.new_context(viewport={"width": 1000, "height": 700}) as tabs:
        errors, page = [], tabs.new_page()
        tabs.on("weberror", lambda error: errors.append(error.error))
        page.goto(server.address)
        expect(page.locator(".caption")).to_have_count(48)
        yield page
        assert not errors


def decide(project, one, caption, chosen=None):
    """As an earlier visit did."""
    last = decisions.latest(project / REVIEWS).get(one.scene_id)
    decisions.record(project / REVIEWS, one.decision(last.id if last else 0, caption, chosen, OTHERS))


def card(page, one):
    return page.locator(f"#scenes [data-id='{one.key}']")


def open_scene(page, one):
    card(page, one).click()
    expect_scene(page, one)


def expect_scene(page, one):
    expect(page.locator("#title:visible")).to_have_text(TITLES[one])


def choose(page, **labels):
    for name, label in labels.items():
        page.locator(f"#{name}").select_option(label=label)


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def expect_listed(page, *scenes):
    expect(page.locator(".caption")).to_have_text([one.caption for one in scenes])


def colour_shown(page):
    box = page.locator("#player").bounding_box()
    picture = Image.open(io.BytesIO(page.screenshot(clip=box)))
    return ["red", "green", "blue"][
        np.argmax(picture.getpixel((picture.width // 2, picture.height // 4))[:3])
    ]


def test_back_and_reload_keep_the_filter_the_page_and_the_scene(page):
    choose(page, video="moved.mp4")
    expect(page.locator("#count")).to_contain_text("of 50 scenes")
    page.get_by_role("button", name="Next page").click()
    expect_listed(page, *MOVED[48:])
    page.reload()
    expect_listed(page, *MOVED[48:])
    card(page, MOVED[48]).click()
    expect(page.locator("#title")).to_contain_text("0:48.0–0:49.0")
    page.reload()
    page.get_by_role("button", name="Skip").click()
    expect(page.locator("#title")).to_contain_text("0:49.0–0:50.0")
    page.go_back()
    expect_listed(page, *MOVED[48:])
    expect(card(page, MOVED[49])).to_be_focused()
    page.go_back()
    expect_listed(page, *MOVED[:48])
    assert page.locator("#video").input_value() == "moved.mp4" and "token" not in page.url


def test_a_search_outlasts_a_reload_and_a_scene_that_has_gone_leaves_the_way_back(page):
    search(page, "panda")
    expect(page.locator("#count")).to_contain_text("the best match first")
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("panda")
    page.goto(f"{page.url}&scene=none")
    expect(page.get_by_role("alert")).to_have_text("This scene is not in the project now.")
    page.get_by_role("button", name="All scenes").click()
    expect(page.locator("#count")).to_contain_text("the best match first")


def test_on_a_phone_the_way_back_is_above_the_player(page):
    page.set_viewport_size({"width": 390, "height": 700})
    open_scene(page, GREEN)
    back = page.get_by_role("button", name="All scenes").bounding_box()
    assert back["y"] + back["height"] <= page.locator("#player").bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_search_covers_reviewed_scenes_unless_told_otherwise(page, project):
    decide(project, GREEN, GREEN.caption)
    search(page, "panda")
    expect(page.locator("#count")).to_contain_text("the best match first")
    expect(page.locator(".caption").first).to_have_text(GREEN.caption)
    choose(page, reviewed="Not reviewed")
    expect(page.locator("#count")).to_contain_text("of 52 scenes")


def test_a_search_says_where_its_good_matches_end(page):
    search(page, "giraffe")
    expect(page.locator("#scenes li").first).to_contain_text("Nothing matches well")
    search(page, "panda")
    expect(page.locator("#scenes li").nth(1)).to_contain_text("The good matches end here")


def test_more_like_this(page):
    open_scene(page, GREEN)
    page.get_by_role("button", name="More like this").click()
    expect(page.locator("#scenes li").nth(2)).to_contain_text("The good matches end here")
    assert page.locator(".caption").all_inner_texts()[:2] == [GREEN.caption, RED.caption]
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#count")).to_contain_text("the least certain first")


def test_a_refused_search_leaves_no_cards(page):
    search(page, "?!")
    expect(page.get_by_role("alert")).to_contain_text("has no words")
    expect(page.locator("#scenes li")).to_have_count(0)
    expect(page.get_by_role("button", name="Start reviewing")).to_be_disabled()


def test_unreadable_videos_and_copies_are_named(page):
    page.get_by_text("1 video could not be read or captioned. 1 copy is listed under its original.").click()
    expect(page.locator("#unlisted li")).to_have_text(
        ["torn.mkv: it is not a video", "extra.mp4: a copy of film.mp4"]
    )
    expect(card(page, GREEN)).to_contain_text("Camera: pans left\nIn 2 identical files")
    choose(page, video="extra.mp4")
    expect_listed(page, *FILM)


def test_a_moved_video_is_named_on_its_own_scenes_only(page):
    expect(card(page, MOVED[0])).to_contain_text("moved or deleted")
    card(page, MOVED[0]).click()
    expect(page.locator("#scene")).to_contain_text("moved or deleted")
    page.keyboard.press("ArrowLeft")
    expect_scene(page, RED)
    expect(page.get_by_text("moved or").filter(visible=True)).to_have_count(0)


def test_a_videos_scenes_in_time_order(page, project):
    choose(page, order="Video and time")
    expect(page.locator(".caption").first).to_have_text(RED.caption)
    decide(project, BLUE, BLUE.caption)
    open_scene(page, GREEN)
    page.get_by_role("button", name="This video’s scenes").click()
    expect_listed(page, RED, GREEN, BLUE)


def test_the_first_screen_names_the_project_and_the_task(page):
    expect(page.get_by_role("heading", level=1)).to_have_text("Review zoo")
    expect(page).to_have_title(re.compile("zoo"))
    expect(page.get_by_text("pick the best caption")).to_be_in_viewport()


def test_a_video_that_is_loading_says_so(page):
    held = []
    page.route("**/api/scenes/*/video*", lambda route: held.append(route))
    open_scene(page, GREEN)
    expect(page.get_by_text("Loading…")).to_be_visible()
    page.unroute_all()  # which lets them go on
    expect(page.get_by_text("Loading…")).to_be_hidden()


def test_what_is_listed_is_exported_to_the_projects_results(page, project):
    def exported(button):
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator("#exported")).to_contain_text(f"Exported {button.removeprefix('Export ')},")
        return [row["caption"] for row in rows_of(project, "results/custom/export/listed-csv/scenes.csv")]

    before = set(project.find("**/*"))
    search(page, "panda")
    page.get_by_text("Export this list").click()
    assert exported("Export 1 scene") == [GREEN.caption]  # the others are only the nearest
    search(page, "")
    page.get_by_label("Only the first").fill("2")
    assert exported("Export 2 scenes") == [GREEN.caption, BLUE.caption]

    page.get_by_label("Format").select_option("txt")
    page.get_by_label("Before each caption").fill("Zoo.")
    page.get_by_label("Length in seconds").fill("long")
    page.get_by_role("button", name="Export up to 2 scenes").click()
    expect(page.locator("#exported")).to_contain_text("write MIN-MAX")
    page.get_by_label("Length in seconds").fill("0.5-")
    page.keyboard.press("Enter")
    expect(page.locator("#exported")).to_contain_text("listed-txt")
    texts = [file.read_text() for file in project.find("results/custom/export/listed-txt/*.txt")]
    assert texts == ["Zoo. A panda eats\n", "Zoo. A cat sits\n"]
    new = {path.relative_to(project.folder).parts[0] for path in set(project.find("**/*")) - before}
    assert new - {"cache", ".snakemake"} == {"results"}  # pictures and checksums are cached meanwhile


@pytest.mark.parametrize("target", [".pick", "#reject"])
def test_a_double_click_decides_one_scene_however_fast_the_server_is(page, saved, target):
    open_scene(page, GREEN)
    page.locator(target).first.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect_scene(page, BLUE)  # it is there before the second click
    page.get_by_role("button", name="Skip").click()
    expect_scene(page, RED)
    assert [one[0] for one in saved()] == [GREEN]


def test_drafts_outlast_skip_escape_edit_and_a_reload(page, saved):
    field = page.locator("#text")
    open_scene(page, GREEN)
    field.fill("My own words")
    page.get_by_role("button", name="Skip").click()
    expect_scene(page, BLUE)
    expect(field).to_have_value("")
    page.keyboard.press("Escape")
    open_scene(page, GREEN)
    expect(field).to_have_value("My own words")
    page.locator(".edit").first.click()
    page.keyboard.type(" bamboo")
    page.reload()
    expect(field).to_have_value("A panda eats bamboo")
    page.get_by_role("button", name="Your draft: My own words").click()
    expect(field).to_have_value("My own words")
    page.keyboard.press("Enter")
    expect_scene(page, BLUE)
    assert saved() == [(GREEN, "written", "My own words")]
    field.fill("Unfinished")
    page.get_by_role("button", name="All scenes").click()
    choose(page, reviewed="All")
    expect(page.locator(".badge:not(:empty)")).to_have_text(["Written", "Draft"])


def test_typing_outside_the_field_runs_no_command(page, saved):
    open_scene(page, GREEN)
    page.keyboard.press("1")
    expect_scene(page, BLUE)
    page.clock.install()
    page.clock.pause_at(2**32)  # so that no pause of a busy machine falls between two keys
    for text in ("A dog jumps under a box", "under water", "2 dogs", "x-rays", "Elephants", "women", "3D"):
        page.keyboard.type(text)
        page.clock.run_for(500)
        expect(page.locator("#text")).to_have_value(text)
        page.locator("#text").fill("")
        page.keyboard.press("Escape")
    page.keyboard.type("wA wall")  # W, and at once the caption
    expect(page.locator("#text")).to_have_value("A wall")
    page.get_by_role("button", name="All scenes").click()
    expect(card(page, BLUE)).to_be_focused()
    page.keyboard.type("under a box")
    expect(page.get_by_role("searchbox")).to_have_value("under a box")
    assert saved() == [(GREEN, "chosen", GREEN.caption)]


def test_the_player_shows_only_its_scene_once_or_in_a_loop(page):
    page.evaluate(WATCH)
    open_scene(page, GREEN)
    page.wait_for_function("() => seen.size")
    expect(page.locator("#play")).to_contain_text("Play")  # it has stopped
    expect(page.locator("#position")).to_have_value("1")
    for share in ("0", "1"):
        page.locator("#position").fill(share)
        expect(page.locator("#player")).to_have_js_property("seeking", False)
        assert colour_shown(page) == "green"
    page.evaluate("() => { window.starts = 0; player.addEventListener('playing', () => starts++); }")
    page.keyboard.press("l")
    page.wait_for_function("() => starts > 1")
    assert page.evaluate("[...seen]") == ["green"]
    page.reload()
    expect(page.get_by_role("button", name="Loop")).to_have_attribute("aria-pressed", "true")


def test_a_dead_server_is_noticed_with_no_action_and_one_decision_waits_for_it(page, saved):
    open_scene(page, GREEN)
    page.route("**/api/**", lambda route: route.abort("connectionrefused"))
    expect(page.get_by_role("alert")).to_contain_text("The server has stopped")
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("may not be saved yet")
    page.keyboard.press("2")
    expect(page.get_by_role("alert")).to_contain_text("Your newer choice was not saved")
    page.unroute_all()
    expect(page.locator("#saved")).to_have_text(f"Saved: {GREEN.caption}")
    expect(page.locator("#alert")).to_have_text(
        "Your newer choice was not saved. Make it again when the server answers."
    )
    assert saved() == [(GREEN, "chosen", GREEN.caption)]


def test_a_request_to_a_hung_server_times_out(page, server, saved):
    page.clock.install()
    open_scene(page, GREEN)
    os.kill(server.pid, signal.SIGSTOP)
    try:
        page.locator(".pick").first.click()
        page.clock.fast_forward(20_000)
        expect(page.get_by_role("alert")).to_contain_text("The server is not responding")
    finally:
        os.kill(server.pid, signal.SIGCONT)
    expect(page.locator("#saved")).to_have_text(f"Saved: {GREEN.caption}")
    expect(page.locator("#alert")).to_be_empty()
    assert saved() == [(GREEN, "chosen", GREEN.caption)]


def test_a_lost_answer_is_neither_called_unsaved_nor_blamed_on_another_tab(page, saved):
    open_scene(page, GREEN)
    page.route("**/api/state*", lambda route: route.abort())
    page.route("**/decision*", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("may not be saved yet")
    page.keyboard.press("2")
    expect_scene(page, BLUE)
    page.unroute_all()
    expect(page.locator("#alert")).to_be_empty()
    assert saved() == [(GREEN, "chosen", GREEN.caption), (GREEN, "chosen", OTHERS[0])]


def test_an_older_decision_is_withdrawn_and_that_is_undone(page, project, saved):
    decide(project, GREEN, "A green wall")
    choose(page, reviewed="Reviewed")
    expect(page.locator(".caption")).to_have_text(["A green wall"])
    open_scene(page, GREEN)
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#done")).to_have_text("0 of 53 done")
    expect(page.locator("#text")).to_have_value("A green wall")
    page.keyboard.press("u")
    expect(page.locator("#standing:visible")).to_contain_text("You wrote: A green wall")
    assert [one[1] for one in saved()] == ["written", "open", "written"]


def test_a_reopened_scene_marks_the_chosen_candidate_and_edits_that(page, project):
    decide(project, GREEN, OTHERS[1])
    open_scene(page, GREEN)
    page.keyboard.press("e")
    expect(page.locator("#text")).to_have_value(OTHERS[1])
    expect(page.locator(".pick[aria-current=true] span")).to_have_text(OTHERS[1])


def test_undo_after_the_last_scene_and_the_singular(page, project, saved):
    decide(project, GREEN, None)
    decide(project, BLUE, None)
    choose(page, video="extra.mp4")
    expect(page.locator("#count")).to_have_text("1 scene, the least certain first")
    card(page, RED).click()
    expect(page.locator("#title")).to_be_focused()
    page.keyboard.press("x")
    expect(page.get_by_text("No scene matches")).to_be_visible()
    page.keyboard.press("u")
    expect(page.locator("#saved")).to_have_text("Undone.")
    assert saved()[2:] == [(RED, "rejected", None), (RED, "open", None)]


def test_another_tabs_decision_is_reported_on_its_scene_only(page, project):
    open_scene(page, GREEN)
    decide(project, GREEN, "A green wall")
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text(
        "Not saved. This scene has already been reviewed in another tab"
    )
    expect(page.locator("#standing")).to_contain_text("A green wall")
    page.get_by_role("button", name="Skip").click()
    expect_scene(page, BLUE)
    expect(page.locator("#alert")).to_be_empty()


@needs_firefox
def test_the_main_path_in_firefox(server, saved, tmp_path):
    def shows(selector, *texts):
        wait_for(lambda: page.texts(selector) == list(texts))

    enter, pixel = (
        "\ue007",
        "[...document.querySelector('canvas').getContext('2d').getImageData(9, 9, 1, 1).data]",
    )
    with firefox(tmp_path / "profile") as page:
        page.send("Navigate", url=server.address)
        page.click(f"[data-id='{GREEN.key}']")
        page.find("#screen[data-state=ready]")
        shows("#play span", "Play")  # it has played to its end
        assert np.argmax(page.evaluate(pixel)[:3]) == 1
        page.type("#title", "2")
        shows("#title", TITLES[BLUE])
        page.type("#title", "A dog jumps under a box")
        page.send("Refresh")
        shows("#title", TITLES[BLUE])
        page.type("#text", enter)
        shows("#title", TITLES[RED])
        page.click("#reject")
        shows("#done", "3 of 53 done")
        shows("#title", "moved.mp4 · 0:00.0–0:01.0")
        page.click("#undo")
        shows("#title", TITLES[RED])
        page.send("Back")
        page.find(f"[data-id='{RED.key}']")
        page.type("#query", f"panda{enter}")
        page.find(".weak")
        assert page.texts(".caption")[0] == OTHERS[0]
    assert saved() == [
        *[(GREEN, "chosen", OTHERS[0]), (BLUE, "written", "A dog jumps under a box")],
        *[(RED, "rejected", None), (RED, "open", None)],
    ]
