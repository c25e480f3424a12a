"""Tell whether two sets of captions are in one language, by the scripts and words that they share."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from lstm_ls.data.tokens import tokenize

LEAST_SCRIPT_OVERLAP = 0.2
LEAST_WORD_OVERLAP = 0.1
ENOUGH_WORDS = 8  # fewer often have none in common by chance


@dataclass(frozen=True)
class WordCounts:
    """How often a set of captions uses each word, and how many of its words are in each script."""

    words: Counter[str]
    scripts: Counter[str]

    @classmethod
    def of(cls, captions: Iterable[str]) -> Self:
        words = Counter(word for caption in captions for word in tokenize(caption) if word[0].isalpha())
        scripts: Counter[str] = Counter()
        for word, count in words.items():
            # A letter's name starts with its script: LATIN SMALL LETTER A.
            scripts[unicodedata.name(word[0], "").partition(" ")[0]] += count
        return cls(words, scripts)

    def overlap(self, other: Self) -> float:
        """Return the overlap of two word distributions: 0 if no word is shared, 1 if they are equal."""
        return _overlap(self.words, other.words)

    def is_foreign_to(self, other: Self, enough_words: int = ENOUGH_WORDS) -> bool:
        """Whether the two share almost no script or, if both have enough words to tell, almost no words."""
        fewest = min(self.words.total(), other.words.total())
        if not fewest:
            return False
        if _overlap(self.scripts, other.scripts) < LEAST_SCRIPT_OVERLAP:
            return True
        # Related languages share their commonest words, but little of their vocabularies.
        vocabulary = len(self.words.keys() & other.words.keys()) / min(len(self.words), len(other.words))
        return fewest >= enough_words and min(self.overlap(other), vocabulary) < LEAST_WORD_OVERLAP


def _overlap(first: Counter[str], second: Counter[str]) -> float:
    first_total, second_total = first.total(), second.total()
    return sum(min(first[one] / first_total, second[one] / second_total) for one in first.keys() & second)
