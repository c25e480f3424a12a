"""The small copies of a span's frames, in which the boundaries of shots are looked for."""

from functools import cached_property

import cv2
import numpy as np

SIZE = 64, 36
LEAST_CONTRAST = 3.0  # of 255; less would make noise look like a change


class Thumbnails:
    """BGR pictures of `SIZE`, and their times. Differences are mean absolute ones, in levels of 255."""

    def __init__(self, times: np.ndarray, pictures: list[np.ndarray]) -> None:
        self.times, self.pictures = times, pictures

    @cached_property
    def steps(self) -> np.ndarray:
        """Each picture's difference from the one before it."""
        return np.array([self.difference(max(0, frame - 1), frame) for frame in range(len(self.times))])

    @cached_property
    def _deviations(self) -> list[float]:
        return [float(cv2.meanStdDev(picture)[1].sum()) / 3 for picture in self.pictures]

    def difference(self, first: int, second: int) -> float:
        return cv2.norm(self.pictures[first], self.pictures[second], cv2.NORM_L1) / self.pictures[first].size

    def contrast(self, *frames: int) -> float:
        """Return the highest standard deviation of these pictures: what a difference is measured against."""
        return max(LEAST_CONTRAST, *(self._deviations[one] for one in frames))

    def grey(self, frame: int) -> np.ndarray:
        return cv2.cvtColor(self.pictures[frame], cv2.COLOR_BGR2GRAY)

    def at(self, time: float) -> int:
        """Return the frame that is on show at a time, or the first."""
        return max(0, int(self.times.searchsorted(time + 0.001, "right")) - 1)

    def near(self, frame: int, seconds: float) -> range:
        """Return the frames that start less than so many seconds from this one."""
        reach = seconds - 0.002
        return range(*self.times.searchsorted([self.times[frame] - reach, self.times[frame] + reach]))
