"""Two projects as commit bc22167 left them, with tiny random models. Never write those archives again.

collection.tar.xz was made in /srv/collection: scenes, a review, the model learnt from it, and exports in each
format, to the default folders and with --to to handed/. Of .snakemake/ it keeps only each log's line with
that path, and of work/ it lacks the checkpoints. history.tar.xz has a run of `best` and one of `tuned`, whose
ranker, unlike that of 3.tar.xz, stores its n-grams. It has no work/ or cache/.
"""

import json
import shutil
from pathlib import Path

import pytest

from defaults import CAREFUL
from films import rows_of, scenes_of
from lstm_ls import Captioner
from lstm_ls.cli import main
from lstm_ls.collection import decisions
from lstm_ls.collection.candidates import ReviewCandidates, candidates_model
from lstm_ls.collection.table import Scene, open_table, write_scenes
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.storage.documents import read_document
from projects import Project, stored_clips
from videofiles import frames_of

RESULTS = "results/custom"
FORMS = ["vtt", "srt", "txt", "jsonl", "csv"]


def unpacked(name, folder):
    shutil.unpack_archive(Path(__file__).parent / f"released/{name}.tar.xz", folder, filter="data")
    return Project(folder)


@pytest.fixture
def collection(tmp_path):
    return unpacked("collection", tmp_path / "collection")


@pytest.fixture
def history(tmp_path):
    return unpacked("history", tmp_path / "history")


def exported(folder):
    """Return each file's bytes, or a clip's frames: the clips of an earlier release are encoded again."""
    files = filter(Path.is_file, folder.rglob("[!.]*"))
    return {path: frames_of(path).tobytes() if path.suffix == ".mp4" else path.read_bytes() for path in files}


def test_every_decision_stands_and_finds_its_scene(collection):
    standing = decisions.standing(collection / "reviews/custom.sqlite")
    with open_table(collection / RESULTS / "scenes.sqlite") as table:
        scenes = table.all()
    assert len(scenes) == 12
    found = [(one.video, one.start, standing[one.scene_id]) for one in scenes if one.scene_id in standing]
    assert [(video, start, one.kind, one.caption) for video, start, one in found] == [
        ("day 1/walk.mp4", 1.0, "rejected", None),  # the scene before it was decided, and that was undone
        ("day 1/walk.mp4", 2.2, "written", "=A green <b>door</b>"),
        ("day 2/boat.avi", 0.0, "written", "A yellow boat"),  # then rejected, and that was undone
        ("day 2/café.mp4", 0.0, "written", "Un café turquoise"),
        ("film.mp4", 0.0, "chosen", "Z?ZZ*,."),
        ("film.mp4", 1.5, "corrected", "A blue wall"),
        ("film.mp4", 3.5, "written", "A green lawn, “mown”"),
    ]
    assert all(one.model_caption and len(one.candidates) > 1 for one in standing.values())


def test_a_quick_run_keeps_its_captions_its_model_and_its_features_also_for_a_converted_video(collection):
    before, segments = rows_of(collection), stored_clips(collection)
    (boat := collection / "videos/day 2/boat.avi").rename(boat.with_suffix(".mov"))
    with boat.with_suffix(".mov").open("ab") as file:
        file.write(bytes(8))
    collection.configure(datasets={"custom": {"effort": "quick"}})
    said = collection.run(f"{RESULTS}/captions.csv", f"{RESULTS}/index")
    still, unread = {"camera": "static", "motion": "0.0"}, {"camera": "", "motion": ""}
    assert rows_of(collection) == [
        row
        | (unread if row["error"] else still)
        | {"video": row["video"].replace("boat.avi", "boat.mov"), "duplicate_of": ""}
        for row in before
    ]
    assert "edited" not in said and collection.read(f"{RESULTS}/reviewed/verdict.json")["model"] == 1
    assert len(decisions.fingerprinted(collection / "reviews/custom.sqlite")) >= 7
    motion = stored_clips(collection, "motion")  # which that release did not have
    assert sum(motion.values()) == 10  # every scene, also the rejected
    added = [count for name, count in stored_clips(collection).items() if name not in segments | motion]
    assert added == [sum("boat" in row["video"] for row in before)] * 2  # for the captions, and for the index


def test_a_careful_run_keeps_the_model_that_was_learnt_from_the_review(collection):
    reviewed = collection / RESULTS / "reviewed"
    weights = (reviewed / "model/weights.safetensors").read_bytes()
    judge = read_yaml(collection / "config.yaml")["search"]["features"]
    collection.configure(experiments={"pretrained": {"judge": judge, "rank": CAREFUL}}).run()
    assert collection.read(reviewed / "verdict.json")["model"] == 1
    assert (reviewed / "model/weights.safetensors").read_bytes() == weights
    scenes = [one for one in scenes_of(collection) if one.video == "day 2/café.mp4"]
    found = Captioner.load(reviewed / "model").describe(collection / "videos/day 2/café.mp4", scenes=True)
    assert [one.caption for one in scenes] == [one.caption for one in found]
    assert all(one.alternatives for one in scenes)


