"""From a file's bytes to its text."""

import codecs
import re
from pathlib import Path

from lstm_ls.data.entries import Findings, quoted
from lstm_ls.runtime.errors import UserError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: None,
}
# The detector passes nearly any short text as Windows-1252. These are how other code pages then look.
_NOT_WESTERN = re.compile(
    "\ufffd|[^\x00-\x7f\xa0‘’“”«»…–—•]{4}"  # a word in another script
    "|[a-z][À-ÖØ-ÞŽŠŒŸ]"  # a capital within a word: Mac Roman
    "|[A-Za-zß-ÿ][¹³¼½¾¿¡¤¦¨¯¸ƒ‚„†‡ˆ‰˜›‹][a-z]"  # a sign within a word: Central European, DOS
)
_TWICE_ENCODED = re.compile("Ã[\xa1-\xbf]|â€[™œ“”]")
_REMEDY = "Save the file as UTF-8, or set `encoding` (such as cp1251, shift_jis or gb18030)."


def decode(data: bytes, path: Path, encoding: str | None, findings: Findings) -> str:
    """The text, with `\\n` for every kind of line end. A byte-order mark overrules `encoding`."""
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), encoding)
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        text = data.decode(encoding) if encoding else _detected(data, path, findings)
    except LookupError:
        raise UserError(f"{path}: there is no text encoding {encoding!r}. {_REMEDY}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(f"{path}, line {line}: this is not valid {encoding}. {_REMEDY}") from None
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


def _detected(data: bytes, path: Path, findings: Findings) -> str:
    from charset_normalizer import from_bytes

    # UTF-16 shows in the zero halves of its ASCII characters.
    wide = data.rstrip(b"\0").count(0, 0, 4096) > min(len(data), 4096) / 16
    # Line by line, because a file that was pasted together may hold UTF-8 too.
    lines = [data] if wide else data.splitlines(keepends=True)
    unknown = [at for at, line in enumerate(lines) if wide or line.decode(errors="ignore").encode() != line]
    if not unknown:
        return data.decode()
    sample = b"".join(lines[at] for at in unknown)
    # Given every code page, the detector misreads half of all short Western files. At its own threshold,
    # it refuses some that have long accented words.
    match = from_bytes(
        sample, cp_isolation=["utf_16_le", "utf_16_be"] if wide else ["cp1252"], threshold=1
    ).best()
    odd = [at for at in unknown if not wide and _NOT_WESTERN.search(lines[at].decode("cp1252", "replace"))]
    if match is None or odd:
        raise UserError(
            f"{path}, line {(odd or unknown)[0] + 1}: the text is neither UTF-8 nor Windows-1252, or this is "
            f"not a caption file. {_REMEDY}"
        )
    if wide:
        return str(match)
    for at in unknown:
        lines[at] = lines[at].decode(match.encoding).encode()
        findings.tally(
            "Lines read as Windows-1252 (set `encoding` if that is wrong)", f"{path}, line {at + 1}"
        )
    return b"".join(lines).decode()
