"""A folder of images as small patterns."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans
from hebbkit.io.patterns import Patterns

_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")

# Pillow decodes a whole image at once, so these limits are what hold memory to about 1 GB.
_MOST_PIXELS = 175_000_000  # PNG and baseline JPEG take at most 4 bytes a pixel.
_MOST_BUFFERED_PIXELS = 55_000_000  # The other decoders keep copies, of up to 16 bytes in all.
_LONGEST_SIDE = 100_000
_BAND_PIXELS = 2**20

_WHITES = (255, 4095, 65535)  # for 8, 12 and 16 bits
_OVERSHOOT = 1.5  # Filtering can leave floats somewhat above white.


class _Shrunk(NamedTuple):
    """An image at the size of a pattern, with values as its file holds them."""

    values: Array
    """The mean over each cell, where transparent pixels count as 0."""
    paper: Array
    """The share of each cell that is transparent."""
    kind: str
    """One of "8-bit", "integer" and "float"."""
    brightest: float
    negative: bool
    """Whether the file says that 0 is white."""

    def darkness(self, white: float) -> Array:
        """Each cell from 0 to 1, given the value that stands for white."""
        level = self.values.astype(float).ravel() / white
        return np.asarray(np.clip(level if self.negative else 1 - level - self.paper.ravel(), 0, 1))


def read_images(folder: Path, longest: int, shape: tuple[int, int] | None = None) -> Patterns:
    """Each image as darkness from 0 to 1, resized to `shape`.

    By default that is the first image's shape, shrunk to at most `longest` pixels a side. Images
    are turned upright, and whatever is transparent or NaN is taken as white paper.

    A file of more than 8 bits does not say which value is white. So a folder's integer images
    share one white, and its float images another: the least of 255, 4,095 and 65,535 that holds
    them all. A dim image thus stays dimmer than the rest. Floats from 0 to 1 have a white of 1.
    """
    readable = {s for s, kind in Image.registered_extensions().items() if kind in _FORMATS}
    paths = sorted(p for p in folder.iterdir() if p.suffix.lower() in readable and p.name[0] != ".")
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(_FORMATS)}).")
    images = [_read(paths[0], longest, shape)]
    height, width = images[0].values.shape
    images += [_read(path, longest, (height, width)) for path in paths[1:]]
    brightest: dict[str, float] = {}
    for image in images:
        brightest[image.kind] = max(brightest.get(image.kind, 0), image.brightest)
    rows = [image.darkness(_white(image, brightest[image.kind])) for image in images]
    return Patterns(np.array(rows), [path.stem for path in paths], None, (height, width))


def _white(image: _Shrunk, brightest_of_kind: float) -> float:
    if image.kind == "float" and image.brightest <= _OVERSHOOT:
        return 1
    room = _OVERSHOOT if image.kind == "float" else 1
    return next((w for w in _WHITES if brightest_of_kind <= room * w), brightest_of_kind)


def _read(path: Path, longest: int, shape: tuple[int, int] | None) -> _Shrunk:
    try:
        with warnings.catch_warnings():
            # Pillow warns of sizes that are checked here, and of damaged metadata that it skips.
            warnings.filterwarnings("ignore", module=r"PIL\.")
            with Image.open(path, formats=_FORMATS) as image:
                _check_size(image)
                return _shrink(image, longest, shape)
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} is too large. Shrink it first. The limits are {_MOST_PIXELS:,} pixels for PNG "
            f"and baseline JPEG, {_MOST_BUFFERED_PIXELS:,} for other images, and "
            f"{_LONGEST_SIDE:,} a side."
        ) from None
    except Exception as error:  # A damaged file fails in many ways.
        raise InputError(f"{path} is not a readable image: {error}") from None


def _check_size(image: Image.Image) -> None:
    """Raise the error that Pillow raises past its own limit, before anything is decoded."""
    buffered = image.format not in ("PNG", "JPEG", "MPO") or image.info.get("progressive")
    buffered = buffered or (image.format == "PNG" and getattr(image, "is_animated", False))
    most = _MOST_BUFFERED_PIXELS if buffered else _MOST_PIXELS
    if image.width * image.height > most or max(image.size) > _LONGEST_SIDE:
        raise Image.DecompressionBombError


def _shrink(image: Image.Image, longest: int, shape: tuple[int, int] | None) -> _Shrunk:
    """Narrow the image a band at a time, so that it is never copied whole, and then shorten it."""
    image.load()
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    sideways = orientation in (5, 6, 7, 8)
    height, width = image.size if sideways else image.size[::-1]
    shrink = max(1, max(image.size) / longest)
    rows, columns = shape or (max(1, round(height / shrink)), max(1, round(width / shrink)))
    kind = {"I": "integer", "F": "float"}.get(image.mode[0], "8-bit")
    narrowed, brightest = [], 0.0
    for band in _upright_bands(image, sideways, orientation in (3, 4, 7, 8)):
        values, paper = _layers(band, kind)
        brightest = max(brightest, float(values.max()))
        narrowed.append([_resized(layer, band.height, columns) for layer in (values, paper)])
    values, paper = (_resized(np.vstack(b), rows, columns) for b in zip(*narrowed, strict=True))
    # Pillow turns 8-bit negatives into positives itself.
    photometric = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation)
    return _Shrunk(values, paper, kind, brightest, kind != "8-bit" and photometric == 0)


def _upright_bands(image: Image.Image, sideways: bool, backwards: bool) -> Iterator[Image.Image]:
    """Yield horizontal bands of the upright picture, from the top down."""
    length, across = image.size if sideways else image.size[::-1]
    for band in spans(length, 1 + _BAND_PIXELS // across)[:: -1 if backwards else 1]:
        box = (band.start, 0, band.stop, across) if sideways else (0, band.start, across, band.stop)
        yield ImageOps.exif_transpose(image.crop(box))


def _layers(band: Image.Image, kind: str) -> tuple[Array, Array]:
    """A band's grey values, and where paper shows through that they do not include."""
    if kind == "8-bit":
        if band.has_transparency_data:
            white = Image.new("RGBA", band.size, "white")
            band = Image.alpha_composite(white, band.convert("RGBA"))
        return np.asarray(band.convert("L")), np.zeros(band.size[::-1], np.float32)
    values = np.asarray(band, np.float32)  # `convert` would clip them.
    paper = ~np.isfinite(values) | (values == band.info.get("transparency", np.nan))
    return np.where(paper, 0, np.maximum(values, 0)), paper


def _resized(values: Array, rows: int, columns: int) -> Array:
    image = Image.fromarray(values.astype(np.float32, copy=False))
    return np.asarray(image.resize((columns, rows), Image.Resampling.BOX))
