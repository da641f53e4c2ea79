"""The lab's server, which answers only this machine, under this machine's own name."""

import errno
import signal
import socket
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakSet

import panel as pn
from panel.io.server import get_server
from tornado.web import ErrorHandler, RedirectHandler

from hebbkit.core import checks
from hebbkit.core.errors import InputError
from hebbkit.io.tlearn.project import beside
from hebbkit.lab.page import Page
from hebbkit.lab.room import MOST_BYTES, Files, read_exercise, require_small
from hebbkit.lab.rooms import ROOMS
from hebbkit.lab.rooms.tlearn import SUFFIXES

ADDRESS = "127.0.0.1"
_OTHER_HOSTS = r"(?!(127\.0\.0\.1|localhost)$).*"


def serve(file: Path | None, port: int, browser: bool, announce: Callable[[str], None]) -> None:
    """Serve every room until Ctrl-C, starting in the one that suits `file`."""
    first, method, files = _opening(file) if file else ("associator", "", {})

    pages: WeakSet[Page] = WeakSet()

    def session(name: str) -> Any:
        room = ROOMS[name]()
        query = {k: v[-1].decode(errors="replace") for k, v in pn.state.session_args.items()}

        def opening() -> None:
            room.reset()
            if files and name == first:
                getattr(room, method)(files)
            if query:
                room.follow(query)

        pages.add(page := Page(room, opening, server.io_loop.asyncio_loop))
        pn.state.on_session_destroyed(page.close)
        return page.view()

    port, pn.config.browser_info = port or _free_port(), False
    try:
        server = get_server(
            {f"/{name}": lambda name=name: session(name) for name in ROOMS},  # It takes no partial.
            address=ADDRESS,
            port=port,
            websocket_origin=[f"{host}:{port}" for host in (ADDRESS, "localhost")],
            websocket_max_message_size=2 * MOST_BYTES,
            title={f"/{name}": f"{room.title} · hebbkit" for name, room in ROOMS.items()},
            location=False,
            use_index=False,
            include_cookies=[],
            include_headers=[],
            extra_patterns=[("/", RedirectHandler, {"url": f"/{first}", "permanent": False})],
        )
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise InputError(
            f"Port {port} is in use, perhaps by another lab. Choose one with --port."
        ) from None
    server._tornado.add_handlers(_OTHER_HOSTS, [(".*", ErrorHandler, {"status_code": 403})])
    server.start()
    announce(url := f"http://{ADDRESS}:{port}/")
    if browser:
        server.io_loop.run_in_executor(None, webbrowser.open, url)
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGINT))  # Panel's, which ends the loop.
    server.io_loop.start()
    for page in list(pages):
        page.close(None)


def _opening(file: Path) -> tuple[str, str, Files]:
    """The room for a file, its method that takes it, and all that the lab will ever read."""
    root = file.with_suffix("") if file.suffix.lower() in SUFFIXES else file
    if (root != file or not file.exists()) and beside(root, ".cf").is_file():
        found = (beside(root, suffix) for suffix in SUFFIXES)
        return "tlearn", "upload", _read([path for path in found if path.is_file()])
    if not file.is_file():
        raise InputError(f"{file} {'is a folder' if file.is_dir() else 'does not exist'}.")
    files = _read([file])
    if file.suffix.lower() == ".json":
        return checks.one_of("The room", read_exercise(files)[0], ROOMS), "open_exercise", files
    return "table", "upload", files


def _read(paths: list[Path]) -> Files:
    require_small(sum(path.stat().st_size for path in paths))
    return {path.name: path.read_bytes() for path in paths}


def _free_port() -> int:
    with socket.create_server((ADDRESS, 0)) as probe:
        return int(probe.getsockname()[1])
