import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from defaults import experiment
from lstm_ls.features.attention import attend
from lstm_ls.features.extraction import Extractor, describe, described_weights
from lstm_ls.features.merging import merge_tokens, merged
from weightfiles import write_tiny_vlm


@given(st.integers(0, 1000), st.sampled_from([2, 4, 8]))
def test_each_token_is_in_one_of_half_as_many_means(seed, side):
    tokens = torch.randn(side**2, 5, generator=torch.Generator().manual_seed(seed))
    means, sizes, rows = merged(tokens)
    assert len(means) == side**2 // 2
    assert sizes.tolist() == rows.bincount().tolist()
    torch.testing.assert_close(means, torch.stack([tokens[rows == row].mean(0) for row in range(len(means))]))


@pytest.fixture(scope="module")
def extractors(tmp_path_factory):
    entry = write_tiny_vlm(tmp_path_factory.mktemp("vlm"), "smolvlm")
    settings = experiment(features=[entry | {"precision": one} for one in ("float32", "int8", "fast")])
    return [
        Extractor(one, described_weights(one), torch.device("cpu"))
        for one in map(describe, settings.features)
    ]


def test_each_arithmetic_has_a_store_of_its_own(extractors):
    assert len({one.description.identity for one in extractors}) == 3
    torch.manual_seed(0)
    pixels = torch.randint(256, (1, 1, 512, 512, 3), dtype=torch.uint8).numpy()
    exact, rounded, fast = (torch.tensor(extract(pixels)) for extract in extractors)
    assert not torch.equal(rounded, exact) and not torch.equal(fast, rounded)
    assert torch.cosine_similarity(fast, exact) > 0.99


@torch.no_grad()
def test_merging_tokens_that_are_equal_changes_nothing(extractors):
    """Some stand twice, and some four times, so this fails unless attention weighs each mean by its size."""
    encoder = copy.deepcopy(extractors[0].network.model.vision_model.encoder)
    torch.manual_seed(0)
    for weight in encoder.parameters():
        weight.normal_(std=0.3)
    tokens = torch.randn(2, 16, 16)[:, [0, 0, 2, 2, 0, 0, 2, 2, 8, 8, 10, 10, 12, 13, 14, 15]]
    whole = encoder(tokens).last_hidden_state
    merge_tokens(encoder)
    torch.testing.assert_close(encoder(tokens).last_hidden_state, whole, atol=1e-4, rtol=1e-4)


@given(st.integers(0, 1000), st.booleans())
def test_the_fast_attention_is_torchs(seed, weighted):
    torch.manual_seed(seed)
    query, key, value = torch.randn(3, 2, 1 + seed % 9, 3, 8).transpose(2, 3)
    mask = torch.rand(1, 1, 1, query.shape[2]) if weighted else None
    exact = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask, scale=0.3)
    torch.testing.assert_close(attend(None, query, key, value, mask, 0.3)[0], exact.transpose(1, 2))


def test_torchs_attention_is_left_for_float32_and_for_merged_tokens(extractors):
    pixels = torch.zeros((2, 1, 512, 512, 3), dtype=torch.uint8).numpy()
    used = []
    for extract in extractors:
        with torch.profiler.profile() as profile:
            extract(pixels)
        used.append(any("scaled_dot_product" in event.name for event in profile.events()))
    assert used == [True, False, True]
