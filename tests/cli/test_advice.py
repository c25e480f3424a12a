import pytest

from lstm_ls.cli.advice import Cost, duration

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("splits", "cores", "expected"),
    [
        ({"train": 339, "validation": 28, "test": 204}, 2, "35 minutes"),
        ({"train": 3}, 64, "5 minutes"),
        ({"train": 8000, "test": 1000}, 64, "2 hours"),
    ],
)
def test_the_time_is_in_round_figures(splits, cores, expected, monkeypatch):
    monkeypatch.setattr("lstm_ls.cli.advice.TUNED", Cost(400, 5, 2.2, 1.4))
    assert duration(splits, cores) == expected
