"""`lstm-ls` and its jobs in forks of one process that has loaded the libraries.

Snakemake and the jobs are the real ones, each in a process of its own. They are spared only their imports,
which would be nearly all of a small project's time.
"""

import atexit
import gc
import multiprocessing
import os
import shlex
import signal
import subprocess
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace

LIBRARIES = (
    *("snakemake.cli", "snakemake.workflow", "snakemake.executors.local", "snakemake.report"),
    *("pulp", "smart_open", "yte", "tabulate", "timm", "cv2", "torch._dynamo", "peft"),
    *(f"transformers.models.{name}.modeling_{name}" for name in ("siglip", "llava", "clip", "llama")),
    *("transformers.models.llava.processing_llava", "pyarrow.parquet", "pyarrow.dataset"),
)
# A name that one of these imports from another module is bound before `Project.customise` can replace it.
OUR_MODULES = (
    *(f"workflow.jobs.{name}" for name in ("catalog", "extract", "generate", "score", "train")),
    *("cli", "workflow.execution.commands", "report.page", "captioning.captioner"),
)
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([*LIBRARIES, *(f"lstm_ls.{name}" for name in OUR_MODULES)])


class Command:
    """Like a `subprocess.Popen` of `lstm-ls`, in a session of its own."""

    def __init__(self, words, folder, environment, out, err):
        self._process = CONTEXT.Process(target=_command, args=(words, folder, environment, out, err))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()


def _command(words, folder, environment, out, err):
    from lstm_ls.cli import main

    gc.freeze()  # or each job's first full collection would visit, and so copy, all the libraries' objects
    os.setsid()
    os.chdir(folder)
    for number, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    sys.modules["snakemake.shell"].sp = SimpleNamespace(**vars(subprocess) | {"Popen": _start})
    _end_with(lambda: main(words), environment)


def _start(command, **options):
    words = shlex.split(command)
    if "lstm_ls.workflow" not in words or _uses_faiss(words):
        return subprocess.Popen(command, **options)
    if not (pid := os.fork()):
        sys.orig_argv = words[words.index("-P") - 1 :]
        _end_with(_job, options["env"])
    return SimpleNamespace(
        pid=pid,
        wait=lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]),
        kill=lambda: os.kill(pid, signal.SIGKILL),
        terminate=lambda: os.kill(pid, signal.SIGTERM),
    )


def _uses_faiss(words):
    """Whether the job loads FAISS, and so must not be a fork of a process that has loaded torch."""
    if "lists.lists" in words:
        return not any(word.startswith("input:warmed_up=") for word in words)
    return "rank.retrieve" in words


def _job():
    import torch

    from lstm_ls.runtime.cores import usable_cores
    from lstm_ls.workflow.__main__ import main

    torch.set_num_threads(min(int(os.environ["OMP_NUM_THREADS"]), usable_cores()))
    return main(*sys.orig_argv[4:])


def _end_with(function, environment):
    """As a new Python would start, and end."""
    status = 1
    try:
        os.environ.clear()
        os.environ.update(environment)
        atexit._clear()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdout, sys.stderr = (os.fdopen(number, "w", 1, closefd=False) for number in (1, 2))
        if (custom := Path("custom/sitecustomize.py")).exists():
            exec(custom.read_text(), {})
        status = function()
    except SystemExit as end:
        status = end.code
    except BaseException:
        traceback.print_exc()
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(status or 0)
