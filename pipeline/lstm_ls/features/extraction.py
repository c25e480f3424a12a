"""From frames to features, by a backbone's network."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch

from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import VLM
from lstm_ls.features.backbones import load_backbone
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.features.views import distinct_views
from lstm_ls.runtime.devices import without_tf32
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.layers import lay_out_by_token

# The most images in one forward pass; a run of 16 small frames counts as 4.
BATCH_IMAGES = 32


class Extractor:
    """Computes a backbone's features, one clip at a time, so that they never depend on other clips."""

    def __init__(
        self,
        spec: BackboneSpec,
        weights: Path,
        device: torch.device,
        allow_import: Collection[str] = (),
    ) -> None:
        network, _ = load_backbone(spec, weights, allow_import)
        # Otherwise the edited code's features would be stored under the name of the old code's.
        if spec.code != code_key(spec.family).get("code"):
            raise UserError(f"{spec.family} was edited during the run. Run the same command again.")
        self.network = network.eval().to(device)
        lay_out_by_token(network)
        self.spec = spec
        self.device = device
        self._last_pixels, self._last_features = np.zeros(0, np.uint8), np.zeros(0, np.float32)
        self.mean = torch.tensor(spec.preprocessing.mean, device=device)
        self.std = torch.tensor(spec.preprocessing.std, device=device)
        if spec.precision == "int8" and device.type == "cpu":
            from lstm_ls.features.int8 import heavy_layers, quantise

            # Each layer of a video-language model's encoder is heavy, and a trial of it would take seconds.
            is_vlm = spec.family == VLM
            heavy = set(network.modules()) if is_vlm else heavy_layers(network, spec.preprocessing)
            quantise(network, heavy)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Map uint8 RGB (items, length, height, width, 3) to float32 (items, features).

        A clip that equals the one before it, as on a slide or from an idle camera, is not computed again.
        """
        if not np.array_equal(pixels, self._last_pixels):
            self._last_features, self._last_pixels = self._extract(pixels), pixels.copy()
        return self._last_features

    def _extract(self, pixels: np.ndarray) -> np.ndarray:
        if self.spec.flow:
            from lstm_ls.features.flow import flow_images

            pixels = flow_images(pixels)
        if self.spec.views > 1:
            pixels = distinct_views(pixels, self.spec.views)
        size = BATCH_IMAGES if pixels.shape[1] == 1 else BATCH_IMAGES // 4
        batches = torch.tensor(pixels).split(size)
        # A copy, since each small tensor that is kept pins the freed memory around it.
        return torch.cat([self._features(batch) for batch in batches]).numpy().copy()

    def inputs(self, pixels: torch.Tensor) -> torch.Tensor:
        """Return uint8 frames as the network's input: normalised, with channels first."""
        pixels = pixels.to(self.device)
        if self.spec.preprocessing.channel_order == "bgr":
            pixels = pixels.flip(-1)
        return ((pixels - self.mean) / self.std).permute(0, 4, 1, 2, 3).squeeze(2)

    @torch.inference_mode()
    def _features(self, pixels: torch.Tensor) -> torch.Tensor:
        inputs = self.inputs(pixels)
        if self.device.type == "cuda" and self.spec.precision != "float32":
            with torch.autocast("cuda", torch.float16):
                features: torch.Tensor = self.network(inputs)
            if features.isfinite().all():  # otherwise float16 overflowed, and float32 takes over
                return features.float().cpu()
        with without_tf32():
            features = self.network(inputs)
        if not features.isfinite().all():
            raise UserError(f"'{self.spec.backbone}' gives NaN or infinity. Check its weight file.")
        return features.cpu()
