"""A clip's sentences as one sequence: a prefix tree, in which a token attends only to its ancestors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class TokenTree(NamedTuple):
    """A prompt and then a tree of tokens, as one sequence. Indices count from the start of the prompt."""

    tokens: list[int]  # after the prompt
    attention_mask: Tensor  # (row, row), true where the first may attend to the second
    paths: list[list[int]]  # for each token of each sentence, the index that predicts it
    sentences: Sequence[Sequence[int]]

    @property
    def positions(self) -> Tensor:
        return self.attention_mask.sum(1) - 1

    def totals(self, logits: Tensor) -> Tensor:
        """Return each sentence's log probability, given the logits from the prompt's last token on."""
        # In one look-up, since the gradient of each is as large as the table.
        indices = np.concatenate(self.paths) - self.paths[0][0]
        steps = logits.log_softmax(1)[indices, np.concatenate(self.sentences)]
        return torch.stack([part.sum() for part in steps.split(list(map(len, self.sentences)))])


def group_by_clip(
    pairs: Iterable[tuple[int, str]], encoded: Mapping[str, Sequence[int]], tokens: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each clip's distinct sentences among (clip, sentence) pairs, in groups of about `tokens`."""
    by_clip: dict[int, list[str]] = {}
    for clip, sentence in dict.fromkeys(pairs):
        by_clip.setdefault(clip, []).append(sentence)
    for clip, own in by_clip.items():
        ends = accumulate(len(encoded[sentence]) for sentence in own)
        for _, group in groupby(zip(ends, own, strict=True), lambda pair: pair[0] // tokens):
            yield clip, [sentence for _, sentence in group]


def build_tree(prompt_length: int, sentences: Sequence[Sequence[int]]) -> TokenTree:
    """Merge the sentences' common prefixes. A last token predicts nothing, so it is left out."""
    indices: dict[tuple[int, int], int] = {}  # by its parent's index, and its token
    paths = []
    for sentence in sentences:
        paths.append(path := [prompt_length - 1])
        for token in sentence[:-1]:
            path.append(indices.setdefault((path[-1], token), prompt_length + len(indices)))
    attention_mask = torch.eye(prompt_length + len(indices), dtype=torch.bool)
    attention_mask[:prompt_length, :prompt_length] = torch.ones(prompt_length, prompt_length).tril().bool()
    for (parent, _), index in indices.items():
        attention_mask[index] |= attention_mask[parent]
    return TokenTree([token for _, token in indices], attention_mask, paths, sentences)
