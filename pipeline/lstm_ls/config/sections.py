"""Merging a section of settings over its defaults, and validating it with messages for people."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from lstm_ls.config.files import workflow_folder
from lstm_ls.config.settings import Section
from lstm_ls.runtime.errors import UserError, listing

S = TypeVar("S", bound=Section)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge `changes` over `base`, key by key. An empty section changes nothing; a list is replaced."""
    # YAML reads the key 32 as a number, and `--set` as text.
    merged = {str(key): value for key, value in base.items()}
    for key, value in ((str(key), value) for key, value in changes.items()):
        is_empty_section = value is None and key not in ("flow", "judge", "weights")  # where null means none
        if isinstance(merged.get(key), Mapping) and (is_empty_section or isinstance(value, Mapping)):
            merged[key] = merge(merged[key], value or {})
        else:
            merged[key] = value
    return merged


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    return f"There is no {what} '{name}'. Choose from: {', '.join(sorted(known))}."


def mapping(value: object, place: str) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise UserError(f"{place} must hold `key: value` settings, not {value!r}.")
    return {str(key): item for key, item in value.items()}


def validate(
    section: type[S],
    defaults: Mapping[str, Any],
    entry: Mapping[str, Any],
    place: str,
    known: Mapping[str, Any] | None = None,
) -> S:
    try:
        return section.model_validate(_with_nulls(merge(defaults, entry)))
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            keys = [str(key) for key in problem["loc"]]
            if problem["type"] == "extra_forbidden":
                cause = "unknown setting" + _suggestion(keys, known or defaults)
            elif problem["type"] == "value_error":
                cause = problem["msg"].removeprefix("Value error, ")
            else:
                cause = f"{problem['msg']}, not {problem['input']!r}"
            lines.append(f"{'.'.join(filter(None, [place, *keys]))}: {cause}")
        raise UserError(
            f"The configuration is not valid:\n{listing(lines)}\n"
            f"Every setting is described in {workflow_folder() / 'config.yaml'}."
        ) from None


def _with_nulls(value: Any) -> Any:
    """Turn the string `null` into None, since Snakemake gives nested `--config` values as strings."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    return None if value == "null" else value


def _suggestion(keys: list[str], defaults: Mapping[str, Any]) -> str:
    for key in keys[:-1]:
        defaults = defaults.get(key, {})
    close = difflib.get_close_matches(keys[-1], list(defaults), n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""
