"""Merge a user's settings over config.yaml, and follow the names in them."""

import re
from collections.abc import Mapping
from typing import Any

from lstm_ls.config.files import read_yaml, workflow_folder
from lstm_ls.config.sections import mapping, merge, unknown, validate
from lstm_ls.config.settings import (
    TOWER_FAMILY,
    Backbone,
    Config,
    Dataset,
    Experiment,
    ImportedFeatures,
    Study,
    StudyPlan,
)
from lstm_ls.runtime.errors import UserError

# Names of data sets and experiments become folders and Snakemake wildcards.
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"


def load_config(user: Mapping[str, Any]) -> Config:
    defaults = read_yaml(workflow_folder() / "config.yaml")
    backbones = mapping(user.get("backbones"), "backbones")
    sourced = {name: _own_source(mapping(entry, f"backbones.{name}")) for name, entry in backbones.items()}
    raw = merge(defaults, {**user, "backbones": sourced})
    tables = {
        key: mapping(raw.pop(key), key)
        for key in (
            "dataset_defaults",
            "backbone_defaults",
            "backbones",
            "experiment_defaults",
            "study_defaults",
        )
    }
    for name in tables["backbones"]:
        _feature(name, f"backbones.{name}", tables)
    raw["datasets"] = {
        name: validate(Dataset, tables["dataset_defaults"], entry, f"datasets.{name}")
        for name, entry in _named(raw, "datasets").items()
    }
    entries = _named(raw, "experiments")
    entries = {name: _extended(name, entries, tables["experiment_defaults"]) for name in entries}
    raw["experiments"] = {
        name: _experiment(entry, f"experiments.{name}", tables) for name, entry in entries.items()
    }
    if (selected := str(raw["experiment"])) not in entries:
        raise UserError(unknown("experiment", selected, entries))
    # The paper's studies vary the listwise term, which `best` does without.
    starts = dict.fromkeys(defaults["studies"], "siglip2") if selected == "best" else {}
    raw["studies"] = {
        name: _study(entry, f"studies.{name}", starts.get(name, selected), entries, tables)
        for name, entry in _named(raw, "studies").items()
    }
    return validate(Config, {}, raw, "", known=defaults)


def dataset_settings(**changes: Any) -> Dataset:
    """One data set, for the commands that read captions outside a workflow."""
    return load_config({"datasets": {"custom": changes}}).datasets["custom"]


def _extended(name: str, entries: dict[str, dict[str, Any]], defaults: dict[str, Any]) -> dict[str, Any]:
    chain = [name]
    while (parent := entries[chain[-1]].get("extends")) is not None:
        place = f"experiments.{chain[-1]}.extends"
        if str(parent) not in entries:
            raise UserError(f"{place}: {unknown('experiment', parent, entries)}")
        if str(parent) in chain:
            raise UserError(f"{place}: {' -> '.join([*chain, str(parent)])} goes round in a circle.")
        chain.append(str(parent))
    entry = defaults
    for ancestor in reversed(chain):
        entry = merge(entry, entries[ancestor])
    entry.pop("extends", None)
    return entry


def _experiment(entry: dict[str, Any], place: str, tables: dict[str, Any]) -> Experiment:
    found = {
        "features": _features(entry["features"], f"{place}.features", tables),
        "flow": None if entry["flow"] in (None, "null") else _feature(entry["flow"], f"{place}.flow", tables),
    }
    return validate(Experiment, tables["experiment_defaults"], entry | found, place)


def _study(
    entry: dict[str, Any], place: str, selected: str, bases: dict[str, dict[str, Any]], tables: dict[str, Any]
) -> Study:
    plan = validate(StudyPlan, tables["study_defaults"], entry, place)
    # What study_defaults skips need not be in every study.
    for name in set(plan.skip if "skip" in entry else ()) - plan.rows.keys():
        raise UserError(f"{place}.skip: {unknown('row', name, plan.rows)}")
    rows = {}
    for name in (name for name in plan.rows if name not in plan.skip):
        changes = dict(plan.rows[name] or {})
        base, only = str(changes.pop("extends", None) or plan.base or selected), changes.pop("only", None)
        if base not in bases:
            raise UserError(f"{place}: {unknown('experiment', base, bases)}")
        row = merge(bases[base] | plan.model_dump(include={"features", "seeds"}, exclude_none=True), changes)
        if only is not None:
            sources = _features(row["features"], f"{place}.features", tables)
            kept = [one for one in sources if isinstance(one, Backbone) and one.backbone == only]
            row["features"] = [one.model_dump() for one in kept]
            if not kept and str(only) not in tables["backbones"]:
                raise UserError(f"{place}.rows.{name}.only: '{only}' is not among the features.")
            lacks_tower = row["unpaired"] not in (None, "null") and all(
                one.family != TOWER_FAMILY for one in kept
            )
            if not kept or len(sources) == 1 or lacks_tower:
                continue
        rows[name] = _experiment(row, f"{place}.rows.{name}", tables)
    if not rows:
        raise UserError(
            f"{place}.rows: name at least one row, as in `small: {{model: {{hidden_size: 128}}}}`."
        )
    if (control := plan.control or next(iter(rows))) not in rows:
        raise UserError(f"{place}.control: {unknown('row', control, rows)}")
    return Study(
        rows=rows, control=control, **plan.model_dump(include={"folds", "published", "published_on"})
    )


def _features(items: object, place: str, tables: dict[str, Any]) -> list[Backbone | ImportedFeatures]:
    return [_feature(item, place, tables) for item in (items if isinstance(items, list) else [items])]


def _feature(item: object, place: str, tables: dict[str, Any]) -> Backbone | ImportedFeatures:
    entry: dict[str, Any] = {"backbone": item} if isinstance(item, str) else mapping(item, place)
    if "file" in entry:
        return validate(ImportedFeatures, {}, entry, place)
    if not isinstance(entry.get("backbone"), str):
        raise UserError(f"{place}: each entry is a backbone's name, {{backbone: NAME}} or {{file: PATH}}.")
    listed = mapping(tables["backbones"].get(entry["backbone"]), f"backbones.{entry['backbone']}")
    return validate(Backbone, tables["backbone_defaults"], merge(listed, _own_source(entry)), place)


def _own_source(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry that names a source inherits no part of another, such as its pinned commit."""
    return {"hub": None, "revision": None, "url": None, **entry} if entry.keys() & {"hub", "url"} else entry


def _named(raw: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    entries = mapping(raw[key], key)
    for name in entries:
        if not re.fullmatch(NAME, name):
            raise UserError(f"{key}: the name '{name}' may hold only A-Z, a-z, 0-9, '_', '-' and '.'.")
    return {name: mapping(entry, f"{key}.{name}") for name, entry in entries.items()}
