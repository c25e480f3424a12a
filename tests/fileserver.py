"""A loopback HTTP server for a folder, with scripted faults.

with serve(folder) as url: ...

behaviour = Behaviour(faults={"a.bin": [503, Drop(after=1000)]})
with serve(folder, behaviour) as url: ...
behaviour.requests
"""

import os
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Drop:
    """Close the connection after this many bytes of the body; None closes it before any answer."""

    after: int | None = None


@dataclass(frozen=True)
class Stall:
    """Send this many bytes of the body, then nothing until the server stops."""

    after: int


@dataclass(frozen=True)
class Reply:
    """Answer with this in place of the file. A bare status code is short for it."""

    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""


@dataclass
class Behaviour:
    # Path -> what to do on its next requests, one each; None serves the file properly.
    faults: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        behaviour = self.server.behaviour
        name = unquote(urlsplit(self.path).path).lstrip("/")
        behaviour.requests.append(name)
        fault = behaviour.faults[name].pop(0) if behaviour.faults.get(name) else None
        if fault == Drop():
            return
        if isinstance(fault, int):
            fault = Reply(fault)
        reply = fault if isinstance(fault, Reply) else self.file_reply(name)

        self.send_response(reply.status)
        for header, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(header, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(reply.body[: fault.after if isinstance(fault, Drop | Stall) else None])
        if isinstance(fault, Stall):
            self.server.stopping.wait()

    def file_reply(self, name):
        path = (self.server.folder / name).resolve()
        if not (path.is_relative_to(self.server.folder) and path.is_file()):
            return Reply(404)
        return Reply(200, body=path.read_bytes())

    def log_message(self, *_):
        pass


@contextmanager
def serve(folder, behaviour=None):
    """Yield the folder's URL, without a final slash."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, _without_proxy():
        server.folder, server.behaviour = folder.resolve(), behaviour or Behaviour()
        server.stopping = threading.Event()
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.stopping.set()
            server.shutdown()
            thread.join()


@contextmanager
def unreachable():
    """Yield a URL at which nothing answers: its port is held, but not listened on."""
    with socket.socket() as held, _without_proxy():
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def _without_proxy():
    """A developer's proxy could not reach this machine's loopback address."""
    others = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return patch.dict(os.environ, no_proxy=f"127.0.0.1,{others}" if others else "127.0.0.1")
