"""A decoding process: pickled requests on standard input, pickled answers on standard output."""

import importlib
import os
import pickle
import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

import av

from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.container import Undecodable, Unreadable

# Each function's module, which is loaded when it is first asked for.
ACTIONS = {
    **{"probe": "decoding", "decode": "decoding", "boundaries": "boundaries", "sounds": "sound"},
    **{"picture": "excerpts", "excerpt": "excerpts", "origin": "excerpts", "timing": "rates"},
    "miniature": "miniature",
}


def main() -> None:
    # On Ctrl-C or a lost parent, end at once and without a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    keep_freed_memory(32 << 20)  # that of frames
    # Whatever a codec prints must not end up among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()
    while True:
        pickle.dump(_answer(*requests.get()), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


def _read_requests(requests: SimpleQueue[tuple[Any, ...]]) -> None:
    """Queue the parent's requests, and exit when the pipe closes, even in the middle of a clip."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(action: str, *arguments: object) -> object:
    if action == "ready":  # so that no clip's time limit counts the imports
        return bool(importlib.import_module("lstm_ls.video.decoding"))
    try:
        return getattr(importlib.import_module(f"lstm_ls.video.{ACTIONS[action]}"), action)(*arguments)
    except Undecodable as error:
        return Failure(str(error), is_transient=isinstance(error, Unreadable))
    except Exception as error:
        # PyAV meets odd files with errors of many kinds, and one clip must not cost the others.
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        is_systems = isinstance(error, OSError | MemoryError) and not isinstance(error, av.FFmpegError)
        return Failure(f"it cannot be decoded ({cause})", is_transient=is_systems)


if __name__ == "__main__":
    main()
