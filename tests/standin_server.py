"""An OpenAI-compatible chat server on loopback, which names the colour of a request's first frame.

with chat_server() as server: Captioner.load(MODEL, server=server.url)

server.script["red"] = [error(429), completion("A kite.")]  # its next replies to red clips, one each
server.requests
"""

import base64
import io
import json
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np
from PIL import Image

from fileserver import Drop, Reply

MODEL = "colours:1b"
SILENCE = object()  # a reply that never comes
SAMPLED = ["Something {} fills the picture.", "We see plain {} paint.", "Nothing but {} here."]


class Request(NamedTuple):
    headers: dict
    body: dict

    @property
    def parts(self):
        return self.body["messages"][0]["content"]

    @property
    def images(self):
        urls = [part["image_url"]["url"] for part in self.parts if part["type"] == "image_url"]
        return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]

    @property
    def colour(self):
        levels = np.asarray(self.images[0]).mean((0, 1))
        return "white" if levels.min() > 200 else ("red", "green", "blue")[levels.argmax()]


def as_json(status, value, **headers):
    return Reply(status, {"Content-Type": "application/json", **headers}, json.dumps(value).encode())


def completion(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return as_json(200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})


def error(status, message="Failed", code=None):
    """An error in OpenAI's form. The client retries it at once, if at all."""
    return as_json(status, {"error": {"message": message, "code": code}}, **{"retry-after-ms": "1"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.listings += 1
        self.reply(as_json(200, {"data": [{"id": MODEL}]}) if self.path == "/v1/models" else Reply(404))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.reply(Reply(404, body=b"404 page not found"))
        request = Request({name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        reply = self.server.reply_to(request)
        if reply is SILENCE:
            return self.server.stopping.wait()
        return None if reply == Drop() else self.reply(reply)

    def reply(self, reply):
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for header, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                self.send_header(header, str(value))
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.key = None  # if set, any other is refused, and repeated in the refusal
        self.script = {}
        self.before = lambda request: None  # it may wait, or return a reply
        self.requests, self.listings, self.stopping = [], 0, threading.Event()

    @property
    def asked(self):
        """How many requests there were for each colour."""
        return dict(Counter(request.colour for request in self.requests))

    def reply_to(self, request):
        given = request.headers.get("authorization")
        if self.key and given != f"Bearer {self.key}":
            return error(401, f"Incorrect API key provided: {given}")
        if request.body["model"] != MODEL:
            return error(404, f"model '{request.body['model']}' not found")
        if reply := self.before(request):
            return reply
        if replies := self.script.get(request.colour):
            return replies.pop(0)
        if request.body.get("temperature"):
            return completion(SAMPLED[len(self.requests) % len(SAMPLED)].format(request.colour))
        return completion(f"A {request.colour} wall in Paris. It is plain.")


@contextmanager
def chat_server():
    with ChatServer() as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
            thread.join()
