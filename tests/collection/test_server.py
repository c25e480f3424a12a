"""The review page's server, on loopback. test_review_page.py drives the page itself."""

import os
import re
import shutil
import stat
from contextlib import contextmanager

import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from films import write_film
from lstm_ls.collection.decisions import history, standing
from lstm_ls.collection.review.media import Media
from lstm_ls.collection.review.server import application
from lstm_ls.collection.table import Scene, write_scenes
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import digest
from projects import Project

KEYS = [digest(number, 32) for number in range(100)]
CHOICE = {"last": 0, "caption": "A wall", "candidates": ["A door"]}


def project_of_scenes(folder):
    project = Project(folder)
    project.configure(datasets={"custom": {"videos": "videos", "scenes": True}})
    write_film(project / "videos/a.avi", [("red", 20)])
    scenes = [Scene("a.avi", 0, 1, key, key, "A door", "model", -n) for n, key in enumerate(KEYS)]
    facts = {"model": None, "has_speech": False, "videos": "", "scenes": ""}
    write_scenes(project / "results/custom/scenes.sqlite", scenes, {}, facts)
    return project


@contextmanager
def reviewing(project, port=0):
    """Yields the server, and its address in three parts: up to the path, the port, and the token."""
    with project.start("--port", port, command="review") as server:
        pattern = r"(http://127\.0\.0\.1:(\d+)/)#?(?:token=)?(\w*)(?=\n)"
        yield server, project.wait_until(lambda: re.search(pattern, project.said()), server)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = project_of_scenes(tmp_path_factory.mktemp("served"))
    with reviewing(project) as (server, printed), requests.Session() as session:
        address, session.params, session.trust_env = printed[1], {"token": printed[3]}, False
        yield project, server, lambda method, path, **more: session.request(method, address + path, **more)


def test_it_listens_on_loopback_alone(served):
    sockets = psutil.Process(served[1].pid).net_connections()
    assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"]


@pytest.mark.parametrize("token", [None, "", "0" * 48, "é"])
def test_without_the_token_nothing_of_the_project_is_read_or_written(served, token):
    project, _, ask = served
    scene = f"api/scenes/{KEYS[3]}"
    reads = ["api/state", "api/project", "api/scenes", scene]
    reads += [f"{scene}/{part}" for part in ("picture", "preview", "video")]
    answers = [ask("GET", path, params={"token": token}) for path in reads]
    writes = {f"{scene}/decision": CHOICE, f"{scene}/undo": {"last": 1}, f"{scene}/withdrawal": {"last": 1}}
    for path, body in (writes | {"api/export": {"format": "csv"}}).items():
        answers.append(ask("POST", path, json=body, params={"token": token}))
    assert not project.find("results/custom/export")
    assert {(one.status_code, "token" in one.text) for one in answers} == {(403, True)}
    assert KEYS[3] not in standing(project / "reviews/custom.sqlite")
    paths = application(None, None, None, "").openapi()["paths"].keys() - {"/look.css"}
    assert len(paths) == len(answers), "a new route must be tried here"


def test_the_token_is_only_in_the_printed_address(served):
    project, server, ask = served
    (token,) = re.findall(r"token=(\w{48})", project.said())
    answers = [ask("GET", path) for path in ("", "page.js", f"api/scenes/{KEYS[0]}/picture")]
    assert all(one.ok and not one.cookies and token not in one.text + str(one.headers) for one in answers)
    parent = psutil.Process(server.pid)
    assert all(token not in str([one.cmdline(), one.environ()]) for one in (parent, *parent.children(True)))
    assert project.said().count(token) == 1


