"""A scene's picture and preview video. Decoder processes make each when it is first asked for."""

import os
import shutil
import stat
import tempfile
from pathlib import Path
from queue import LifoQueue
from typing import Any

from lstm_ls.collection.table import Scene
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.video.requests import EXCERPT_VERSION
from lstm_ls.video.workers import DecoderProcess

PICTURE_SIDE, PREVIEW_SIDE = 384, 640  # pixels, at most
DECODERS = 2  # for each, so that a page of pictures never holds up the scene that is open
SHIFTED = 0.01  # seconds; less than the margin that player.js keeps from a scene's ends


class Media:
    def __init__(self, videos: Path, cache_dir: Path, timeout: float) -> None:
        # Hidden, or previews within a project's video folder would be taken for its videos.
        self.videos, self.folder = videos.absolute(), cache_dir.absolute() / ".previews"
        self._is_temporary = not _made_private(self.folder)
        if self._is_temporary:
            self.folder = Path(tempfile.mkdtemp(prefix="lstm-ls-previews-"))
        self._idle = {action: LifoQueue[DecoderProcess]() for action in ("picture", "excerpt", "origin")}
        for queue in [*self._idle.values()] * DECODERS:
            queue.put(DecoderProcess(timeout))

    def close(self) -> None:
        if self._is_temporary:
            shutil.rmtree(self.folder, ignore_errors=True)

    def original(self, scene: Scene) -> Path:
        """Return a scene's video file. Where this raises `UserError`, the page plays the preview."""
        if abs(self._ask(scene, "origin")) > SHIFTED:
            raise UserError(
                f"{scene.video}: its timestamps do not start at zero, so a browser would play the wrong part."
            )
        return self.videos / scene.video

    def picture(self, scene: Scene) -> Path:
        return self._made(scene, "picture", ".jpg", PICTURE_SIDE)

    def preview(self, scene: Scene) -> Path:
        return self._made(scene, "excerpt", f"-{EXCERPT_VERSION}.mp4", PREVIEW_SIDE)

    def _made(self, scene: Scene, action: str, suffix: str, side: int) -> Path:
        if not (file := self.folder / f"{scene.key}{suffix}").exists():
            if not _made_private(self.folder):  # it may have been deleted meanwhile
                raise UserError(
                    f"{self.folder} can no longer be kept private from other users. "
                    "Start `lstm-ls review` again."
                )
            with atomic(file) as draft:
                self._ask(scene, action, draft, side)
        return file

    def _ask(self, scene: Scene, action: str, *arguments: object) -> Any:
        span, decoder = scene.span(self.videos), self._idle[action].get()
        try:
            outcome = span if isinstance(span, Failure) else decoder.ask(action, span, *arguments)
        finally:
            self._idle[action].put(decoder)
        if isinstance(outcome, Failure):
            raise UserError(f"{scene.video}: {outcome.reason}.")
        return outcome


def _made_private(folder: Path) -> bool:
    """Make a folder that only this user can open, since others may not be allowed to see the videos.

    Return False where that fails, as it does with another user's folder in a shared cache.
    """
    try:
        folder.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
        if folder.is_symlink() or folder.stat().st_uid != os.getuid():
            return False
        folder.chmod(stat.S_IRWXU)
        return stat.S_IMODE(folder.stat().st_mode) == stat.S_IRWXU  # some file systems ignore it
    except OSError:
        return False
