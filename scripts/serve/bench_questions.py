"""Times questions about a team's clicks beside DuckDB, and counts the S3 requests that each kind takes."""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlencode, urlsplit
from zoneinfo import ZoneInfo

import duckdb
from local_server import Client

from stack import web

REPEATS = 7
ZONE = "America/Los_Angeles"
#: Each breakdown's rows, and each filter's test, for DuckDB.
COLUMNS = {"country": "country", "city": "country, city", "referrer": "referrer", "device": "device", "link": "link_id"}
COLUMNS |= {"browser": "browser", "tag": "tag", "utmSource": "utm_source", "utmCampaign": "utm_campaign"}
OF_LINKS = {"tag", "utmSource", "utmCampaign"}


@dataclass
class Question:
    #: `totals`, `series`, or what it is broken down by.
    kind: str
    filters: dict[str, str]
    days: tuple[date, date] | None = None

    def __str__(self) -> str:
        kind = self.kind if self.kind in ["totals", "series"] else f"by {self.kind}"
        return f"{kind}: {' '.join(self.filters) or 'no filter'}"

    def path(self) -> str:
        query = self.filters | {"tz": ZONE}
        query |= {"from": str(self.days[0]), "to": str(self.days[1])} if self.days else {}
        route = {"totals": "stats?", "series": "stats/timeseries?interval=day&"}
        return f"/v1/{route.get(self.kind, f'stats/breakdown?by={self.kind}&')}{urlencode(query)}"

    def queries(self, file: Path, team: str) -> list[str]:
        """The first gives a number to check the API's answer by."""
        tests = [f"team_id = '{team}'"]
        tests += [f"{COLUMNS[name].split()[-1]} = '{value}'" for name, value in self.filters.items()]
        if self.days:
            days = [self.days[0], self.days[1] + timedelta(days=1)]
            start, end = (datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(ZONE)).isoformat() for day in days)
            tests.append(f"clicked_at >= '{start}' AND clicked_at < '{end}'")
        joined = " JOIN links ON id = link_id" if OF_LINKS & {self.kind, *self.filters} else ""
        rows = f"FROM '{file}'{joined} WHERE {' AND '.join(tests)}"
        people, bots = "count(*) FILTER (bot = '')", "count(*) FILTER (bot <> '')"

        def top(columns: str, count: int) -> str:
            return f"SELECT count(*), {columns} {rows} AND bot = '' GROUP BY ALL ORDER BY 1 DESC LIMIT {count}"

        if self.kind == "totals":
            # Its estimate is far rougher than Waypost's, and much quicker than its exact count.
            uniques = "approx_count_distinct(visitor) FILTER (bot = '')"
            return [f"SELECT {people}, {bots}, {uniques} {rows}", top("link_id", 10)]
        if self.kind == "series":
            # Its zones are slow, so they are applied to quarter hours and not to clicks.
            quarters = f"SELECT epoch_ms(clicked_at) // 900000 AS quarter, {people} AS people, {bots} AS bots {rows}"
            day = f"timezone('{ZONE}', to_timestamp(quarter * 900))::DATE"
            return [f"SELECT sum(people), sum(bots), {day} FROM ({quarters} GROUP BY 1) GROUP BY 3 ORDER BY 1 DESC"]
        return [top(COLUMNS[self.kind], 50)]

    def check_number(self, answer: Any) -> int:
        if self.kind == "series":
            return int(max(point["people"] for point in answer["points"]))
        return int(answer["people"] if self.kind == "totals" else answer["items"][0]["clicks"])


def link_fields(number: int) -> dict[str, Any]:
    campaign = f"utm_source=source-{number % 7}&utm_medium=social&utm_campaign=campaign-{number % 199}"
    title = f"{['Autumn', 'Spring', 'Winter'][number % 3]} catalogue {number} for {['Zürich', 'Oslo'][number % 2]}"
    return {"longUrl": f"https://example.com/{number}?{campaign}", "title": title, "tags": [f"tag-{number % 53}"]}


def draw_questions(draw: random.Random, links: list[Any]) -> list[Question]:
    def values() -> dict[str, str]:
        return {
            "tag": f"tag-{draw.randrange(53)}",
            "utmSource": f"source-{draw.randrange(7)}",
            "utmCampaign": f"campaign-{draw.randrange(199)}",
            "link": links[draw.randrange(100)]["id"],
            "country": draw.choice(["US", "DE", "BR"]),
            "city": draw.choice(["Berlin", "Tokyo", "Lagos"]),
            "referrer": draw.choice(["news.example", "mail.example"]),
            "device": draw.choice(["mobile", "desktop"]),
            "browser": draw.choice(["Chrome", "Safari"]),
        }

    shapes = ["totals tag", "totals country device", "totals device", "totals link", "totals city utmSource"]
    shapes += ["series utmCampaign", "series browser", "referrer country device", "referrer tag", "city referrer"]
    shapes += ["country link", "link country", "tag device", "utmSource browser", "device utmSource referrer"]
    return [Question(kind, {name: values()[name] for name in names}) for kind, *names in map(str.split, shapes)]


