"""What a demo returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.animation import FuncAnimation
from matplotlib.figure import Figure


class Finding(NamedTuple):
    """A measured number, beside what theory or a reference run gives for the default settings."""

    label: str
    measured: float
    expected: str


class Film(NamedTuple):
    """An animation: `draw(frame)` updates `figure`."""

    figure: Figure
    draw: Callable[[int], Any]
    n_frames: int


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
        return {finding.label: finding.measured for finding in self.findings}

    def write(self, folder: Path, name: str) -> None:
        """Save the figure as NAME.png, and any animation as NAME.gif."""
        self.figure.savefig(folder / f"{name}.png", dpi=130)
        if film := self.film:
            film.figure.draw_without_rendering()
            film.figure.set_layout_engine("none")  # Laid out once, frames are steady and quick.
            animation = FuncAnimation(film.figure, film.draw, film.n_frames)
            animation.save(folder / f"{name}.gif", writer="pillow", fps=8, dpi=80)
