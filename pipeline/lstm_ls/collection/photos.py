"""A user's picture as a search query."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from lstm_ls.runtime.errors import UserError
from lstm_ls.video.requests import Geometry


def read_photo(file: Path) -> Image.Image:
    """Return a picture as a viewer shows it: upright, in RGB, and white where it is transparent."""
    if not file.is_file():
        raise UserError(f"--image: there is no file {file}.")
    try:
        with Image.open(file) as opened:
            image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):  # of 16 bits, which `convert` would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(
            f"--image: {file} cannot be read as a picture. Give a JPEG, PNG or WebP file."
        ) from error


def as_frames(photo: Image.Image, geometry: Geometry) -> np.ndarray:
    """Return a picture as a clip of one frame for SigLIP, which is given all of it, resized."""
    resized = photo.resize(geometry.crop[::-1], Image.Resampling[geometry.interpolation.upper()])
    return np.asarray(resized)[None, None]
