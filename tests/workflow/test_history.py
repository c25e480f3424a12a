"""From finished experiments to their list, their comparison, their tables of clips, and a repeat."""

import csv
import json
import shlex
import shutil
from statistics import fmean

import pandas as pd
import pytest
import yaml

from lstm_ls.cli import main
from lstm_ls.runtime.commit import commit_of
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.tables import write_table
from lstm_ls.workflow.jobs.clips import scored_split
from projects import CHECKOUT, COLOURS, Project, colour_captions

RESULTS = "results/custom"
BRIEF = f"{RESULTS}/runs/brief"
WORDS = (f"{BRIEF}/metrics.json", f"{BRIEF}/report.html", f"{RESULTS}/studies/mine/table.md")
SHORT = ("--set", "experiments.brief.generate.max_words=2")


@pytest.fixture(scope="module")
def finished(trained, tmp_path_factory):
    """Beside the selected experiment, one with two seeds that has run twice, and a study of both."""
    project = trained.copy(tmp_path_factory.mktemp("history") / "project")
    brief = {"extends": "siglip2", "seeds": [3, 1], "train": {"epochs": 3, "listwise_weight": 0}}
    rows = {"../Long": {}, "brief, 2 seeds": {"extends": "brief"}}
    project.configure(experiments={"brief": brief}, studies={"mine": {"seeds": None, "rows": rows}})
    project.run(WORDS[0], *SHORT, "--set", "tensorboard=true")
    shutil.copy(project / WORDS[0], project / "overwritten.json")
    project.run(*WORDS)
    project.command("clean", "--remove")
    return project


