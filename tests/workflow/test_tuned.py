"""The experiment `tuned` through the DAG, with a tiny random model and a tiny partner."""

import json
import shutil

import pytest
from safetensors.numpy import load_file

from defaults import CAREFUL
from leaks import quoted_captions
from lstm_ls import Captioner
from lstm_ls.config.sections import merge
from lstm_ls.storage.tables import read_table
from projects import COLOURS, QUICK
from weightfiles import write_tiny_siglip, write_tiny_vlm

METRICS, MODEL = "results/custom/metrics.json", "results/custom/model"


@pytest.fixture(scope="module")
def tuned(trained, tmp_path_factory):
    project = trained.copy(tmp_path_factory.mktemp("tuned") / "project")
    # A random model never ends a sentence, so validation would take most of the time.
    table = project / "captions.csv"
    table.write_text(table.read_text().replace(",val", ",train"))
    ours = {
        "features": [write_tiny_vlm(project / "vlm", "llava") | {"weights": "vlm"}],
        "model": {"prompt": "What?"},
        "lists": {"k": 3},
        "warm_up": {"epochs": 1, "learning_rate": 0.02},
        "train": {"min_batches": 8},
        "generate": {"beam_size": 3, "max_words": 8},
    }
    siglip = write_tiny_siglip(project / "siglip") | {"weights": "siglip"}
    weights = {"energy": -0.4, "partners": -0.6, "length": 0.3, "concepts": 0.4}
    ours |= {"partners": ["best"], "judge": siglip, "rank": merge(CAREFUL, {"weights": weights})}
    partner = merge(QUICK, {"features": [siglip], "train": {"listwise_weight": 0}})
    custom = {"shards": 1, "split": {"validation": 0}}
    project.configure(
        experiment="tuned", experiments={"tuned": ours, "best": partner}, datasets={"custom": custom}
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
    catalogued = tuned.find("work/custom/catalog/*/captions.parquet")[0]
    assert quoted_captions(tuned / MODEL, read_table(catalogued, "captions")["caption"]) == {}
    files = {file.name for file in (tuned / MODEL).glob("[!.]*")}
    assert files == {"model.json", "weights.safetensors", "partner-1.safetensors", "motion.safetensors"}


def candidates_of(project, folder, files):
    """Each file's candidates, best first, from `lstm-ls caption`."""
    results = json.loads(project.command("caption", "--model", folder, "--format", "json", *files).stdout)
    return [[one["caption"] for one in result["candidates"]] for result in results]


def test_a_moved_model_folder_gives_the_runs_captions_from_both_models_candidates(tuned, tmp_path):
    predictions = tuned.read("results/custom/predictions.json")
    moved = shutil.copytree(tuned / MODEL, tmp_path / "moved")
    found = candidates_of(tuned, moved, [f"clips/{one['image_id']}.mov" for one in predictions])
    for one, candidates in zip(predictions, found, strict=True):
        assert candidates[0] == one["caption"]
        # The random model cannot spell this, so it is the partner's, published as the model's own are.
        assert f"A {one['image_id'].removesuffix('4 é')} wall in Paris." in candidates


def test_quick_is_its_own_beam_with_no_partner_and_no_judge(tuned):
    captioner = Captioner.load(tuned / MODEL, effort="quick")
    assert [(one.family, one.views) for one in captioner.reader.backbones] == [("vlm", 1)]
    (result,) = captioner.describe(tuned / "clips/red0.mp4")
    assert result.candidates and not any("wall" in caption for caption, _ in result.candidates)


def test_an_untrained_model_can_be_a_partner(tuned, tmp_path):
    project = tuned.copy(tmp_path / "copy")
    vlm = {"backbone": "smolvlm", "weights": "vlm", "frames": 2}
    rank = {"folds": None, "weights": {"energy": -1, "partners": -0.1}}
    best = {"partners": ["pretrained"], "rank": rank, "generate": {"beam_size": 2, "max_words": 8}}
    project.configure(experiment="best", experiments={"best": best, "pretrained": {"features": [vlm]}})
    project.run(METRICS)
    (partner,) = project.read(f"{MODEL}/model.json")["partners"]
    assert (partner["model"]["decoder"], partner["weights_sha256"]) == ("pretrained", "")
    first = project.read("results/custom/predictions.json")[0]
    (candidates,) = candidates_of(project, MODEL, [f"clips/{first['image_id']}.mov"])
    assert candidates[0] == first["caption"]
    assert "blue wall in Paris" in first["caption"]


def test_its_lists_are_its_own_candidates_and_the_report_shows_them(tuned):
    tables = (read_table(file, "lists") for file in tuned.find("work/custom/lists/*/lists.parquet"))
    (table,) = (one for one in tables if set(one["source"]) == {"own"})
    lengths = table.groupby("clip").size()  # the beam's sentences may be equal once they are cut
    assert len(lengths) == 4 * len(COLOURS) and 1 < lengths.max() <= 3
    assert not table["sentence"].str.contains("wall").any()
    assert "Ranked lists" in (tuned / "results/custom/report.html").read_text()


def test_a_damaged_partner_is_refused_and_published_again(tuned, tmp_path):
    project = tuned.copy(tmp_path / "copy")
    (project / MODEL / "partner-1.safetensors").write_bytes(b"damaged")
    said = project.command("caption", "--model", MODEL, "clips/red0.mp4", fails=True).stderr
    assert "partner-1.safetensors is missing, is damaged" in said
    assert project.plan(METRICS) == {"publish": 1}


def test_it_takes_no_style(tuned):
    said = tuned.command("caption", "--model", MODEL, "--style", "detailed", "clips/red0.mp4", fails=True)
    assert "takes no style or prompt" in said.stderr


def test_a_killed_tuning_resumes_to_the_same_captions(tuned, tmp_path):
    project = tuned.copy(tmp_path / "copy").configure(checkpoint_minutes=0)
    (last,) = (
        file.parent
        for file in project.find("work/custom/train/*/settings.json")
        if '"train/' in file.read_text()  # it goes on from the warm-up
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
        "rank": {"folds": 2, "weights": None},
        "train": {"listwise_weight": 0, "neighbour_share": 0},
    }
    few = merge(few, {"warm_up": {"epochs": 0}, "train": {"min_batches": 1}, "generate": {"max_words": 1}})
    project.configure(experiments={"tuned": few, "best": {"train": {"epochs": 1}}})
    before = project.find("work/custom/vocabulary/*/sentences.parquet")
    assert not project.jobs(METRICS).keys() & {"decode", "extract"}
    metrics = project.read(METRICS)
    assert (metrics["training_clips"], metrics["validation_clips"], metrics["clips"]) == (6, 0, 4)
    new = set(project.find("work/custom/vocabulary/*/sentences.parquet")) - set(before)
    tables = [read_table(file, "sentences") for file in new]
    assert sorted(map(len, tables)) == [3, 3, 6]  # the model and its partner share them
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
    assert jobs == {"train": 2, "lists": 1, "triplets": 1, "generate": 1, "score": 1, "publish": 1}
    assert project.read(METRICS)["seeds"][0]["ordered_pairs"] > 0.6
    for one in project.read("results/custom/predictions.json"):
        assert one["image_id"].removesuffix("4 é") in one["caption"]
