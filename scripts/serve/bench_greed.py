"""Lets one caller ask for too much in several ways, and measures the server's memory and everyone else's wait."""

import contextlib
import json
import resource
import socket
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from load import make_links, peak_megabytes
from local_server import ADMIN_KEY, Client, Refused, serving

PASSWORD = "a+benchmark+password"
SEARCHED_LINKS, LARGE_LINKS, STALLED_CLIENTS = 100_000, 1_500, 5_000
#: Each load is kept up for at least this long.
SECONDS = 6

#: Takes the server's port, and gives the status of each of its requests.
Load = Callable[[int], list[int]]


@dataclass
class Bystanders:
    """Another team's key, a visitor, and a person who signs in."""

    key: str
    code: str
    email: str

    @staticmethod
    def make(api: Client) -> "Bystanders":
        user = api.post("/v1/users", {"email": "other@example.com", "service": True, "role": "admin"})
        code = make_links(api, 50, team=user["team"])[0]["code"]
        person = api.post("/v1/users", {"email": "person@example.com"})
        api.send("POST", person["inviteUrl"].removeprefix(api.url), {}, f"password={PASSWORD}".encode())
        return Bystanders(user["apiKey"], code, person["email"])

    def times_ms(self, port: int, is_over: Callable[[], bool]) -> dict[str, list[float]]:
        client, key = Client(port), {"Authorization": f"Bearer {self.key}"}
        sign_in = f"email={self.email}&password={PASSWORD}".encode()
        requests: dict[str, Callable[[], object]] = {
            "redirect": partial(client.visit, self.code),
            "list": partial(client.send, "GET", "/v1/urls", key),
            "sign-in": partial(client.send, "POST", "/dashboard/sign-in", {}, sign_in),
        }
        times: dict[str, list[float]] = {name: [] for name in requests}
        while not is_over():
            for name, request in requests.items():
                time.sleep(0.01)
                started = time.perf_counter()
                request()
                times[name].append((time.perf_counter() - started) * 1_000)
        return times


def repeatedly(callers: int, method: str, path: str, body: Any = None) -> Load:
    content = body if isinstance(body, bytes | None) else json.dumps(body).encode()

    def call_until(port: int, end: float) -> list[int]:
        client, statuses = Client(port), list[int]()
        client.connection.timeout = 300
        while time.monotonic() < end:
            try:
                client.send(method, path, {"Authorization": f"Bearer {ADMIN_KEY}"}, content)
                statuses.append(200)
            except Refused as refusal:
                statuses.append(refusal.problem["status"])
        return statuses

    def load(port: int) -> list[int]:
        with ThreadPoolExecutor(callers) as pool:
            calls = [pool.submit(call_until, port, time.monotonic() + SECONDS) for _ in range(callers)]
            return [status for call in calls for status in call.result()]

    return load


def never_read(port: int) -> list[int]:
    requests = b"GET /no-such-link HTTP/1.1\r\nHost: a\r\n\r\n" * 1_000
    with contextlib.ExitStack() as held:
        for _ in range(STALLED_CLIENTS):
            held.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(requests)
            time.sleep(SECONDS / STALLED_CLIENTS)
        time.sleep(SECONDS)
    return []


def measure(binary: Path, data: Path, others: Bystanders, label: str, load: Load) -> None:
    with serving(binary, data) as api:
        end = time.monotonic() + 2
        quiet = others.times_ms(api.port, lambda: time.monotonic() > end)
        before, statuses = peak_megabytes(api), list[int]()
        running = threading.Thread(target=lambda: statuses.extend(load(api.port)))
        running.start()
        loaded = others.times_ms(api.port, lambda: not running.is_alive())
        print(f"{label}: {peak_megabytes(api) - before} MB more, statuses {dict(Counter(statuses))}")
        for name, times in loaded.items():
            medians = [statistics.median(quiet[name]), statistics.median(times)]
            tails = [statistics.quantiles(it, n=20)[-1] for it in [quiet[name], times]]
            print(f"  {name:9} median {medians[0]:.2f} to {medians[1]:.2f} ms, p95 {tails[0]:.2f} to {tails[1]:.2f} ms")


def time_growth(api: Client) -> None:
    """What should cost the same in an installation of any size."""

    def block(number: int) -> None:
        api.call("PUT", f"/v1/blocklist/host-{number}.example", {"reason": "r"})

    def milliseconds(action: Callable[[int], object], numbers: range) -> float:
        started = time.perf_counter()
        for number in numbers:
            action(number)
        return (time.perf_counter() - started) * 1_000 / len(numbers)

    for start, end in [(0, 50), (50, 5_000)]:
        for number in range(start, end):
            block(number)
            api.post("/v1/users", {"email": f"robot-{number}@example.com", "service": True})
        blocking = milliseconds(block, range(end, end + 20))
        listing = milliseconds(lambda _: api.fetch("/v1/keys"), range(20))
        print(f"With {end:,} blocked hosts and keys: blocking {blocking:.2f} ms, one's own keys {listing:.2f} ms")


def greed(binary: Path, folder: Path) -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    data, destination = folder / "data", f"https://example.com/{'a' * 7_900}"
    with serving(binary, data) as api:
        others = Bystanders.make(api)
        make_links(api, SEARCHED_LINKS)
        team = api.post("/v1/teams", {"name": "Large"})["id"]
        rules, variants = [{"countries": ["DE"], "longUrl": destination}], [{"weight": 1, "longUrl": destination}]
        for _ in range(LARGE_LINKS // 10):
            make_links(api, 10, team=team, rules=rules * 20, variants=variants * 20, tags=["large"])
        time.sleep(5)
        for path in ["/v1/urls?q=no+such+words", f"/v1/urls?team={team}&tag=large"]:
            api.fetch(path)

    locked = {"items": [{"longUrl": "https://example.com/", "password": "secret"}] * 20}
    objects = b'{"items": [{"code": "a", "tags": [' + b'{"":0},' * 570_000 + b"{}]}]}"
    loads = {
        f"{STALLED_CLIENTS:,} clients that never read": never_read,
        "29 bulk creates with passwords": repeatedly(29, "POST", "/v1/urls/bulk", locked),
        "8 refused bulk edits of 4 MB": repeatedly(8, "PATCH", "/v1/urls/bulk", objects),
        "8 lists of large links": repeatedly(8, "GET", f"/v1/urls?team={team}"),
        "8 searches of large links": repeatedly(8, "GET", f"/v1/urls?team={team}&tag=large&limit=1000"),
        "200 searches": repeatedly(200, "GET", "/v1/urls?q=article+no+such+words"),
    }
    for label, load in loads.items():
        measure(binary, data, others, label, load)
    with serving(binary, data) as api:
        time_growth(api)
