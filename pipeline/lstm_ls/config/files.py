"""Finding and reading files of settings."""

from pathlib import Path
from typing import Any

import yaml

from lstm_ls.runtime.errors import UserError

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def workflow_folder() -> Path:
    """Return the folder of the Snakefile and config.yaml: in an installed wheel, or a checkout's root."""
    package = Path(__file__).resolve().parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
        _refuse_repeats(yaml.compose(data, LOADER), path, set())
        settings = yaml.load(data, LOADER)
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = (
            " Write Windows paths with / in place of backslashes, or put them in single quotes."
            if "quoted scalar" in str(error)
            else ""
        )
        raise UserError(f"{path}{line} is not valid YAML: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if not isinstance(settings, dict | None):
        raise UserError(f"{path} must hold `key: value` settings.")
    return {str(key): value for key, value in (settings or {}).items()}


def _refuse_repeats(node: yaml.Node | None, path: Path, visited: set[int]) -> None:
    """Refuse a repeated key, since YAML would silently keep only the last of two `datasets:` blocks."""
    if not isinstance(node, yaml.MappingNode) or id(node) in visited:
        return
    visited.add(id(node))
    lines: dict[str, int] = {}
    for key, value in node.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines:
            raise UserError(
                f"{path}: `{name}` is set at line {lines[name]} and at line {line}. Merge the two entries."
            )
        lines[name] = line
        _refuse_repeats(value, path, visited)
