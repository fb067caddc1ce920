"""Times every route, page and command with few links and with many, slowest first."""

import gzip
import itertools
import json
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from load import make_links, save, visits, wrk
from local_server import ADMIN_KEY, Client, serving

FEW_LINKS = 100
REPEATS = 5
#: There is one account, key, blocked host and reserved alias for this many links.
LINKS_EACH = 50
# `{n}` differs at each repeat. `{spare}` is a link that only that repeat touches, and `{link}` its id.
# `{tag}` is on 100 links. A route is given twice by ending it in `?`.
# `{users}`, `{teams}` and `{keys}` are the ids of what that repeat has made.
WRITES: list[tuple[str, Any]] = [
    ("POST /v1/urls", {"longUrl": "example.com"}),
    ("POST /api/urls", {"longUrl": "example.com"}),
    ("POST /v1/urls/bulk", {"items": [{"longUrl": "example.com"}] * 100}),
    ("POST /v1/imports", {"items": [{"longUrl": f"example.com/{{n}}/{row}"} for row in range(100)]}),
    ("POST /v1/teams", {"name": "team {n}"}),
    ("POST /v1/users", {"email": "{n}@example.com"}),
    ("POST /v1/keys", {"name": "k", "scopes": ["read"]}),
    ("PATCH /v1/urls/{spare}", {"version": 1, "addTags": ["t{n}"], "externalId": "person-{n}"}),
    ("PATCH /v1/urls/bulk", {"items": [{"code": "{spare}", "addTags": ["u"]}]}),
    ("PATCH /v1/tags/t{n}", {"name": "v{n}"}),
    ("DELETE /v1/tags/v{n}", None),
    ("PUT /v1/presets/p{n}", {"utm": {"source": "s"}}),
    ("DELETE /v1/presets/p{n}", None),
    ("PATCH /v1/qr-style", {"color": "1a2b6d"}),
    ("PUT /v1/schemes/app{n}", None),
    ("DELETE /v1/schemes/app{n}", None),
    ("POST /v1/urls?", {"longUrl": "example.com/{n}", "reuseExisting": True}),
    ("POST /v1/erasures", {"externalId": "person-{n}"}),
    ("POST /v1/reports", {"shortUrl": "{url}/{spare}", "reason": "r"}),
    ("DELETE /v1/reports/{link}", None),
    ("PUT /v1/urls/{spare}/takedown", {"reason": "r"}),
    ("DELETE /v1/urls/{spare}/takedown", None),
    ("PUT /v1/urls/{spare}/team", {"team": "{teams}"}),
    ("POST /v1/urls/bulk/move", {"fromTeam": "{teams}", "toTeam": "{n}@example.com"}),
    ("DELETE /v1/urls/{spare}", None),
    ("POST /v1/urls/{spare}/restore", None),
    ("POST /v1/urls/bulk/delete", {"items": [{"code": "{spare}"}]}),
    ("DELETE /v1/urls/{spare}?purge=true", None),
    ("PATCH /v1/users/{users}", {"premium": True}),
    ("POST /v1/users/{users}/reset", None),
    ("DELETE /v1/users/{users}/sign-ins", None),
    ("PUT /v1/teams/{teams}/members/{users}", {"role": "viewer"}),
    ("DELETE /v1/teams/{teams}/members/{users}", None),
    ("PUT /v1/sign-in/domains/m{n}.example", {"team": "{teams}"}),
    ("DELETE /v1/sign-in/domains/m{n}.example", None),
    ("PATCH /v1/sign-in", {"passwords": True}),
    ("DELETE /v1/users/{users}", None),
    ("DELETE /v1/teams/{teams}", None),
    ("PATCH /v1/keys/{keys}", {"rateLimit": 10}),
    ("DELETE /v1/keys/{keys}", None),
    ("POST /v1/domains", {"domain": "d{n}.example"}),
    ("PATCH /v1/domains/d{n}.example", {"homeUrl": "example.com"}),
    ("DELETE /v1/domains/d{n}.example", None),
    ("DELETE /v1/domains/d{n}.example?purge=true", None),
    ("PUT /v1/blocklist/b{n}.example", {"reason": "r"}),
    ("DELETE /v1/blocklist/b{n}.example", None),
    ("PUT /v1/reserved-aliases/reserved-{n}", {"reason": "r"}),
    ("DELETE /v1/reserved-aliases/reserved-{n}", None),
]
FILTERED = ["/v1/urls?q=zeppelin", "/v1/urls?tag=rare", "/v1/urls?status=expired", "/v1/audit?key=none"]
FILTERED += ["/v1/alias/check?q=oldest-link", "/api/v1/alias/check?q=oldest-link"]
PAGES = ["", "?q=zeppelin", "/alias?q=oldest-link", "/overview", "/live", "/weekly", "/weekly/download", "/settings"]
PAGES += ["/api", "/import", "/export?format=csv", "/report", "/admin/people/{me}"]
PAGES += ["/campaigns", "/campaigns/qr?tag={tag}"]
PAGES += [f"/links/{{code}}{page}" for page in ["", "/edit", "/qr", "/clicks"]]
PAGES += [f"/admin/{page}" for page in ["people", "sign-in", "domains", "reports", "blocklist", "reserved", "audit"]]
#: It needs an account that has been to a single sign-on provider.
NOT_TIMED = ["DELETE /v1/users/{id}/identity"]
COMMANDS = [
    "shorten example.com",
    "list",
    "list --all",
    "show {code}",
    "edit {code} --title T",
    "delete {spare}",
    "restore {spare}",
    "stats {code}",
    "stats",
    "qr {code}",
    "export",
    "tags list",
    "tags qr {tag} --output {data}.zip",
    "tags qr {tag} --format png --output {data}.zip",
    "presets list",
    "erase --external-id nobody",
    "teams",
    "users list",
    "keys list",
    "sign-in show",
    "domains list",
    "admin backup --data {data} {data}.backup",
    "admin restore --data {data}-{n} {data}.backup",
    "admin check --data {data}",
    "admin repair --data {data}-{n}",
    "admin key --data {data}-{n}",
]


