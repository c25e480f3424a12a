"""The dataset through which a job reads its clips."""

import numpy as np
import pandas as pd

from lstm_ls.config.load import load_config
from lstm_ls.features import store
from lstm_ls.features.pinning import describe
from lstm_ls.runtime.errors import Failure
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.clips import open_clips
from lstm_ls.workflow.planning.plan import Plan
from weightfiles import write_tiny_siglip


def test_a_clip_that_the_judge_could_not_decode_fails_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    named = {"model": {"name": "some/model"}, "judge": write_tiny_siglip(tmp_path / "siglip")}
    own = {"videos": "clips", "captions": "captions.csv"}
    config = load_config(
        {"cache_dir": "cache", "datasets": {"own": own}, "experiments": {"pretrained": named}}
    )
    plan, spec = Plan(config), describe(config.experiments["pretrained"].judge)
    generate = plan.result("publish", "own", experiment="pretrained").upstream("generate")
    judged = generate.one("extract")
    manifest, backbone = judged.folder / "1-of-1.json", judged.one("weights").folder / "backbone.json"
    write_document(manifest, "manifest", {"store": "judge", "problems": {"bad": "it is cut"}, "warnings": {}})
    write_document(backbone, "backbone", spec.model_dump(mode="json"))
    store.append(config.feature_stores / "judge", [store.Entry("good", np.ones((3, 2), np.float32), None)])

    rows = pd.DataFrame({"key": ["bad", "good"], "file": b"a.mp4", "start": np.nan, "end": np.nan})
    clips = open_clips(Job(plan, generate, None, 1), rows, Files([manifest]), Files([backbone]))
    assert clips.read(0) == Failure("it is cut")
    assert clips.read(1).features_of(spec).shape == (3, 2)
