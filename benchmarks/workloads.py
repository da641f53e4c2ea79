"""The data sets that maps are timed on, made once and kept in a cache folder."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CACHE = Path(__file__).parent.parent / "build" / "workloads"
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def digits() -> np.ndarray:
    from sklearn.datasets import load_digits

    return load_digits().data


def pixels() -> np.ndarray:
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg").reshape(-1, 3) / 255


def clusters() -> np.ndarray:
    """24 Gaussian clusters of uneven size and spread."""
    rng = np.random.default_rng(0)
    centres, spreads = rng.normal(0, 3, (24, 32)), rng.uniform(0.5, 1.5, (24, 1))
    members = rng.choice(24, 1_000_000, p=rng.dirichlet(np.ones(24)))
    return centres[members] + spreads[members] * rng.standard_normal((len(members), 32))


def fashion() -> np.ndarray:
    path = FASHION / "train-images-idx3-ubyte.gz"
    if not path.exists():
        raise SystemExit(
            f"{path} is missing. Install Debian's dataset-fashion-mnist, "
            "or set FASHION_MNIST to the folder that holds the file."
        )
    return (
        np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(-1, 784)
        / 255
    )


def fashion50() -> np.ndarray:
    from sklearn.decomposition import PCA

    return PCA(50, svd_solver="covariance_eigh").fit_transform(fashion())


def textures() -> np.ndarray:
    """Patches of 8 x 8 pixels from a photograph."""
    from sklearn.datasets import load_sample_image
    from sklearn.feature_extraction.image import extract_patches_2d

    patches = extract_patches_2d(load_sample_image("flower.jpg"), (8, 8))[::3]
    return patches.reshape(len(patches), -1) / 255


def accounts() -> np.ndarray:
    """A standardised table: correlated columns, of which some are skewed, counts or flags."""
    rng = np.random.default_rng(11)
    segments = rng.choice(14, 400_000, p=rng.dirichlet(np.full(14, 2)))
    factors = rng.normal(0, 1.5, (14, 7))[segments] + rng.standard_t(6, (len(segments), 7))
    table = factors @ rng.normal(0, 0.3, (7, 26)) + rng.normal(0, 0.4, (len(segments), 26))
    table[:, :8] = np.logaddexp(0, 2 * table[:, :8])
    table[:, 8:13] = rng.poisson(np.logaddexp(0, table[:, 8:13]))
    table[:, 13:17] = table[:, 13:17] > 0.5
    return (table - table.mean(axis=0)) / table.std(axis=0)


@dataclass(frozen=True)
class Workload:
    make: Callable[[], np.ndarray]
    shape: tuple[int, int]
    updates: int  # for online training: enough to order the map

    def load(self) -> np.ndarray:
        path = CACHE / f"{self.make.__name__}.npy"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(path, np.ascontiguousarray(self.make(), np.float32))
        return np.load(path)


WORKLOADS = {
    "digits": Workload(digits, (15, 15), 17_970),
    "pixels": Workload(pixels, (40, 40), 273_280),
    "clusters": Workload(clusters, (10, 10), 1_000_000),
    "fashion": Workload(fashion, (30, 30), 10_000),
    "fashion50": Workload(fashion50, (100, 100), 0),
    # Nothing was tuned to these two.
    "textures": Workload(textures, (22, 31), 0),
    "accounts": Workload(accounts, (27, 38), 0),
}
