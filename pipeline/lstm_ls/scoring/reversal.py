"""How many captions change when their clips are played backwards."""

from collections.abc import Mapping
from typing import Any

from lstm_ls.data.tokens import tokenize


def reversal_record(forwards: Mapping[str, str], backwards: Mapping[str, str]) -> dict[str, Any]:
    """Return the number of clips, how many of their captions change, and what those become."""
    changed = {clip: text for clip, text in backwards.items() if tokenize(text) != tokenize(forwards[clip])}
    return {"clips": len(backwards), "changed": len(changed), "captions": changed}


def reversal_note(record: Mapping[str, Any]) -> str:
    return f"Played backwards, {record['changed']:,} of {record['clips']:,} clips get another caption."
