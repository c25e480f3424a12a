"""The sample of scenes that a self-taught model learns from."""

import pytest

from lstm_ls.collection.self_teaching import choose_sample
from lstm_ls.storage.digests import digest

pytestmark = pytest.mark.quick

KEYS = [digest(number, 32) for number in range(40)]


def test_it_stays_until_the_collection_has_doubled(tmp_path):
    record = tmp_path / "chosen"
    first = choose_sample(KEYS[:20], 8, record)
    assert len(first) == 8 and set(first) <= set(KEYS[:20])
    assert [choose_sample(KEYS[:count], 8, record) for count in (30, 39)] == [first] * 2
    assert choose_sample(KEYS, 8, record) == choose_sample(KEYS[::-1], 8, tmp_path / "other") != first


def test_a_scene_that_is_gone_is_replaced_and_the_others_stay(tmp_path):
    gone, *others = choose_sample(KEYS, 8, tmp_path / "chosen")
    sample = choose_sample(set(KEYS) - {gone}, 8, tmp_path / "chosen")
    assert len(sample) == 8 and set(others) < set(sample) and gone not in sample


@pytest.mark.parametrize("count", [None, 100])
def test_it_may_be_every_scene(tmp_path, count):
    assert choose_sample(KEYS, count, tmp_path / "chosen") == sorted(KEYS)
