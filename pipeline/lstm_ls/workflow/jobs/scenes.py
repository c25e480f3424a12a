"""Reading long videos through, for their cuts and their speech."""

import functools
from pathlib import Path

from lstm_ls.collection import speech
from lstm_ls.collection.segmentation import divide_into_scenes
from lstm_ls.collection.transcripts import transcribe_videos
from lstm_ls.collection.video_folder import VideoFolder
from lstm_ls.config.project import Scenes, Speech
from lstm_ls.data.inventory import read_probed, with_reviews
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.planning.steps import STAGES


def scenes(
    job: Job,
    settings: Scenes,
    videos: Path,
    probed: Path,
    matched: Path | None = None,
    words: Path | None = None,
) -> None:
    items = with_reviews(read_probed(videos), [matched] if matched else [])
    cuts = Cache(
        job.config.cache_dir, "cuts", settings.detector, settings.threshold, STAGES["scenes"].version
    )
    transcripts = read_document(words, "words")["items"] if words else []
    found = divide_into_scenes(video_folder(job), items, settings, cuts, transcripts)
    write_document(probed, "probe", {"items": [scene._asdict() for scene in found]})


def whisper(job: Job, settings: Speech, converted: Path) -> None:
    folder = speech.prepare(settings, job.config.cache_dir / "whisper")
    speech.Transcriber(folder, settings.language, 1)  # it refuses an unknown language
    write_document(converted, "whisper", {"name": folder.name})


def transcribe(job: Job, converted: Path, probed: Path, words: Path) -> None:
    settings, name = job.step.one("whisper").settings["settings"], read_document(converted, "whisper")["name"]

    @functools.cache
    def transcriber() -> speech.Transcriber:  # it is loaded only if a window is not in the cache
        folder = job.config.cache_dir / "whisper"
        model = folder / name if (folder / name).exists() else speech.prepare(settings, folder)
        return speech.Transcriber(model, settings.language, job.threads)

    cache = Cache(job.config.cache_dir, "speech", name, settings.language, STAGES["transcribe"].version)
    found = transcribe_videos(
        video_folder(job), read_probed(probed), lambda sound: transcriber()(sound), cache
    )
    write_document(words, "words", {"items": found})


def video_folder(job: Job) -> VideoFolder:
    """Return the data set's videos, which are read on the job's threads and report failures to it."""
    config, path = job.config, Path(job.dataset.video_folder or "")
    durations = Cache(config.cache_dir, "durations", STAGES["probe"].version)
    return VideoFolder(path, durations, job.threads, config.decode_timeout, job.note_failure)
