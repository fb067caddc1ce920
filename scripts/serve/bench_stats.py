"""Times questions about a long and busy past, how soon a click shows under load, and searches of many links."""

import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from bench_questions import compare_with_duckdb, count_requests, link_fields, median_ms
from bench_routes import sign_in
from load import BULK_ITEMS, peak_megabytes
from local_server import Client, serving

from stack.web import wait_for

MEMORY = Path("/dev/shm")
TEAM_LINKS, TEAM_CLICKS, HISTORY_DAYS = 100_000, 10_000_000, 729
SEARCHED_LINKS, SEARCHED_LINKS_CLICKS = 1_000_000, 1_000_000
#: Within an administrator's rate limit.
LINKS_A_MINUTE = 500_000
LOAD_RATE = 1_000
LOAD_SECONDS = 10


def days_ago(days: int) -> str:
    return str(datetime.now(UTC).date() - timedelta(days=days))


MONTH = f"from={days_ago(45)}&to={days_ago(16)}&tz=Asia/Kolkata"
LONGEST = f"from={days_ago(715)}&to={days_ago(5)}&tz=Asia/Kolkata"
UNFILTERED = ["stats", f"stats?{MONTH}", f"stats?{LONGEST}", "stats/timeseries?tz=America/New_York", "stats/geo"]
UNFILTERED += [f"stats/geo?{LONGEST}", "stats/referrers", "stats/devices", "stats/routes", "stats/heatmap"]
REPORTS = ["stats/links", "stats/links?sort=clicks", f"stats/links?sort=clicks&country=DE&{MONTH}"]
COUNTED = [f"stats{part}{when}" for when in [f"&{MONTH}", ""] for part in ["?country=DE&device=mobile", "?tag=tag-7"]]
COUNTED += [f"stats/breakdown?by=referrer&country=DE{when}" for when in [f"&{MONTH}", ""]]
COUNTED += [f"stats?{MONTH}", "stats", "stats/timeseries", "urls?q=no+such+words", "urls?sort=clicks"]
SEARCHES = ["urls?q=zurich+autumn", "urls?q=oslo+catalogue+77777", "urls?q=no+such+words", "urls?tag=tag-7&q=winter"]
SEARCHES += ["urls?status=expired", "urls?sort=clicks", "urls?sort=clicks&q=zurich", "urls?clicked=false", "tags"]
SEARCHES += ["urls?clicked=true", "stats/links?sort=clicks", "stats?tag=tag-7", "stats/breakdown?by=tag"]


def is_compact(data: Path) -> bool:
    return all(len(list(hour.iterdir())) == 1 for hour in data.glob("archive/clicks/*/*"))


def make_past(release: Path, data: Path, link_count: int, clicks: int, days: int) -> list[Any]:
    """Gives the links, with the most clicked first."""
    # Syncing two years of hourly files to a disk takes minutes. What is timed runs on the disk.
    has_room = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 4 << 30
    with tempfile.TemporaryDirectory(dir=MEMORY if has_room else None) as draft:
        links: list[Any] = []
        with serving(release / "waypost", Path(draft)) as api:
            for start in range(0, link_count, BULK_ITEMS):
                if start and start % LINKS_A_MINUTE == 0:
                    time.sleep(60)
                    api.connection.close()
                made = api.post("/v1/urls/bulk", {"items": [link_fields(start + n) for n in range(BULK_ITEMS)]})
                links += [{key: it[key] for key in ["id", "team", "code", "tags", "longUrl"]} for it in made["items"]]
        random.Random(1).shuffle(links)
        lines = "".join(f"{link['id']} {link['team']} {link['code']}\n" for link in links)
        subprocess.run([release / "examples/fill", draft, str(clicks), str(days)], input=lines, text=True, check=True)
        with serving(release / "waypost", Path(draft)) as api:
            started = time.monotonic()
            wait_for("the upkeep", lambda: not any(Path(draft).glob("archive/inbox/*")), seconds=600)
            print(
                f"{link_count:,} links, and {clicks:,} clicks that were indexed in {time.monotonic() - started:.0f} s"
            )
            wait_for("compaction", lambda: is_compact(Path(draft)), seconds=600)
        shutil.copytree(draft, data)
    os.sync()
    sizes = {name: sum(it.stat().st_size for it in data.glob(f"archive/{name}/*/*")) for name in ["columns", "catalog"]}
    each_click, each_link = sizes["columns"] / clicks, sizes["catalog"] / link_count
    print(f"{each_click:.0f} bytes a click in columns, and {each_link:.0f} a link in the catalog")
    return links


