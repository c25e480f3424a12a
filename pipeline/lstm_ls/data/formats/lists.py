"""Tell whether a cell or a line holds one caption or several."""

import re
from collections.abc import Callable
from typing import Any

from lstm_ls.data.columns import UNNAMED, candidates, is_about_time, key
from lstm_ls.data.entries import CaptionEntry, Findings, quoted
from lstm_ls.data.formats.cells import Listed, Row, as_list, cell, literal, sample, value

# Also as R, NumPy and SQL write one, or after an editor has curled its quotation marks.
_MARK = "['\"‘’“”]"
_BROKEN_LIST = re.compile(rf"(c\(|\S{{0,6}}[\[{{]){_MARK}.*{_MARK},\s?({_MARK}|nan\b)")
# The longest first. A semicolon or a line break is as often within a caption.
_JOINS = ("<sep>", "|||", "||", "|", "\n", ";")
_GRAMMAR = {"a", "an", "the", "is", "are", "."}


def texts_in(row: Row, at: int) -> str | list[Any]:
    """Return a cell's text, or its list of texts. Raises ValueError for a malformed list.

    Text such as `[1]` or `(2, 3)` is not taken for a list.
    """
    found, text = value(row, at), cell(row, at)
    if text.startswith("{") and isinstance(given := literal(text), dict):
        return text if (described := _described(given)) is given else as_list(described)
    if isinstance(found, str):
        if _BROKEN_LIST.match(text):
            raise ValueError(f"""{quoted(text)} is not a valid list. Write it as ["one", "two"].""")
        return found
    return list(map(_described, found)) if re.search(r"""['"]|^\[(\.\.\.)?\]$""", text) else text


def line_entries(where: str, name: str, text: str, findings: Findings) -> list[CaptionEntry]:
    """Return the entries for a caption, or a list of captions, that is not in a table."""
    try:
        found = as_list(texts_in(Row(where, [text]), 0))
    except ValueError as error:
        findings.problem(where, str(error))
        return []
    are_texts = found and all(isinstance(one, str) for one in found)
    return [CaptionEntry(where, name, one) for one in (found if are_texts else [text])]


def _described(item: Any) -> Any:
    """Return the caption in an object such as {"text": ...}. One with times is returned unchanged."""
    names = [] if not isinstance(item, dict) or any(map(is_about_time, item)) else list(item)
    found = candidates(names, "caption", UNNAMED)
    return item[names[found[0]]] if len(found) == 1 else item


def regrouped(rows: list[Row], at: int, header: str, findings: Findings, join: str | None) -> list[Row]:
    """Return the rows with joined captions split apart, and lists of words joined into captions.

    `join` is what the data set is known to put between captions.
    """
    some = sample(rows, at)
    texts = [one for one in some if isinstance(one, str)]
    lists = [one for one in some if isinstance(one, list) and all(isinstance(word, str) for word in one)]

    def changed(change: Callable[[Row], str]) -> list[Row]:
        return [
            Row(row.where, [*row.cells[:at], change(row), *row.cells[at + 1 :]]) if cell(row, at) else row
            for row in rows
        ]

    are_words = not any(" " in word.strip() for one in lists for word in one)
    if are_words and 2 * sum(len(one) > 2 and not _GRAMMAR.isdisjoint(one) for one in lists) > len(some):
        findings.note(f"{rows[0].where}: {quoted(header)} holds lists of words. Each is read as one caption.")
        return changed(lambda row: " ".join(map(str, as_list(value(row, at)))))
    if join is None and (
        mark := next((m for m in _JOINS if 2 * sum(m in one for one in texts) > len(some)), None)
    ):
        said = f"{rows[0].where}: most cells of {quoted(header)} hold {mark!r}"
        if mark not in "\n;" and key(header).endswith("s"):
            findings.note(
                f"{said}, so they are split into several captions there. "
                "If each cell is one caption, name the column `caption`."
            )
            join = mark
        elif mark not in "\n;" or key(header).endswith("s"):
            findings.note(
                f"{said}, and each is read as one caption. "
                "If a cell holds several captions, put each in its own row."
            )
    if join is None:
        return rows
    return changed(lambda row: Listed(one.split(join) if isinstance(one := value(row, at), str) else one))
