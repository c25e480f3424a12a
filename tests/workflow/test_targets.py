"""Which data sets a run without a target is for."""

import pytest

from lstm_ls.config.files import read_yaml, workflow_folder
from lstm_ls.workflow.planning.plan import FROZEN_CONFIG
from lstm_ls.workflow.snakefile.launch import Launch
from lstm_ls.workflow.snakefile.targets import Targets

pytestmark = pytest.mark.quick

MINE = {"mine": {"captions": "captions.csv"}}


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ({}, {"msvd"}),
        (read_yaml(workflow_folder() / "config.yaml"), {"msvd"}),
        ({"datasets": MINE}, {"mine"}),
        ({"datasets": MINE, "dataset_defaults": {"missing_clips": "skip"}}, {"mine"}),
        ({"datasets": {"demo": {}}}, {"demo"}),
        ({"datasets": {"lsmdc": {"root": "data/lsmdc"}}}, {"lsmdc"}),
    ],
)
def test_the_default_target_covers_what_the_user_named(tmp_path, monkeypatch, user, expected):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(FROZEN_CONFIG, "")  # so that it is taken away again
    targets = Targets(Launch(user, None, is_main=True)).default(None)
    assert {target.split("/")[1] for target in targets} == expected
