"""What a report says of a run's settings and a study's design."""

import pytest

from defaults import experiment
from lstm_ls.config.project import Study
from lstm_ls.report.caveats import differences_from_the_paper, row_caveats, run_notes, study_caveats

pytestmark = pytest.mark.quick

WHOLE = {"clips": 9, "split": "test", "left_out": {}}
LACKING = WHOLE | {"clips": 8, "left_out": {"a": "no video file"}}


def test_rows_that_are_the_same_or_were_scored_on_other_clips_are_named():
    study = Study(rows=dict.fromkeys(("control", "same", "lacking"), experiment()))
    scores = {"control": WHOLE, "same": WHOLE, "lacking": LACKING}
    assert list(study_caveats(study, scores, dict(zip(scores, "112", strict=True)), "control", "msvd")) == [
        "same has the same settings as control.",
        "lacking and control left out different clips, so their scores cannot be compared. "
        "lacking was scored on 8 clips.",
    ]
    named = row_caveats(study, scores, dict(zip(scores, "112", strict=True)), "control")
    assert [row for row, _ in named] == ["same", "lacking"]


def test_a_cross_validation_that_flatters_says_so():
    study = Study(rows={"a": experiment(train={"init_from": "parent"})}, folds=2)
    scores = {"a": WHOLE | {"folds_share_sources": True}}
    shared, parent = study_caveats(study, scores, {"a": "1"}, "a", "msvd")
    assert "folds share videos" in shared and "a starts from a trained model" in parent


def test_the_papers_figures_compare_only_on_its_clips_and_features():
    study = Study(rows={"a": experiment(features=["vgg19", "c3d"])}, published_on="msvd")
    assert differences_from_the_paper(study, WHOLE, "msvd") == []
    assert differences_from_the_paper(study, LACKING | {"split": "validation"}, "msvd") == [
        "1 clips are missing",
        "these are not the test clips",
    ]


def test_a_run_says_if_its_model_folder_holds_training_captions():
    assert list(run_notes(experiment(extends="tuned"), [])) == []
    (note,) = run_notes(experiment(extends="best", rank={"retrieved": 2}), [{}])
    assert "holds your training captions" in note
