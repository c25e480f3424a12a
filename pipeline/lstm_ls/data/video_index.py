"""Find the video file that a caption names. The Snakefile imports this, so it loads no pandas."""

from collections import defaultdict
from collections.abc import Iterable

from lstm_ls.data.names import clean_name, path_parts, same_tail, stem, without_suffix
from lstm_ls.runtime.errors import UserError


class VideoIndex:
    """Finds files, given as POSIX paths relative to the video folder, by id, file name or path."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = frozenset(paths)
        # Clean path -> paths. A list, because two files can differ only in how an accent is stored.
        self._files: dict[str, list[str]] = defaultdict(list)
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_tail: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.paths):
            self._files[clean_name(path)].append(path)
        for clean in self._files:
            parts = without_suffix(clean).casefold().split("/")
            self._by_path["/".join(parts)].append(clean)
            for first in range(len(parts)):
                self._by_tail["/".join(parts[first:])].append(clean)

    def find(self, name: str) -> str | None:
        """Return the file that `name` means, or None. The closest spelling wins, and a tie is an error.

        A name may differ from its file in case, in suffix (after transcoding), and in having more or
        fewer of the leading folders. It never matches a file in a folder that contradicts its own.
        """
        if name in self.paths:
            return name
        clean = clean_name(name)
        candidates = set(self._candidates(without_suffix(clean))) | set(self._candidates(clean))
        if not candidates:
            return None
        ranks = {candidate: _closeness(clean, candidate) for candidate in candidates}
        best = max(ranks.values())
        found = sorted(path for file, rank in ranks.items() if rank == best for path in self._files[file])
        if len(found) > 1:
            shown = ", ".join(found[:4]) + (", ..." if len(found) > 4 else "")
            raise UserError(f"'{name}' could be any of {shown}. Name it by its path in the video folder.")
        return found[0]

    def has(self, name: str) -> bool:
        """Whether `name` matches at least one file."""
        try:
            return self.find(name) is not None
        except UserError:
            return True

    def _candidates(self, bare: str) -> list[str]:
        parts = path_parts(bare.casefold())
        found = list(self._by_tail.get("/".join(parts), ()))
        for first in range(1, len(parts)):
            found += self._by_path.get("/".join(parts[first:]), ())
        return found


def _closeness(name: str, file: str) -> tuple[bool, bool, bool, int, bool]:
    depth, file_depth = name.count("/"), file.count("/")
    return (
        name in (file, without_suffix(file)),
        same_tail(name, file),
        name.rpartition("/")[2].casefold() in (file.rpartition("/")[2].casefold(), stem(file).casefold()),
        min(depth, file_depth),
        depth == file_depth,
    )
