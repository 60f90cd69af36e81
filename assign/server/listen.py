"""Open the socket and run the server."""

import socket
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from assign.server import limits
from assign.server.application import make_application
from assign.server.guard import Access
from assign.server.served import Served
from refdb.errors import InputError
from refdb.parallel import available_threads


def serve(
    path: Path,
    host: str = "127.0.0.1",
    port: int = 8642,
    *,
    token: str | None = None,
    names: Sequence[str] = (),
    threads: int | None = None,
    on_ready: Callable[[str, Access], None] | None = None,
) -> None:
    """Serve until interrupted. `on_ready` gets the URL, with the port chosen if `port` is 0."""
    with (
        closing(Served(path, threads or available_threads())) as served,
        open_listener(host, port) as listener,
    ):
        address, port = listener.getsockname()[:2]
        # A name given as the address is one that clients will use; a bare IPv6 address is no name.
        is_name = host not in ("", address) and ":" not in host
        access = Access.for_address(address, token, [*names, host] if is_name else names)
        served.warm_up()
        server = make_server(served, access)
        if on_ready:
            shown = socket.gethostname() if address in ("0.0.0.0", "::") else address
            on_ready(f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}", access)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def make_server(served: Served, access: Access) -> uvicorn.Server:
    config = uvicorn.Config(
        make_application(served, access),
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        limit_concurrency=limits.CONNECTIONS,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)


def open_listener(host: str, port: int) -> socket.socket:
    try:
        # IPv4 first: it is what most clients try for "localhost".
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family, backlog=limits.CONNECTIONS)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from error
    # asyncio leaves this off for such a socket, and every reply would then wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
