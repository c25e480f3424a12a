"""Find video files that have the same bytes. The Snakefile imports this, so it loads no pandas."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from lstm_ls.storage.digests import file_digest

HEAD_BYTES = 1 << 16


def find_copies(
    folder: Path, sizes: Mapping[str, int], sha256: Callable[[Path], str] = file_digest
) -> list[list[str]]:
    """Return the groups of byte-identical files, sorted. `sizes` has each file's size, by path in `folder`.

    A file is read in full only if another has the same size and the same first bytes.
    """
    return _subdivide(likely_copies(folder, sizes), lambda name: sha256(folder / name))


def likely_copies(folder: Path, sizes: Mapping[str, int]) -> list[list[str]]:
    """Return the groups of files with the same size and the same first bytes. Empty files are no copies."""
    same_size = _subdivide([[name for name, size in sizes.items() if size]], sizes.__getitem__)
    return _subdivide(same_size, lambda name: _head_digest(folder / name))


def _subdivide(groups: Iterable[list[str]], key: Callable[[str], object]) -> list[list[str]]:
    """Divide each group by `key`, and keep the parts that have several files."""
    parts = defaultdict(list)
    for number, group in enumerate(groups):
        for name in group:
            with suppress(OSError):  # probing reports a file that cannot be read
                value = key(name)
                parts[number, value].append(name)
    return sorted(sorted(part) for part in parts.values() if len(part) > 1)


def _head_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(HEAD_BYTES)).digest()
