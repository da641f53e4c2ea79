"""Training rows that stay in files or on a cluster."""

import operator
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.data import parts
from hebbkit.data.parts import Parts, divided, joined
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.rows import Rows, Source
from hebbkit.maps.space import Space


@dataclass(frozen=True, eq=False)
class ChunkedRows(Source):
    """Parts, each a matrix and its weights. The same draws find the same rows as in memory."""

    parts: Parts
    space: Space
    threads: int
    device: str

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def first(self) -> Rows:
        matrix, weights = next(self.parts.only([0]).map(_head))
        return Hardware(self.device, self.threads).rows(matrix, weights, self.space)

    @property
    def mass(self) -> float:
        return float(self._weight_starts[-1])

    def reduce[T](
        self,
        function: Callable[[Rows, Any], T],
        merge: Callable[[T, T], T],
        places: Array | None = None,
        by_weight: bool = False,
    ) -> T:
        starts = self._weight_starts if by_weight else self._starts
        local = [None] * (len(starts) - 1) if places is None else divided(places, starts)
        return self.parts.reduce(self._on_part(function), merge, local)

    def at(self, draws: Array) -> Rows:
        local = divided(draws, self._weight_starts)
        needed = [number for number, places in enumerate(local) if len(places)]
        matrices = self.parts.only(needed).reduce(
            self._on_part(_matrix_at),
            operator.add,
            [local[n] for n in needed],
        )
        return replace(self.first, X=joined(matrices), weights=None)

    def in_memory(self, rng: np.random.Generator) -> Rows:
        if len(self) > self._most_rows:
            return self.at(self.draws(self._most_rows, rng))
        matrices, weights = zip(*self.parts, strict=True)
        weighted = weights[0] is not None
        return replace(
            self.first, X=joined(matrices), weights=joined(weights) if weighted else None
        )

    def samples(self, wanted: Iterable[Array | None]) -> Iterator[Source]:
        """As many samples as may be held are gathered in each pass."""
        group: list[Array] = []
        for draws in wanted:
            if draws is None or sum(map(len, group)) + len(draws) > self._most_rows:
                yield from self._gathered(group)
                group = []
            if draws is None:
                yield self
            else:
                group.append(draws)
        yield from self._gathered(group)

    def fingerprint(self) -> str:
        if self.parts.stamp is None:
            return super().fingerprint()
        return f"{len(self)} {self.mass} {zlib.crc32(self.parts.stamp.encode()):08x}"

    def _gathered(self, group: list[Array]) -> Iterator[Rows]:
        if group:
            every = np.sort(np.concatenate(group))
            pool = self.at(every)
            for draws in group:
                yield replace(pool, X=pool.take(np.searchsorted(every, draws)))

    def _on_part[T](self, function: Callable[[Rows, Any], T]) -> Callable[..., T]:
        hardware = Hardware(self.device, self.threads).for_parts(self.parts)
        return partial(_as_rows, function, hardware, self.space)

    @property
    def _most_rows(self) -> int:
        return int(1 + parts.MOST_HELD // (self.first.X.shape[1] + 4))  # Draws take room too.

    @cached_property
    def _starts(self) -> Array:
        return self.parts.starts

    @cached_property
    def _weight_starts(self) -> Array:
        if self.first.weights is None:
            return self._starts
        starts = np.cumsum([0, *self.parts.reduce(_mass, operator.add)])
        if not starts[-1]:
            raise InputError("The sample weights must not be all zero.")
        return starts


def _as_rows[T](
    function: Callable[[Rows, Any], T],
    hardware: Hardware,
    space: Space,
    part: tuple[Any, Any],
    places: Any,
) -> T:
    return function(hardware.rows(*part, space), places)


def _head(part: tuple[Any, Any]) -> tuple[Any, Any]:
    return part[0][:1].copy(), None if part[1] is None else np.ones(1)


def _matrix_at(rows: Rows, draws: Array) -> list[Any]:
    return [rows.take(rows.index(draws))]


def _mass(part: tuple[Any, Any]) -> list[float]:
    return [float(part[1].sum())]
