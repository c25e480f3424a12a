"""A run's saved settings, and how two runs' differ."""

import pytest
import yaml

from defaults import experiment
from lstm_ls.config.load import load_config
from lstm_ls.config.saved import changes, in_full, settings_to_repeat
from lstm_ls.config.sections import merge
from lstm_ls.workflow.planning.plan import Plan

MINE = {"extends": "best", "features": ["dinov2", {"file": "f.npz"}], "subset": {"clips": 9}, "flow": "vgg19"}
USER = {"datasets": {"own": {"videos": "é #1", "times": 25}}, "experiments": {"mine": MINE}}
EDITS = {
    "extends": "demo",
    "warm_up": {"epochs": 3},
    "subset": {"captions": 2},
    "model": {"adapter_layers": 3},
    "train": {"clips_per_batch": 7},
    "judge": {"backbone": "siglip2", "frames": 9},
    "lists": {"clips": 2},
    "generate": {"effort": "quick"},
    "rank": {"shortlist": 2, "views": 7, "samples": 1, "weights": {"similar": 5}},
    "flow": "resnet18",
}


@pytest.mark.parametrize("name", load_config(USER).experiments)
@pytest.mark.parametrize("is_edited", [False, True])
def test_saved_settings_give_the_same_run_whatever_the_project_has_become(name, is_edited):
    config = load_config(USER)
    saved = yaml.safe_load(yaml.safe_dump(settings_to_repeat(config, "own", name)))
    since = {
        "score": {"split": "validation"},
        "datasets": {"own": {"source_pattern": "(.)", "columns": {"source": "film"}}},
        "backbones": {"siglip2": {"frames": 2, "weights": "elsewhere"}},
        "experiments": {name: EDITS},
    }
    plans = Plan(config), Plan(load_config(merge(since if is_edited else {}, saved)))
    then, now = (plan.signature(plan.result("publish", "own", experiment=name), None) for plan in plans)
    assert now == then
    then, now = ([one.key for one in plan.result("publish", "own", experiment=name).before] for plan in plans)
    assert now == then


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({}, {}),
        ({"warm_up": {"epochs": 1}, "seeds": [1, 2]}, {"warm_up.epochs": 1, "seeds": [1, 2]}),
        ({"features": ["vgg19", {"backbone": "c3d", "frames": 2}]}, {"features.1.frames": 2}),
        ({"features": ["dinov2", {"file": "f.npz"}]}, {"features": ["dinov2", "f.npz"]}),
        ({"flow": "resnet18"}, {"flow": "resnet18"}),
        ({"partners": ["best"], "rank": {"folds": 2}}, {"partners": ["lstm model"], "rank.folds": 2}),
    ],
)
def test_changes_are_named_briefly(changed, expected):
    before, after = in_full(experiment()), in_full(experiment(**changed))
    assert dict(changes(before, after)) == expected
    assert dict(changes(after, before)).keys() == expected.keys()


def test_scoring_the_validation_clips_moves_no_training_and_no_fold():
    def steps(split, stage, **names):
        user = {"experiment": "tuned", "score": {"split": split}, "studies": {"table3": {"folds": 2}}}
        return {(one.stage, one.key) for one in Plan(load_config(user)).result(stage, "msvd", **names).before}

    moved = steps("validation", "publish") - steps("test", "publish")
    assert {stage for stage, _ in moved} == {"generate", "score"}
    assert steps("validation", "tabulate", study="table3") == steps("test", "tabulate", study="table3")


@pytest.mark.parametrize("name", ["pretrained", "self_taught", "tuned"])
def test_saved_settings_leave_our_studies_in_place(name):
    user = USER | {"studies": {"ranking": {"seeds": [0]}}}
    repeated = load_config(merge(user, settings_to_repeat(load_config(user), "own", name)))
    assert repeated.studies["ranking"].rows.keys() == load_config(user).studies["ranking"].rows.keys()


def test_saved_settings_gain_nothing_that_our_experiment_has_gained_since():
    saved = settings_to_repeat(load_config(USER), "own", "tuned")
    entry = saved["experiments"]["tuned"]
    del entry["judge"], entry["rank"]["samples"], entry["rank"]["views"]
    entry["rank"]["weights"] = {"energy": -1}
    tuned = load_config(saved).experiments["tuned"]
    assert (tuned.judge, tuned.rank.samples, tuned.rank.views) == (None, 0, 1)
    assert tuned.rank.weights == {"energy": -1}
