"""The life cycle that every model shares.

A model is declared settings, declared state, and a generator of steps. This base makes the
constructor, checks the settings, runs the steps under a callback, and undoes a call that fails.
"""

import dataclasses
import operator
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

import hebbkit
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import Setting, State, derived, documented, setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Piece
from hebbkit.core.progress import Callback, Progress, Step


def _reader(names: Collection[str]) -> Callable[[object], tuple[Any, ...]]:
    """A quick way to read a model's settings, which every call does."""
    if len(names) > 1:
        return operator.attrgetter(*names)
    return lambda model: tuple(getattr(model, name) for name in names)


@dataclass_transform(
    eq_default=False, kw_only_default=True, field_specifiers=(setting, state, derived)
)
class _Declaring(BaseEstimator):  # type: ignore[misc]
    """Makes each subclass's constructor and docstring from its declarations."""

    declared_settings: ClassVar[dict[str, Setting]] = {}
    declared_state: ClassVar[dict[str, State]] = {}
    _derived: ClassVar[tuple[str, ...]] = ()
    _read_settings: ClassVar[Callable[[object], tuple[Any, ...]]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        declares = any(isinstance(item, dataclasses.Field) for item in vars(cls).values())
        if declares or cls.__module__.startswith("hebbkit."):  # A user's own keeps its constructor.
            cls.__doc__ = cls.__doc__ or " "
            fields: Any = dataclasses.fields(dataclasses.dataclass(eq=False, repr=False)(cls))
            fields = sorted(fields, key=lambda field: field.kw_only is True)
            declared = {field.name: field.metadata["declared"] for field in fields}
            cls.declared_settings = {n: d for n, d in declared.items() if isinstance(d, Setting)}
            cls.declared_state = {n: d for n, d in declared.items() if isinstance(d, State)}
            cls._derived = tuple(name for name, about in declared.items() if about is None)
            cls._read_settings = _reader(cls.declared_settings)
            cls.__doc__ = documented(cls, cls.declared_settings)


class Model[Given](_Declaring):
    """The base of hebbkit's estimators.

    A subclass declares its settings with `setting` and what it learns with `state`. It then writes
    how to `_accept` what it is given, how to `_start`, and its `_steps`. These must replace learned
    arrays rather than change those of an earlier call, so that a call that fails can be undone.
    A model that draws random numbers from call to call keeps their source as `generator_`, which
    such a call rewinds.

    Parameters
    ----------
    random_state
        The same seed gives the same result, on any number of threads.
    n_jobs
        The number of threads. By default, one for each core.
    """

    n_features_in_: int = state(optional=True)
    feature_names_in_: Array = state(optional=True)
    started_with_: dict[str, Any] = state()
    """The values that the `fixed` settings had when learning started."""

    _checked: tuple[Any, ...] | None = derived(lasting=True)

    def fit(self, X: Data = None, y: Data = None, *, callback: Callback | None = None) -> Self:
        """Learn from the start. If this fails, the model stays as it was.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            What to learn from.
        y : array-like, optional
            The targets, if the model learns any.
        callback : callable, optional
            It is given a `Progress` after each step, and stops learning by returning True.

        Returns
        -------
        self
        """
        return self._learn(X, y, callback, afresh=True)

    def steps(self, X: Data = None, y: Data = None, **options: Any) -> Generator[Progress]:
        """Learn as `fit` does, but only as far as the steps that are asked for.

        Closing the generator stops learning, and keeps what has been learned.

        Parameters
        ----------
        X, y, **options
            As for `fit`.

        Yields
        ------
        Progress
            Where learning stands after each step.
        """
        with closing(self._learning(X, y, options, afresh=True, watched=True)) as steps:
            for step in steps:
                yield Progress(*step.counts, self._current_weights())

    def _accept(self, X: Data, y: Data, first: bool) -> Given:
        """Check what was given, and return it as the steps need it.

        Further options of `fit` arrive as keywords. If this is the `first` call since the model
        started, record the features; otherwise check them.
        """
        raise NotImplementedError

    def _start(self, given: Given) -> None:
        """Set the state as it is before any learning, except what declares its own `start`."""

    def _steps(self, given: Given, watched: bool) -> Iterator[Step]:
        """Learn, yielding after each step. If it is `watched`, short steps are welcome."""
        raise NotImplementedError

    def _further_steps(self, given: Given, watched: bool) -> Iterator[Step]:
        """The steps of `partial_fit`, if they differ from those of `fit`."""
        return self._steps(given, watched)

    def _finish(self, given: Given) -> None:
        """Complete the state, after the last step or a stop."""

    def _current_weights(self) -> Array:
        """The weights for a `Progress`, which no later step may change."""
        return self.weights_.copy()  # type: ignore[no-any-return]

    def _learn(
        self, X: Data, y: Data, callback: Callback | None, *, afresh: bool, **options: Any
    ) -> Self:
        """Run the steps of `fit`, or if not `afresh` those of `partial_fit`."""
        steps = self._learning(X, y, options, afresh, watched=callback is not None)
        with closing(steps):
            for step in steps:
                try:
                    if callback and callback(Progress(*step.counts, self._current_weights())):
                        break
                except BaseException as error:
                    steps.throw(error)
        return self

    def _learning(
        self, X: Data, y: Data, options: dict[str, Any], afresh: bool, watched: bool
    ) -> Generator[Step]:
        first = afresh or not self.__sklearn_is_fitted__()
        with self._changing(first):
            given = self._accept(X, y, first, **options)
            if first:
                self._start(given)
            with suppress(GeneratorExit):  # The caller has stopped early.
                yield from (self._steps if afresh else self._further_steps)(given, watched)
            self._finish(given)

    @contextmanager
    def _changing(self, afresh: bool) -> Iterator[None]:
        """A context in which to change the state, or make it `afresh`. An error undoes it all."""
        before = dict(vars(self))
        generator = before.get("generator_")  # It is the one part that must change in place.
        position = generator and generator.bit_generator.state
        try:
            self._check_settings(again=afresh)
            self._forget_derived()
            if afresh:
                self._forget()
            else:
                self._require_fixed_settings()
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            if generator:
                generator.bit_generator.state = position
            raise

    def _ready(self) -> None:
        """Refuse to answer unless the model is fitted and its settings are allowed."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        self._check_settings()

    def _check_settings(self, again: bool = False) -> None:
        """Check the settings, unless they are the very values that were last checked."""
        values = type(self)._read_settings(self)
        if (
            again
            or self._checked is None
            or any(map(operator.is_not, values, self._checked, strict=False))
        ):
            for (name, declared), value in zip(self.declared_settings.items(), values, strict=True):
                if value is not None or declared.default is not None:
                    declared.allowed.check(name, value)
            self._check_together()
            self._checked = values

    def _check_together(self) -> None:
        """Refuse settings that are each allowed, but cannot be combined."""

    def _forget_derived(self) -> None:
        for name in self._derived:
            self.__dict__.pop(name, None)

    def _forget(self) -> None:
        for name, declared in self.declared_state.items():
            self.__dict__.pop(name, None)
            if declared.start is not ...:
                setattr(self, name, declared.start)
        fixed = (name for name, declared in self.declared_settings.items() if declared.fixed)
        self.started_with_ = {name: getattr(self, name) for name in fixed}

    def _require_fixed_settings(self) -> None:
        for name, was in self.started_with_.items():
            now = getattr(self, name)
            if now is not was and not _are_equal(now, was):
                raise InputError(
                    f"{name} has changed from {was!r:.60} to {now!r:.60} since learning began, and "
                    f"what was learned depends on it. Set it back, or call fit to start again."
                )

    def __sklearn_is_fitted__(self) -> bool:
        return "started_with_" in vars(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {**super()._repr_mimebundle_(**options), **hebbkit.plot.summary(self)}


class IncrementalModel[Given](Model[Given]):
    """A model that can go on learning."""

    def partial_fit(self, X: Data, y: Data = None) -> Self:
        """Go on learning, or start if need be. If this fails, the model stays as it was.

        Settings that have changed are honoured, or refused if what was learned depends on them.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            More to learn from.
        y : array-like, optional
            The targets, if the model learns any.

        Returns
        -------
        self
        """
        return self._learn(X, y, None, afresh=False)


class PairModel[Given](IncrementalModel[Given]):
    """A model that learns a target, of one value or many, for each row."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


def restored(kind: type[Model[Any]], settings: dict[str, Any], learned: dict[str, Any]) -> Any:
    """A model with stored settings and state.

    The settings of a fitted one count as checked, so it answers even if they are now refused.
    """
    model = kind(**settings)
    for name, value in learned.items():
        if value is not None or not kind.declared_state[name].optional:
            model.__dict__[name] = value
    if learned:
        model._checked = kind._read_settings(model)
    return model


def _are_equal(a: Any, b: Any) -> bool:
    """Whether two values of a setting are the same. A list serves for a tuple or an array."""
    if isinstance(a, Piece) and type(a) is type(b):  # Its parameters may be arrays.
        return _are_equal(dataclasses.astuple(a), dataclasses.astuple(b))
    if isinstance(a, list | tuple | np.ndarray) and isinstance(b, list | tuple | np.ndarray):
        return len(a) == len(b) and all(map(_are_equal, a, b, strict=False))
    return np.ndim(equal := a == b) == 0 and bool(equal)
