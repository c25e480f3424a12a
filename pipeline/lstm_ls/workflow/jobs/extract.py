"""From a shard's videos to stored features: sampling frames, and running a backbone over them."""

from pathlib import Path

from lstm_ls.features import store
from lstm_ls.features.scratch import ScratchSpace
from lstm_ls.features.shard import Shard
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import write_document
from lstm_ls.video.requests import Span
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.files import read_items, read_spec
from lstm_ls.workflow.planning.steps import WORK


def decode(job: Job, backbone: Path, probed: Path, frames: Path, sampled: Path | None = None) -> None:
    scratch = ScratchSpace(WORK, "*/decode/*/*", 1e9 * job.config.scratch_gb)
    _shard(job, backbone, probed, sampled).decode(frames, scratch)


def extract(
    job: Job, backbone: Path, probed: Path, frames: Path, stored: Path, sampled: Path | None = None
) -> None:
    shard = _shard(job, backbone, probed, sampled)
    features, failures, warnings = shard.extract(frames, job.step.one("weights").settings["model"])
    for key in failures.keys() & shard.spans.keys():
        job.note_failure(shard.spans[key], failures[key])
    problems = {key: failure.reason for key, failure in failures.items()}
    write_document(stored, "manifest", {"store": features.name, "problems": problems, "warnings": warnings})


def import_features(job: Job, file: Path, stored: Path) -> None:
    """Copy a file's features into a store, keyed by the names that they came with."""
    from lstm_ls.features.imported import read_features

    with atomic(stored) as draft:
        store.append(draft, read_features(file))


def _shard(job: Job, backbone: Path, probed: Path, sampled: Path | None) -> Shard:
    """Return the job's shard, with the clips whose first frame decodes."""
    folder = Path(job.dataset.video_folder or "")
    spans = {
        item.key: Span(folder / item.video, item.start, item.end)
        for item in read_items(probed, sampled)
        if item.key
    }
    return Shard(read_spec(backbone), spans, job.config, job.threads)
