"""Find the role of each of a table's columns, by its header and by what it holds."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lstm_ls.data.columns import UNNAMED, VIDEOS, Roles, candidates, find_roles, key
from lstm_ls.data.formats import scored, timing
from lstm_ls.data.formats.cells import Row, cell, sample
from lstm_ls.data.formats.document import Document
from lstm_ls.data.names import without_suffix

# Beside the clip's own name, these name what it was cut from.
_WHOLES = {*VIDEOS, "sourceid", "sourcefile", "originalvideo", "parentvideo", "movie", "movieid"}


def roles_of(header: Sequence[str], rows: list[Row], document: Document) -> Roles:
    """Return the columns' roles. Raises ValueError, with a message for the user, if one is ambiguous."""
    options = document.options
    columns, is_cut = options.columns, options.times == "ignore"
    if is_cut:
        columns = columns.model_copy(update={"start": None, "end": None})
        edges = {*candidates(header, "start", columns), *candidates(header, "end", columns)}
        header = ["time" if at in edges else name for at, name in enumerate(header)]
    elif not columns.start and not any(sample(rows, at) for at in candidates(header, "start", columns)):
        columns = columns.model_copy(update={"start": timing.span_column(header, rows)})
    roles = (
        scored.roles_of_side(header, rows, columns, options) if options.side else find_roles(header, columns)
    )
    if {"url", "category", "starttime"} <= set(map(key, header)) and options.columns.start is None:
        # MSR-VTT's times are those of the video at the URL, and its files are already cut.
        return Roles(roles.clip, roles.captions, roles.split, source=roles.source)
    if not is_cut:
        is_spans = timing.holds_pairs(rows, roles.start) and roles.start not in candidates(
            header, "start", UNNAMED
        )
        if roles.end == roles.start or (is_spans and not columns.end):
            roles = replace(roles, end=None)
        timing.refuse_unread(header, rows, roles, is_named=bool(options.columns.start))
    if roles.source is None and not options.side:
        return replace(roles, source=_source(header, rows, roles, document))
    return roles


def _source(header: Sequence[str], rows: list[Row], roles: Roles, document: Document) -> int | None:
    """Return the column that names the clips' source videos, or None."""
    for at, name in enumerate(header):
        if at in roles.used or key(name) not in {"source", *_WHOLES}:
            continue
        pairs = {(cell(row, roles.clip), cell(row, at)) for row in rows if cell(row, at)}
        found = {whole for _, whole in pairs}
        if key(name) != "source":
            if 1 < len(found) < len(pairs) == len(dict(pairs)):
                return at
        # As often as not, a `source` is a site or a data set.
        elif any(without_suffix(one) != one for one in found) or _are_ids(found):
            return at
        elif len(found) > 1:
            document.findings.note(
                f"{document.path}: if 'source' names the clips' source videos, set `columns.source`."
            )
    return None


def _are_ids(found: set[str]) -> bool:
    """Whether these are ids of videos, and not names of data sets, such as `panda70m`."""
    return len(found) > 9 or (len(found) > 1 and all(re.search(r"\d++(?![kKmMbB]$)", one) for one in found))
