"""A study through the DAG, its tables, and its report in a browser."""

import base64
import csv
import json
import re
import shutil
from datetime import datetime
from importlib.metadata import version

import pytest
from playwright.sync_api import sync_playwright

from lstm_ls.cli import main
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.runtime.commit import commit_of
from lstm_ls.scoring.metrics import score
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.planning.plan import Plan
from projects import CHECKOUT, COLOURS, colour_captions
from weightfiles import write_tiny_vlm

FOLDER, FOLDS = "results/custom/studies/mine", "results/custom/studies/folds"
UNTRAINED = "results/custom/runs/pretrained"
AWKWARD = "=1+1 <b>$x_$</b> | 50%"
MARKUP = "A red <img src=x onerror='document.title=1'> wall </script>"


@pytest.fixture(scope="module")
def studied(trained, tmp_path_factory, tiny):
    """A study of an untrained model, a model with a flow stream and a subset; and a cross-validation."""
    project = trained.copy(tmp_path_factory.mktemp("study") / "project")
    with (project / "captions.csv").open("a", encoding="utf-8") as file:
        file.write(f"red4 é.mov,{MARKUP},test\n")
    two_streams = {"model": {"decoder": "s2vt", "frames": 2}, "flow": tiny}
    brief = {"train": {"listwise_weight": 0, "epochs": 2}}
    rows = {
        "Untrained": {"extends": "pretrained"},
        AWKWARD: two_streams,
        "lstm, few": brief | {"subset": {"clips": 5}},
    }
    study = {"base": "siglip2", "seeds": None, "control": "Untrained", "rows": rows}
    project.configure(
        experiments={
            "two": {"extends": "siglip2", **two_streams},
            "pretrained": {
                "features": [write_tiny_vlm(project / "vlm", "llava")],
                "generate": {"max_words": 3, "effort": "quick"},
            },
        },
        studies={
            "mine": study | {"published": {AWKWARD: {"bleu4": 51.1}}, "published_on": "msvd"},
            "folds": {"base": "siglip2", "seeds": None, "folds": 2, "rows": {"a": brief}},
        },
    )
    pages = f"{FOLDER}/report.html", f"{UNTRAINED}/report.html"
    project.run(*pages, f"{FOLDS}/table.csv", "results/custom/runs/two/metrics.json")
    return project


def rows_of(project, study="mine"):
    """Return the `score` step of each row."""
    return (
        Plan(load_config(read_yaml(project / "config.yaml"))).result("tabulate", "custom", study=study).needs
    )


def table_of(project, folder=FOLDER):
    with (project / folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["system"]: row for row in csv.DictReader(file)}


def test_the_tables_hold_the_runs_scores_and_keep_names_as_text(studied):
    table, scores = table_of(studied), studied.read("results/custom/runs/two/metrics.json")["scores"]
    ours, control = table[f"'{AWKWARD}"], table["Untrained"]
    assert {name: float(ours[name]) for name in scores} == pytest.approx(scores, abs=1e-3)
    assert float(ours["cider_difference"]) == pytest.approx(
        scores["cider"] - float(control["cider"]), abs=1e-3
    )
    assert 0 < float(ours["cider_difference_low"]) < float(ours["cider_difference"])
    assert (control["cider_difference"], ours["paper_bleu4"]) == ("", "51.1")
    assert ours["paper_not_comparable"] == "the paper's scores are on msvd; the features differ"

    markdown, latex = ((studied / FOLDER / f"table.{suffix}").read_text() for suffix in ("md", "tex"))
    assert r"| =1+1 \<b\>\$x\_\$\</b\> \| 50% |" in markdown
    assert r"=1+1 \textless{}b\textgreater{}\$x\_\$\textless{}/b\textgreater{} \textbar{} 50\% &" in latex
    assert f" {scores['cider']:.1f} " in markdown and f"& {scores['cider']:.1f} &" in latex
    assert r"\textbf" not in latex  # one seed a side shows no winner
    for text in (markdown, latex):
        assert "on 4 test clips" in text
        assert "Not comparable" in text
        assert "METEOR is left out" in text


def test_compare_takes_the_rows_and_agrees_with_the_table(studied, capsys):
    words = "mine/Untrained", f"custom/mine/{AWKWARD}", "-d", str(studied.folder), "--format", "json"
    assert main(["compare", *words]) == 0
    result, row = json.loads(capsys.readouterr().out), table_of(studied)[f"'{AWKWARD}"]
    found = result["systems"][1]["differences"]["cider"]
    assert [found[end] for end in ("value", "low", "high")] == pytest.approx(
        [float(row[f"cider_difference{end}"]) for end in ("", "_low", "_high")], abs=1e-3
    )
    assert result["comparisons"] == 2 and result["systems"][1]["differs"]["model.decoder"] == "s2vt"
    page = (studied / FOLDER / "report.html").read_text()
    shown = [re.sub("<.*?>", "", one) for one in re.findall(r'class="verdict.*?>(.*?)</div>', page)]
    assert shown[1] == found["verdict"]


def test_leaving_a_row_out_only_writes_the_table_again(studied):
    targets = f"{FOLDER}/table.md", f"{FOLDS}/table.md"
    assert studied.plan(*targets, "--set", f"studies.mine.skip=['{AWKWARD}']") == {"tabulate": 1}


