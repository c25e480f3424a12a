import pytest

from lstm_ls.data.download import files


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(files, "PAUSES", (0,) * len(files.PAUSES))
