"""Writing captions for the clips that are scored."""

from collections.abc import Sequence
from pathlib import Path

from lstm_ls.captioning.folder import ModelPackage
from lstm_ls.config.settings import Generate
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.documents import write_document, write_json
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import clips_of, open_clips, scored_split
from lstm_ls.workflow.jobs.models import load_captioner, members_of
from lstm_ls.workflow.planning.steps import ModelPlan


def generate(
    job: Job,
    settings: Generate,
    split: str,
    ensemble: Sequence[ModelPlan],
    seed: int,
    *,
    clips: Path,
    features: Files = NO_FILES,
    backbones: Files = NO_FILES,
    models: Files = NO_FILES,
    reranker: Path | None = None,
    predictions: Path,
    details: Path,
) -> None:
    """Write the predictions as COCO results."""
    rows = clips_of(clips, scored_split(clips, split))
    captioner = load_captioner(job, ModelPackage(members_of(ensemble, backbones, models), settings, reranker))
    found = captioner.candidates(open_clips(job, rows, features, backbones, captioner.frame_requests))
    results = []
    for clip, candidates in zip(
        rows["clip"], progress_bar("generate", len(rows), "clip", iterable=found), strict=True
    ):
        if not candidates:
            raise UserError(f"{clip}: {candidates.error}.")
        results.append({"image_id": clip, "caption": candidates[0].caption})
    write_json(predictions, results)
    write_document(details, "details", {"seed": seed, "parameters": captioner.backends[0].parameter_count})
