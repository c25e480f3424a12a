"""Which precision a backbone gets, by its use and by the user's settings."""

import pytest

from lstm_ls.captioning.choices import choose_model
from lstm_ls.captioning.default_model import chosen_model
from lstm_ls.config.load import load_config


@pytest.mark.quick
@pytest.mark.parametrize(
    ("settings", "search", "judge", "features"),
    [
        ({}, "int8", "int8", "mixed"),
        ({"search": {"features": "siglip2"}}, "int8", "int8", "mixed"),
        ({"search": {"features": {"precision": "mixed"}}}, "mixed", "int8", "mixed"),
        ({"backbones": {"siglip2": {"precision": "float32"}}}, "float32", "float32", "float32"),
        ({"backbone_defaults": {"precision": "mixed"}}, "mixed", "mixed", "mixed"),
    ],
)
def test_search_and_the_judge_are_in_int8_unless_the_user_chooses(settings, search, judge, features):
    config = load_config(settings)
    found = config.search.features, config.experiments["tuned"].judge, *config.experiments["best"].features
    assert [one.precision for one in found] == [search, judge, features]


def test_the_commands_precision_covers_the_judge_and_needs_none():
    assert chosen_model(choose_model(None, None, None, None), "float32").judge.precision == "float32"
    detailed = chosen_model(choose_model(None, None, "detailed", None), "float32")
    assert detailed.judge is None and detailed.cards[0].features[0].precision == "float32"
