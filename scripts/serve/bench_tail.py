"""Redirects on many links, from a fresh start, and what a flood leaves behind."""

import itertools
import math
import random
import shutil
import time
from collections import Counter
from pathlib import Path

from bench_import import code_of, run, write_export
from load import CONNECTIONS, archived, await_catalog, await_count, make_codes, nginx, peak_megabytes, save, visits, wrk
from local_server import Client, serving

HOT_LINKS = 1_000
VISITORS = 50_000
# More than a minute's load visits, so that the rarest links are not visited again and again.
ZIPF_DRAWS = 8_000_000
CHECKED_LINKS = 200
FLOODED_LINKS = 20_000
PIPELINED_REQUESTS = 16
SERIAL = "SERIAL"


def megabytes_in(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def await_links(client: Client, names: list[str], served: int) -> None:
    """Waits until the links that were visited last each have their own clicks."""
    certain = served - 2 * CONNECTIONS
    rounds, rest = divmod(certain, len(names))
    in_a_round, in_the_rest = Counter(names if rounds else []), Counter(names[:rest])
    for position in range(certain - CHECKED_LINKS, certain):
        name = names[position % len(names)]
        # wrk asks for one request that it never sends.
        expected = rounds * in_a_round[name] + in_the_rest[name] - (name == names[0])
        stats = client.get(f"/v1/urls/{name}/stats")
        if stats["people"] < expected:
            raise RuntimeError(f"{name} has {stats['people']} clicks of {expected}")


def tail(binary: Path, folder: Path, seconds: int, links: int) -> None:
    imported = folder / "imported"
    write_export(folder / "links.csv", links)
    with serving(binary, imported) as client:
        _, took, _ = run([binary, "import", folder / "links.csv"], client.environment())
        print(f"indexed: {await_catalog(client):.0f} s after the import")
        bytes_a_link = megabytes_in(imported) * 1e6 / links
        print(f"import:  {links:,} links in {took:.0f} s, {bytes_a_link:.0f} bytes each, {peak_megabytes(client)} MB")

    draw = random.Random(2)
    # The most visited links are anywhere in the table.
    codes = [code_of(row) for row in draw.sample(range(links), links)]
    # The inverse of Zipf's distribution with an exponent of 1, as its harmonic sums are close to a logarithm.
    ranks = (int(0.5 * math.pow(2 * links + 1, draw.random()) - 0.5) for _ in range(ZIPF_DRAWS))
    loads = {"1,000 hot links": codes[:HOT_LINKS], "Zipf": [codes[rank] for rank in ranks], "each once": codes}
    requests = save(folder / "requests", visits(itertools.repeat("", VISITORS)))
    for label, names in loads.items():
        (folder / "names").write_text("".join(f"{name}\n" for name in names))
        data = Path(shutil.copytree(imported, folder / "data"))
        # A shared machine's speed drifts, so nginx has half of its time before the load and half after.
        with nginx(folder) as port:
            before = wrk(port, requests, seconds // 2, names=folder / "names")
        with serving(binary, data, "--trust-proxy", "127.0.0.1") as client:
            ours = wrk(client.port, requests, seconds, names=folder / "names")
            ended = time.monotonic()
            print(f"{label}\n  waypost  {ours}")
            print(f"  stats    {await_count(client, ours.count)}")
            await_links(Client(client.port), names, ours.count)
            time.sleep(max(0, ended + 5 - time.monotonic()))
            print(f"  archive  {archived(data):,} clicks")
            print(f"  memory   {peak_megabytes(client)} MB at the peak", flush=True)
        with nginx(folder) as port:
            after = wrk(port, requests, seconds // 2, names=folder / "names")
        print(f"  nginx    {before}\n           {after}\n  ratio    {2 * ours.rate / (before.rate + after.rate):.2f}")
        shutil.rmtree(data)


def with_new_values(request: str) -> str:
    """Gives a request a referrer, a city and a user agent that no other has."""
    request = request.replace("://site-", f"://site{SERIAL}-").replace("City%20", f"City{SERIAL}%20")
    return request.replace("\r\nAccept:", f" Build/{SERIAL}\r\nAccept:")


def flood(binary: Path, folder: Path, seconds: int) -> None:
    """The log is emptied only of clicks that are in the ledgers and the archive, so its size shows the backlog."""
    for label, has_new_values in [("ordinary values", False), ("new values on each click", True)]:
        data = folder / "data"
        with serving(binary, data, "--trust-proxy", "127.0.0.1") as client:
            plain = visits(itertools.islice(itertools.cycle(make_codes(client, FLOODED_LINKS)), 3 * FLOODED_LINKS))
            requests = save(folder / "requests", map(with_new_values, plain) if has_new_values else plain)
            serial = {"serial": SERIAL} if has_new_values else {}
            ours = wrk(client.port, requests, seconds, pipeline=PIPELINED_REQUESTS, **serial)
            ended = time.monotonic()
            print(f"{label}: {ours.rate:,.0f}/s, and {megabytes_in(data / 'click-log'):.0f} MB of log at the end")
            print(f"  stats    {await_count(client, ours.count)}")
            # One segment of up to 32 MB stays open for a minute.
            while len(list((data / "click-log").glob("*.log"))) > 1:
                time.sleep(0.1)
            print(f"  drained  {time.monotonic() - ended:.0f} s after the load, with {archived(data):,} archived")
            print(f"  memory   {peak_megabytes(client)} MB at the peak", flush=True)
        shutil.rmtree(data)
