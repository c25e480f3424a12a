"""The model's words, and their numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

# No caption can hold these, because tokenising drops angle brackets.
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
        """With the other's new words at the end, so that every word keeps its number."""
        return Vocabulary(tuple(dict.fromkeys(self.words + other.words)))


def build_vocabulary(sentences: Iterable[Sequence[str]], min_count: int) -> Vocabulary:
    counts = Counter(word for sentence in sentences for word in sentence)
    kept = sorted(
        (word for word in counts if counts[word] >= min_count), key=lambda word: (-counts[word], word)
    )
    return Vocabulary((*SIGNS, *kept))