@pytest.fixture
def ask(finished, monkeypatch, capsys):
    def ask(*words, project=finished):
        monkeypatch.chdir(project.folder)
        assert main([*words, "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return ask


def table(file):
    with file.open(encoding="utf-8-sig", newline="") as rows:
        return list(csv.DictReader(rows))


def origin_of(file):
    return yaml.safe_load("\n".join(line[2:] for line in file.read_text().splitlines() if line[:1] == "#"))


def test_an_overwritten_run_is_listed_and_compared_after_cleaning(finished, ask):
    old, new = finished.read("overwritten.json"), finished.read(WORDS[0])
    _, earlier, later = ask("runs")
    assert (earlier["run"], earlier["scores"], earlier["current"]) == (old["run"], old["scores"], False)
    assert (later["run"], later["like"], later["current"]) == (new["run"], old["run"], True)
    assert later["differs"] == {"generate.max_words": None}

    result = ask("compare", old["run"], "custom/brief")
    first, second = result["systems"]
    assert (first["scores"], second["scores"]) == (pytest.approx(old["scores"]), pytest.approx(new["scores"]))
    assert ask("compare", earlier["folder"], WORDS[0])["systems"] == result["systems"]
    assert not any("single seed" in warning for warning in result["warnings"])


def test_two_experiments_and_a_file_are_compared(finished, ask, tmp_path):
    file = tmp_path / "theirs.tsv"
    file.write_text("red4 é.mov\ta red wall\nblue4 é\ta wall\nelsewhere\ta dog\n")
    own, brief = finished.read(f"{RESULTS}/metrics.json"), finished.read(WORDS[0])
    result = ask("compare", "siglip2", "brief")
    other = result["systems"][1]
    assert other["differs"] == {"train.epochs": 3, "train.listwise_weight": 0, "seeds": [3, 1]}
    assert other["differences"]["cider"]["value"] == pytest.approx(
        brief["scores"]["cider"] - own["scores"]["cider"]
    )
    assert f"single seed of {own['run']}, so" in " ".join(result["warnings"])
    result = ask("compare", str(file), "siglip2")
    assert result["clips"] == 2 and "did not score, left out: 1." in result["notes"][0]
    given = ask("compare", "siglip2", "brief", "--references", "captions.csv")["systems"][1]
    assert given["differences"] == other["differences"]


def test_the_tables_of_clips_hold_the_published_captions_and_scores(finished):
    metrics, study = finished.read(WORDS[0]), finished / RESULTS / "studies/mine/rows"
    folders = sorted(str(file.parent.relative_to(study)) for file in study.glob("*/*/predictions.json"))
    assert folders == ["1-long/seed-0", "2-brief-2-seeds/seed-1", "2-brief-2-seeds/seed-3"]
    scores = {seed["seed"]: seed["scores"] for seed in metrics["seeds"]}
    assert scores[1] != scores[3]
    expected = {study / f"2-brief-2-seeds/seed-{seed}": own for seed, own in scores.items()}
    for folder, own in (expected | {finished / BRIEF: scores[metrics["best_seed"]]}).items():
        rows = table(folder / "clips.csv")
        written = [{"image_id": row["clip"], "caption": row["prediction"]} for row in rows]
        assert written == finished.read(folder / "predictions.json")
        for metric in ("rouge_l", "cider"):
            assert fmean(float(row[metric]) for row in rows) == pytest.approx(own[metric], abs=0.01)
        for row in rows:
            assert [row["reference_1"], row["reference_2"]] == colour_captions(row["clip"][:-3])


def test_a_saved_config_repeats_its_run_byte_for_byte_from_the_data_alone(finished, tmp_path):
    origin = origin_of(finished / BRIEF / "config.yaml")
    assert (origin["command"], origin["commit"]) == (f"lstm-ls run {' '.join(WORDS)}", commit_of(CHECKOUT))
    again = Project(tmp_path)
    shutil.copytree(finished / "clips", again / "clips")
    for name in ("captions.csv", "tiny.safetensors", f"{BRIEF}/config.yaml"):
        shutil.copy(finished / name, tmp_path)
    again.run(WORDS[0])
    for name in ("metrics.json", "predictions.json", "clips.csv", "model/weights.safetensors"):
        assert (again / BRIEF / name).read_bytes() == (finished / BRIEF / name).read_bytes()
    assert origin_of(again / BRIEF / "config.yaml")["data"] == origin["data"]
    assert origin["data"].keys() == {"captions", "splits", "videos", "weights of test_resnet"}


def test_an_overwritten_run_comes_back_by_the_command_that_it_names(finished, ask, tmp_path):
    project, old = finished.copy(tmp_path / "copy"), finished.read("overwritten.json")
    saved = project / RESULTS / "history" / old["run"] / "config.yaml"
    before = saved.read_bytes()
    assert project.jobs(*shlex.split(origin_of(saved)["repeat"])[2:]).keys() == {
        "generate",
        "score",
        "publish_run",
    }
    assert project.read(WORDS[0]) == old and (project / BRIEF / "config.yaml").read_bytes() == before
    assert [run["current"] for run in ask("runs", project=project)] == [True, True, False]


def test_the_validation_clips_are_scored_without_training(project):
    words = (f"{RESULTS}/metrics.json", f"{RESULTS}/report.html", "--set", "score.split=validation")
    assert project.jobs(*words).keys() == {"generate", "score", "publish", "report"}
    page = (project / words[1]).read_text()
    assert "Scores on 4 validation clips" in page and "<b>Warning</b> These are the validation clips" in page
    metrics, rows = project.read(words[0]), table(project / RESULTS / "clips.csv")
    assert metrics["split"] == "validation" and "These are the validation clips" in metrics["notes"][0]
    assert {row["clip"] for row in rows} == {f"{colour}3" for colour in COLOURS}


def test_validation_clips_cannot_be_scored_where_there_are_none(tmp_path):
    write_table(tmp_path / "clips", "clips", pd.DataFrame({"clip": ["a", "b"], "split": ["train", "test"]}))
    with pytest.raises(UserError, match="there are no validation clips"):
        scored_split(tmp_path / "clips", "validation")


def test_tensorboard_reads_the_curves(finished):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    old = finished.read("overwritten.json")
    for seed in old["seeds"]:
        epochs = finished.read(f"{seed['folder']}/training.json")["epochs"]
        for folder in (f"{seed['folder']}/curves", f"{RESULTS}/history/{old['run']}/seed-{seed['seed']}"):
            events = EventAccumulator(str(finished / folder)).Reload()
            assert set(events.Tags()["scalars"]) == epochs[0].keys() - {"epoch"}
            found = {event.step: event.value for event in events.Scalars("validation_cider")}
            assert found == pytest.approx({one["epoch"]: one["validation_cider"] for one in epochs})


def test_any_experiment_has_a_report(finished):
    assert "<title>brief on custom" in (finished / WORDS[1]).read_text()


def test_cleaning_leaves_every_result_up_to_date(finished):
    assert finished.plan(*WORDS, f"{RESULTS}/report.html") == {}


def test_a_wheel_knows_its_commit(installed):
    stamp = installed / "lstm_ls/bundled/commit"
    assert (stamp.read_text() if stamp.exists() else None) == commit_of(CHECKOUT)
