"""A clip's sentences as one sequence: a prefix tree, in which a token attends only to its ancestors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class TokenTree(NamedTuple):
    """Places count from the start of the prompt, which comes first in the row."""

    tokens: list[int]  # after the prompt
    attention_mask: Tensor  # (row, row), true where the first may attend to the second
    paths: list[list[int]]  # for each token of each sentence, the place that predicts it
    sentences: Sequence[Sequence[int]]

    @property
    def positions(self) -> Tensor:
        return self.attention_mask.sum(1) - 1

    def totals(self, logits: Tensor) -> Tensor:
        """Each sentence's log probability, from the logits of the prompt's last place and those after it."""
        # In one look-up, since the gradient of each is as large as the table.
        places = np.concatenate(self.paths) - self.paths[0][0]
        steps = logits.log_softmax(1)[places, np.concatenate(self.sentences)]
        return torch.stack([part.sum() for part in steps.split(list(map(len, self.sentences)))])


def groups(
    asked: Iterable[tuple[int, str]], encoded: Mapping[str, Sequence[int]], tokens: int
) -> Iterator[tuple[int, list[str]]]:
    """From (clip, sentence): each clip's distinct sentences, in groups of about so many tokens at most."""
    by_clip: dict[int, list[str]] = {}
    for clip, sentence in dict.fromkeys(asked):
        by_clip.setdefault(clip, []).append(sentence)
    for clip, own in by_clip.items():
        ends = accumulate(len(encoded[sentence]) for sentence in own)
        for _, group in groupby(zip(ends, own, strict=True), lambda pair: pair[0] // tokens):
            yield clip, [sentence for _, sentence in group]


def build_tree(prompt_length: int, sentences: Sequence[Sequence[int]]) -> TokenTree:
    """A sentence's last token predicts nothing, so it has no place."""
    places: dict[tuple[int, int], int] = {}  # by its parent's place, and its token
    paths = []
    for sentence in sentences:
        paths.append(path := [prompt_length - 1])
        for token in sentence[:-1]:
            path.append(places.setdefault((path[-1], token), prompt_length + len(places)))
    attention_mask = torch.eye(prompt_length + len(places), dtype=torch.bool)
    attention_mask[:prompt_length, :prompt_length] = torch.ones(prompt_length, prompt_length).tril().bool()
    for (parent, _), place in places.items():
        attention_mask[place] |= attention_mask[parent]
    return TokenTree([token for _, token in places], attention_mask, paths, sentences)
