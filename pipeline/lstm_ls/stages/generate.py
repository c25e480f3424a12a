"""Caption the clips that are scored, as COCO results."""

from lstm_ls.config.settings import Generate
from lstm_ls.model.writer import Writer
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.devices import choose_device
from lstm_ls.stages.job import Job
from lstm_ls.stages.splits import clips_of, scored_split, videos_of
from lstm_ls.storage.documents import write_json


def run(
    job: Job, settings: Generate, usable: Step, pool: Step, train: Step, rank: Step | None = None
) -> None:
    clips = clips_of(usable, scored_split(usable))
    writer = Writer.load(
        train.outputs()[0],
        choose_device(job.config.device),
        settings,
        rank.outputs()[0] if rank else None,
        job.config.cache_dir,
        job.config.allow_import,
    )
    found = writer(videos_of(pool, clips))
    results = [
        {"image_id": clip, "caption": best[0].caption} for clip, best in zip(clips, found, strict=True)
    ]
    write_json(job.outputs[0], results)
