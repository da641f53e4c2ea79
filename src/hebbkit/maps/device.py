"""The winner search and the sums on a GPU, through PyTorch.

The device scores every unit in float32. A row whose two best scores are within rounding of each
other, or that has no finite score, goes to the processor's exact search instead. That also serves
the cases that are not written here: errors, and missing values under the other metrics.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.checks import extra
from hebbkit.core.errors import CellError, InputError
from hebbkit.core.nearest import Winners, check_width
from hebbkit.core.threads import spans
from hebbkit.maps.rows import Rows, add_sums

_ROOM = 2**30  # bytes, on a device that does not say how much it has free
_MOST_SCORES = 2**28


def torch_device(name: object) -> Any:
    """The device of this name, or an error that says what is missing."""
    kind = str(name).partition(":")[0]
    if kind not in ("cuda", "mps", "torch"):
        raise InputError(
            f"device must be 'cpu', 'cuda', 'cuda:N', 'mps' or 'torch' (PyTorch on the processor); "
            f"got {name!r}."
        )
    torch = extra("torch", "torch")
    if kind == "torch":
        return torch.device("cpu")
    index, backend = str(name).partition(":")[2] or "0", getattr(torch, kind)
    count = backend.device_count() if backend.is_available() else 0
    if not index.isdigit() or int(index) >= count:
        raise InputError(
            f"There is no device {name!r}: PyTorch {torch.__version__} sees {count} of that kind. "
            f"If the machine has one, install the build for it: pip install --force-reinstall "
            f"torch (pytorch.org lists the builds). Otherwise use device='cpu'."
        )
    return torch.device(str(name))


@dataclass(frozen=True, eq=False)
class DeviceRows(Rows):
    """Dense rows, copied to the device once if they fit, and otherwise a slab at a time."""

    def winners(self, codebook: Array, runners_up: bool = False) -> Winners:
        found = [self._search(*slab, codebook, runners_up) for slab in self._slabs()]
        return self._on_host(found)

    def summed(self, codebook: Array, origin: Array, keep: bool) -> tuple[Array, Winners | None]:
        total, found = None, []
        for rows, x, holes in self._slabs():
            result = self._search(rows, x, holes, codebook, False)
            sums = self._sums(rows, x, holes, result[0][0], len(codebook), origin)
            total = sums if total is None else add_sums(total, sums, len(origin))
            found += [result] * keep
        return np.asarray(total), self._on_host(found) if keep else None

    @cached_property
    def _target(self) -> Any:
        return torch_device(self.device)

    @cached_property
    def _widest(self) -> Any:
        """The widest float that the device has."""
        return np.float32 if self._target.type == "mps" else np.float64

    @cached_property
    def _shift(self) -> Array:
        """Subtracted first where the device is narrower than the rows, so that offsets fit."""
        narrowed = self.dtype.itemsize > np.dtype(self._widest).itemsize
        first = self.space.standard(self.X[:1])[0]
        return np.nan_to_num(first, posinf=0, neginf=0) if narrowed else np.zeros(len(first))

    @cached_property
    def _room(self) -> int:
        import torch

        if self._target.type != "cuda" or self.X.size < 2**20:
            return _ROOM
        spare = torch.cuda.memory_reserved(self._target) - torch.cuda.memory_allocated(self._target)
        return int(torch.cuda.mem_get_info(self._target)[0] + spare) // 2

    @cached_property
    def _resident(self) -> list[tuple[slice, Any, bool]]:
        return []

    def _slabs(self) -> Iterator[tuple[slice, Any, bool]]:
        """Stretches of `Space.standard` rows on the device, and whether each has missing values."""
        if self._resident:
            yield from self._resident
            return
        row_bytes = self.X.shape[1] * self.dtype.itemsize + 48
        slabs = spans(len(self), max(1, self._room // 2 // row_bytes))
        for rows in slabs:
            x = self._upload(self.X[rows])
            slab = rows, x, bool(x.sum().isnan())
            self._resident.extend([slab] * (len(slabs) == 1))
            yield slab

    def _upload(self, rows: Array) -> Any:
        import torch

        dtype = min(self.dtype, np.dtype(self._widest))
        out = torch.empty(rows.shape, dtype=getattr(torch, dtype.name), device=self._target)
        for part in spans(len(rows), 1 + 2**22 // rows.shape[1]):
            block = self.space.standard(rows[part])
            block = block - self._shift if self._shift.any() else block
            out[part] = torch.from_numpy(np.require(block, dtype, ["C", "W"]))
        return out

    def _put(self, values: Any, dtype: Any) -> Any:
        import torch

        return torch.from_numpy(np.require(values, dtype, ["C", "W"])).to(self._target)

    def _search(
        self, rows: slice, x: Any, holes: bool, codebook: Array, runners_up: bool
    ) -> tuple[Any, Any, float]:
        """The (2, rows) best units; the distances to the first; and what to divide those by."""
        import torch

        check_width(self.X, codebook)
        space, dtype = self.space, np.dtype(str(x.dtype).removeprefix("torch."))
        points = self._put(space.standard(codebook, 0) - self._shift.astype(codebook.dtype), dtype)
        centre, factors = points.mean(0), self._put(space.factors, dtype)
        points = (points - centre) * factors
        scale = unit_scale(float(points.abs().max()), dtype)
        points, factors = (points * scale).float(), factors * scale
        manhattan, lifted = space.metric == "manhattan", holes and space.metric == "euclidean"
        norms, shares = points.square().sum(1), self._put(space.weights / space.weights.sum(), "f")
        across = torch.cat([-2 * points, points.square()], 1).T if lifted else -2 * points.T
        rounding = 4 * math.sqrt(x.shape[1] + 4) * float(np.finfo(np.float32).eps)

        units = torch.empty((2, len(x)), dtype=torch.long, device=self._target)
        distances, sure = x.new_empty(len(x)).float(), torch.empty_like(units[0], dtype=torch.bool)
        size = min(self._room // 16, _MOST_SCORES) // (len(points) + 6 * x.shape[1])
        for part in spans(len(x), max(1, size)):
            z = ((x[part] - centre) * factors).float()
            if lifted:
                known = (~z.isnan()).float()
                z = torch.where(z.isnan(), 0, z)
                scores = torch.cat([z, known], 1) @ across
            else:
                scores = torch.cdist(z, points, p=1) if manhattan else torch.addmm(norms, z, across)
            low, best = scores.min(1)
            next_low, second = scores.scatter_(1, best[:, None], math.inf).min(1)
            level = low if manhattan else torch.linalg.vector_norm(z, dim=1).square() + norms[best]
            gaps = z - points[best]
            lengths = torch.linalg.vector_norm(gaps * known if lifted else gaps, 2 - manhattan, 1)
            distances[part] = lengths / (known @ shares).sqrt() if lifted else lengths
            sure[part] = (next_low - low > rounding * level) & distances[part].isfinite()
            units[0, part], units[1, part] = best, second
        if space.angular:
            distances, scale = distances.square() / 2, scale**2

        unsure = (~sure).nonzero()[:, 0]
        if len(numbers := unsure.cpu().numpy() + rows.start):
            try:
                exact = space.winners(self.take(numbers), codebook, self.threads, runners_up)
            except CellError as error:
                raise CellError(int(numbers[error.row]), error.column, error.problem) from None
            units[:, unsure] = self._put([exact.units, exact.runners_up], np.int64)
            with np.errstate(over="ignore"):
                distances[unsure] = self._put(exact.distances * scale, np.float32)
        return units[: 1 + runners_up], distances, scale

    def _sums(
        self, rows: slice, x: Any, holes: bool, units: Any, n_units: int, origin: Array
    ) -> Array:
        import torch

        width, centre = len(origin), self._put(origin - self._shift, self._widest)
        weights = None if self.weights is None else self._put(self.weights[rows], self._widest)
        sums = centre.new_zeros((n_units + 1, 2 * width if holes else width + 1))
        for part in spans(len(x), max(1, min(self._room // 128, _MOST_SCORES) // width)):
            values = x[part] - centre
            counts = (
                (~values.isnan()).to(values.dtype) if holes else values.new_ones(len(values), 1)
            )
            values = torch.cat([values.nan_to_num_() if holes else values, counts], 1)
            if weights is not None:
                values *= weights[part, None]
            sums.index_add_(0, units[part] + 1, values)  # Row 0 takes the rows with no unit.
        return np.asarray(sums[1:].cpu().numpy(), np.float64)

    def _on_host(self, found: list[tuple[Any, Any, float]]) -> Winners:
        units = np.hstack([units.cpu().numpy() for units, _, _ in found])
        distances = np.hstack([d.cpu().numpy().astype(float) / scale for _, d, scale in found])
        return Winners(units[0], distances, units[-1], True)
