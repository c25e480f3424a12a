"""The experiment `tuned` through the DAG, with a tiny random model and a tiny partner."""

import csv
import json
import shutil

import pytest
from safetensors.numpy import load_file

from leaks import quoted_captions
from lstm_ls import Captioner, UserError
from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.tables import read_table
from projects import COLOURS, QUICK
from weightfiles import write_tiny_siglip, write_tiny_vlm

METRICS, MODEL = "results/custom/metrics.json", "results/custom/model"


@pytest.fixture(scope="module")
def tuned(trained, tmp_path_factory):
    project = trained.copy(tmp_path_factory.mktemp("tuned") / "project")
    ours = {
        "features": [write_tiny_vlm(project / "vlm", "llava") | {"weights": "vlm"}],
        "model": {"prompt": "What?"},
        "lists": {"k": 3},
        "warm_up": {"epochs": 2, "learning_rate": 0.02},
        "train": {"min_batches": 8},
        "generate": {"beam_size": 3, "max_words": 8},
    }
    partner = {"features": [write_tiny_siglip(project / "siglip") | {"weights": "siglip"}], **QUICK}
    project.configure(
        experiment="tuned", experiments={"tuned": ours, "best": partner}, datasets={"custom": {"shards": 1}}
    )
    project.run()
    return project


def test_the_model_folder_holds_an_adapter_and_its_partner_and_names_the_base(tuned):
    card = tuned.read(f"{MODEL}/model.json")
    assert (card["format_version"], card["features"][0]["weights"]) == (4, str(tuned / "vlm"))
    assert all("lora_" in name for name in load_file(tuned / f"{MODEL}/weights.safetensors"))
    assert [(one["model"]["decoder"], one["weights_file"]) for one in card["partners"]] == [
        ("lstm", "partner-1.safetensors")
    ]


def test_the_model_folder_holds_nothing_of_the_captions_but_single_words(tuned):
    (catalogued,) = tuned.find("work/custom/catalog/*/captions.parquet")
    assert quoted_captions(tuned / MODEL, read_table(catalogued, "captions")["caption"]) == {}
    (record,) = load_file(tuned / MODEL / "ranker.safetensors").values()
    assert json.loads(record.tobytes()).keys() == {
        "format", "format_version", "settings", "weights", "final_weights"
    }  # fmt: skip


def test_it_captions_as_the_pipeline_did_from_both_models_candidates(tuned, tmp_path):
    project = tuned.copy(tmp_path / "copy")
    captioner = Captioner.load(shutil.copytree(tuned / MODEL, tmp_path / "moved"))
    project.configure(datasets={"custom": {"model": MODEL}}).run("results/custom/captions.csv")
    with (project / "results/custom/captions.csv").open(encoding="utf-8-sig") as file:
        table = {row["video"]: row["caption"].lstrip("'") for row in csv.DictReader(file)}
    for one in tuned.read("results/custom/predictions.json"):
        (result,) = captioner.describe(tuned / f"clips/{one['image_id']}.mov")
        assert result.caption == one["caption"] == table[f"{one['image_id']}.mov"]
        # The random model cannot spell this, so it is the partner's, published as the model's own are.
        colour = one["image_id"].removesuffix("4 é")
        assert f"A {colour} wall in Paris." in dict(result.candidates)


def test_its_lists_are_its_own_candidates_and_the_report_shows_them(tuned):
    (folder,) = tuned.find("work/custom/propose/*")
    candidates = read_table(folder / "candidates.parquet", "candidates")["caption"]
    members = read_arrays(folder / "lists.zarr", "lists")["members"]
    captions = 2 * 3 * len(COLOURS)
    assert members.shape == (captions, 3)
    assert set(members[members >= 0]) == set(range(captions, captions + len(candidates)))
    assert "Ranking lists" in (tuned / "results/custom/report.html").read_text()


def test_another_objective_shares_the_features_the_warm_up_and_the_candidates(tuned, tmp_path):
    project = tuned.copy(tmp_path / "copy").configure(
        experiments={"tuned": {"train": {"listwise_weight": 0.5}}}
    )
    assert project.plan(METRICS) == {"train": 1, "generate": 1, "score": 1, "publish": 1}


