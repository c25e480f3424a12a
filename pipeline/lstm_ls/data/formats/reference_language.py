"""Choose, from a table in several languages, the references that are in the predictions' language."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from lstm_ls.data.columns import Roles, key
from lstm_ls.data.entries import quoted
from lstm_ls.data.formats.cells import Row, as_list, cell, value
from lstm_ls.data.formats.document import Document
from lstm_ls.data.language import WordCounts

SAMPLED_ROWS = 2000
# Of `reference_1` to `reference_40`, the last may hold a few odd captions, and is still to be used.
ENOUGH_TO_DROP = 100  # words
_LIKE_CAPTIONS = re.compile("caption|descri|sentence|text|cap$|^ref|^gt|gold|human|annotat|translat")
_LANGUAGE = re.compile("lang(uage)?(code|id)?|locale")


def choose_columns(
    header: Sequence[str], rows: Sequence[Row], usual: list[int], others: list[int], predicted: Sequence[str]
) -> list[int]:
    """Return the columns of references. Raises ValueError if none fits, or different kinds do.

    `usual` are the columns that would be read by their headers, and `others` hold sentences too.
    """
    if len(usual) + len(others) < 2:
        return usual
    said, known = WordCounts.of(predicted), set(predicted)
    texts = {at: _texts(rows, [at]) for at in (*usual, *others)}
    counts = {at: WordCounts.of(own) for at, own in texts.items()}
    overlap = {at: said.overlap(own) for at, own in counts.items()}
    # A sheet of results holds the predictions too, under any header.
    copies = {at for at in others if usual and known.issuperset(texts[at])}
    captions = {at for at in texts if at in usual or _LIKE_CAPTIONS.search(key(header[at]))}
    fitting = [at for at in texts if at not in copies - captions and texts[at]]
    fitting = [at for at in fitting if not said.is_foreign_to(counts[at])]
    if not fitting:
        raise ValueError(
            f"none of {_names(header, texts, ', ')} seems to hold references in the predictions' language, "
            f"as in {quoted(max(predicted[:20], key=len))}. Give such references, or set `columns.caption`."
        )
    first = max([at for at in fitting if at in usual] or fitting, key=overlap.__getitem__)
    group = usual if first in usual else [at for at in texts if _kind(header[at]) == _kind(header[first])]
    rivals = [
        at
        for at in fitting
        if at not in {*group, *copies}
        # A header that suggests no captions needs a far better fit to rival one that does.
        and overlap[at] >= overlap[first] * (0.5 if at in captions or first not in usual else 2)
    ]
    if rivals:
        names = _names(header, [first, *rivals], " or ")
        raise ValueError(f"the references could be in {names}. Set `columns.caption`.")
    return [at for at in group if not said.is_foreign_to(counts[at], ENOUGH_TO_DROP)]


def choose_rows(header: Sequence[str], rows: list[Row], roles: Roles, document: Document) -> list[Row]:
    """Return the rows in the predictions' language, if a column such as `language` names several.

    Raises ValueError where the predictions are in none of them.
    """
    at = next((at for at, name in enumerate(header) if _LANGUAGE.fullmatch(key(name))), None)
    by_language = defaultdict(list)
    for row in rows if document.options.predictions else ():
        if language := cell(row, at):
            by_language[language].append(row)
    if len(by_language) < 2:
        return rows
    said = WordCounts.of(document.options.predictions)
    counts = {name: WordCounts.of(_texts(own, roles.captions)) for name, own in by_language.items()}
    overlap = {name: said.overlap(own) for name, own in counts.items() if not said.is_foreign_to(own)}
    if not overlap:
        raise ValueError(
            f"the references are in {', '.join(map(quoted, list(by_language)[:20]))}, and the predictions "
            "seem to be in none of these languages. Give references in the predictions' language."
        )
    # `en-GB` and `en-US` both fit.
    kept = [name for name, own in overlap.items() if 2 * own >= max(overlap.values())]
    if len(kept) < len(by_language):
        document.findings.note(
            f"{document.path}: only the rows in {', '.join(map(quoted, kept))} are used, since the "
            "predictions are in that language."
        )
    return [row for row in rows if cell(row, at) in ("", *kept)]


def _texts(rows: Sequence[Row], columns: Sequence[int]) -> list[str]:
    """Return the columns' captions, from a sample of rows that is spread over the table."""
    spread = rows[:: len(rows) // SAMPLED_ROWS + 1]
    return [str(text) for row in spread for at in columns for text in as_list(value(row, at)) if text]


def _kind(heading: str) -> str:
    """Return a header without its numbers, so that `caption_de_1` and `caption_de_2` are equal."""
    return re.sub(r"\d+", "", key(heading))


def _names(header: Sequence[str], columns: Iterable[int], link: str) -> str:
    return link.join(quoted(header[at]) for at in list(columns)[:20])
