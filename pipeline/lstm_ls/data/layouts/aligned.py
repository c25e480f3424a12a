"""Read a list of clips and a file of captions that match line for line."""

from pathlib import Path

from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats.document import Options, open_document
from lstm_ls.runtime.errors import UserError


def read_aligned(path: Path, corpus: Path | None, options: Options, findings: Findings) -> list[CaptionEntry]:
    document = open_document(path, options, findings)
    findings.formats[path] = "list of clips"
    names = [line.strip() for line in document.text.rstrip().split("\n")]
    if corpus is None:
        return [CaptionEntry(document.line(at), name, None) for at, name in enumerate(names, 1) if name]
    captions = open_document(corpus, options, findings).lines
    findings.formats[corpus] = "a caption for each line of the list"
    while len(captions) > len(names) and not captions[-1].strip():
        captions.pop()
    if len(captions) != len(names):
        raise UserError(
            f"{path} has {len(names):,} lines and {corpus} has {len(captions):,}. They must be aligned."
        )
    pairs = enumerate(zip(names, captions, strict=True), 1)
    return [CaptionEntry(document.line(at), name, text) for at, (name, text) in pairs if name or text.strip()]
