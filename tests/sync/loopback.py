"""A small HTTP server on loopback whose replies can be made to fail in the ways that real services do."""

import threading
import time
from collections import namedtuple
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

Request = namedtuple("Request", "endpoint parameters url headers time")


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    broken: bool = False  # hang up in the middle of the body


def cut(reply):
    """Half of the body, sent as if it were all."""
    return Reply(reply.body[: len(reply.body) // 2])


def hang_up(reply):
    return Reply(reply.body, reply.status, reply.headers, broken=True)


def instead(body="", status=200, **headers):
    return lambda _: Reply(body, status, headers)


class Loopback:
    """Subclasses give `answer(endpoint, parameters, headers)`."""

    def __init__(self):
        self.requests = []
        self.faults = []
        service = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                service._serve(self)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # tests kill their clients
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, endpoint, fault, *, times=1, after=0):
        """Pass the true reply through `fault`, for some of the requests to an endpoint."""
        self.faults.append({"endpoint": endpoint, "fault": fault, "times": times, "after": after})

    def asked(self, endpoint):
        return [request.parameters for request in self.requests if request.endpoint == endpoint]

    def endpoint(self, path, parameters):
        return path

    def _serve(self, handler):
        url = urlsplit(handler.path)
        form = handler.rfile.read(int(handler.headers.get("Content-Length", 0))).decode()
        parameters = dict(parse_qsl(url.query) + parse_qsl(form))
        endpoint = self.endpoint(url.path, parameters)
        self.requests.append(Request(endpoint, parameters, handler.path, handler.headers, time.monotonic()))
        reply = self.answer(endpoint, parameters, handler.headers)
        for plan in self.faults:
            if plan["endpoint"] == endpoint:
                plan["after"] -= 1
                if -plan["times"] <= plan["after"] < 0:
                    reply = plan["fault"](reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        handler.send_response(reply.status)
        length = {"Transfer-Encoding": "chunked"} if reply.broken else {"Content-Length": len(body)}
        for name, value in {**reply.headers, **length}.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(b"%x\r\n" % len(body) + body[: len(body) // 2] if reply.broken else body)
        handler.close_connection = reply.broken
