"""Runs `waypost serve` on a loopback port, and calls its API."""

import http.client
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stack.web import free_port

ADMIN_KEY = secrets.token_hex(24)
BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0"}
# Nothing here uses AWS. These make sure that nothing can.
OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
}
START_SECONDS = 120


class Refused(RuntimeError):
    def __init__(self, request: str, status: int, content: bytes) -> None:
        super().__init__(f"{request}: {status} {content.decode()}")
        self.problem = json.loads(content) if content.startswith(b"{") else {}


class Client:
    """One connection, so one thread's."""

    def __init__(self, port: int, server_id: int = 0) -> None:
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.server_id = server_id
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)

    def environment(self) -> dict[str, str]:
        """For a client command."""
        return OFFLINE | {"WAYPOST_URL": self.url, "WAYPOST_KEY": ADMIN_KEY}

    def send(self, method: str, path: str, headers: dict[str, str], body: bytes | None = None) -> bytes:
        self.connection.request(method, path, body, headers)
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 400:
            raise Refused(f"{method} {path}", response.status, content)
        return content

    def fetch(self, path: str) -> bytes:
        return self.send("GET", path, {"Authorization": f"Bearer {ADMIN_KEY}"})

    def get(self, path: str) -> Any:
        return json.loads(self.fetch(path))

    def call(self, method: str, path: str, body: Any) -> Any:
        headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"}
        return json.loads(self.send(method, path, headers, None if body is None else json.dumps(body).encode()) or "{}")

    def post(self, path: str, body: Any) -> Any:
        return self.call("POST", path, body)

    def visit(self, code: str) -> None:
        self.send("GET", f"/{code}", BROWSER)


@contextmanager
def serving(binary: Path, data: Path, *options: str, log_file: Path | None = None) -> Iterator[Client]:
    """Stops the server cleanly afterwards, so that every click is counted and archived."""
    port = free_port()
    command = [str(binary), "serve", "--listen", f"127.0.0.1:{port}", "--data", str(data), *options]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WAYPOST_")}
    environment = inherited | OFFLINE | {"WAYPOST_ADMIN_KEY": ADMIN_KEY}
    with log_file.open("w+") if log_file else tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=log)
        try:
            yield connect(server, port)
        finally:
            server.terminate()
            server.wait()
            log.seek(0)
            sys.stderr.writelines(line for line in log if '"level":"INFO"' not in line)


def connect(server: subprocess.Popen[bytes], port: int) -> Client:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        client = Client(port, server.pid)
        try:
            client.fetch("/health")
        except OSError:
            time.sleep(0.05)
        else:
            return client
    raise RuntimeError("the server did not start")
