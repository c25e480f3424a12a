"""Projects whose model is on a server: a collection with its review, and a scored experiment."""

import csv

import pytest

from lstm_ls.collection.candidates import SERVER_ANSWERS, ReviewCandidates, candidates_model
from lstm_ls.collection.review.prefetcher import Prefetcher
from lstm_ls.collection.table import open_table
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import UserError
from projects import COLOURS, Project, write_colour
from servers import wait_for
from standin_server import MODEL, SILENCE, chat_server, completion

KEY = "sk-0123456789abcdef"


@pytest.fixture
def server():
    with chat_server() as server:
        server.key = KEY
        yield server


@pytest.fixture
def project(tmp_path):
    for colour in COLOURS:
        write_colour(tmp_path / f"videos/{colour}.mp4", colour)
    environment = {"LSTM_LS_API_KEY": KEY, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    return Project(tmp_path, environment=environment)


def assert_no_file_holds_the_key(project):
    assert not [path for path in project.find("**/*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_killed_collection_resumes_and_is_reviewed_at_a_small_cost(project, server, monkeypatch):
    words = "--server", server.url, "--model", MODEL, "--style", "detailed"
    project.command("init", ".", "--videos", "videos", *words)
    project.configure(datasets={"custom": {"search": False, "shards": 1}})
    server.script = {"blue": [SILENCE], "white": [completion(None, refusal=f"Not with {KEY}.")]}
    with project.start() as run:  # one batch, of which three answers arrive
        logs = "cache/answers/*/*.log"
        project.wait_until(lambda: sum(log.read_text().count("\n") for log in project.find(logs)) == 3, run)
        project.wait_until(lambda: len(server.requests) == 4, run)
    server.requests.clear()
    project.run()
    assert server.asked == {"blue": 1}
    with (project / "results/custom/captions.csv").open(encoding="utf-8-sig") as file:
        rows = {row["video"]: row["caption"] or row["error"] for row in csv.DictReader(file)}
    ending = "It is plain. The camera is static."  # the last sentence is measured, and not the server's
    assert rows == {f"{colour}.mp4": f"A {colour} wall in Paris. {ending}" for colour in COLOURS} | {
        "white.mp4": "the server refused it: Not with [key]"
    }
    assert_no_file_holds_the_key(project)

    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("LSTM_LS_API_KEY", KEY)
    with open_table(project / "results/custom/scenes.sqlite") as table:
        facts, (blue, green, red) = table.facts, [one for one in table.all() if one.caption]
    server.requests.clear()

    def candidates(settings):
        config = load_config(settings)
        package = candidates_model(facts, project / "results/custom", config.datasets["custom"], config)
        return ReviewCandidates(package, project / "videos", config)

    settings = read_yaml(project / "config.yaml")
    with pytest.raises(UserError, match="which is used only if you name it"):  # the table's is not enough
        candidates(settings | {"experiments": {}}).of([green])
    page = Prefetcher()
    page.use(lambda: candidates(settings), [blue, green, red])
    assert not server.requests
    page.prepare([blue, blue, green, red])
    wait_for(lambda: page._written.get(green.key))
    samples = SERVER_ANSWERS - 1  # the greedy answer is the run's
    assert page._next() is None and server.asked == {"blue": samples, "green": samples}
    wait_for(lambda: any(page.ask(red)))
    assert all("red" in caption for caption in page.ask(red)[0]) and server.asked["red"] == samples
    page.use(lambda: candidates(settings), [blue, green, red])
    assert page.ask(blue)[0] and len(server.requests) == 3 * samples


def test_a_servers_model_is_scored_studied_and_compared(project, server):
    splits = {"red": "test", "green": "test", "blue": "test", "white": "train"}
    lines = [f"{colour}.mp4,A {colour} wall in Paris.,{split}\n" for colour, split in splits.items()]
    (project / "labels.csv").write_text("clip,caption,split\n" + "".join(lines))
    words = "--captions", "labels.csv", "--server", server.url, "--model", MODEL
    assert "is `pretrained`" in project.command("init", ".", "--videos", "videos", *words).stderr
    rows = {"Short": {}, "Asked": {"model": {"prompt": "What is it?"}}}
    project.configure(
        datasets={"custom": {"search": False, "shards": 1}},
        score={"meteor": False},
        studies={"mine": {"base": "pretrained", "seeds": None, "rows": rows}},
    )
    short = {"green": completion(""), "blue": completion("A blue wall in Paris. It is pl", "length")}
    server.before = lambda request: request.parts[-1]["text"] != "What is it?" and short.get(request.colour)
    project.run(
        "results/custom/metrics.json", "results/custom/report.html", "results/custom/studies/mine/table.csv"
    )
    assert server.asked == {"red": 2, "green": 2, "blue": 2}

    metrics = project.read("results/custom/metrics.json")
    assert metrics["scores"]["rouge_l"] == pytest.approx(200 / 3)
    assert metrics["score_warnings"][:2] == [
        "1 of 3 clips got no caption, and score 0: green (the server's answer is empty).",
        "1 of 3 clips got a caption with a warning: "
        "blue (the answer was cut off at the model's token limit).",
    ]
    with (project / "results/custom/studies/mine/table.csv").open(encoding="utf-8-sig") as file:
        table = {row["system"]: float(row["rouge_l"]) for row in csv.DictReader(file)}
    assert table["Short"] == pytest.approx(200 / 3, abs=0.01) and table["Asked"] > table["Short"]
    (asked,) = [
        path for path in project.find("work/*/generate/*/predictions.json") if "plain" in path.read_text()
    ]
    assert "A green wall in Paris. It is plain." in project.command("compare", "pretrained", asked).stdout

    server.before = lambda request: completion("")
    said = project.run("--set", "experiments.pretrained.model.frames=1", fails=True)
    assert "No clip got a caption" in said and "red: the server's answer is empty" in said
    assert project.read("results/custom/metrics.json") == metrics
    assert_no_file_holds_the_key(project)
