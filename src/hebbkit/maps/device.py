"""The winner search and the sums on a GPU, through PyTorch.

One matrix product scores every unit, and a winner is certain if it leads by more than rounding.
GPUs that are slow at float64 score in float32 first, and again in float64 where that is too close
to call. The processor takes the calls that are still too close, and the rows that the product
cannot serve: those with an infinite value or none at all, and those with missing values under the
other metrics. No setting of PyTorch's is changed, and none can change the winners.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy import torch

from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.checks import extra
from hebbkit.core.errors import CellError, InputError
from hebbkit.core.nearest import Winners, check_width
from hebbkit.core.threads import parallel_map, spans
from hebbkit.maps.estimates import rounding
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.rows import Rows, Source, add_sums

_ROOM = 2**30  # bytes, for small jobs and devices that do not say how much they have free
_MOST_IN_FLIGHT = 2**28  # values
_STAGED_VALUES = 2**20
_FAST_AT_FLOAT64 = {(6, 0), (7, 0), (8, 0), (9, 0), (10, 0)}  # CUDA's data-centre GPUs
_PROBE = 1 + 2**-13  # Float32 holds it. TF32, float16 and bfloat16 round it to 1.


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


class Gpu(NamedTuple):
    """A device, its widest float, and whether it should score in float32 first."""

    target: Any
    widest: Any
    screens: bool

    def put(self, values: Any, dtype: Any = None) -> Any:
        """Values as a tensor on the device, by default of its widest float."""
        values = np.require(values, None, ["C", "W"])
        narrow = values.dtype == np.float64 and self.widest != torch.float64
        tensor = torch.from_numpy(values.astype(np.float32) if narrow else values)
        return tensor.to(self.target, non_blocking=self.target.type == "cuda").to(
            dtype or self.widest
        )

    def fetch(self, tensor: Any) -> Array:
        """A tensor as an array. Unless it is huge, it lands in pinned memory, which is quicker."""
        pinned = self.target.type == "cuda" and tensor.numel() <= 2**22
        out = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=pinned)
        return np.asarray(out.copy_(tensor).numpy())


@functools.cache
def gpu_named(name: str) -> Gpu:
    """What a device can do."""
    target, torch = torch_device(name), extra("torch", "torch")
    quick = target.type == "cuda" and torch.cuda.get_device_capability(target) in _FAST_AT_FLOAT64
    return Gpu(target, torch.float32 if target.type == "mps" else torch.float64, not quick)


class _Slab(NamedTuple):
    """A stretch of `Space.standard` rows on the device."""

    rows: slice
    x: Any
    has_nan: bool
    unfit: Any
    """Which of them the processor must search; None if there are none."""


class _Units:
    """A codebook on the device, about its centre and with the features weighted."""

    def __init__(self, data: DeviceRows, codebook: Array) -> None:
        check_width(data.X, codebook)
        gpu, space = data.gpu, data.space
        standard = space.standard(codebook, 0, np.float64)
        self.manhattan = space.metric == "manhattan"
        self.has_blank = space.has_blank(standard)
        self.raw = gpu.put(standard - data.shift if data.shift.any() else standard)
        self.centre = self.raw.mean(0)
        self.points, self.scale = self.raw - self.centre, 1.0
        if gpu.screens or data.dtype != np.float32:  # Or else no square can leave the range.
            largest = float(self.points.abs().max()) * space.factors.max()
            self.scale = unit_scale(largest, data.dtype)
        plain = self.scale == 1 and (space.weights == 1).all()
        self.factors = None if plain else gpu.put(space.factors * self.scale)
        self.points = self.points if plain else self.points * self.factors
        # A GPU without float64 rounds values as they arrive, before they are centred.
        narrow = gpu.widest.itemsize < 8
        self.offset = self._size(self.centred(0 * self.centre[None])) if narrow else 0.0

    def centred(self, x: Any) -> Any:
        """Rows in the same terms."""
        return x - self.centre if self.factors is None else (x - self.centre).mul_(self.factors)

    def rank(self, z: Any, has_nan: bool, count: int) -> tuple[Any, Any]:
        """The `count` best units of each `centred` row, and which rows are too close to call."""
        lows, best = _lowest(self._scores(z, has_nan), min(count + 1, len(self.points)))
        n_terms = z.shape[1] * (1 + has_nan)
        limits = torch.finfo(z.dtype)
        slack = rounding(n_terms) if z.dtype == torch.float64 else (n_terms + 16) * limits.eps
        # A unit is no longer than the row plus their distance, so its score bounds its error.
        size = self._size(z)
        sizes = lows[1:] + size if self.manhattan else 4 * lows[1:] + 9 * size
        errors = slack * (sizes + self.offset) + limits.tiny / limits.eps
        certain = (lows[1:] - lows[:-1] > errors).all(0) & lows[0].isfinite()
        return best[:count], ~certain | self.has_blank

    def _size(self, z: Any) -> Any:
        """Each row's length, squared unless the metric is Manhattan."""
        return (z.abs() if self.manhattan else z.square()).nansum(1)

    def _scores(self, z: Any, has_nan: bool) -> Any:
        """(rows, units): the distances, or their squares less a constant for each row."""
        points = self.points.to(z.dtype)
        if self.manhattan:
            return torch.cdist(z, points, p=1)
        lengths = points.square().sum(1)
        if z.dtype == torch.float64 and not has_nan:
            return torch.addmm(lengths, z, points.T, alpha=-2)
        rows, units = [z], [-2 * points]
        if has_nan:
            rows = [z.nan_to_num(), (~z.isnan()).to(z.dtype)]
            units.append(points.square())
        rows.append(z.new_full((len(z), 1), 0 if has_nan else 1))
        units.append(lengths[:, None])
        return _checked_product(rows, torch.cat(units, 1))


