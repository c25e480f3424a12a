"""Choose the column of predictions, or of references, in a table that may hold both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lstm_ls.config.datasets import Columns
from lstm_ls.data.columns import USUAL, Roles, candidates, caption_columns, find_roles, key
from lstm_ls.data.entries import quoted
from lstm_ls.data.formats.cells import Row, as_list, cell, sample
from lstm_ls.data.formats.document import Options
from lstm_ls.data.formats.reference_language import choose_columns
from lstm_ls.data.names import stem, without_suffix
from lstm_ls.data.tokens import tokenize

_SIDES = {
    "predictions": re.compile("^pred(?!icate)|predict|^hyp|generated(caption|text|description)?s?$"),
    "references": re.compile(r"^(ref(erence)?s?|gts?|gold|target)(caption|text)?s?\d*$|groundtruth"),
}
_NEITHER = re.compile(
    "speech|error|warning|^by$|prompt|question|query|note|comment|title|name|source|url|path"
)
_ANSWER = re.compile("caption|output|answer|response|result|candidate|system")
_OF_A_MODEL = re.compile("output|answer|response|result|candidate|system|model|baseline")
_OF_PEOPLE = re.compile("ref|gt|gold|target")


def roles_of_side(header: Sequence[str], rows: Sequence[Row], columns: Columns, options: Options) -> Roles:
    """Return the columns' roles for `options.side`. Raises ValueError if a wrong one might be scored."""
    named = {
        side: [at for at, name in enumerate(header) if fits.search(key(name)) and _has_text(rows, at, 1)]
        for side, fits in _SIDES.items()
    }
    own = [] if columns.caption else named[str(options.side)]
    if options.predictions and not columns.caption:
        own = _references(header, rows, columns, named, options.predictions)
    chosen = columns.model_copy(update={"caption": header[own[0]].strip()}) if own else columns
    roles = find_roles(header, chosen)
    if options.side == "references" and not columns.clip:
        _refuse_other_numbers(header, rows, roles, options.predicted_by)
    if columns.caption:
        return roles
    if options.side == "references" and roles.captions[0] not in named["predictions"]:
        return replace(roles, captions=tuple(own) or roles.captions)
    if own and options.side == "predictions":
        rivals = own[1:]
    else:  # beside another column of sentences, this one may well be the other side's
        others = (at for at in range(len(header)) if at not in {*roles.used, *named["references"]})
        rivals = [at for at in others if _is_rival(rows, at, key(header[at]))]
    if rivals:
        first, second = (quoted(header[at]) for at in (roles.captions[0], rivals[0]))
        raise ValueError(f"the {options.side} could be in {first} or {second}. Set `columns.caption`.")
    return roles


def _references(
    header: Sequence[str],
    rows: Sequence[Row],
    columns: Columns,
    named: Mapping[str, list[int]],
    predictions: Sequence[str],
) -> list[int]:
    """Return the columns of references in the predictions' language.

    `named` has, for each side, the columns whose headers name it.
    """
    usual = named["references"] or caption_columns(header, columns)
    if usual and usual[0] in named["predictions"]:
        return named["references"]
    taken = {at for role in USUAL if role != "caption" for at in candidates(header, role, columns)}
    taken |= {*usual, *named["predictions"]}
    others = [
        at
        for at, name in enumerate(map(key, header))
        if at not in taken
        and not (_NEITHER.search(name) or _OF_A_MODEL.search(name))
        and (_OF_PEOPLE.match(name) or not named["references"])
        and _has_text(rows, at, 2)
    ]
    return choose_columns(header, rows, usual, others, predictions)


def _refuse_other_numbers(header: Sequence[str], rows: Sequence[Row], roles: Roles, theirs: str) -> None:
    """Raise ValueError if the predictions' ids could match either of two columns of references.

    For example, the predictions' `id` 1 need not be the references' file 1.mp4.
    """
    for at, name in enumerate(header):
        if theirs and key(name) == key(theirs) and at not in roles.used:
            pairs = {(cell(row, at), stem(cell(row, roles.clip))) for row in rows}
            clips = {clip for _, clip in pairs}
            if any(number != clip and number in clips for number, clip in pairs):
                raise ValueError(
                    f"the predictions' column {quoted(theirs)} could match this file's column "
                    f"{quoted(name)} or {quoted(header[roles.clip])}. Set `columns.clip`."
                )


def _is_rival(rows: Sequence[Row], at: int, name: str) -> bool:
    if _ANSWER.search(name):
        return _has_text(rows, at, 2)
    return not _NEITHER.search(name) and _has_text(rows, at, 3)


def _has_text(rows: Sequence[Row], at: int, least: int) -> bool:
    texts = [str(text) for found in sample(rows, at) for text in as_list(found)]
    worded = (text for text in texts if without_suffix(text) == text and "://" not in text)
    return 2 * sum(sum(map(str.isalpha, tokenize(text))) >= least for text in worded) >= max(1, len(texts))
