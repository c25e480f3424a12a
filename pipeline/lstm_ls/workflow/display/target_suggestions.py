"""Suggestions for a target that no rule makes: the existing targets with the most similar names."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from snakemake.io import apply_wildcards

from lstm_ls.runtime.errors import listing, visible
from lstm_ls.workflow.snakefile.launch import Launch

SUGGESTIONS = 3


def no_such_targets(launch: Launch, rules: list[Any], targets: list[str]) -> str:
    """Return a message on each of `targets` that is neither a rule's name nor its output."""
    messages = []
    for target in targets:
        path = os.path.relpath(target or ".")
        if not any(rule.name == target or rule.is_producer(path) for rule in rules):
            nearest = get_close_matches(path, set(_known(launch, rules, Path(path))), SUGGESTIONS, cutoff=0)
            messages.append(f"Error: There is no target {visible(target)}. The nearest are:")
            messages.append(listing(nearest))
    return "\n".join(messages)


def _known(launch: Launch, rules: list[Any], near: Path) -> Iterator[str]:
    """Yield the targets. A built-in data set's may start a download, so they count only if it is in use."""
    config = launch.plan.config
    own = {*map(str, launch.user_config.get("datasets") or config.datasets), *near.parts}
    values = {
        "dataset": own & set(config.datasets),
        "experiment": config.experiments,
        "study": config.studies,
    }
    for rule in rules:
        if not rule.output:
            yield rule.name
        for pattern in (str(one) for one in rule.output if str(one).startswith("results/")):
            names = list(rule.wildcard_names)
            for chosen in product(*(values.get(name, [f"<{name}>"]) for name in names)):
                yield apply_wildcards(pattern, dict(zip(names, chosen, strict=True)))
