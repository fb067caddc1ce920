"""Stacks with CloudFront, visited through the emulator's CloudFront."""

import io
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any
from unittest import mock

import pytest

from stack import ROOT, TOOLS, deploy, events, web
from stack.deployment import RAW_QUERY_HEADER, Deployment
from stack.template import Json
from stack.tests.deployed.site import DESTINATION, Site

DOMAIN = "go.example.com"


class BehindCloudFront(Deployment):
    """The distribution is as the template made it, except that its origin is reached on loopback."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.cloudfront = self.emulator.client("cloudfront")
        self._gateway = web.Server(self._to_gateway)
        self._open.callback(self._gateway.close)

    def deploy(self, *parameters: str, key: str = "") -> str:
        """Runs in this process, so that the smoke test's https:// can be kept on loopback."""
        call = web.call

        def call_locally(method: str, url: str, *rest: Any) -> web.Response:
            return call(method, re.sub(r"^https://[^/]+", self.url, url), *rest)

        sam = TOOLS / "sam"
        (sam / "metadata.json").write_text(f'{{"lastVersionCheck": {time.time()}}}')
        tools = {"PATH": f"{sam}/bin:{os.environ['PATH']}", "__SAM_CLI_APP_DIR": str(sam), "WAYPOST_KEY": key}
        with (
            mock.patch.dict(os.environ, self.emulator.environment | tools, clear=True),
            mock.patch.object(sys, "argv", ["deploy", *self.begin_deploy(), *parameters]),
            mock.patch.object(web, "call", call_locally),
            redirect_stdout(io.StringIO()) as printed,
        ):
            deploy.main()
        return printed.getvalue()

    def distribution(self) -> Json:
        [listed] = self.cloudfront.list_distributions()["DistributionList"]["Items"]
        found = self.cloudfront.get_distribution(Id=listed["Id"])
        return dict(found["Distribution"], ETag=found["ETag"])

    def _forward(self, request: web.Request) -> web.Response:
        with self._lock:
            distribution = self.distribution()
            config = distribution["DistributionConfig"]
            [origin] = config["Origins"]["Items"]
            if origin["DomainName"] != "127.0.0.1":
                assert origin["DomainName"].startswith(f"{self.physical_id('Api')}.execute-api.")
                origin["DomainName"] = "127.0.0.1"
                origin["CustomOriginConfig"] |= {
                    "HTTPPort": self._gateway.server_port,
                    "HTTPSPort": 443,
                    "OriginProtocolPolicy": "http-only",
                }
                self.cloudfront.update_distribution(
                    Id=distribution["Id"], IfMatch=distribution["ETag"], DistributionConfig=config
                )
        viewer = {"host": distribution["DomainName"], "x-forwarded-proto": "https"}
        return web.call(request.method, self.emulator.url + request.target, request.headers | viewer, request.body)

    def _to_gateway(self, request: web.Request) -> web.Response:
        del request.headers["host"]
        # The emulator leaves a nested stack's dynamic references as they are written.
        [secret] = re.findall(r"^\{\{resolve:secretsmanager:(.+)\}\}$", request.headers["x-origin-secret"])
        request.headers["x-origin-secret"] = self._secret_value(secret)
        headers = request.headers | {RAW_QUERY_HEADER: request.target.partition("?")[2]}
        return web.call(request.method, self.origin() + request.target, headers, request.body)


@pytest.fixture(scope="module")
def stack() -> Iterator[BehindCloudFront]:
    with closing(BehindCloudFront(ROOT / "target/stack-cloudfront")) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def site(stack: BehindCloudFront) -> Site:
    printed = stack.deploy()
    key = re.search(r"API key: +(\S+)", printed)
    assert key and f"https://{stack.distribution()['DomainName']}" in printed and "smoke test passed" in printed
    return Site(stack, key[1])


def test_without_a_domain_links_are_on_cloudfronts_own(site: Site, stack: BehindCloudFront) -> None:
    code = site.link()
    assert site.api("GET", f"/v1/urls/{code}")["shortUrl"] == f"https://{stack.distribution()['DomainName']}/{code}"
    visit = web.call("GET", f"{stack.url}/{code}")
    assert (visit.header("location"), visit.header("strict-transport-security")) == (DESTINATION, "max-age=31536000")


