"""What `lstm-ls init` tells the user: what it found, what a run will do, and how long that takes."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from lstm_ls.cli import advice
from lstm_ls.cli.advice import rounded_time
from lstm_ls.runtime import gpus
from lstm_ls.runtime.errors import counted, listing, visible

if TYPE_CHECKING:
    from lstm_ls.captioning.choices import ModelChoice
    from lstm_ls.data.catalog import Catalog
    from lstm_ls.data.layouts.selection import Selection


def ignored_files(found: "Selection", videos: Path, config: Path) -> Iterator[str]:
    """Say which files among the videos are not used as captions, and how to use them."""
    if other := next(iter(found.tables or found.sidecars), None):
        yield (
            f"Note: files such as {visible(other)} do not look like captions, so they are ignored. "
            f"To train on them, delete {config}, and run this command again with --captions PATH."
        )
    if subtitles := next(iter(found.subtitles), None):
        first = "move those other files away, " if other else ""
        yield (
            f"Note: subtitle files such as {visible(subtitles)} are ignored, because subtitles usually hold "
            f"speech. If yours describe what is seen and you want to train on them, {first}delete {config}, "
            f"and add --captions {visible(shlex.quote(str(videos)))} to this command."
        )


def collection_plan(count: int, choice: "ModelChoice") -> Iterator[str]:
    """Say what a run does with `count` videos that have no captions."""
    yield f"Found {counted(count, 'video')}."
    yield "A run will split each video into scenes, caption the scenes, and build a search index."
    if choice.name or choice.folder:
        yield f"It will write the captions with {_model(choice)}."
        also = "" if choice.server else ", and any weights for captioning that this machine lacks"
        yield f"The first run downloads the model for searching (1.5 GB){also}."
    else:
        yield "The first run downloads the models (2.5 GB)."


def collection_time(
    videos: Path, sizes: Mapping[str, int], choice: "ModelChoice", config: Path
) -> Iterator[str]:
    """Say how long a collection's first run takes, and with which settings it would be quicker or better."""
    from lstm_ls.workflow.planning.inventory import shards_for

    if reason := _why_no_estimate(choice):
        yield reason
        return
    if not (footage := advice.estimate_footage(videos, sizes)):
        yield "The run's time cannot be estimated, because none of the videos that were tried could be read."
        return
    cores = advice.useful_cores(shards_for(sizes.values()))
    times = advice.collection_seconds(footage, cores)
    careful, quick, self_taught = map(rounded_time, times)
    yield (
        f"There is about {rounded_time(footage.seconds)} of video, or roughly "
        f"{counted(int(float(f'{footage.scenes:.2g}')), 'scene')} if it has a typical number of cuts."
    )
    yield f"Estimated time on {counted(cores, 'CPU core')}, not counting downloads:"
    yield f"  about {quick if choice.effort == 'quick' else careful} with the present settings"
    if choice.effort == "quick":
        yield f"  about {careful} for better captions: set `effort: careful` in {config}"
    elif quick != careful:
        yield f"  about {quick} for less accurate captions: set `effort: quick` in {config}"
    # With an effort of its own, a self-taught collection would keep that effort for every scene.
    if not choice.effort and times.self_taught < times.careful and self_taught != careful:
        yield f"  about {self_taught} for captions between those two: set `self_taught: true` in {config}"
    yield from _gpu_note()


def dataset(catalog: "Catalog", *, has_videos: bool) -> Iterator[str]:
    """Say how many clips and captions there are, and how they are split."""
    splits = ", ".join(f"{count:,} {split}" for split, count in catalog.clips["split"].value_counts().items())
    clips, captions = counted(len(catalog.clips), "clip"), counted(len(catalog.captions), "caption")
    yield f"Found {clips} ({splits}) with {captions}."
    if has_videos:
        yield "If the run finds copies of a clip, it moves them into one split, so these numbers may change."
    yield from (f"Note: {note}" for note in catalog.notes)


def missing_videos(catalog: "Catalog", files: Collection[str], config: Path) -> Iterator[str]:
    if missing := list(catalog.clips.loc[~catalog.clips["video"].isin(list(files)), "clip"]):
        yield (
            "Warning: these clips have captions but no video file, so the run would stop with an error:\n"
            f"{listing(missing, 5)}\n"
            f"Add their videos, or leave them out by setting `missing_clips: skip` in {config}."
        )


def training_plan(catalog: "Catalog", experiment: str, choice: "ModelChoice") -> Iterator[str]:
    """Say what a run does with captioned videos, and how long it takes."""
    if choice.server:
        work = f"caption the test clips with {_model(choice)}, and score the captions"
    else:
        work = f"fine-tune {_model(choice)} on your captions, and score it on the test clips"
    yield f"The experiment is `{experiment}`: a run will {work}."
    if reason := _why_no_estimate(choice):
        yield reason
        return
    cores = advice.useful_cores()
    splits = {str(split): count for split, count in catalog.clips["split"].value_counts().items()}
    yield (
        f"If the clips are short, that takes about {rounded_time(advice.training_seconds(splits, cores))} "
        f"on {counted(cores, 'CPU core')}, not counting downloads."
    )
    yield from _gpu_note()


def features(key: str, dimensions: int) -> str:
    return (
        f"The features have {dimensions:,} dimensions, and their clips have names like '{visible(key)}'. "
        "A model trained on them can caption only features of the same kind, not video files."
    )


def no_java(config: Path) -> str:
    return (
        "Note: Java was not found, so the METEOR score is turned off. "
        f"To get that score, install Java and set `meteor: true` in {config}."
    )


def unreadable_captions(error: Exception, config: Path) -> str:
    return (
        f"{error}\n{config} has been written anyway. Fix the problem above, in the captions or in that file, "
        "and then run `lstm-ls run` in its folder."
    )


def _why_no_estimate(choice: "ModelChoice") -> str | None:
    from lstm_ls.config.settings import SHORT_PROMPT

    if choice.server:
        return "The run's time cannot be estimated, because it depends on the server's speed."
    if choice.name or choice.folder:
        return "The run's time cannot be estimated, because only the default model has been timed."
    if choice.prompt not in (None, SHORT_PROMPT):
        return "The run's time cannot be estimated, because it depends on how long the model's answers are."
    return None


def _gpu_note() -> Iterator[str]:
    if gpus.is_offered():
        yield "This machine has a GPU, which should be faster than that. There is no estimate for a GPU."


def _model(choice: "ModelChoice") -> str:
    name = visible(choice.name or choice.folder or "the default model")
    return f"{name}, by sending frames to {choice.server}" if choice.server else name
