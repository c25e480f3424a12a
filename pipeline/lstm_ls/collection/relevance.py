"""What the search's cosines mean: which hits are good, and which scenes are title cards.

The numbers were chosen on training clips, and hold only for the default backbone's weights.
"""

from collections.abc import Callable, Sequence

import numpy as np

CALIBRATED = "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"  # siglip2-base-patch16-224
GOOD_TEXT, GOOD_PICTURE = 0.09, 0.8  # the least score of a good hit
# Random letters match every picture fairly well, and so can reach that score. Their vectors lie together.
NONSENSE, NEAR_NONSENSE = "sdfkjh", 0.92

CARDS = ("a title card with text", "a presentation slide", "text on a plain background", "closing credits")
FOOTAGE = (
    "a photo",
    "a frame of a video",
    "a photo of a person, an animal or a place",
    "a cartoon",
    "a video game",
)
CARD_MARGIN = 0.02  # by which a title card's mean cosine with CARDS exceeds that with FOOTAGE


def is_nonsense(vector: np.ndarray, nonsense: np.ndarray) -> bool:
    """Return whether a query means nothing to the text encoder. `nonsense` is the vector of NONSENSE."""
    return bool(vector @ nonsense >= NEAR_NONSENSE)


def card_direction(embed: Callable[[Sequence[str]], np.ndarray]) -> np.ndarray:
    """Return the vector whose product with a title card's is at least CARD_MARGIN."""
    return np.subtract(embed(CARDS).mean(0), embed(FOOTAGE).mean(0))
