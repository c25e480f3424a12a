"""The history of runs, as `lstm-ls runs` and `lstm-ls compare` read it."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from defaults import experiment
from lstm_ls.cli import main
from lstm_ls.report.history_entry import ScoredSeeds, add_run, write_seeds
from lstm_ls.report.study_rows import folder_name
from lstm_ls.scoring.metrics import score
from lstm_ls.storage.documents import read_document, write_document

pytestmark = pytest.mark.quick

RELEASED = Path(__file__).parents[1] / "released"
REFERENCES = {"dog": ["a dog runs"], "cat": ["a cat sleeps"], "man": ["a man cooks"]}
CAPTIONS = {"dog": "a dog runs", "cat": "a cat runs", "man": "a man"}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*words, status=0):
        assert main(list(words)) == status
        return capsys.readouterr()

    return command


def added(day, references=REFERENCES, **changes):
    """Add a run with two seeds to the history, and return its folder."""
    scored = score([CAPTIONS] * 2, references, meteor=False)
    settings = {"dataset": {}, "experiment": experiment(**changes).model_dump(mode="json")}
    metrics = {"dataset": "mine", "experiment": "ours", "split": "test", "clips": 3, "settings": settings}
    metrics |= {"scores": scored.scores[0], "seeds": [{"seed": 0}, {"seed": 1}], "best_seed": 0}
    origin = {"date": f"2026-01-0{day}T12:00:00+00:00", "data": {"captions": str(references)}}
    seeds = ScoredSeeds({0: CAPTIONS, 1: CAPTIONS}, np.stack(scored.parts), references)
    return add_run(metrics, seeds, origin, {}, Path("results/mine/metrics.json"))


def test_a_run_that_is_made_again_keeps_its_folder_and_its_origin(command):
    first, other = added(1), added(2, train={"epochs": 3})
    assert added(3) == first != other
    assert [run["date"][:10] for run in json.loads(command("runs", "--format", "json").out)] == [
        "2026-01-01",
        "2026-01-02",
    ]
    assert f"as {first.name}, but train.epochs=3" in command("runs").out
    assert "95% over clips and seeds" in command("compare", first.name, other.name).out


def rows_added(dataset, *names):
    """Add the rows of a study `sizes`, each with the captions of `added`, and return their folders."""
    metrics, folders = read_document(added(1) / "metrics.json", "metrics"), []
    seeds = ScoredSeeds({0: CAPTIONS, 1: CAPTIONS}, np.ones((2, 3, 12)), REFERENCES)
    for number, name in enumerate(names, 1):
        folders.append(folder := Path("results", dataset, "studies/sizes/rows", folder_name(number, name)))
        write_seeds(folder, seeds)
        own = {"dataset": dataset, "study": "sizes", "experiment": f"sizes/{name}"}
        write_document(folder / "metrics.json", "metrics", metrics | own)
    return folders


def test_a_row_is_named_by_its_study_and_its_name_or_folder(command):
    _, folder, _ = rows_added("mine", "16", "Wide, a/b@1", "Other")
    for name in ("sizes/Wide, a/b@1", "mine/sizes/Wide, a/b@1", "sizes/2-wide-a-b-1", str(folder)):
        text = command("compare", "sizes/16", name).out
        assert "B: sizes/Wide, a/b@1 (the mean of 2 seeds)" in text and "  no difference\n" in text
    assert json.loads(command("compare", "ours", "sizes/16", "--format", "json").out)["comparisons"] == 2
    assert "mine/sizes/Other" in command("compare", "ours", "sizes/other", status=1).err
    assert "sizes" not in command("runs").out
    rows_added("yours", "16")
    assert "yours/sizes/16" in command("compare", "ours", "sizes/16", status=1).err


def test_rows_without_their_metrics_say_how_to_get_them(command):
    (folder,) = rows_added("mine", "16")
    (folder / "metrics.json").unlink()
    for name in ("sizes/16", str(folder)):
        assert "sizes/table.md --forcerun tabulate" in command("compare", "ours", name, status=1).err


def test_edited_captions_make_another_run(command):
    first, second = added(1), added(2, REFERENCES | {"cat": ["a cat is asleep"]})
    assert json.loads(command("runs", "--format", "json").out)[1]["differs"] == {"data": ["captions"]}
    warnings = json.loads(command("compare", first.name, "ours", "--format", "json").out)["warnings"]
    assert f"{second.name} had other references for 1 of the clips" in warnings[-1]


@pytest.mark.parametrize(
    ("name", "old", "new"), [("origin.json", "}", ""), ("metrics.json", '"lstm"', '"no such decoder"')]
)
def test_a_run_that_cannot_be_read_is_named_and_left_out(command, name, old, new):
    file, other = added(1) / name, added(2, train={"epochs": 3})
    file.write_text(file.read_text().replace(old, new))
    out, err = command("runs", "--format", "json")
    assert [run["run"] for run in json.loads(out)] == [other.name]
    assert f"a run is left out. {file}" in err


def test_a_released_history_with_the_precision_fast_opens_as_int8(command):
    shutil.unpack_archive(RELEASED / "history.tar.xz", filter="data")
    for file in (
        Path("results/custom/metrics.json"),
        *Path("results").glob("*/history/tuned@*/metrics.json"),
    ):
        file.write_text(file.read_text().replace('"precision": "mixed"', '"precision": "fast"'))
    (tuned,) = Path("results/custom/history").glob("tuned@*")
    copy = shutil.copytree(tuned, tuned.with_name("tuned@mixed"))
    (copy / "metrics.json").write_text((tuned / "metrics.json").read_text().replace('"fast"', '"mixed"'))

    out, err = command("runs", "--format", "json")
    assert len(json.loads(out)) == 3 and "left out" not in err
    compared = json.loads(command("compare", "tuned@mixed", "tuned", "--format", "json").out)
    assert compared["systems"][1]["differs"] == {
        "features.0.precision": "int8",
        "partners.0.features.0.precision": "int8",
    }


def test_released_metrics_without_a_history_are_listed_and_their_predictions_are_compared(command):
    shutil.unpack_archive(RELEASED / "project.tar.xz", filter="data")
    assert {run["run"] for run in json.loads(command("runs", "--format", "json").out)} == {"best", "imported"}
    advice = command("compare", "best", "imported", status=1).err
    assert shlex.split(advice.partition("lstm-ls run ")[2]) == ["results/custom/metrics.json"]
    files = "results/custom/predictions.json", "results/custom/runs/imported/predictions.json"
    assert f"compare the file {files[0]} instead" in advice
    assert "2 clips" in command("compare", *files, "--references", "captions.csv", "--no-meteor").out
