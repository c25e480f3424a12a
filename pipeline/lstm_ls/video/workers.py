"""The parent's side of the decoding processes.

FFmpeg can hang or abort on a bad file, and hangs more readily beside torchvision, so it runs in children
that can be killed. They are plain subprocesses: multiprocessing would import the user's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from lstm_ls.runtime.errors import UserError
from lstm_ls.video.outcomes import Failure

# -P keeps a file such as random.py in the user's folder from replacing a library.
COMMAND = (sys.executable, "-P", "-m", "lstm_ls.video.child")
# Imports can be slow on a cluster's file system, and are not charged to the first clip.
START_SECONDS = 600


class Lost(Exception):
    """A child that will not answer. The message is a `Failure`'s reason."""


class Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=_environment()
        )
        self.ready = False

    def exchange(self, request: object, timeout: float) -> object:
        assert self.process.stdin and self.process.stdout
        late = threading.Event()

        def expire() -> None:
            late.set()
            self.process.kill()

        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), expire)
        timer.daemon = True
        timer.start()
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            answer = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            # The timer still runs, so this wait ends even if the child has only closed its pipes.
            status = self.process.wait()
            if not late.is_set():
                raise Lost(f"the decoder died on it ({_describe(status)})") from None
        finally:
            timer.cancel()
            timer.join()
        if late.is_set():
            raise Lost(f"it took more than {timeout:g} s to decode (see decode_timeout)")
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            assert pipe
            with suppress(OSError):
                pipe.close()


class Workers:
    """One child for each thread that asks, started when first needed and replaced when lost."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._busy: set[Child] = set()
        self._closed = False

    def __enter__(self) -> Self:
        _OPEN.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _OPEN.discard(self)
        with self._lock:
            self._closed = True
            for child in self._idle:
                child.close()
            # The thread that waits for a busy child closes its pipes.
            for child in self._busy:
                child.process.kill()

    def ask(self, *request: object) -> object:
        child = self._take()
        reusable = False
        try:
            if not child.ready:
                _await_start(child)
            answer = child.exchange(request, self._timeout)
            reusable = True
            return answer
        except Lost as error:
            return Failure(str(error))
        finally:
            with self._lock:
                self._busy.remove(child)
                if reusable and not self._closed:
                    self._idle.append(child)
                else:
                    child.close()

    def _take(self) -> Child:
        with self._lock:
            if self._closed:
                raise RuntimeError("The decoding processes have been closed.")
            # A child that died between clips is no clip's fault.
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().close()
            child = self._idle.pop() if self._idle else Child()
            self._busy.add(child)
            return child


_OPEN: set[Workers] = set()


def _close_all() -> None:
    for workers in list(_OPEN):
        workers.__exit__()


# A script may end, or fail, with results still unread. Python then waits for Dask's threads before it runs
# `atexit` or closes generators, so only this hook keeps it from waiting for clips that nobody wants.
if hasattr(threading, "_register_atexit"):
    # Hooks run last first, and this one must run before that of the thread pools.
    import concurrent.futures.thread  # noqa: F401

    threading._register_atexit(_close_all)


def _await_start(child: Child) -> None:
    try:
        child.exchange(("ready",), START_SECONDS)
    except Lost:
        raise UserError(
            f"The video decoder did not start ({_describe(child.process.wait())}). "
            f"Check that this works: {sys.executable} -c 'import av, PIL, lstm_ls'"
        ) from None
    child.ready = True


def _environment() -> dict[str, str]:
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    # A checkout may be importable only because the parent changed sys.path.
    root = Path(__file__).parents[2]
    if root.name not in ("site-packages", "dist-packages"):
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, (str(root), os.environ.get("PYTHONPATH"))))
    return environment


def _describe(status: int) -> str:
    with suppress(ValueError):
        return signal.Signals(-status).name
    return f"exit status {status}"
