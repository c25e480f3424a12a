"""A run's record: the mean of its seeds, its best seed, and what it notes and warns of."""

import pytest

from lstm_ls.config.settings import Score
from lstm_ls.scoring.run_scores import Predicted, WordLimit, score_run
from lstm_ls.scoring.trust import ONE_SEED

pytestmark = pytest.mark.quick

REFERENCES = {f"clip{number}": [f"a man does trick{number}"] for number in range(25)}
RIGHT = {clip: captions[0] for clip, captions in REFERENCES.items()}
TRAINING = {"other": ["a man does a very long trick"]}


def scored(by_seed, ciders=(), split="test", wanted="test", most=30):
    """Without the seeds' validation `ciders`, the model is untrained."""
    epochs = [
        [{"epoch": 1, "validation_cider": cider}, {"epoch": 2, "validation_cider": 99}] for cider in ciders
    ]
    trainings = [
        {"seed": seed, "best_epoch": int(bool(own)), "epochs": own}
        for seed, own in zip(by_seed, epochs or [[]], strict=True)
    ]
    run = Predicted(split, by_seed, trainings, bool(ciders), WordLimit(most, str.split))
    return score_run(run, REFERENCES, TRAINING, Score(meteor=False, split=wanted), ["Of the data."])


def test_the_score_is_the_seeds_mean_and_the_best_seed_is_chosen_on_validation():
    record, statistics = scored({3: RIGHT, 1: dict.fromkeys(RIGHT, "no")}, ciders=(10, 20))
    assert [seed["scores"]["rouge_l"] for seed in record["seeds"]] == pytest.approx([100, 0])
    assert record["scores"]["rouge_l"] == pytest.approx(50) and statistics.shape[:2] == (2, 25)
    assert (record["best_seed"], [seed["validation_cider"] for seed in record["seeds"]]) == (1, [10, 20])
    assert record["score_warnings"][0].startswith("The captions have collapsed with seed 1")
    assert record["notes"][-1] == "Of the data."


def test_only_a_trained_model_is_warned_of_its_one_seed():
    trained, untrained = (scored({0: RIGHT}, ciders)[0] for ciders in ([10], []))
    assert ONE_SEED in trained["score_warnings"] and ONE_SEED not in untrained["score_warnings"]
    assert (untrained["best_seed"], untrained["seeds"][0]["validation_cider"]) == (0, None)


@pytest.mark.parametrize(
    ("split", "wanted", "note"),
    [("validation", "validation", "These are the validation clips"), ("train", "test", "There are no test")],
)
def test_scores_of_other_clips_than_the_test_clips_say_so_first(split, wanted, note):
    assert scored({0: RIGHT}, [10], split, wanted)[0]["notes"][0].startswith(note)


@pytest.mark.parametrize(
    ("count", "most", "expected"), [(1, 5, [True, False]), (2, 5, [True, True]), (2, 7, [False, False])]
)
def test_captions_at_a_limit_that_training_captions_exceed_get_a_note_or_a_warning(count, most, expected):
    long = {f"clip{number}": " ".join(["trick"] * most) for number in range(count)}
    record, _ = scored({0: RIGHT | long}, [10], most=most)
    text = f"{count} of 25 predictions stop at the limit of {most} words"
    assert [text in " ".join(record[name]) for name in ("notes", "score_warnings")] == expected