def time_paths(api: Client, title: str, routes: list[str], prefixes: list[str]) -> None:
    print(title)
    for route in routes:
        print(f"  {route:75}" + "".join(f"{median_ms(partial(api.fetch, it + route)):9.1f}" for it in prefixes))


def time_first_answers(api: Client) -> None:
    for route in ["stats", "stats/geo"]:
        started = time.perf_counter()
        api.fetch(f"/v1/{route}")
        print(f"The first {route} after a start: {(time.perf_counter() - started) * 1_000:.0f} ms")


def time_pages_and_commands(api: Client, binary: Path, pages: list[str], commands: list[str]) -> None:
    browser = {"Cookie": sign_in(api)}
    for page in pages:
        print(
            f"  {f'page /dashboard{page}':75}{median_ms(partial(api.send, 'GET', f'/dashboard{page}', browser)):9.1f}"
        )
    for command in commands:
        run = partial(
            subprocess.run, [binary, *command.split()], env=api.environment(), check=True, capture_output=True
        )
        print(f"  {f'waypost {command}':75}{median_ms(run):9.1f}")


def time_freshness(api: Client, codes: list[str]) -> None:
    def load() -> None:
        client, start = Client(api.port), time.monotonic()
        for number, code in zip(range(LOAD_RATE * LOAD_SECONDS), itertools.cycle(codes)):
            time.sleep(max(0, start + number / LOAD_RATE - time.monotonic()))
            client.visit(code)
        print(f"Load: {LOAD_RATE * LOAD_SECONDS / (time.monotonic() - start):,.0f} clicks/s on {len(codes):,} links")

    probe = api.post("/v1/urls", {"longUrl": "example.com", "tags": ["probe"]})["code"]
    loader = threading.Thread(target=load)
    loader.start()
    delays: list[float] = []
    while loader.is_alive():
        start = time.monotonic()
        api.visit(probe)
        for path in [f"/v1/urls/{probe}/stats", "/v1/stats?tag=probe"]:
            while api.get(path)["clicks"] <= len(delays) and time.monotonic() < start + LOAD_SECONDS:
                time.sleep(0.02)
        delays.append(time.monotonic() - start)
    print(f"A click shows after {sum(delays) / len(delays):.2f} s on average, and {max(delays):.2f} s at worst")


def time_questions(release: Path, data: Path, seed: int) -> None:
    links, binary = make_past(release, data, TEAM_LINKS, TEAM_CLICKS, HISTORY_DAYS), release / "waypost"
    with serving(binary, data) as api:
        if api.get("/v1/stats")["clicks"] != TEAM_CLICKS:
            sys.exit("bench-stats: the made-up clicks were not all counted")
        compare_with_duckdb(api, data, links, random.Random(seed))
    with serving(binary, data) as api:
        owners = ["/v1/", *(f"/v1/urls/{links[rank]['code']}/" for rank in [0, 1_000])]
        time_first_answers(api)
        time_paths(api, "Unfiltered, median ms: the team, its top link, and its 1,000th", UNFILTERED, owners)
        time_paths(api, "Reports, pages and commands", REPORTS, ["/v1/"])
        pages = ["/overview", "/overview?country=DE&tag=tag-7", f"/links/{links[0]['id']}", "/weekly"]
        time_pages_and_commands(api, binary, pages, ["stats", "stats --country DE", "stats --by channel --tag tag-7"])
        print(f"Peak memory: {peak_megabytes(api)} MB")
    count_requests(release / "examples/ask_over_s3", data, api.environment(), [f"/v1/{route}" for route in COUNTED])
    with serving(binary, data) as api:
        time_freshness(api, [link["code"] for link in links[:1000]])


def time_searches(release: Path, data: Path) -> None:
    make_past(release, data, SEARCHED_LINKS, SEARCHED_LINKS_CLICKS, 30)
    with serving(release / "waypost", data) as api:
        time_paths(api, "Median ms", SEARCHES, ["/v1/"])
        commands = ["list zurich", "list --sort clicks", "tags list"]
        time_pages_and_commands(api, release / "waypost", ["?q=zurich+autumn", "?sort=clicks"], commands)
        print(f"Peak memory: {peak_megabytes(api)} MB")


def main(release: Path, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        time_questions(release, Path(folder) / "data", seed)
    with tempfile.TemporaryDirectory() as folder:
        time_searches(release, Path(folder) / "data")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
