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
import weakref
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.video.requests import timed_out

# -P keeps a file such as random.py in the user's folder from replacing a library.
COMMAND = (sys.executable, "-P", "-m", "lstm_ls.video.child")
# Imports can be slow on a cluster's file system, and are not charged to the first clip.
START_SECONDS = 600
# For each child, so that they stay busy while one has a slow clip, and while the caller uses the results.
CLIPS_AHEAD = 4
# How a child ends when a file crashes FFmpeg. Any other end, such as for lack of memory, is not its fault.
CRASHES = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGILL")

Request = tuple[object, ...]  # the name of one of the child's actions, and its arguments
Tasks = SimpleQueue[tuple[Future[Any], Request] | None]


class Lost(Exception):
    """Raised when a child process has died or timed out."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class DecoderProcess:
    """One thread's decoding process, started when first needed and replaced when it dies."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._child: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._is_stopped = False

    def ask(self, *request: object) -> Any:
        # A child that died between clips is no clip's fault.
        child = self._child if self._child and self._child.poll() is None else self._start()
        try:
            return _exchange(child, request, self._timeout)
        except Lost as error:
            return error.failure
        except BaseException:
            self.close()  # the rest of its answer would be taken for the next
            raise

    def stop(self) -> None:
        """Kill the child, from any thread. The thread that waits for its answer then calls `close`."""
        with self._starting:
            self._is_stopped = True
            if self._child:
                self._child.kill()

    def close(self) -> None:
        if self._child:
            # Leaving it closes its pipes, and waits for its end.
            with suppress(OSError), self._child:
                self._child.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        self.close()
        with self._starting:
            if self._is_stopped:
                raise RuntimeError("The decoder has been stopped.")
            self._child = subprocess.Popen(
                COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=_environment()
            )
        try:
            _exchange(self._child, ("ready",), START_SECONDS)
        except Lost:
            raise UserError(
                f"The video decoder did not start ({_describe(self._child.wait())}). "
                f"Check that this works: {sys.executable} -c 'import av, PIL, lstm_ls'"
            ) from None
        return self._child


def answers(
    requests: Iterable[Request], workers: int, timeout: float, ahead: int = 0
) -> Generator[Any, None, None]:
    """Yield the answer to each request in order, working only a little, or so many, `ahead` of the caller.

    Python waits for an executor's threads before it runs any exit hook, so a script that ended with results
    unread would wait for clips that nobody wants. Hence these daemon threads.
    """
    tasks: Tasks = SimpleQueue()
    decoders = [DecoderProcess(timeout) for _ in range(max(1, workers))]
    threads = [threading.Thread(target=_serve, args=(one, tasks), daemon=True) for one in decoders]
    for thread in threads:
        thread.start()
    stop = weakref.finalize(tasks, _stop, decoders, threads, tasks)  # at exit, unless it is called sooner
    waiting: deque[Future[Any]] = deque()
    try:
        for request in requests:
            waiting.append(Future())
            tasks.put((waiting[-1], request))
            if len(waiting) == max(CLIPS_AHEAD * len(decoders), ahead + 1):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        stop()


def _serve(decoder: DecoderProcess, tasks: Tasks) -> None:
    with closing(decoder):
        while task := tasks.get():
            answer, request = task
            try:
                answer.set_result(decoder.ask(*request))
            except Exception as error:
                answer.set_exception(error)


def _stop(decoders: list[DecoderProcess], threads: list[threading.Thread], tasks: Tasks) -> None:
    for decoder in decoders:
        decoder.stop()
        tasks.put(None)
    for thread in threads:
        thread.join()


def _exchange(child: subprocess.Popen[bytes], request: Request, timeout: float) -> object:
    assert child.stdin and child.stdout
    late = threading.Event()

    def expire() -> None:
        late.set()
        child.kill()

    timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), expire)
    timer.daemon = True
    timer.start()
    try:
        pickle.dump(request, child.stdin)
        child.stdin.flush()
        answer = pickle.load(child.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        # The timer still runs, so this wait ends even if the child has only closed its pipes.
        status = child.wait()
        if not late.is_set():
            end = _describe(status)
            raise Lost(Failure(f"the decoder died on it ({end})", is_transient=end not in CRASHES)) from None
    finally:
        timer.cancel()
        timer.join()
    if late.is_set():
        child.wait()
        raise Lost(Failure(timed_out(timeout), is_transient=True))
    return answer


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
