"""A decoding process: pickled requests on standard input, pickled answers on standard output."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.video.container import Undecodable
from lstm_ls.video.decoding import decode, probe
from lstm_ls.video.requests import Failure

ACTIONS: dict[str, Callable[..., object]] = {"ready": lambda: True, "probe": probe, "decode": decode}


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
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        pickle.dump(_answer(*requests.get()), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


def _listen(requests: SimpleQueue[tuple[Any, ...]]) -> None:
    """The pipe closes when the parent dies. Reading it on a thread notices that in the middle of a clip."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(action: str, *arguments: object) -> object:
    try:
        return ACTIONS[action](*arguments)
    except Undecodable as error:
        return Failure(str(error))
    except Exception as error:
        # PyAV meets odd files with errors of many kinds, and one clip must not cost the others.
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        return Failure(f"it cannot be decoded ({cause})")


if __name__ == "__main__":
    main()