@pytest.mark.parametrize(
    ("deleted", "folder"),
    [
        ([], "work/custom/assemble/4ac32658d345/model"),
        (["work"], f"{RESULTS}/reviewed/model"),
        (["work", f"{RESULTS}/reviewed"], None),
    ],
    ids=["as it was", "without work", "with no model folder"],
)
def test_its_table_gets_candidates(collection, deleted, folder, monkeypatch):
    monkeypatch.chdir(collection.folder)
    for model in collection.find("*/custom/**/model"):  # its card names them under /srv
        shutil.copytree("vlm", model / "backbones/smolvlm")
    for name in deleted:
        shutil.rmtree(name)
    with open_table(Path(RESULTS, "scenes.sqlite")) as table:
        (scene,), facts = table.first(1), table.facts
    config = load_config(read_yaml(Path("config.yaml")))
    package = candidates_model(facts, Path(RESULTS), config.datasets["custom"], config)
    assert package.folder == (folder and Path(folder))
    (found,) = ReviewCandidates(package, Path("videos"), config).of([scene]).values()
    assert isinstance(found, list) and found and scene.caption not in found


def test_its_index_is_searched(collection):
    found = json.loads(collection.command("search", "boat", "--top", "99", "--format", "json").stdout)
    assert len(found) == 9 and "A yellow boat" in [one["caption"] for one in found]


def test_the_model_learnt_from_the_review_gives_the_same_captions(collection):
    reviewed = collection / RESULTS / "reviewed"
    shutil.copytree(collection / "vlm", reviewed / "model/backbones/smolvlm")
    *_, scene = Captioner.load(reviewed / "model").describe(collection / "videos/day 2/café.mp4", scenes=True)
    assert (scene.start, scene.caption) == (1.0, rows_of(collection)[5]["caption"])
    evaluation = read_document(reviewed / "verdict.json", "verdict")
    assert (evaluation["trained"], evaluation["held_out"]) == (5, 1)


@pytest.mark.parametrize("form", FORMS)
def test_its_exports_are_still_its_own_although_it_has_moved(collection, form, monkeypatch):
    monkeypatch.chdir(collection.folder)
    handed = (collection / "handed" / form).rename(collection.folder.with_name("handed"))
    for folder, words in ((collection / RESULTS / "export" / form, []), (handed, ["--to", str(handed)])):
        before = exported(folder)
        assert main(["export", "--format", form, *words]) == 0
        assert before and exported(folder) == before


def test_its_clips_are_encoded_again_once(collection, monkeypatch):
    def files():
        return {clip.stat().st_mtime_ns for clip in (collection / RESULTS / "export/txt").glob("*.mp4")}

    monkeypatch.chdir(collection.folder)
    before = files()
    assert main(["export", "--format", "txt"]) == 0 and (after := files()) and after.isdisjoint(before)
    assert main(["export", "--format", "txt"]) == 0 and files() == after


def without_day_2(collection, change):
    """Leave its table as a run would, with that folder unplugged and each other scene changed."""
    shutil.rmtree(collection / "videos/day 2")
    with open_table(file := collection / RESULTS / "scenes.sqlite") as table:
        scenes, facts = [change(one) for one in table.all() if "day 2" not in one.video], table.facts
    write_scenes(file, scenes, {}, facts)


@pytest.mark.parametrize("form", FORMS)
def test_its_exports_of_absent_videos_stay_until_they_are_pruned(collection, form, monkeypatch, capsys):
    monkeypatch.chdir(collection.folder)
    before = exported(folder := collection / RESULTS / "export" / form)
    unread = Scene("film.mp4", 1.5, 2.5, error="it took too long")
    without_day_2(collection, lambda scene: unread if scene[:3] == unread[:3] else scene)
    for _ in range(2):
        assert main(["export", "--format", form]) == 0 and exported(folder) == before
        said = capsys.readouterr().err
        assert "Kept 4 of these scenes" in said and "boat" in said and "--prune" in said
    assert main(["export", "--format", form, "--prune"]) == 0
    assert "Exported 5 scenes" in capsys.readouterr().err and "boat" not in str(exported(folder))


@pytest.mark.parametrize("form", FORMS)
def test_its_exports_follow_a_renamed_video(collection, form, monkeypatch):
    monkeypatch.chdir(collection.folder)
    (collection / "videos/film.mp4").rename(collection / "videos/reel.mp4")
    without_day_2(collection, lambda scene: scene._replace(video=scene.video.replace("film", "reel")))
    assert main(["export", "--format", form]) == 0
    found = str({path.name: text for path, text in exported(collection / RESULTS / "export" / form).items()})
    assert "film" not in found and "reel" in found and "boat" in found


def test_its_runs_are_listed_and_compared(history):
    done = history.command("runs", "--format", "json")
    best, tuned = json.loads(done.stdout)
    assert "left out" not in done.stderr
    assert [(one["run"].partition("@")[0], one["seeds"], one["current"]) for one in (best, tuned)] == [
        ("best", 2, False),
        ("tuned", 1, True),
    ]
    compared = json.loads(history.command("compare", "best", "tuned", "--format", "json").stdout)
    for system, run in zip(compared["systems"], (best, tuned), strict=True):
        assert system["scores"]["cider"] == pytest.approx(run["scores"]["cider"], abs=0.1)


def test_the_tuned_model_folder_gives_the_same_captions(history, monkeypatch):
    monkeypatch.chdir(history.folder)
    for weights, backbone in {"vlm": "smolvlm", "siglip": "siglip2"}.items():
        shutil.copytree(weights, f"{RESULTS}/model/backbones/{backbone}")
    then = history.read("captions.json")
    found = Captioner.load(f"{RESULTS}/model").describe([one["path"] for one in then])
    assert [one.caption for one in found] == [one["caption"] for one in then] != []