@pytest.mark.parametrize("name", ["weights.safetensors", "partner-1.safetensors"])
def test_a_damaged_file_is_refused_and_published_again(tuned, tmp_path, name):
    project = tuned.copy(tmp_path / "copy")
    (project / MODEL / name).write_bytes(b"damaged")
    with pytest.raises(UserError, match=f"{name} is missing, damaged"):
        Captioner.load(project / MODEL)
    assert project.plan(METRICS) == {"publish": 1}


def test_it_takes_no_style(tuned):
    with pytest.raises(UserError, match="takes no style or prompt"):
        Captioner.load(tuned / MODEL, style="detailed")


def test_a_killed_tuning_resumes_to_the_same_captions(tuned, tmp_path):
    project = tuned.copy(tmp_path / "copy").configure(checkpoint_minutes=0)
    (last,) = (
        file.parent
        for file in project.find("work/custom/train/*/settings.json")
        if "propose/" in file.read_text()
    )
    for folder in (
        last,
        project / "work/custom/generate",
        project / "work/custom/score",
        project / "results",
    ):
        shutil.rmtree(folder)
    project.customise("""
        if stage == "train" and not os.path.exists("killed"):
            from lstm_ls.training.checkpoints import Checkpoints
            save = Checkpoints.save
            def save_and_die(self, tensors, progress):
                save(self, tensors, progress)
                if progress["step"] == 5:
                    pathlib.Path("killed").touch()
                    os.killpg(0, signal.SIGKILL)
            Checkpoints.save = save_and_die
    """)
    project.run(METRICS, fails=True)
    assert all("/" in name for name in load_file(last / "checkpoints/last.safetensors"))
    assert (last / "checkpoints/last.safetensors").stat().st_size < 4 * (
        tuned / MODEL / "weights.safetensors"
    ).stat().st_size
    project.run(METRICS)
    assert "resumes after 5 batches" in (last / "train.log").read_text()
    for name in ("predictions.json", "model/weights.safetensors"):
        assert (project / "results/custom" / name).read_bytes() == (
            tuned / "results/custom" / name
        ).read_bytes()


def test_a_subset_learns_its_ranker_from_its_own_clips_and_first_captions(tuned, tmp_path):
    project = tuned.copy(tmp_path / "copy")
    few = {
        "subset": {"clips": 6, "captions": 1},
        "rank": {"folds": 2},
        "train": {"listwise_weight": 0, "neighbour_share": 0},
    }
    project.configure(experiments={"tuned": few | {"warm_up": {"epochs": 0}}})
    before = project.find("work/custom/vocabulary/*/sentences.parquet")
    assert not project.jobs(METRICS).keys() & {"decode", "extract"}
    metrics = project.read(METRICS)
    assert (metrics["training_clips"], metrics["validation_clips"], metrics["clips"]) == (6, 0, 4)
    new = set(project.find("work/custom/vocabulary/*/sentences.parquet")) - set(before)
    tables = [read_table(file, "sentences") for file in new]
    assert sorted(map(len, tables)) == [3, 3, 3, 3, 6, 6]
    assert {words[0] for table in tables for words in table["words"]} == {"a"}


def test_a_subset_is_never_scored_on_its_training_clips(project):
    table = project / "captions.csv"
    table.write_text(table.read_text().replace(",test", ",train"))
    project.configure(experiments={"siglip2": {"subset": {"clips": 6}}})
    assert "`subset` needs test clips" in project.run(METRICS, fails=True)


def test_an_lstm_learns_from_its_own_candidates(project):
    own = {
        "lists": {"source": "own"},
        "warm_up": {"epochs": 6},
        "train": {"epochs": 4, "ranking": "logistic"},
    }
    jobs = project.configure(experiments={"siglip2": own}).jobs(METRICS)
    assert jobs == {"train": 2, "propose": 1, "triplets": 1, "generate": 1, "score": 1, "publish": 1}
    assert project.read(METRICS)["seeds"][0]["ordered_pairs"] > 0.6
    for one in project.read("results/custom/predictions.json"):
        assert one["image_id"].removesuffix("4 é") in one["caption"]
