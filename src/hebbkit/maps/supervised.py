"""Classification and regression with a map, from rows of which only some need labels."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from hebbkit.core import checks
from hebbkit.core.allowed import SEED, Instance, Real, Whole
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.model import Model
from hebbkit.core.progress import Step
from hebbkit.core.threads import serial_blas, spans
from hebbkit.data.order import stratified
from hebbkit.data.parts import MOST_HELD, PART_VALUES, Parts
from hebbkit.maps.blending import Anchors
from hebbkit.maps.fusion import FusedMap, Labels, UnitSums, means
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.imputation import Imputer
from hebbkit.maps.som import SHAPE, SOM
from hebbkit.maps.trained import TrainedMap

_FUSED_STEPS = 4
_ROWS_PER_UNIT = 32  # in the sample on which those steps are made


@dataclass
class _Labelled:
    """Rows and their labels, and once those have shaped the map, what they made of it."""

    X: Data
    labels: Labels
    fused: FusedMap | None = None


class _SupervisedMap(Model[_Labelled]):
    """Maps all the rows, lets the labels shape the map, and interpolates between its units.

    Parameters
    ----------
    shape
        The map's rows and columns.
    som
        The map to train, for any other setting.
    label_weight
        How much a row's label counts in choosing its unit while the map is trained, beside the
        usual distance of a row from its unit. With 0, the map is learned from `X` alone.
    n_neighbours
        The number of units that an answer is interpolated from. With 1, it is the `unit_values_`
        of the best-matching unit. It may be set after fitting.
    unlabelled
        A label that means unknown, such as -1. None and NaN always do.
    """

    shape: tuple[int, int] | None = setting(SHAPE, default=None, kw_only=False)
    som: SOM | None = setting(Instance(SOM, "a SOM"), default=None)
    label_weight: float = setting(Real(at_least=0, at_most=1e6), default=1.0)
    n_neighbours: int = setting(Whole(1, 256), default=16)
    unlabelled: object = setting(Instance(object, "a label"), default=None)
    random_state: checks.Seed = setting(SEED, default=None)

    som_: SOM = state()
    unit_values_: Array = state()
    anchors_: Anchors = state(optional=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _as_array(self, y: Data) -> Array:
        """The labels, each of its own type if they are in a list."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return np.array(y, object) if isinstance(y, list) else np.asarray(y)

    def _known(self, labels: Array) -> Array:
        """Which cells hold a label."""
        if labels.dtype == object:
            absent = (
                str(label) in ("None", "nan", "<NA>") or label == self.unlabelled
                for label in labels.flat
            )
            known = ~np.fromiter(absent, bool, labels.size).reshape(labels.shape)
        else:
            known = (labels == labels) & (labels != self.unlabelled)
        if len(labels) and not known.any():
            raise InputError("No row has a label.")
        return known

    def _start(self, given: _Labelled) -> None:
        own = {"shape": self.shape, "random_state": self.random_state}
        self.som_ = clone(self.som or SOM())
        self.som_.set_params(**{name: value for name, value in own.items() if value is not None})

    def _steps(self, given: _Labelled, watched: bool) -> Iterator[Step]:
        is_shaped = self.label_weight > 0 and self.som_.n_epochs != 0
        count = 1
        if watched:
            with closing(self.som_.steps(given.X)) as steps:
                for progress in steps:
                    count = progress.n_steps + is_shaped
                    yield Step(progress.step, count, progress.fraction / (1 + is_shaped))
        else:
            self.som_.fit(given.X)
        if is_shaped:
            with serial_blas():
                given.fused = self._shape(given)
            yield Step(count, count)

    def _shape(self, given: _Labelled) -> FusedMap:
        """Make fused steps on a sample, and then one of the map's own steps on all the rows."""
        som, threads = self.som_, self.som_.hardware_.threads
        n_units, width = som.codebook_.shape
        matrices = self._matrices(given)
        units, labels = self._placed(given.labels)
        size = min(len(units), _ROWS_PER_UNIT * n_units)
        size = size if matrices.in_memory else min(size, 1 + MOST_HELD // width)
        sample = stratified(len(units), size, np.random.default_rng(0))
        X = matrices.take(sample)
        smoother, (_, sigma) = som.plan_.narrowing(som.grid_, is_ordered=True)
        sums = smoother.smooth(labels.sums(units, n_units), sigma)
        unit_labels = means(sums, given.labels.mean())
        found = som.map_.winners(X, som.hardware_)
        error = found.distances[found.units >= 0].sum() / max(np.sum(found.units >= 0), 1)
        fused = FusedMap.of(som.map_, unit_labels, given.labels, error, self.label_weight)
        for _ in range(_FUSED_STEPS):
            fused = fused.step(X, labels.at(sample), smoother, sigma, threads)
        start = fused.codebook.reshape(*som.grid_.shape, width)
        last_step = {"init": start, "algorithm": "auto", "n_epochs": 1}
        settings = {name: getattr(som, name) for name in last_step}
        som.set_params(**last_step).fit(given.X).set_params(**settings)
        return replace(fused, codebook=som.codebook_)

    def _matrices(self, given: _Labelled) -> Parts:
        """The training rows, in the units of the codebook."""
        parts = self.som_.training_parts_
        matrix = self.som_.preprocessing_.matrix
        return parts.then(matrix) if parts else Parts.of(matrix(given.X))

    def _placed(self, labels: Labels) -> tuple[Array, Labels]:
        """Each row's unit, and the labels less those of rows that have no values and so no unit."""
        units = np.asarray(self.som_.labels_)
        if len(labels.known) != len(units):
            raise InputError(f"X has {len(units)} rows, but y has {len(labels.known)}.")
        return units, labels._replace(known=labels.known & (units >= 0)[:, None])

    def _current_weights(self) -> Array:
        return self.som_.codebook_.copy()

    def _finish(self, given: _Labelled) -> None:
        som = self.som_
        units, labels = self._placed(given.labels)
        overall = given.labels.mean()
        sums = labels.sums(units, som.grid_.n_units)
        values = self._unit_values(som.codebook_, sums, overall)
        self.unit_values_ = np.vstack([values, overall])  # The last row is for unit -1.
        if labels.known.any():
            fused = given.fused or FusedMap.of(som.map_, values, given.labels, 0, 0)
            with serial_blas():
                self.anchors_ = self._anchors(fused, self._matrices(given), labels)
        self.n_features_in_ = som.n_features_in_
        if hasattr(som, "feature_names_in_"):
            self.feature_names_in_ = som.feature_names_in_

    def _anchors(self, fused: FusedMap, matrices: Parts, labels: Labels) -> Anchors:
        """The mean row and the mean label of each unit that wins any rows."""
        of_parts = [labels.at(slice(*ends)) for ends in itertools.pairwise(matrices.starts)]
        threads = self.som_.hardware_.for_parts(matrices).threads
        sums = matrices.reduce(partial(fused.sums, threads), UnitSums.plus, of_parts)
        points = fused.means(sums.rows)
        values = self._unit_values(points, sums.labels, fused.centre)
        counts = sums.labels[:, values.shape[1] :].mean(axis=1)
        has_rows = sums.rows[:, sums.width :].any(axis=1)
        return self._completed(Anchors(points[has_rows], values[has_rows], counts[has_rows]))

    def _completed(self, anchors: Anchors) -> Anchors:
        """Deal with the anchors that have no labelled rows."""
        raise NotImplementedError

    def _unit_values(self, points: Array, sums: Array, overall: Array) -> Array:
        """Each unit's mean label. One with none takes that of the nearest unit that has some."""
        values = means(sums, overall)
        counts = sums[:, len(overall) :]
        for output, is_known in enumerate(counts.T > 0):
            if is_known.any() and not is_known.all():
                nearest = self.som_.space_.winners(points[~is_known], points[is_known], 1).units
                columns = values if counts.shape[1] == 1 else values[:, output]
                columns[~is_known] = columns[is_known][nearest]
        return values

    def _answers(self, X: Data) -> Array:
        self._ready()
        if self.n_neighbours == 1 or not hasattr(self, "anchors_"):
            return np.asarray(self.unit_values_[self.som_.predict(X)])
        smoother, (_, sigma) = self.som_.plan_.narrowing(self.som_.grid_, is_ordered=True)
        imputer = Imputer(smoother.neighbourhood, sigma)
        blend = partial(_interpolated, self.anchors_, int(self.n_neighbours), imputer)
        answers = np.array(self.som_._for_each_row(blend, X))  # Those of Dask rows are lazy.
        answers[np.isnan(answers[:, 0])] = self.unit_values_[-1]
        return answers


def _interpolated(
    anchors: Anchors,
    count: int,
    imputer: Imputer,
    trained: TrainedMap,
    rows: Array,
    hardware: Hardware,
) -> Array:
    """The anchors' answers. Rows that lack only some of their values are first filled in."""
    checks.require_finite(rows, allow_missing=True)
    if not np.isnan(rows.data if sparse.issparse(rows) else rows).any():
        return anchors.interpolate(rows, trained.space, count, hardware.threads)
    answers = []
    for block in spans(rows.shape[0], 1 + PART_VALUES // rows.shape[1]):  # Filled rows are dense.
        filled = imputer.imputed(trained, rows[block], hardware)
        filled[trained.units(rows[block], hardware) < 0] = np.nan
        answers.append(anchors.interpolate(filled, trained.space, count, hardware.threads))
    return np.vstack(answers)


class SOMClassifier(ClassifierMixin, _SupervisedMap):  # type: ignore[misc]
    """A map that is shaped by classes, and answers with those of the units nearest to a row.

    Rows with no label help to place the units.

    Attributes
    ----------
    som_ : SOM
        The map, which is learned from every row.
    classes_ : ndarray
    unit_values_ : ndarray of shape (units + 1, classes)
        The share of each class in each unit, and last in all the labelled rows.
    anchors_ : Anchors
        The mean row and the shares of the classes in each unit that has rows, as fused
        training divides the rows. Answers are interpolated between these.

    References
    ----------
    Kohonen, T. (2001). Self-Organizing Maps, 3rd edition. Springer.

    Melssen, W., Wehrens, R. and Buydens, L. (2006). Supervised Kohonen networks for classification
    problems. Chemometrics and Intelligent Laboratory Systems, 83, 99-113.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [9, 9], [9, 8]]
    >>> SOMClassifier((1, 2)).fit(X, ["a", None, "b", None]).predict(X).tolist()
    ['a', 'a', 'b', 'b']
    """

    classes_: Array = state()

    def _accept(self, X: Data, y: Data, first: bool) -> _Labelled:
        labels = column_or_1d(self._as_array(y), warn=True)
        known = self._known(labels)
        labels = np.array(labels[known].tolist()) if isinstance(y, list) else labels[known]
        if labels.dtype.kind == "f":
            check_array(labels, ensure_2d=False, input_name="y")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        cells = np.flatnonzero(known), codes
        values = sparse.csr_array((np.ones(len(codes)), cells), (len(known), len(self.classes_)))
        return _Labelled(X, Labels(values, known[:, None]))

    def _completed(self, anchors: Anchors) -> Anchors:
        return anchors.propagated(self.som_.space_, self.som_.hardware_.threads)

    def predict_proba(self, X: Data) -> Array:
        """Estimate the share of each class among the rows that are like each row.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        shares = np.maximum(self._answers(X), 0)  # Interpolation can overshoot.
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, X: Data) -> Array:
        """Give each row's most probable class.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows,)
        """
        best = self._answers(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class SOMRegressor(RegressorMixin, _SupervisedMap):  # type: ignore[misc]
    """A map that is shaped by one or more targets, and interpolates them between its units.

    `y` has the shape (rows,) or (rows, targets), and any of its cells may be unknown. Rows with no
    target help to place the units.

    Attributes
    ----------
    som_ : SOM
        The map, which is learned from every row.
    unit_values_ : ndarray of shape (units + 1, targets)
        The mean targets in each unit, and last in all the labelled rows.
    anchors_ : Anchors
        The mean row and the mean targets in each unit that has labelled rows, as fused training
        divides the rows. Answers are interpolated between these.

    References
    ----------
    Kohonen, T. (2001). Self-Organizing Maps, 3rd edition. Springer.

    Melssen, W., Wehrens, R. and Buydens, L. (2006). Supervised Kohonen networks for classification
    problems. Chemometrics and Intelligent Laboratory Systems, 83, 99-113.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((500, 2))
    >>> y = np.column_stack([X.sum(axis=1), X.prod(axis=1)])
    >>> SOMRegressor(random_state=0).fit(X, y).predict([[0.5, 0.4]]).round(2).tolist()
    [[0.9, 0.2]]
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _accept(self, X: Data, y: Data, first: bool) -> _Labelled:
        labels = self._as_array(y)
        if labels.ndim not in (1, 2):
            raise InputError(f"y must have shape (rows,) or (rows, targets); got {labels.shape}.")
        labels = labels[:, None] if labels.ndim == 1 else labels
        known = self._known(labels)
        targets = np.zeros(labels.shape)
        targets[known] = check_array(labels[known], ensure_2d=False, dtype=float, input_name="y")
        if len(empty := np.flatnonzero(~known.any(axis=0))):
            raise InputError(f"Column {empty[0]} of y has no label in any row. Leave it out.")
        return _Labelled(X, Labels(sparse.csr_array(targets), known))

    def _completed(self, anchors: Anchors) -> Anchors:
        return anchors.labelled()  # Propagation would flatten the slopes that interpolation finds.

    def predict(self, X: Data) -> Array:
        """Estimate each row's targets.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows,), or (rows, targets) if there are several
        """
        answers = self._answers(X)
        return answers[:, 0] if answers.shape[1] == 1 else answers
