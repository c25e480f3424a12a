import pytest

from lstm_ls.cli.advice import duration, experiment_for


@pytest.mark.parametrize(("clips", "expected"), [(3, "tuned"), (9_000, "tuned"), (50_000, "best")])
def test_only_a_data_set_that_outgrows_memory_is_left_to_the_lstm(clips, expected):
    assert experiment_for({"train": clips, "test": 1}) == expected


@pytest.mark.parametrize(
    ("splits", "cores", "expected"),
    [
        ({"train": 339, "validation": 28, "test": 204}, 2, "35 minutes"),
        ({"train": 3}, 64, "5 minutes"),
        ({"train": 8000, "test": 1000}, 64, "2 hours"),
    ],
)
def test_the_time_is_in_round_figures(splits, cores, expected):
    assert duration("tuned", splits, cores) == expected
