"""Running a command as a user would, timed from its start to its end.

Its peak memory is the largest sum of its processes' resident sets (RSS), sampled every `SAMPLE_SECONDS`. So
pages that processes share count once for each. Reading PSS instead would slow the command down.
"""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.harness import Inputs, Run
from lstm_ls.runtime import gpus
from lstm_ls.runtime.cores import BRIEF_WAITS
from lstm_ls.workflow.__main__ import THREAD_LIMITS

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = [sys.executable, "-P", "-c", "import sys; from lstm_ls.cli import main; sys.exit(main())"]
SAMPLE_SECONDS = 0.2


def execute(inputs: Inputs, run: Run, folder: Path, *words: object, checkout: Path = CHECKOUT) -> str:
    """Run a command in a folder with a checkout's code, add its cost to `run`, and return its output.

    It chooses its own threads. It may download no model, so that no download is timed.
    """
    environment = {
        name: value for name, value in os.environ.items() if name not in (*THREAD_LIMITS, *BRIEF_WAITS)
    }
    environment |= {"PYTHONPATH": str(checkout / "pipeline"), "HF_HUB_OFFLINE": "1"}
    environment |= {gpus.VISIBLE: ""} if inputs.device == "cpu" else {}
    compileall.compile_dir(checkout / "pipeline", quiet=1)  # as it is when installed
    command, before = list(map(str, words)), _core_seconds()
    with tempfile.TemporaryFile("w+") as messages:
        with run.timed():
            child = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=messages, text=True
            )
            with _sampling_memory(child.pid, run):
                output = child.communicate()[0]
        if child.returncode:
            messages.seek(0)
            raise RuntimeError(f"{command} failed in {folder}:\n{messages.read()[-4000:]}")
    run.notes["core_seconds"] = run.notes.get("core_seconds", 0) + _core_seconds() - before
    return output


@contextmanager
def _sampling_memory(pid: int, run: Run) -> Iterator[None]:
    root, ended = psutil.Process(pid), threading.Event()

    def sample() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess):  # one has just ended, and the next sample will do
                total = sum(one.memory_info().rss for one in (root, *root.children(recursive=True)))
                run.peak_mb = max(run.peak_mb, total / 1e6)

    (sampler := threading.Thread(target=sample)).start()
    try:
        yield
    finally:
        ended.set()
        sampler.join()


def _core_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