def test_a_tab_that_is_open_across_a_restart_says_what_to_do_and_keeps_what_was_typed(tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    project, sent, errors = project_of_scenes(tmp_path), [], []
    with sync_playwright() as playwright:
        tabs = playwright.chromium.launch(executable_path=browser).new_context()
        tabs.on("request", lambda request: sent.append(request.headers.get("referer", "")))
        tabs.on("weberror", errors.append)
        expect.set_options(timeout=120_000)
        page = tabs.new_page()
        with reviewing(project) as (_, first):
            page.goto(first[1])
            expect(page.get_by_role("alert")).to_contain_text("needs the token")
            page.goto(first[0])  # as when it is pasted into the same tab
            expect(page.locator("#video option")).to_have_count(2)
            assert page.url == first[1]
            page.reload()
            expect(page.locator("#scenes img").first).to_have_js_property("naturalWidth", 64)
            page.get_by_role("button", name="Start reviewing").click()
            page.locator("#text").fill("A red wall")
        with reviewing(project, first[2]) as (_, second):
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text(re.compile("not be saved yet.*needs the token"))
            tabs.new_page().goto(second[0])
            expect(page.locator("#alert")).to_be_empty()
            page.bring_to_front()
            expect(page.locator("#player")).to_have_js_property("videoWidth", 64)
            expect(page.locator("#saved")).to_have_text("Saved: A red wall")
        assert not tabs.cookies() and not errors
    assert first[3] != second[3] and first[3] not in str(sent) and second[3] not in str(sent)


def test_previews_are_private_also_those_of_an_earlier_release(tmp_path):
    write_film(tmp_path / "a.mp4", [("red", 20)])
    (folder := tmp_path / ".previews").mkdir(0o755)
    media = Media(tmp_path, tmp_path, 60)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.rmdir()
    assert media.picture(Scene("a.mp4", 0, 1, KEYS[0])).parent == folder
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make another user's folder")
def test_previews_stay_out_of_another_users_folder_in_a_shared_cache(tmp_path):
    write_film(tmp_path / "a.mp4", [("red", 20)])
    (theirs := tmp_path / ".previews").mkdir()
    os.chown(theirs, 12345, 12345)
    media = Media(tmp_path, tmp_path, 60)
    folder = media.picture(Scene("a.mp4", 0, 1, KEYS[0])).parent
    assert not list(theirs.iterdir()) and stat.S_IMODE(folder.stat().st_mode) == 0o700
    media.close()
    assert not folder.exists()


def test_pages_of_scenes_the_least_certain_first(served):
    page = served[2]("GET", "api/scenes?offset=48").json()
    assert page["count"] == 100 and [one["id"] for one in page["scenes"]] == KEYS[::-1][48:96]
    assert "no model yet to suggest captions" in served[2]("GET", f"api/scenes/{KEYS[0]}").json()["problem"]
    assert "no index yet" in served[2]("GET", "api/scenes?query=door").json()["detail"]


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ({"headers": {"Host": "elsewhere.test"}}, 400),
        ({"headers": {"Origin": "http://elsewhere.test"}}, 403),
        ({"headers": {"Origin": "http://127.0.0.1:1"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"headers": {"Sec-Fetch-Site": "cross-site"}}, 403),
        ({"headers": {"Content-Type": "text/plain"}}, 415),
        ({"json": CHOICE | {"more": "a" * 260_000}}, 413),
        ({"json": CHOICE | {"caption": "a" * 5001}}, 422),
        ({"json": CHOICE | {"caption": " ?! "}}, 422),
        ({"json": CHOICE | {"caption": "half \ud83d"}}, 422),
        ({"json": CHOICE | {"last": 9}}, 409),
    ],
)
def test_a_refused_decision_changes_nothing(served, more, status):
    project, _, ask = served
    assert ask("POST", f"api/scenes/{KEYS[1]}/decision", **{"json": CHOICE} | more).status_code == status
    assert KEYS[1] not in standing(project / "reviews/custom.sqlite")


def test_a_second_tab_is_told_of_the_first(served):
    project, _, ask = served
    path = f"api/scenes/{KEYS[2]}/decision"
    first = ask("POST", path, json=CHOICE).json()
    assert standing(project / "reviews/custom.sqlite")[KEYS[2]].caption == "A wall"
    assert ask("POST", path, json=CHOICE | {"caption": "A gate"}).status_code == 409
    assert (
        ask("POST", path, json=CHOICE | {"caption": "A door", "last": first["last"]}).json()["kind"]
        == "chosen"
    )


