"""A tlearn project: its files, and runs that write what tlearn writes."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.atomic import Stage, replacing
from hebbkit.core.errors import InputError
from hebbkit.data.readers.text import read_text
from hebbkit.io.tlearn import numbers
from hebbkit.io.tlearn.configuration import Configuration, format_cf, parse_cf
from hebbkit.supervised.network import Network

BUNDLED = Path(__file__).parent / "projects"


@dataclass
class Project:
    """The files that share a name. Each is read when it is asked for.

    Examples
    --------
    >>> pa = Project.open(BUNDLED / "pa")
    >>> net = pa.network(learning_rate=10).partial_fit(pa.inputs(), pa.targets())
    >>> net.predict(pa.inputs()).round(3)[0]
    array([0.917, 0.984, 0.016, 0.083])
    """

    root: Path
    configuration: Configuration

    @classmethod
    def open(cls, name: str | os.PathLike[str]) -> Self:
        """Read NAME.cf.

        Parameters
        ----------
        name : path
            NAME or NAME.cf.

        Returns
        -------
        Project
        """
        root = Path(re.sub(r"(?i)\.cf$", "", os.fspath(name)))
        return cls(root, parse_cf(*_text(beside(root, ".cf"))))

    @classmethod
    def create(
        cls,
        name: str | os.PathLike[str],
        configuration: Configuration,
        X: Array,
        y: Array,
        resets: list[int] | None = None,
    ) -> Self:
        """Write a project's files, replacing any of the same names.

        Parameters
        ----------
        name : path
        configuration : Configuration
            What NAME.cf is to say.
        X, y : ndarray
            The patterns and their targets.
        resets : list of int, optional
            The rows for NAME.reset.

        Returns
        -------
        Project
        """
        project = cls(Path(name), configuration)
        texts = {
            ".cf": format_cf(configuration),
            ".data": numbers.format_patterns(np.asarray(X)),
            ".teach": numbers.format_patterns(np.reshape(y, (len(X), -1))),
        }
        if resets is not None:
            texts[".reset"] = numbers.format_reset(resets)
        with Stage(project.root.parent) as stage:
            for suffix, text in texts.items():
                (stage.path / project.file(suffix).name).write_text(text)
        return project

    def inputs(self, novel: Path | None = None) -> Array:
        """Read the patterns of NAME.data.

        Parameters
        ----------
        novel : Path, optional
            A data file to use in place of NAME.data.

        Returns
        -------
        ndarray of shape (patterns, inputs)
        """
        width = self.configuration.architecture.n_inputs
        return numbers.parse_data(*_text(novel or beside(self.root, ".data")), width)

    def targets(self, novel: Path | None = None, count: int | None = None) -> Array:
        """Read the targets from the .teach file beside the data.

        Parameters
        ----------
        novel : Path, optional
            A data file to use in place of NAME.data.
        count : int, optional
            The number of patterns, if it is known, which saves reading them.

        Returns
        -------
        ndarray of shape (patterns, outputs)
        """
        width = len(list(self.configuration.architecture.outputs))
        count = count or len(self.inputs(novel))
        return numbers.parse_teach(*_text(self.beside(novel, ".teach")), width, count)

    def resets(self, novel: Path | None = None, count: int | None = None) -> list[int]:
        """Read the rows before which activity is cleared, from the .reset file beside the data.

        Parameters
        ----------
        novel : Path, optional
            A data file to use in place of NAME.data.
        count : int, optional
            The number of patterns, if it is known, which saves reading them.

        Returns
        -------
        list of int
        """
        return numbers.parse_reset(
            *_text(self.beside(novel, ".reset")), count or len(self.inputs(novel))
        )

    def beside(self, novel: Path | None, suffix: str) -> Path:
        """The project's file with this suffix, or the one that goes with a novel data file."""
        return beside(novel.with_suffix("") if novel else self.root, suffix)

    def file(self, suffix: str) -> Path:
        """NAME + suffix, as it is written."""
        return Path(f"{self.root}{suffix}")

    def files(self, novel: Path | None = None) -> list[Path]:
        """The files that make up the project, and a `novel` data file with its companions."""
        files = [self.beside(None, suffix) for suffix in (".cf", ".data", ".teach", ".reset")]
        if novel:
            files += [novel, self.beside(novel, ".teach"), self.beside(novel, ".reset")]
        return files

    def network(self, weights: str | os.PathLike[str] | None = None, **settings: Any) -> Network:
        """Make a network that is ready to run.

        Parameters
        ----------
        weights : path, optional
            A .wts file. By default the weights are fresh.
        **settings
            Those of `Network`.

        Returns
        -------
        Network
        """
        wiring = self.configuration.architecture
        net = Network(wiring, **{"weight_limit": self.configuration.weight_limit, **settings})
        if weights is None:
            return net.start()
        return net.start(*numbers.parse_wts(*_text(Path(weights)), wiring))

    def weight_files(self) -> list[tuple[int, Path]]:
        """Each .wts file of this project, after the number of sweeps in its name."""
        name = re.compile(re.escape(self.root.name) + r"[-._](\d+)\.wts", re.IGNORECASE)
        return [(int(m[1]), p) for p in self.root.parent.iterdir() if (m := name.fullmatch(p.name))]

    def latest_weights(self) -> Path:
        """The .wts file of this project that training wrote last."""
        found = [(file.stat().st_mtime_ns, count, file) for count, file in self.weight_files()]
        if not found:
            raise InputError(f"{self.root} has no weights yet. Train it, or name a .wts file.")
        return max(found)[2]

    def save_weights(self, net: Network) -> Path:
        """Write NAME.SWEEPS.wts.

        Parameters
        ----------
        net : Network

        Returns
        -------
        Path
            The file that was written.
        """
        with replacing(path := self.file(f".{net.n_sweeps_}.wts")) as partial:
            partial.write_text(numbers.format_wts(net.weights_, net.n_sweeps_))
        return path


