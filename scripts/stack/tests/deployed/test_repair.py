"""A running stack loses its counts and a file of its index, and `waypost admin repair` brings them back."""

import random
import re
import subprocess
from contextlib import closing
from pathlib import Path

from questions.simulation import make_world
from stack.deployment import STACK, Deployment
from stack.emulator import aws_environment
from stack.template import Json
from stack.tests.deployed.site import Site
from stack.tests.deployed.test_moving import WAYPOST
from stack.tests.deployed.test_questions import Asking, call


def test_repair_rebuilds_a_running_stacks_counts_from_the_archive(tmp_path: Path) -> None:
    with closing(Deployment(tmp_path)) as stack:
        site, draw = Site(stack, re.findall(r"API key: +(\S+)", stack.deploy())[0]), random.Random(1)
        world = make_world(lambda *request: call(site, *request), draw, 20, changes_each=1)
        # A repair leaves the last minutes to the counter.
        world.days = sorted(world.days)[:-2]
        asking, team, link = Asking(site, world, draw), world.team, world.links[0]["id"]
        asking.send_clicks(500)
        asking.keep_up()
        used_up = {"longUrl": "https://example.com/", "code": "used-up", "maxClicks": 1, "clicks": 1}
        asking.call("POST", "/v1/imports", {"team": team, "items": [used_up]})

        def admin(command: str) -> subprocess.CompletedProcess[str]:
            arguments, aws = [str(WAYPOST), "admin", command, "--stack", STACK], aws_environment(stack.emulator.url)
            return subprocess.run(arguments, env=aws, capture_output=True, text=True, check=False)

        def figures() -> list[Json]:
            paths = [f"/v1/stats?team={team}", f"/v1/stats/timeseries?team={team}", f"/v1/urls/{link}/stats/geo"]
            return [site.api("GET", path) | {"asOf": None, "to": None} for path in paths]

        before = figures()
        assert admin("check").stdout == "Nothing is damaged.\n"
        tables, s3 = stack.emulator.client("dynamodb"), stack.emulator.client("s3")
        for page in tables.get_paginator("scan").paginate(TableName=f"{STACK}-stats"):
            for item in page["Items"]:
                tables.delete_item(TableName=f"{STACK}-stats", Key={"pk": item["pk"], "sk": item["sk"]})
        segment = next(key for key in asking.keys(f"columns/{team}/") if key.endswith(".columns"))
        s3.put_object(Bucket=stack.physical_id("Archive"), Key=segment, Body=b"")

        checked = admin("check")
        assert checked.returncode == 1 and "the counts" in checked.stdout and segment in checked.stdout, checked
        repaired = admin("repair")
        assert repaired.returncode == 0 and "Lost: the link /used-up" in repaired.stdout, repaired
        asking.keep_up()
        assert figures() == before
        assert admin("check").stdout == "Nothing is damaged.\n"
        assert site.api("GET", "/v1/urls/used-up")["status"] == "usedUp"
        site.settle()
