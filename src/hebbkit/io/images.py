"""A folder of small images as patterns."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from hebbkit.core.errors import InputError
from hebbkit.io.patterns import Patterns


def read_images(folder: Path, longest: int, shape: tuple[int, int] | None = None) -> Patterns:
    """Each image as darkness from 0 to 1, resized to `shape`.

    By default that is the first image's shape, shrunk to at most `longest` pixels a side.
    """
    readable = {s for s, kind in Image.registered_extensions().items() if kind in _FORMATS}
    paths = sorted(p for p in folder.iterdir() if p.suffix.lower() in readable and p.name[0] != ".")
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(_FORMATS)}).")
    rows = []
    for path in paths:
        image = _grey(path)
        shrink = max(1, max(image.size) / longest)
        shape = shape or (max(1, round(image.height / shrink)), max(1, round(image.width / shrink)))
        rows.append(1 - np.asarray(image.resize(shape[::-1], Image.Resampling.BOX), float).ravel())
    return Patterns(np.array(rows), [path.stem for path in paths], None, shape)


_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")


def _grey(path: Path) -> Image.Image:
    """Lightness from 0 to 1, upright, with anything transparent taken as white paper."""
    try:
        with Image.open(path, formats=_FORMATS) as file:
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith(("I", "F")):  # More than 8 bits, which `convert` would clip.
                values = np.asarray(image, np.float32)
                return Image.fromarray(values / (values.max() or 1))
            paper = Image.new("RGBA", image.size, "white")
            grey = Image.alpha_composite(paper, image.convert("RGBA")).convert("L")
            return Image.fromarray(np.asarray(grey, np.float32) / 255)
    except Exception as error:  # A damaged file fails in many ways.
        raise InputError(f"{path} is not a readable image: {error}") from None