@dataclass(frozen=True)
class Simulation:
    """Some sweeps, with tlearn's logging, checkpoints and stopping rule. 0 turns each off."""

    n_sweeps: int | None = None
    learn: bool = True
    use_resets: bool = False
    error_every: int = 0
    checkpoint_every: int = 0
    stop_below: float = 0.0
    log_cross_entropy: bool = False
    verify: bool = False
    probe: bool = False
    novel: Path | None = None
    loaded: Path | None = None
    """The file that the network's weights came from."""

    def __call__(
        self, project: Project, net: Network, show: Callable[[str], object]
    ) -> list[float]:
        """Run, passing Verify's and Probe's lines to `show`. Returns the logged errors.

        A run that fails changes no file. One that is interrupted keeps only its checkpoints.
        """
        if not (self.learn or self.error_every):  # A test also works in a read-only folder.
            return self._sweep(project, net, show, lambda: None)
        first = net.n_sweeps_
        with Stage(project.root.parent) as stage:

            def save() -> None:
                file = project.file(f".{net.n_sweeps_}.wts")
                if net.n_sweeps_ != first or not self._was_loaded(file):
                    text = numbers.format_wts(net.weights_, net.n_sweeps_)
                    (stage.path / file.name).write_text(text)

            def checkpoint() -> None:
                save()
                stage.publish([project.file(f".{net.n_sweeps_}.wts").name])

            if self.learn and first == 0:
                save()
            errors = self._sweep(project, net, show, checkpoint)
            if self.error_every:
                (stage.path / project.file(".err").name).write_text(numbers.format_err(errors))
            if self.learn:
                save()
        return errors

    def replaces(self, project: Project, net: Network) -> list[Path]:
        """The existing files that this run may write."""
        files = [project.file(".err")] if self.error_every else []
        if self.learn:
            total = len(project.inputs(self.novel)) if self.n_sweeps is None else self.n_sweeps
            for count in {count for count, _ in project.weight_files()}:
                file = project.file(f".{count}.wts")
                done = count - net.n_sweeps_
                if done == 0:
                    written = (count == 0 or total == 0) and not self._was_loaded(file)
                else:
                    pause = any(done % every == 0 for every in self._pauses())
                    written = done == total or (0 < done < total and pause)
                files += [file] * written
        return [file for file in files if os.path.lexists(file)]

    def _was_loaded(self, file: Path) -> bool:
        return self.loaded is not None and file.exists() and file.samefile(self.loaded)

    def _pauses(self) -> list[int]:
        """The intervals at which the run may stop, or take a checkpoint."""
        intervals = (self.error_every if self.stop_below else 0, self.checkpoint_every)
        return [every for every in intervals if every]

    def _sweep(
        self,
        project: Project,
        net: Network,
        show: Callable[[str], object],
        checkpoint: Callable[[], None],
    ) -> list[float]:
        X = project.inputs(self.novel)
        needs_targets = self.learn or self.error_every or net.teacher_forcing
        y = project.targets(self.novel, len(X)) if needs_targets else None
        resets = project.resets(self.novel, len(X)) if self.use_resets else []
        shown = self._check(project.configuration)
        errors: list[float] = []
        done, carried = 0, 0.0
        nodes = [node for group in shown for node in group]
        for stretch in net.sweeps(
            X, y, resets, self.n_sweeps, learn=self.learn, nodes=nodes, pauses=self._pauses()
        ):
            if shown:
                parts = np.split(stretch.activations, np.cumsum(list(map(len, shown)))[:-1], axis=2)
                texts = (
                    numbers.format_activations(part.reshape(len(part), -1)).splitlines(True)
                    for part in parts
                )
                show("".join(line for lines in zip(*texts, strict=True) for line in lines))
            losses = -stretch.cross_entropies if self.log_cross_entropy else stretch.squared_errors
            if every := self.error_every:
                intervals = (done % every + np.arange(len(losses) + 1)) // every
                sums = np.bincount(intervals, np.append(losses, 0))
                sums[0] += carried
                means, carried = sums[:-1] / every, sums[-1]
                errors += (means if self.log_cross_entropy else np.sqrt(means)).tolist()
            done += len(losses)
            if self.learn and self.checkpoint_every and done % self.checkpoint_every == 0:
                checkpoint()
            if errors and self.stop_below and errors[-1] < self.stop_below:
                break
        return errors

    def _check(self, configuration: Configuration) -> list[list[int]]:
        """Refuse what cannot work. Returns the nodes of each line to print."""
        checks.whole("The error interval", self.error_every, 0, 2**62)
        checks.whole("The checkpoint interval", self.checkpoint_every, 0)
        wiring = configuration.architecture
        if self.stop_below and (not self.error_every or self.log_cross_entropy):
            raise InputError("Stopping at an error (-M) needs the RMS error to be logged (-E).")
        output_kinds = {wiring.kinds[node] for node in wiring.outputs}
        if self.log_cross_entropy and output_kinds & {"linear", "binary"}:
            raise InputError("Cross-entropy is not defined for linear or binary outputs. Use -H 1.")
        if self.probe and not configuration.selected:
            raise InputError(
                "Probe prints the selected nodes. Add `selected = ...` under SPECIAL:."
            )
        return [list(wiring.outputs)] * self.verify + [configuration.selected] * self.probe


def beside(root: Path, suffix: str) -> Path:
    """NAME + suffix, in whatever letter case a copy from DOS left it."""
    path = Path(f"{root}{suffix}")
    if path.exists() or not path.parent.is_dir():
        return path
    return next((p for p in path.parent.iterdir() if p.name.lower() == path.name.lower()), path)


def _text(path: Path) -> tuple[str, str]:
    return read_text(path), str(path)