def test_an_untrained_model_is_scored_published_and_reported(studied):
    metrics, row = studied.read(f"{UNTRAINED}/metrics.json"), table_of(studied)["Untrained"]
    (seed,) = metrics["seeds"]
    assert "/generate/" in seed["folder"] and seed["validation_cider"] is None
    assert int(row["parameters"]) == seed["parameters"] > 0
    assert float(row["cider"]) == pytest.approx(metrics["scores"]["cider"], abs=1e-3)
    assert not any("One seed" in text for text in metrics["score_warnings"])
    assert studied.read(f"{UNTRAINED}/model/model.json")["model"]["decoder"] == "pretrained"
    page = (studied / UNTRAINED / "report.html").read_text()
    assert "<dt>Training</dt><dd>none</dd>" in page and page.count("<article") == 4
    assert 'id="training"' not in page and 'id="lists"' not in page


def test_a_model_with_a_flow_stream_computes_its_flow_from_a_video(studied):
    from lstm_ls import Captioner

    captioner = Captioner.load(studied / "results/custom/runs/two/model")
    for one in studied.read("results/custom/runs/two/predictions.json"):
        assert captioner.caption(studied / f"clips/{one['image_id']}.mov") == one["caption"]


def test_cross_validation_holds_out_each_clip_once_and_no_test_clip(studied):
    (row,) = rows_of(studied, "folds")
    tables = [read_table(studied / step.folder / "clips.parquet", "clips") for step in row.all("split")]
    every = sorted(f"{colour}{number}" for colour in COLOURS for number in range(4))
    assert [sorted(table["clip"]) for table in tables] == [every, every]
    assert sorted(clip for table in tables for clip in table["clip"][table["split"] == "test"]) == every
    written = (one for step in row.all("generate") for one in studied.read(step.folder / "predictions.json"))
    captions = {one["image_id"]: one["caption"] for one in written}
    references = {clip: colour_captions(clip[:-1]) for clip in every}
    (expected,) = score([{clip: captions[clip] for clip in every}], references, meteor=False).scores
    found = table_of(studied, FOLDS)["a"]
    assert {name: float(found[name]) for name in expected} == pytest.approx(expected, abs=1e-3)
    assert "16 training and validation clips, by 2-fold" in (studied / FOLDS / "table.md").read_text()


def test_a_study_of_subsets_is_drawn_as_a_learning_curve(studied):
    plot = r'alt="CIDEr by the number of training clips" src="[^,]*,([^"]*)"'
    (found,) = re.findall(plot, (studied / FOLDER / "report.html").read_text())
    texts = re.findall(r">([^<]+)</text>", base64.b64decode(found).decode())
    assert (texts[:3], texts[-3:]) == (["5", "12", "Training clips"], ["Untrained", "lstm", "trained"])
    assert not re.search(plot, (studied / UNTRAINED / "report.html").read_text())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser(studied, tmp_path):
    file = shutil.copy(studied / FOLDER / "report.html", tmp_path / "alone.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(file.as_uri())

        def shown():
            return page.locator("article:visible h3").all_inner_texts()

        def scores():
            found = page.locator("article .title + .said")
            return found.evaluate_all("all => all.map(one => Number(one.dataset.score))")

        assert page.title() == "mine on custom"
        assert page.locator("#scores").inner_text() == "Scores on 4 test clips"
        assert page.get_by_role("rowheader", name=AWKWARD).count() == 3
        assert page.get_by_text(MARKUP, exact=True).count() == 1
        assert "captions.csv: 12 training, 4 validation, 4 test clips" in page.locator("#run").inner_text()
        assert "model.decoder pretrained → s2vt" in page.locator(".scores").text_content()
        scored = max((studied / step.folder / "scores.json").stat().st_mtime for step in rows_of(studied))
        finished = datetime.fromisoformat(page.locator("time").get_attribute("datetime"))
        assert 0 <= scored - finished.timestamp() < 1
        load = "one => (one.loading = 'eager', one.decode().then(() => one.naturalWidth))"
        widths = page.locator("img").evaluate_all(f"all => Promise.all(all.map({load}))")
        assert (len(widths), min(widths) > 360) == (4 + 2 + 3 + 1, True)
        assert page.locator(".lists table").count() == 4

        page.get_by_label("Order").select_option("worst")
        worst_first = scores()
        assert worst_first == sorted(worst_first) != sorted(worst_first, reverse=True)
        page.get_by_label("Order").select_option("best")
        assert scores() == worst_first[::-1]
        page.get_by_label("Order").select_option("name")
        assert shown() == sorted(f"{colour}4 é" for colour in COLOURS)
        page.get_by_label("Search").fill("ONERROR")
        assert (shown(), page.get_by_role("status").inner_text()) == (["red4 é"], "Clips 1 to 1 of 1")
    assert ([url for url in requests if not url.startswith("data:")], errors) == ([file.as_uri()], [])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_report_names_its_run_the_software_and_every_setting(studied):
    names = {FOLDER: "Study mine", UNTRAINED: f"Run {studied.read(f'{UNTRAINED}/metrics.json')['run']}"}
    commit = (commit_of(CHECKOUT) or "unknown")[:12]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for folder, name in names.items():
            page.goto((studied / folder / "report.html").as_uri())
            assert f"{name}, by lstm-ls {version('lstm-ls')}, commit {commit}" in page.inner_text("header")
            settings = set(page.locator(".settings li").all_text_contents())
            assert settings >= {"dataset.captions captions.csv", "score.meteor false", "generate.max_words 3"}
