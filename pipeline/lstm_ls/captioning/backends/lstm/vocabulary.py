"""The LSTM's vocabulary: its words and their indices."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lstm_ls.captioning.backends.lstm.casing import opens_with_capital, usual_casing

# The special tokens. No caption can hold these, because tokenising drops angle brackets.
SIGNS = ("<start>", "<end>", "<unknown>")
START, END, UNKNOWN = range(len(SIGNS))


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]  # SIGNS come first

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def encode(self, sentence: Sequence[str]) -> list[int]:
        return [self.numbers.get(word, UNKNOWN) for word in sentence]

    def decode(self, numbers: Iterable[int]) -> list[str]:
        return [self.words[number] for number in numbers]

    def grown(self, other: "Vocabulary") -> "Vocabulary":
        """Return this vocabulary with the other's new words at the end, so that no index changes."""
        return Vocabulary(tuple(dict.fromkeys(self.words + other.words)))


def build_vocabulary(sentences: Iterable[Sequence[str]], min_count: int) -> Vocabulary:
    counts = Counter(word for sentence in sentences for word in sentence)
    kept = sorted(
        (word for word in counts if counts[word] >= min_count), key=lambda word: (-counts[word], word)
    )
    return Vocabulary((*SIGNS, *kept))


def vocabulary_record(
    captions: Collection[str], sentences: Iterable[Sequence[str]], min_count: int
) -> dict[str, Any]:
    """Return the `words` of the tokenised `sentences`, and the captions' `casing` and `capitalise`."""
    words, usual = build_vocabulary(sentences, min_count).words, usual_casing(captions)
    casing = {word: usual[word] for word in words if word in usual}
    return {"words": words, "capitalise": opens_with_capital(captions), "casing": casing}
