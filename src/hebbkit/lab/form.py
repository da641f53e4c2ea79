"""Widgets for a room's settings."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import panel as pn

from hebbkit.lab.components import Editor
from hebbkit.lab.room import Values
from hebbkit.lab.settings import Choice, Number, Setting, Switch, Text

WHOLE, HALF = 246, 119
STRETCHED: dict[str, Any] = {
    "sizing_mode": "stretch_width",
    "stylesheets": [":host { min-width: 0 !important; }"],  # Panel adds up the parts' widths.
}
_ECHO = ContextVar("echo", default=False)  # Whether a change came from the room, not the user.
MARGIN = (3, 4)
_WIDE_EDITOR = 8  # lines from which an editor goes under the stage
_HEADING = {"font-weight": "600", "padding-top": "6px"}


class Form:
    """Keeps widgets in step with a room, and reports what the user changes."""

    def __init__(self, changed: Callable[[str, Any], None]) -> None:
        self.side, self.wide = flowing(width=WHOLE + 9), flowing(**STRETCHED)
        self._changed = changed
        self._settings: dict[str, Setting] = {}
        self._widgets: dict[str, Any] = {}
        self._known: dict[str, Any] = {}

    def show(self, settings: dict[str, Setting], values: Values, message: str) -> None:
        """Show the values that the room itself has changed, and mark a line that is in error."""
        if settings != self._settings:
            self._build(settings, values)
        for name, widget in self._widgets.items():
            if values[name] != self._known[name]:
                token = _ECHO.set(True)
                widget.value = self._known[name] = values[name]
                _ECHO.reset(token)
            if isinstance(widget, Editor):
                place = re.match(rf"{re.escape(widget.title)}, line (\d+): (.*)", message)
                line, text = (int(place[1]), place[2]) if place else (0, "")
                widget.param.update(wrong_line=line, message=text and f"Line {line}: {text}")

    def heard(self, name: str, value: Any) -> None:
        """Note that the room has taken a widget's value, which so need not be sent back."""
        self._known[name] = value

    def _build(self, settings: dict[str, Setting], values: Values) -> None:
        side: list[Any] = []
        wide: list[Any] = []
        widgets = {}
        for name, setting in settings.items():
            same = setting == self._settings.get(name)  # Keeping a widget keeps its focus.
            widget = self._widgets.get(name) if same else self._watched(name, setting, values[name])
            if setting.heading:
                heading = pn.pane.HTML(setting.heading, width=WHOLE, styles=_HEADING, margin=(0, 4))
                side.append(heading)
            if widget is not None:
                widgets[name] = widget
                (wide if getattr(setting, "lines", 0) >= _WIDE_EDITOR else side).append(widget)
        self._settings, self._widgets = settings, widgets
        self.side.objects, self.wide.objects = side, wide

    def _watched(self, name: str, setting: Setting, value: Any) -> Any:
        def report(event: Any) -> None:
            if not _ECHO.get() and event.new is not None:
                self._changed(name, event.new)

        if (widget := _widget(setting, value)) is not None:
            self._known[name] = value
            widget.param.watch(report, "value")
        return widget


def flowing(**size: Any) -> Any:
    """A row that wraps."""
    return pn.Row(styles={"flex-wrap": "wrap"}, **size)


def _widget(setting: Setting, value: Any) -> Any:
    common = {"value": value, "margin": MARGIN}
    half = {"label": setting.label, "width": HALF, **common}
    whole = half | {"width": WHOLE}
    match setting:
        case Number(slider=True):
            return pn.widgets.FloatSlider(
                start=setting.low, end=setting.high, step=setting.step, **whole
            )
        case Number():  # Given no bounds, so that a value past them is refused rather than clipped.
            kind = pn.widgets.IntInput if isinstance(value, int) else pn.widgets.FloatInput
            return kind(step=setting.step, **half)
        case Choice(default=list()):
            box = {"max-height": "190px", "overflow": "auto"}
            return pn.widgets.CheckBoxGroup(options=list(setting.options), styles=box, **whole)
        case Choice():
            size = whole if max(map(len, setting.options)) > 13 else half
            return pn.widgets.Select(options=list(setting.options), **size)
        case Switch():
            return pn.widgets.Checkbox(**whole)
        case Text(lines=1):
            return pn.widgets.TextInput(**half)
        case Text(lines=lines) if lines:
            return Editor(title=setting.label, lines=lines, width=WHOLE, **common)
    return None
