"""Takes each API function down every path that needs a permission of its own, for test_records.py to judge."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from stack import web
from stack.deployment import STACK
from stack.template import Json
from stack.tests.deployed.site import DESTINATION, Site

TOMORROW = (datetime.now(UTC) + timedelta(days=1)).isoformat()
#: Between them, these make a function touch timers, the visit counter, further names and the second index.
ELABORATE = {"expiresAt": TOMORROW, "maxClicks": 5, "externalId": "order-1"}


def test_links(site: Site) -> None:
    def once(method: str, path: str, body: Json) -> web.Response:
        headers = {"authorization": f"Bearer {site.key}", "idempotency-key": method}
        return web.call(method, site.stack.url + path, headers, body)

    made = {"longUrl": DESTINATION, "customAlias": "Every-Route", "extraAliases": ["every-route-2"]} | ELABORATE
    assert [once("POST", "/v1/urls", made).status for _ in range(2)] == [201, 201]
    site.api("POST", "/v1/urls", made, status=409)
    site.link(unguessable=True)
    link = "/v1/urls/every-route"
    edits = {"items": [{"code": "every-route", "version": 1, "title": "Edited"}]}
    assert [once("PATCH", "/v1/urls/bulk", edits).json()["items"][0]["version"] for _ in range(2)] == [2, 2]
    assert not site.api("GET", "/v1/alias/check?q=every-route&domain=" + site.stack.url.removeprefix("http://"))[
        "available"
    ]
    site.api("DELETE", link, status=204)
    site.api("POST", f"{link}/restore")
    assert len(site.api("GET", f"{link}/history")["items"]) == 3
    for listing in ["/v1/urls", "/v1/stats/links"]:
        assert site.api("GET", listing)["items"] and site.api("GET", f"{listing}?externalId=order-1")["items"]
    site.instance("redirect").invoke(site.visit("every-route"))
    site.wait_for_clicks("every-route", 1)
    assert site.api("GET", "/v1/stats")["clicks"]
    site.api("DELETE", f"{link}?purge=true", status=204)


def test_wrong_method_and_wrong_path_are_told_apart(site: Site) -> None:
    site.api("PUT", "/v1/urls", status=405)
    site.api("GET", "/v1/nothing", status=404)


def test_accounts_and_another_teams_link(site: Site) -> None:
    teams = [site.api("POST", "/v1/teams", {"name": name}, status=201)["id"] for name in ["First", "Second"]]
    user = site.api("POST", "/v1/users", {"email": "robot@example.com", "service": True, "team": teams[0]}, status=201)
    member = Site(site.stack, user["apiKey"])
    key = member.api("POST", "/v1/keys", {"name": "spare", "scopes": ["read"]}, status=201)
    assert len(member.api("GET", "/v1/keys")["items"]) == 2
    member.api("DELETE", f"/v1/keys/{key['id']}", status=204)

    link = f"/v1/urls/{member.link(**ELABORATE)}"
    assert site.api("PATCH", link, {"version": 1, "title": "By an administrator"})["version"] == 2
    assert site.api("POST", "/v1/urls/bulk/move", {"fromTeam": teams[0], "toTeam": teams[1]})["moved"] == 1
    site.api("DELETE", f"/v1/users/{user['id']}", status=204)
    site.api("DELETE", f"/v1/teams/{teams[0]}", status=204)
    assert site.api("GET", "/v1/audit")["items"]


def test_moderation(site: Site) -> None:
    for path in ["/v1/reserved-aliases/kept-for-later", "/v1/blocklist/blocked.example"]:
        site.api("PUT", path, {"reason": "A test"})
        site.api("DELETE", path, status=204)
    link = site.api("GET", f"/v1/urls/{site.link(**ELABORATE)}")
    site.api("POST", "/v1/reports", {"shortUrl": link["shortUrl"], "reason": "A test"}, status=202)
    site.api("DELETE", f"/v1/reports/{link['id']}", status=204)
    assert site.api("PUT", f"/v1/urls/{link['id']}/takedown", {"reason": "A test"})["status"] == "takenDown"


def test_domains(site: Site) -> None:
    site.api("POST", "/v1/domains", {"domain": "every-route.example"}, status=201)
    assert "every-route.example" in [each["domain"] for each in site.api("GET", "/v1/domains")["items"]]
    # As format 1 stored it, so that its removal must look for links.
    site.stack.emulator.client("dynamodb").update_item(
        TableName=f"{STACK}-control",
        Key={"pk": {"S": "site"}, "sk": {"S": "domain#every-route.example"}},
        UpdateExpression="REMOVE doc.#domain.hasHeldLinks",
        ExpressionAttributeNames={"#domain": "domain"},
    )
    site.api("DELETE", "/v1/domains/every-route.example?purge=true", status=204)


def test_import_and_export(site: Site) -> None:
    record = {"code": "Imported.Name", "longUrl": DESTINATION, "clicks": 7, "expiresAt": TOMORROW}
    assert site.api("POST", "/v1/imports", {"items": [record]})["items"][0]["result"] == "created"
    corrected = {"items": [record | {"title": "Corrected"}], "update": True}
    assert site.api("POST", "/v1/imports", corrected)["items"][0]["result"] == "updated"
    team = site.api("GET", "/v1/urls/Imported.Name")["team"]
    assert site.api("GET", "/v1/export")["items"] and site.api("GET", f"/v1/export?team={team}")["items"]


def test_dashboard(site: Site) -> None:
    invitation = site.api("POST", "/v1/users", {"email": "every-page@example.com", "role": "admin"}, status=201)
    form = {"content-type": "application/x-www-form-urlencoded"}
    accepted = web.call("POST", invitation["inviteUrl"], form, urlencode({"password": "correct horse"}).encode())
    signed_in = form | {"cookie": (accepted.header("set-cookie") or "").partition(";")[0]}

    def page(path: str, body: str | None = None) -> web.Response:
        url = f"{site.stack.url}/dashboard{path}"
        return web.call("GET" if body is None else "POST", url, signed_in, (body or "").encode())

    code = site.link(**ELABORATE)
    site.instance("redirect").invoke(site.visit(code))
    site.wait_for_clicks(code, 1)
    link = "/links/" + site.api("GET", f"/v1/urls/{code}")["id"]
    for path in ["", f"{link}/clicks", "/settings", "/export", f"/admin/people/{site.api('GET', '/v1/me')['id']}"]:
        assert page(path).status == 200, path
    read = page("/import/read", f"code,longUrl,clicks\nFrom-Dashboard,{DESTINATION},3\n")
    rows = json.loads(gzip.decompress(read.body).splitlines()[0])
    assert page("/import", json.dumps({"items": [row["record"]["Ok"] for row in rows]})).status == 200
    assert site.clicks("From-Dashboard") == 3
    assert [page(link, f"do={action}").status for action in ["delete", "purge"]] == [303, 303]
    site.api("POST", f"/v1/urls/{code}/restore", status=404)
