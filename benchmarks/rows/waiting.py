"""What a user waits for, in new processes: a caption, the answer to a search, a run with nothing to do.

`caption` is one pass, and `default caption` has no options. An earlier commit may have no other effort.
"""

import compileall
import os
import resource
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.runs.commands import PROGRAM
from lstm_ls.storage.documents import write_json
from lstm_ls.video.files import find_videos
from lstm_ls.workflow.planning.changes import PACKAGE

CLIPS = 3
SETTINGS = {
    "datasets": {"custom": {"videos": "videos", "scenes": True, "search": True}},
    "review": {"ready": 0},  # or an earlier commit's run would also write candidates
}


def measure(inputs: Inputs) -> dict[str, Any]:
    sizes = find_videos(inputs.msvd)
    clips = [inputs.msvd / name for name in sorted(sizes, key=lambda name: sizes[name][0])[:CLIPS]]
    codes = {"ours": PACKAGE.parent} | ({"before": inputs.before / "pipeline"} if inputs.before else {})
    projects = {
        name: (code, _project(inputs.scratch / f"waiting-{name}", code, clips))
        for name, code in codes.items()
    }
    quick = {name: ["--effort", "quick"] if _has_efforts(code) else [] for name, code in codes.items()}
    caption = ["caption", str(clips[0])]
    commands = {
        "caption": caption,
        "default caption": caption,
        "search": ["search", "a man climbs"],
        "run": ["run"],
    }
    contenders: dict[str, Any] = {}
    for command, words in commands.items():
        racing = {
            name: partial(wait, *project, [*words, *quick[name]] if command == "caption" else words)
            for name, project in projects.items()
        }
        runs = race(inputs, racing)
        if command == "search":  # the captions, and so their share of the scores, may differ between releases
            require(len({run.result.split("\t")[0] for run in runs.values()}) == 1, "another video is first")
        found = summary(runs, "before" if inputs.before else list(runs)[-1])
        contenders |= {f"{command}, {name}": figures for name, figures in found["contenders"].items()}
    return found | {"contenders": contenders, "work": f"a finished project of {len(clips)} clips"}


def wait(code: Path, folder: Path, words: list[str], _: Inputs, run: Run) -> str:
    """Time a command until its first line of output, or a run until its end."""
    with tempfile.TemporaryFile("w+") as messages:
        with run.timed():
            program = _start(code, folder, words, stdout=subprocess.PIPE, stderr=messages)
            assert program.stdout
            answer = program.communicate()[0] if words[0] == "run" else program.stdout.readline()
        if program.returncode is None:
            program.communicate()
        messages.seek(0)
        said = messages.read()
    require(answer and not program.returncode, f"{words[0]} failed: {said}")
    require(words[0] != "run" or "Nothing to be done" in said, "a run had work to do")
    run.notes["processor_seconds"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return answer


def _project(folder: Path, code: Path, clips: list[Path]) -> Path:
    """Return a project that is finished by that code, which is compiled as it would be when installed."""
    compileall.compile_dir(code, quiet=1)
    if not folder.exists():
        (folder / "videos").mkdir(parents=True)
        for clip in clips:
            shutil.copy(clip, folder / "videos")
    write_json(folder / "config.yaml", SETTINGS)
    require(
        not _start(code, folder, ["run"], stdout=subprocess.DEVNULL).wait(), f"the run in {folder} failed"
    )
    return folder


def _has_efforts(code: Path) -> bool:
    return "--effort" in _start(code, code, ["caption", "--help"], stdout=subprocess.PIPE).communicate()[0]


def _start(code: Path, folder: Path, words: list[str], **streams: Any) -> "subprocess.Popen[str]":
    environment = os.environ | {"PYTHONPATH": str(code), "PYTHONUNBUFFERED": "1"}
    return subprocess.Popen([*PROGRAM, *words], cwd=folder, env=environment, text=True, **streams)
