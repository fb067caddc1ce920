"""The sweep and the compaction, woken as TTL and the schedule would wake them."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

from stack import events, web
from stack.deployment import STACK
from stack.template import Json
from stack.tests.deployed.site import DESTINATION, Site

SCHEDULED = events.sample("compact")
#: After this long, a function checks whether its copy of the blocklist is out of date.
SITE_SNAPSHOT_SECONDS = 1


def test_removed_timer_of_a_link_within_retention_is_set_again(site: Site) -> None:
    link = site.api("GET", f"/v1/urls/{site.link(expiresAt=(datetime.now(UTC) + timedelta(days=1)).isoformat())}")
    tables = site.stack.emulator.client("dynamodb")
    timer = {"TableName": f"{STACK}-timers", "Key": {"pk": {"S": f"retention#{link['id']}"}}}
    # Through the table's real stream and the template's mapping.
    removed = tables.delete_item(**timer, ReturnValues="ALL_OLD")["Attributes"]
    sweep = site.instance("sweep")

    def after_a_run() -> Json | None:
        assert not sweep.invoke(SCHEDULED).failed
        item: Json | None = tables.get_item(**timer).get("Item")
        return item

    again = web.wait_for("the new timer", after_a_run)
    assert again["ttl"] == removed["ttl"]
    assert site.api("GET", f"/v1/urls/{link['id']}")["status"] == "active"


def test_link_past_retention_is_erased_and_its_name_stays_taken(site: Site) -> None:
    code = site.link(customAlias="past-retention")
    site.instance("redirect").invoke(site.visit(code))
    site.wait_for_clicks(code, 1)
    link = site.api("GET", f"/v1/urls/{code}")
    site.api("DELETE", f"/v1/urls/{code}", status=204)
    sweep = site.instance("sweep", WAYPOST_LINK_RETENTION_DAYS="0")
    assert not sweep.invoke(events.timer_removed(f"retention#{link['id']}")).failed
    assert not sweep.invoke(SCHEDULED).failed
    site.api("POST", f"/v1/urls/{code}/restore", status=404)
    site.api("POST", "/v1/urls", {"longUrl": link["longUrl"], "customAlias": code}, status=409)


def test_links_saved_while_web_risk_is_down_are_taken_down_by_the_next_scheduled_run(site: Site) -> None:
    edited, from_format_1 = site.link(), site.api("GET", f"/v1/urls/{site.link()}")
    with closing(web.Server(lambda _: web.Response(503, b"{}"))) as down:
        requests: list[tuple[str, str, str, Json]] = [
            ("create", "POST", "/v1/urls", {"longUrl": DESTINATION, "customAlias": "made-unscreened"}),
            ("update", "PATCH", f"/v1/urls/{edited}", {"version": 1, "longUrl": DESTINATION + "/2"}),
            ("transfer", "POST", "/v1/imports", {"items": [{"longUrl": DESTINATION, "code": "unscreened"}]}),
        ]
        for function, method, path, body in requests:
            instance = site.instance(function, WAYPOST_WEB_RISK_KEY="made-up", WAYPOST_WEB_RISK_URL=down.url)
            assert instance.invoke(site.request(method, path, body)).result["statusCode"] < 300
    listed = json.dumps({"threat": {"threatTypes": ["MALWARE"]}}).encode()
    with closing(web.Server(lambda _: web.Response(200, listed))) as web_risk:
        sweep = site.instance("sweep", WAYPOST_WEB_RISK_KEY="made-up", WAYPOST_WEB_RISK_URL=web_risk.url)
        assert not sweep.invoke(events.timer_removed(f"screening#{from_format_1['id']}")).failed
        assert not sweep.invoke(SCHEDULED).failed
    for code in ["made-unscreened", edited, "unscreened", from_format_1["code"]]:
        assert site.api("GET", f"/v1/urls/{code}")["status"] == "takenDown"


def test_link_checker_marks_a_dead_destination(site: Site) -> None:
    tables, control = site.stack.emulator.client("dynamodb"), f"{STACK}-control"
    user = site.api("POST", "/v1/users", {"email": "checked@example.com", "service": True}, status=201)
    # As if today's round had begun, and for this team alone, since other tests' links lead off this machine.
    tomorrow = str(int((datetime.now(UTC) + timedelta(days=1)).timestamp()))
    tables.put_item(TableName=f"{STACK}-scratch", Item={"pk": {"S": "daily#checks"}, "ttl": {"N": tomorrow}})
    plan = {"pk": {"S": "job#0"}, "sk": {"S": f"{0:012}#plan"}, "doc": {"M": {"planChecks": {"S": user["team"]}}}}
    with closing(web.Server(lambda _: web.Response(404, b""))) as dead:
        code = Site(site.stack, user["apiKey"]).link(longUrl=dead.url)
        browser = {"user-agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}
        site.instance("redirect").invoke(site.visit(code, browser))
        site.wait_for_clicks(code, 1)
        tables.put_item(TableName=control, Item=plan | {"format": {"N": "2"}})
        sweep = site.instance("sweep", WAYPOST_CHECK_LINKS="true", WAYPOST_ALLOW_PRIVATE_TARGETS="127.0.0.1/32")
        for _ in range(3):
            assert not site.api("GET", f"/v1/urls/{code}")["broken"]
            for page in tables.get_paginator("scan").paginate(TableName=control):
                for job in (item for item in page["Items"] if "check" in item.get("doc", {}).get("M", {})):
                    tables.delete_item(TableName=control, Key={"pk": job["pk"], "sk": job["sk"]})
                    tables.put_item(TableName=control, Item=job | {"sk": {"S": f"{0:012}#hours-later"}})
            assert not sweep.invoke(SCHEDULED).failed
            time.sleep(SITE_SNAPSHOT_SECONDS)
    assert site.api("GET", f"/v1/urls/{code}")["broken"][0]["cause"] == "answers 404"


def test_compaction_merges_files_and_expires_old_ones(site: Site) -> None:
    code = site.link()
    for count in [1, 2]:
        site.instance("redirect").invoke(site.visit(code))
        site.wait_for_clicks(code, count)
    s3, bucket = site.stack.emulator.client("s3"), site.stack.physical_id("Archive")

    def keys() -> set[str]:
        return {each["Key"] for each in s3.list_objects_v2(Bucket=bucket)["Contents"]}

    old = {f"{root}/day=2001-01-01/hour=00/old" for root in ["clicks", "unreadable"]}
    before = keys()
    for key in old:
        s3.put_object(Bucket=bucket, Key=key, Body=b"past retention")
    assert not site.instance("compact").invoke(SCHEDULED).failed
    assert keys().isdisjoint(old) and len(keys()) < len(before)
    assert len(site.raw_clicks(code)) == 2
