"""A stand-in for an OpenAI-compatible server on loopback, which is slow and serves only a few at once."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "stand-in"


class StandInServer(ThreadingHTTPServer):
    """Gives each request a caption of its own after `seconds`. Those beyond `at_once` wait their turn."""

    request_queue_size = 128

    def __init__(self, seconds: float, at_once: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.served: list[tuple[float, float]] = []  # when each request arrived, and when it was answered
        self._seconds, self._slots, self._lock = seconds, threading.Semaphore(at_once), threading.Lock()

    def caption(self) -> str:
        arrived = time.perf_counter()
        with self._slots:
            time.sleep(self._seconds)
        with self._lock:
            self.served.append((arrived, time.perf_counter()))
            return f"This is scene {len(self.served)}."


class _Handler(BaseHTTPRequestHandler):
    server: StandInServer

    def do_GET(self) -> None:
        self._send({"data": [{"id": MODEL}]})

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": self.server.caption()}
        self._send({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})

    def _send(self, answer: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_: object) -> None:
        pass
