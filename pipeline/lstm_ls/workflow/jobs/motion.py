"""Learning which words depend on motion."""

import logging
from pathlib import Path

import numpy as np

from lstm_ls.captioning.motion.probe import probe_inputs, write_probe
from lstm_ls.config.settings import Pool
from lstm_ls.features.clips import Clip
from lstm_ls.features.pooling import mean_pool
from lstm_ls.features.spec import BackboneSpec, text_backbone
from lstm_ls.storage.digests import digest
from lstm_ls.training.motion import Example, fit_probe
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.clips import clips_of, open_clips, references_of
from lstm_ls.workflow.jobs.files import feature_spec
from lstm_ls.workflow.planning.changes import seal

logger = logging.getLogger(__name__)

MOST_CLIPS = 10_000  # plenty for a linear model


def motion_probe(
    job: Job, *, clips: Path, captions: Path, features: Files, backbones: Files, probe: Path
) -> None:
    rows = clips_of(clips, "train").sort_values("clip", key=lambda names: names.map(digest))[:MOST_CLIPS]
    appearance = text_backbone(feature_spec(step, backbones) for step in job.step.all("extract"))
    dataset, references = open_clips(job, rows, features, backbones), references_of(captions, rows["clip"])
    examples = [
        Example(*probe_inputs(clip, appearance), _mean_features(clip, appearance), texts, source)
        for clip, texts, source in zip(
            map(dataset.read, range(len(rows))), references.values(), rows["source"], strict=True
        )
        if isinstance(clip, Clip) and texts
    ]
    fitted = fit_probe(examples)
    logger.debug("These phrases depend on motion: %s", fitted.phrases)
    write_probe(probe, fitted)
    seal(probe)


def _mean_features(clip: Clip, spec: BackboneSpec | None) -> np.ndarray:
    return mean_pool(clip.features_of(spec), Pool(normalise=True)) if spec else np.zeros(1)
