"""What the families' upgrades share."""

from collections.abc import Callable, Mapping
from typing import Any

from hebbkit.io.plain import Stored

type Attributes = dict[str, Any]
type Upgrade = Callable[[Attributes], Any]


def model(
    name: str,
    fixed: tuple[str, ...] = (),
    renamed: Mapping[str, str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    change: Callable[[Attributes, Attributes], None] | None = None,
) -> Upgrade:
    """The upgrade of one kind of model.

    Parameters
    ----------
    name : str
        The model's public name.
    fixed : tuple of str
        The settings that its state depends on, which are taken not to have changed.
    renamed : dict, optional
        The new name of each attribute that has one.
    defaults : dict, optional
        The values of attributes that format 1 could leave out, by their new names.
    change : function, optional
        It is given the settings and the state, and makes any other change to them.
    """

    def upgrade(attributes: Attributes) -> Stored:
        settings = {k: v for k, v in attributes.items() if "_" not in (k[0], k[-1])}
        learned = {(renamed or {}).get(k, k): v for k, v in attributes.items() if k not in settings}
        if not learned:
            return Stored(f"model/{name}", {"settings": settings, "state": None})
        state = {"n_features_in_": None, "feature_names_in_": None, **(defaults or {}), **learned}
        state["started_with_"] = {key: settings[key] for key in fixed}
        if change:
            change(settings, state)
        return Stored(f"model/{name}", {"settings": settings, "state": state})

    return upgrade


def value(kind: str, renamed: Mapping[str, str] | None = None) -> Upgrade:
    """The upgrade of a value whose fields are the same, apart from any that are `renamed`."""
    return lambda fields: Stored(
        f"value/{kind}", {(renamed or {}).get(key, key): item for key, item in fields.items()}
    )
