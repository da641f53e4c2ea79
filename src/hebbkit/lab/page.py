"""One browser tab: a room, its controls, and the loop that plays it."""

import asyncio
import base64
import io
import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import panel as pn
from markupsafe import Markup

from hebbkit.core.errors import InputError
from hebbkit.lab import drawing
from hebbkit.lab.components import STYLE, Editor, Stage, Upload
from hebbkit.lab.form import HALF, MARGIN, STRETCHED, WHOLE, Form, flowing
from hebbkit.lab.room import MOST_BYTES, Files, Room, require_small
from hebbkit.lab.rooms import ROOMS

_SECONDS_UNTIL_BUSY = 0.4
_CODE = Markup('<pre class="python" tabindex="0">{}</pre>')
_TOO_LONG = Markup(
    "<p>These settings are too long for the link. Save the exercise to share them.</p>"
)


class Page:
    """Work on the room is done in a thread, one job at a time, so the page stays alive.

    The next frame is worked out while the browser paints the last, but is not sent until it has.
    """

    def __init__(
        self, room: Room, opening: Callable[[], None], loop: asyncio.AbstractEventLoop
    ) -> None:
        self.room, self._opening, self._loop = room, opening, loop
        self._lock, self._painted = asyncio.Lock(), asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._run: object | None = None
        self._opened, self._document = False, pn.state.curdoc
        self.stage = Stage(self._on_loop(self._heard), busy=True, margin=0, **STRETCHED)
        self.code = Stage(margin=0, **STRETCHED)
        self.form = Form(self._on_loop(self._changed))
        self.form.show(room.form(), room.values, "")
        self.play = self._button("Play", self._toggle, color="primary")

    def view(self) -> Any:
        """The whole page."""
        room = self.room
        transport = pn.Row(
            self.play,
            self._button("Step", lambda: self._do(lambda: room.ready().step())),
            self._button("Reset", lambda: self._do(room.reset)),
        )
        files = flowing(width=WHOLE + 9)
        for name, make in room.downloads().items():
            files.append(self._download(f"Download {name}", name, make, WHOLE))
        files.append(self._download("Save exercise", f"{room.name}.json", room.exercise, HALF))
        files.append(self._upload("Open exercise", room.open_exercise, HALF))
        controls = pn.Column(self.form.side, pn.Spacer(height=8), files)
        if room.uploads:
            controls.insert(0, self._upload(room.uploads, room.upload, WHOLE, multiple=True))
        roots = {
            "transport": transport,
            "controls": controls,
            "stage": self.stage,
            # An editor that is added later needs its class to have been sent with the page.
            "editors": pn.Column(self.form.wide, Editor(visible=False), **STRETCHED),
            "code": self.code,
        }
        page = drawing.TEMPLATES.get_template("page.html").render(
            room=room, rooms=ROOMS.values(), lesson=drawing.lesson(room), style=Markup(STYLE)
        )
        return pn.Template(page, items=roots)

    def close(self, _: object) -> None:
        """Stop all work, since the tab has gone."""
        for task in list(self._tasks):
            self._loop.call_soon_threadsafe(task.cancel)
        self.room.interrupt()
        self.room.close()

    def _on_loop(self, handler: Callable[..., None]) -> Callable[..., Any]:
        """Panel may call from any thread, but the page's state belongs to the event loop."""
        return partial(self._loop.call_soon_threadsafe, handler)

    def _heard(self, message: Mapping[str, Any]) -> None:
        if "key" in message:
            key, _, argument = str(message["key"]).partition(" ")
            self._do(partial(self.room.press, key, argument), stop=False)
        elif not self._opened:  # Nothing runs until a page of our own origin has connected.
            self._opened = True
            self._do(self._opening)
        elif message["painted"] == self.stage.frame:
            self._painted.set()

    def _changed(self, name: str, value: Any) -> None:
        def change() -> None:
            self.form.heard(name, value)
            self.room.change({name: value})

        self._do(change, stop=not self.room.form()[name].live)

    def _toggle(self) -> None:
        if self._run:
            self._stop()
        else:
            self._run = object()
            self._update(partial(self.play.param.update, label="Stop"))
            self._spawn(self._playing(self._run))

    def _stop(self) -> None:
        self._run = None
        self._update(partial(self.play.param.update, label="Play"))
        self.room.interrupt()

    async def _playing(self, run: object) -> None:
        while self._run is run:
            due = time.monotonic() + 1 / self.room.pace
            more = await self._act(lambda: self._run is run and self.room.ready().play())
            if not more and self._run is run:
                self._stop()
            await asyncio.sleep(due - time.monotonic())

    def _do(self, work: Callable[[], Any], stop: bool = True) -> None:
        if stop:
            self._stop()
        self._spawn(self._act(work))

    def _spawn(self, job: Coroutine[Any, Any, Any]) -> None:
        self._tasks.add(task := asyncio.create_task(job))
        task.add_done_callback(self._tasks.discard)

    async def _act(self, work: Callable[[], Any]) -> Any:
        """Do some work and show the outcome. Returns the work's result, or None if it failed."""
        room, loop = self.room, self._loop
        async with self._lock:
            waiting = partial(self.stage.param.update, busy=True)
            busy = loop.call_later(_SECONDS_UNTIL_BUSY, self._update, waiting)
            result, message = await asyncio.to_thread(_attempt, work)
            shown, problem = await asyncio.to_thread(_attempt, partial(_shown, room))
            busy.cancel()
            if self._run:
                with suppress(TimeoutError):  # A hidden tab paints nothing.
                    await asyncio.wait_for(self._painted.wait(), 1)
            self._painted.clear()
            message = message or problem
            await asyncio.wrap_future(self._update(partial(self._show, shown, message)))
            autoplay, room.autoplay = room.autoplay, False
        if autoplay and not self._run:
            self._toggle()
        return None if message else result

    def _show(self, shown: tuple[str, str, str] | None, message: str) -> None:
        html, self.code.html, query = shown or (self.stage.html, self.code.html, self.stage.query)
        self.form.show(self.room.form(), self.room.values, message)
        self.stage.param.update(html=html, query=query, message=message, busy=False)
        self.stage.frame += 1

    def _update(self, change: Callable[[], object]) -> Future[None]:
        """Change the page under Bokeh's lock. Panel's route around it can strand a message."""
        document, done = self._document, Future[None]()

        def apply() -> None:
            document.hold("combine")
            try:
                change()
            finally:
                document.unhold()
                if not done.cancelled():
                    done.set_result(None)

        document.add_next_tick_callback(apply)
        return done

    def _upload(self, title: str, take: Callable[[Files], Any], width: int, **more: Any) -> Upload:
        def receive(message: Mapping[str, Any]) -> None:
            require_small(message["size"])
            take({name: base64.b64decode(text) for name, text in message["files"]})

        def heard(message: Mapping[str, Any]) -> None:
            self._do(partial(receive, message))

        return Upload(
            self._on_loop(heard), title=title, limit=MOST_BYTES, width=width, margin=MARGIN, **more
        )

    def _download(self, label: str, name: str, make: Callable[[], bytes], width: int) -> Any:
        async def content() -> io.BytesIO | None:
            job = asyncio.run_coroutine_threadsafe(self._act(make), self._loop)
            data = await asyncio.wrap_future(job)
            return None if data is None else io.BytesIO(data)

        return pn.widgets.FileDownload(
            callback=content, filename=name, label=label, width=width, margin=MARGIN
        )

    def _button(self, label: str, clicked: Callable[[], None], **style: Any) -> Any:
        click = self._on_loop(lambda _: clicked())
        return pn.widgets.Button(label=label, on_click=click, width=76, margin=MARGIN, **style)


def _shown(room: Room) -> tuple[str, str, str]:
    query, whole = room.link()
    code = _CODE.format(room.python()) + ("" if whole else _TOO_LONG)
    return drawing.stage(room), str(code), query


def _attempt(work: Callable[[], Any]) -> tuple[Any, str]:
    """The result, or a message for the page."""
    try:
        return work(), ""
    except InputError as error:
        return None, str(error)
    except Exception as error:
        logging.getLogger(__name__).exception("A room failed.")
        return None, f"That did not work ({type(error).__name__}: {error})."
