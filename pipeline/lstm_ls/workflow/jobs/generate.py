"""Writing captions for the clips that are scored."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lstm_ls.features.clips import Clip
from lstm_ls.features.dataset import ClipDataset
from lstm_ls.runtime.errors import Failure, UserError, listing
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.documents import write_document, write_json
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import clips_of, open_clips, scored_split
from lstm_ls.workflow.jobs.models import load_captioner, package_of
from lstm_ls.workflow.planning.steps import CaptionerPlan


def generate(
    job: Job,
    captioner: CaptionerPlan,
    split: str,
    seed: int,
    also_reversed: bool = False,
    *,
    clips: Path,
    features: Files = NO_FILES,
    backbones: Files = NO_FILES,
    models: Files = NO_FILES,
    reranker: Path | None = None,
    probe: Path | None = None,
    predictions: Path,
    details: Path,
) -> None:
    """Write the predictions as COCO results. A clip that gets no caption has an empty one, which scores 0."""
    rows = clips_of(clips, scored_split(clips, split))
    loaded = load_captioner(job, package_of(captioner, backbones, models, reranker, probe))
    dataset = open_clips(job, rows, features, backbones, loaded.frame_requests)
    read = partial(_read, dataset, job.threads, loaded.read_ahead)
    label = "forward" if also_reversed else "generate"
    found = progress_bar(label, len(rows), "clip", iterable=loaded.candidates(read()))
    by_clip = dict(zip(rows["clip"], found, strict=True))
    errors = {clip: one.error for clip, one in by_clip.items() if one.error}
    if errors and len(errors) == len(by_clip):
        causes = listing([f"{clip}: {error}" for clip, error in errors.items()], 5)
        raise UserError(f"No clip got a caption, so there is nothing to score:\n{causes}")
    write_json(
        predictions,
        [{"image_id": clip, "caption": one[0].caption if one else ""} for clip, one in by_clip.items()],
    )
    record = {
        "seed": seed,
        "parameters": loaded.backends[0].parameter_count,
        "errors": errors,
        "warnings": {clip: one.warning for clip, one in by_clip.items() if one.warning},
    }
    if also_reversed:
        from lstm_ls.features.reversal import reversed_clips

        assert loaded.reader
        backwards = loaded.candidates(reversed_clips(read(), dataset.spans, loaded.reader))
        found = progress_bar("reverse", len(rows), "clip", iterable=backwards)
        record["reversed"] = {clip: one[0].caption for clip, one in zip(by_clip, found, strict=True) if one}
    write_document(details, "details", record)


def _read(dataset: ClipDataset, workers: int, ahead: int) -> Iterator[Clip | Failure]:
    """Yield each clip, or why it cannot be decoded. A transient cause stops the job instead."""
    for span, clip in zip(dataset.spans, dataset.read_all(workers, ahead), strict=True):
        if isinstance(clip, Failure) and clip.is_transient:
            raise UserError(f"{span.path}: {clip.reason}.")
        yield clip
