"""Which of a collection's scenes a self-taught model learns from."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import read_document, write_document


def choose_sample(keys: Collection[str], count: int | None, record: Path) -> list[str]:
    """Return `count` of the scenes' keys at random, or all, and note the choice in the file `record`.

    Another sample makes another model, which captions every scene again. So the scenes that were chosen
    before stay, until the collection has doubled.
    """
    earlier, among = set(), len(keys)
    with suppress(UserError):  # there is none so far
        if len(keys) < 2 * (found := read_document(record, "sample"))["among"]:
            earlier, among = set(found["keys"]), found["among"]
    chosen = sorted(sorted(keys, key=lambda key: (key not in earlier, key))[:count])  # a key is a hash
    write_document(record, "sample", {"keys": chosen, "among": among})
    return chosen
