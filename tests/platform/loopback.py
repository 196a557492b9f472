"""A small HTTP server on loopback that records its requests and answers as a test says."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: Any = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Server:
    url: str
    requests: list[Request]


def in_turn(*replies: Reply) -> Callable[[Request], Reply]:
    """The last reply repeats."""
    waiting = list(replies)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


@contextmanager
def serving(answer: Callable[[Request], Reply]) -> Iterator[Server]:
    requests: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
            requests.append(request)
            reply = answer(request)
            if not reply.status:  # hang up without a word
                return
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            headers = {"Content-Type": "application/json", "Content-Length": str(len(content))}
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = respond

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Server(f"http://127.0.0.1:{server.server_port}", requests)
        finally:
            server.shutdown()


@contextmanager
def signed_in_to(stub, token, monkeypatch, folder):
    """Serves the stub as the only Databricks workspace that the SDK can find."""
    for name in [name for name in os.environ if name.startswith("DATABRICKS_")]:
        monkeypatch.delenv(name)
    (folder / "profiles").touch()
    with serving(stub) as stub.server:
        settings = {"HOST": stub.server.url, "TOKEN": token, "AUTH_TYPE": "pat"}
        for name, value in (settings | {"CONFIG_FILE": str(folder / "profiles")}).items():
            monkeypatch.setenv(f"DATABRICKS_{name}", value)
        yield stub
