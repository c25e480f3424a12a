"""The number of shards that a data set gets when it names none."""

import random
from pathlib import Path

import pytest

from lstm_ls.config.load import load_config
from lstm_ls.workflow.planning.inventory import MOST_SHARDS, SHARD_FILES, shards_for
from lstm_ls.workflow.planning.plan import Plan

pytestmark = pytest.mark.quick
GB = 10**9


@pytest.fixture
def plan_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("videos").mkdir()
    Path("loop").symlink_to("loop")

    def plan_for(count, **settings):
        for number in range(count):
            Path(f"videos/{number}.mp4").touch()
        datasets = {
            "archive": {"videos": "videos", "scenes": True, **settings},
            "unreadable": {"videos": "loop", "scenes": True},
            "unplugged": {"videos": "absent", "scenes": True},
        }
        return Plan(load_config({"datasets": datasets}))

    return plan_for


@pytest.mark.parametrize(
    ("sizes", "shards"),
    [
        ([], 1),
        ([10**7] * 6, 1),
        ([1] * 251, 2),
        ([1] * 1970, 8),
        ([50 * GB], 1),
        ([GB] * 7, 4),
        ([GB] * 999, 64),
    ],
)
def test_shards_follow_the_number_and_the_size_of_the_videos(sizes, shards):
    assert shards_for(sizes) == shards


def test_a_growing_collection_seldom_changes_its_shards():
    draw = random.Random(0)
    sizes = [int(draw.lognormvariate(19, 1.5)) for _ in range(500)]
    counts = [shards_for(sizes[:count]) for count in range(len(sizes))]
    assert counts == sorted(counts) and counts[-1] == MOST_SHARDS
    assert len(set(counts)) <= MOST_SHARDS.bit_length()


def test_a_number_in_the_settings_wins(plan_for):
    assert list(plan_for(3).inventory("archive")) == ["001-of-001"]
    assert len(plan_for(3, shards=5).inventory("archive")) == 5


def test_a_data_set_that_is_yet_to_be_downloaded_has_the_shards_that_it_will_need():
    plan = Plan(load_config({"datasets": {"mine": {"layout": "msvd", "root": "absent"}}}))
    assert plan.shard_count("mine") == shards_for([10**6] * 1970)


def test_videos_that_arrive_during_a_run_do_not_change_its_shards(plan_for):
    Path("frozen.json").write_text(plan_for(SHARD_FILES).freeze())
    assert plan_for(SHARD_FILES + 1).shard_count("archive") == 2
    assert list(Plan.thaw("frozen.json").inventory("archive")) == ["001-of-001"]
