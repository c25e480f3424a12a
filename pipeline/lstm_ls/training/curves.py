"""Training curves, as TensorBoard's event files."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import remove


def require_tensorboard() -> None:
    if not find_spec("tensorboard"):
        raise UserError(
            "`tensorboard: true` needs an optional package. In your clone of lstm-ls, run: "
            "pip install '.[tensorboard]'"
        )


@contextmanager
def curves(folder: Path | None) -> Iterator[Callable[[Mapping[str, float]], None]]:
    """Yield a function that logs an epoch's record to a new event file. With no folder, it does nothing."""
    if folder is None:
        yield lambda _: None
        return
    require_tensorboard()
    from torch.utils.tensorboard import SummaryWriter

    def add(record: Mapping[str, float]) -> None:
        for name in record.keys() - {"epoch"}:
            writer.add_scalar(name, record[name], record["epoch"])
        writer.flush()

    remove(folder)
    with SummaryWriter(folder) as writer:
        yield add
