"""The objects that an English caption names, and whether a clip's references support them.

A noun is what TextBlob's `PatternTagger` calls one. That gives each word its usual tag, so `_is_noun`
corrects the words that may also be verbs. `NO_OBJECTS` do not count, and nor do `PARTS` before "of".

A noun is supported if any word of any reference has its singular or its stem, so "dancing" supports "dance".
`ANYONE` is supported by any word for a person. There are no other synonyms.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from textblob import Word
from textblob.taggers import PatternTagger

from lstm_ls.data.tokens import tokenize


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NO_OBJECTS = _words(
    "something anything everything nothing thing things object objects stuff video videos clip clips"
)
PARTS = _words("group couple pair bunch lot piece pieces sort kind type front top side middle")
ANYONE = _words("person people someone somebody everyone individual group couple")
PERSONS = ANYONE | _words(
    "man woman boy girl child kid baby toddler teenager guy lady male female he she "
    "chef player singer dancer soldier reporter student"
)
ARTICLES = _words("a an the another his her its their")
_PARTICIPLE = re.compile(r".*[aeiouy].*ing")  # unlike "ring" and "string"


def nouns_of(caption: str) -> list[str]:
    """Return a caption's nouns in lower case, each once."""
    if not (words := tokenize(caption)):
        return []
    tags = [tag for _, tag in PatternTagger().tag(" ".join(words), tokenize=False)]
    nouns = (
        word.removesuffix("'s")
        for at, word in enumerate(words)
        if _is_noun(words, tags, at) and not (word in PARTS and words[at + 1 : at + 2] == ["of"])
    )
    return [noun for noun in dict.fromkeys(nouns) if noun not in NO_OBJECTS]


def unsupported(nouns: Iterable[str], references: Iterable[str]) -> list[str]:
    """Return those of the nouns that no reference supports."""
    said = _lemmas(word for reference in references for word in tokenize(reference))
    if said & _lemmas(PERSONS):
        said |= _lemmas(ANYONE)
    return [noun for noun in nouns if not said & _lemmas([noun])]


def _is_noun(words: Sequence[str], tags: Sequence[str], at: int) -> bool:
    start = at
    while start and tags[start - 1].startswith(("JJ", "NN")):
        start -= 1
    article = words[start - 1] if start and words[start - 1] in ARTICLES else None
    follows_noun = any(tag.startswith("NN") for tag in tags[start:at])
    next_tag = tags[at + 1] if at + 1 < len(tags) else ""
    if _PARTICIPLE.fullmatch(words[at]):  # "a tall building", but not "a man dancing" or "a cutting board"
        return bool(article) and not follows_noun and not next_tag.startswith("NN")
    if tags[at] == "VB":  # "a polar bear", but not "a man and a woman ride a bike"
        return bool(article) and next_tag != "DT"
    if tags[at] == "NNS" and article in ("a", "an") and tags[at - 1] == "NN":  # "a man talks"
        return False
    return tags[at].startswith("NN")


def _lemmas(words: Iterable[str]) -> set[str]:
    return {lemma for word in words for lemma in _forms(word)}


@cache
def _forms(word: str) -> tuple[str, ...]:
    """Return the stems of a word and of its singular. The first misses "men", and the second "olives"."""
    own = Word(word.removesuffix("'s"))
    return tuple(str(one.stem(Word.SnowballStemmer)) for one in (own, own.singularize()))
