"""Comparisons of made-up systems, for the tables and the page."""

import numpy as np

from lstm_ls.report.comparison import Comparison, System
from lstm_ls.report.page import Origin, render
from lstm_ls.scoring.statistics import CIDER, ClipScores

SCORES = dict.fromkeys(("bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l"), 41.5)
BASELINES = {
    "constant": {"caption": "一只猫 & $5", "chosen_on": "training", "scores": SCORES | {"cider": 14.4}},
    "human": {"clips": 30, "scores": SCORES | {"cider": 933.9}},
}


def system(name, ciders, losses=(3, 2), is_trained=True, **more):
    """`ciders` is (seeds, clips)."""
    parts = np.full((*np.shape(ciders), 11), 5.0)
    parts[..., CIDER] = ciders
    clips = [f"clip{number}" for number in range(parts.shape[1])]
    return System(
        name=name,
        seed_scores=[SCORES | {"cider": float(np.mean(own))} for own in ciders],
        clip_scores=ClipScores(clips, parts, is_trained),
        shown_seed=0,
        captions={clip: f"{name} sees {clip}" for clip in clips},
        memorised=0,
        trainings=[{"parameters": 10**6, "best_epoch": 1, "epochs": [{"loss": loss} for loss in losses]}],
        published={"bleu4": 51.1},
        **more,
    )


def comparison(*systems, **more):
    return Comparison("my_study on msvd", "30 test clips", systems, systems[0], ["a reason"], [], **more)


def report_of(study, lists=()):
    """The page, without pictures."""
    references = {clip: ["A reference"] for clip in study.control.captions}
    return render(study, references, {}, lists, {"train": 1}, Origin("Study", "my_study", "1.0", None))
