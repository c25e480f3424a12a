"""A user's own decoders and backbones, named by import path: `my_module:MyDecoder`."""

import importlib
import sys
import traceback
from collections.abc import Collection
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import digest, file_digest


def is_import_path(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), attribute))


def code_key(name: str) -> dict[str, str]:
    """Return what a user's own decoder or backbone adds to a step's key: the digest of its code."""
    return {"code": source_digest(name)} if is_import_path(name) else {}


def source_digest(path: str) -> str:
    """Return the digest of a module's file, or of its whole top-level package, without importing it."""
    top = path.partition(":")[0].partition(".")[0]  # to find a submodule, Python would import its package
    try:
        spec = find_spec(top)
    except ValueError:  # it is loaded, and came from no file
        spec = None
    if spec is None or not spec.has_location:
        spec = PathFinder.find_spec(top, [*sys.path, str(Path.cwd())]) or spec
    if spec and spec.submodule_search_locations:
        roots = map(Path, spec.submodule_search_locations)
        files = {str(file.relative_to(root)): file for root in roots for file in root.rglob("*.py")}
    else:
        files = {top: Path(spec.origin)} if spec and spec.origin else {}
    if not (digests := {name: file_digest(file) for name, file in files.items() if file.is_file()}):
        raise UserError(f"{path}: there is no module '{top}'. Put {top}.py in {Path.cwd()}, or install it.")
    return digest(digests)


def require_allowed(names: Collection[str], allowed: Collection[str], named_by: object) -> None:
    """Refuse import paths that a file names and the user has not allowed, since importing runs code."""
    if paths := sorted(set(filter(is_import_path, names)) - set(allowed)):
        flags = " ".join(f"--allow-import {path}" for path in paths)
        raise UserError(
            f"{named_by} needs code from outside lstm-ls, "
            f"which is imported only if you name it: {', '.join(paths)}.\n"
            f"If you trust this code, add {flags} to `lstm-ls caption`, pass allow_import={paths} to "
            f"`Captioner.load`, or set `allow_import: {paths}` in a project's config."
        )


def import_named(path: str, allowed: Collection[str]) -> Any:
    """Import and return an allowed `module:name`. No other function imports outside code."""
    require_allowed([path], allowed, "The model")
    source_digest(path)  # for its message, where there is no such module
    module, attribute = path.split(":")
    try:
        # The project's folder never joins sys.path, where a library's optional imports would find its files.
        top = module.partition(".")[0]
        if (
            top not in sys.modules
            and not find_spec(top)
            and (spec := PathFinder.find_spec(top, [str(Path.cwd())]))
        ):
            sys.modules[top] = module_from_spec(spec)
            try:
                if spec.loader:
                    spec.loader.exec_module(sys.modules[top])
            except BaseException:
                del sys.modules[top]
                raise
        return getattr(importlib.import_module(module), attribute)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [f" ({one.filename}, line {one.lineno})" for one in frames if one.name == "<module>"]
        raise UserError(
            f"{path} cannot be imported{''.join(places[:1])}: {type(error).__name__}: {error}"
        ) from error
