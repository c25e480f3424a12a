"""What a run shows."""

import os
import re
import signal

import pytest

from lstm_ls.workflow.display.progress import StageLine
from projects import BIN, CHECKOUT

METRICS = "results/custom/metrics.json"
STALLED = """
    from lstm_ls.workflow.display import progress as terminal
    terminal.LINE_SECONDS = 0
    if stage == "train" and not os.path.exists("stalled"):
        from lstm_ls.training.checkpoints import Checkpoints
        def save(self, tensors, progress, save=Checkpoints.save):
            save(self, tensors, progress)
            if len(progress["epochs"]) == 3:
                time.sleep(1.1)  # so that the next batch reports its progress
            if len(progress["epochs"]) == 4:
                os.mkdir("stalled")
                time.sleep(10_000)
        Checkpoints.save = save
"""


def test_a_run_shows_a_line_a_stage_and_ends_with_its_results(project):
    done = project.command("run", "--forcerun", "probe")
    lines = [
        re.fullmatch(r"(\w+) +custom/siglip2 +(\d+)/\2  done in \d+:\d\d", one)
        for one in done.stderr.splitlines()
    ]
    assert all(lines), done.stderr
    assert {line[1]: int(line[2]) for line in lines} == project.finished()
    assert max(map(len, (done.stdout + done.stderr).splitlines())) < 80

    parts = [part.splitlines() for part in done.stdout.strip("\n").split("\n\n")]
    (title, names, *rows), samples, *warnings, (heading, *files) = parts
    metrics, predictions = project.read(METRICS), project.read("results/custom/predictions.json")
    assert title == "custom/siglip2, on 4 test clips:"
    for row, line in zip(rows, [metrics, *metrics["reference"].values()], strict=True):
        shown = dict(zip(names.split(), re.findall(r"[\d.]+", row), strict=True))
        assert shown == {name: f"{value:.1f}" for name, value in line["scores"].items()}
    assert [" ".join(map(str.strip, one)) for one in warnings] == [
        f"Warning: {w}" for w in metrics["score_warnings"]
    ]
    assert samples == [f"  {one['image_id']}: {one['caption']}" for one in predictions[:3]]
    assert heading == "Results:"
    made = ("metrics.json", "predictions.json", "clips.csv", "config.yaml", "model", "history", "report.html")
    assert set(files) == {f"  results/custom/{name}" for name in made}

    again = project.command("run")
    assert (again.stderr, again.stdout) == ("Nothing to be done.\n", done.stdout)


def test_snakemakes_own_log_is_shown_on_request_and_in_a_dry_run(project):
    words = (METRICS, "--forcerun", "publish")
    assert "rule publish:" in project.run(*words, "-n")
    assert "rule publish:" in project.run(*words, "--verbose")
    assert project.run(*words, "--quiet", "all") == ""
    assert "unrecognized arguments: --coars" in project.run("--coars", fails=True)
    assert "nope" in project.run("--profile", "nope", fails=True)


def test_a_target_that_does_not_exist_gets_the_nearest_that_do(project):
    nearest = {
        "all_trian": "all_train",
        "report.html": "results/custom/report.html",
        "results/custom/metric.json": METRICS,
        "runs/best/report.html": "results/custom/runs/best/report.html",
        "results/custom/clip.csv": "results/custom/clips.csv",
        "results/custom/run/best/metrics.json": "results/custom/runs/best/metrics.json",
    }
    said = project.run(*nearest, f"./{METRICS}", "all_pool", fails=True)
    assert dict(re.findall(r"Error: There is no target (.*)\. The nearest are:\n  (.*)", said)) == nearest
    assert "MissingRule" not in said and "msvd" not in said

    snakemake = BIN / "snakemake", "--snakefile", CHECKOUT / "Snakefile", "--configfile", "config.yaml"
    done = project.call(*snakemake, "--cores=1", "metrics.json", fails=True)
    assert f"no target metrics.json. The nearest are:\n  {METRICS}\n" in done.stderr
    assert "MissingRule" not in done.stdout + done.stderr


def test_a_run_that_succeeds_on_a_retry_ends_with_its_results(project):
    project.customise("""
        if stage and not os.path.exists("failed once"):
            os.mkdir("failed once")
            os._exit(1)
    """)
    said = project.run(METRICS, "--forcerun", "publish", "--retries=1")
    assert "on 4 test clips" in said
    assert "Error" not in said


def test_an_interrupted_run_says_that_it_will_resume_and_does(project):
    words = ("all_train", "--forcerun", "train")
    project.customise(STALLED)
    with project.start(*words) as run:
        project.wait_until((project / "stalled").exists, run)
        progress = r"^train +custom/siglip2 +0/1  \d+%, \d+:\d\d left$"
        project.wait_until(lambda: re.search(progress, project.said(), re.MULTILINE), run)
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait() == 130
    assert project.said().endswith("the same command will resume.\n")
    assert not re.search("Error|failed|Traceback", project.said())
    assert "  Training resumes after 32 batches." in project.run(*words)


@pytest.mark.parametrize(
    ("finished", "running", "state"),
    [(0, 0, "0/4  10:00"), (0, 0.5, "0/4  12%, 1:10:00 left"), (2, 1.0, "2/4  75%, 3:20 left")],
)
def test_the_time_left_counts_the_jobs_that_have_not_started(finished, running, state):
    line = StageLine("publish_captions", 4, {"a" * 30: None, "b" * 30: None}, finished, seconds=600)
    assert line.text(running).endswith(state)
    assert len(line.text(running)) < 80