def thirty_days(draw: random.Random) -> tuple[date, date]:
    last = datetime.now(UTC).date() - timedelta(days=draw.randrange(600))
    return last - timedelta(days=29), last


def median_ms(action: Callable[[], object]) -> float:
    """Warm: the first run is left out."""
    times = []
    for _ in range(REPEATS + 1):
        started = time.perf_counter()
        action()
        times.append((time.perf_counter() - started) * 1_000)
    return statistics.median(times[1:])


def compare_with_duckdb(api: Client, data: Path, links: list[Any], draw: random.Random) -> None:
    sql = duckdb.connect(config={"autoinstall_known_extensions": "false", "memory_limit": "3GB"})
    sql.execute(f"SET TimeZone = 'UTC'; SET parquet_metadata_cache = true; SET temp_directory = '{data}/duckdb'")
    rows = [f"{link['id']},{link['tags'][0]},{link['longUrl']}\n" for link in links]
    (data / "links.csv").write_text("id,tag,url\n" + "".join(rows))
    utm = ", ".join(f"regexp_extract(url, '{name}=([^&]+)', 1) AS {name}" for name in ["utm_source", "utm_campaign"])
    sql.execute(f"CREATE TABLE links AS SELECT id, tag, {utm} FROM '{data}/links.csv'")
    by_link, by_time = data / "by-link.parquet", data / "by-time.parquet"
    sql.execute(f"COPY (FROM '{data}/archive/clicks/*/*/*.parquet' ORDER BY team_id, clicked_at) TO '{by_time}'")
    sql.execute(f"COPY (FROM '{by_time}' ORDER BY team_id, link_id, clicked_at) TO '{by_link}'")

    def ask_duckdb(question: Question, file: Path) -> int:
        results = [sql.execute(query).fetchall() for query in question.queries(file, links[0]["team"])]
        return int(results[0][0][0])

    for span in ["30 days", "All time"]:
        print(f"{f'{span}, median ms':46}{'Waypost':>9}{'DuckDB, sorted by link':>24}{'by time':>9}")
        for question in draw_questions(draw, links):
            question.days = thirty_days(draw) if span == "30 days" else None
            if question.check_number(api.get(question.path())) != ask_duckdb(question, by_link):
                sys.exit(f"bench-stats: DuckDB gives another answer to {question.path()}")
            ours = median_ms(partial(api.fetch, question.path()))
            theirs = [median_ms(partial(ask_duckdb, question, file)) for file in [by_link, by_time]]
            print(f"  {question!s:44}{ours:9.1f}{theirs[0]:24.1f}{theirs[1]:9.1f}")


class Bucket:
    """Serves a folder by S3's protocol, as far as a reader needs, and notes the size of each reply."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.replies: list[int] = []

    def answer(self, request: web.Request) -> web.Response:
        target = urlsplit(request.target)
        prefix = parse_qs(target.query).get("prefix")
        key = unquote(target.path).removeprefix("/archive/")
        reply = self.listing(prefix[0]) if prefix else self.read(self.folder / key, request.headers.get("range"))
        self.replies.append(len(reply.body))
        return reply

    def listing(self, prefix: str) -> web.Response:
        files = [file for file in self.folder.glob(f"{prefix}*") if file.is_file()]
        entries = [f"<Contents><Key>{prefix}{it.name}</Key><Size>{it.stat().st_size}</Size></Contents>" for it in files]
        return web.Response(200, f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode())

    def read(self, path: Path, byte_range: str | None) -> web.Response:
        if not path.is_file():
            return web.Response(404, b"<Error><Code>NoSuchKey</Code></Error>")
        if byte_range is None:
            return web.Response(200, path.read_bytes())
        first, last = map(int, byte_range.removeprefix("bytes=").split("-"))
        with path.open("rb") as file:
            file.seek(first)
            return web.Response(206, file.read(last + 1 - first))


def count_requests(asker: Path, data: Path, environment: dict[str, str], paths: list[str]) -> None:
    print(f"{'S3 requests and MB':70}{'In a new instance':>18}{'Asked again':>16}")
    bucket = Bucket(data / "archive")
    with closing(web.Server(bucket.answer)) as server:
        environment = environment | {"AWS_ENDPOINT_URL": server.url, "AWS_REGION": "us-east-1"}
        for path in paths:
            pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
            with subprocess.Popen([asker, data], env=environment, **pipes) as function:
                assert function.stdin and function.stdout
                counts = ""
                for _ in range(2):
                    bucket.replies.clear()
                    print(path, file=function.stdin)
                    if not function.stdout.readline():
                        sys.exit(f"bench-stats: {path} was not answered")
                    counts += f"{len(bucket.replies):10}{sum(bucket.replies) / 1e6:7.1f}"
            print(f"  {path[:66]:68}{counts}")
