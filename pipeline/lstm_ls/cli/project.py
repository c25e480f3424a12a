"""A project's folder and settings, as `run`, `clean` and `doctor` take them."""

import argparse
import os
from pathlib import Path
from typing import Any

from lstm_ls.api.collection import PROJECT_CONFIG
from lstm_ls.runtime.errors import UserError


def add_project_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override one setting for this command, as in experiment=paper; may be repeated",
    )
    parser.add_argument(
        "--configfile", "--configfiles", action="extend", nargs="+", type=Path, default=[], metavar="FILE",
        help=f"YAML files with settings that override those in the project's {PROJECT_CONFIG}",
    )  # fmt: skip
    parser.add_argument(
        "-d", "--directory", type=Path, metavar="DIR", help="the project folder (default: the current folder)"
    )


def enter_project(arguments: argparse.Namespace) -> dict[str, Any]:
    """Change to the project's folder, and return the user's settings."""
    from lstm_ls.config.files import read_yaml
    from lstm_ls.config.sections import merge

    files = [file.absolute() for file in arguments.configfile]
    os.chdir(arguments.directory or ".")
    if Path(PROJECT_CONFIG).exists():
        files.insert(0, Path(PROJECT_CONFIG))
    settings: dict[str, Any] = {}
    for changes in [*map(read_yaml, files), *map(_setting, arguments.set)]:
        settings = merge(settings, changes)
    return settings


def _setting(assignment: str) -> dict[str, Any]:
    import yaml

    key, equals, text = assignment.partition("=")
    if not equals or not all(key.split(".")):
        raise UserError(f"--set {assignment}: write KEY=VALUE, as in experiments.siglip2.train.epochs=5.")
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise UserError(
            f"--set {assignment}: the value is not valid YAML. Put quotation marks around text."
        ) from error
    for name in reversed(key.split(".")):
        value = {name: value}
    return dict(value)
