"""Check a request's Host header, token and size before any route sees it."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import anyio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from assign.server import limits
from refdb.errors import InputError
from refdb.routes import json_reply

_HOST = re.compile(r"(?:\[(?P<literal>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d*)?")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _host_of(text: str) -> str | None:
    match = _HOST.fullmatch(text.lower())
    return match and (match["literal"] or match["name"])


@dataclass(frozen=True, slots=True)
class Access:
    """Who may use the server."""

    token: str | None = None
    names: frozenset[str] = frozenset({"localhost"})
    shared: bool = False  # whether other computers can reach it

    @classmethod
    def for_address(cls, address: str, token: str | None = None, names: Iterable[str] = ()) -> Self:
        """Makes a token if none is given, unless only this computer can connect.

        A further name on loopback means a proxy or a tunnel, so that needs a token too.
        """
        token = (token or "").strip() or None
        if token and not re.fullmatch(r"[!-~]+", token):
            raise InputError("a token may hold only ASCII letters, digits and punctuation")
        known = {"localhost"}
        for name in names:
            if (host := _host_of(name)) is None:
                raise InputError(f"{name!r} is not a host name: give one such as lab.example.org")
            known.add(host)
        shared = len(known) > 1 or not ipaddress.ip_address(address).is_loopback
        if shared:
            machine = socket.gethostname().lower()
            known |= {machine, f"{machine.partition('.')[0]}.local"}
            token = token or secrets.token_urlsafe(24)
        return cls(token, frozenset(known), shared)

    def knows(self, host_header: str) -> bool:
        """A web page can rebind only a name of its own to this server, so addresses are safe to accept."""
        host = _host_of(host_header) or ""
        if address := _address(host):
            return self.shared or address.is_loopback
        return host in self.names

    def admits(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        return self.token is None or (
            scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), self.token.encode())
        )


class Guard:
    """ASGI middleware. It reads the whole body itself, so that no client can make memory grow."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._arriving = 0  # bytes, over all requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            headers = Headers(scope=scope)
            self._admit(headers)
            unread = [await self._read_body(scope["path"], headers, receive)]
        except HTTPException as refusal:
            return await refusal_reply(refusal)(scope, receive, send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)

    def _admit(self, headers: Headers) -> None:
        if not self._access.knows(headers.get("host", "")):
            raise HTTPException(400, "unknown Host: to serve under this name, start with --allow-host NAME")
        if not self._access.admits(headers.get("authorization", "")):
            detail = "this server needs its token, as the header `Authorization: Bearer TOKEN`"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    async def _read_body(self, path: str, headers: Headers, receive: Receive) -> Message:
        limit = limits.JOB_BYTES if path.startswith("/jobs/") else limits.REQUEST_BYTES
        too_large = HTTPException(413, f"the body is over this route's limit of {limit >> 20} MiB")
        if int(headers.get("content-length", 0)) > limit:
            raise too_large
        body = bytearray()
        try:
            with anyio.fail_after(limits.UPLOAD_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += message["body"]
                    self._arriving += len(message["body"])
                    if len(body) > limit:
                        raise too_large
                    if not message["more_body"]:
                        return {"type": "http.request", "body": bytes(body), "more_body": False}
                    if self._arriving > limits.UPLOAD_BYTES:
                        raise busy("too many uploads are under way")
        except TimeoutError:
            raise HTTPException(408, f"the body took over {limits.UPLOAD_SECONDS} s to arrive") from None
        finally:
            self._arriving -= len(body)
        return message  # the client has gone


def busy(cause: str) -> HTTPException:
    return HTTPException(429, f"{cause}; try again shortly", {"Retry-After": "5"})


def refusal_reply(refusal: HTTPException) -> Response:
    return json_reply({"detail": refusal.detail}, refusal.status_code, dict(refusal.headers or {}))