def median_ms(action: Callable[[int], object]) -> float:
    times = []
    for repeat in range(REPEATS):
        started = time.perf_counter()
        action(repeat)
        times.append((time.perf_counter() - started) * 1_000)
    return statistics.median(times)


def sign_in(client: Client) -> str:
    invitation = client.post(f"/v1/users/{client.get('/v1/me')['id']}/reset", {})["inviteUrl"]
    client.connection.request("POST", invitation.removeprefix(client.url), "password=a+benchmark+password")
    response = client.connection.getresponse()
    response.read()
    return response.headers["Set-Cookie"].split(";")[0]


def fill_administration(client: Client, count: int) -> None:
    for number in range(count):
        client.post("/v1/users", {"email": f"robot-{number}@example.com", "service": True})
        for path in [f"/v1/blocklist/host-{number}.example", f"/v1/reserved-aliases/kept-back-{number}"]:
            client.send("PUT", path, {"Authorization": f"Bearer {ADMIN_KEY}"}, b'{"reason": "r"}')


def check_coverage(paths: Any, timed: list[str]) -> None:
    for path, methods in paths.items():
        for route in (f"{method.upper()} {path}" for method in methods):
            pattern = re.sub(r"\{\w+\}", "[^/]+", route) + r"(\?.*)?"
            if not any(re.fullmatch(pattern, each) for each in timed):
                raise RuntimeError(f"{route} is not timed")


def measure(binary: Path, folder: Path, links: int) -> dict[str, float]:
    data = folder / f"data-{links}"
    with serving(binary, data, "--trust-proxy", "127.0.0.1") as client:
        client.post("/v1/urls", {"longUrl": "example.com", "customAlias": "oldest-link", "title": "A zeppelin"})
        client.post("/v1/urls/bulk", {"items": [{"longUrl": "example.com", "tags": ["print"]}] * FEW_LINKS})
        made = make_links(client, links)
        codes = [link["code"] for link in made]
        fill_administration(client, links // LINKS_EACH)
        wrk(client.port, save(folder / "visits", visits(itertools.islice(itertools.cycle(codes[-50:]), 5_000))), 1)
        time.sleep(6)
        key, browser = {"Authorization": f"Bearer {ADMIN_KEY}"}, {"Cookie": sign_in(client), "Accept-Encoding": "gzip"}
        fixed = {"code": codes[-1], "me": client.get("/v1/me")["id"], "url": client.url, "data": str(data)}
        fixed["tag"] = "print"
        values = [fixed | {"n": str(n), "spare": codes[n], "link": made[n]["id"]} for n in range(REPEATS)]

        def fill(text: str, repeat: int) -> str:
            return re.sub(r"\{(\w+)\}", lambda name: values[repeat][name[1]], text)

        def call(route: str, body: Any, headers: dict[str, str], repeat: int) -> bytes:
            method, path = fill(route, repeat).split()
            reply = client.send(method, path, headers, fill(json.dumps(body), repeat).encode() if body else None)
            if route in ["POST /v1/users", "POST /v1/teams", "POST /v1/keys"]:
                values[repeat][path.removeprefix("/v1/")] = json.loads(reply)["id"]
            return reply

        def run(command: str, repeat: int) -> None:
            words = fill(command, repeat).split()
            subprocess.run([binary, *words], env=client.environment(), check=True, capture_output=True)

        paths = client.get("/v1/openapi.json")["paths"]
        reads = [path for path, methods in paths.items() if "get" in methods and "alias/check" not in path]
        reads = [path + "?by=channel" * path.endswith("/breakdown") for path in reads]
        actions: dict[str, Callable[[int], Any]] = {}
        actions |= {f"GET {path}": partial(call, f"GET {path}", None, key) for path in reads + FILTERED}
        actions |= {f"page /dashboard{page}": partial(call, f"GET /dashboard{page}", None, browser) for page in PAGES}
        if b"oldest-link" not in gzip.decompress(actions["page /dashboard?q=zeppelin"](0)):
            raise RuntimeError("the search did not find the oldest link")
        actions |= {route: partial(call, route, body, key) for route, body in WRITES}
        check_coverage(paths, [*actions, *NOT_TIMED])
        times = {name: median_ms(action) for name, action in actions.items()}
        # The writes have purged the first spare links.
        for repeat in range(REPEATS):
            values[repeat]["spare"] = codes[REPEATS + repeat]
        return times | {f"waypost {command}": median_ms(partial(run, command)) for command in COMMANDS}


def time_routes(binary: Path, folder: Path, links: int) -> None:
    few, many = measure(binary, folder, FEW_LINKS), measure(binary, folder, links)
    print(f"{'Median ms, with links:':<60}{FEW_LINKS:>10,}{links:>10,}")
    for name in sorted(many, key=many.__getitem__, reverse=True):
        print(f"{name:<60}{few[name]:>10.1f}{many[name]:>10.1f}")
