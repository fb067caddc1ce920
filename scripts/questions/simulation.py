"""Made-up links, and seeded clicks on them, encoded as the redirect encodes them."""

import random
import struct
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

#: Takes a method, a path and a body, and gives the reply's JSON.
Api = Callable[[str, str, Any], Any]

#: With half and quarter hours, and clocks that move by an hour and by half of one.
ZONES = ["UTC", "America/Los_Angeles", "Europe/Berlin", "Asia/Kolkata", "Asia/Kathmandu", "Australia/Lord_Howe"]
DOMAIN = "questions.example"
TAGS = ["spring", "autumn", "print", "mail", "rare"]
PLACES = [("DE", "Berlin"), ("DE", "Halle"), ("BE", "Halle"), ("US", "Coeur d'Alene"), ("BR", "São Paulo")]
PLACES += [("US", "Washington, D.C."), ("FR", ""), ("", "")]
CHANNELS = {"l.instagram.com": "Instagram", "instagram.com": "Instagram", "com.google.android.gm": "Gmail"}
CHANNELS |= {"mail.google.com": "Gmail", "google.co.uk": "Google", "news.example": "news.example", "": "direct"}
AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 Version/18.6 Mobile Safari/604.1",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
    "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
    "facebookexternalhit/1.1",
]
#: The main destination, the fallback, rule 1, and variants 1 and 2.
ROUTES = [b"\0"] * 6 + [b"\1", b"\2\0", b"\3\0", b"\3\1"]


@dataclass
class World:
    team: str
    #: As the API gives them. The second is deleted, and the third has been moved to another team.
    links: list[Any]
    #: UTC days that have clicks.
    days: list[date]


def clock_changes(zone: str) -> list[date]:
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    days = [today - timedelta(days=back) for back in range(365, 3, -1)]
    offsets = [day.astimezone(ZoneInfo(zone)).utcoffset() for day in days]
    return [day.date() for day, before, after in zip(days, offsets, offsets[1:], strict=False) if before != after]


def make_world(api: Api, draw: random.Random, links: int, changes_each: int) -> World:
    """Clicks fall around `changes_each` of each zone's changes of the clocks, and in the last two days."""
    team, other = (api("POST", "/v1/teams", {"name": f"{name} {draw.random()}"})["id"] for name in ["Asking", "Other"])
    api("POST", "/v1/domains", {"domain": DOMAIN})

    def link(number: int) -> dict[str, Any]:
        campaign = f"?utm_source=s{number % 3}&utm_medium=m{number % 2}&utm_campaign=c{number % 5}"
        return {
            "team": team,
            "longUrl": f"https://example.com/{number}{campaign if number % 4 else ''}",
            "tags": draw.sample(TAGS[:4], draw.randrange(3)) + ["rare"] * (number % 50 == 7),
            "externalId": f"person-{number % 40}" if number % 3 == 0 else None,
            "domain": DOMAIN if number % 5 == 0 else None,
        }

    made = api("POST", "/v1/urls/bulk", {"items": [link(number) for number in range(links)]})["items"]
    api("DELETE", f"/v1/urls/{made[1]['id']}", None)
    made[1]["status"] = "deleted"
    made[2] = api("PUT", f"/v1/urls/{made[2]['id']}/team", {"team": other})
    changes = [day for zone in ZONES for day in clock_changes(zone)[:changes_each]]
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    return World(team, made, sorted({day + timedelta(days=more) for day in [*changes, yesterday] for more in [0, 1]}))


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def make_clicks(world: World, draw: random.Random, count: int) -> list[bytes]:
    """In order of time. Some fall exactly on a quarter hour, or on the millisecond before."""
    latest = int(datetime.now(UTC).timestamp() * 1_000) - 120_000

    def time_ms() -> int:
        start = (draw.choice(world.days) - date(1970, 1, 1)).days * 86_400_000
        on_edge = start + draw.randrange(96) * 900_000 - draw.randrange(2)
        at = on_edge if draw.random() < 0.1 else start + draw.randrange(86_400_000)
        return at if at < latest else at - 86_400_000

    def texts(*values: str) -> bytes:
        return b"".join(varint(len(value.encode())) + value.encode() for value in values)

    def click(at: int) -> bytes:
        link = world.links[int(len(world.links) ** draw.random()) - 1]
        visitor = random.Random(draw.randrange(count // 2)).randbytes(8)
        start = b"\1" + struct.pack("<Q", draw.getrandbits(64)) + varint(2 * at)
        start += texts(link["id"], world.team, link["code"], link["externalId"] or "") + visitor
        end = texts(*draw.choice(PLACES), draw.choice(list(CHANNELS)), draw.choice(AGENTS)) + draw.choice(ROUTES)
        return start + end + bytes([draw.random() < 0.2, False, False])

    return [click(at) for at in sorted(time_ms() for _ in range(count))]
