"""The benchmarks of `serve`. docs/performance.md describes each, and holds the figures."""

import argparse
import itertools
import random
import subprocess
import tempfile
import time
from pathlib import Path

from bench_greed import greed
from bench_routes import time_routes
from bench_tail import flood, tail
from load import (
    COUNTRIES,
    archived,
    await_catalog,
    await_count,
    creates,
    make_codes,
    nginx,
    peak_megabytes,
    result_of,
    save,
    start_wrk,
    visits,
    wrk,
)
from local_server import serving

LINKS = 1_000
VISITORS = 50_000


def rotation(path: Path, codes: list[str]) -> Path:
    return save(path, visits(itertools.islice(itertools.cycle(codes), VISITORS)))


def redirects(binary: Path, folder: Path, seconds: int) -> None:
    blocklist = folder / "blocklist"
    blocklist.write_text("".join(f"blocked-{number}.example\n" for number in range(10_000)))
    with serving(binary, folder / "data", "--trust-proxy", "127.0.0.1", "--blocklist", str(blocklist)) as client:
        requests = rotation(folder / "plain", make_codes(client, LINKS))
        with nginx(folder) as port:
            baseline = wrk(port, requests, seconds)
        ours = wrk(client.port, requests, seconds)
        ended = time.monotonic()
        print(f"nginx:   {baseline}\nwaypost: {ours}")
        print(f"ratio:   {ours.rate / baseline.rate:.2f} of nginx's rate, {ours.p99 / baseline.p99:.1f} times its p99")
        print(f"stats:   {await_count(client, ours.count)}")
        time.sleep(max(0, ended + 5 - time.monotonic()))
        print(f"archive: {archived(folder / 'data'):,} clicks, 5 s after the load")
        print(f"memory:  {peak_megabytes(client)} MB at the peak")


def rules(binary: Path, folder: Path, seconds: int) -> None:
    """No rule matches, so every visit tries all 20. The two kinds take turns, so that drift hits both."""
    rule = {"longUrl": "https://example.com/other", "countries": COUNTRIES[:5], "devices": ["mobile", "desktop"]}
    twenty = [rule | {"languages": [f"fr-X{number}"]} for number in range(20)]
    with serving(binary, folder / "data", "--trust-proxy", "127.0.0.1") as client:
        kinds = [make_codes(client, LINKS), make_codes(client, LINKS, rules=twenty)]
        files = [rotation(folder / f"kind-{index}", codes) for index, codes in enumerate(kinds)]
        rates, served = [0.0, 0.0], 0
        for index in [0, 1, 1, 0]:
            result = wrk(client.port, files[index], seconds // 2)
            rates[index] += result.rate / 2
            served += result.count
            await_count(client, served)
        print(f"plain {rates[0]:,.0f}/s, with 20 rules {rates[1]:,.0f}/s: {rates[1] / rates[0]:.0%}")


def mixed(binary: Path, folder: Path, seconds: int, links: int) -> None:
    rows = (f"https://old.example/L{n:x}_,https://example.com/articles/{n}\n" for n in range(links))
    (folder / "links.csv").write_text("Short link,Destination URL\n" + "".join(rows))
    weights = list(itertools.accumulate(1 / rank for rank in range(1, links + 1)))
    popular = random.Random(2).choices(range(links), cum_weights=weights, k=400_000)
    zipf, create = save(folder / "zipf", visits(f"L{n:x}_" for n in popular)), save(folder / "create", creates())
    with serving(binary, folder / "data") as client:
        environment = client.environment()
        subprocess.run([binary, "import", folder / "links.csv"], env=environment, check=True, capture_output=True)
        await_catalog(client)

    with serving(binary, folder / "data", "--trust-proxy", "127.0.0.1") as client:
        served = 0
        # wrk cannot hold a rate, so connections that pause are sized to offer a little more than the target.
        for label, readers, writers in [("held", (52, 10), (12, 20)), ("ceiling", (16, 0), (12, 20))]:
            running = [
                start_wrk(client.port, zipf, seconds, readers[0], pause=readers[1]),
                start_wrk(client.port, create, seconds, writers[0], pause=writers[1]),
            ]
            visited, created = map(result_of, running)
            served += visited.count
            print(f"{label}, {links:,} links\n  redirects {visited}\n  creates   {created}")
            print(f"  {await_count(client, served)}")
        print(f"creates alone: {wrk(client.port, create, 10)}\nmemory: {peak_megabytes(client)} MB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parts = ["redirects", "tail", "flood", "rules", "mixed", "routes", "greed"]
    parser.add_argument("part", nargs="?", default="redirects", choices=parts)
    parser.add_argument("--seconds", type=int, default=60, help="of each load")
    parser.add_argument("--links", type=int, help="for tail and mixed (1,000,000), and routes (50,000)")
    parser.add_argument("--binary", type=Path, required=True)
    arguments = parser.parse_args()
    binary, seconds = arguments.binary.resolve(), arguments.seconds
    # On the build's disk, since the system's temporary folder is often memory.
    with tempfile.TemporaryDirectory(dir=binary.parent) as scratch:
        folder = Path(scratch)
        match arguments.part:
            case "redirects":
                redirects(binary, folder, seconds)
            case "tail":
                tail(binary, folder, seconds, arguments.links or 1_000_000)
            case "flood":
                flood(binary, folder, seconds)
            case "rules":
                rules(binary, folder, seconds)
            case "mixed":
                mixed(binary, folder, seconds, arguments.links or 1_000_000)
            case "routes":
                time_routes(binary, folder, arguments.links or 50_000)
            case "greed":
                greed(binary, folder)


if __name__ == "__main__":
    main()
