"""From a file's bytes to its text."""

import codecs
import re
from pathlib import Path

from lstm_ls.data.entries import Findings, quoted
from lstm_ls.runtime.errors import UserError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19]")
# Nearly any bytes decode as Windows-1252. These are how other code pages look when they do.
_NOT_WESTERN = re.compile(
    "[^\x00-\x7f\xa0‘’“”«»…–—•]{4}"  # a word in another script
    "|[a-z][À-ÖØ-ÞŽŠŒŸ]"  # a capital within a word: Mac Roman
    "|[A-Za-zß-ÿ][¹³¼½¾¿¡¤¦¨¯¸ƒ‚„†‡ˆ‰˜›‹][a-z]"  # a sign within a word: Central European, DOS
)
_TWICE_ENCODED = re.compile("Ã[\xa1-\xbf]|â€[™œ“”]")
_REMEDY = "Save the file as UTF-8, or set `encoding` (such as cp1251, shift_jis or gb18030)."


def decode(data: bytes, path: Path, encoding: str | None, findings: Findings) -> str:
    """The text, with `\\n` for every kind of line end. A byte-order mark overrules `encoding`."""
    if data.startswith(codecs.BOM_UTF8):
        data, encoding = data.removeprefix(codecs.BOM_UTF8), None
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), encoding or _unmarked(data))
    text = _as(data, path, encoding) if encoding else _utf8_or_western(data, path, findings)
    # DOS tools end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\x1a\x00").replace("\r\n", "\n").replace("\r", "\n")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise UserError(f"{path}, line {line}: this is not text (it holds a NUL byte). {_REMEDY}")
    if not text.isascii() and (damaged := _TWICE_ENCODED.search(text)):
        line = text.count("\n", 0, damaged.start()) + 1
        findings.note(
            f"{path}, line {line}: {quoted(damaged[0])} looks like UTF-8 that was opened as Windows-1252 "
            "and saved again. It is kept as it stands."
        )
    return text


def _unmarked(data: bytes) -> str | None:
    """UTF-16 without a mark shows in the zero halves of its ASCII characters."""
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 16, 4 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _as(data: bytes, path: Path, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise UserError(f"{path}: there is no text encoding {quoted(encoding)}. {_REMEDY}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(f"{path}, line {line}: this is not valid {encoding}. {_REMEDY}") from None


def _utf8_or_western(data: bytes, path: Path, findings: Findings) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        pass
    if _CONTROLS.search(data[:4096].decode("latin-1")):
        raise UserError(f"{path} is not a caption file: it holds neither text nor an xlsx workbook.")
    # Line by line, because a file that was pasted together may hold both.
    lines = []
    for number, raw in enumerate(data.splitlines(), 1):
        try:
            lines.append(raw.decode())
        except UnicodeDecodeError:
            line = raw.decode("cp1252", errors="replace")
            if "\ufffd" in line or _NOT_WESTERN.search(line):
                raise UserError(
                    f"{path}, line {number}: the text is neither UTF-8 nor Windows-1252. {_REMEDY}"
                ) from None
            findings.tally(
                "Lines read as Windows-1252 (set `encoding` if that is wrong)", f"{path}, line {number}"
            )
            lines.append(line)
    return "\n".join(lines)
