"""Random questions before and after the upkeep, against DuckDB, and then the changes that the upkeep follows."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pytest
from boto3.dynamodb.types import TypeSerializer

from questions.oracle import Oracle
from questions.simulation import World, make_clicks, make_world
from stack import events, web
from stack.deployment import STACK
from stack.tests.deployed.site import DESTINATION, Site

LINKS, CLICKS, QUESTIONS = 600, 4_000, 24
SCHEDULED = events.sample("compact")


@dataclass
class Asking:
    site: Site
    world: World
    draw: random.Random

    def call(self, method: str, path: str, body: Any = None) -> Any:
        return call(self.site, method, path, body)

    def keep_up(self) -> None:
        assert not self.site.instance("compact").invoke(SCHEDULED).failed

    def send_clicks(self, count: int) -> None:
        clicks, stack = make_clicks(self.world, self.draw, count), self.site.stack
        for start in range(0, count, 500):
            records = [{"PartitionKey": "made-up", "Data": click} for click in clicks[start : start + 500]]
            stack.emulator.client("kinesis").put_records(StreamName=stack.physical_id("ClickStream"), Records=records)
        self.site.settle()

    def keys(self, prefix: str) -> list[str]:
        pages = self.site.stack.emulator.client("s3").get_paginator("list_objects_v2")
        listing = pages.paginate(Bucket=self.site.stack.physical_id("Archive"), Prefix=prefix)
        return [each["Key"] for page in listing for each in page.get("Contents", [])]

    def put_control_item(self, partition: str, sort_key: str, **more: Any) -> None:
        item = {"pk": {"S": partition}, "sk": {"S": sort_key}, "format": {"N": "1"}} | more
        self.site.stack.emulator.client("dynamodb").put_item(TableName=f"{STACK}-control", Item=item)

    def oracle(self, folder: Path) -> Oracle:
        s3, bucket = self.site.stack.emulator.client("s3"), self.site.stack.physical_id("Archive")
        for key in self.keys("clicks/"):
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_bytes(s3.get_object(Bucket=bucket, Key=key)["Body"].read())
        return Oracle(self.call, self.world, folder)


def call(site: Site, method: str, path: str, body: Any) -> Any:
    response = web.call(method, site.stack.url + path, {"authorization": f"Bearer {site.key}"}, body)
    assert response.status < 300, (path, response.body)
    return response.json() if response.body else {}


@pytest.fixture(scope="module")
def asking(deployed: Site) -> Asking:
    draw = random.Random(1)
    world = make_world(lambda *request: call(deployed, *request), draw, LINKS, changes_each=1)
    return Asking(deployed, world, draw)


def test_answers_equal_duckdbs_before_and_after_the_upkeep(asking: Asking, tmp_path: Path) -> None:
    asking.keep_up()
    asking.send_clicks(CLICKS)
    oracle = asking.oracle(tmp_path)
    assert oracle.sql.execute("SELECT count(*) FROM joined").fetchone() == (CLICKS,)
    assert asking.keys("inbox/") and not asking.keys(f"columns/{asking.world.team}/")
    oracle.ask_at_random(asking.draw, QUESTIONS)

    asking.keep_up()
    assert asking.keys(f"columns/{asking.world.team}/") and not asking.keys("inbox/")
    oracle.ask_at_random(asking.draw, QUESTIONS)


def test_a_click_is_in_filtered_figures_before_it_is_archived(asking: Asking) -> None:
    site = asking.site
    link = site.api("GET", f"/v1/urls/{site.link(tags=['just-clicked'])}")
    site.stack.tap.interference["archive", "s3"] = lambda *_: web.Response(500, b"")
    try:
        site.instance("redirect").invoke(site.visit(link["code"], {"cloudfront-viewer-country": "IS"}))
        web.wait_for("the click", lambda: site.api("GET", "/v1/stats?tag=just-clicked&country=IS")["people"])
        assert not site.raw_clicks(link["code"])
    finally:
        site.stack.tap.interference.clear()
    site.wait_for_clicks(link["code"], 1)
    assert site.api("GET", "/v1/stats?tag=just-clicked&country=IS")["people"] == 1


def test_a_stored_catalog_is_searched_and_follows_a_renamed_tag(asking: Asking) -> None:
    site, team = asking.site, asking.call("POST", "/v1/teams", {"name": "Catalogued"})["id"]
    made = [datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=number) for number in range(LINKS)]
    records = [
        {"longUrl": f"{DESTINATION}/{at.timestamp()}", "createdAt": at.isoformat(), "tags": ["old"] * (at in made[:3])}
        for at in made
    ]
    records[7]["title"] = "Autumn catalogue for Zürich"
    asking.call("POST", "/v1/imports", {"team": team, "items": records})

    def is_stored() -> bool:
        asking.keep_up()
        return bool(asking.keys(f"catalog/{team}/"))

    web.wait_for("the catalog", is_stored, seconds=120)
    found = site.api("GET", "/v1/urls?" + urlencode({"team": team, "q": "zurich autumn"}))["items"]
    assert [link["title"] for link in found] == [records[7]["title"]]
    assert site.api("PATCH", f"/v1/tags/old?team={team}", {"name": "new"}) == {"links": 3, "finished": True}
    assert site.api("GET", f"/v1/tags?team={team}")["items"] == [{"name": "new", "links": 3}]

    # What a request leaves to the job runner when a tag has thousands of links.
    rest = TypeSerializer().serialize({"retag": {"team": team, "from": "new", "to": "newer"}})
    asking.put_control_item("job#0", f"{0:012}#retag", doc=rest)
    assert not site.instance("sweep").invoke(SCHEDULED).failed
    assert site.api("GET", f"/v1/tags?team={team}")["items"] == [{"name": "newer", "links": 3}]


def test_an_erasure_reaches_the_archive_and_the_figures(asking: Asking, tmp_path: Path) -> None:
    team, purged = asking.world.team, asking.world.links[0]
    before = asking.call("GET", f"/v1/stats?team={team}&source=link,qr")["people"]
    edited = asking.world.links[6]
    asking.call("PATCH", f"/v1/urls/{edited['id']}", {"version": 1, "externalId": None})
    asking.call("DELETE", f"/v1/urls/{purged['id']}?purge=true")
    assert asking.call("POST", "/v1/erasures", {"team": team, "externalId": edited["externalId"]})["links"]
    asking.put_control_item(f"recent#{team}", f"{0:015}")
    asking.keep_up()

    left = "SELECT count(*), count(*) FILTER (city || user_agent || external_id <> '') FROM clicks WHERE link_id = ?"
    sql = asking.oracle(tmp_path).sql
    for link in [purged, edited]:
        [(clicks, telling)] = sql.execute(left, [link["id"]]).fetchall()
        assert clicks and not telling
    assert edited["externalId"] not in str(asking.call("GET", f"/v1/urls/{edited['id']}/history"))
    cities = asking.call("GET", f"/v1/stats/geo?team={team}&link={purged['id']}")["cities"]
    assert [city["name"] for city in cities] == ["unknown"]
    assert asking.call("GET", f"/v1/stats?team={team}&source=link,qr")["people"] == before
