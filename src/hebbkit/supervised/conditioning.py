"""The Rescorla-Wagner model, with experiments in the field's notation."""

import re
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np
import polars as pl

from hebbkit.core import checks
from hebbkit.core.allowed import SHARE, Checked
from hebbkit.core.arrays import Array
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.model import IncrementalModel
from hebbkit.core.progress import Callback, Step

MAX_TRIALS = 1_000_000

Trial = tuple[int, str, float]
"""A trial's phase, cues and outcome."""

_TRIAL = re.compile(r"([A-Z]+) ?(?:(\+)(?:\((\d*\.?\d+)\))?|-)")


def parse_design(design: str) -> list[Trial]:
    """Each trial's phase, cues and outcome.

    >>> parse_design("2 A+, A+/AB-")
    [(1, 'A', 1.0), (1, 'A', 1.0), (2, 'A', 1.0), (2, 'AB', 0.0)]
    """
    trials: list[Trial] = []
    phases = filter(str.strip, re.split(r"[,;|\n]|\bthen\b", design.replace("\N{MINUS SIGN}", "-")))
    for phase, text in enumerate(phases, 1):
        count, kinds = re.findall(r"^\s*(\d{0,9})\s*(.*)", text)[0]
        matches = [_TRIAL.fullmatch(kind.strip()) for kind in kinds.split("/")]
        if not all(matches):
            raise InputError(
                f"{text.strip()!r} is not a phase. Write a count, capital letters for the cues, "
                f"and + or -, such as '10 A+, 50 AB+' or '100 A+/AB-'."
            )
        repeats = int(count or 1)
        checks.whole("The number of trials", len(trials) + repeats * len(matches), 0, MAX_TRIALS)
        trials += repeats * [(phase, m[1], float(m[3] or 1) if m[2] else 0.0) for m in matches if m]
    if not trials:
        raise InputError("The design has no trials.")
    return trials


def _check_rates(name: str, rates: Mapping[str, float]) -> None:
    checks.instance(name, rates, Mapping, "a rate for each cue")
    for cue, rate in rates.items():
        checks.share(f"The rate of {cue}", rate)


class RescorlaWagner(IncrementalModel[list[Trial]]):
    """Cues share the prediction of an outcome: ``dV = salience (outcome - sum of V present)``.

    `fit` and `partial_fit` take a design: phases such as ``10 A+, 50 AB+``. ``+`` is reinforced,
    ``+(0.5)`` by that much, and ``-`` not at all. ``100 A+/AB-`` alternates two kinds of trial 100
    times. Each trial is a step.

    Parameters
    ----------
    learning_rate
        The salience of each cue.
    salience
        Other rates for particular cues.

    Attributes
    ----------
    strengths_ : dict
        Each cue's associative strength V.
    trials_ : list of tuple
        Each trial's phase, cues, outcome and prediction, and the strengths after it.

    References
    ----------
    Rescorla, R. A. and Wagner, A. R. (1972). A theory of Pavlovian conditioning. In Black and
    Prokasy (eds.), Classical Conditioning II, 64-99. Appleton-Century-Crofts.

    Examples
    --------
    >>> round(RescorlaWagner().fit("10 A+, 50 AB+").strengths_["B"], 4)
    0.0537
    """

    learning_rate: float = setting(SHARE, default=0.2, kw_only=False)
    salience: Mapping[str, float] | None = setting(
        Checked(_check_rates, "dict"), default=None, kw_only=False
    )

    strengths_: dict[str, float] = state()
    trials_: list[tuple[int, str, float, float, dict[str, float]]] = state()

    def fit(self, design: str = "", y: None = None, *, callback: Callback | None = None) -> Self:
        """Run an experiment, with every strength starting at 0.

        Parameters
        ----------
        design : str
            Phases of trials, as in "10 A+, 50 AB+".
        y : None
        callback : callable, optional
            It is given a `Progress` after each trial, and stops learning by returning True.

        Returns
        -------
        self
        """
        return self._learn(design, y, callback, afresh=True)

    def partial_fit(self, design: str, y: None = None) -> Self:
        """Run further phases.

        Parameters
        ----------
        design : str
        y : None

        Returns
        -------
        self
        """
        return self._learn(design, y, None, afresh=False)

    def predict(self, cues: str) -> float:
        """The response to a compound of cues.

        Parameters
        ----------
        cues : str
            A letter for each cue, as in "AB".

        Returns
        -------
        float
        """
        self._ready()
        return sum(self.strengths_.get(cue, 0.0) for cue in dict.fromkeys(cues))

    @property
    def history_(self) -> pl.DataFrame:
        """A row per trial, with its phase, cues, outcome and prediction, and the strengths."""
        *columns, strengths = zip(*self.trials_, strict=True)
        table = dict(zip(("phase", "cues", "outcome", "prediction"), columns, strict=True))
        for cue in sorted(self.strengths_):
            table[cue] = tuple(after.get(cue, 0.0) for after in strengths)
        return pl.DataFrame({"trial": np.arange(1, len(strengths) + 1), **table})

    def _accept(self, X: str, y: None, first: bool) -> list[Trial]:
        if not isinstance(X, str):
            raise InputError(f"A design is text, such as '10 A+, 50 AB+'; got {X!r:.60}.")
        trials = parse_design(X)
        if max(sum(map(self._rate, set(cues))) for _, cues, _ in set(trials)) >= 2:
            raise InputError(
                "The rates of cues shown together add up to 2 or more, which diverges."
            )
        return trials

    def _start(self, given: list[Trial]) -> None:
        self.strengths_ = {}
        self.trials_ = []

    def _steps(self, given: list[Trial], watched: bool) -> Iterator[Step]:
        earlier_phases = self.trials_[-1][0] if self.trials_ else 0
        every_cue = sorted({cue for _, cues, _ in given for cue in cues})
        self.strengths_ = dict.fromkeys(every_cue, 0.0) | self.strengths_
        self.trials_ = list(self.trials_)
        for number, (phase, cues, outcome) in enumerate(given, 1):
            present = {cue: self.strengths_[cue] for cue in cues}
            prediction = sum(present.values())
            error = outcome - prediction
            changed = {cue: old + self._rate(cue) * error for cue, old in present.items()}
            self.strengths_ = self.strengths_ | changed
            record = earlier_phases + phase, cues, outcome, prediction, self.strengths_
            self.trials_.append(record)
            if watched:
                yield Step(number, len(given))

    def _current_weights(self) -> Array:
        return np.array([[self.strengths_[cue] for cue in sorted(self.strengths_)]])

    def _rate(self, cue: str) -> float:
        return (self.salience or {}).get(cue, self.learning_rate)
