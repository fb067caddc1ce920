"""scripts/deploy, run a second time."""

import pytest

from stack import web
from stack.tests.deployed.site import DESTINATION, Site

ALLOW_ORIGIN = "access-control-allow-origin"


def test_links_stats_and_keys_survive_an_upgrade(site: Site, upgrade: tuple[str, str]) -> None:
    code, printed = upgrade
    assert "The smoke test passed" in printed and "API key" not in printed
    assert site.stack.fleet("redirect").environment["WAYPOST_EDGE_CACHE_SECONDS"] == "10"
    assert web.call("GET", f"{site.stack.url}/{code}").header("location") == DESTINATION
    site.wait_for_clicks(code, 2)
    assert site.clicks(code) == 2


@pytest.mark.usefixtures("upgrade")
def test_a_listed_origin_may_call_the_api(site: Site) -> None:
    # The emulator answers every preflight itself, so these go straight to the functions that their routes name.
    for function, path in [("meta", "/v1/urls"), ("accounts", "/v1/keys")]:
        instance = site.instance(function)
        for origin, allowed in [("https://b.example", "https://b.example"), ("https://c.example", None)]:
            event = site.request("OPTIONS", path)
            event["headers"] |= {"origin": origin, "access-control-request-method": "POST"}
            preflight = instance.invoke(event).result
            assert (preflight["statusCode"], preflight["headers"].get(ALLOW_ORIGIN)) == (200, allowed)
            assert web.call("GET", site.stack.url + path, {"origin": origin}).header(ALLOW_ORIGIN) == allowed
