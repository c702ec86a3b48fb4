"""A scripted OpenAI-compatible server on loopback, for benchmarks and tests."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Body = dict[str, Any]


@dataclass
class Response:
    body: Body | str
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Received:
    body: Body
    headers: dict[str, str]
    at: float
    """On the monotonic clock."""


def completion(*messages: str | Body, finish_reason: str = "stop", **fields: Any) -> Response:
    """A chat completion with a choice for each text or message, and 100 + 50 tokens by default."""
    choices = [
        {
            "index": index,
            "finish_reason": finish_reason,
            "message": {"role": "assistant", **({"content": m} if isinstance(m, str) else m)},
        }
        for index, m in enumerate(messages)
    ]
    usage = {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 150}
    head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": "scripted"}
    return Response({**head, "choices": choices, "usage": usage, **fields})


def failure(status: int, message: str = "scripted failure", **headers: str) -> Response:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response({"error": {"message": message}}, status, named)


class ModelServer(ThreadingHTTPServer):
    """Answers each request's body with `script`, inside a `with` block."""

    request_queue_size = 128

    def __init__(self, script: Callable[[Body], str | Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Received] = []
        self.base_url = f"http://127.0.0.1:{self.server_address[1]}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # Headers and body leave in one packet.

    def handle(self) -> None:
        with suppress(ConnectionError, json.JSONDecodeError):  # The client was killed.
            super().handle()

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(Received(body, headers, time.monotonic()))
        answer = self.server.script(body)
        response = completion(answer) if isinstance(answer, str) else answer
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass
