"""Running a function on the workers of a user's Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, TypeVar

from distributed import Client, KilledWorker

from lstm_ls.runtime.errors import UserError

T = TypeVar("T")
R = TypeVar("R")

TASKS_PER_THREAD = 2
# For the scheduler to answer, and for a cluster that has no workers to get one.
PATIENCE_SECONDS = 120.0
REMEDY = "Check the cluster, or set dask_scheduler to null."


def on_cluster(address: str, function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """Yield the results in order, computed a little ahead of the reader. Dask retries lost tasks."""
    try:
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"The Dask scheduler at {address} cannot be reached ({error}). {REMEDY}") from error
    with client:
        try:
            ahead = TASKS_PER_THREAD * _threads(client, address)
            specs = client.run(find_spec, "lstm_ls", on_error="ignore")  # a worker may be lost just now
            if lacking := [name for name, found in specs.items() if not found]:
                raise UserError(f"lstm-ls is not installed for the Dask worker at {lacking[0]}. {REMEDY}")
            waiting: deque[Any] = deque()
            for item in items:
                waiting.append(client.submit(function, item, pure=False))
                if len(waiting) > ahead:
                    yield _result(client, waiting.popleft(), address)
            while waiting:
                yield _result(client, waiting.popleft(), address)
        except (CancelledError, KilledWorker, OSError) as error:
            raise UserError(f"The Dask cluster at {address} lost its work ({error}). {REMEDY}") from error


def _threads(client: Any, address: str) -> int:
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except TimeoutError:
        raise UserError(f"The Dask cluster at {address} has no workers. {REMEDY}") from None
    return sum(client.nthreads().values())


def _result(client: Any, future: Any, address: str) -> Any:
    """Wait for a task, and fail if no worker is left. Dask itself would wait for ever."""
    while not future.done():
        with suppress(TimeoutError):
            return future.result(timeout=PATIENCE_SECONDS)
        _threads(client, address)
    return future.result()
