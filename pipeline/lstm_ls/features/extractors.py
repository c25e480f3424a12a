"""The function from a clip's frames to its features, for any backbone. Only one with weights loads torch."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lstm_ls.config.settings import MOTION
from lstm_ls.features.spec import BackboneSpec

if TYPE_CHECKING:
    import torch


def load_extractor(
    spec: BackboneSpec, model_folder: Path | None, device: "torch.device | str", allow_import: Collection[str]
) -> Callable[[np.ndarray], np.ndarray]:
    """Load a backbone, of whose weights `model_folder` may hold a copy."""
    if spec.family == MOTION:
        from lstm_ls.features.motion import motion_features

        return motion_features
    from lstm_ls.features.extraction import Extractor
    from lstm_ls.features.pinning import pinned_weights
    from lstm_ls.runtime.devices import choose_device

    weights = pinned_weights(spec, model_folder)
    return Extractor(
        spec, weights, choose_device(device) if isinstance(device, str) else device, allow_import
    )
