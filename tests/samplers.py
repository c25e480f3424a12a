"""A check of a backend's sampler against a plain forward pass of each answer."""

import pytest
import torch

from lstm_ls.captioning.backends.transformers.sampling import Sampler

MOST_TOKENS = 7


@torch.no_grad()
def sampled_answers(backend, clip, views):
    """Return each view's greedy answer and five samples, which end after different numbers of tokens."""

    def is_finished(tokens):
        return tokens[-1] in backend.end_tokens or len(tokens) >= MOST_TOKENS - sum(tokens[:2]) % 4

    sampler = Sampler(views, 5, backend._constraints, backend.end_tokens, is_finished)
    backend._run_sampler(clip, sampler, MOST_TOKENS)
    assert not sampler.live and len({len(one.tokens) for one in sampler.answers}) > 1
    return sampler.answers


@torch.no_grad()
def assert_equal_to_plain_passes(backend, answers, logits_of):
    """`logits_of(view, tokens)` returns the logits that follow a view's prompt and these tokens."""
    for answer in answers:
        total = 0.0
        for depth, token in enumerate(answer.tokens):
            before = torch.tensor(answer.tokens[:depth], dtype=torch.long)
            log_probs = logits_of(answer.prompt, before).log_softmax(0)
            stop = log_probs[backend.end_tokens].logsumexp(0).item()
            assert answer.stops[depth] == pytest.approx(total + stop, abs=1e-3)
            total += log_probs[token].item()
            if answer.is_greedy:
                assert token == backend._constraints(before[None], log_probs[None]).argmax()
        assert answer.total == pytest.approx(total, abs=1e-3)
