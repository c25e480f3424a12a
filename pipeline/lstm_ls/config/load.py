"""Merge a user's settings over config.yaml, and validate the result."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from lstm_ls.config.files import read_yaml
from lstm_ls.config.settings import Backbone, Config, Dataset, Experiment, ImportedFeatures, Section
from lstm_ls.errors import UserError, listing

S = TypeVar("S", bound=Section)

# Names of data sets and experiments become folders and Snakemake wildcards.
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"


def workflow_folder() -> Path:
    """Where the Snakefile and config.yaml are: inside an installed wheel, or at a checkout's root."""
    package = Path(__file__).resolve().parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key, and an empty section changes nothing. Anything else is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(merged.get(key), Mapping) and (value is None or isinstance(value, Mapping)):
            merged[key] = merge(merged[key], value or {})
        else:
            merged[key] = value
    return merged


def load_config(user: Mapping[str, Any]) -> Config:
    defaults = read_yaml(workflow_folder() / "config.yaml")
    backbones = _mapping(user.get("backbones"), "backbones")
    sourced = {name: _own_source(_mapping(entry, f"backbones.{name}")) for name, entry in backbones.items()}
    raw = merge(defaults, {**user, "backbones": sourced})
    tables = {
        key: _mapping(raw.pop(key), key)
        for key in ("dataset_defaults", "backbone_defaults", "backbones", "experiment_defaults")
    }
    for name in tables["backbones"]:
        _feature(name, f"backbones.{name}", tables)
    raw["datasets"] = {
        name: _validate(Dataset, tables["dataset_defaults"], entry, f"datasets.{name}")
        for name, entry in _named(raw, "datasets").items()
    }
    entries = _named(raw, "experiments")
    raw["experiments"] = {name: _experiment(name, entries, tables) for name in entries}
    config = _validate(Config, {}, raw, "", known=defaults)
    if config.experiment not in config.experiments:
        raise UserError(unknown("experiment", config.experiment, config.experiments))
    return config


def dataset_settings(**changes: Any) -> Dataset:
    """One data set, for the commands that read captions outside a workflow."""
    return load_config({"datasets": {"custom": changes}}).datasets["custom"]


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    return f"There is no {what} '{name}'. Choose from: {', '.join(sorted(known))}."


def _experiment(name: str, entries: dict[str, dict[str, Any]], tables: dict[str, Any]) -> Experiment:
    chain = [name]
    while (parent := entries[chain[-1]].get("extends")) is not None:
        place = f"experiments.{chain[-1]}.extends"
        if str(parent) not in entries:
            raise UserError(f"{place}: {unknown('experiment', parent, entries)}")
        if str(parent) in chain:
            raise UserError(f"{place}: {' -> '.join([*chain, str(parent)])} goes round in a circle.")
        chain.append(str(parent))
    entry = tables["experiment_defaults"]
    for ancestor in reversed(chain):
        entry = merge(entry, entries[ancestor])
    entry.pop("extends", None)
    features = entry["features"] if isinstance(entry["features"], list) else [entry["features"]]
    entry["features"] = [_feature(item, f"experiments.{name}.features", tables) for item in features]
    return _validate(Experiment, tables["experiment_defaults"], entry, f"experiments.{name}")


def _feature(item: object, place: str, tables: dict[str, Any]) -> Backbone | ImportedFeatures:
    entry: dict[str, Any] = {"backbone": item} if isinstance(item, str) else _mapping(item, place)
    if "file" in entry:
        return _validate(ImportedFeatures, {}, entry, place)
    if not isinstance(entry.get("backbone"), str):
        raise UserError(f"{place}: each entry is a backbone's name, {{backbone: NAME}} or {{file: PATH}}.")
    listed = _mapping(tables["backbones"].get(entry["backbone"]), f"backbones.{entry['backbone']}")
    return _validate(Backbone, tables["backbone_defaults"], merge(listed, _own_source(entry)), place)


def _own_source(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry that names a source inherits no part of another, such as its pinned commit."""
    return {"hub": None, "revision": None, "url": None, **entry} if entry.keys() & {"hub", "url"} else entry


def _named(raw: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    entries = _mapping(raw[key], key)
    for name in entries:
        if not re.fullmatch(NAME, name):
            raise UserError(f"{key}: the name '{name}' may hold only A-Z, a-z, 0-9, '_', '-' and '.'.")
    return {name: _mapping(entry, f"{key}.{name}") for name, entry in entries.items()}


def _mapping(value: object, place: str) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise UserError(f"{place} must hold `key: value` settings, not {value!r}.")
    return {str(key): item for key, item in value.items()}


def _validate(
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
    """Snakemake hands over the values of a nested `--config` as strings, `null` among them."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    return None if value == "null" else value


def _suggestion(keys: list[str], defaults: Mapping[str, Any]) -> str:
    for key in keys[:-1]:
        defaults = defaults.get(key, {})
    close = difflib.get_close_matches(keys[-1], list(defaults), n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""
