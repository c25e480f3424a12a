"""The settings accept exactly the names in the tables of backends and of sources of ranked lists."""

import pytest

from defaults import experiment
from lstm_ls.config.registry import BACKENDS, LIST_SOURCES, BackendEntry, ListSourceEntry
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("section", "name", "table"), [("model", "decoder", BACKENDS), ("lists", "source", LIST_SOURCES)]
)
def test_an_unknown_name_is_refused_with_the_choices(section, name, table):
    choices = ", ".join(table)
    with pytest.raises(
        UserError, match=rf"changed\.{section}\.{name}: should be one of {choices}.*not 'toy'"
    ):
        experiment(**{section: {name: "toy"}})


def test_a_backend_that_is_added_to_the_table_is_accepted(monkeypatch):
    monkeypatch.setitem(BACKENDS, "toy", BackendEntry("toys:Backend", "none", reads_features=False))
    toy = experiment(model={"decoder": "toy"})
    assert (toy.model.backend.path, toy.is_trained, toy.sources) == ("toys:Backend", False, ())
    assert not experiment(extends="pretrained", model={"decoder": "toy"}).has_reranker  # it scores nothing
    with pytest.raises(UserError, match=r"should be one of .*, toy,"):
        experiment(model={"decoder": "misspelt"})


def test_a_source_that_is_added_to_the_table_is_accepted(monkeypatch):
    monkeypatch.setitem(LIST_SOURCES, "toy", ListSourceEntry("toys:lists", needs_model=True))
    assert experiment(lists={"source": "toy"}, warm_up={"epochs": 1}).lists.source == "toy"
    with pytest.raises(UserError, match=r"set warm_up\.epochs"):
        experiment(lists={"source": "toy"})


def test_an_experiment_cannot_train_on_reviews():
    with pytest.raises(UserError, match="`reviews` cannot be set in an experiment"):
        experiment(lists={"source": "reviews"})
