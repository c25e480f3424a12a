"""Sending several requests at once, and caching each answer as it arrives, so that none is paid for twice."""

import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lstm_ls.captioning.backends.server.answers import Answer
from lstm_ls.captioning.backends.server.client import ChatClient
from lstm_ls.config.project import Requests
from lstm_ls.storage.cache import KEY_LENGTH, Cache
from lstm_ls.storage.digests import digest

VERSION = 1  # of the cached answers


class Question(NamedTuple):
    request: Mapping[str, Any]
    sample: int = 0  # tells apart equal requests that should each get an answer of their own


class CachedChat:
    """A server's answers, by its URL and the whole request. With all of them cached, it is not contacted."""

    def __init__(self, url: str, requests: Requests, cache_dir: Path) -> None:
        self._client, self._in_flight = ChatClient(url, requests), requests.in_flight
        self._cache = Cache(cache_dir, "answers", url, VERSION)

    def answers(self, questions: Sequence[Question]) -> list[Answer]:
        """Return each question's answer. After an error, the requests in flight finish and no more start."""
        keys = [digest(question, KEY_LENGTH) for question in questions]
        found = {key: Answer(**stored) for key, stored in self._cache.get(keys).items()}
        missing = {key: one.request for key, one in zip(keys, questions, strict=True) if key not in found}
        if missing:
            self._client.reach()
        waiting, errors = deque(missing), list[Exception]()

        def work() -> None:
            with suppress(IndexError):  # none is waiting
                while not errors:
                    key = waiting.popleft()
                    try:
                        found[key] = self._client.ask(missing[key])
                        if any(found[key]):  # an empty answer is the server's fault, and is asked for again
                            self._cache.put(key, found[key]._asdict())
                    except Exception as error:
                        errors.append(error)

        # A ThreadPoolExecutor would keep the program alive after Ctrl-C, until every request had timed out.
        workers = min(self._in_flight, len(missing))
        threads = [threading.Thread(target=work, daemon=True) for _ in range(workers)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        finally:
            waiting.clear()
        if errors:
            raise errors[0]
        return [found[key] for key in keys]