def test_a_visitor_cannot_choose_the_domain_or_the_secret(site: Site, stack: BehindCloudFront) -> None:
    site.api("POST", "/v1/domains", {"domain": "brand.example"}, status=201)
    code = site.link(domain="brand.example")
    forged = {"x-forwarded-host": "brand.example", "x-origin-secret": "wrong"}
    assert web.call("GET", f"{stack.url}/{code}", forged).status == 404


def test_an_imported_link_called_ping_works(site: Site, stack: BehindCloudFront) -> None:
    site.api("POST", "/v1/imports", {"items": [{"code": "ping", "longUrl": DESTINATION}]})
    assert web.call("GET", f"{stack.url}/ping").header("location") == DESTINATION


def test_association_files_pass_with_no_redirect(site: Site, stack: BehindCloudFront) -> None:
    apple, android = {"applinks": {"apps": ["a"]}}, [{"relation": ["delegate_permission/common.handle_all_urls"]}]
    site.api("PATCH", "/v1/domains/default", {"appleAppSiteAssociation": apple, "assetLinks": android})
    web.wait_for("the change", lambda: web.call("GET", f"{stack.url}/.well-known/assetlinks.json").status == 200)
    for name, file in [("apple-app-site-association", apple), ("assetlinks.json", android)]:
        reply = web.call("GET", f"{stack.url}/.well-known/{name}")
        assert (reply.header("content-type"), reply.json()) == ("application/json", file)


def test_a_domain_gets_its_certificate_and_a_rate_limit_its_firewall() -> None:
    # Another stack, because the emulator cannot update a nested one that reads an unchanged resource's attribute.
    with closing(BehindCloudFront(ROOT / "target/stack-domain")) as stack:
        zone = stack.emulator.client("route53").create_hosted_zone(Name="example.com", CallerReference="once")
        domain = ["--domain", DOMAIN, "--zone", zone["HostedZone"]["Id"].rpartition("/")[2], "--no-dns"]
        printed = stack.deploy("OriginSecretInUse=B", *domain, "--rate-limit", "500")
        assert f"Dashboard: https://{DOMAIN}/" in printed and "smoke test passed" in printed

        config = stack.distribution()["DistributionConfig"]
        [certificate] = stack.emulator.client("acm").list_certificates()["CertificateSummaryList"]
        [firewall] = stack.emulator.client("wafv2").list_web_acls(Scope="CLOUDFRONT")["WebACLs"]
        assert (config["Aliases"]["Items"], certificate["DomainName"]) == ([DOMAIN], DOMAIN)
        assert config["ViewerCertificate"]["ACMCertificateArn"] == certificate["CertificateArn"]
        assert config["WebACLId"] == firewall["ARN"]
        assert "origin-b-v1" in str(config["Origins"])


def test_no_change_of_domain_takes_a_host_from_its_links(site: Site, stack: BehindCloudFront) -> None:
    site.api("POST", "/v1/domains", {"domain": "taken.example"}, status=201)
    with pytest.raises(SystemExit, match="admin base-url https://taken"):
        stack.deploy("--domain", "taken.example", "CertificateArn=arn:aws:acm:us-east-1:0:certificate/any")
    assert not stack.distribution()["DistributionConfig"].get("Aliases", {}).get("Items")
    # As a function sees it once the stack has moved to another host.
    moved = site.instance("domains", WAYPOST_BASE_URL="https://next.example")
    headers = {"authorization": f"Bearer {site.key}", "x-origin-secret": stack.secret}
    claim = events.http("POST", "/v1/domains", headers, body={"domain": stack.distribution()["DomainName"]})
    assert moved.invoke(claim).result["statusCode"] == 409
    # And once plain SAM, which asks nobody, has moved it to the host that has other links.
    create = events.http("POST", "/v1/urls", headers, body={"longUrl": DESTINATION})
    assert site.instance("create", WAYPOST_BASE_URL="https://taken.example").invoke(create).result["statusCode"] == 409
