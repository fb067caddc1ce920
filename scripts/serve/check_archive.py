"""Holds what DuckDB reads from the archive against the API, and runs the saved Athena queries on it."""

import shutil
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb
import yaml
from local_server import Client, serving

TEMPLATE = Path("infra/archive.yaml")
GLUE_TYPES = {"string": "VARCHAR", "bigint": "BIGINT", "boolean": "BOOLEAN", "timestamp": "TIMESTAMP WITH TIME ZONE"}
UNIQUES_TOLERANCE = 0.02


def check(what: str, archive: Any, expected: Any) -> None:
    if not expected or archive != expected:
        sys.exit(f"check-archive: {what} differ\n  archive:  {archive}\n  expected: {expected}")
    print(f"ok: {what} ({len(expected)})")


def open_archive(data: Path) -> Any:
    database = duckdb.connect(config={"autoinstall_known_extensions": "false"})
    database.execute("SET TimeZone = 'UTC'")
    files = f"{data}/archive/clicks/*/*/*.parquet"
    partitions = "hive_partitioning = true, hive_types = {'day': VARCHAR, 'hour': INTEGER}"
    database.execute(f"CREATE VIEW clicks AS SELECT * FROM read_parquet('{files}', {partitions})")
    return database


def check_totals(database: Any, api: Client) -> None:
    counts = "count(DISTINCT click_id) FILTER (WHERE bot = ''), count(DISTINCT click_id) FILTER (WHERE bot <> '')"
    rows = database.execute(f"SELECT link_id, {counts} FROM clicks GROUP BY link_id").fetchall()
    links = [link for link in api.get("/v1/stats/links?limit=1000")["items"] if link["people"] + link["bots"]]
    check("links' totals", set(rows), {(link["id"], link["people"], link["bots"]) for link in links})
    team = api.get("/v1/stats")
    totals = database.execute(f"SELECT {counts} FROM clicks").fetchone()
    check(f"the team's people and bots, {totals}", totals, (team["people"], team["bots"]))


def check_saved_queries(database: Any, api: Client, resources: Any) -> None:
    queries = {name: it["Properties"] for name, it in resources.items() if it["Type"] == "AWS::Athena::NamedQuery"}
    results = {name: database.execute(query["QueryString"]).fetchall() for name, query in queries.items()}
    first_day = datetime.now(UTC).date() - timedelta(days=29)

    def stats(route: str) -> Any:
        return api.get(f"/v1/stats/{route}?from={first_day}")

    def shares(route: str, field: str) -> dict[str, int]:
        return {share["name"]: share["clicks"] for share in stats(route)[field]}

    points = [point for point in stats("timeseries")["points"] if point["clicks"]]
    days = [(point["start"][:10], point["clicks"], point["people"], point["bots"]) for point in points]
    check("clicks by day", results.pop("ClicksByDay"), days)

    top, links = results.pop("TopLinks"), {link["id"]: link for link in stats("links")["items"] if link["clicks"]}
    check("top links", {row[0]: row[2] for row in top}, {id: link["clicks"] for id, link in links.items()})
    close = {id for id, _, _, exact in top if abs(links[id]["uniqueVisitors"] - exact) <= exact * UNIQUES_TOLERANCE}
    check("links whose unique visitors are close to the exact count", close, set(links))

    countries: Counter[str] = Counter()
    for country, _, people in results.pop("PeopleByPlace"):
        countries[country or "unknown"] += people
    check("countries", dict(countries), shares("geo", "countries"))
    referrers = {host or "direct": people for host, people in results.pop("PeopleByReferrer")}
    check("referrers", referrers, shares("referrers", "referrers"))
    check("bots", dict(results.pop("BotsByName")), shares("devices", "bots"))
    if results:
        sys.exit(f"check-archive: nothing checks the saved queries {list(results)}")


def main(binary: Path, data: Path) -> None:
    with serving(binary, data, "--demo") as api:
        code = api.post("/v1/urls", {"longUrl": "https://example.com/"})["code"]
        for _ in range(25):
            api.visit(code)
    # What a batch delivered twice leaves behind.
    newest = max(data.glob("archive/clicks/*/*/*.parquet"))
    shutil.copy(newest, newest.with_stem(f"{newest.stem}0"))

    # The base loader takes CloudFormation's tags for plain values.
    resources = yaml.load(TEMPLATE.read_text(), yaml.BaseLoader)["Resources"]
    database = open_archive(data)
    declared = resources["Clicks"]["Properties"]["TableInput"]["StorageDescriptor"]["Columns"]
    columns = [row[:2] for row in database.execute("DESCRIBE SELECT * EXCLUDE (day, hour) FROM clicks").fetchall()]
    check("the Glue table's columns", columns, [(column["Name"], GLUE_TYPES[column["Type"]]) for column in declared])
    with serving(binary, data) as api:
        check_totals(database, api)
        check_saved_queries(database, api, resources)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
