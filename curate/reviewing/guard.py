"""The gate in front of FiftyOne's server, which has no login."""

import secrets
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    # The browser itself then refuses every request to another host.
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """ASGI middleware that admits only the holder of the link.

    `token` opens the App any number of times. `ticket` opens it once: it is the one handed to a
    browser's command line, which other users of the machine can read.
    """

    def __init__(self, app: ASGIApp, *, port: int, start_page: Callable[[], str]) -> None:
        self.token = secrets.token_urlsafe(24)
        self.ticket = secrets.token_urlsafe(24)
        self._keys = [self.token, self.ticket]
        self._app = app
        self._cookie = f"curate-review-{port}"  # Cookies are shared among the ports of a host.
        self._start_page = start_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._answer(HTTPConnection(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """The guard's own answer, or None to let the request through."""
        offered = request.query_params.get("token", "")
        if any(_same(offered, key) for key in self._keys):
            if offered == self.ticket:
                self._keys.remove(self.ticket)
            response = RedirectResponse(self._start_page())
            response.set_cookie(self._cookie, self.token, httponly=True)
            return response
        if not _same(request.cookies.get(self._cookie, ""), self.token):
            return PlainTextResponse("Open the whole link that `curate review` printed.", 403)
        origin = request.headers.get("origin")
        if origin and origin.partition("://")[2] != request.headers.get("host"):
            return PlainTextResponse("Requests from other pages are refused.", 403)
        if request.scope["path"] == "/":
            return RedirectResponse(self._start_page())
        return None


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(errors="replace"), secret.encode())
