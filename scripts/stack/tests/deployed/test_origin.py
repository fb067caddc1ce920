"""What stands between API Gateway's event and the handlers."""

import json

import pytest

from stack import template, web
from stack.tests.deployed.site import DESTINATION, Site

HTTP_FUNCTIONS = [function for function in template.functions() if function.routes]


@pytest.mark.parametrize("function", HTTP_FUNCTIONS, ids=lambda function: function.name)
def test_request_without_the_origin_secret_is_refused(site: Site, function: template.Function) -> None:
    method, path = function.routes[0].replace("ANY", "GET").replace("{", "").replace("}", "").split()
    calls = len(site.stack.tap.calls_by(function.name))
    secret = site.stack.secret
    for wrong in [None, "", secret[:-1], secret + "x"]:
        headers = {"authorization": f"Bearer {site.key}"} | ({} if wrong is None else {"x-origin-secret": wrong})
        response = web.call(method, site.stack.origin() + path, headers)
        assert (response.status, response.header("content-type")) == (403, "application/problem+json")
    assert len(site.stack.tap.calls_by(function.name)) == calls, "a refused request must cost no call"


def test_both_secrets_are_accepted(site: Site) -> None:
    code, fleet = site.link(), site.stack.fleet("redirect")
    secrets = {fleet.environment[f"WAYPOST_ORIGIN_SECRET_{letter}"] for letter in "AB"}
    answers = [fleet.start().invoke(site.visit(code, {"x-origin-secret": each})).result for each in secrets]
    assert [answer["statusCode"] for answer in answers] == [302, 302]


@pytest.mark.parametrize("function", ["redirect", "create"])
@pytest.mark.parametrize("secret", ["", "short"])
def test_function_does_not_start_without_a_real_secret(site: Site, function: str, secret: str) -> None:
    assert site.instance(function, WAYPOST_ORIGIN_SECRET_B=secret).process.wait(timeout=60) != 0
    assert "WAYPOST_ORIGIN_SECRET_B" in site.stack.log(function).read_text()


def test_without_a_domain_short_urls_start_with_cloudfronts_own_name(site: Site) -> None:
    code = site.link()
    cloudfront = {"x-waypost-distribution": "d111.cloudfront.net", "x-forwarded-host": "d111.cloudfront.net"}
    event = site.visit(f"v1/urls/{code}", cloudfront | {"authorization": f"Bearer {site.key}"})
    link = json.loads(site.instance("read", WAYPOST_BASE_URL="").invoke(event).result["body"])
    assert link["shortUrl"] == f"https://d111.cloudfront.net/{code}"
    assert (
        site.instance("redirect", WAYPOST_BASE_URL="").invoke(site.visit(code, cloudfront)).result["statusCode"] == 302
    )


def test_characters_that_a_uri_cannot_hold_are_escaped_and_never_fatal(site: Site) -> None:
    code, instance = site.link(forwardQuery=True), site.instance("redirect")
    answer = instance.invoke(site.visit(code, query='q="a b"<é>#`&kept=c%2B%2B&flag')).result
    assert answer["headers"]["location"] == f"{DESTINATION}?q=%22a%20b%22%3C%C3%A9%3E%23%60&kept=c%2B%2B&flag"
    # API Gateway has decoded the path, so each of these is part of a name, and none may lead to the link.
    for path in [f"{code}?x", f"{code}#x", f"{code} x", f"x/../{code}", f"%{ord(code[0]):x}{code[1:]}", "\\é\x00\n"]:
        assert instance.invoke(site.visit(path)).result["statusCode"] == 404, path


def test_place_comes_from_cloudfronts_headers(site: Site) -> None:
    code = site.link()
    place = {"cloudfront-viewer-country": "BR", "cloudfront-viewer-city": "S%C3%A3o Paulo"}
    instance = site.instance("redirect")
    for address in ["2001:db8:0:1::7:443", "2001:db8:0:1::8:444", "2001:db8:0:2::7:443"]:
        instance.invoke(site.visit(code, place | {"cloudfront-viewer-address": address}))
    site.wait_for_clicks(code, 3)
    assert {(click["country"], click["city"]) for click in site.raw_clicks(code)} == {("BR", "São Paulo")}
    assert site.api("GET", f"/v1/urls/{code}/stats")["uniqueVisitors"] == 2, "one visitor for each /64"


def test_bulk_call_ends_before_its_reply_outgrows_lambda(site: Site) -> None:
    long_url = f"{DESTINATION}?{'x' * 7_500}"
    large = {"longUrl": long_url, "rules": [{"longUrl": long_url, "countries": ["NZ"]}] * 20}
    results = site.api("POST", "/v1/urls/bulk", {"items": [large] * 21})["items"]
    ids = [made["id"] for made in results if "id" in made]
    for each in ids:
        site.api("DELETE", f"/v1/urls/{each}?purge=true", status=204)
    assert ids and {problem["status"] for problem in results if "id" not in problem} == {503}
