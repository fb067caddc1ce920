"""scripts/deploy, run a second time."""

import pytest

from stack import web
from stack.tests.deployed.site import DESTINATION, Site


def test_links_stats_and_keys_survive_an_upgrade(site: Site, upgrade: tuple[str, str]) -> None:
    code, printed = upgrade
    assert "The smoke test passed" in printed and "API key" not in printed
    assert site.stack.fleet("redirect").environment["WAYPOST_EDGE_CACHE_SECONDS"] == "10"
    assert web.call("GET", f"{site.stack.url}/{code}").header("location") == DESTINATION
    site.wait_for_clicks(code, 2)
    assert site.clicks(code) == 2


@pytest.mark.usefixtures("upgrade")
def test_a_listed_origin_may_call_the_api(site: Site) -> None:
    def allowed(method: str, path: str, origin: str) -> str | None:
        headers = {"origin": origin, "access-control-request-method": "POST"}
        return web.call(method, site.stack.url + path, headers).header("access-control-allow-origin")

    # The meta function gets the first preflight, and the route's own function the second.
    for method, path in [("OPTIONS", "/v1/urls"), ("OPTIONS", "/v1/keys"), ("GET", "/v1/urls")]:
        assert allowed(method, path, "https://b.example") == "https://b.example"
        assert not allowed(method, path, "https://c.example")
