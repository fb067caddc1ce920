"""Holds each of the API's answers against what DuckDB makes of the archive's own rows."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import duckdb

from questions.drawing import Question, draw_question, filter_values
from questions.simulation import CHANNELS, Api, World

#: Each filter's and breakdown's name for a click.
NAMES = {name: name for name in ["device", "browser", "system", "route", "domain", "channel"]}
NAMES |= {"country": "if(country = '', 'unknown', country)", "city": "if(city = '', 'unknown', city)"}
NAMES |= {"referrer": "if(referrer = '', 'direct', referrer)", "source": "if(qr, 'qr', 'link')", "link": "link_id"}
NAMES |= {name: f"coalesce(labels['{name}'], '(none)')" for name in ["externalId", "utmSource", "utmMedium"]}
NAMES |= {"utmCampaign": "coalesce(labels['utmCampaign'], '(none)')"}
COUNTS = "count(*) FILTER (bot = ''), count(*) FILTER (bot <> '')"
UNIQUES = "count(DISTINCT visitor) FILTER (bot = '')"
LISTS = {
    "geo": {"countries": "country", "cities": "city"},
    "referrers": {"referrers": "referrer"},
    "devices": {"devices": "device", "browsers": "browser", "systems": "system"},
    "routes": {"routes": "route", "sources": "source"},
}
#: Each of those has this many rows at most, and then `other`.
LIST_ROWS = 256
LABELS = {"hour": "%Y-%m-%d %H", "day": "%Y-%m-%d", "week": "%G-%V", "month": "%Y-%m"}


class Oracle:
    def __init__(self, api: Api, world: World, archive: Path, uniques_error: float = 0.02) -> None:
        self.api, self.world, self.uniques_error = api, world, uniques_error
        #: How many answers there were with something in them.
        self.telling = 0
        self.sql = duckdb.connect(config={"autoinstall_known_extensions": "false"})
        self.sql.execute("SET TimeZone = 'UTC'")
        files = f"'{archive}/clicks/*/*/*.parquet', hive_partitioning = true, hive_types = {{'day': VARCHAR}}"
        self.sql.execute(f"CREATE TABLE clicks AS SELECT * FROM read_parquet({files})")
        self.sql.execute("CREATE TABLE links (id TEXT, domain TEXT, team TEXT, tags TEXT[], labels MAP(TEXT, TEXT))")
        self.sql.executemany("INSERT INTO links VALUES (?, ?, ?, ?, map(?, ?))", list(map(link_row, world.links)))
        self.sql.execute("CREATE TABLE channels (referrer TEXT, channel TEXT)")
        self.sql.executemany("INSERT INTO channels VALUES (?, ?)", list(CHANNELS.items()))
        self.sql.execute(
            "CREATE TABLE joined AS SELECT DISTINCT ON (click_id) *, epoch_ms(clicked_at) AS ms"
            " FROM clicks JOIN links ON id = link_id JOIN channels USING (referrer)"
        )

    def ask_at_random(self, draw: random.Random, count: int) -> None:
        checks: list[Callable[[Question, random.Random], None]] = [self.check_breakdown] * 3
        checks += [self.check_totals, self.check_series, self.check_lists, self.check_report, self.check_clicks]
        before = self.telling
        for number in range(count):
            checks[number % len(checks)](draw_question(self.world, draw), draw)
        assert self.telling - before > count / 2, "too few questions had any clicks"

    def rows(self, question: Question, select: str, rest: str = "") -> list[Any]:
        # A team sees nothing of a link that it no longer has. A link's own stats are its present team's.
        team = question.link["team"] if question.link else self.world.team
        seen = f"* REPLACE (if(team = '{team}', tags, []) AS tags, if(team = '{team}', labels, NULL) AS labels)"
        tests = [f"link_id = '{question.link['id']}'" if question.link else f"team_id = '{team}'"]
        tests += [f"ms >= {question.start} AND ms < {question.end}"]
        for name in question.filters:
            tests.append("list_has_any(tags, ?)" if name == "tag" else f"list_contains(?, {NAMES[name]})")
        query = f"SELECT {select} FROM (SELECT {seen} FROM joined) WHERE {' AND '.join(tests)} {rest}"
        return list(self.sql.execute(query, list(question.filters.values())).fetchall())

    def get(self, question: Question, route: str, **more: object) -> Any:
        self.path = question.path(self.world, route, **more)
        answer = self.api("GET", self.path, None)
        assert route == "clicks" or "asOf" in answer, self.path
        return answer

    def pages(self, question: Question, route: str, **more: object) -> list[Any]:
        items, cursor = [], ""
        while cursor is not None:
            page = self.get(question, route, cursor=cursor, **more)
            assert page["items"] or not (cursor or page["nextCursor"]), f"an empty page: {self.path}"
            items += page["items"]
            cursor = page["nextCursor"]
        return items

    def same(self, given: Any, expected: Any) -> None:
        assert given == expected, f"{self.path}\n  Waypost: {given}\n  DuckDB:  {expected}"
        self.telling += bool(expected) and expected != (0, 0)

    def same_totals(self, given: Any, people: int, bots: int, uniques: int) -> None:
        self.same((given["people"], given["bots"]), (people, bots))
        assert given["clicks"] == people + bots, self.path
        assert abs(given["uniqueVisitors"] - uniques) <= uniques * self.uniques_error, f"{self.path}: {uniques}"

    def check_totals(self, question: Question, _: random.Random) -> None:
        compares = len(question.bounds) == 2
        totals = self.get(question, "stats", **({"compare": "previous"} if compares else {}))
        self.same_totals(totals, *self.rows(question, f"{COUNTS}, {UNIQUES}")[0])
        if compares:
            before = replace(question, start=2 * question.start - question.end, end=question.start)
            self.same_totals(totals["previous"], *self.rows(before, f"{COUNTS}, {UNIQUES}")[0])
        [(last,)] = self.rows(replace(question, start=0, end=2**62), "max(ms)")
        given = totals["lastClickAt"]
        assert (given and round(datetime.fromisoformat(given).timestamp() * 1_000)) == last, self.path
        if not question.link:
            by_link = self.rows(question, f"link_id, {COUNTS}", "AND team = team_id GROUP BY 1 ORDER BY 2 DESC")
            people = {link: count for link, count, _ in by_link}
            self.same([link["people"] for link in totals["topLinks"]], list(people.values())[:10])
            assert all(link["people"] == people[link["id"]] for link in totals["topLinks"]), self.path

    def check_series(self, question: Question, draw: random.Random) -> None:
        interval, local = draw.choice(sorted(LABELS)), f"timezone('{question.zone}', clicked_at)"
        given: Counter[tuple[str, str]] = Counter()
        for point in self.get(question, "stats/timeseries", interval=interval)["points"]:
            label = (
                datetime.fromisoformat(point["start"]).astimezone(ZoneInfo(question.zone)).strftime(LABELS[interval])
            )
            given.update({(label, kind): point[kind] for kind in ["people", "bots"]})
        label = f"strftime({local}, '{LABELS[interval]}'), if(bot = '', 'people', 'bots')"
        self.same(dict(+given), {row[:2]: row[2] for row in self.rows(question, f"{label}, count(*)", "GROUP BY ALL")})
        cells = self.get(question, "stats/heatmap")["cells"]
        expected = self.rows(question, f"isodow({local}) - 1, hour({local}), count(*)", "AND bot = '' GROUP BY ALL")
        filled = {(day, hour, count) for day, row in enumerate(cells) for hour, count in enumerate(row) if count}
        self.same(filled, set(expected))

    def people_by(self, question: Question, by: str) -> Counter[tuple[str, str | None]]:
        """By each row's name, and what tells it from others of that name."""
        qualifier = {"city": "if(city = '', NULL, country)", "route": "if(route LIKE '% %', link_id, NULL)"}.get(by)
        qualifier = "NULL" if qualifier is None or (by == "route" and question.link) else qualifier
        name = "unnest(tags)" if by == "tag" else NAMES[by]
        return Counter(self.rows(question, f"{name}, {qualifier}", "AND bot = ''"))

    def same_rows(self, question: Question, by: str, rows: list[Any], is_cut: bool = False) -> None:
        def key(row: Any) -> tuple[str, str | None]:
            return (row["link"], None) if by == "link" else (row["name"], row.get("country") or row.get("link"))

        expected = self.people_by(question, by)
        if is_cut and len(expected) > LIST_ROWS:
            rows = [row for row in rows if row["name"] != "other"]
        self.same(
            [row["clicks"] for row in rows], sorted(expected.values(), reverse=True)[: LIST_ROWS if is_cut else None]
        )
        assert len({key(row) for row in rows if row["clicks"] == expected[key(row)]}) == len(rows), self.path

    def check_lists(self, question: Question, draw: random.Random, routes: tuple[str, ...] = tuple(LISTS)) -> None:
        route = draw.choice(routes)
        answer = self.get(question, f"stats/{route}")
        for name, by in LISTS[route].items():
            self.same_rows(question, by, answer[name], is_cut=True)
            assert sum(row["clicks"] for row in answer[name]) == answer["people"], self.path
        if route == "devices":
            expected = self.rows(question, "bot, count(*)", "AND bot <> '' GROUP BY 1")
            self.same({row["name"]: row["clicks"] for row in answer["bots"]}, dict(expected))

    def check_breakdown(self, question: Question, draw: random.Random) -> None:
        by = draw.choice(sorted(filter_values(self.world)))
        limit = 150 if by in ["link", "route"] else draw.choice([3, 50])
        self.same_rows(question, by, self.pages(question, "stats/breakdown", by=by, limit=limit))

    def check_report(self, question: Question, _: random.Random) -> None:
        question = replace(question, link=None)
        rows = self.pages(question, "stats/links", sort="clicks", clicked="true", limit=150)
        expected = self.rows(question, f"link_id, {COUNTS}, {UNIQUES}", "AND team = team_id GROUP BY 1")
        totals = {link: rest for link, *rest in expected if rest[0]}
        self.same([row["people"] for row in rows], sorted((people for people, *_ in totals.values()), reverse=True))
        telling = self.telling
        for row in rows:
            self.same_totals(row, *totals.pop(row["id"]))
        self.telling = telling

    def check_clicks(self, question: Question, _: random.Random) -> None:
        question = replace(question, link=self.world.links[9], filters=question.filters.copy())
        question.filters.pop("domain", None)
        expected = self.rows(question, "click_id", "ORDER BY ms DESC, click_id < 0 DESC, click_id DESC LIMIT 20")
        given = self.get(question, "clicks", limit=20)["items"]
        self.same([click["id"] for click in given], [f"clk_{id % 2**64:016x}" for (id,) in expected])


def link_row(link: Any) -> list[Any]:
    query = parse_qs(urlsplit(link["longUrl"]).query)
    labels = {f"utm{name.title()}": query.get(f"utm_{name}", [None])[0] for name in ["source", "medium", "campaign"]}
    labels["externalId"] = link["externalId"]
    return [link["id"], link["domain"], link["team"], link["tags"], list(labels), list(labels.values())]
