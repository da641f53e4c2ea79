"""What a demo returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hebbkit.plot.canvas import panels


class Finding(NamedTuple):
    """A measured number, beside what theory or a reference run gives for the default settings."""

    label: str
    measured: float | np.number[Any]
    expected: str


class Film:
    """A square animation, in which `paint(ax, frame)` draws each frame afresh."""

    def __init__(self, n_frames: int, paint: Callable[[Axes, int], Any]) -> None:
        self.n_frames = n_frames
        self._paint = paint
        self.figure, self._ax = panels(1, 1, (4, 4.2))
        self.draw(0)

    def draw(self, frame: int) -> Any:
        """Show a frame in `figure`."""
        self._ax.clear()
        self._paint(self._ax, frame)

    def stills(self, size: tuple[float, float]) -> Figure:
        """A new figure of five frames, evenly spaced."""
        figure, axes = panels(1, 5, size)
        for ax, frame in zip(axes, np.linspace(0, self.n_frames - 1, 5).astype(int), strict=True):
            self._paint(ax, frame)
        return figure


@dataclass(frozen=True)
class Outcome:
    """An experiment's account of itself. Paragraphs that start with a space are preformatted."""

    story: Sequence[str]
    findings: Sequence[Finding]
    figure: Figure
    source: str
    film: Film | None = None

    @property
    def numbers(self) -> dict[str, float]:
        """The measured numbers, by label."""
        return {finding.label: float(finding.measured) for finding in self.findings}

    def write(self, folder: Path, name: str) -> None:
        """Save the figure as NAME.png, and any animation as NAME.gif."""
        self.figure.savefig(folder / f"{name}.png", dpi=130)
        if film := self.film:
            film.figure.draw_without_rendering()
            film.figure.set_layout_engine("none")  # Laid out once, frames are steady and quick.
            animation = FuncAnimation(film.figure, film.draw, film.n_frames)
            animation.save(folder / f"{name}.gif", writer="pillow", fps=8, dpi=80)