def test_a_change_that_is_sent_twice_is_saved_once(served):
    project, _, ask = served
    body, kinds = CHOICE, []
    for action in ("decision", "withdrawal", "undo"):
        first, second = (ask("POST", f"api/scenes/{KEYS[4]}/{action}", json=body).json() for _ in range(2))
        assert first == second
        body, kinds = {"last": first["last"]}, [*kinds, first["kind"]]
    saved = [one.kind for one in history(project / "reviews/custom.sqlite") if one.scene_id == KEYS[4]]
    assert kinds == saved == ["written", "open", "written"]


@pytest.mark.parametrize("more", [{"to": "elsewhere"}, {"image": "a.jpg"}, {"format": "../csv"}])
def test_an_export_request_cannot_name_a_path(served, more):
    project, _, ask = served
    assert ask("POST", "api/export", json={"format": "csv"} | more).status_code == 422
    assert ask("GET", "api/state").json()["export"]["stage"] == "none" and not project.find("**/scenes.csv")


def test_only_the_projects_videos_are_served_and_only_by_id(served):
    project, _, ask = served
    part = ask("GET", f"api/scenes/{KEYS[0]}/video", headers={"Range": "bytes=0-3"})
    assert (part.status_code, part.content) == (206, b"RIFF")
    assert ask("GET", f"api/scenes/{KEYS[0]}/preview").content[4:8] == b"ftyp"
    assert ask("GET", f"api/scenes/{KEYS[0]}/picture").headers["Content-Type"] == "image/jpeg"
    assert len(project.find("cache/.previews/*")) == 2
    for path in ("api/scenes/a.avi/video", "videos/a.avi", "config.yaml", "%2e%2e/server.py"):
        assert ask("GET", path).status_code == 404
    assert "--accent:" in ask("GET", "look.css").text
    assert "default-src 'self'" in ask("GET", "").headers["Content-Security-Policy"]


def test_other_footage_under_a_videos_name_is_not_shown(tmp_path):
    size = write_film(tmp_path / "a.mp4", [("red", 20)]).stat().st_size
    media, scene = Media(tmp_path, tmp_path, 60), Scene("a.mp4", 0, 1, KEYS[0], size=size)
    assert media.original(scene) == tmp_path / "a.mp4"
    write_film(tmp_path / "a.mp4", [("green", 50)])
    for show in (media.original, media.picture, media.preview):
        with pytest.raises(UserError, match="it has changed"):
            show(scene)


def test_a_file_whose_time_stamps_start_late_is_left_to_the_preview(tmp_path):
    write_film(tmp_path / "a.webm", [("red", 10)], times=[4 + n / 10 for n in range(10)])
    with pytest.raises(UserError, match="do not start at zero"):
        Media(tmp_path, tmp_path, 60).original(Scene("a.webm", 0, 1, KEYS[0]))


def test_a_restored_backup_and_a_lost_review_file_are_noticed_at_once(served):
    project, _, ask = served
    file, path = project / "reviews/custom.sqlite", f"api/scenes/{KEYS[60]}"
    assert ask("POST", f"api/scenes/{KEYS[61]}/decision", json=CHOICE).ok
    backup = file.read_bytes()
    assert ask("POST", f"{path}/decision", json=CHOICE).ok and ask("GET", path).json()["caption"] == "A wall"
    file.write_bytes(backup)
    assert ask("GET", path).json()["caption"] == "A door"
    file.unlink()
    for answer in (ask("GET", path), ask("POST", f"{path}/decision", json=CHOICE)):
        assert "Restore that file" in answer.json()["detail"]
    file.write_bytes(backup)
    assert ask("POST", f"{path}/decision", json=CHOICE).ok
