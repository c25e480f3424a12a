"""A setting that has no effect on its experiment is an error."""

import re

import pytest

from lstm_ls.config.files import read_yaml, workflow_folder
from lstm_ls.config.load import load_config
from lstm_ls.config.saved import settings_to_repeat
from lstm_ls.config.sections import merge
from lstm_ls.runtime.errors import UserError

BUILT_IN = load_config({})


def nested(name, value):
    first, _, rest = name.partition(".")
    return {first: nested(rest, value) if rest else value}


@pytest.mark.parametrize(
    ("experiment", "name", "value"),
    [
        ("tuned", "model.dropout", 0.1),
        ("tuned", "model.hidden_size", 1024),  # although it is the default
        ("tuned", "model.frames", 4),
        ("tuned", "model.concepts", True),
        ("tuned", "vocabulary.min_count", 2),
        ("tuned", "lists.order", "tfidf"),
        ("tuned", "train.batch_size", 4),
        ("tuned", "rank.evidence", ["energy"]),
        ("tuned", "lists.clips", 5),
        ("self_taught", "lists.order", "tfidf"),
        ("self_taught", "subset.captions", 1),
        ("pretrained", "train.epochs", 3),
        ("pretrained", "lists.k", 3),
        ("pretrained", "warm_up.epochs", 1),
        ("pretrained", "subset.clips", 9),
        ("pretrained", "seeds", [0, 1]),
        ("pretrained", "model.adapter_layers", 2),
        ("best", "lists.k", 8),
        ("best", "train.ranking", "hinge"),
        ("best", "rank.weights.energy", -1),
        ("best", "rank.views", 3),
        ("siglip2", "judge", "siglip2"),
        ("siglip2", "model.adapter_layers", 2),
        ("siglip2", "model.relevance_weight", 2),
        ("siglip2", "model.flow_weight", 0.5),
        ("siglip2", "train.margin", 2),
        ("siglip2", "warm_up.learning_rate", 0.1),
        ("siglip2", "rank.shortlist", 2),
        ("siglip2", "partners", ["best"]),
        ("paper", "model.concepts", True),
    ],
)
def test_it_is_named_in_an_experiment_in_one_that_extends_it_and_in_a_row(experiment, name, value):
    own = nested(name, value)
    for place, user in {
        f"experiments.{experiment}": own,
        "experiments.mine": own | {"extends": experiment},
        "studies.mine.rows.a": own | {"extends": experiment},
    }.items():
        with pytest.raises(UserError, match=rf"do not apply:\n  {re.escape(place)}\.{name}: "):
            load_config(nested(place, user))


@pytest.mark.parametrize("name", ["pretrained", "self_taught", "tuned"])
@pytest.mark.parametrize("own", [{"extends": "siglip2"}, {"model": {"hidden_size": 64}}])
def test_a_users_own_experiment_of_a_built_in_name_is_to_be_renamed(name, own):
    with pytest.raises(UserError, match="rename it"):
        load_config({"experiments": {name: own}})


@pytest.mark.parametrize(
    ("study", "place"),
    [
        ({"ranking": {"rows": {"small": {"model": {"hidden_size": 8}}}}}, "small.model.hidden_size"),
        ({"table4": {"base": "tuned"}}, "128 units.model.hidden_size"),
        ({"mine": {"rows": {"few": {"model": {"frames": 2}}}}}, "few.model.frames"),
    ],
)
def test_a_study_whose_rows_would_all_be_the_same_is_refused(study, place):
    with pytest.raises(UserError, match=place):
        load_config({"studies": study})


@pytest.mark.parametrize(
    "experiments",
    [
        {"tuned": {"partners": [], "rank": {"weights": None}}},
        {"best": {"lists": {"k": 8}, "train": {"listwise_weight": 0.1, "ranking": "hinge", "margin": 2}}},
        {"siglip2": {"lists": {"k": 8}, "train": {"ranking": "logistic", "listwise_weight": 0}}},
        {"pretrained": {"model": {"adapter_rank": 4}, "train": {"epochs": 1}}},
        {"siglip2": {"model": {"frames": 3}}},
    ],
)
def test_a_part_can_be_turned_on_or_off_beside_its_settings(experiments):
    ((name, _),) = experiments.items()
    assert load_config({"experiments": experiments}).experiments[name] != BUILT_IN.experiments[name]


@pytest.mark.parametrize("name", BUILT_IN.experiments)
def test_inherited_and_saved_settings_are_no_errors(name):
    defaults = {"model": {"hidden_size": 8}, "train": {"margin": 3}, "lists": {"seed": 1}}
    config = load_config({"experiment": name, "experiment_defaults": defaults})
    assert load_config(settings_to_repeat(config, "msvd", name)).experiments[name] == config.experiments[name]


def test_a_copy_of_the_defaults_changes_nothing_and_is_checked_where_it_is_edited():
    copy = read_yaml(workflow_folder() / "config.yaml")
    assert load_config(copy) == BUILT_IN
    with pytest.raises(UserError, match=r"experiments\.tuned\.model\.dropout"):
        load_config(merge(copy, nested("experiments.tuned.model.dropout", 0.1)))
