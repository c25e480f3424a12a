"""Any damaged result is rebuilt, no edit is lost by that, and a results folder holds one run's files."""

import os
import shutil

from films import scenes_project, write_film
from lstm_ls.collection import decisions
from lstm_ls.collection.table import open_table

RESULTS = "results/custom"
METRICS, REPORT = f"{RESULTS}/metrics.json", f"{RESULTS}/report.html"
SHORT = ("--set", "experiments.siglip2.generate.max_words=2")


def truncate(file):
    """With its time kept, so that Snakemake alone sees nothing."""
    times = file.stat()
    os.truncate(file, 20)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


def copies(project):
    files = filter(os.path.isfile, project.find(f"{RESULTS}/replaced/**/*"))
    return {"/".join(file.relative_to(project / RESULTS).parts[2:]): file.read_text() for file in files}


def test_a_collections_results_are_rebuilt_and_its_index_is_of_its_table(tmp_path):
    write_film(tmp_path / "videos/film.mp4", [("red", 15), ("blue", 15)])
    project = scenes_project(tmp_path).configure(review={"ready": 0, "train": {"epochs": 1}})
    project.run(f"{RESULTS}/captions.csv")
    with open_table(project / RESULTS / "scenes.sqlite") as table:
        scene = table.all()[0]
    decision = decisions.Decision(0, scene.place, scene.video, "written", "A wall", None, (scene.caption,))
    decisions.record(project / "reviews/custom.sqlite", decision)
    project.run()
    rounds = {
        truncate: ("captions.csv", "index/index.json", "reviewed/model/model.json"),
        os.unlink: ("scenes.sqlite", "index/pictures.faiss", "reviewed/verdict.json"),
    }
    for damage, names in rounds.items():
        whole = {file: file.read_bytes() for file in (project / RESULTS / name for name in names)}
        for file in whole:
            damage(file)
        # As a killed job leaves it.
        (project / ".snakemake/backups" / RESULTS / "index").mkdir(parents=True)
        project.run()
        assert project.finished().keys() == {"publish_captions", "index", "publish_review"}
        assert {file: file.read_bytes() for file in whole} == whole
    assert project.plan() == {}

    write_film(tmp_path / "videos/new.mp4", [("green", 10)])
    project.run(f"{RESULTS}/captions.csv", "--set", "review.learn=false")
    assert not (project / RESULTS / "index").exists() and (project / RESULTS / "reviewed/model").exists()


def test_edits_are_copied_and_backbones_stay_when_results_are_rebuilt(project):
    table, weights = project / RESULTS / "clips.csv", project / RESULTS / "model/backbones/mine"
    whole, page = table.read_bytes(), (project / REPORT).read_bytes()
    table.write_text("my notes")
    weights.parent.mkdir()
    weights.write_text("my only copy")
    assert "/clips.csv" in project.run(METRICS).partition("may have been edited")[2]
    assert (table.read_bytes(), copies(project)) == (whole, {"clips.csv": "my notes"})
    assert weights.read_text() == "my only copy" and (project / REPORT).read_bytes() == page
    project.run()
    truncate(project / REPORT)
    assert project.jobs() == {"report": 1}


def test_the_current_runs_history_is_rebuilt(project):
    (file,) = project.find(f"{RESULTS}/history/*/seed-0/predictions.json")
    whole = file.read_bytes()
    truncate(file)
    project.run(METRICS)
    assert file.read_bytes() == whole


def test_a_report_whose_pictures_timed_out_is_made_again(project):
    project.run(REPORT, "--forcerun", "report", "--set", "decode_timeout=0.0001")
    assert "image/jpeg" not in (project / REPORT).read_text()
    assert project.jobs(REPORT) == {"report": 1} and "image/jpeg" in (project / REPORT).read_text()


def test_results_without_checksums_are_published_once_more(project):
    for file in project.find("work/custom/selected/*.checksums.json"):
        file.unlink()
    (project / RESULTS / "config.yaml").write_text("# mine")
    assert project.jobs() == {"publish": 1, "report": 1}
    assert copies(project)["config.yaml"] == "# mine" and "clips.csv" not in copies(project)
    assert project.plan() == {}


def test_a_report_and_the_metrics_beside_it_are_of_one_run(project):
    first = project.read(METRICS)
    project.run(METRICS, *SHORT)
    assert not (project / REPORT).exists()
    assert project.jobs(REPORT) == {"publish": 1, "report": 1}
    assert project.read(METRICS) == first and len(project.find(f"{RESULTS}/history/*")) == 2


def test_a_studys_report_and_tables_are_of_one_run(project):
    study = f"{RESULTS}/studies/mine"
    project.configure(studies={"mine": {"seeds": None, "rows": {"one": {}}}})
    assert project.jobs(f"{study}/report.html") == {"tabulate": 1, "study_report": 1}
    shutil.rmtree(*project.find(f"{study}/rows/*/seed-0"))
    assert project.plan(f"{study}/table.md") == {"tabulate": 1}
    project.run(f"{study}/table.md", *SHORT)
    assert not (project / study / "report.html").exists()
