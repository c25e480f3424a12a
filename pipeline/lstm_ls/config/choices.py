"""The check of a setting that names one of several things, or a user's own code."""

from collections.abc import Collection

from pydantic import (
    AfterValidator,
)

from lstm_ls.config.outside import is_import_path


def one_of(names: Collection[str] = (), *, or_import_path: bool = False) -> AfterValidator:
    """Return a validator of names. It keeps `names` itself, so later additions to a table count."""

    def check(name: str) -> str:
        if name in names or (or_import_path and is_import_path(name)):
            return name
        choices = [f"one of {', '.join(names)}"] if names else []
        choices += ["an import path such as my_module:Mine"] if or_import_path else []
        raise ValueError(f"should be {', or '.join(choices)}, not {name!r}")

    return AfterValidator(check)
