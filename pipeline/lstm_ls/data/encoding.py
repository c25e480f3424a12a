"""Decode a caption file's bytes into text. Unicode is recognised, and any other encoding must be named."""

import codecs
import math
from pathlib import Path

from lstm_ls.data.entries import Findings
from lstm_ls.runtime.errors import UserError

# The encodings that a file's bytes prove; the last two are tried only after a byte-order mark. Allowed any
# other, even cp1252 or UTF-16 without a mark, the detector gives wrong letters for some short files.
_RECOGNISED = ["utf_8", "utf_16", "utf_32"]
_REMEDY = (
    'Save the file as UTF-8 (in Excel, as "CSV UTF-8"), or name its encoding with the setting `encoding` '
    "or the option --encoding. Windows uses cp1252 in Western Europe and the Americas; others are cp1250, "
    "cp1251, mac_roman, shift_jis, gb18030 and utf-16-le."
)


def decode(data: bytes, path: Path, encoding: str | None, findings: Findings) -> str:
    """Return a file's text, with `\\n` for every kind of line end.

    The user's `encoding` is for the files that are not recognised, so UTF-8 files may lie among those.
    """
    from charset_normalizer import from_bytes

    # With no threshold, valid text is never rejected for looking odd.
    match = from_bytes(data, cp_isolation=_RECOGNISED, threshold=math.inf).best()
    try:
        # ASCII bytes prove nothing against the user's word: UTF-16 and ISO-2022 can consist of them.
        if match is not None and not (encoding and data.isascii()):
            if encoding and not match.bom and not codecs.lookup(encoding).name.startswith("utf-8"):
                findings.tally(f"Files that are valid UTF-8, and so are not read as {encoding}", path)
            encoding = match.encoding
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise UserError(f"{path}: there is no text encoding {encoding!r}. {_REMEDY}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(f"{path}, line {line}: this is not {encoding or 'UTF-8'} text. {_REMEDY}") from None
    # DOS tools end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\x1a\x00").replace("\r\n", "\n").replace("\r", "\n")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise UserError(
            f"{path}, line {line}: this is not text (it holds a NUL byte), or it is UTF-16 without a "
            f"byte-order mark. {_REMEDY}"
        )
    return text
