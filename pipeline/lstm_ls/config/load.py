"""Merge a user's settings over config.yaml, and follow the names in them."""

import re
from collections.abc import Mapping
from functools import reduce
from typing import Any

from lstm_ls.config.applicable import is_saved, require_applicable
from lstm_ls.config.datasets import Dataset
from lstm_ls.config.experiment import Experiment
from lstm_ls.config.files import read_yaml, workflow_folder
from lstm_ls.config.outside import is_import_path
from lstm_ls.config.project import Config, Study, StudyPlan
from lstm_ls.config.sections import mapping, merge, unknown, validate
from lstm_ls.config.settings import TEXT_ENCODER_FAMILY, Backbone, ImportedFeatures, Precision
from lstm_ls.runtime.errors import UserError

# Names of data sets and experiments become folders and Snakemake wildcards.
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"


def load_config(user: Mapping[str, Any]) -> Config:
    """Return the validated settings, from a user's settings merged over config.yaml."""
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
    listed = [_feature(name, f"backbones.{name}", tables) for name in tables["backbones"]]
    raw["datasets"] = {
        name: validate(Dataset, tables["dataset_defaults"], entry, f"datasets.{name}")
        for name, entry in _named(raw, "datasets").items()
    }
    written = _named(raw, "experiments")
    # A run's saved settings replace ours, or they would gain what a later release has added to these.
    written |= {name: own for name in written if is_saved(own := _at(user, "experiments", name))}
    entries = {
        name: _extended(tables["experiment_defaults"], _ancestry(name, written), written) for name in written
    }
    raw["experiments"] = {
        name: _experiment(entry, f"experiments.{name}", tables, entries) for name, entry in entries.items()
    }
    for name, experiment in raw["experiments"].items():
        place = f"experiments.{name}"
        require_applicable(
            experiment, _at(user, "experiments", name), _at(defaults, "experiments", name), place
        )
    if (selected := str(raw["experiment"])) not in entries:
        raise UserError(unknown("experiment", selected, entries))
    # The paper's studies vary the listwise term, which `best` does without. So they make the selected
    # experiment's own changes to siglip2, and take that one's term.
    start, ancestry = entries[selected], _ancestry(selected, written)
    if selected == "best" or ("best" in ancestry and not raw["experiments"][selected].train.listwise_weight):
        start = _extended(entries["siglip2"], ancestry[ancestry.index("best") + 1 :], written)
        start = merge(start, {"train": {"listwise_weight": entries["siglip2"]["train"]["listwise_weight"]}})
    if not raw["experiments"][selected].model.is_lstm:
        start = entries["siglip2"]
    raw["studies"] = {
        name: _study(
            entry,
            f"studies.{name}",
            start if name in defaults["studies"] else entries[selected],
            entries,
            tables,
        )
        for name, entry in _named(raw, "studies").items()
    }
    for name, study in raw["studies"].items():
        _require_applicable_rows(study, _at(user, "studies", name), _at(defaults, "studies", name), name)
    raw["search"] = mapping(raw["search"], "search")
    raw["search"]["features"] = _feature(raw["search"]["features"], "search.features", tables)
    raw["review"] = merge({"train": tables["experiment_defaults"]["train"]}, mapping(raw["review"], "review"))
    if isinstance(raw["allow_import"], str):
        raw["allow_import"] = [raw["allow_import"]]
    return _allowing_what_it_names(validate(Config, {}, raw, "", known=defaults), listed)


def dataset_settings(**changes: Any) -> Dataset:
    """Return one data set's settings, for the commands that read captions outside a workflow."""
    return load_config({"datasets": {"custom": changes}}).datasets["custom"]


def _allowing_what_it_names(config: Config, listed: list[Backbone | ImportedFeatures]) -> Config:
    """Return the config with every import path that it names added to `allow_import`."""
    rows = [row for study in config.studies.values() for row in study.rows.values()]
    experiments = [*config.experiments.values(), *rows]
    sources = [*listed, *(source for one in experiments for source in one.sources)]
    names = {*config.allow_import, *(one.model.decoder for one in experiments)}
    names |= {source.family for source in sources if isinstance(source, Backbone)}
    return config.model_copy(update={"allow_import": tuple(sorted(filter(is_import_path, names)))})


def _ancestry(name: str, entries: dict[str, dict[str, Any]]) -> list[str]:
    """Return the experiments that this one extends, from the root down, and lastly itself."""
    chain = [name]
    while (parent := entries[chain[-1]].get("extends")) is not None:
        place = f"experiments.{chain[-1]}.extends"
        if str(parent) not in entries:
            raise UserError(f"{place}: {unknown('experiment', parent, entries)}")
        if str(parent) in chain:
            raise UserError(
                f"{place}: the experiments extend each other in a circle: "
                f"{' -> '.join([*chain, str(parent)])}."
            )
        chain.append(str(parent))
    return chain[::-1]


def _extended(base: dict[str, Any], names: list[str], entries: dict[str, dict[str, Any]]) -> dict[str, Any]:
    entry = reduce(merge, (entries[name] for name in names), base)
    return {key: value for key, value in entry.items() if key != "extends"}


