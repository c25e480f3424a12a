"""What every reader yields, and where it reports what it could not use."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lstm_ls.runtime.errors import UserError, listing


class Entry(NamedTuple):
    """One caption, or one mention of a clip without any (`caption` is None), as in a split's list."""

    where: str  # the file and the place in it, for messages
    name: str
    caption: str | None
    split: str = ""
    start: float | None = None
    end: float | None = None
    source: str = ""
    alias: str = ""


@dataclass
class Findings:
    """Collects problems rather than stopping at the first, so that the user can mend them in one go."""

    problems: list[str] = field(default_factory=list)
    formats: dict[Path, str] = field(default_factory=dict)
    _notes: list[str] = field(default_factory=list)
    _tallies: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def problem(self, where: object, cause: str) -> None:
        self.problems.append(f"{where}: {cause}")

    def note(self, text: str) -> None:
        self._notes.append(text)

    def tally(self, what: str, example: object) -> None:
        """Something that may happen thousands of times, and gets one note."""
        self._tallies[what].append(str(example))

    @property
    def notes(self) -> tuple[str, ...]:
        counted = [
            f"{what}: {len(found):,} ({'; '.join(found[:3])}{'; ...' if len(found) > 3 else ''})"
            for what, found in self._tallies.items()
        ]
        return (*dict.fromkeys(self._notes), *counted)

    def raise_problems(self) -> None:
        problems = list(dict.fromkeys(self.problems))
        if len(problems) == 1:
            raise UserError(problems[0])
        if problems:
            rest = "\n`lstm-ls check` lists them all." if len(problems) > 50 else ""
            raise UserError(f"The captions have {len(problems):,} problems:\n{listing(problems, 50)}{rest}")


def quoted(text: str) -> str:
    """The user's text, short enough for a message."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")
