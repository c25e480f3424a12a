"""Which precision a backbone gets, by its use and by the user's settings."""

import pytest

from lstm_ls.captioning.choices import choose_model
from lstm_ls.captioning.default_model import chosen_model
from lstm_ls.cli import main
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from videofiles import plain_frames, write_video


@pytest.mark.quick
@pytest.mark.parametrize(
    ("settings", "search", "judge", "features"),
    [
        ({}, "mixed", "int8", "mixed"),
        ({"search": {"features": {"precision": "int8"}}}, "int8", "int8", "mixed"),
        ({"backbones": {"siglip2": {"precision": "float32"}}}, "float32", "float32", "float32"),
        ({"backbone_defaults": {"precision": "mixed"}}, "mixed", "mixed", "mixed"),
    ],
)
def test_the_judge_is_in_int8_unless_the_user_chooses(settings, search, judge, features):
    config = load_config(settings)
    found = config.search.features, config.experiments["tuned"].judge, *config.experiments["best"].features
    assert [one.precision for one in found] == [search, judge, features]


@pytest.mark.parametrize("captions", [[], ["--captions", "captions.csv"]])
def test_a_new_projects_search_shares_the_judges_features(tmp_path, monkeypatch, captions):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos").mkdir()
    for number in range(4):
        write_video(tmp_path / f"videos/{number}.mp4", plain_frames((60 * number, 0, 0)))
    (tmp_path / "captions.csv").write_text("clip,caption\n" + "".join(f"{n}.mp4,A wall.\n" for n in range(4)))
    assert main(["init", "project", "--videos", "videos", *captions]) == 0
    config = load_config(read_yaml(tmp_path / "project/config.yaml"))
    assert (
        config.search.features == config.experiments["pretrained"].judge == config.experiments["tuned"].judge
    )


def test_the_commands_precision_covers_the_judge_and_needs_none():
    assert chosen_model(choose_model(None, None, None, None), "float32").judge.precision == "float32"
    detailed = chosen_model(choose_model(None, None, "detailed", None), "float32")
    assert detailed.judge is None and detailed.cards[0].features[0].precision == "float32"
