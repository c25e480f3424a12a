"""The problems that the preflight finds, and the one message that lists them."""

import os
import re
import shlex
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lstm_ls.workflow.planning.plan import COMMAND

DEMO = "results/demo/metrics.json"


@dataclass(frozen=True)
class Problem:
    text: str  # including the remedy
    part: str = ""  # the name of what is missing, if a run can do without it
    settings: Mapping[str, str] = field(default_factory=dict)  # that make it do without


def message(problems: Sequence[Problem]) -> str:
    """Return a numbered list, followed by a command that avoids the problems which can be avoided."""
    count = "one reason" if len(problems) == 1 else f"{len(problems)} reasons"
    items = (f"{at}. {textwrap.indent(one.text, '   ').lstrip()}" for at, one in enumerate(problems, 1))
    return "\n\n".join([f"The run cannot start, for {count}.", *items, *_workaround(problems)])


def _workaround(problems: Sequence[Problem]) -> list[str]:
    if not (parts := list(dict.fromkeys(one.part for one in problems if one.part))):
        return []
    settings = {key: value for one in problems for key, value in one.settings.items()}
    words = shlex.split(os.environ[COMMAND]) if COMMAND in os.environ else ["snakemake", *sys.argv[1:]]
    if settings.get("experiment") == "demo":
        words = [word for word in words if not word.startswith("results/")]
        words.insert(2 if COMMAND in os.environ else 1, DEMO)
    elif experiment := settings.get("experiment"):
        words = [re.sub(r"^(results/[^/]+/runs/)[^/]+", rf"\g<1>{experiment}", word) for word in words]
    if COMMAND in os.environ:
        for key, value in settings.items():
            words += [] if f"{key}={value}" in words else ["--set", f"{key}={value}"]
    else:
        # Snakemake heeds only the last --config.
        words += [] if "--config" in words else ["--config"]
        at = words.index("--config") + 1
        while at < len(words) and not words[at].startswith("-"):
            at += 1
        words[at:at] = [_nested(key, value) for key, value in settings.items()]
    names = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    other = (
        " The backbone that it uses instead is downloaded once, from the Hugging Face hub."
        if "experiment" in settings
        else ""
    )
    return [f"This command runs without {names}.{other}\n  {shlex.join(words)}"]


def _nested(key: str, value: str) -> str:
    """Return a dotted setting as Snakemake's --config takes it: `a={b: value}`."""
    first, *others = key.split(".")
    for name in reversed(others):
        value = f"{{{name}: {value}}}"
    return f"{first}={value}"
