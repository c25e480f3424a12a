import functools

import pytest

from lstm_ls.config.datasets import Dataset
from lstm_ls.config.load import dataset_settings
from lstm_ls.data.read import read_catalog
from lstm_ls.runtime.errors import UserError


@functools.cache
def _defaults():
    return dataset_settings(captions="unset").model_dump()


@pytest.fixture(scope="session")
def dataset():
    """Settings from the defaults, without loading config.yaml for each."""

    def make(**changes):
        settings = {**_defaults(), "captions": None}
        for key, value in changes.items():
            settings[key] = {**settings[key], **value} if isinstance(value, dict) else value
        return Dataset.model_validate(settings)

    return make


@pytest.fixture
def write(tmp_path):
    def make(name, content=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return make


@pytest.fixture
def read(write, dataset):
    """The catalog of a file with this content. Its name says nothing of its format."""
    return lambda content, **changes: read_catalog(
        dataset(captions=write("captions.dat", content), **changes)
    )


@pytest.fixture
def pairs(read):
    return lambda content, **changes: [tuple(row) for row in read(content, **changes).captions.to_numpy()]


@pytest.fixture
def refusal(read):
    def message(content, **changes):
        with pytest.raises(UserError) as raised:
            read(content, **changes)
        return str(raised.value)

    return message
