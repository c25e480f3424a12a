"""Write settings back as a config file, and list how two sets of them differ."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic_core import to_jsonable_python

from lstm_ls.config.experiment import Experiment
from lstm_ls.config.project import Config
from lstm_ls.config.settings import Evidence, Section

# A data set's settings that change no score.
UNSCORED = {"shards", "sources", "model", "effort", "self_taught", "speech", "search"}


def in_full(value: object) -> Any:
    """Return settings as JSON, including the `added` ones that a dump leaves out."""
    if isinstance(value, Section):
        return {name: in_full(item) for name, item in value}
    return list(map(in_full, value)) if isinstance(value, tuple) else to_jsonable_python(value)


def settings_to_repeat(config: Config, dataset: str, experiment: str) -> dict[str, Any]:
    """Return a config that repeats an experiment.

    It names every setting, so that neither other defaults nor an edited project can change the result.
    """

    def entry(one: Experiment, partners: list[str]) -> dict[str, Any]:
        settings: dict[str, Any] = {"extends": None, **in_full(one), "partners": partners}
        if one.rank.weights:  # mappings are merged, so the features that this one leaves out are named too
            settings["rank"]["weights"] = dict.fromkeys(get_args(Evidence), 0.0) | one.rank.weights
        return settings

    own = config.experiments[experiment]
    partners = {f"{experiment}-partner-{at}": entry(one, []) for at, one in enumerate(own.partners, 1)}
    data = {name: value for name, value in in_full(config.datasets[dataset]).items() if name not in UNSCORED}
    return {
        "experiment": experiment,
        **({"allow_import": list(config.allow_import)} if config.allow_import else {}),
        "score": in_full(config.score),
        "datasets": {dataset: data},
        "experiments": {experiment: entry(own, list(partners)), **partners},
    }


def changes(before: Any, after: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted name and the new value of each setting that differs in `after`."""
    if isinstance(before, Mapping) and isinstance(after, Mapping) and _label(before) == _label(after):
        for name in {**after, **before}:
            yield from changes(before.get(name), after.get(name), f"{place}.{name}".lstrip("."))
    elif before == after:
        return
    elif _are_sections(before) and _are_sections(after) and _label(before) == _label(after):
        for number, pair in enumerate(zip(before, after, strict=True)):
            yield from changes(*pair, f"{place}.{number}")
    else:
        yield place, _label(after) or after


def _are_sections(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, Mapping) for item in value)


def _label(value: Any) -> Any:
    """Return a short name for backbones or ensemble members, so that a swap counts as one change."""
    if _are_sections(value):
        return [_label(item) or f"{item['model']['decoder']} model" for item in value]
    return value.get("backbone") or value.get("file") if isinstance(value, Mapping) else None
