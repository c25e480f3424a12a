"""Captions as the metrics compare them: lower-case tokens between single spaces."""

from collections.abc import Sequence
from pathlib import Path

import regex
from pycocoevalcap.tokenizer import ptbtokenizer

from lstm_ls.data.tokens import normalize, tokenize
from lstm_ls.scoring.jars import running

_PTB_JAR = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
_PUNCTUATION = frozenset(ptbtokenizer.PUNCTUATIONS)

# Letters and digits past Latin Extended-A. Fractions are left to the PTB tokenizer, which knows them.
_FOREIGN = regex.compile(r"(?V1)[[\p{L}\p{M}\p{N}]--[\x00-\u017F\u2153-\u215E]]")
_FOREIGN_PUNCTUATION = regex.compile(r"(?V1)[\p{P}--\p{ASCII}]")
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}]")
# The PTB tokenizer follows an unfinished markup tag into the next caption.
_OPEN_TAG = regex.compile(r"""<(?![^<>"']*>)""")
_CLITIC = regex.compile(r"(?<=\w)(?=(?:n't|'(?:s|m|d|re|ve|ll))$)|(?<=^can)(?=not$)|(?<=^(?:gon|wan))(?=na$)")
# Vowel marks and tatweel, which writers may leave out; then letters that they spell in several ways.
_ARABIC_MARKS = [*range(0x0610, 0x061B), 0x0640, *range(0x064B, 0x0660), 0x0670, *range(0x06D6, 0x06EE)]
_ARABIC = dict.fromkeys(_ARABIC_MARKS, "") | dict(zip(map(ord, "أإآٱىة"), "اااايه", strict=True))


def plain_arabic(caption: str) -> str:
    """Return a caption with its Arabic normalised, as is usual for scoring. Other text stays as it is."""
    plain = (text := normalize(caption)).translate(_ARABIC)
    return caption if plain == text else plain


def ptb_tokens(captions: Sequence[str], java: Path) -> list[str]:
    """Tokenize as pycocoevalcap does, except that words of other scripts come back as placeholders.

    The PTB tokenizer keeps a Chinese sentence whole and drops letters that it does not know, and METEOR
    cuts Greek or Hindi words into letters. The metrics only ask which words are equal, so each such word
    passes through both as a made-up ASCII one. Compare only the results of one call.
    """
    placeholders: dict[str, str] = {}
    lines = [_plain_line(caption, placeholders) for caption in captions]
    arguments = [
        "-cp",
        str(_PTB_JAR),
        "edu.stanford.nlp.process.PTBTokenizer",
        "-preserveLines",
        "-lowerCase",
    ]
    with running("The PTB tokenizer", java, arguments) as jar:
        return [
            " ".join(token for token in line.rstrip().split(" ") if token not in _PUNCTUATION)
            for line in jar.convert(lines)
        ]


def python_tokens(captions: Sequence[str]) -> list[str]:
    """Tokenize without Java: into the model's own words, with English contractions split as PTB does."""
    return [" ".join(_CLITIC.sub(" ", word) for word in tokenize(caption)) for caption in captions]


def _plain_line(caption: str, placeholders: dict[str, str]) -> str:
    pieces = []
    for piece in _CONTROL.sub(" ", normalize(caption)).split():
        if piece.isascii():
            pieces.append(piece)
        elif _FOREIGN.search(piece):
            pieces += [
                placeholders.setdefault(word, f"zqx{len(placeholders)}") if _FOREIGN.search(word) else word
                for word in tokenize(piece)
            ]
        else:
            # Java would lower the Turkish İ to an i with a second dot.
            pieces += _FOREIGN_PUNCTUATION.sub(" ", piece.replace("İ", "I")).split()
    return _OPEN_TAG.sub("< ", " ".join(pieces))