@dataclass(frozen=True, eq=False)
class DeviceRows(Rows):
    """Dense rows, copied to the device once if they fit, and otherwise a slab at a time."""

    def winners(self, codebook: Array, runners_up: bool = False) -> Winners:
        units = _Units(self, codebook)
        return _joined(
            [
                self._measured(slab, units, *self._search(slab, units, codebook, runners_up))
                for slab in self._slabs()
            ]
        )

    def summed(self, codebook: Array, origin: Array, keep: bool) -> tuple[Array, Winners | None]:
        units, total, found = _Units(self, codebook), None, []
        centre = self.gpu.put(origin - self.shift)
        for slab in self._slabs():
            best, exact = self._search(slab, units, codebook, False)
            sums = self._sums(slab, best[0], len(codebook), centre).cpu().double().numpy()
            total = sums if total is None else add_sums(total, sums, len(origin))
            found += [self._measured(slab, units, best, exact)] if keep else []
        return np.asarray(total), _joined(found) if keep else None

    def whole_step(
        self, codebook: Array, smoother: Smoother, sigma: float
    ) -> tuple[Array, Array] | None:
        if len(self._stretches) > 1 or self.gpu.widest != torch.float64:
            return None
        (slab,), units, width = self._slabs(), _Units(self, codebook), codebook.shape[1]
        best, _ = self._search(slab, units, codebook, False)
        sums = smoother.smooth(self._sums(slab, best[0], len(codebook), units.centre), sigma)
        sums, counts = sums[:, :width], sums[:, width:]
        moved = torch.where(counts > 0, torch.addcdiv(units.centre, sums, counts), units.raw)
        moved = moved.to(getattr(torch, codebook.dtype.name))
        return self.gpu.fetch(moved), self.gpu.fetch(counts)

    def samples(self, wanted: Iterable[Array | None]) -> Iterator[Source]:
        """If the rows fit on the device, samples are gathered there."""
        if len(self._stretches) > 1 or self.space.metric == "manhattan":
            return super().samples(wanted)
        about = self.X, None, self.space, self.threads, self.device, self
        return (self if draws is None else _Sample(*about, self.index(draws)) for draws in wanted)

    @property
    def gpu(self) -> Gpu:
        """The device."""
        return gpu_named(self.device)

    @functools.cached_property
    def shift(self) -> Array:
        """Subtracted first where the device has no float64, so that offsets fit."""
        if self.gpu.widest.itemsize == 8:
            return np.zeros(self.X.shape[1])
        sample = self.space.standard(self.X[:: 1 + len(self) // 64])
        return np.asarray(np.median(np.nan_to_num(sample, posinf=0, neginf=0), axis=0))

    @property
    def _stored_type(self) -> Any:
        """The rows' type on the device. Scaling to length 1 gives values that need float64."""
        fits = self.dtype == np.float32 and not self.space.angular
        return torch.float32 if fits else self.gpu.widest

    @functools.cached_property
    def _room(self) -> int:
        target = self.gpu.target
        if target.type != "cuda" or len(self) * (self.X.shape[1] + 64) < 2**23:
            return _ROOM
        spare = torch.cuda.memory_reserved(target) - torch.cuda.memory_allocated(target)
        return int(torch.cuda.mem_get_info(target)[0] + spare) // 2

    @functools.cached_property
    def _stretches(self) -> list[slice]:
        row_bytes = self.X.shape[1] * (self._stored_type.itemsize + 2) + 48
        return spans(len(self), max(1, self._room // 2 // row_bytes))

    @functools.cached_property
    def _resident(self) -> _Slab:
        return self._upload(self._stretches[0])

    def _slabs(self) -> Iterator[_Slab]:
        return (
            iter([self._resident])
            if len(self._stretches) == 1
            else map(self._upload, self._stretches)
        )

    def _blocks(self, count: int, values_per_row: int) -> list[slice]:
        return spans(count, max(1, min(self._room // 32, _MOST_IN_FLIGHT) // values_per_row))

    def _upload(self, rows: slice) -> _Slab:
        """Threads fill pinned buffers, which the GPU reads several times faster than others."""
        X, shift = self.X[rows], self.shift
        dtype = self._stored_type
        pinned = self.gpu.target.type == "cuda"
        with torch.inference_mode(False):  # Or else other threads could not write to it.
            x = torch.empty(X.shape, dtype=dtype, device=self.gpu.target)

        def send(part: slice) -> None:
            block = self.space.standard(X[part], dtype=np.float64)
            staged = torch.empty(block.shape, dtype=dtype, device="cpu", pin_memory=pinned)
            np.copyto(staged.numpy(), block - shift if shift.any() else block, "same_kind")
            x[part].copy_(staged, non_blocking=pinned)

        parallel_map(send, spans(len(X), 1 + _STAGED_VALUES // X.shape[1]), min(self.threads, 8))
        if math.isfinite(x.sum()):
            return _Slab(rows, x, False, None)
        unfit = ~x.isfinite().all(1)
        if self.space.metric == "euclidean":
            counted = self.gpu.put(self.space.weights > 0, torch.bool)
            unfit = x.isinf().any(1) | ~(x.isfinite() & counted).any(1)
        return _Slab(rows, x, True, unfit if unfit.any() else None)

    def _search(self, slab: _Slab, units: _Units, codebook: Array, runners_up: bool) -> Any:
        """The best unit of each row and perhaps the next, and what the processor found of some."""
        x, gpu = slab.x, self.gpu
        best = torch.empty((1 + runners_up, len(x)), dtype=torch.long, device=gpu.target)
        unfit = torch.empty(len(x), dtype=torch.bool, device=gpu.target)
        for part in self._blocks(len(x), len(codebook) + 8 * x.shape[1]):
            z = units.centred(x[part])
            first = z.float() if gpu.screens else z
            best[:, part], unfit[part] = units.rank(first, slab.has_nan, len(best))
            if first.dtype != z.dtype and len(close := unfit[part].nonzero()[:, 0]):
                again = close + part.start
                best[:, again], unfit[again] = units.rank(z[close], slab.has_nan, len(best))
        if slab.unfit is not None:
            unfit |= slab.unfit
        if not len(numbers := unfit.nonzero()[:, 0].cpu().numpy()):
            return best, None
        try:
            rows = self.take(numbers + slab.rows.start)
            exact = self.space.winners(rows, codebook, self.threads, runners_up)
        except CellError as error:
            row = int(numbers[error.row]) + slab.rows.start
            raise CellError(row, error.column, error.problem) from None
        best[:, unfit] = gpu.put([exact.units, exact.runners_up][: len(best)], torch.long)
        return best, (numbers, exact.distances)

    def _measured(self, slab: _Slab, units: _Units, best: Any, exact: Any) -> Winners:
        """The winners on the host, with their distances taken from differences."""
        space, x, lengths = self.space, slab.x, units.raw.new_empty(len(slab.x))
        shares = self.gpu.put(space.weights / space.weights.sum()) if slab.has_nan else None
        for part in self._blocks(len(x), 6 * x.shape[1]):
            gaps = x[part] - units.raw[best[0, part]]
            gaps = gaps if units.factors is None else gaps.mul_(units.factors)
            known = 1 if shares is None else (~gaps.isnan() * shares).sum(1).sqrt()
            gaps = gaps if shares is None else gaps.nan_to_num_()
            lengths[part] = torch.linalg.vector_norm(gaps, 2 - units.manhattan, 1) / known
        distances, best = np.asarray(self.gpu.fetch(lengths), np.float64), self.gpu.fetch(best)
        if units.scale != 1:
            distances /= units.scale
        distances = distances**2 / 2 if space.angular else distances
        if exact:
            distances[exact[0]] = exact[1]
        return Winners(best[0], distances, best[-1], slab.has_nan)

    def _sums(self, slab: _Slab, best: Any, n_units: int, centre: Any) -> Any:
        x, width = slab.x, len(centre)
        weights = None if self.weights is None else self.gpu.put(self.weights[slab.rows])
        sums = centre.new_zeros((n_units + 1, 2 * width if slab.has_nan else width + 1))
        for part in self._blocks(len(x), 4 * width):
            values = x[part] - centre
            if slab.has_nan:
                values = torch.cat([values.nan_to_num(), (~values.isnan()).to(values.dtype)], 1)
            else:
                values = torch.nn.functional.pad(values, (0, 1), value=1.0)
            if weights is not None:
                values *= weights[part, None]
            sums.index_add_(0, best[part] + 1, values)  # Row 0 takes the rows with no unit.
        return sums[1:]


@dataclass(frozen=True, eq=False)
class _Sample(DeviceRows):
    """Some of the rows of `X`, which are already on the device."""

    whole: Any = None
    picks: Any = None

    def __len__(self) -> int:
        return len(self.picks)

    def take(self, rows: Array) -> Any:
        return self.whole.take(self.picks[rows])

    @functools.cached_property
    def shift(self) -> Array:
        return np.asarray(self.whole.shift)

    @functools.cached_property
    def _room(self) -> int:
        return int(self.whole._room)

    @functools.cached_property
    def _resident(self) -> _Slab:
        (_, x, has_nan, unfit), picks = self.whole._resident, self.gpu.put(self.picks, torch.long)
        return _Slab(
            slice(0, len(self)), x[picks], has_nan, None if unfit is None else unfit[picks]
        )


def _checked_product(columns: list[Any], units: Any) -> Any:
    """Multiply blocks of columns by ``units.T``, giving NaN unless it was done in full precision.

    PyTorch may round float32 to TF32 or bfloat16 first. The switches for that are shared by all
    threads, so they are neither set nor trusted. Instead the product takes one more row, whose
    result is known and would be spoiled by such rounding.
    """
    rows = units.new_zeros((len(columns[0]) + 1, units.shape[1]))
    torch.cat(columns, 1, out=rows[:-1])
    rows[-1, -1] = _PROBE
    product = units.new_empty((len(rows), len(units)))
    torch.mm(rows, units.T, out=product)  # Autocast leaves alone a call that has `out`.
    spoiled = (product[-1] != _PROBE * units[:, -1]).any()
    product[:, 0].masked_fill_(spoiled, math.nan)  # The least of a row's scores is then NaN.
    return product[:-1]


def _lowest(scores: Any, count: int) -> tuple[Any, Any]:
    """The `count` least of each row's scores, and their places. This overwrites `scores`."""
    found = [scores.min(1)]
    while len(found) < count:
        found.append(scores.scatter_(1, found[-1].indices[:, None], math.inf).min(1))
    lows, places = zip(*found, strict=True)
    return torch.stack(lows), torch.stack(places)


def _joined(found: list[Winners]) -> Winners:
    if len(found) == 1:
        return found[0]
    units, distances, runners_up, has_nan = zip(*found, strict=True)
    return Winners(np.hstack(units), np.hstack(distances), np.hstack(runners_up), any(has_nan))
