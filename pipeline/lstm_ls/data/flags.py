"""Add a command's options to the readers' messages, which name only the settings."""

import re

_SETTING = re.compile(
    r"`(?:columns\.(?P<role>\w+)|(?P<name>times|text_files|missing_clips|source_pattern)"
    r"(?:: (?P<value>[^`]+))?)`"
)


def with_flags(message: str, prefix: str = "") -> str:
    """Return the message with the matching option after each setting that it names.

    `prefix` begins the options that apply to only one of a command's two files, as in `--reference-times`.
    """

    def flagged(setting: re.Match[str]) -> str:
        if setting["role"]:
            return f"{setting[0]} (--{prefix}column {setting['role']}=HEADER)"
        flag = f"--{prefix * (setting['name'] == 'times')}{setting['name'].replace('_', '-')}"
        value = setting["value"] or "..."
        return f"{setting[0]} ({flag} {repr(value) if '(' in value else value})"

    return _SETTING.sub(flagged, message)
