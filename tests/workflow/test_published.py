"""Any damaged result is rebuilt, no edit is lost by that, and a results folder holds one run's files."""

import os
from pathlib import Path

import pytest

from films import decide, scenes_of, scenes_project, write_film
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.planning import published
from lstm_ls.workflow.planning.steps import Step
from projects import Project

RESULTS = "results/custom"
METRICS, REPORT = f"{RESULTS}/metrics.json", f"{RESULTS}/report.html"
PUBLISH, TABULATE = Step("custom", "publish"), Step("custom", "tabulate", {"study": "mine"})


def truncate(file):
    """Cut a file short, and keep its time, so that Snakemake alone sees nothing."""
    times = file.stat()
    os.truncate(file, 20)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


def copies(project):
    files = filter(os.path.isfile, project.find(f"{RESULTS}/replaced/**/*"))
    return {"/".join(file.relative_to(project / RESULTS).parts[2:]): file.read_text() for file in files}


def assert_damage_is_noticed(step, file):
    whole = file.read_bytes()
    for damage in (truncate, os.unlink):
        assert published.is_intact(step)
        damage(file)
        assert not published.is_intact(step), file
        file.write_bytes(whole)


def publish(step, run):
    """Write two outputs as a job of that step does."""
    metrics, table = step.folder / "metrics.json", step.folder / "clips.csv"
    with published.replacing(step, [metrics, table]):
        write_document(metrics, "metrics", {"run": run})
        table.write_text("clip,prediction")


def test_a_collections_results_are_rebuilt_and_its_index_is_of_its_table(tmp_path, monkeypatch):
    write_film(tmp_path / "videos/film.mp4", [("red", 15), ("blue", 15)])
    project = scenes_project(tmp_path).configure(review={"train": {"epochs": 1}})
    project.run(f"{RESULTS}/captions.csv")
    decide(project, scenes_of(project)[0], "A wall")
    project.run()

    monkeypatch.chdir(project.folder)
    outputs = {
        "publish_captions": ("captions.csv", "scenes.sqlite"),
        "index": ("index/index.json", "index/pictures.faiss"),
        "publish_review": ("reviewed/model/model.json", "reviewed/verdict.json"),
    }
    whole = {}
    for stage, names in outputs.items():
        files = [Path(RESULTS, name) for name in names]
        for file in files:
            assert_damage_is_noticed(Step("custom", stage), file)
            whole[file] = file.read_bytes()
        truncate(files[0])
        files[1].unlink()
    (project / ".snakemake/backups" / RESULTS / "index").mkdir(parents=True)  # as a killed job leaves it
    project.run()
    assert project.finished().keys() == outputs.keys()
    assert {file: file.read_bytes() for file in whole} == whole
    assert all(published.is_intact(Step("custom", stage)) for stage in outputs)

    write_film(tmp_path / "videos/new.mp4", [("green", 10)])
    project.run(f"{RESULTS}/captions.csv", "--set", "review.learn=false")
    assert not (project / RESULTS / "index").exists() and (project / RESULTS / "reviewed/model").exists()


def test_damage_to_any_file_of_a_run_or_its_history_is_noticed(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    names = ("*.json", "clips.csv", "config.yaml", "model/[!.]*", "history/*/*.json", "history/*/seed-0/*")
    for name in names:
        files = project.find(f"{RESULTS}/{name}")
        assert files
        for file in files:
            assert_damage_is_noticed(PUBLISH, file)
    assert_damage_is_noticed(Step("custom", "report"), project / REPORT)


def test_edits_are_copied_and_backbones_stay_when_results_are_rebuilt(project):
    table, weights = project / RESULTS / "clips.csv", project / RESULTS / "model/backbones/mine"
    (predictions,) = project.find(f"{RESULTS}/history/*/seed-0/predictions.json")
    whole = {file: file.read_bytes() for file in (table, predictions, project / REPORT)}
    table.write_text("my notes")
    truncate(predictions)
    weights.parent.mkdir()
    weights.write_text("my only copy")
    assert "/clips.csv" in project.run(METRICS).partition("you may have edited")[2]
    assert {file: file.read_bytes() for file in whole} == whole
    assert copies(project) == {"clips.csv": "my notes"} and weights.read_text() == "my only copy"


def test_a_damaged_report_is_made_again_and_once_more_if_its_pictures_timed_out(project):
    truncate(project / REPORT)
    project.run(REPORT, "--set", "decode_timeout=0.0001")
    assert "Gallery" in (page := (project / REPORT).read_text()) and "image/jpeg" not in page
    assert project.jobs(REPORT) == {"report": 1} and "image/jpeg" in (project / REPORT).read_text()


def test_a_report_waits_for_the_metrics_or_the_table_beside_it(project):
    project.configure(studies={"mine": {"seeds": None, "rows": {"one": {}}}})
    pages = REPORT, f"{RESULTS}/studies/mine/report.html"
    jobs = project.plan(*pages, "--set", "experiments.siglip2.generate.max_words=2")
    assert jobs.keys() == {"generate", "score", "publish", "report", "tabulate", "study_report"}


@pytest.mark.quick
@pytest.mark.parametrize("step", [PUBLISH, TABULATE], ids=["run", "study"])
def test_a_report_goes_when_the_files_that_it_describes_change(step, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    publish(step, "first")
    (page := step.folder / "report.html").touch()
    publish(step, "first")
    assert page.exists()
    publish(step, "second")
    assert not page.exists() and not copies(Project(tmp_path))


@pytest.mark.quick
def test_results_without_checksums_are_published_once_more_and_may_have_been_edited(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    publish(PUBLISH, "first")
    next(Path("work/custom/selected").glob("*.checksums.json")).unlink()
    assert not published.is_intact(PUBLISH)
    Path(RESULTS, "clips.csv").write_text("my notes")
    publish(PUBLISH, "first")
    assert published.is_intact(PUBLISH) and copies(Project(tmp_path)) == {"clips.csv": "my notes"}
