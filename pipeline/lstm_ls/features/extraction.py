"""From a backbone's settings to its description, and from frames to features."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import EIGHT_BITS, VLM, Backbone
from lstm_ls.features.backbones import load_backbone
from lstm_ls.features.description import Description
from lstm_ls.features.merging import merge_tokens
from lstm_ls.features.sources import COMPANIONS, own_copy_advice, sources_of
from lstm_ls.features.weights import (
    MissingWeights,
    find_weights,
    first_weights,
    hub_commit,
    local_weights,
    weights_digest,
)
from lstm_ls.runtime.devices import without_tf32
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.layers import lay_out_by_token

# The most images in one forward pass; a run of 16 small frames counts as 4.
BATCH_IMAGES = 32


def describe(backbone: Backbone) -> Description:
    """Fetch the weights, prove that they load, and pin them. The settings are the user's own."""
    code = code_key(backbone.family).get("code")
    try:
        source, file = first_weights(sources_of(backbone), COMPANIONS.get(backbone.family, ()))
    except MissingWeights as error:
        raise MissingWeights(
            f"{error}\n{own_copy_advice(backbone.backbone)}"
            + (
                "\nOr use a backbone that needs neither VGG19 nor C3D: --config experiment=siglip2"
                if backbone.family in ("vgg19", "c3d")
                else ""
            )
        ) from error
    with ThreadPoolExecutor(1) as meanwhile:  # a gigabyte's digest takes as long as importing its library
        sha256 = meanwhile.submit(weights_digest, file)
        network, preprocessing = load_backbone(source, file, [backbone.family])
    if backbone.precision == "int8" and backbone.family != VLM:
        from lstm_ls.features.int8 import heavy_layers

        if not heavy_layers(network, preprocessing):
            raise UserError("`precision: int8` is for transformers, and this backbone is none. Use `mixed`.")
    overrides = backbone.model_dump(include={"channel_order", "mean"}, exclude_none=True)
    return Description(
        **source.model_dump(exclude={"revision"}),
        revision=hub_commit(file) if source.hub else None,
        sha256=sha256.result(),
        frames=backbone.frames,
        precision=backbone.precision,
        preprocessing=preprocessing.model_copy(update=overrides),
        code=code,
    )


def described_weights(
    description: Description, model_folder: Path | None = None, also: tuple[str, ...] = ()
) -> Path:
    """The very file that was described. A copy in the model folder, if there is one, comes first.

    The files named in `also` lie beside it.
    """
    companions = (*COMPANIONS.get(description.family, ()), *also)
    copy = model_folder / "backbones" / description.label if model_folder else None
    try:
        file = (
            local_weights(copy, companions)
            if copy and copy.exists()
            else find_weights(description, companions)
        )
    except MissingWeights as error:
        remedy = f"\nPut your copy at {copy} ({'a folder' if companions else 'a file'})." if copy else ""
        raise MissingWeights(f"{error}{remedy}") from error
    if weights_digest(file) != description.sha256:
        raise UserError(
            f"{file} is not the weight file of '{description.backbone}' that was used before: its SHA-256 "
            f"should be {description.sha256}. Restore that file, or delete this one if it was downloaded."
        )
    return file


class Extractor:
    """A clip goes through the network alone, so that its features never depend on other clips."""

    def __init__(
        self,
        description: Description,
        weights: Path,
        device: torch.device,
        allow_import: Collection[str] = (),
    ) -> None:
        network, _ = load_backbone(description, weights, allow_import)
        # Or one source's features would be stored under another's name.
        if description.code != code_key(description.family).get("code"):
            raise UserError(f"{description.family} was edited during the run. Run the same command again.")
        self.network = network.eval().to(device)
        lay_out_by_token(network)
        self.description = description
        self.device = device
        self.mean = torch.tensor(description.preprocessing.mean, device=device)
        self.std = torch.tensor(description.preprocessing.std, device=device)
        if description.precision in EIGHT_BITS and device.type == "cpu":
            from lstm_ls.features.int8 import heavy_layers, quantise

            # Each layer of a video-language model's tower is heavy, and a trial of it would take seconds.
            is_tower = description.family == VLM
            heavy = set(network.modules()) if is_tower else heavy_layers(network, description.preprocessing)
            quantise(network, heavy)
            if description.precision == "fast":
                merge_tokens(network)
            if is_tower:
                from lstm_ls.features.attention import replace_attention

                replace_attention(network.model)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """uint8 RGB (items, length, height, width, 3) -> float32 (items, features)."""
        if self.description.flow:
            from lstm_ls.features.flow import flow_images

            pixels = flow_images(pixels)
        size = BATCH_IMAGES if pixels.shape[1] == 1 else BATCH_IMAGES // 4
        batches = torch.tensor(pixels).split(size)
        # A copy, since each small tensor that is kept pins the freed memory around it.
        return torch.cat([self._features(batch) for batch in batches]).numpy().copy()

    def inputs(self, pixels: torch.Tensor) -> torch.Tensor:
        """As the network takes them."""
        pixels = pixels.to(self.device)
        if self.description.preprocessing.channel_order == "bgr":
            pixels = pixels.flip(-1)
        return ((pixels - self.mean) / self.std).permute(0, 4, 1, 2, 3).squeeze(2)

    @torch.inference_mode()
    def _features(self, pixels: torch.Tensor) -> torch.Tensor:
        inputs = self.inputs(pixels)
        if self.device.type == "cuda" and self.description.precision != "float32":
            with torch.autocast("cuda", torch.float16):
                features: torch.Tensor = self.network(inputs)
            if features.isfinite().all():  # otherwise float16 overflowed, and float32 takes over
                return features.float().cpu()
        with without_tf32():
            features = self.network(inputs)
        if not features.isfinite().all():
            raise UserError(f"'{self.description.backbone}' gives NaN or infinity. Check its weight file.")
        return features.cpu()
