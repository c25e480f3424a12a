"""Run a backbone over a shard's frames, add the features to the store, and write the shard's manifest."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lstm_ls.errors import UserError
from lstm_ls.features import store
from lstm_ls.planning.steps import Step
from lstm_ls.progress import progress_bar
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import feature_store, read_description, read_probed, store_name
from lstm_ls.storage.arrays import DamagedArrays
from lstm_ls.storage.atomic import remove
from lstm_ls.storage.documents import read_document, write_document


def run(job: Job, weights: Step, probe: Step, decode: Step) -> None:
    description, frames = read_description(weights), job.files(decode)[0]
    features = feature_store(job, store_name(description))
    problems = read_document(frames / "problems.json", "problems")["problems"]
    keys = {item.key for item in read_probed(job, probe) if item.key and item.key not in problems}
    stored = store.index(features)
    if new := keys - stored.keys():
        with suppress(DamagedArrays):  # reported below
            store.append(features, _extract(job, weights, frames, new))
        stored = store.index(features)
    if keys - stored.keys():
        remove(frames)
        raise UserError(
            f"{frames} was damaged or out of date, and has been removed. Run the same command again."
        )
    warnings = {key: stored[key].warning for key in sorted(keys) if stored[key].warning}
    write_document(
        job.outputs[0], "manifest", {"store": features.name, "problems": problems, "warnings": warnings}
    )


def _extract(job: Job, weights: Step, frames: Path, keys: set[str]) -> Iterator[store.Entry]:
    # Imported here, so that a shard with nothing new does not wait for torch.
    from lstm_ls.devices import choose_device
    from lstm_ls.features.extraction import Extractor, described_weights

    description = read_description(weights)
    file = described_weights(description, weights.settings.get("model"))
    extractor = Extractor(description, file, choose_device(job.config.device))
    with progress_bar(job.label, len(keys), "clip") as progress:
        for segment in sorted({place.segment for key, place in store.index(frames).items() if key in keys}):
            for entry in store.read_segment(segment):
                if entry.key in keys:
                    yield store.Entry(entry.key, extractor(entry.rows), entry.warning)
                    progress.update()