def _experiment(
    entry: dict[str, Any], place: str, tables: dict[str, Any], entries: dict[str, dict[str, Any]]
) -> Experiment:
    named = [] if entry["partners"] in (None, "null") else entry["partners"]
    partners = list(map(str, named if isinstance(named, list) else [named]))
    for name in set(partners) - entries.keys():
        raise UserError(f"{place}.partners: {unknown('experiment', name, entries)}")
    found: dict[str, Any] = {
        "partners": [
            _experiment(entries[name] | {"partners": []}, f"experiments.{name}", tables, entries)
            for name in partners
        ],
        "features": _features(entry["features"], f"{place}.features", tables),
    }
    for name in ("flow", "judge"):
        precision: Precision = "int8" if name == "judge" else "mixed"
        is_set = entry[name] not in (None, "null")
        found[name] = _feature(entry[name], f"{place}.{name}", tables, precision) if is_set else None
    return validate(Experiment, tables["experiment_defaults"], entry | found, place)


def _study(
    entry: dict[str, Any],
    place: str,
    start: dict[str, Any],
    bases: dict[str, dict[str, Any]],
    tables: dict[str, Any],
) -> Study:
    plan = validate(StudyPlan, tables["study_defaults"], entry, place)
    # What study_defaults skips need not be in every study.
    for name in set(plan.skip if "skip" in entry else ()) - plan.rows.keys():
        raise UserError(f"{place}.skip: {unknown('row', name, plan.rows)}")
    rows = {}
    for name in (name for name in plan.rows if name not in plan.skip):
        changes = dict(plan.rows[name] or {})
        base, only = changes.pop("extends", None) or plan.base, changes.pop("only", None)
        if base and str(base) not in bases:
            raise UserError(f"{place}: {unknown('experiment', base, bases)}")
        shared = plan.model_dump(include={"features", "seeds"}, exclude_none=True)
        row = merge((bases[str(base)] if base else start) | shared, changes)
        if only is not None:
            sources = _features(row["features"], f"{place}.features", tables)
            kept = [one for one in sources if isinstance(one, Backbone) and one.backbone == only]
            row["features"] = [one.model_dump() for one in kept]
            if not kept and str(only) not in tables["backbones"]:
                raise UserError(f"{place}.rows.{name}.only: '{only}' is not among the features.")
            lacks_text_encoder = row["unpaired"] not in (None, "null") and all(
                one.family != TEXT_ENCODER_FAMILY for one in kept
            )
            if not kept or len(sources) == 1 or lacks_text_encoder:
                continue
        rows[name] = _experiment(row, f"{place}.rows.{name}", tables, bases)
    if not rows:
        raise UserError(
            f"{place}.rows: name at least one row, as in `small: {{model: {{hidden_size: 128}}}}`."
        )
    if (control := plan.control or next(iter(rows))) not in rows:
        raise UserError(f"{place}.control: {unknown('row', control, rows)}")
    return Study(
        rows=rows, control=control, **plan.model_dump(include={"folds", "published", "published_on"})
    )


def _require_applicable_rows(study: Study, own: dict[str, Any], ours: dict[str, Any], name: str) -> None:
    if own.get("base") not in (None, "null", ours.get("base")):
        # The built-in rows may have no effect on another base, so they are checked as the user's.
        own, ours = merge(ours, own), {}
    for row, experiment in study.rows.items():
        place = f"studies.{name}.rows.{row}"
        require_applicable(experiment, _at(own, "rows", row), _at(ours, "rows", row), place, is_row=True)


def _at(settings: Mapping[str, Any], table: str, name: str) -> dict[str, Any]:
    """Return the named entry of a table, such as `experiments`, or an empty one."""
    return mapping(mapping(settings.get(table), table).get(name), f"{table}.{name}")


def _features(items: object, place: str, tables: dict[str, Any]) -> list[Backbone | ImportedFeatures]:
    return [_feature(item, place, tables) for item in (items if isinstance(items, list) else [items])]


def _feature(
    item: object, place: str, tables: dict[str, Any], precision: Precision = "mixed"
) -> Backbone | ImportedFeatures:
    """Return a source of features. `precision` is a backbone's if no setting gives it one."""
    entry: dict[str, Any] = {"backbone": item} if isinstance(item, str) else mapping(item, place)
    if "file" in entry:
        return validate(ImportedFeatures, {}, entry, place)
    if not isinstance(entry.get("backbone"), str):
        raise UserError(f"{place}: each entry is a backbone's name, {{backbone: NAME}} or {{file: PATH}}.")
    listed = mapping(tables["backbones"].get(entry["backbone"]), f"backbones.{entry['backbone']}")
    defaults, own = tables["backbone_defaults"], merge(listed, _own_source(entry))
    if (defaults | own)["precision"] in (None, "null"):
        own |= {"precision": precision}
    return validate(Backbone, defaults, own, place)


def _own_source(entry: dict[str, Any]) -> dict[str, Any]:
    """Keep a backbone that names a `hub` or `url` from inheriting another's, or its pinned commit."""
    return {"hub": None, "revision": None, "url": None, **entry} if entry.keys() & {"hub", "url"} else entry


def _named(raw: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    entries = mapping(raw[key], key)
    for name in entries:
        if not re.fullmatch(NAME, name):
            raise UserError(f"{key}: the name '{name}' may hold only A-Z, a-z, 0-9, '_', '-' and '.'.")
    return {name: mapping(entry, f"{key}.{name}") for name, entry in entries.items()}
