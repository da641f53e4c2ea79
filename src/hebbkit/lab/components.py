"""The three page elements that Panel lacks. Their scripts are served as they are written."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import param
from panel.custom import JSComponent

_STATIC = Path(__file__).parent / "static"
STYLE = (_STATIC / "lab.css").read_text(encoding="utf-8")


class _Talking(JSComponent):  # type: ignore[misc]
    _stylesheets = [STYLE]  # noqa: RUF012

    def __init__(self, listener: Callable[[Any], None] | None = None, **params: Any) -> None:
        super().__init__(**params)
        self._listener = listener

    def _handle_msg(self, data: Any) -> None:
        if self._listener:
            self._listener(data)


class Stage(_Talking):
    """Shows markup, and reports presses on it and each frame that has been painted."""

    _esm = (_STATIC / "stage.js").read_text(encoding="utf-8")

    html = param.String()
    frame = param.Integer()
    message = param.String()
    busy = param.Boolean()
    query = param.String()


class Editor(_Talking):
    """A text area with line numbers, which can mark one line as wrong."""

    _esm = (_STATIC / "editor.js").read_text(encoding="utf-8")

    value = param.String()
    title = param.String()
    lines = param.Integer()
    wrong_line = param.Integer()
    message = param.String()


class Upload(_Talking):
    """Sends files; or only their size if it is over the limit, which would break the connection."""

    _esm = (_STATIC / "upload.js").read_text(encoding="utf-8")

    title = param.String()
    limit = param.Integer()
    multiple = param.Boolean()
