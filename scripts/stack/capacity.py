"""Prints the tables of docs/capacity.md: what a month costs, and what it needs, at several sizes."""

from dataclasses import dataclass, replace
from math import ceil

SECONDS = 730 * 3600
GB = 2**30

#: Counted from the deployed functions' own calls. tests/deployed/test_capacity_inputs.py counts them again.
MEASURED = {
    "plain link bytes": 395,
    "plain create write units": 2,
    "personal link bytes": 551,
    "personal create write units": 8,
    "reads for an uncached redirect": 2,
    "click bytes": 228,
    "stats bytes for a link with one click": 220,
}

# Assumptions.
#: Two AWS calls and the function's own work, in an instance of half a GB.
REDIRECT_SECONDS, CREATE_SECONDS, MEMORY_GB = 0.015, 0.030, 0.5
#: The counter makes many writes at once.
STATS_WRITE_SECONDS = 0.0005
RESPONSE_BYTES, ARCHIVED_CLICK_BYTES, LOG_LINE_BYTES = 600, 40, 250
#: From scripts/bench-stats.
INDEXED_CLICK_BYTES, CATALOG_LINK_BYTES = 40, 61
#: A team's part of a batch is written to the control table, unless it has more clicks than this.
RECENT_CLICK_BYTES, MAX_RECENT_CLICKS = 200, 250
#: The upkeep has 1 GB. Its requests are all priced as writes, and one team has the clicks.
UPKEEP_RUNS, UPKEEP_SECONDS, UPKEEP_CLICK_SECONDS = SECONDS / 300, 0.5, 5e-6
IDLE_UPKEEP_REQUESTS, BUSY_UPKEEP_REQUESTS, UPKEEP_FILE_REQUESTS = 4, 20, 2
#: DynamoDB adds this to each stored item.
ITEM_OVERHEAD_BYTES = 100
RETENTION_MONTHS = 24
SHARD_HEADROOM = 1.25

# US dollars, in us-east-1, with no free tier. docs/capacity.md gives the source.
CLOUDFRONT_REQUEST, CLOUDFRONT_FUNCTION, CLOUDFRONT_GB, CLOUDFRONT_LOG_LINE = 1e-6, 0.1e-6, 0.085, 0.01e-6
GATEWAY_FIRST, GATEWAY_FIRST_REQUESTS, GATEWAY_LATER = 1e-6, 300e6, 0.9e-6
LAMBDA_REQUEST, LAMBDA_GB_SECOND = 0.2e-6, 0.0000166667
READ_UNIT, WRITE_UNIT, TABLE_GB, RECOVERY_GB = 0.125e-6, 0.625e-6, 0.25, 0.20
SHARD_HOUR, RETENTION_SHARD_HOUR, STREAM_PUT = 0.015, 0.02, 0.014e-6
S3_GB, S3_PUT, LOGS_GB = 0.023, 5e-6, 0.50
#: 21 alarms, 5 metrics, a dashboard and 2 secrets.
FIXED = 21 * 0.10 + 5 * 0.30 + 3.00 + 2 * 0.40


@dataclass(frozen=True)
class Load:
    name: str
    #: Each a second, all month.
    redirects: float
    creates: float
    links: float
    #: Write units for each click, from docs/counting.md: 2 when it is alone in its batch, 0.86 under Zipf traffic.
    stats_units: float = 2
    #: The share of redirects that CloudFront would answer itself.
    edge_hits: float = 0
    kind: str = "plain"
    edge: bool = False

    @property
    def origin_redirects(self) -> float:
        return self.redirects * (1 - self.edge_hits * self.edge)

    @property
    def shards(self) -> int:
        return max(1, ceil(self.redirects * SHARD_HEADROOM / min(1000, 1e6 / MEASURED["click bytes"])))

    @property
    def table_gb(self) -> float:
        # Each index holds a whole copy, and a link with an external id is in both.
        copies = 3 if self.kind == "personal" else 2
        link = (MEASURED[f"{self.kind} link bytes"] + ITEM_OVERHEAD_BYTES) * copies
        return self.links * (link + MEASURED["stats bytes for a link with one click"] + ITEM_OVERHEAD_BYTES) / GB


LOADS = [
    Load("Idle", 0, 0, 0),
    Load("10/s", 10, 0.1, 1e6),
    Load("4,000/s", 4_000, 100, 6e9, stats_units=0.86, edge_hits=0.5),
    Load("40,000/s", 40_000, 100, 6e9, stats_units=0.86, edge_hits=0.5),
    Load("Sender", 2e6 / 86_400, 2e6 / 86_400, 2e6 * 730, kind="personal"),
]


