"""The Rescorla-Wagner model, with experiments in the field's notation."""

import re
from collections.abc import Mapping
from typing import Self

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from hebbkit.core import checks
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, all_or_nothing

MAX_TRIALS = 1_000_000

_TRIAL = re.compile(r"([A-Z]+) ?(?:(\+)(?:\((\d*\.?\d+)\))?|-)")


def parse_design(design: str) -> list[tuple[int, str, float]]:
    """Each trial's phase, cues and outcome.

    >>> parse_design("2 A+, A+/AB-")
    [(1, 'A', 1.0), (1, 'A', 1.0), (2, 'A', 1.0), (2, 'AB', 0.0)]
    """
    trials: list[tuple[int, str, float]] = []
    phases = filter(str.strip, re.split(r"[,;|\n]|\bthen\b", design.replace("\N{MINUS SIGN}", "-")))
    for phase, text in enumerate(phases, 1):
        count, kinds = re.findall(r"^\s*(\d{0,9})\s*(.*)", text)[0]
        matches = [_TRIAL.fullmatch(kind.strip()) for kind in kinds.split("/")]
        if not all(matches):
            raise InputError(
                f"{text.strip()!r} is not a phase. Write a count, capital letters for the cues, "
                f"and + or -, such as '10 A+, 50 AB+' or '100 A+/AB-'."
            )
        checks.whole(
            "The number of trials", len(trials) + int(count or 1) * len(matches), 0, MAX_TRIALS
        )
        trials += [(phase, m[1], float(m[3] or 1) if m[2] else 0.0) for m in matches if m] * int(
            count or 1
        )
    if not trials:
        raise InputError("The design has no trials.")
    return trials


class RescorlaWagner(Estimator):
    """Cues share the prediction of an outcome: ``dV = salience (outcome - sum of V present)``.

    A design is phases such as ``10 A+, 50 AB+``. ``+`` is reinforced, ``+(0.5)`` by that much, and
    ``-`` not at all. ``100 A+/AB-`` alternates two kinds of trial 100 times.

    Parameters
    ----------
    learning_rate : float
    salience : dict, optional
        Other rates for particular cues.

    Attributes
    ----------
    strengths_ : dict
    history_ : polars.DataFrame
        Each trial's phase, cues, outcome and prediction, and every cue's strength after it.

    Examples
    --------
    >>> round(RescorlaWagner().fit("10 A+, 50 AB+").strengths_["B"], 4)
    0.0537
    """

    def __init__(
        self, learning_rate: float = 0.2, salience: Mapping[str, float] | None = None
    ) -> None:
        self.learning_rate = learning_rate
        self.salience = salience

    @all_or_nothing
    def fit(self, design: str, y: object = None) -> Self:
        """Run a design on a naive subject."""
        self.strengths_: dict[str, float] = {}
        self._log: list[tuple[int, str, float, float, dict[str, float]]] = []
        return self.partial_fit(design)

    @all_or_nothing
    def partial_fit(self, design: str, y: object = None) -> Self:
        """Run more phases."""
        if not hasattr(self, "strengths_"):
            return self.fit(design)
        trials, before = parse_design(design), self._log[-1][0] if self._log else 0
        cues = sorted({cue for _, present, _ in trials for cue in present})
        salience = checks.instance("salience", self.salience, Mapping, "a rate for each cue")
        rates = {
            c: checks.share(f"The rate of {c}", (salience or {}).get(c, self.learning_rate))
            for c in cues
        }
        strengths, log = dict.fromkeys(cues, 0.0) | self.strengths_, list(self._log)
        for phase, present, outcome in trials:
            together = dict.fromkeys(present)
            prediction = sum(strengths[cue] for cue in together)
            strengths = strengths | {
                cue: strengths[cue] + rates[cue] * (outcome - prediction) for cue in together
            }
            log.append((before + phase, present, outcome, prediction, strengths))
        if max(sum(rates[cue] for cue in set(present)) for _, present, _ in set(trials)) >= 2:
            raise InputError(
                "The rates of cues shown together add up to 2 or more, which diverges."
            )
        self.strengths_, self._log = strengths, log
        return self

    def predict(self, cues: str) -> float:
        """The response to a compound such as "AB"."""
        check_is_fitted(self)
        return sum(self.strengths_.get(cue, 0.0) for cue in dict.fromkeys(cues))

    @property
    def history_(self) -> pl.DataFrame:
        """A row per trial."""
        *columns, strengths = zip(*self._log, strict=True)
        table = dict(zip(("phase", "cues", "outcome", "prediction"), columns, strict=True))
        by_cue = {
            cue: [after.get(cue, 0.0) for after in strengths] for cue in sorted(self.strengths_)
        }
        return pl.DataFrame({"trial": np.arange(1, len(strengths) + 1), **table, **by_cue})
