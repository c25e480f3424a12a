"""Sharing a limited scratch space among the jobs that write frames.

Each folder of frames holds a claim: the bytes that it may take. A writer raises its own claim, then adds up
all, and takes it back if they come to too much. That needs no lock, and a claim goes with its folder.
"""

from contextlib import suppress
from pathlib import Path

from lstm_ls.storage.atomic import size_of, write_text
from lstm_ls.workflow.planning.steps import WORK

CLAIM = "claim"
# For what is not pixels: a segment's record, and each clip's entry in it.
SEGMENT_EXTRA, CLIP_EXTRA = 8192, 256


def claim_room(folder: Path, pixels: int, clips: int, limit: float) -> bool:
    """Whether `folder` may take one more segment, of so many bytes of pixels."""
    held = size_of(folder)
    write_text(folder / CLAIM, str(held + pixels + SEGMENT_EXTRA + CLIP_EXTRA * clips))
    if _claimed() <= limit:
        return True
    write_text(folder / CLAIM, str(held))
    return False


def _claimed() -> int:
    """A folder is renamed when it is finished, so a count stands only if the names are the same after it."""
    while True:
        claims, total = set(WORK.glob(f"*/decode/*/*/{CLAIM}")), 0
        for claim in claims:
            with suppress(FileNotFoundError, ValueError):
                total += int(claim.read_text())
        if claims == set(WORK.glob(f"*/decode/*/*/{CLAIM}")):
            return total
