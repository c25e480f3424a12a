"""What `lstm-ls run` says before the workflow starts."""

from lstm_ls.cli import main, run
from lstm_ls.workflow.planning.plan import COMMAND
from projects import Project


def test_run_counts_the_files_that_it_leaves_out(tmp_path, monkeypatch, capsys):
    (tmp_path / "videos/#recycle").mkdir(parents=True)
    for name in ("a.mp4", "b.braw", "c.braw", "#recycle/d.mp4"):
        (tmp_path / "videos" / name).touch()
    dataset = {"videos": "videos", "scenes": True}
    Project(tmp_path).configure(datasets={"custom": dataset, "again": dataset})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(COMMAND, "")  # so that it is put back
    monkeypatch.setattr(run, "_snakemake", lambda *_: 0)
    assert main(["run"]) == 0
    (note,) = capsys.readouterr().err.splitlines()
    assert note.startswith(
        "Note: Ignored these system folders, preview files or unsupported file types in videos"
    )
    assert note.endswith(": .braw (2), #recycle/ (1).")
