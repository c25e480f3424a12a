"""What a run shows."""

import os
import re
import signal

import pytest

from lstm_ls.runtime.progress import Reading
from lstm_ls.workflow.display.stages import StageProgress, stage_display
from lstm_ls.workflow.display.time_left import JobProgress, Status
from projects import BIN, CHECKOUT
from screens import is_cursor_hidden, screen, terminal_settings, use_terminal

METRICS = "results/custom/metrics.json"
STALLED = """
    from lstm_ls.runtime import progress
    from lstm_ls.workflow.display import stages
    progress.UPDATE_SECONDS = stages.LINE_SECONDS = 0
    if stage == "train" and not os.path.exists("stalled"):
        def update(self, count=1, update=progress.ProgressBar.update):
            update(self, count)
            if self.done == 33:  # the first batch of the fifth epoch
                os.mkdir("stalled")
                time.sleep(10_000)
        progress.ProgressBar.update = update
"""


def test_a_run_shows_a_line_a_stage_and_ends_with_its_results(project):
    done = project.command("run", "--forcerun", "score")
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
    said = project.run(*nearest, f"./{METRICS}", "all_split", fails=True)
    assert dict(re.findall(r"Error: There is no target (.*)\. The nearest are:\n  (.*)", said)) == nearest
    assert "MissingRule" not in said and "msvd" not in said

    snakemake = BIN / "snakemake", "--snakefile", CHECKOUT / "Snakefile", "--configfile", "config.yaml"
    done = project.call(*snakemake, "--cores=1", "metrics.json", fails=True)
    assert f"no target metrics.json. The nearest are:\n  {METRICS}\n" in done.stderr
    assert "MissingRule" not in done.stdout + done.stderr


def test_a_run_on_a_terminal_that_succeeds_on_a_retry_ends_with_its_results(project):
    project.environment |= terminal_settings(40)
    project.customise("""
        if not stage:
            sys.stdout.isatty = sys.stderr.isatty = lambda: True
        elif not os.path.exists("failed once"):
            os.mkdir("failed once")
            os._exit(1)
    """)
    with project.start(METRICS, "--forcerun", "publish", "--retries=1") as run:
        assert run.wait() == 0
    said = (project / "run.txt").read_bytes().decode()
    failed, *warnings, done, _, title = screen(said.partition(" test clips")[0])
    assert warnings and all(line.startswith("Restored previous version of results/") for line in warnings)
    assert failed.split() == ["publish", "0/1", "failed"]
    assert re.fullmatch(r"publish +1/1 done in \d+:\d\d", done)
    assert title == "custom/siglip2, on 4"
    assert "Error" not in said
    summary = said.partition(" test clips")[2]
    assert "cider" in summary and max(map(len, summary.splitlines())) <= 40


def test_an_interrupted_run_says_that_it_will_resume_and_does(project):
    words = ("all_train", "--forcerun", "train")
    project.customise(STALLED)
    with project.start(*words) as run:
        project.wait_until((project / "stalled").exists, run)
        progress = r"^train +custom/siglip2 +0/1  \d+%, \d+:\d\d so far$"
        project.wait_until(lambda: re.search(progress, project.said(), re.MULTILINE), run)
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait() == 130
    assert project.said().endswith("the same command will resume.\n")
    assert not re.search("Error|failed|Traceback", project.said())
    assert "  Training resumes after 32 batches." in project.run(*words)


def running_stage(names, done, waiting=0, may_stop_early=False):
    """Return a stage whose first job has done that many of 800 items in ten minutes."""
    job = JobProgress("publish_captions", status=Status.RUNNING, seconds=600)
    for share in (0.5, 1):
        job.record(Reading(job.rule, 0, int(share * done), 800, share * 600, may_stop_early))
    return StageProgress(job.rule, [job, *(JobProgress(job.rule) for _ in range(waiting))], names, 600)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("done", "waiting", "may_stop_early", "state"),
    [
        (0, 3, False, "0/4  10:00 so far"),
        (100, 0, False, "0/1  12%, 1:10:00 left"),
        (100, 0, True, "0/1  12%, up to 1:10:00 left"),
        (100, 3, False, "0/4  this part: 1:10:00 left"),
        (100, 3, True, "0/4  this part: up to 1:10:00"),
    ],
)
def test_a_line_says_what_its_time_is_of(capsys, monkeypatch, done, waiting, may_stop_early, state):
    monkeypatch.setenv("FORCE_COLOR", "1")
    stage = running_stage({"a" * 30: None, "b" * 30: None}, done, waiting, may_stop_early)
    display = stage_display(may_redraw=True)
    display.show_running([stage])
    display.show_running([stage])  # too soon for another line
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("publish_captions aaa") and line.endswith(state) and len(line) < 80


@pytest.mark.quick
@pytest.mark.parametrize("columns", [40, 80, 200])
def test_running_stages_are_redrawn_below_messages_that_stay_text(monkeypatch, columns):
    terminal = use_terminal(monkeypatch, columns)
    display = stage_display(may_redraw=True)
    first = running_stage({"[/a]" * 20: None}, 100)
    second = StageProgress("train", [JobProgress("train")])
    message = "  [/bold] :dog: [red]" + "long name " * 9 + ".mp4"
    display.show_running([first, second])
    display.print(message)
    display.show_running([first, second])
    shown, *rows = screen(terminal.getvalue())
    assert shown == message and not is_cursor_hidden(terminal.getvalue())
    assert re.fullmatch(r"publish_captions .*0/1 12%, 1:10:00 left", rows[0]) and len(rows[0]) <= columns
    assert ("[/a][/a]" in rows[0]) == (columns > 40)
    assert re.fullmatch(r"train .*0/1 0:00 so far", rows[1])

    second.jobs[0].status = Status.FINISHED
    display.print_stage(second)
    display.close()
    shown, row = screen(terminal.getvalue())
    assert shown == message and re.fullmatch(r"train .*1/1 done in 0:00", row)
