"""The commands and Python of docs/getting-started.md, as they are written there, with tiny default models."""

import re
import shlex
from pathlib import Path

from defaults import CAREFUL
from films import rows_of, write_film
from lstm_ls.config import load
from lstm_ls.config.sections import merge
from projects import CHECKOUT, Project, write_colour
from weightfiles import write_tiny_siglip, write_tiny_vlm

CHANGE_DEFAULTS = """
    from lstm_ls.config import load
    from lstm_ls.config.sections import merge
    load.read_yaml = lambda path, read=load.read_yaml: merge(read(path), {changes!r})
"""


def tiny_defaults(folder):
    """Changed defaults. A random model never ends a sentence, so it gets two words and no validation."""
    vlm, siglip = write_tiny_vlm(folder / "vlm", "llava"), write_tiny_siglip(folder / "siglip")
    brief = {"rank": CAREFUL, "generate": {"max_words": 2, "beam_size": 2}}
    adapter_alone = {"rank": {"weights": None}, "motion_probe": False}  # test_tuned.py runs the other parts
    return {
        "backbones": {
            "smolvlm": {"weights": vlm["weights"], "precision": "mixed"},
            "siglip2": {"weights": siglip["weights"]},
        },
        "dataset_defaults": {"shards": 1, "split": {"validation": 0}},
        "experiments": {
            "pretrained": brief,
            "tuned": merge(brief, adapter_alone) | {"lists": {"k": 2}, "train": {"min_batches": 1}},
        },
    }


def examples():
    """The page's blocks of code, but for the installation, which tests/test_install.py covers."""
    page = (CHECKOUT / "docs/getting-started.md").read_text(encoding="utf-8")
    page = re.sub(r"## Install\n.*?(?=\n## )", "", page, flags=re.DOTALL)
    return re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)


def run_line(line, changes, monkeypatch):
    """Run a line of shell in the current folder, and return what it printed."""
    program, *words = shlex.split(line, comments=True)
    if program == "cd":
        monkeypatch.chdir(*words)
        return ""
    assert program == "lstm-ls"
    project = Project(Path.cwd(), environment={"HF_HUB_OFFLINE": "1"})
    project.customise(CHANGE_DEFAULTS.format(changes=changes))
    printed = project.command(*words).stdout
    if "--captions" in words:  # Java is slow to start, and the page does not search this project
        Project(project / words[1]).configure(score={"meteor": False}, datasets={"custom": {"search": False}})
    return printed


def test_the_examples_run_in_order_and_leave_what_the_page_says(tmp_path, monkeypatch, capsys):
    changes = tiny_defaults(tmp_path)
    monkeypatch.setattr(load, "read_yaml", lambda path, read=load.read_yaml: merge(read(path), changes))
    monkeypatch.chdir(tmp_path)
    for name, colour in {
        "clip": "white",
        "clips/rex": "red",
        "clips/onion": "green",
        "clips/bike": "blue",
    }.items():
        write_colour(tmp_path / f"{name}.mp4", colour)
    write_film(tmp_path / "footage/film.mp4", [("red", 10), ("blue", 10)])
    capsys.readouterr()

    commands, python = [], []
    for language, code in examples():
        if language == "sh":
            commands += [(line, run_line(line, changes, monkeypatch)) for line in code.splitlines()]
        elif language == "python":
            exec(code, {})
            python.append(capsys.readouterr().out)
        else:
            assert language == "csv"
            Path("captions.csv").write_text(code)

    untrained, trained = (printed for line, printed in commands if line.startswith("lstm-ls caption"))
    (hits,) = (printed for line, printed in commands if line.startswith("lstm-ls search"))
    caption, tables = python
    assert untrained == f"clip.mp4\t{caption}" and caption.strip()
    assert trained.startswith("footage/film.mp4\t")
    assert len(rows_of(tmp_path, "archive/results/custom/captions.csv")) == hits.count("film.mp4\t") == 2
    assert tables.count("film.mp4") == 4
    assert Path("archive/results/custom/export/vtt/film.vtt").read_text().count(" --> ") == 2
    for name in ("model/model.json", "metrics.json", "report.html"):
        assert Path("project/results/custom", name).is_file()
