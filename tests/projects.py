"""Small projects, run through the real commands as a user runs them."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

import psutil
import yaml

import warm
from lstm_ls.config.sections import merge
from lstm_ls.features import store
from servers import wait_for
from videofiles import plain_frames, write_video

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).resolve().parents[1]
COLOURS = {"red": (230, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 230), "white": (240, 240, 240)}
QUICK = {
    "vocabulary": {"min_count": 1},
    "model": {"hidden_size": 32, "dropout": 0},
    "train": {"epochs": 12, "min_batches": 8, "learning_rate": 0.02, "listwise_weight": 0.02},
}

# Each stage's first job kills the whole run just as it is about to put a finished output in its place.
KILL_EACH_STAGE_ONCE = """
    if stage in STAGES:
        import re
        def replace(source, target, replace=os.replace):
            name, mark = os.path.basename(target), pathlib.Path(f"killed/{stage}")
            is_output = name[0] != "." and not re.search("settings.json|checkpoints|selected", str(target))
            if is_output and not mark.exists() and (stage != "decode" or name.endswith(".frames")):
                mark.touch()
                os.killpg(0, signal.SIGKILL)
            replace(source, target)
        os.replace = replace
"""


@dataclass
class Project:
    """A project folder. Commands run its `program` or, with none, a warm `lstm-ls` with warm jobs."""

    folder: Path
    program: Path | None = None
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
        """Run any program in the project's folder."""
        return Project(self.folder, words[0], self.environment).command(*words[1:], fails=fails)

    def command(self, *words, fails=False):
        with tempfile.TemporaryDirectory() as folder:
            out, err = Path(folder, "out"), Path(folder, "err")
            with self._started(words, out, err) as process:
                status = process.wait(1500)
            done = subprocess.CompletedProcess(words, status, out.read_text(), err.read_text())
        assert status is not None and bool(status) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    @contextmanager
    def _started(self, words, out, err):
        words, environment = list(map(str, words)), os.environ | self.environment
        with out.open("a") as stdout, err.open("a") as stderr:
            if self.program:
                options = {"cwd": self.folder, "env": environment, "stdout": stdout, "stderr": stderr}
                process = subprocess.Popen([self.program, *words], start_new_session=True, **options)
            else:
                process = warm.Command(words, self.folder, environment, out, err)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            # A killed job first finishes its write, and until then it holds the run's lock.
            wait_for(lambda: not _is_at_work(process.pid))

    def run(self, *words, fails=False):
        """`lstm-ls run`; returns what it said."""
        done = self.command("run", *words, fails=fails)
        return done.stdout + done.stderr

    def plan(self, *words):
        """The rules that a run would start, with their numbers of jobs."""
        jobs = re.findall(r"^(\w+) +(\d+)$", self.run(*words, "-n", "--quiet", "rules"), re.MULTILINE)
        return {rule: int(count) for rule, count in jobs if not re.fullmatch("all|all_.*|total", rule)}

    def jobs(self, *words):
        """Run, and return the same for the jobs that were finished."""
        self.run(*words)
        return self.finished()

    def log(self):
        """Snakemake's log of the last run."""
        return self.find(".snakemake/log/*")[-1].read_text()

    def finished(self):
        rules = re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)\)", self.log(), re.MULTILINE)
        return dict(Counter(rule for rule in rules if not re.fullmatch("all|all_.*", rule)))

    def start(self, *words, command="run"):
        """`lstm-ls run` in the background, saying what it says to run.txt. It is killed on the way out."""
        (self / "run.txt").write_text("")
        return self._started((command, *words), self / "run.txt", self / "run.txt")

    def run_through_kills(self, stages, *words):
        """Repeat a run, which is killed once in each of the stages, until it ends well."""
        (self / "killed").mkdir()
        self.customise(KILL_EACH_STAGE_ONCE.replace("STAGES", repr(stages)))
        for _ in range(len(stages) + 1):
            with self.start(*words) as run:
                if run.wait() != -signal.SIGKILL:
                    break
        assert run.poll() == 0, self.said()
        assert "Its lock is cleared" in self.said()
        assert {path.name for path in self.find("killed/*")} == set(stages)

    def said(self):
        return (self / "run.txt").read_text()

    def wait_until(self, condition, run):
        """Wait until `condition` returns something true, and return that. The run must not end first."""
        deadline = time.monotonic() + 1500
        while not (found := condition()):
            assert run.poll() is None and time.monotonic() < deadline, self.said()
            time.sleep(0.005)
        return found

    def find(self, pattern):
        return sorted(self.folder.glob(pattern))

    def customise(self, code):
        """Have each process of a run start with this code. `stage` is its stage or None."""
        (self / "custom").mkdir(exist_ok=True)
        (self / "custom/sitecustomize.py").write_text(
            "import os, pathlib, signal, sys, time\n"
            "stage = sys.orig_argv[4].split('.')[1] if 'lstm_ls.workflow' in sys.orig_argv else None\n"
            + dedent(code)
        )
        paths = [(os.environ | self.environment).get("PYTHONPATH"), str(self / "custom")]
        self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    def read(self, name):
        return json.loads((self / name).read_text(encoding="utf-8"))

    def cold(self):
        """Run all later commands through the installed program, with nothing warm."""
        self.program = BIN / "lstm-ls"
        return self

    def forget(self):
        """Remove all that runs have made."""
        for name in ("work", "cache", "results", ".snakemake"):
            shutil.rmtree(self / name)
        return self

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return Project(folder, self.program, dict(self.environment))


def stored_clips(project, backbone="*"):
    """The number of clips in each segment of the feature stores, or of one backbone's."""
    segments = project.find(f"cache/features/{backbone}-*/*.zarr")
    return {path.name: len(list(store.read_segment(path))) for path in segments}


def stored_features(cache):
    """By key, the bytes of each clip's features in a cache_dir that has one store."""
    (folder,) = (cache / "features").iterdir()
    return {entry.key: entry.rows.tobytes() for entry in store.read_keys(folder, store.index(folder))}


def write_colour(path, colour, shade=0):
    return write_video(path, plain_frames([level + shade for level in COLOURS[colour]]))


def colour_captions(colour):
    return [f"A {colour} wall in Paris.", f"There is a {colour} wall in Paris."]


def _is_at_work(group):
    for process in psutil.process_iter():
        with suppress(ProcessLookupError, psutil.Error):
            if os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                return True
    return False
