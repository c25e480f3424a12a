"""The user's MSVD clips, and projects made of them."""

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from lstm_ls.config.load import load_config
from lstm_ls.data.read import read_catalog
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.storage.digests import digest
from lstm_ls.video.files import find_videos

# Jobs side by side waste less than threads do.
ONE_THREAD = [f"{rule}=1" for rule in ("extract", "caption", "train", "finetune")]
UNCUT: dict[str, Any] = {"scenes": {"detector": None, "longest": None}}  # each file is one scene


class Clip(NamedTuple):
    name: str
    path: Path
    captions: list[str]


def clips_of(msvd: Path, *splits: str) -> list[Clip]:
    """Return the splits' clips that have a video, in an order that separates those of one source."""
    catalog = read_catalog(load_config({"datasets": {"msvd": {"root": msvd}}}).datasets["msvd"])
    videos, captions = VideoIndex(find_videos(msvd)), catalog.captions.groupby("clip")["caption"].agg(list)
    table = catalog.clips[catalog.clips["split"].isin(splits)]
    found = ((clip, videos.find(video)) for clip, video in zip(table["clip"], table["video"], strict=True))
    return sorted(
        (Clip(n, msvd / file, captions[n]) for n, file in found if file), key=lambda c: digest(c.name)
    )


def link(folder: Path, clips: Iterable[Clip]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for clip in clips:
        if not (folder / clip.path.name).is_symlink():
            (folder / clip.path.name).symlink_to(clip.path)


def run(project: Path, settings: dict[str, Any], *targets: str) -> None:
    """Write a project's settings, and run it. Projects that lie side by side share a cache."""
    project.mkdir(parents=True, exist_ok=True)
    (project / "config.yaml").write_text(yaml.safe_dump({"cache_dir": "../cache", **settings}))
    command = [Path(sys.executable).with_name("lstm-ls"), "run", "--set-threads", *ONE_THREAD, "--", *targets]
    subprocess.run(list(map(str, command)), cwd=project, stdout=sys.stderr, check=True)
