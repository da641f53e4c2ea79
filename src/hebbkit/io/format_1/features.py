"""Feature detectors in format 1.

A layer held the pieces and schedule that it had started with, and ignored settings changed since.
These now follow from the settings, so the settings are put back to what the layer was using.
"""

import math
from collections.abc import Callable

import numpy as np

from hebbkit.io.format_1.common import Attributes, Upgrade, model
from hebbkit.io.plain import Stored

_ARRAYS = {
    "weights": "weights_",
    "competition": "competition_state_",
    "rule": "rule_state_",
    "mean": "mean_",
    "power": "mean_square_",
    "seen": "n_samples_seen_",
}
_RENAMED = {
    "_damage": "damage_",
    "_variances": "output_variances_",
    "_covariance": "output_covariance_",
    "_total": "input_variance_",
}
_NAMES = {"Linear": "none", "Constraint": "none", "TopK": "winner", "RubnerTavan": "rubner-tavan"}
_NAMES |= {"SharedInputs": "shared-inputs", "UnitLength": "unit-length"}
_NAMES |= {"SimilarityMatching": "similarity-matching"}


def _layer(name: str, fixed: tuple[str, ...], restore: Callable[..., None]) -> Upgrade:
    def change(settings: Attributes, state: Attributes) -> None:
        state |= {_ARRAYS[key]: item for key, item in state.pop("_state").items()}
        if settings["n_components"] or len(state["weights_"]) != min(2, state["n_features_in_"]):
            settings["n_components"] = len(state["weights_"])
        restore(settings, state, state.pop("_recipe"), state.pop("_schedule"))
        state["started_with_"] = {key: settings[key] for key in ("n_components", *fixed)}

    return model(name, renamed=_RENAMED, change=change)


def _name(piece: Stored) -> str:
    kind = piece.kind.removeprefix("piece/")
    return _NAMES.get(kind, kind.lower())


def _restore_rate(settings: Attributes, schedule: Attributes, usual: tuple[float, float]) -> None:
    """`usual` is the default rate and half-life."""
    rate = settings["learning_rate"]
    half_life = settings["half_life"] or (math.inf if rate else usual[1])
    if (rate or usual[0], half_life) != (schedule["rate"], schedule["half_life"]):
        is_constant = schedule["half_life"] == math.inf
        settings["learning_rate"] = schedule["rate"]
        settings["half_life"] = None if is_constant else schedule["half_life"]
    if schedule["relative"]:
        settings["learning_rate"] = None


def _composed(
    settings: Attributes, state: Attributes, recipe: Attributes, schedule: Attributes
) -> None:
    if _name(recipe["rule"]) in ("normalised", "correlational"):  # They ran as plain Hebb.
        recipe["rule"] = Stored("piece/Hebb", {})
    for role in recipe.keys() & settings.keys():
        if settings[role] != _name(recipe[role]):
            settings[role] = recipe[role]
    if "match" not in settings:  # It is a Detector, whose rule may name other pieces too.
        names = {"clamped": "conditional", "unit-length": "normalised"}
        for piece in recipe.values():
            settings["rule"] = names.get(_name(piece), settings["rule"])
    is_bcm = _name(recipe["rule"]) == "bcm"
    is_linear = _name(recipe["competition"]) == "none"
    if settings["centre"] is not None or schedule["centre"] != (is_linear and not is_bcm):
        settings["centre"] = schedule["centre"]
    usual = (0.15, 400.0) if schedule["relative"] or is_linear else (0.1, 1000)
    state["initial_mean_square_"] = state["mean_square_"]
    if is_bcm and not settings["learning_rate"]:
        usual = schedule["rate"], math.inf
        state["initial_mean_square_"] = 0.001 / schedule["rate"]
    _restore_rate(settings, schedule, usual)


def _pca(settings: Attributes, state: Attributes, recipe: Attributes, schedule: Attributes) -> None:
    names = {"orthonormal": "symmetric", "shared-inputs": "specialising"}
    name = names.get(_name(recipe["constraint"]), _name(recipe["competition"]))
    if name == "none" and isinstance(settings["rule"], Stored):  # An object never went in batches.
        settings |= {"rule": recipe["rule"], "batch_size": 1}
    elif name != "none" or settings["rule"] != _name(recipe["rule"]):
        settings["rule"] = recipe["rule"] if name == "none" else name
    settings["centre"] = schedule["centre"]
    if not math.isclose(settings["forgetting"] or 0, 1 / schedule["memory"]):
        settings["forgetting"] = 1 / schedule["memory"] or None
    usual = {"ccipca": (0.75, 4), "leaky": (0.4, 5)}.get(_name(recipe["rule"]))
    if schedule["relative"]:  # A rule that was given as an object did not get its own schedule.
        usual = None
    state["averaging_"] = usual is not None
    _restore_rate(settings, schedule, usual or (0.15, 150 * max(3, len(state["weights_"]))))
    state["scale_"] = schedule["scale"]


def _winner(
    settings: Attributes, state: Attributes, recipe: Attributes, schedule: Attributes
) -> None:
    strength = recipe["competition"].entries.get("strength", 0)
    state["total_variance_"] = strength / 2
    if settings["conscience"] is not None:  # The variance was not kept, but the units show it.
        settings["conscience"] = strength
        state["total_variance_"] = float(state["weights_"].var(axis=0).sum())
    if strength:
        settings["frequency_rate"] = recipe["competition"].entries["frequency_rate"]
    _restore_rate(settings, schedule, (0.1, 250 * len(state["weights_"])))


def _winners(
    settings: Attributes, state: Attributes, recipe: Attributes, schedule: Attributes
) -> None:
    conscience = recipe["competition"].entries
    if conscience["k"] != (settings["n_winners"] or min(2, settings["n_components"])):
        settings["n_winners"] = conscience["k"]
    settings |= {"frequency_rate": conscience["frequency_rate"], "learning_rate": schedule["rate"]}
    if settings["conscience"]:
        state["input_range_"] = conscience["strength"] / settings["conscience"]
    else:
        state["input_range_"] = float(np.ptp(state["weights_"])) or 1.0
        settings["conscience"] = conscience["strength"] / state["input_range_"]


def _ring(
    settings: Attributes, state: Attributes, recipe: Attributes, schedule: Attributes
) -> None:
    settings |= {key: recipe["competition"].entries[key] for key in ("tuning", "inhibition")}
    settings["learning_rate"] = schedule["rate"]
    last = schedule["rate"] * schedule["fall"] ** schedule["horizon"]
    if not math.isclose(settings["learning_rate_end"], last):
        settings["learning_rate_end"] = last


KINDS: dict[str, Upgrade] = {
    "layer": _layer("Layer", ("competition", "rule", "centre"), _composed),
    "detector": _layer("Detector", ("rule", "centre"), _composed),
    "hebbian-pca": _layer("HebbianPCA", ("rule", "centre"), _pca),
    "winner-take-all": _layer("WinnerTakeAll", (), _winner),
    "k-winners": _layer("KWinners", (), _winners),
    "lateral-ring": _layer("LateralRing", ("tuning", "inhibition"), _ring),
    "infomax": model("InfoMax"),
    "mini-batch-competitive": model(
        "MiniBatchCompetitive",
        ("n_components",),
        {"_counts": "win_counts_", "_seen": "n_samples_seen_"},
    ),
    **dict.fromkeys(("layer/recipe", "layer/schedule", "layer/state"), dict),
}