def costs(load: Load) -> dict[str, float]:
    clicks, creates, uncached = load.redirects * SECONDS, load.creates * SECONDS, load.origin_redirects * SECONDS
    requests, origin_requests = clicks + creates, uncached + creates
    streams = 2 if load.edge else 1
    # The counter runs each second and the archive each minute, for every shard with clicks.
    counts, files = (min(clicks, load.shards * SECONDS / every) for every in (1, 60))
    busy = uncached * REDIRECT_SECONDS + creates * CREATE_SECONDS + (counts + files) * REDIRECT_SECONDS
    busy += clicks * load.stats_units * STATS_WRITE_SECONDS
    # The counter reads what it writes. In edge mode both consumers also look up each link.
    reads = uncached * MEASURED["reads for an uncached redirect"] + clicks * load.stats_units * (1 + 2 * load.edge)
    writes = clicks * load.stats_units + creates * MEASURED[f"{load.kind} create write units"]
    batch = clicks / max(counts, 1)
    writes += counts * (ceil(batch * RECENT_CLICK_BYTES / 1024) if batch <= MAX_RECENT_CLICKS else 1)
    stored = clicks * RETENTION_MONTHS * (ARCHIVED_CLICK_BYTES + INDEXED_CLICK_BYTES) + load.links * CATALOG_LINK_BYTES
    upkeep_requests = UPKEEP_RUNS * (BUSY_UPKEEP_REQUESTS if clicks else IDLE_UPKEEP_REQUESTS)
    upkeep_requests += files * UPKEEP_FILE_REQUESTS
    upkeep_seconds = UPKEEP_RUNS * UPKEEP_SECONDS + clicks * UPKEEP_CLICK_SECONDS
    first = min(origin_requests, GATEWAY_FIRST_REQUESTS)
    each_request = CLOUDFRONT_REQUEST + CLOUDFRONT_FUNCTION + RESPONSE_BYTES / GB * CLOUDFRONT_GB
    return {
        "CloudFront": requests * each_request + clicks * CLOUDFRONT_LOG_LINE * load.edge,
        "API Gateway": first * GATEWAY_FIRST + (origin_requests - first) * GATEWAY_LATER,
        "Lambda": (origin_requests + counts + files) * LAMBDA_REQUEST + busy * MEMORY_GB * LAMBDA_GB_SECOND,
        "DynamoDB requests": reads * READ_UNIT + writes * WRITE_UNIT,
        "DynamoDB storage": load.table_gb * (TABLE_GB + RECOVERY_GB),
        "Kinesis": load.shards * 730 * (streams * SHARD_HOUR + RETENTION_SHARD_HOUR) + clicks * STREAM_PUT,
        # Each batch is put in the archive and in the inbox.
        "S3": stored / GB * S3_GB + 2 * files * S3_PUT,
        "Upkeep": upkeep_requests * S3_PUT + upkeep_seconds * LAMBDA_GB_SECOND,
        "Monitoring and secrets": FIXED + (counts + creates) * LOG_LINE_BYTES / GB * LOGS_GB,
    }


def table(title: str, rows: dict[str, list[float]]) -> str:
    lines = [[title, *(load.name for load in LOADS)], ["---", *("---:" for _ in LOADS)]]
    lines += [[name, *(f"{value:,.0f}" for value in values)] for name, values in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def tables() -> list[str]:
    origin = [costs(load) for load in LOADS]
    bill = {item: [each[item] for each in origin] for item in origin[0]}
    bill["**Total**"] = [sum(each.values()) for each in origin]
    bill["**Total with edge caching**"] = [sum(costs(replace(load, edge=True)).values()) for load in LOADS]
    needs: dict[str, list[float]] = {
        "`StreamShards`": [load.shards for load in LOADS],
        "Busy redirect instances": [ceil(load.redirects * REDIRECT_SECONDS) for load in LOADS],
        "Lambda concurrency quota": [ceil((load.redirects + load.creates) / 10) for load in LOADS],
        "Links table reads a second, at most": [load.redirects for load in LOADS],
        "Stats table writes a second": [load.redirects * load.stats_units for load in LOADS],
        "Tables, GB": [load.table_gb for load in LOADS],
    }
    return [table("US dollars a month", bill), table("Needs, without edge caching", needs)]


if __name__ == "__main__":
    print(*tables(), sep="\n\n")
