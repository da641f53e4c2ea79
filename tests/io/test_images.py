"""Images of any depth, size and orientation as patterns."""

import struct
import subprocess
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ExifTags, Image, ImageOps

from hebbkit import InputError
from hebbkit.io import images
from hebbkit.io.images import read_images

DEPTHS = {
    "16-bit.png": lambda a: np.uint16(a * 257),
    "16-bit.pgm": lambda a: np.uint16(a * 257),
    "big-endian.tiff": lambda a: (a * 257).astype(">u2"),
    "12-bit.png": lambda a: np.uint16(np.rint(a * 4095 / 255)),
    "8-in-32.tiff": np.int32,
    "to-one.tiff": lambda a: np.float32(a / 255),
    "to-255.tiff": np.float32,
    "to-65535.tiff": lambda a: np.float32(a * 257),
}


@pytest.mark.parametrize("name", DEPTHS)
def test_deep_images_give_the_patterns_of_their_8_bit_pictures(name, rng, tmp_path):
    pictures = [rng.integers(0, most, (6, 5)) for most in (200, 60, 12, 1)]
    for number, picture in enumerate(pictures):
        Image.fromarray(DEPTHS[name](picture)).save(tmp_path / f"{number}-{name}")
    wanted = 1 - np.reshape(pictures, (4, -1)) / 255
    assert_allclose(read_images(tmp_path, 6).values, wanted, atol=2e-4)


def test_one_folder_may_mix_depths(rng, tmp_path):
    picture = rng.integers(0, 120, (6, 5))
    Image.fromarray(np.uint8(picture)).save(tmp_path / "8-bit.png")
    for name in ("16-bit.png", "to-one.tiff", "to-255.tiff"):
        Image.fromarray(DEPTHS[name](picture)).save(tmp_path / name)
    wanted = np.tile(1 - picture.ravel() / 255, (4, 1))
    assert_allclose(read_images(tmp_path, 6).values, wanted, atol=1e-6)


def test_nan_transparency_overshoot_and_negatives(tmp_path):
    Image.fromarray(np.float32([[np.nan, 1.1, -0.1, 0.2]])).save(tmp_path / "a.tiff")
    deep = Image.fromarray(np.uint16([[7, 65535, 0, 13107]]))
    deep.save(tmp_path / "b.png", transparency=7)
    negative = Image.fromarray(np.uint16([[0, 0, 65535, 52428]]))
    negative.save(tmp_path / "c.tiff", tiffinfo={ExifTags.Base.PhotometricInterpretation: 0})
    assert_allclose(read_images(tmp_path, 4).values, [[0, 0, 1, 0.8]] * 3, atol=1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGBA", "png"), ("P", "png"), ("CMYK", "jpg"), ("RGB", "tiff")]
)
def test_bands_give_what_the_whole_image_would(
    orientation, mode, suffix, rng, tmp_path, monkeypatch
):
    monkeypatch.setattr(images, "_BAND_PIXELS", 100)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture = Image.fromarray(rng.integers(0, 256, (45, 30, 4), np.uint8)).convert(mode)
    picture.save(path := tmp_path / f"a.{suffix}", exif=exif)
    with Image.open(path) as file:
        upright = ImageOps.exif_transpose(file).convert("RGBA")
    grey = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("L")
    size = (8, 12) if orientation < 5 else (12, 8)
    wanted = np.asarray(grey.convert("F").resize(size, Image.Resampling.BOX))
    found = read_images(tmp_path, 12)
    assert found.shape == wanted.shape
    assert_allclose(found.values[0], 1 - wanted.ravel() / 255, atol=1e-6)


def write_black_png(path, width, height, filled=True):
    """Write an RGBA file a row at a time, or only its header."""
    packer = zlib.compressobj(1)
    rows = [packer.compress(b"\0" + b"\0\0\0\xff" * width) for _ in range(height * filled)]
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for chunk in (header, b"IDAT" + b"".join(rows) + packer.flush(), b"IEND"):
            file.write(struct.pack(">I", len(chunk) - 4) + chunk)
            file.write(struct.pack(">I", zlib.crc32(chunk)))


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's peak memory")
def test_a_huge_image_takes_little_more_than_its_pixels_and_warns_of_nothing(tmp_path):
    write_black_png(tmp_path / "a.png", 13_000, 13_000)
    code = """
import pathlib, sys
from hebbkit.io.images import read_images
def peak():
    return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
before = peak()
assert read_images(pathlib.Path(sys.argv[1]), 32).values.min() == 1
print(peak() - before)
"""
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert int(done.stdout) * 1024 < 1.1 * 4 * 13_000**2


@pytest.mark.parametrize("size", [(13_300, 13_300), (50_000, 50_000), (1, 100_001)])
def test_a_larger_image_is_refused_from_its_header(size, tmp_path):
    write_black_png(tmp_path / "a.png", *size, filled=False)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(InputError, match=r"a\.png is too large.*175,000,000 pixels"):
            read_images(tmp_path, 32)


@pytest.mark.parametrize("name", ["a.webp", "a.tiff", "a.jpg"])
def test_decoders_that_keep_copies_have_the_lower_limit(name, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "_MOST_BUFFERED_PIXELS", 99)
    Image.new("RGB", (10, 10)).save(tmp_path / name, progressive=True)
    with pytest.raises(InputError, match="99 for other images"):
        read_images(tmp_path, 32)
