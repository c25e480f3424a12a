"""Beam search over many videos at once. A beam of 1 is greedy."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from lstm_ls.captioning.backends.lstm.decoder import Decoder
from lstm_ls.captioning.backends.lstm.vocabulary import END, START, UNKNOWN
from lstm_ls.config.settings import Generate

HYPOTHESES_AT_ONCE = 512


class Hypothesis(NamedTuple):
    words: list[int]
    score: float  # log probability / (words + 1) ** length_penalty


@torch.no_grad()
def beam_search(network: Decoder, videos: Tensor, settings: Generate) -> list[list[Hypothesis]]:
    """Return up to `beam_size` captions for each video, best first. None is empty or has unknown words."""
    batches = videos.split(max(1, HYPOTHESES_AT_ONCE // settings.beam_size))
    return [found for batch in batches if len(batch) for found in _search(network, batch, settings)]


def _search(network: Decoder, videos: Tensor, settings: Generate) -> list[list[Hypothesis]]:
    """Search one batch. A finished caption stays in the beam until better ones displace it."""
    assert settings.max_words  # the model has put its own limit in place of None
    count, beam, device = len(videos), settings.beam_size, videos.device
    state = tuple(part.repeat_interleave(beam, 0) for part in network.start(videos))  # (count * beam, ...)
    totals = videos.new_full((count, beam), -math.inf)  # log probabilities
    totals[:, 0] = 0
    words = torch.full((count * beam, 1), START, device=device)
    lengths = videos.new_zeros(count * beam)
    offsets = torch.arange(count, device=device)[:, None] * beam

    for depth in range(settings.max_words + 1):
        (live,) = ((words[:, -1] != END) & totals.flatten().isfinite()).nonzero(as_tuple=True)
        if not len(live):
            break
        output, stepped = network.step(network.embed(words[live, -1]), tuple(part[live] for part in state))
        state = tuple(part.index_copy(0, live, new) for part, new in zip(state, stepped, strict=True))
        allowed = _constrain(network.logits(output).log_softmax(1), depth, settings.max_words)
        best = allowed.topk(min(beam, allowed.shape[1]))

        # What may follow each hypothesis. A finished one has only END, at no cost.
        gains = videos.new_full((count * beam, best.values.shape[1]), -math.inf)
        gains[:, 0] = 0
        gains[live] = best.values
        following = torch.full_like(gains, END, dtype=torch.long).index_copy(0, live, best.indices)
        lengths[live] += 1
        candidates = totals.view(-1, 1) + gains
        scores = candidates / lengths.clamp(min=1)[:, None] ** settings.length_penalty

        chosen = scores.view(count, -1).sort(descending=True, stable=True).indices[:, :beam]
        parents = (offsets + chosen // gains.shape[1]).flatten()
        totals = candidates.view(count, -1).gather(1, chosen)
        words = torch.cat([words[parents], following.view(count, -1).gather(1, chosen).view(-1, 1)], 1)
        state, lengths = tuple(part[parents] for part in state), lengths[parents]

    scores = totals / lengths.view(count, beam).clamp(min=1) ** settings.length_penalty
    return [
        [
            Hypothesis(row[1 : row.index(END)], score)
            for row, score in zip(rows, ranked, strict=True)
            if score > -math.inf
        ]
        for rows, ranked in zip(words.view(count, beam, -1).tolist(), scores.tolist(), strict=True)
    ]


def _constrain(log_probabilities: Tensor, depth: int, max_words: int) -> Tensor:
    log_probabilities[:, [START, UNKNOWN]] = -math.inf
    if depth == 0:
        log_probabilities[:, END] = -math.inf
    if depth == max_words:
        log_probabilities[:, END + 1 :] = -math.inf
    return log_probabilities
