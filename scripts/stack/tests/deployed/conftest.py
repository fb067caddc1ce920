"""One deployment for all of the tests."""

import re
from collections.abc import Iterator
from contextlib import closing

import pytest

from stack import ROOT
from stack.deployment import Deployment
from stack.tests.deployed.site import Site

#: These files run last, in this order: after the upgrade, and then over the record of all that went before.
LAST = ["test_upgrade.py", "test_edge_cache.py", "test_records.py"]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(key=lambda item: LAST.index(item.path.name) if item.path.name in LAST else -1)


@pytest.fixture(scope="session")
def deployed() -> Iterator[Site]:
    with closing(Deployment(ROOT / "target/stack")) as stack:
        printed = stack.deploy()
        key = re.search(r"API key: +(\S+)", printed)
        assert key and stack.url in printed and "The smoke test passed" in printed, printed
        yield Site(stack, key[1])


@pytest.fixture
def site(deployed: Site) -> Iterator[Site]:
    yield deployed
    deployed.stack.tap.interference.clear()
    deployed.let_archive_flag_lapse()


@pytest.fixture(scope="session")
def upgrade(deployed: Site) -> tuple[str, str]:
    """Deploys again, with other parameters. Returns a link clicked before, and the output."""
    code = deployed.link()
    deployed.instance("redirect").invoke(deployed.visit(code))
    deployed.wait_for_clicks(code, 1)
    # The smoke test must not take this for a fault.
    deployed.api("PATCH", "/v1/domains/default", {"notFoundUrl": "https://example.com/not-found"})
    parameters = ["EdgeCacheSeconds=10", "OriginSecretBVersion=2", "CorsOrigins=https://a.example,https://b.example"]
    printed = deployed.stack.deploy(*parameters, key=deployed.key)
    deployed.api("PATCH", "/v1/domains/default", {"notFoundUrl": None})
    return code, printed
