"""What every room does: take settings, run, and say what to draw. It knows nothing of Panel."""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self
from urllib.parse import urlencode

import hebbkit as hk
from hebbkit.core.errors import InputError, suggest
from hebbkit.data.readers.text import decode
from hebbkit.lab.settings import Number, Setting

type Values = Mapping[str, Any]
type Files = Mapping[str, bytes]

MOST_BYTES = 50_000_000
LONGEST_LINK = 6000
EXERCISE_FORMAT = 1

_SEED = Number("Seed", 0, 0, 2**31 - 1)


class Room:
    """A model to play with. `templates/NAME.html` holds its lesson, and draws its `scene`."""

    name: ClassVar[str]
    title: ClassVar[str]
    pace: ClassVar[float] = 30
    """Frames a second while playing."""
    leader: ClassVar[str] = ""
    """The setting, if any, whose `preset` gives values to others."""
    uploads: ClassVar[str | None] = None
    """What `upload` takes, in words."""
    models: ClassVar[tuple[str, ...]] = ()
    """Public names. A control named like a setting of one of these takes its choices or bounds
    from that setting's declaration, and may narrow them. Its default is always the room's own,
    since links and exercises depend on it."""
    stands_for: ClassVar[Mapping[str, str]] = {}
    """The model's name for each control that the room calls something else."""

    autoplay = False
    """Set to have the page press Play."""
    _stale = True

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.values = self._baseline()

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    # What each room defines.

    def settings(self, leader: Any) -> dict[str, Setting]:
        """The settings but for the seed, given the leader's value, or None for its default."""
        raise NotImplementedError

    def preset(self, leader: Any) -> Values:
        """The values that come with this value of the leader."""
        return {}

    def start(self) -> None:
        """Make a fresh model from the settings."""
        raise NotImplementedError

    def step(self) -> None:
        """Take the smallest step."""
        raise NotImplementedError

    def play(self) -> bool:
        """Advance by a frame, and say whether to go on."""
        raise NotImplementedError

    def scene(self) -> Values:
        """What the template draws. `status` is a line about where the run stands."""
        raise NotImplementedError

    def python(self) -> str:
        """A program that brings a model to the present state."""
        raise NotImplementedError

    def press(self, key: str, argument: str) -> None:
        """Answer a click on an element whose ``data-key`` is "key argument"."""

    def upload(self, files: Files) -> None:
        """Take in the user's files. If that fails, nothing that the user made is lost."""

    def downloads(self) -> dict[str, Callable[[], bytes]]:
        """What can be saved, by file name."""
        return {}

    def interrupt(self) -> None:
        """Cut a long frame short. This is called from another thread."""

    def close(self) -> None:
        """Let go of any process or paused fit."""

    # What the page calls.

    def form(self) -> dict[str, Setting]:
        """The present settings' declarations."""
        return self._form(self.values.get(self.leader))

    def change(self, given: Values) -> None:
        """Take new values. If they cannot run, they are kept for mending, beside the old model."""
        values, form = self.values, self.form()
        if self.leader in given:
            leader = form[self.leader].checked(given[self.leader])
            form = self._form(leader)
            kept = {name: values.get(name, setting.default) for name, setting in form.items()}
            values = kept | dict(self.preset(leader))
        for name in given.keys() - form.keys():
            raise InputError(f"This room has no setting {name!r:.60}.{suggest(name, form)}")
        self.values = values | {name: form[name].checked(value) for name, value in given.items()}
        if self._stale or not all(form[name].live for name in given):
            self.reset()

    def reset(self) -> None:
        """Go back to the start."""
        self._stale = True
        with self._all_or_nothing():
            self.start()
            self._stale = False

    def ready(self) -> Self:
        """The room, once its model is that of its settings."""
        if self._stale:
            self.reset()
        return self

    def link(self) -> tuple[str, bool]:
        """The query that opens these settings, and whether they all fitted."""
        usual, always = self._baseline(), ("seed", self.leader)
        parts = [
            urlencode({name: value if isinstance(value, str) else json.dumps(value)})
            for name, value in self.values.items()
            if name in always or value != usual[name]
        ]
        short = [part for part in parts if len(part) < LONGEST_LINK]
        return "&".join(short), len(short) == len(parts)

    def follow(self, query: Mapping[str, str]) -> None:
        """Take the settings of a link."""
        form = self.form()
        if self.leader in query:
            form = self._form(form[self.leader].checked(query[self.leader]))
        self.change({n: form[n].parsed(text) if n in form else text for n, text in query.items()})

    def exercise(self) -> bytes:
        """The settings as a file."""
        content = {"hebbkit_exercise": EXERCISE_FORMAT, "room": self.name, "settings": self.values}
        return json.dumps(content, indent=2).encode()

    def open_exercise(self, files: Files) -> Self:
        """Take the settings of an exercise file, or if they cannot run, none of them."""
        room, values = read_exercise(files)
        if room != self.name:
            raise InputError(f"That exercise is for the {room!r:.60} room. Open it there.")
        with self._all_or_nothing():
            self._stale = True
            self.change(values)
        return self

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A context in which an error gives every attribute back its earlier value."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _form(self, leader: Any) -> dict[str, Setting]:
        form = {"seed": _SEED} | self.settings(leader)
        for model, name in itertools.product(self.models, form):
            settings = getattr(hk, model).declared_settings
            if declared := settings.get(self.stands_for.get(name, name)):
                form[name] = form[name].within(declared.allowed)
        return form

    def _baseline(self) -> dict[str, Any]:
        defaults = {name: setting.default for name, setting in self.form().items()}
        if not self.leader:
            return defaults
        return defaults | dict(self.preset(self.values.get(self.leader, defaults[self.leader])))


def read_exercise(files: Files) -> tuple[str, Values]:
    """The room and the settings of the first of these files."""
    name, data = next(iter(files.items()))
    text = decode(data, None, name)
    try:
        content = json.loads(text)
        version, room, values = (content[key] for key in ("hebbkit_exercise", "room", "settings"))
        room, values = str(room), {**values}
    except ValueError, KeyError, TypeError, RecursionError:
        raise InputError(f"{name} is not an exercise that the lab saved.") from None
    if version != EXERCISE_FORMAT:
        raise InputError(f"{name} was saved by a later hebbkit. Upgrade to open it.")
    return room, values


def require_small(size: int) -> None:
    """Refuse files that are too large for a page."""
    if size > MOST_BYTES:
        raise InputError(
            f"That is {size / 1e6:,.0f} MB, and the lab takes up to {MOST_BYTES / 1e6:.0f} MB. "
            f"`hebbkit map` takes a table of any size."
        )
