"""A text encoder's tokenizer."""

import json
from pathlib import Path
from typing import Any

from lstm_ls.runtime.errors import UserError

TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")


def read_tokenizer(folder: Path, length: int) -> Any:
    """Return a tokenizer that pads to `length`, since the encoder was trained on unmasked padding."""
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILES[0]))
        pad = json.loads((folder / TOKENIZER_FILES[1]).read_bytes())["pad_token"]
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(pad), pad_token=pad)
        tokenizer.enable_truncation(length)
    except Exception as error:  # tokenizers raises no narrower class
        raise UserError(
            f"The tokenizer in {folder} cannot be read ({error}). "
            f"Fetch {' and '.join(TOKENIZER_FILES)} again."
        ) from error
    return tokenizer
