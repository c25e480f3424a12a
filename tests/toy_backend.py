"""A whole backend in one file. It needs no training and no features: it names the colour of a frame."""

import numpy as np

from lstm_ls.captioning.backends.interface import Backend, Candidate
from lstm_ls.features.clips import FrameRequest
from lstm_ls.video.requests import Geometry, Sampling

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255), "white": (255, 255, 255)}
FRAMES = FrameRequest(Sampling(count=2, length=1), Geometry((8, 8), (8, 8), "bilinear"))


class ColourBackend(Backend):
    @classmethod
    def load(cls, card, folder, device, allow_import):
        return cls(card)

    @classmethod
    def frame_request(cls, card):
        return FRAMES

    def generate(self, clips, n, max_words=None, length_penalty=0.0):
        found = []
        for clip in clips:
            mean = clip.frames[FRAMES].pixels.reshape(-1, 3).mean(0)
            nearest = sorted(COLOURS, key=lambda name: np.linalg.norm(mean - COLOURS[name]))
            found.append([Candidate(f"A {name} wall in Paris.", 0.0) for name in nearest[:n]])
        return found
