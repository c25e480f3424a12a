"""The caption entry that every reader yields, and the findings in which it reports problems."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lstm_ls.runtime.errors import UserError, listing, visible

MOST_SHOWN = 50  # problems
_PARTICULARS = re.compile(r"""^.*?: |(?<!\w)'.*?'(?!\w)|".*?"|\S*[\d/]\S*""")


class CaptionEntry(NamedTuple):
    """One caption, or one mention of a clip without any (`caption` is None), as in a split's list."""

    where: str  # the file and the place in it, for messages
    name: str
    caption: str | None
    split: str = ""
    start: float | None = None
    end: float | None = None
    source: str = ""
    alias: str = ""
    is_local: bool = False  # it was named from its table's folder, as in a videofolder


@dataclass
class Findings:
    """The problems and notes of a reading, collected so that the user can fix them all at once."""

    skips_spans: bool | None = None  # None where that is not the user's choice
    left_out: dict[str, str] = field(default_factory=dict)  # a clip with bad times -> where, and why
    problems: list[str] = field(default_factory=list)
    formats: dict[Path, str] = field(default_factory=dict)
    named_by: str = ""  # the header of the last table's clips
    _notes: list[str] = field(default_factory=list)
    _tallies: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def problem(self, where: object, cause: str) -> None:
        self.problems.append(f"{where}: {cause}")

    def bad_span(self, where: str, clip: str, cause: str) -> None:
        """Report a clip whose times cannot be used: as a problem, or as a note if such clips are skipped."""
        if self.skips_spans:
            self.left_out[clip] = f"{where}: {cause}"
            self.tally("Clips with bad times left out", f"{clip} at {where}")
        else:
            remedy = " Fix it, or leave such clips out with `missing_clips: skip`."
            self.problem(where, cause + remedy * (self.skips_spans is not None))

    def note(self, text: str) -> None:
        self._notes.append(text)

    def tally(self, what: str, example: object) -> None:
        """Count something that may happen thousands of times, so that it gets only one note."""
        self._tallies[what].append(str(example))

    @property
    def notes(self) -> tuple[str, ...]:
        counted = [
            f"{what}: {len(found):,} ({'; '.join(found[:3])}{'; ...' if len(found) > 3 else ''})"
            for what, found in self._tallies.items()
        ]
        return tuple(map(visible, (*dict.fromkeys(self._notes), *counted)))

    def raise_problems(self) -> None:
        problems = list(dict.fromkeys(self.problems))
        if len(problems) == 1:
            raise UserError(visible(problems[0]))
        if problems:
            rest = "\n`lstm-ls check` lists them all." if len(problems) > MOST_SHOWN else ""
            shown = listing(abridged(problems), MOST_SHOWN)
            raise UserError(f"The captions have {len(problems):,} problems:\n{shown}{rest}")


def abridged(problems: list[str]) -> list[str]:
    """Return the problems to show: all of them if they are few, and else the first of each kind."""
    if len(problems) <= MOST_SHOWN:
        return problems
    kinds = defaultdict(list)
    for problem in problems:
        kinds[_PARTICULARS.sub("", problem)].append(problem)
    firsts = [f"{first} ({len(rest):,} more like this)" if rest else first for first, *rest in kinds.values()]
    return firsts[:MOST_SHOWN]


def quoted(text: str) -> str:
    """Quote the user's text for a message, and shorten it if it is long."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")
