"""Sharing a limited scratch space among the processes that write decoded frames.

Each folder of frames holds a claim: the bytes that it may take. A writer raises its own claim, then adds up
all, and takes it back if they come to too much. That needs no lock, and a claim goes with its folder.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lstm_ls.storage.atomic import size_of, write_text

CLAIM = "claim"
# For what is not pixels: a segment's record, and each clip's entry in it.
SEGMENT_EXTRA, CLIP_EXTRA = 8192, 256


@dataclass(frozen=True)
class ScratchSpace:
    root: Path
    folders: str  # a pattern below `root` that matches every folder of frames
    limit: float  # in bytes

    def claim(self, folder: Path, pixels: int, clips: int) -> bool:
        """Reserve space in `folder` for a segment with so many bytes of pixels. Return whether it fits."""
        held = size_of(folder)
        write_text(folder / CLAIM, str(held + pixels + SEGMENT_EXTRA + CLIP_EXTRA * clips))
        if self._claimed() <= self.limit:
            return True
        write_text(folder / CLAIM, str(held))
        return False

    def _claimed(self) -> int:
        """Return the sum of all claims. It counts again if a finished folder was renamed meanwhile."""
        pattern = f"{self.folders}/{CLAIM}"
        while True:
            claims, total = set(self.root.glob(pattern)), 0
            for claim in claims:
                with suppress(FileNotFoundError, ValueError):
                    total += int(claim.read_text())
            if claims == set(self.root.glob(pattern)):
                return total
