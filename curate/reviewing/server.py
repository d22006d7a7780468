"""FiftyOne's web server, cut down to what reads, with the desk as the one way to write."""

import asyncio
import re
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fiftyone.server.app
import msgspec
from fiftyone.core.session.events import ListenPayload
from fiftyone.core.state import StateDescription
from fiftyone.operators.permissions import ManagedOperators
from fiftyone.server.events import add_event_listener, set_port
from fiftyone.server.events.state import set_state
from hypercorn.asyncio import serve
from hypercorn.config import Config
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from curate.reviewing.desk import Desk
from curate.reviewing.guard import Guard
from curate.reviewing.video_desk import VideoDesk

_WEB_FONT = re.compile(r'<link [^>]*href="https://[^>]*>|@import "https://[^"]*";')
# Routes that change samples behind the folder's back, read or write any file, or name another host.
_LEFT_OUT = re.compile(r"/(dataset|runtime-assets|screenshot|sort|embeddings)(/|$)|/(tag|media)$")
# Its other operators do the same, or list and hand out the machine's files.
_OPERATORS = frozenset(
    f"@voxel51/operators/{name}"
    for name in (
        *("get_label_schemas", "list_valid_annotation_fields", "get_field_schema"),
        *("list_saved_views", "load_saved_view", "reload_saved_view", "list_workspaces"),
    )
)


def build_server(desk: Desk | VideoDesk, port: int) -> Guard:
    ManagedOperators.has_operator = lambda self, uri: uri in _OPERATORS
    set_port(port)
    theirs = fiftyone.server.app.app
    static = Path(fiftyone.server.app.__file__).with_name("static")

    def without_web_fonts(request: Request) -> Response:
        name = request.path_params.get("style")
        path = static / (f"assets/{name}.css" if name else "index.html")
        if not path.is_file():
            return Response(status_code=404)
        text = _WEB_FONT.sub("", path.read_text())
        return Response(text, media_type="text/css" if name else "text/html")

    def send_media(request: Request) -> Response:
        found = desk.media(request.query_params.get("filepath", ""))
        return found or PlainTextResponse("Only the dataset's own pictures and clips are served.", 403)

    async def start_tab(request: Request) -> Response:
        """FiftyOne would make every tab mirror the last one used, and change frames under a key."""
        payload = await ListenPayload.from_dict(await request.json() | {"events": []})
        set_state(StateDescription())
        return EventSourceResponse(add_event_listener(request, payload), ping=2)

    async def talk_to_desk(request: Request) -> Response:
        try:
            asked: Any = msgspec.json.decode(await request.body(), type=desk.request_type)
        except msgspec.DecodeError as error:
            return PlainTextResponse(str(error), 400)
        answer = await run_in_threadpool(desk.handle, asked)
        return Response(msgspec.json.encode(answer), media_type="application/json")

    routes = [
        Route("/media", send_media),
        Route("/events", start_tab, methods=["POST"]),
        Route("/curate/desk", talk_to_desk, methods=["POST"]),
        Route(f"/datasets/{desk.name}", without_web_fonts),
        Route("/datasets/assets/{style}.css", without_web_fonts),
        *(route for route in theirs.routes if not _LEFT_OUT.match(route.path)),
    ]
    return Guard(Starlette(routes=routes), port=port, start_page=desk.start_page)


def run_server(server: Guard, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Serve in a background thread until the process ends."""
    config = Config()
    config.bind = [f"fd://{listener.fileno()}"]

    async def wait_for_ever() -> None:
        on_ready()
        await asyncio.Event().wait()

    serving = serve(server, config, shutdown_trigger=wait_for_ever)  # type: ignore[arg-type]
    threading.Thread(target=asyncio.run, args=[serving], daemon=True).start()
