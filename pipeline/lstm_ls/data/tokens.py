"""Split captions into the words that a model reads and writes, and join words into captions."""

import unicodedata
from collections.abc import Iterator, Sequence

import regex

# Only the compatibility forms that are mere typography: full and half width, ligatures, styled letters.
# Applied to everything, NFKC would also turn "Nike™" into "NikeTM" and take Thai vowels apart.
_TYPOGRAPHIC = regex.compile(r"[\uFB00-\uFDFF\uFE70-\uFEFC\uFF00-\uFFEF\U0001D400-\U0001D7FF]+")
# Soft hyphens, direction marks and the like. The two joiners are part of Persian and Indic spelling,
# and the zero-width space separates words.
_INVISIBLE = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}--[\u200B-\u200D]]")
_PLAIN = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'") | dict.fromkeys("\u2010\u2011", "-"))

# U+30FC, which lengthens a Japanese vowel, belongs to no one script.
_EAST_ASIAN = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\u30FC\u3006]&&[\p{L}\p{N}]]"
_SOUTHEAST_ASIAN = r"[\p{Line_Break=Complex_Context}&&\p{L}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_EAST_ASIAN}--{_SOUTHEAST_ASIAN}]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"

_WORD = regex.compile(
    rf"""(?V1x)
      {_EAST_ASIAN} \p{{M}}*
    # Finding words here would take a dictionary, so the unit is a consonant and all that is written
    # around it: a leading vowel, stacked consonants, marks and trailing vowels.
    | \p{{Logical_Order_Exception}}? {_SOUTHEAST_ASIAN}
      (?: [\u1039\u17D2] {_SOUTHEAST_ASIAN} | [\p{{M}}\u0E30\u0E32\u0E33\u0EB0\u0EB2\u0EB3] )*
    # u.s.a
    | (?: [\p{{Ll}}\p{{Lu}}] \. )+ [\p{{Ll}}\p{{Lu}}] (?! [{_LETTER}\p{{M}}'&\-] )
    # don't, t-shirt, at&t, 3.5, 1,000, 10:30, $5, 50%
    | (?: \p{{Sc}} (?=\d) )? {_RUN}
      (?: (?: ['&\-\u00B7\u05F3\u05F4\u200C\u200D] | (?<=\d) [.,:/] (?=\d) ) {_RUN} )*
      (?: (?<=\d) % )?
    """
)
_IS_EAST_ASIAN = regex.compile(rf"(?V1){_EAST_ASIAN}")
_IS_SOUTHEAST_ASIAN = regex.compile(rf"(?V1){_SOUTHEAST_ASIAN}")
_IS_TIBETAN = regex.compile(r"\p{Tibetan}")


def tokenize(caption: str) -> list[str]:
    """Return a caption's words, in lower case and without punctuation.

    In scripts without spaces, each character or cluster is a word.
    """
    return [lower(word) for _, word in written_words(caption)]


def join(words: Sequence[str]) -> str:
    """Join words into a readable caption, from which `tokenize` gives them back."""
    return "".join(
        (_separator(words[index - 1], word) if index else "") + word for index, word in enumerate(words)
    )


def written_words(caption: str) -> Iterator[tuple[str, str]]:
    """Yield the spaces and punctuation before each word, and the word in its written case."""
    text = normalize(caption)
    end = 0
    for match in _WORD.finditer(text):
        yield text[end : match.start()], match[0]
        end = match.end()


def normalize(text: str) -> str:
    """Return one spelling for text that looks the same but is encoded differently."""
    if not text.isascii():
        text = _TYPOGRAPHIC.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return text.translate(_PLAIN)


def lower(word: str) -> str:
    if word.isascii():
        return word.lower()
    # Python lowers the Turkish İ to an i with a second dot, which would match no other spelling.
    return unicodedata.normalize("NFC", word.replace("İ", "i").lower())


def has_words(caption: str) -> bool:
    return _WORD.search(normalize(caption)) is not None


def has_unspaced(caption: str) -> bool:
    """Whether any of a caption is in a script that is written without spaces."""
    return bool(_IS_EAST_ASIAN.search(caption) or _IS_SOUTHEAST_ASIAN.search(caption))


def _separator(left: str, right: str) -> str:
    # Chinese and Japanese set numbers and Latin words without spaces too; Thai and its neighbours do not.
    if _IS_EAST_ASIAN.match(left) or _IS_EAST_ASIAN.match(right):
        return ""
    if _IS_SOUTHEAST_ASIAN.match(left) and _IS_SOUTHEAST_ASIAN.match(right):
        return ""
    if _IS_TIBETAN.match(left) and _IS_TIBETAN.match(right):
        return "\N{TIBETAN MARK INTERSYLLABIC TSHEG}"
    return " "
