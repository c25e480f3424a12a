"""Settings for careful captions and self-teaching that cannot work are refused before a run."""

import pytest

from defaults import experiment
from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.graph.collection import caption_step
from lstm_ls.workflow.planning.graph.scores import score_step

pytestmark = pytest.mark.quick

SERVED = {"name": "llava", "server": "http://127.0.0.1:1/v1"}


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("pretrained", {"rank": {"views": 2}}, r"changed\.rank\.views: should be odd"),
        ("pretrained", {"judge": "dinov2"}, r"changed\.judge: should be a backbone with a text encoder"),
        ("pretrained", {"generate": {"effort": "high"}}, r"generate\.effort: .*quick.*careful"),
        ("pretrained", {"rank": {"folds": 2}}, "need training: set model.adapter_rank"),
        ("pretrained", {"rank": {"retrieved": 2}}, r"rank\.retrieved: the model is not trained on captions"),
        (
            "self_taught",
            {"rank": {"weights": {"similar": 2}}},
            r"similar: the model is not trained on captions",
        ),
        (
            "pretrained",
            {"model": SERVED, "rank": {"samples": 63}},
            r"rank\.samples: there is no reranker for a server's model",
        ),
        ("pretrained", {"model": {"prompt": "Why?"}, "rank": {"samples": 63}}, "for a model with a prompt"),
        ("self_taught", {"model": {"prompt": "Why?"}}, "takes no model.prompt"),
        ("self_taught", {"model": SERVED}, "cannot be trained here"),
        ("self_taught", {"rank": {"weights": None}}, "needs rank.weights"),
        ("self_taught", {"rank": {"folds": 2}}, "whose reranker reads no captions"),
        ("self_taught", {"partners": ["best"]}, "whose reranker reads no captions"),
        ("siglip2", {"lists": {"source": "judge"}}, "`judge` is for a pretrained model"),
    ],
)
def test_an_experiment_is_refused(name, changes, message):
    with pytest.raises(UserError, match=message):
        experiment(extends=name, **changes)


@pytest.mark.parametrize(
    ("dataset", "model", "message"),
    [
        ({"model": "mine"}, {}, "needs `scenes` and no `model`"),
        ({"scenes": False}, {}, "needs `scenes` and no `model`"),
        ({"effort": "high"}, {}, r"datasets\.mine\.effort: .*quick.*careful"),
        ({}, SERVED, r"datasets\.mine\.self_taught .* no server or prompt"),
        ({}, {"prompt": "Why?"}, r"datasets\.mine\.self_taught .* no server or prompt"),
    ],
)
def test_a_self_taught_collection_is_refused(dataset, model, message):
    datasets = {"mine": {"videos": "videos", "scenes": True, "self_taught": True} | dataset}
    with pytest.raises(UserError, match=message):
        config = load_config({"datasets": datasets, "experiments": {"pretrained": {"model": model}}})
        caption_step(config, "mine", [])


def test_an_experiment_can_do_without_the_judge_that_it_inherits():
    alone = experiment(extends="pretrained", judge=None)
    assert alone.has_reranker and alone.usable_judge is None and "text" not in alone.usable_rank.evidence


def test_a_default_for_retrieval_passes_over_the_models_that_read_no_captions():
    """A copy of the config.yaml of an earlier release has one."""
    changed, ours = load_config({"experiment_defaults": {"rank": {"retrieved": 8}}}), load_config({})
    for name in ("pretrained", "self_taught"):
        assert changed.experiments[name].usable_rank == ours.experiments[name].usable_rank
    assert changed.experiments["best"].usable_rank.retrieved == 8


def test_an_experiment_asks_a_server_once_a_clip_whatever_beam_it_inherits():
    config = load_config({"experiments": {"served": {"model": {"decoder": "pretrained", **SERVED}}}})
    served = config.experiments["served"]
    plan = score_step(config, "msvd", served).one("generate").settings["captioner"]
    assert (served.generate.beam_size, plan.generate.beam_size) == (5, 1)


@pytest.mark.parametrize(
    "defaults", [{"partners": ["siglip2"]}, {"train": {"neighbour_share": 0.3, "listwise_from": 3}}]
)
def test_defaults_for_every_experiment_leave_self_teaching_as_it_is(defaults):
    taught = load_config({"experiment_defaults": defaults}).experiments["self_taught"]
    assert not taught.partners
    assert taught.train.needs_lists == load_config({}).experiments["self_taught"].train.needs_lists
