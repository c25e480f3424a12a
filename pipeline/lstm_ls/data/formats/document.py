"""A caption file as the format readers get it: its bytes, text, lines and JSON, each computed once."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lstm_ls.config.datasets import Columns, Times
from lstm_ls.data import limits
from lstm_ls.data.columns import UNNAMED
from lstm_ls.data.encoding import decode
from lstm_ls.data.entries import Findings
from lstm_ls.runtime.errors import UserError

# `#1.mp4` and `//server/a.mp4` are names. A Markdown fence comes with text that was pasted from a chat.
_COMMENT = re.compile(r"^(#$|#[ #]|// |```).*", re.MULTILINE)
_JSON_START = re.compile(r"""\s*(\{\s*["'}]|\[\s*([{\["\]]|$)|\{\s*$)""")


@dataclass(frozen=True)
class Options:
    """What the user and the caller say about how to read a caption file."""

    encoding: str | None = None
    columns: Columns = UNNAMED
    times: Times = None
    text_files: str | None = None
    side: str | None = None  # in scoring: "predictions" or "references"
    predicted_by: str = ""  # for references: the header under which the predictions name their clips
    predictions: tuple[str, ...] = ()  # for references: the captions whose language they must be in
    has_video: Callable[[str], bool] = lambda _: False


class JsonObject(dict[str, Any]):
    """A JSON object that keeps all its `pairs`, where a dict would drop those of a repeated key."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self._repeats = pairs if len(pairs) > len(self) else None

    @property
    def pairs(self) -> list[tuple[str, Any]]:
        return self._repeats or list(self.items())


def _constant(name: str) -> str | None:
    """Read JSON's NaN as None, since pandas writes it for a missing value."""
    return None if name == "NaN" else name


# Numbers stay as they were written: an id is text. Only `12.0` is `12`, as a column with a gap turns it.
_parse_json = json.JSONDecoder(
    object_pairs_hook=JsonObject,
    parse_int=str,
    parse_float=lambda number: number.removesuffix(".0"),
    parse_constant=_constant,
    strict=False,
).decode


@dataclass(frozen=True)
class Document:
    path: Path
    data: bytes
    options: Options
    findings: Findings

    @cached_property
    def text(self) -> str:
        return decode(self.data, self.path, self.options.encoding, self.findings)

    @cached_property
    def lines(self) -> list[str]:
        if self.text.count("\n") > limits.ROWS:
            raise UserError(f"{self.path} has more than {limits.ROWS:,} lines, which is the limit.")
        # Not `splitlines`, which also breaks at separators that may stand within a caption.
        return self.text.removesuffix("\n").split("\n")

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that are neither blank nor comments, to recognise a format by."""
        return [line[:2000] for line in self.lines[:500] if line.strip() and not is_comment(line)]

    @cached_property
    def is_json(self) -> bool:
        return bool(_JSON_START.match(self.bare_text))

    @cached_property
    def bare_text(self) -> str:
        """The text with comment lines blanked, so that the other lines keep their numbers."""
        return _COMMENT.sub("", self.text)

    @cached_property
    def json(self) -> Any:
        return self.parse(self.bare_text)

    def parse(self, text: str, where: str = "") -> Any:
        """Parse JSON, or raise UserError. If `text` is one line of the file, `where` says which."""
        try:
            return _parse_json(text)
        except json.JSONDecodeError as error:
            place = f"{where or self.line(error.lineno)}, column {error.colno}"
            raise UserError(f"{place}: this is not valid JSON ({error.msg}).") from None
        except RecursionError:
            raise UserError(f"{where or self.path}: the JSON is nested too deeply to be captions.") from None

    def line(self, number: int) -> str:
        return f"{self.path}, line {number}"

    def content_lines(self) -> list[tuple[str, str]]:
        """Return the location and the text of each line that is neither blank nor a comment."""
        found = []
        for number, line in enumerate(self.lines, 1):
            if is_comment(line):
                self.findings.tally("Ignored comment lines", self.line(number))
            elif line.strip():
                found.append((self.line(number), line))
        return found


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def open_document(path: Path, options: Options, findings: Findings) -> Document:
    try:
        too_large = path.stat().st_size > limits.FILE_BYTES
        with path.open("rb") as file:
            # A pipe has no size.
            data = b"" if too_large else file.read(None if path.is_file() else limits.FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error
    if too_large or len(data) > limits.FILE_BYTES:
        raise UserError(f"{path} is larger than {limits.FILE_BYTES // 10**6} MB, the limit for captions.")
    return Document(path, data, options, findings)
