"""Small projects, run through the real commands as a user runs them."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from lstm_ls.config.sections import merge
from videofiles import plain_frames, write_video

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).resolve().parents[1]
COLOURS = {"red": (230, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 230), "white": (240, 240, 240)}
QUICK = {
    "vocabulary": {"min_count": 1},
    "model": {"hidden_size": 32, "dropout": 0},
    "train": {"epochs": 12, "min_batches": 8, "learning_rate": 0.02, "listwise_weight": 0.02},
}


@dataclass
class Project:
    folder: Path
    program: Path = BIN / "lstm-ls"
    environment: dict = field(default_factory=dict)

    def __truediv__(self, name):
        return self.folder / name

    def configure(self, **changes):
        file = self / "config.yaml"
        self.folder.mkdir(parents=True, exist_ok=True)
        file.write_text(
            yaml.safe_dump(merge(yaml.safe_load(file.read_text()) if file.exists() else {}, changes))
        )
        return self

    def call(self, *words, fails=False):
        done = subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
            timeout=1500,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def command(self, *words, fails=False):
        return self.call(self.program, *words, fails=fails)

    def run(self, *words, fails=False):
        """`lstm-ls run`; returns what it said."""
        done = self.command("run", *words, fails=fails)
        return done.stdout + done.stderr

    def plan(self, *words):
        """The rules that a run would start, with their numbers of jobs."""
        jobs = re.findall(r"^(\w+) +(\d+)$", self.run(*words, "-n", "--quiet", "rules"), re.MULTILINE)
        return {rule: int(count) for rule, count in jobs if rule not in ("all", "total")}

    def read(self, name):
        return json.loads((self / name).read_text(encoding="utf-8"))

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return Project(folder, self.program, dict(self.environment))


def write_colour(path, colour, shade=0):
    return write_video(path, plain_frames([level + shade for level in COLOURS[colour]]))


def colour_captions(colour):
    return [f"A {colour} wall in Paris.", f"There is a {colour} wall in Paris."]
