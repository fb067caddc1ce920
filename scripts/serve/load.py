"""Makes requests for wrk, runs it on loopback for a bounded time, and starts the nginx that it is compared with."""

import json
import random
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from local_server import ADMIN_KEY, Client

from stack.web import free_port

AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 Safari/537.36",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 Mobile Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) CriOS/{}.0 Mobile",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:140.0) Gecko/20100101 Firefox/{}.0",
]
COUNTRIES = ["US", "DE", "IN", "BR", "GB", "JP", "FR", "NG", "ID", "MX"]
BULK_ITEMS = 1_000
CONNECTIONS = 16
LONGEST_BACKLOG_SECONDS = 60
#: The catalog stores no link that is newer than this.
SETTLING_SECONDS = 3


@dataclass
class Result:
    count: int
    seconds: float
    p50: float
    p99: float
    errors: int

    @property
    def rate(self) -> float:
        return self.count / self.seconds

    def __str__(self) -> str:
        return f"{self.rate:,.0f}/s, p50 {self.p50:.2f} ms, p99 {self.p99:.2f} ms, {self.errors} errors"


def visits(codes: Iterable[str]) -> Iterator[str]:
    """A browser's request for each code, each from another visitor, as a CDN would forward it."""
    draw = random.Random(1)
    for code in codes:
        city = draw.randrange(200)
        yield (
            f"GET /{code} HTTP/1.1\r\nHost: localhost\r\n"
            f"User-Agent: {draw.choice(AGENTS).format(draw.randrange(120, 145))}\r\n"
            "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8\r\n"
            "Accept-Language: en-US,en;q=0.9\r\nAccept-Encoding: gzip, deflate, br\r\n"
            f"Referer: https://site-{draw.randrange(50)}.example/\r\n"
            f"CloudFront-Viewer-Address: [2001:db8:{draw.randrange(65536):x}:{draw.randrange(65536):x}::1]:443\r\n"
            f"CloudFront-Viewer-Country: {COUNTRIES[city % 10]}\r\nCloudFront-Viewer-City: City%20{city}\r\n\r\n"
        )


def creates() -> list[str]:
    body = json.dumps({"longUrl": "https://example.com/articles/new?utm_source=newsletter"})
    head = f"POST /v1/urls HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
    return [f"{head}Content-Length: {len(body)}\r\n\r\n{body}"]


def save(path: Path, requests: Iterable[str]) -> Path:
    path.write_bytes("".join(f"{request}\f" for request in requests).encode())
    return path


def start_wrk(
    port: int, requests: Path, seconds: int, connections: int = CONNECTIONS, /, **options: object
) -> subprocess.Popen[str]:
    """`options` are those of rotate.lua."""
    script = str(Path(__file__).with_name("rotate.lua"))
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, f"http://127.0.0.1:{port}"]
    arguments = [str(requests), *(f"{name}={value}" for name, value in options.items() if value)]
    return subprocess.Popen([*command, "--", *arguments], stdout=subprocess.PIPE, text=True)


def result_of(running: subprocess.Popen[str]) -> Result:
    return Result(**json.loads(running.communicate()[0].splitlines()[-1]))


def wrk(port: int, requests: Path, seconds: int, /, **options: object) -> Result:
    return result_of(start_wrk(port, requests, seconds, **options))


def counted(client: Client) -> int:
    return int(Client(client.port).get("/v1/stats")["people"])


def await_count(client: Client, expected: int) -> str:
    """wrk leaves out the requests in flight when it stops, so up to one a connection more are counted."""
    started = time.monotonic()
    while counted(client) < expected and time.monotonic() - started < LONGEST_BACKLOG_SECONDS:
        time.sleep(0.1)
    return (
        f"{counted(client):,} clicks counted of {expected:,} served, {time.monotonic() - started:.1f} s after the load"
    )


def await_catalog(client: Client) -> float:
    """Gives the seconds that the last imported links took to be indexed. A load would otherwise pay for that."""
    started = time.monotonic()
    time.sleep(SETTLING_SECONDS)
    client.fetch("/v1/tags")
    return time.monotonic() - started


def archived(data: Path) -> int:
    return int(duckdb.read_parquet(f"{data}/archive/clicks/*/*/*.parquet").count("*").fetchall()[0][0])


def make_links(client: Client, count: int, **fields: Any) -> list[Any]:
    links: list[Any] = []
    for start in range(0, count, BULK_ITEMS):
        numbers = range(start, min(start + BULK_ITEMS, count))
        items = [{"longUrl": f"https://example.com/articles/{n}", "title": f"Article {n}"} | fields for n in numbers]
        links += client.post("/v1/urls/bulk", {"items": items})["items"]
    return links


def make_codes(client: Client, count: int, **fields: Any) -> list[str]:
    return [link["code"] for link in make_links(client, count, **fields)]


def peak_megabytes(client: Client) -> int:
    status = Path(f"/proc/{client.server_id}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) // 1024


@contextmanager
def nginx(folder: Path) -> Iterator[int]:
    """Two workers that return a fixed 302, with no access log. Gives the port."""
    port = free_port()
    temporary = " ".join(f"{kind}_temp_path {folder};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (folder / "nginx.conf").write_text(
        f"worker_processes 2; daemon off; pid {folder}/nginx.pid; events {{}} http {{ access_log off; {temporary}"
        f" server {{ listen 127.0.0.1:{port}; return 302 https://example.com/articles/1; }} }}"
    )
    server = subprocess.Popen(["nginx", "-e", "stderr", "-c", str(folder / "nginx.conf")])
    try:
        time.sleep(0.5)
        yield port
    finally:
        server.terminate()
        server.wait()
