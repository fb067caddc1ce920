"""Asks `serve` random questions at each stage of its clicks' way, and holds every answer against DuckDB's."""

import json
import random
import re
import shutil
import struct
import sys
import tempfile
import time
import zlib
from functools import partial
from pathlib import Path

from local_server import Client, Refused, serving

from questions.drawing import draw_question
from questions.oracle import COUNTS, UNIQUES, Oracle
from questions.simulation import World, make_clicks, make_world
from stack import ROOT
from stack.web import wait_for

LINKS, CLICKS, QUESTIONS = 600, 40_000, 96
#: Four standard errors of a ledger's estimate.
LEDGER_UNIQUES_ERROR = 0.065


def log_clicks(data: Path, clicks: list[bytes]) -> None:
    """Leaves them in the click log, as a server that was killed would."""
    frames = [b"".join(clicks[start : start + 1_000]) for start in range(0, len(clicks), 1_000)]
    segment = b"".join(struct.pack("<II", len(frame), zlib.crc32(frame)) + frame for frame in frames)
    (data / f"click-log/{time.time_ns():020}.log").write_bytes(segment)


def wait_for_archive(data: Path) -> None:
    def is_read() -> bool:
        positions: list[int] = json.loads((data / "click-log/progress.json").read_text())["positions"]
        return min(positions) > newest

    newest = max(int(segment.stem.split("-")[0]) for segment in data.glob("click-log/*.log"))
    wait_for("the click log to be read", is_read)


def oracle_of(client: Client, world: World, data: Path, clicks: int) -> Oracle:
    oracle = Oracle(client.call, world, data / "archive")
    assert oracle.sql.execute("SELECT count(*) FROM joined").fetchone() == (clicks,)
    return oracle


def check_the_manual(oracle: Oracle, data: Path) -> None:
    """Its query counts each click once, and its way to write an id is the API's."""
    manual, team = (ROOT / "docs/analytics.md").read_text(), oracle.world.team
    [query], [click_id] = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL), re.findall(r"`(printf.*?)`", manual)
    days = oracle.sql.execute(query.replace("waypost-data", str(data))).fetchall()
    assert sum(people for _, people in days) == oracle.api("GET", f"/v1/stats?team={team}", None)["people"]
    ids = {id for (id,) in oracle.sql.execute(f"SELECT {click_id} FROM clicks").fetchall()}
    page = oracle.api("GET", f"/v1/urls/{oracle.world.links[0]['id']}/clicks", None)["items"]
    assert page and {click["id"] for click in page} <= ids


def check_refusals(oracle: Oracle, draw: random.Random) -> None:
    """The query in a refusal gives the answer."""
    refusals = 0
    for _ in range(QUESTIONS // 2):
        question = draw_question(oracle.world, draw)
        try:
            oracle.get(
                question, draw.choice(["stats", "stats/geo", "stats/routes", "stats/referrers", "stats/heatmap"])
            )
        except Refused as refusal:
            # The row of the totals is the largest.
            rows = oracle.sql.execute(refusal.problem["athenaQuery"]).fetchall()
            given = max(row[-3:] for row in rows)
            assert given == oracle.rows(question, f"{COUNTS}, {UNIQUES}")[0], (oracle.path, given)
            refusals += 1
    assert refusals > QUESTIONS // 8


def main(binary: Path, data: Path, seed: int) -> None:
    draw = random.Random(seed)
    # The default domain keeps its name, whatever the port.
    serve = partial(serving, binary, data, "--base-url", "http://short.example")
    with serve() as client:
        world = make_world(client.call, draw, LINKS, changes_each=2)
    clicks, late = make_clicks(world, draw, CLICKS), make_clicks(world, draw, CLICKS // 20)

    log_clicks(data, clicks)
    with serve() as client:
        wait_for_archive(data)
        wait_for("the upkeep", lambda: not any(data.glob("archive/inbox/*")))
        oracle_of(client, world, data, CLICKS).ask_at_random(draw, QUESTIONS)
    print("ok: indexed clicks")

    log_clicks(data, late)
    with serve() as client:
        wait_for_archive(data)
        oracle = oracle_of(client, world, data, CLICKS + len(late))
        oracle.ask_at_random(draw, QUESTIONS)
    print("ok: late clicks, before and while they are indexed and compacted")

    for derived in ["columns", "catalog", "inbox"]:
        shutil.rmtree(data / "archive" / derived, ignore_errors=True)
    with serve() as client:
        oracle.api = client.call
        oracle.ask_at_random(draw, QUESTIONS)
        check_the_manual(oracle, data)
    print("ok: an archive with no index, as the last release leaves it")

    with serve("--question-limit", str(CLICKS * 2 // 3)) as client:
        oracle.api, oracle.uniques_error = client.call, LEDGER_UNIQUES_ERROR
        assert client.call("GET", f"/v1/stats?team={world.team}", None)["summarized"]
        for _ in range(QUESTIONS // 4):
            oracle.check_totals(draw_question(world, draw, most_filters=0), draw)
            oracle.check_lists(draw_question(world, draw, most_filters=0), draw, ("geo", "referrers", "devices"))
    print("ok: whole days from the ledgers, with their two ends scanned")

    with serve("--question-limit", "100") as client:
        oracle.api = client.call
        check_refusals(oracle, draw)
    print("ok: the queries in refusals")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder), int(sys.argv[2]))
